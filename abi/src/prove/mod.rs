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
mod product;
mod visibility;

pub use check::Fault;
pub use idle::idle_globs;
pub(crate) use names::NameIndex;
pub use outside::{LOADERS, Surroundings, is_trusted};
pub(crate) use product::within_product;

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
    causes: Causes,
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

    pub fn classes(&self, regime: Regime) -> impl Iterator<Item = ClassId> {
        self.regimes.iter_enumerated().filter(move |(_, it)| **it == regime).map(|(class, _)| class)
    }

    /// Whether the plan lays out its tables. Those of a shared class have a fixed layout.
    pub fn converts(&self, class: ClassId) -> bool {
        self.regimes[class].is_closed()
    }

    /// Those that the link has against this very class, whatever a contract says.
    pub fn causes_of(&self, class: ClassId) -> impl Iterator<Item = Cause> {
        self.causes.of(class)
    }

    /// Puts a contract's verdicts in the place of the link's own.
    pub(crate) fn overrule(&mut self, program: &Program, decided: Vec<Hierarchy>) {
        let classes =
            decided.iter().flat_map(|it| it.classes.iter().map(|&class| (class, it.regime)));
        let classes: FxHashMap<ClassId, Regime> = classes.collect();
        classes.iter().for_each(|(&class, &regime)| self.regimes[class] = regime);
        for Hierarchy { classes: own, tables, causes, .. } in &mut self.hierarchies {
            own.retain(|it| !classes.contains_key(it));
            tables.retain(|&it| !classes.contains_key(&program.tables[it].class));
            for cause in causes.iter_mut().filter(|it| classes.contains_key(&it.class)) {
                cause.class = own.first().copied().unwrap_or(cause.class);
            }
        }
        self.hierarchies.extend(decided);
        self.hierarchies.retain(|it| {
            !it.tables.is_empty() || (it.regime == Regime::Mapped && !it.classes.is_empty())
        });
        self.hierarchies.sort_by_key(|it| &program.classes[it.classes[0]].name);
    }
}

struct Causes {
    /// For each class, the first witness of each reason against it.
    found: IndexVec<ClassId, Vec<(Reason, Witness)>>,
    /// Whether other modules can be counted on to follow a contract.
    is_in_product: bool,
}

impl Causes {
    fn new(program: &Program) -> Self {
        Self { found: index_vec![Vec::new(); program.classes.len()], is_in_product: false }
    }

    fn of(&self, class: ClassId) -> impl Iterator<Item = Cause> {
        self.found[class].iter().cloned().map(move |(reason, witness)| Cause {
            reason,
            class,
            witness,
        })
    }

    fn add_faults(&mut self, faults: &[Fault]) {
        for Fault { class, source, caller, .. } in faults {
            self.add(*class, Reason::Inconsistent, Some(source), caller.as_deref());
        }
    }
    fn add(&mut self, class: ClassId, reason: Reason, file: Option<&str>, symbol: Option<&str>) {
        if self.found[class].iter().all(|(known, _)| *known != reason) {
            self.found[class].push((reason, Witness::new(file, symbol)));
        }
    }
}

pub fn prove(link: Link, claims: &Claims) -> Proof {
    let Link { program, evidence, options, demangle, .. } = link;
    let surroundings = Surroundings::of(program, evidence, options);
    let mut causes = Causes::new(program);
    inside::find(link, claims, &mut causes);
    let named_members = outside::find(link, claims, &surroundings, &mut causes);
    member_pointers::find(program, &named_members, &mut causes);

    let in_play = classes_in_play(program, &causes, claims.with(Regime::Mapped));
    let faults = check::check(program, &in_play, demangle);
    causes.add_faults(&faults);

    let mut hierarchies = join(program, &in_play, claims.with(Regime::Mapped));
    let mut regimes = index_vec![Regime::Standard; program.classes.len()];
    claims.with(Regime::Resilient).for_each(|it| regimes[it] = Regime::Resilient);
    let mut allowance = options.limit.unwrap_or(usize::MAX);
    for hierarchy in &mut hierarchies {
        let root = hierarchy.classes[0];
        let own = hierarchy.classes.iter().flat_map(|&class| causes.of(class));
        let vetoes = surroundings.vetoes.iter().cloned();
        let found =
            own.chain(vetoes.map(|(reason, witness)| Cause { reason, class: root, witness }));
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
    Proof { hierarchies, faults, surroundings, regimes, causes }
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
fn classes_in_play(
    program: &Program,
    causes: &Causes,
    also: impl Iterator<Item = ClassId>,
) -> IndexVec<ClassId, bool> {
    let suspect = |class: ClassId| {
        program.is_dynamic(class)
            && causes.found[class].iter().any(|(reason, _)| *reason != Reason::Runtime)
    };
    let mut pending: Vec<ClassId> = (program.classes.indices())
        .filter(|&class| !program.classes[class].reach.is_empty() || suspect(class))
        .chain(program.reads.iter().filter_map(|read| read.marker.class()))
        .chain(also)
        .collect();
    let mut in_play = index_vec![false; program.classes.len()];
    while let Some(class) = pending.pop() {
        if !std::mem::replace(&mut in_play[class], true) {
            pending.extend(program.bases(class).filter(|&base| program.is_dynamic(base)));
        }
    }
    in_play
}

/// Returns the hierarchies that have a table, or one of the `wanted` classes.
fn join(
    program: &Program,
    in_play: &IndexVec<ClassId, bool>,
    wanted: impl Iterator<Item = ClassId>,
) -> Vec<Hierarchy> {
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
    for class in wanted {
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
