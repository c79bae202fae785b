//! Joins classes into hierarchies and gives each a verdict.
//!
//! A call through a base can land on the vtable of any class derived from it, so classes that share
//! a dynamic base must agree on the layout. One cause against any of them keeps all standard.

mod check;
mod idle;
mod inside;
mod member_pointers;
mod names;
mod outside;

pub use check::Fault;
pub use idle::idle_globs;
pub use outside::Surroundings;

use crate::decide::Link;
use crate::program::{ClassId, Program, TableId};
use crate::regime::{Claims, Regime};
use crate::verdict::{Cause, Reason, Witness};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Proof {
    /// Those that are mapped or have a vtable in the LTO unit, in the order that `--relvt-limit`
    /// counts.
    pub hierarchies: Vec<Hierarchy>,
    pub faults: Vec<Fault>,
    pub surroundings: Surroundings,
    regimes: IndexVec<ClassId, Regime>,
}

#[derive(Default)]
pub struct Hierarchy {
    /// Classes with no dynamic base come first.
    pub classes: Vec<ClassId>,
    pub tables: Vec<TableId>,
    pub regime: Regime,
    /// In the order of their reasons' precedence. Empty if the hierarchy converts.
    pub causes: Vec<Cause>,
}

impl Proof {
    pub fn regime(&self, class: ClassId) -> Regime {
        self.regimes[class]
    }

    pub fn has(&self, regime: Regime) -> bool {
        self.hierarchies.iter().any(|it| it.regime == regime)
    }

    pub fn converts(&self, class: ClassId) -> bool {
        self.regimes[class].is_relative()
    }
}

/// For each class, the first witness of each reason against it.
struct Causes(IndexVec<ClassId, Vec<(Reason, Witness)>>);

impl Causes {
    fn add(&mut self, class: ClassId, reason: Reason, file: Option<&str>, symbol: Option<&str>) {
        if self.0[class].iter().all(|(known, _)| *known != reason) {
            self.0[class].push((reason, Witness::new(file, symbol)));
        }
    }
}

pub fn prove(link: Link, claims: &Claims) -> Proof {
    let Link { program, evidence, options, demangle, .. } = link;
    let surroundings = Surroundings::of(program, evidence, options);
    let mut causes = Causes(index_vec![Vec::new(); program.classes.len()]);
    inside::find(link, claims, &mut causes);
    let named_members = outside::find(link, claims, &surroundings, &mut causes);
    member_pointers::find(program, &named_members, &mut causes);

    let in_play = classes_in_play(program, claims, &causes);
    let faults = check::check(program, &in_play, demangle);
    for fault in &faults {
        causes.add(fault.class, Reason::Inconsistent, Some(&fault.source), fault.caller.as_deref());
    }

    let mut hierarchies = join(program, claims, &in_play);
    let mut regimes = index_vec![Regime::Standard; program.classes.len()];
    claims.with(Regime::Resilient).for_each(|it| regimes[it] = Regime::Resilient);
    let mut allowance = options.limit.unwrap_or(usize::MAX);
    for hierarchy in &mut hierarchies {
        let root = hierarchy.classes[0];
        let own = hierarchy.classes.iter().flat_map(|&class| {
            causes.0[class].iter().cloned().map(move |(reason, witness)| (class, reason, witness))
        });
        let shared = surroundings.vetoes.iter().cloned().map(|(reason, it)| (root, reason, it));
        let found =
            own.chain(shared).map(|(class, reason, witness)| Cause { reason, class, witness });
        hierarchy.causes = found.sorted_by_key(|cause| cause.reason).collect();
        if hierarchy.causes.is_empty() && allowance == 0 {
            let witness = Witness::default();
            hierarchy.causes.push(Cause { reason: Reason::Limit, class: root, witness });
        }
        let is_claimed =
            |regime| hierarchy.classes.iter().any(|it| claims.classes.get(it) == Some(&regime));
        hierarchy.regime = match hierarchy.causes.is_empty() {
            false if is_claimed(Regime::Resilient) => Regime::Resilient,
            false => Regime::Standard,
            true if is_claimed(Regime::Mapped) => Regime::Mapped,
            true => Regime::Private,
        };
        allowance -= usize::from(hierarchy.regime.is_relative());
        hierarchy.classes.iter().for_each(|&it| regimes[it] = hierarchy.regime);
    }
    Proof { hierarchies, faults, surroundings, regimes }
}

/// `start`, then all that `next` leads to from it.
fn closure(start: ClassId, next: impl Fn(ClassId) -> Vec<ClassId>) -> Vec<ClassId> {
    let mut seen = FxHashSet::from_iter([start]);
    let mut found = vec![start];
    let mut at = 0;
    while let Some(&class) = found.get(at) {
        found.extend(next(class).into_iter().filter(|&it| seen.insert(it)));
        at += 1;
    }
    found
}

/// The classes that may have objects: those that this link constructs or calls, those that outside
/// code might, and their dynamic bases. A class that is merely declared joins nothing together.
fn classes_in_play(program: &Program, claims: &Claims, causes: &Causes) -> IndexVec<ClassId, bool> {
    let suspect = |class: ClassId| {
        program.is_dynamic(class) && causes.0[class].iter().any(|it| it.0 != Reason::Runtime)
    };
    let mut pending: Vec<ClassId> = (program.classes.indices())
        .filter(|&class| !program.classes[class].reach.is_empty() || suspect(class))
        .chain(program.reads.iter().filter_map(|read| read.marker.class()))
        .chain(claims.with(Regime::Mapped))
        .collect();
    let mut in_play = index_vec![false; program.classes.len()];
    while let Some(class) = pending.pop() {
        if !std::mem::replace(&mut in_play[class], true) {
            pending.extend(program.bases(class).filter(|&base| program.is_dynamic(base)));
        }
    }
    in_play
}

fn join(program: &Program, claims: &Claims, in_play: &IndexVec<ClassId, bool>) -> Vec<Hierarchy> {
    let classes = || program.classes.indices().filter(|&class| in_play[class]);
    let dynamic_bases = |class| program.bases(class).filter(|&base| program.is_dynamic(base));
    let mut sets = UnionFind::<usize>::new(program.classes.len());
    for class in classes() {
        for base in dynamic_bases(class) {
            sets.union(class.index(), base.index());
        }
    }
    for part in &program.parts {
        for class in &part.classes {
            sets.union(class.index(), program.tables[part.table].class.index());
        }
    }

    let mut by_set: FxHashMap<usize, Hierarchy> = FxHashMap::default();
    for (id, table) in program.tables.iter_enumerated() {
        by_set.entry(sets.find_mut(table.class.index())).or_default().tables.push(id);
    }
    for class in claims.with(Regime::Mapped) {
        by_set.entry(sets.find_mut(class.index())).or_default();
    }
    for class in classes() {
        if let Some(hierarchy) = by_set.get_mut(&sets.find_mut(class.index())) {
            hierarchy.classes.push(class);
        }
    }
    // By name, so that the order does not depend on the order of the link's inputs.
    let name = |class: ClassId| &program.classes[class].name;
    let mut hierarchies = by_set.into_values().collect_vec();
    for hierarchy in &mut hierarchies {
        hierarchy.classes.sort_by_key(|&it| (dynamic_bases(it).next().is_some(), name(it)));
    }
    hierarchies.sort_by_key(|hierarchy| name(hierarchy.classes[0]));
    hierarchies
}
