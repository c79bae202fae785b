//! Orders the objects so that a run builds few pages.
//!
//! First come those that a profile saw used. Then those that the static constructors and `main`
//! reach by direct calls, then those that the functions in these tables reach, and so on outwards.
//! Each object is followed by those that must be ready with it.

use super::choose::Chosen;
use super::sites::Need;
use super::{GlobalId, Module, Reach};
use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

struct Walk<'a> {
    module: &'a Module,
    chosen: &'a Chosen,
    placed: Vec<GlobalId>,
    is_placed: IndexVec<GlobalId, bool>,
    /// What the placed objects and the visited code can call only through a pointer.
    further: VecDeque<GlobalId>,
}

impl Walk<'_> {
    fn place(&mut self, objects: &[GlobalId]) {
        let mut pending: Vec<GlobalId> = objects.iter().rev().copied().collect();
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut self.is_placed[next], true) {
                self.placed.extend(
                    (self.chosen.waiting[next]
                        && self.module.globals[next].reach != Reach::Imported)
                        .then_some(next),
                );
                self.further.push_back(next);
                pending.extend(self.chosen.leads_to(self.module, next));
            }
        }
    }
}

pub(super) fn order(
    module: &Module,
    chosen: &Chosen,
    needs: &FxHashMap<GlobalId, Vec<Need>>,
) -> Vec<GlobalId> {
    let none = || index_vec![false; module.globals.len()];
    let mut walk =
        Walk { module, chosen, placed: Vec::new(), is_placed: none(), further: VecDeque::new() };
    let needs_of = |function: GlobalId| needs.get(&function).into_iter().flatten();
    let ran = module.globals.indices().flat_map(needs_of).filter(|it| it.ran == Some(true));
    ran.for_each(|it| walk.place(&it.objects));

    let exported = module.globals.indices().filter(|&it| module.globals[it].reach != Reach::Module);
    let (mut others, mut seen) = (exported.chain(module.globals.indices()), none());
    module.entry_points().into_iter().rev().for_each(|it| walk.further.push_front(it));
    while let Some(start) = walk.further.pop_front().or_else(|| others.next()) {
        let mut pending = vec![start];
        while let Some(next) = pending.pop() {
            if std::mem::replace(&mut seen[next], true) {
                continue;
            }
            needs_of(next).for_each(|it| walk.place(&it.objects));
            let used = module.globals[next].refers_to.iter();
            match module.code(next) {
                Some(_) => {
                    walk.further.extend(used.clone().filter(|&&it| module.code(it).is_none()));
                    pending.extend(used.rev().filter(|&&it| module.code(it).is_some()));
                }
                None => walk.further.extend(used),
            }
        }
    }
    let rest: Vec<GlobalId> = module.globals.indices().filter(|&it| chosen.waiting[it]).collect();
    walk.place(&rest);
    walk.placed
}
