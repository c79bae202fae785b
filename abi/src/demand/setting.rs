//! Finds what a module must know of the rest of the link.
//!
//! No ThinLTO backend sees the others, so all are given the names of the objects that can wait though
//! several modules use them. The module that defines one exports a record for it. A module that uses
//! it has that record among those of its own tests.

use crate::decide::{Decisions, Link};
use crate::evidence::Output;
use crate::program::{Linkage, Program, Symbol, SymbolId};
use crate::symbols::unpromoted;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Default, Serialize, Deserialize)]
pub struct Setting {
    /// Whether the link has only one module.
    pub is_alone: bool,
    shared: BTreeSet<String>,
    /// The functions that an ifunc's resolver can call.
    early: BTreeSet<String>,
    /// What the compiler may take to be at a fixed distance, though it need not be: the exports of
    /// a library, and data that no bitcode defines, which may be an absolute symbol.
    far: BTreeSet<String>,
}

impl Setting {
    pub fn alone(Link { program, evidence, .. }: Link) -> Self {
        let is_far = |it: &&Symbol| match it.linkage {
            Linkage::Exported => evidence.output == Output::SharedLibrary,
            Linkage::Outside => !it.is_function(),
            Linkage::Local | Linkage::Hidden => false,
        };
        let far = program.symbols.iter().filter(is_far).map(|it| it.name.clone()).collect();
        Self { is_alone: true, far, ..Self::default() }
    }

    pub fn for_backends(link: Link, decisions: &Decisions) -> Self {
        if !link.options.on_demand {
            return Self::default();
        }
        let (program, waits) = (link.program, waiting(link, decisions));
        // A backend gives an internal symbol a suffix of its own, so one name stands for them all.
        let names = |wanted: bool| {
            let all = program.symbols.iter().zip(&waits).filter(move |(_, it)| **it == wanted);
            all.map(|(it, _)| stem(&it.name))
        };
        let outside =
            link.evidence.inputs.iter().flat_map(|it| &it.symbols).map(|it| stem(&it.name));
        let eager: FxHashSet<&str> = names(false).chain(outside).collect();
        let shared = names(true).filter(|it| !it.is_empty() && !eager.contains(it));
        let early = used_early(program).map(|it| stem(&program.symbols[it].name).to_owned());
        let (shared, early) = (shared.map(str::to_owned).collect(), early.collect());
        Self { is_alone: false, shared, early, ..Self::alone(link) }
    }

    /// Whether the object waits, whichever module defines it.
    pub fn is_shared(&self, symbol: &str) -> bool {
        self.shared.contains(stem(symbol))
    }

    pub fn is_early(&self, symbol: &str) -> bool {
        self.early.contains(stem(symbol))
    }

    pub fn is_far(&self, symbol: &str) -> bool {
        self.far.contains(symbol)
    }
}

fn stem(symbol: &str) -> &str {
    unpromoted(unpromoted(symbol))
}

fn waiting(
    Link { program, .. }: Link,
    Decisions { plan, definitions, .. }: &Decisions,
) -> IndexVec<SymbolId, bool> {
    let (symbols, replaced) = (&program.symbols, definitions.names());
    let is_replaced = |id: SymbolId| {
        replaced.contains(&**symbols[id].replaced_as.as_ref().unwrap_or(&symbols[id].name))
    };
    let is_data =
        |id: SymbolId| !symbols[id].is_function() && plan.live.symbols[id] && !is_replaced(id);
    let each = symbols.iter_enumerated().map(|(id, it)| {
        is_data(id) && it.can_wait && it.linkage == Linkage::Local && it.pointers() > 0
    });
    let mut waits: IndexVec<SymbolId, bool> = each.collect();

    let eager = symbols.indices().filter(|&it| is_data(it) && !waits[it]);
    let mut pending = eager
        .chain(definitions.referred_to().filter(|&it| !symbols[it].is_function()))
        .collect_vec();
    pending.extend(used_early(program).filter(|&it| !symbols[it].is_function()));
    pending.extend(in_cycles(program, &waits));
    pending.iter().for_each(|&it| waits[it] = false);
    while let Some(holder) = pending.pop() {
        pending
            .extend(symbols[holder].refers_to.iter().filter(|&&it| std::mem::take(&mut waits[it])));
    }
    waits
}

/// All that can be reached from an ifunc's resolver.
fn used_early(program: &Program) -> impl Iterator<Item = SymbolId> {
    let starts =
        program.symbols.iter_enumerated().filter(|(_, it)| it.is_function() && !it.can_wait);
    let (mut pending, mut seen) =
        (starts.map(|(id, _)| id).collect_vec(), index_vec![false; program.symbols.len()]);
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(
            program.symbols[next]
                .refers_to
                .iter()
                .filter(|&&it| !std::mem::replace(&mut seen[it], true)),
        );
        Some(next)
    })
}

/// Records that led to each other would never finish.
fn in_cycles(program: &Program, waits: &IndexVec<SymbolId, bool>) -> Vec<SymbolId> {
    let holders = program.symbols.iter_enumerated().filter(|(id, _)| waits[*id]);
    let edges =
        holders.flat_map(|(from, it)| it.refers_to.iter().map(move |to| (from.raw(), to.raw())));
    let cycles = petgraph::algo::kosaraju_scc(&DiGraph::<(), ()>::from_edges(edges));
    cycles
        .into_iter()
        .filter(|it| it.len() > 1)
        .flatten()
        .map(|it| SymbolId::new(it.index()))
        .collect()
}
