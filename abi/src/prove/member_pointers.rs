//! Member pointers carry a slot's offset out of its hierarchy.
//!
//! `&Button::press` can be cast to a member of a base with no vptr, or of any class at all. Code
//! that knows only that class can then call it, and reads Button's vtable in the standard way.

use super::{Causes, closure};
use crate::facts::UseKind;
use crate::program::{ClassId, Program};
use crate::verdict::{Reason, Witness};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn find(
    program: &Program,
    named_members: &FxHashMap<ClassId, Witness>,
    causes: &mut Causes,
) {
    let mut escapes: Vec<(ClassId, Witness)> = Vec::new();
    let plain_bases = |class| program.bases(class).filter(|&base| !program.is_dynamic(base));
    if !named_members.is_empty() {
        for class in program.classes.indices().filter(|&it| program.is_dynamic(it)) {
            let bases = closure(class, |it| plain_bases(it).collect());
            let named = bases[1..].iter().find_map(|base| named_members.get(base));
            escapes.extend(named.map(|witness| (class, witness.clone())));
        }
    }

    // A pointer to a virtual can take the type of any derived class, and be cast on from there.
    let mut becomes: FxHashMap<ClassId, Vec<ClassId>> = FxHashMap::default();
    let mut taken = Vec::new();
    for (class, kind, _) in program.uses() {
        match kind {
            UseKind::MemberPointer(_) => taken.push(class),
            UseKind::MemberCast(to) => {
                becomes.entry(class).or_default().extend(program.find_class(to))
            }
            _ => {}
        }
    }
    let targets: FxHashSet<ClassId> = becomes.values().flatten().copied().collect();
    let exposure = |class: &ClassId| {
        let found = causes.found[*class].iter().min_by_key(|(reason, _)| *reason);
        found.filter(|_| targets.contains(class)).map(|(_, witness)| witness.clone())
    };
    if targets.iter().any(|it| exposure(it).is_some()) {
        for class in program.classes.indices() {
            for base in program.bases(class) {
                becomes.entry(base).or_default().push(class);
            }
        }
        for class in taken.into_iter().unique() {
            let reached = closure(class, |it| becomes.get(&it).cloned().unwrap_or_default());
            escapes.extend(reached.iter().find_map(exposure).map(|witness| (class, witness)));
        }
    }

    for (class, witness) in escapes {
        let (file, symbol) = (witness.file.as_deref(), witness.symbol.as_deref());
        causes.add(class, Reason::MemberPointerEscapes, file, symbol);
    }
}
