//! Chooses the objects that can wait though several ThinLTO modules use them.
//!
//! No backend sees the others, so all are given these names. The module that defines such an object
//! exports a record for it. A module that uses it has that record among those of its own tests.

use super::choose::is_sparse;
use crate::decide::{Decisions, Link};
use crate::program::{Linkage, Program, SymbolId};
use crate::symbols::unpromoted;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use petgraph::graph::DiGraph;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What the shim calls, and a program can define.
const CALLED_BY_SHIM: [&str; 2] = ["syscall", "getauxval"];

#[derive(Default, Serialize, Deserialize)]
pub struct Across(BTreeSet<String>);

impl Across {
    pub fn choose(link: Link, decisions: &Decisions) -> Self {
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
        Self(
            names(true)
                .filter(|it| !it.is_empty() && !eager.contains(it))
                .map(str::to_owned)
                .collect(),
        )
    }

    pub fn contains(&self, symbol: &str) -> bool {
        self.0.contains(stem(symbol))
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
        is_data(id)
            && it.can_wait
            && it.linkage == Linkage::Local
            && it.pointers() > 0
            && !is_sparse(it.bytes(), it.pointers())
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

/// All that can be reached from an ifunc's resolver, or from the shim.
fn used_early(program: &Program) -> impl Iterator<Item = SymbolId> {
    let starts = program.symbols.iter_enumerated().filter(|(_, it)| {
        (it.is_function() && !it.can_wait) || CALLED_BY_SHIM.contains(&&*it.name)
    });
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
