//! Says which calls are hot: by the profile where there is one, and by their loops where not.

use crate::llvm::{self, Frequency, Value};
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub fn tune(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(default)
}

pub fn hot_calls<'m>(calls: impl Iterator<Item = Value<'m>>) -> FxHashSet<Value<'m>> {
    let mut hot = FxHashSet::default();
    let least = tune("T_HOT", 1.0);
    for (function, calls) in calls.into_group_map_by(|call| call.function()) {
        // `-Os` and `-Oz` ask for size alone, and `-O0` has no use for speed.
        if ["optsize", "minsize", "optnone"].iter().any(|it| function.has_attribute(it)) {
            continue;
        }
        let is_hot = |it: Frequency| match it.profiled {
            true => it.hot_in_profile,
            false if function.has_attribute("cold") => false,
            false if function.has_attribute("hot") => it.per_entry >= 0.25,
            false => it.loop_depth > 0 && it.per_entry >= least,
        };
        let found = calls.iter().zip(llvm::frequencies(&calls));
        hot.extend(found.filter(|&(_, it)| is_hot(it)).map(|(&call, _)| call));
    }
    hot
}
