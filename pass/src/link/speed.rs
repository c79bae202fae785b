//! Chooses the calls of a full-LTO link that get more code in order to run faster.
//!
//! A hot call always does. A warm one, which a loop leads to from afar, is paid for by the functions
//! that dead slots took with them. So the program stays smaller than the stock one.

use crate::llvm::{Call, Function, Ir};
use crate::prepare::{self, Heat, Reach};
use itertools::Itertools;
use relvt_abi::marker::Marker;
use relvt_abi::plan::Lowering;
use relvt_abi::program::{Program, SymbolId};
use relvt_lld_hook::decided::Decided;
use rustc_hash::FxHashSet;

/// Warm calls may use one in this many of the dropped instructions. The rest is a margin for the
/// inliner, which copies them.
const DROPPED_PER_SPENT: usize = 4;

/// In IR instructions: what a call grows by if it reads its slot itself, and with each guard.
const INLINE_CALL: usize = 2;
const GUARD: usize = 4;

pub struct Calls<'m> {
    heat: Heat<'m>,
    /// Each with the index of its read, and its weight.
    warm: Vec<(usize, Call<'m>, f64)>,
}

impl<'m> Calls<'m> {
    /// Runs before the plan, and tells it which calls are worth more room in the tables.
    pub fn weigh(ir: Ir<'m>, program: &mut Program) -> Self {
        let (reads, markers): (Vec<usize>, Vec<Reach>) = reaches(ir, program).unzip();
        let mut heat = Heat::default();
        heat.spread(&markers, |_| false);
        let calls = reads.into_iter().zip(prepare::warm_calls(ir, &markers, &mut heat));
        let warm = calls.flat_map(|(read, it)| it.into_iter().map(move |it| (read, it.0, it.1)));
        let warm = warm.sorted_by(|(.., a), (.., b)| b.total_cmp(a)).collect_vec();
        program.has_wide_slots = has_wide_slots(ir);
        for &(read, _, weight) in &warm {
            *program.weights.entry(program.reads[read].symbol).or_default() += weight;
        }
        Self { heat, warm }
    }

    /// Returns how many calls it guarded.
    pub fn prepare(mut self, ir: Ir<'m>, decided: &Decided) -> usize {
        let (program, plan) = (decided.link().program, &decided.decisions.plan);
        let function = |id: SymbolId| ir.function(&program.symbols[id].name);
        let size = |id: SymbolId| function(id).map_or(0, |it| it.instructions().len());
        let inlined = |id: SymbolId| if program.symbols[id].is_small { size(id) } else { 0 };
        let dead = program.symbols.indices().filter(|&it| !plan.live.symbols[it]);
        let dead: FxHashSet<Function> = dead.filter_map(function).collect();
        let dropped: usize = dead.iter().map(|it| it.instructions().len()).sum();
        let mut spare = dropped / DROPPED_PER_SPENT;
        let mut afford = |cost: usize| spare.checked_sub(cost).map(|left| spare = left).is_some();

        let mut guarded = Vec::new();
        self.warm.retain(|(_, call, _)| !dead.contains(&call.function()));
        for &(read, call, _) in &self.warm {
            // Where a profile has counted a call's targets, LLVM promotes the likely ones itself.
            let guard = plan.guards[read].as_ref().filter(|_| ir.tag(*call, "prof").is_none());
            let guard_cost = guard.map(|it| it.targets().map(|it| GUARD + inlined(it)).sum());
            let cost = match plan.reads[read] {
                Lowering::Direct(target) => inlined(target),
                Lowering::Relative(_) => INLINE_CALL,
                _ => continue,
            };
            if guard_cost.is_some_and(|it| self.heat.is_hot_by_itself(call) || afford(it)) {
                guarded.push((read, call));
            } else if self.heat.is_hot(call) || !afford(cost) {
                continue;
            }
            Heat::promote(call);
        }
        for (read, lowering) in program.reads.iter().zip(&plan.reads) {
            if let (Lowering::Direct(_), Some(marker)) = (lowering, function(read.symbol)) {
                let calls = prepare::virtual_calls(marker);
                calls.into_iter().for_each(|it| prepare::limit_inlining(it, &mut self.heat));
            }
        }
        for &(read, call) in &guarded {
            let marker = program.reads[read].marker.map(|&it| program.classes[it].name.clone());
            let rounds = plan.guards[read].as_ref().map_or(0, |it| it.targets().count());
            prepare::guard(ir, call, &marker, rounds);
        }
        guarded.len()
    }
}

/// Only on x86-64 is a call shorter through a wide slot. Under the large code model a function may
/// lie further away than the slot's low half can say, and lld would not notice.
pub fn has_wide_slots(ir: Ir) -> bool {
    const LARGE: i64 = 4;
    // Before 21, LLVM gives the distance to a virtual function a relocation of only 32 bits.
    if crate::llvm::version() < 21 {
        return false;
    }
    let models = ir.flags(|it| it == "Code Model");
    let is_large = models.iter().any(|it| it.elements()[2].integer() == Some(LARGE));
    ir.triple().starts_with("x86_64") && ir.pointer_size() == 8 && !is_large
}

/// The virtual calls' markers, each with the index of its read.
fn reaches<'m>(ir: Ir<'m>, program: &Program) -> impl Iterator<Item = (usize, Reach<'m>)> {
    let function =
        move |id: SymbolId| -> Option<Function> { ir.function(&program.symbols[id].name) };
    program.reads.iter().enumerate().filter_map(move |(index, read)| {
        let Marker::Slot(class, slot) = read.marker else { return None };
        let parts = program.classes[class].reach.iter();
        let targets = parts.filter_map(|&it| program.parts[it].target(slot)).unique();
        let targets = targets.filter(|&it| !program.symbols[it].is_trap());
        Some((index, (function(read.symbol)?, targets.filter_map(function).collect())))
    })
}
