//! Lists what a link must make of a hierarchy's classes.

use crate::model::convertible::{ProductSetting, Setting};
use crate::model::hierarchy::{ClassId, Hierarchy, Role};
use crate::model::object::WHOLE;
use crate::model::program::{Expectation, Fate, stem};

/// A link fails if a class that it is to map cannot convert, or if it has none to map.
pub fn can_map(setting: &Setting, hierarchy: &Hierarchy) -> bool {
    let dynamic = (0..hierarchy.classes.len()).filter(|&it| hierarchy.object(it).is_dynamic(WHOLE));
    hierarchy.role == Role::Mappable
        && !hierarchy.witnesses.is_empty()
        && dynamic.eq(setting.convertible(hierarchy))
}

pub fn of(setting: &Setting, hierarchy: &Hierarchy, is_mapped: bool) -> Vec<Expectation> {
    let expect = |id, fate, has_table| expectation(hierarchy, id, fate, has_table);
    let fate = if is_mapped { Fate::Mapped } else { Fate::Converted };
    let converted = setting.convertible(hierarchy).into_iter();
    let converted = converted.map(|id| expect(id, fate, hierarchy.witnesses.contains(&id)));

    let is_library = hierarchy.role == Role::Resilient(setting.module);
    let described = hierarchy.classes.iter().enumerate();
    let described = described.filter(|(_, it)| it.local_to.is_none() && it.has_key_function());
    let described = described.filter(|_| is_library).map(|it| expect(it.0, Fate::Resilient, true));
    converted.chain(described).collect()
}

pub fn in_product(setting: &ProductSetting, hierarchy: &Hierarchy) -> Vec<Expectation> {
    let fates = setting.fates(hierarchy).into_iter();
    fates
        .map(|(id, fate)| expectation(hierarchy, id, fate, hierarchy.witnesses.contains(&id)))
        .collect()
}

fn expectation(hierarchy: &Hierarchy, id: ClassId, fate: Fate, has_table: bool) -> Expectation {
    let class = &hierarchy.classes[id];
    let (name, file) = match class.local_to {
        Some(file) => {
            (format!("(anonymous namespace)::{}", class.name), format!("{}.cpp", stem(file)))
        }
        None => (class.name.clone(), hierarchy.header()),
    };
    Expectation { class: name, file, fate, has_table }
}
