//! Finds the calls whose target a few comparisons of the vptr can tell.

use super::Live;
use super::layout::{Place, Places};
use crate::marker::{GUARD_ROUNDS, Marker};
use crate::program::{ClassId, Program, SymbolId};
use itertools::Itertools;

const MOST_COMPARISONS: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    /// A target, and every address point that leads to it.
    pub tests: Vec<(SymbolId, Vec<Place>)>,
    /// The target for any other vptr.
    pub otherwise: SymbolId,
}

/// For a call that is known not to reach a pure or deleted slot.
pub(super) fn find(
    program: &Program,
    live: &Live,
    places: &Places,
    marker: &Marker<ClassId>,
) -> Option<Guard> {
    let Marker::Slot(class, slot) = *marker else { return None };
    let mut targets: Vec<(SymbolId, Vec<Place>)> = Vec::new();
    for &part in program.classes[class].reach.iter().filter(|&&it| live.parts[it].is_some()) {
        let Some((target, place)) = program.parts[part].target(slot).zip(places[part]) else {
            continue;
        };
        if program.symbols[target].is_trap() {
            continue;
        }
        if let Some((_, places)) = targets.iter_mut().find(|it| it.0 == target) {
            places.push(place);
        } else if targets.len() < GUARD_ROUNDS {
            targets.push((target, vec![place]));
        } else {
            return None;
        }
    }
    // A comparison costs as much as the table's load, so the gain comes when a target is inlined.
    let symbols = || targets.iter().map(|(target, _)| &program.symbols[*target]);
    (symbols().all(|it| it.signature.is_some()) && symbols().any(|it| it.is_small)).then_some(())?;
    for (_, places) in &mut targets {
        *places = places.iter().copied().unique().collect();
    }
    targets.sort_by_key(|(_, places)| places.len());
    let (otherwise, _) = targets.pop()?;
    let comparisons: usize = targets.iter().map(|(_, places)| places.len()).sum();
    (1..=MOST_COMPARISONS).contains(&comparisons).then_some(Guard { tests: targets, otherwise })
}
