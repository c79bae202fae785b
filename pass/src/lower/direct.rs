//! Spends the inliner's effort on the virtual calls that are hot.
//!
//! A hot call with few targets gets a guard: a direct call of each, chosen by comparing the vptr.
//! A comparison costs as much as the table's load, so the gain comes when a target is inlined.
//! A cold call with one target is direct too, but is inlined only where that adds little code.

use super::Context;
use super::blocks::Blocks;
use super::heat::{Heat, virtual_calls};
use crate::llvm::Value;
use itertools::Itertools;
use relvt_abi::options::Layout;
use relvt_abi::plan::{Guard, Lowering};
use relvt_abi::program::SymbolId;

/// In IR instructions: about the most that the inliner takes at `-O2`.
const INLINABLE: usize = 40;

/// LLVM's own threshold for a call that it knows to be cold.
const COLD_INLINE_THRESHOLD: &str = "45";

/// Returns how many calls it guarded.
pub fn shape<'m>(context: Context<'_, 'm>, blocks: &Blocks<'m>) -> u64 {
    let Context { program, handles, plan, .. } = context;
    let mut heat = Heat::default();
    heat.spread(context);

    let mut guarded = Vec::new();
    for ((read, lowering), guard) in program.reads.iter().zip(&plan.reads).zip(&plan.guards) {
        let calls = || virtual_calls(handles.symbols[read.symbol]).into_iter();
        if let Lowering::Direct(_) = lowering {
            // A function that is optimised for size has a lower threshold already.
            let for_size = |it: Value| it.has_attribute("optsize") || it.has_attribute("minsize");
            for call in calls().filter(|&it| !for_size(it.function()) && !heat.is_hot(it)) {
                call.add_text_attribute("function-inline-threshold", COLD_INLINE_THRESHOLD);
            }
        }
        // Guards add code, which only the functions that the packed layout drops pay for.
        if let Some(guard) = guard.as_ref().filter(|_| plan.layout == Layout::Packed) {
            let wanted =
                calls().filter(|&it| suits(context, guard, it) && heat.is_hot_by_itself(it));
            guarded.extend(wanted.map(|call| (call, guard)));
        }
    }
    for &(call, guard) in &guarded {
        for (target, places) in &guard.tests {
            let points = places.iter().map(|&place| blocks.address(place)).collect_vec();
            call.guard(vptr(call), handles.symbols[*target], &points);
        }
        call.set_callee(handles.symbols[guard.otherwise]);
    }
    guarded.len() as u64
}

fn suits<'m>(context: Context<'_, 'm>, guard: &Guard, call: Value<'m>) -> bool {
    let ids = guard.tests.iter().map(|it| it.0).chain([guard.otherwise]);
    let mut targets = ids.map(|id: SymbolId| context.handles.symbols[id]);
    let fits = |it: Value| {
        it.is_function() && !it.is_declaration() && it.value_type() == call.called_type()
    };
    // Where a profile has counted a call's targets, LLVM promotes the likely ones itself.
    !context.module.has_profile(call)
        && vptr(call).is_instruction()
        && targets.clone().all(fits)
        && targets.any(|it| !it.has_attribute("noinline") && it.is_within(INLINABLE))
}

fn vptr(call: Value) -> Value {
    call.callee().expect("it is a call").operand(0)
}
