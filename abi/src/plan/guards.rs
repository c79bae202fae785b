//! Finds the calls whose likely target a few tests can tell, so that it can be inlined.
//!
//! The cheapest test reads a flag: each table gets a word with a byte for each tested target, which is
//! 1 where the slot leads there. Where the tables have no room for that, the vptr is compared.

use super::layout::{Place, Places};
use super::pack::{Entry, Slots};
use super::{Live, WordIndex, extra};
use crate::decide::Link;
use crate::marker::{GUARD_ROUNDS, Marker};
use crate::program::{PartId, Program, SymbolId};
use itertools::Itertools;
use rustc_hash::FxHashMap;

const MOST_COMPARISONS: usize = 3;

/// With too many targets to test, one is still tested if it has this many parts for each of the rest.
const DOMINANCE: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    pub tests: Vec<(SymbolId, Test)>,
    /// The target if every test fails. With none, the call then reads its slot.
    pub otherwise: Option<SymbolId>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Test {
    /// The vptr is one of these.
    Points(Vec<Place>),
    /// The byte at this offset from the address point is not zero.
    Flag(i64),
}

impl Guard {
    /// In the order in which they are tried.
    pub fn targets(&self) -> impl Iterator<Item = SymbolId> {
        self.tests.iter().map(|(target, _)| *target).chain(self.otherwise)
    }
}

/// A guard whose targets are known, but not yet the addresses of its tables.
pub(super) struct Decided {
    pub read: usize,
    reach: Vec<PartId>,
    /// Each target to test, with the parts that lead to it.
    tested: Vec<(SymbolId, Vec<PartId>)>,
    otherwise: Option<SymbolId>,
    flags: Option<WordIndex>,
}

/// `reads` are the indices of calls that are known not to reach a pure or deleted slot.
pub(super) fn decide(link: Link, live: &Live, slots: &mut Slots, reads: &[usize]) -> Vec<Decided> {
    let mut all = reads.iter().filter_map(|&it| find(link.program, live, it)).collect_vec();
    let flagged =
        extra::choose(link, &all.iter().map(|it| (it.read, it.reach.len())).collect_vec());
    for guard in all.iter_mut().filter(|it| flagged.contains(&it.read)) {
        let tests = guard.tested.iter().zip(0..);
        let set =
            tests.flat_map(|((_, parts), at)| parts.iter().map(move |&it| (it, 1 << (8 * at))));
        let set: FxHashMap<PartId, i32> = set.collect();
        let words = guard.reach.iter().map(|it| (*it, set.get(it).copied().unwrap_or(0)));
        guard.flags = slots.place_column(&words.collect_vec(), Entry::Value);
    }
    all
}

fn find(program: &Program, live: &Live, read: usize) -> Option<Decided> {
    let Marker::Slot(class, slot) = program.reads[read].marker else { return None };
    let reach = live.reach(program, class);
    let targets = reach.iter().filter_map(|&it| Some((program.parts[it].target(slot)?, it)));
    let real = targets.filter(|(target, _)| !program.symbols[*target].is_trap());
    let mut tested = real.into_group_map().into_iter().collect_vec();
    let symbol = |(target, _): &(SymbolId, _)| &program.symbols[*target];
    // The last needs no test, so the small ones, which are inlined, come first.
    tested.sort_by_key(|it| (it.1.len(), !symbol(it).is_small, it.0));
    let last = tested.pop()?;
    // A test costs about as much as the slot's load, so the gain comes when a target is inlined.
    let (tested, otherwise) = if tested.len() < GUARD_ROUNDS {
        let all = || tested.iter().chain([&last]).map(symbol);
        (all().all(|it| it.signature.is_some()) && all().any(|it| it.is_small)).then_some(())?;
        (tested, Some(last.0))
    } else {
        let rest: usize = tested.iter().map(|(_, parts)| parts.len()).sum();
        let is_inlined = symbol(&last).signature.is_some() && symbol(&last).is_small;
        (is_inlined && last.1.len() >= DOMINANCE * rest).then_some((vec![last], None))?
    };
    (!tested.is_empty()).then_some(Decided { read, reach, tested, otherwise, flags: None })
}

impl Decided {
    /// `None` if it would take too many comparisons.
    pub fn place(self, places: &Places) -> Option<Guard> {
        let mut comparisons = 0;
        let mut test = |parts: &[PartId], byte: i64| match self.flags {
            Some(word) => Test::Flag(word.byte_offset() + byte),
            None => {
                let points = parts.iter().filter_map(|&it| places[it]).unique().collect_vec();
                comparisons += points.len();
                Test::Points(points)
            }
        };
        let tests = self.tested.iter().zip(0..).map(|((it, parts), at)| (*it, test(parts, at)));
        let guard = Guard { tests: tests.collect(), otherwise: self.otherwise };
        (comparisons <= MOST_COMPARISONS).then_some(guard)
    }
}
