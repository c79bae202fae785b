//! Says which calls are hot: by the profile where there is one, and by their loops where not.
//!
//! A call in no loop is still hot if its function is small and a loop calls that. In a large
//! function, one virtual call is too little of the work to matter.

use super::{Reach, virtual_calls};
use crate::llvm::{Call, Frequency, Function, Instruction};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// The attribute of a small function that a loop calls.
const CALLED_IN_LOOP: &str = "relvt-called-in-loop";

/// The attribute of a call that the link has chosen to treat as hot.
const PROMOTED: &str = "relvt-warm";

/// In IR instructions.
const SMALL_FUNCTION: usize = 100;

/// How many calls may lie between the loop and such a function.
const CALL_DEPTH: usize = 2;

/// The least runs for each entry of the function. LLVM supposes that a loop runs 32 times, so this
/// leaves out the calls that are several conditions deep in one.
const OFTEN_IN_LOOP: f64 = 4.0;

/// The same where the function itself is entered often.
const OFTEN_IN_HOT_FUNCTION: f64 = 0.25;

/// It judges a function once, so ask about its calls before changing it.
#[derive(Default)]
pub struct Heat<'m> {
    known: FxHashMap<Instruction<'m>, Frequency>,
}

impl<'m> Heat<'m> {
    pub fn is_hot(&mut self, call: Call<'m>) -> bool {
        let entered_often = call.function().text_attribute(CALLED_IN_LOOP).is_some();
        call.text_attribute(PROMOTED).is_some()
            || self.is_hot_by_itself(call)
            || (entered_often && self.judge(call, |it| it.per_entry >= OFTEN_IN_HOT_FUNCTION))
    }

    /// As [`Self::is_hot`], but with no guess from the function's callers.
    pub fn is_hot_by_itself(&mut self, call: Call<'m>) -> bool {
        match call.function().has_attribute("hot") {
            true => self.judge(call, |it| it.per_entry >= OFTEN_IN_HOT_FUNCTION),
            false => self.judge(call, |it| it.loop_depth > 0 && it.per_entry >= OFTEN_IN_LOOP),
        }
    }

    pub fn promote(call: Call) {
        call.set_text_attribute(PROMOTED, "");
    }

    /// Whether it may be hot, and no profile says if it is.
    pub fn is_guessed(&mut self, call: Call<'m>) -> bool {
        !self.frequency(call).profiled && self.judge(call, |_| true)
    }

    pub fn runs_per_entry(&mut self, call: Call<'m>) -> f64 {
        self.frequency(call).per_entry
    }

    fn judge(&mut self, call: Call<'m>, guess: impl Fn(Frequency) -> bool) -> bool {
        let function = call.function();
        // `-Os` and `-Oz` ask for size alone, and `-O0` has no use for speed.
        if ["optsize", "minsize", "optnone"].iter().any(|it| function.has_attribute(it)) {
            return false;
        }
        match self.frequency(call) {
            it if it.profiled => it.hot_in_profile,
            it => !function.has_attribute("cold") && guess(it),
        }
    }

    fn frequency(&mut self, call: Call<'m>) -> Frequency {
        if !self.known.contains_key(&call) {
            let mut calls = call.function().instructions();
            calls.retain(|it| it.as_call().is_some());
            self.known.extend(calls.iter().copied().zip(Instruction::frequencies(&calls)));
        }
        self.known[&call]
    }

    /// Notes the small functions with virtual calls that a loop calls, directly or virtually. Each
    /// marker comes with the functions that it can give. `unseen` is true of a function whose
    /// callers may be in other modules.
    pub fn spread(&mut self, markers: &[Reach<'m>], unseen: impl Fn(Function<'m>) -> bool) {
        let callers =
            markers.iter().flat_map(|(marker, _)| marker.calls()).map(|it| it.function()).unique();
        let mut waiting: FxHashSet<Function> =
            callers.filter(|it| it.instructions().len() <= SMALL_FUNCTION).collect();
        for _ in 0..CALL_DEPTH {
            let mut any_hot = |calls: Vec<Call<'m>>| calls.into_iter().any(|it| self.is_hot(it));
            let called = waiting.iter().copied().filter(|&it| unseen(it) || any_hot(it.calls()));
            let mut found = called.collect_vec();
            for (marker, targets) in markers {
                let targets = targets.iter().filter(|it| waiting.contains(it)).collect_vec();
                if !targets.is_empty() && any_hot(virtual_calls(*marker)) {
                    found.extend(targets);
                }
            }
            found.retain(|it| waiting.remove(it));
            found.iter().for_each(|it| it.set_text_attribute(CALLED_IN_LOOP, ""));
        }
    }
}
