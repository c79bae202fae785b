//! Chooses between a direct and a relative call.
//!
//! x86-64 can add 64 bits straight from memory, but must first load and extend 32. So there a hot call
//! saves an instruction if its slot is *wide*. The low half of that is the usual slot, which stubs, member
//! pointers and tools go on reading.

use super::pack::Slots;
use super::{Live, Lowering, WordIndex, extra};
use crate::decide::Link;
use crate::marker::Marker;
use crate::program::{PartId, Program, SymbolId};
use crate::prove::Proof;
use crate::regime::Regime;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

pub(super) struct Calls {
    /// A lowering for each read; only virtual calls get other than the standard one.
    pub reads: Vec<Lowering>,
    /// The indices of the relative calls that cannot reach a pure or deleted slot.
    pub trap_free: Vec<usize>,
    /// Those of the calls whose slots have 64 bits.
    pub wide: FxHashSet<usize>,
}

pub(super) fn lower(link: Link, proof: &Proof, live: &Live, slots: &mut Slots) -> Calls {
    let program = link.program;
    let mut users: IndexVec<SymbolId, Vec<SymbolId>> = index_vec![vec![]; program.symbols.len()];
    for (id, symbol) in program.symbols.iter_enumerated().filter(|(id, _)| live.symbols[*id]) {
        symbol.refers_to.iter().for_each(|&used| users[used].push(id));
    }

    let mut lowerings = vec![Lowering::Standard; program.reads.len()];
    let (mut indirect, mut trap_free) = (Vec::new(), Vec::new());
    for (index, read) in program.reads.iter().enumerate() {
        let Marker::Slot(class, slot) = read.marker else { continue };
        match proof.regime(class) {
            Regime::Private if live.symbols[read.symbol] => {}
            Regime::Shared if live.symbols[read.symbol] => {
                lowerings[index] = Lowering::Relative(WordIndex(slot.0));
                continue;
            }
            Regime::Mapped if live.symbols[read.symbol] => {
                lowerings[index] = Lowering::Column;
                continue;
            }
            _ => continue,
        }
        let reach = live.reach(program, class);
        let targets = reach.iter().filter_map(|&it| Some((it, program.parts[it].target(slot)?)));
        let (traps, real): (Vec<_>, Vec<_>) =
            targets.partition(|it| program.symbols[it.1].is_trap());
        let traps = traps.into_iter().map(|(part, _)| part).collect_vec();
        let may_trap = calls_during_construction(program, &users, read.symbol, &traps);
        match real.iter().map(|&(_, target)| target).all_equal_value() {
            Ok(target) if !may_trap => lowerings[index] = Lowering::Direct(target),
            _ if reach.is_empty() => {} // No object exists, so the call never runs.
            _ => {
                trap_free.extend((!may_trap).then_some(index));
                indirect.push((index, slot, reach));
            }
        }
    }
    // Those that must keep their standard index go first, so that they find it free.
    indirect.sort_by_cached_key(|(_, slot, reach)| {
        (!slots.any_anchored(reach), Reverse(reach.len()), *slot)
    });
    // A debugger's own virtual call takes a wide slot for an address, which must not lie in the program.
    let misleads = program.has_debug_types() && !link.evidence.position_independent;
    let roomy = indirect.iter().filter(|(.., reach)| !slots.any_anchored(reach));
    let wanted = roomy.filter(|_| program.has_wide_slots && !misleads);
    let wide = extra::choose(link, &wanted.map(|(it, _, reach)| (*it, reach.len())).collect_vec());
    for (index, slot, reach) in indirect {
        lowerings[index] = Lowering::Relative(match wide.contains(&index) {
            true => slots.place_wide_slot(&reach, slot),
            false => slots.place_slot(&reach, slot),
        });
    }
    Calls { reads: lowerings, trap_free, wide }
}

/// How many calls may lie between a constructor and the pure virtual call that it leads to.
const CONSTRUCTION_DEPTH: usize = 3;

/// An object has an abstract class's vptr only while that class's constructor or destructor runs.
/// A pure virtual call is undefined, so a pure slot need not count as a target. But where such a
/// function does lead to the call, it counts, so that the mistake still ends in the runtime's
/// handler.
fn calls_during_construction(
    program: &Program,
    users: &IndexVec<SymbolId, Vec<SymbolId>>,
    marker: SymbolId,
    traps: &[PartId],
) -> bool {
    if traps.is_empty() {
        return false;
    }
    let is_code = |it: &SymbolId| program.symbols[*it].is_function();
    let mut callers = FxHashSet::default();
    let mut frontier = vec![marker];
    for _ in 0..=CONSTRUCTION_DEPTH {
        let next = frontier.iter().flat_map(|&it| users[it].iter().copied());
        frontier = next.filter(is_code).filter(|&it| callers.insert(it)).collect();
    }
    // A constructor with virtual bases gets its vptr from a VTT, which its caller refers to.
    let tables = traps.iter().map(|&part| program.tables[program.parts[part].table].symbol);
    let direct = tables.flat_map(|table| &users[table]);
    let mut storers = direct.flat_map(|it| match is_code(it) {
        true => std::slice::from_ref(it),
        false => &users[*it],
    });
    storers.any(|it| callers.contains(it))
}
