//! The base-class subobjects of the object that a vtable belongs to, and `dynamic_cast` on them.
//!
//! Non-virtual bases lie at offsets that the class fixes. Virtual bases lie where the table says,
//! which for a construction vtable is where they lie in the larger object being built.

use crate::program::{ClassId, Program, TableId};
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Subobject {
    pub class: ClassId,
    pub offset: i64,
    /// If it lies in a virtual base: where the vtable holds that base's offset, and the offset.
    pub virtual_base: Option<(i64, i64)>,
    /// The subobjects that have it as a direct base, and whether as a public one.
    derived: Vec<(usize, bool)>,
}

/// The whole object comes first.
pub struct Subobjects(pub Vec<Subobject>);

impl Subobjects {
    /// `None` if a class has no facts, or the facts do not fit the table.
    pub fn of(program: &Program, table: TableId) -> Option<Self> {
        let table = &program.tables[table];
        let primary = &program.parts[*table.parts.first()?];
        let whole = &program.definition(table.class)?.facts;
        let root = Subobject { class: table.class, offset: 0, virtual_base: None, derived: vec![] };
        let mut all = vec![root];
        let mut shared = FxHashMap::default();
        // Mismatched definitions can make a class its own base; no true chain is this long.
        let mut pending = vec![(0, program.classes.len())];
        while let Some((derived, depth_left)) = pending.pop() {
            let definition = program.definition(all[derived].class)?;
            for (base, &class) in definition.facts.bases.iter().zip(&definition.bases) {
                let (offset, virtual_base) = match base.offset {
                    Some(offset) => (all[derived].offset + offset, all[derived].virtual_base),
                    None => {
                        let at = whole.virtual_bases.iter().find(|it| it.name == base.name)?;
                        let offset = primary.offset_at(at.offset_at, program.pointer_size)?;
                        (offset, Some((at.offset_at, offset)))
                    }
                };
                let index = match base.offset {
                    Some(_) => all.len(),
                    None => *shared.entry(class).or_insert(all.len()),
                };
                if index == all.len() {
                    all.push(Subobject { class, offset, virtual_base, derived: vec![] });
                    pending.push((index, depth_left.checked_sub(1)?));
                }
                all[index].derived.push((derived, base.public));
            }
        }
        Some(Self(all))
    }

    /// The index of each subobject at `offset`, by its class.
    pub fn at(&self, offset: i64) -> FxHashMap<ClassId, usize> {
        self.0
            .iter()
            .zip(0..)
            .filter(|(it, _)| it.offset == offset)
            .map(|(it, at)| (it.class, at))
            .collect()
    }

    /// For each class to which `dynamic_cast` leads from the subobject `source`, by
    /// \[expr.dynamic.cast\]: the index of the result.
    pub fn casts_from(&self, source: usize) -> FxHashMap<ClassId, usize> {
        // `None` for a class that has several subobjects among these.
        let by_class = |among: &mut dyn Iterator<Item = usize>| {
            let mut found: FxHashMap<ClassId, Option<usize>> = FxHashMap::default();
            among.for_each(|at| {
                _ = found.entry(self.0[at].class).and_modify(|it| *it = None).or_insert(Some(at))
            });
            found.into_iter().filter_map(|(class, at)| Some((class, at?)))
        };
        let public = self.derived_from(source, true);
        let mut results = FxHashMap::default();
        if public.contains(&0) {
            let visible = self.public_in_whole();
            results.extend(by_class(&mut (0..self.0.len())).filter(|(_, at)| visible[*at]));
        }
        let down = by_class(&mut self.derived_from(source, false).into_iter());
        results.extend(down.filter(|(_, at)| public.contains(at)));
        results
    }

    /// Whether each subobject is a public base of the whole object.
    fn public_in_whole(&self) -> Vec<bool> {
        let mut bases = vec![Vec::new(); self.0.len()];
        for (base, subobject) in self.0.iter().enumerate() {
            subobject
                .derived
                .iter()
                .filter(|(_, public)| *public)
                .for_each(|&(it, _)| bases[it].push(base));
        }
        let (mut visible, mut pending) = (vec![false; self.0.len()], vec![0]);
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut visible[next], true) {
                pending.append(&mut bases[next]);
            }
        }
        visible
    }

    /// `start` and the subobjects that have it as a base.
    fn derived_from(&self, start: usize, publicly: bool) -> FxHashSet<usize> {
        let mut seen = FxHashSet::from_iter([start]);
        let mut pending = vec![start];
        while let Some(next) = pending.pop() {
            let edges = self.0[next].derived.iter().filter(|&&(_, public)| public || !publicly);
            pending.extend(edges.map(|&(it, _)| it).filter(|&it| seen.insert(it)));
        }
        seen
    }
}
