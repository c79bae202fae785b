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

    pub fn find(&self, class: ClassId, offset: i64) -> Option<usize> {
        self.0.iter().position(|it| it.class == class && it.offset == offset)
    }

    /// The result of `dynamic_cast<to *>` on the subobject `source`, by \[expr.dynamic.cast\].
    pub fn cast(&self, source: usize, to: ClassId) -> Option<&Subobject> {
        let only = |among: &mut dyn Iterator<Item = usize>| {
            let mut found = among.filter(|&it| self.0[it].class == to);
            found.next().filter(|_| found.next().is_none())
        };
        let public = self.derived_from(source, true);
        let down = only(&mut self.derived_from(source, false).into_iter());
        let across = || {
            only(&mut (0..self.0.len()))
                .filter(|&it| public.contains(&0) && self.derived_from(it, true).contains(&0))
        };
        down.filter(|it| public.contains(it)).or_else(across).map(|it| &self.0[it])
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
