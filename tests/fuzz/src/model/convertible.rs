//! Which classes a link must convert: those that nothing outside its LTO unit touches, or is
//! suspected of touching. Under a contract, the same holds for the product as a whole.
//!
//! This follows the manual's rules from what the generator knows, and shares no code with relvt. It
//! is a lower bound: relvt may prove more.

use super::hierarchy::{ClassId, Hierarchy};
use super::layout::{EXECUTABLE, Kind, Layout, ModuleId};
use super::object::WHOLE;
use super::program::{Fate, FileId};
use itertools::Itertools;

/// What one link is told, and what it can see.
pub struct Setting<'a> {
    pub layout: &'a Layout,
    pub module: ModuleId,
    /// Whether everything is compiled with `-fvisibility=hidden`.
    pub is_hidden: bool,
    /// Whether `--relvt-private` names each file that only this LTO unit has.
    pub declares_private: bool,
    /// The native objects that `--relvt-trust` names.
    pub trusted: Vec<FileId>,
    /// The sources from which a resilient library may lend inline functions. That keeps all the
    /// classes that they see standard.
    pub lenders: Vec<FileId>,
}

impl Setting<'_> {
    pub fn convertible(&self, hierarchy: &Hierarchy) -> Vec<ClassId> {
        let all = 0..hierarchy.classes.len();
        let mut is_free = all.clone().map(|it| self.is_untouched(hierarchy, it)).collect_vec();
        let ties = ties(hierarchy);
        while let Some(&(a, b)) = ties.iter().find(|&&(a, b)| is_free[a] != is_free[b]) {
            (is_free[a], is_free[b]) = (false, false);
        }
        all.filter(|&it| is_free[it] && hierarchy.object(it).is_dynamic(WHOLE)).collect()
    }

    fn is_untouched(&self, hierarchy: &Hierarchy, class: ClassId) -> bool {
        let Self { layout, module, .. } = *self;
        let local_to = hierarchy.classes[class].local_to;
        let seen_by = if local_to.is_some() { local_to.as_slice() } else { &hierarchy.files };
        let is_confined =
            seen_by.iter().all(|it| layout.is_in_unit(*it, module) && !self.lenders.contains(it));
        let has_foreign_code = layout.native_files(module).any(|it| !self.trusted.contains(&it));
        let is_private = self.declares_private && (self.is_hidden || local_to.is_some());
        is_confined
            && (!has_foreign_code || local_to.is_some())
            && (!layout.is_open() || is_private)
    }
}

/// What `relvt product` is told, and what it can see.
pub struct ProductSetting<'a> {
    pub layout: &'a Layout,
    pub is_hidden: bool,
    /// Whether the executable is linked with `-rdynamic`.
    pub exports_all: bool,
    /// Whether there is stock code that `--trust` does not name.
    pub has_foreign_code: bool,
}

impl ProductSetting<'_> {
    pub fn fates(&self, hierarchy: &Hierarchy) -> Vec<(ClassId, Fate)> {
        if self.layout.stock_files().any(|it| hierarchy.files.contains(&it)) {
            return Vec::new();
        }
        let dynamic =
            (0..hierarchy.classes.len()).filter(|&it| hierarchy.object(it).is_dynamic(WHOLE));
        dynamic.filter_map(|it| Some((it, self.fate(hierarchy, it)?))).collect()
    }

    fn fate(&self, hierarchy: &Hierarchy, class: ClassId) -> Option<Fate> {
        let family = family(hierarchy, class);
        let classes = || family.iter().map(|&it| &hierarchy.classes[it]);
        let is_local = classes().all(|it| it.local_to.is_some());
        // A pointer to a member can leave its hierarchy by a cast, and any module may then call it.
        let may_escape = hierarchy.uses.member_pointers;
        if self.has_foreign_code && (!is_local || may_escape) {
            return None;
        }
        let modules = hierarchy.files.iter().map(|&it| self.layout.placements[it].module);
        let Ok(module) = { modules }.all_equal_value() else {
            // Each file makes an object of each witness that it can see.
            let is_made_by_all =
                hierarchy.witnesses.contains(&class) && hierarchy.classes[class].local_to.is_none();
            return Some(if is_made_by_all { Fate::Shared } else { Fate::Converted });
        };
        let is_exported =
            !is_local && !self.is_hidden && (module != EXECUTABLE || self.exports_all);
        // An abstract class of a program that loads plugins may be the interface of a later one.
        let awaits_plugins = module == EXECUTABLE
            && self.layout.of_kind(Kind::Plugin).next().is_some()
            && classes().any(|it| it.virtuals.values().any(Option::is_none));
        Some(if is_exported || awaits_plugins || may_escape {
            Fate::Converted
        } else {
            Fate::Private
        })
    }
}

/// The classes that can only convert together with this one, and itself.
fn family(hierarchy: &Hierarchy, class: ClassId) -> Vec<ClassId> {
    let (ties, mut family) = (ties(hierarchy), vec![class]);
    while let Some(&(a, b)) = ties.iter().find(|(a, b)| family.contains(a) != family.contains(b)) {
        family.push(if family.contains(&a) { b } else { a });
    }
    family
}

/// The pairs of a class and a base that can only convert together. A base with no vptr counts if a
/// pointer to a virtual member may be cast to it.
fn ties(hierarchy: &Hierarchy) -> Vec<(ClassId, ClassId)> {
    let classes = hierarchy.classes.iter().enumerate();
    let pairs = classes.flat_map(|(id, it)| it.bases.iter().map(move |base| (id, base.class)));
    let binds = |base| hierarchy.uses.member_pointers || hierarchy.object(base).is_dynamic(WHOLE);
    pairs.filter(|&(_, base)| binds(base)).collect()
}
