//! Says which calls are hot: by the profile where there is one, and by their loops where not.
//!
//! A call in no loop is still hot if its function is small and a loop calls that. In a large
//! function, one virtual call is too little of the work to matter.

use super::Context;
use crate::llvm::{self, Frequency, Value};
use itertools::Itertools;
use relvt_abi::marker::Marker;
use relvt_abi::plan::Lowering;
use rustc_hash::{FxHashMap, FxHashSet};

/// The attribute of a small function that a loop calls.
const CALLED_IN_LOOP: &str = "relvt-called-in-loop";
/// In IR instructions.
const SMALL_FUNCTION: usize = 100;
/// How many calls may lie between the loop and such a function.
const CALL_DEPTH: usize = 2;

/// The least runs for each entry of the function. LLVM supposes that a loop runs 32 times, so this
/// leaves out the calls that are several conditions deep in one.
const OFTEN_IN_LOOP: f64 = 4.0;
/// The same where the function itself is entered often.
const OFTEN_IN_HOT_FUNCTION: f64 = 0.25;

/// Valid until the functions that it was asked about change.
#[derive(Default)]
pub struct Heat<'m> {
    known: FxHashMap<Value<'m>, Frequency>,
}

impl<'m> Heat<'m> {
    pub fn is_hot(&mut self, call: Value<'m>) -> bool {
        let function = call.function();
        let entered_often = function.text_attribute(CALLED_IN_LOOP).is_some();
        self.is_hot_by_itself(call)
            || (entered_often && self.judge(call, |it| it.per_entry >= OFTEN_IN_HOT_FUNCTION))
    }

    /// As [`Self::is_hot`], but with no guess from the function's callers.
    pub fn is_hot_by_itself(&mut self, call: Value<'m>) -> bool {
        match call.function().has_attribute("hot") {
            true => self.judge(call, |it| it.per_entry >= OFTEN_IN_HOT_FUNCTION),
            false => self.judge(call, |it| it.loop_depth > 0 && it.per_entry >= OFTEN_IN_LOOP),
        }
    }

    fn judge(&mut self, call: Value<'m>, guess: impl Fn(Frequency) -> bool) -> bool {
        let function = call.function();
        // `-Os` and `-Oz` ask for size alone, and `-O0` has no use for speed.
        if ["optsize", "minsize", "optnone"].iter().any(|it| function.has_attribute(it)) {
            return false;
        }
        if !self.known.contains_key(&call) {
            let calls = function.instructions().filter(|it| it.callee().is_some()).collect_vec();
            self.known.extend(calls.iter().copied().zip(llvm::frequencies(&calls)));
        }
        match self.known[&call] {
            it if it.profiled => it.hot_in_profile,
            it => !function.has_attribute("cold") && guess(it),
        }
    }

    /// Notes the small functions with virtual calls that a loop calls, directly or virtually.
    pub fn spread(&mut self, context: Context<'_, 'm>) {
        let Context { program, handles, plan, .. } = context;
        let reads = program.reads.iter().zip(&plan.reads).filter(|it| *it.1 != Lowering::Standard);
        let slots = reads.filter_map(|(read, _)| match read.marker {
            Marker::Slot(class, slot) => Some((handles.symbols[read.symbol], class, slot)),
            _ => None,
        });
        let slots = slots.collect_vec();
        let callers = slots.iter().flat_map(|it| it.0.calls()).map(Value::function).unique();
        let mut waiting: FxHashSet<Value> =
            callers.filter(|it| it.is_within(SMALL_FUNCTION)).collect();

        for _ in 0..CALL_DEPTH {
            let mut any_hot = |calls: Vec<Value<'m>>| calls.into_iter().any(|it| self.is_hot(it));
            let mut found = waiting.iter().copied().filter(|it| any_hot(it.calls())).collect_vec();
            for &(marker, class, slot) in &slots {
                let reach =
                    program.classes[class].reach.iter().filter(|&&it| plan.places[it].is_some());
                let targets = reach.filter_map(|&part| program.parts[part].target(slot));
                let targets =
                    targets.map(|it| handles.symbols[it]).filter(|it| waiting.contains(it));
                let targets = targets.collect_vec();
                if !targets.is_empty() && any_hot(virtual_calls(marker)) {
                    found.extend(targets);
                }
            }
            for function in found.into_iter().filter(|it| waiting.remove(it)) {
                function.add_text_attribute(CALLED_IN_LOOP, "");
            }
        }
    }
}

/// The calls of the functions that a slot's marker gives.
pub fn virtual_calls(marker: Value) -> Vec<Value> {
    marker.calls().into_iter().flat_map(Value::calls).unique().collect()
}
