//! Gives a hot call with few targets a direct call of each, chosen by comparing the vptr.
//!
//! A comparison costs as much as the table's load. The gain comes when the inliner takes the target.

use super::blocks::Blocks;
use super::{Context, heat};
use crate::llvm::Value;
use itertools::Itertools;
use relvt_abi::plan::Guard;
use relvt_abi::program::SymbolId;

/// Returns how many calls it changed.
pub fn add<'m>(context: Context<'_, 'm>, blocks: &Blocks<'m>) -> u64 {
    let Context { program, handles, plan, .. } = context;
    let small = heat::tune("T_SMALL", 40.0) as usize;
    let target = |id: SymbolId| handles.symbols[id];
    let mut sites: Vec<(Value, Value, &Guard)> = Vec::new();
    for (read, guard) in program.reads.iter().zip(&plan.guards) {
        let Some(guard) = guard else { continue };
        let targets = || guard.tests.iter().map(|it| it.0).chain([guard.otherwise]).map(target);
        let inlinable =
            |it: Value| !it.has_attribute("noinline") && it.instructions().nth(small).is_none();
        if !targets().all(|it| it.is_function() && !it.is_declaration())
            || !targets().any(inlinable)
        {
            continue;
        }
        for slot in handles.symbols[read.symbol]
            .calls()
            .into_iter()
            .filter(|it| it.operand(0).is_instruction())
        {
            // Where a profile has counted a call's targets, LLVM promotes the likely ones itself.
            let fits = |call: &Value| {
                targets().all(|it| it.value_type() == call.called_type())
                    && !context.module.has_profile(*call)
            };
            sites.extend(
                slot.calls().into_iter().unique().filter(fits).map(|call| (call, slot, guard)),
            );
        }
    }
    let hot = heat::hot_calls(sites.iter().map(|it| it.0));
    sites.retain(|it| hot.contains(&it.0));
    for &(call, slot, guard) in &sites {
        for (function, places) in &guard.tests {
            let points = places.iter().map(|&place| blocks.address(place)).collect_vec();
            call.guard(slot.operand(0), target(*function), &points);
        }
        call.set_callee(target(guard.otherwise));
    }
    sites.len() as u64
}
