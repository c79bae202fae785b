//! Finds the one class that ties a hierarchy of the user's to one that can never convert.
//!
//! `struct View : QWidget, Observer` gives every `Observer` the layout of `QWidget`.

use super::Advice;
use super::remedies::change;
use super::trial::Trials;
use crate::decide::Link;
use crate::program::{ClassId, Program};
use crate::prove::{Hierarchy, Proof};
use crate::verdict::Reason;
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

struct Tie {
    class: ClassId,
    /// Its base on each side.
    fixed: ClassId,
    free: ClassId,
    /// The classes that would be a hierarchy of their own without it.
    freed: FxHashSet<ClassId>,
}

pub(super) fn untie(trials: &Trials) -> Option<Advice> {
    let (Link { program, demangle, .. }, proof) = (trials.link, &trials.decisions.proof);
    let kept = proof.hierarchies.iter().filter(|it| !it.causes.is_empty());
    let ties = kept.flat_map(|it| find(program, proof, it));
    let Tie { class, fixed, free, freed } =
        ties.min_by_key(|it| (Reverse(it.freed.len()), it.class))?;

    let mut untied = Program::clone(program);
    untied.classes[class].definitions.iter_mut().for_each(|it| {
        it.facts
            .bases
            .retain(|base| program.find_class(&base.name).is_none_or(|it| !freed.contains(&it)));
        it.bases.retain(|it| !freed.contains(it));
    });
    let is_freed = |part: crate::program::PartId| {
        freed.contains(&program.tables[program.parts[part].table].class)
    };
    for (_, part) in untied.parts.iter_mut_enumerated().filter(|(id, _)| !is_freed(*id)) {
        part.classes.retain(|it| !freed.contains(it));
    }
    freed.iter().for_each(|&it| untied.classes[it].reach.retain(|&part| is_freed(part)));

    let [class, fixed, free] = [class, fixed, free].map(|it| program.class_name(it, demangle));
    let text = format!(
        "give {class} a member that derives from {free}, since as a base that ties it to {fixed}"
    );
    trials.run(Link { program: &untied, ..trials.link }, change(text))
}

fn find(program: &Program, proof: &Proof, hierarchy: &Hierarchy) -> Vec<Tie> {
    let bases = |class| program.bases(class).filter(|&it| program.is_dynamic(it)).unique();
    if !hierarchy.classes.iter().any(|&it| bases(it).count() > 1) {
        return Vec::new();
    }
    let can_be_promised = |reason| matches!(reason, Reason::SharedHeader | Reason::SharedSource);
    let is_stuck = |class: &ClassId| proof.causes_of(*class).any(|it| !can_be_promised(it.reason));
    let derived = hierarchy
        .classes
        .iter()
        .flat_map(|&it| bases(it).map(move |base| (base, it)))
        .into_group_map();
    let (mut stuck, mut pending) =
        (FxHashSet::default(), hierarchy.classes.iter().copied().filter(is_stuck).collect_vec());
    while let Some(next) = pending.pop() {
        if stuck.insert(next) {
            pending.extend(derived.get(&next).into_iter().flatten());
        }
    }

    // A class that is not stuck has no stuck base.
    let free = || hierarchy.classes.iter().copied().filter(|it| !stuck.contains(it));
    let mut sets = UnionFind::<usize>::new(program.classes.len());
    free().for_each(|class| {
        bases(class).for_each(|base| _ = sets.union(class.index(), base.index()))
    });
    let groups = free().into_group_map_by(|it| sets.find(it.index()));
    let ties = groups.into_values().filter_map(|group| {
        let edges = group
            .iter()
            .flat_map(|base| derived.get(base).into_iter().flatten().map(move |it| (*it, *base)));
        let (class, free) = edges.filter(|(it, _)| stuck.contains(it)).exactly_one().ok()?;
        let fixed = bases(class).find(|it| stuck.contains(it))?;
        Some(Tie { class, fixed, free, freed: group.into_iter().collect() })
    });
    ties.collect()
}
