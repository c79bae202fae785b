//! Chooses the calls that get one more word in their tables, in order to run faster.
//!
//! That is the high half of a [wide slot](super::calls), or the flags of a [guard](super::guards).
//! Either costs 4 read-only bytes in every table that the call can reach.

use crate::decide::Link;
use crate::dispatch::WARM;
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Each kind may add one word for this many that the calls read...
const WORDS_PER_EXTRA: usize = 4;
/// ...or a kibibyte, if that is more, for calls that a loop is known to lead to.
const FREE_WORDS: usize = 256;

/// `calls` has the index of each call's read, and the number of parts that it can reach.
pub(super) fn choose(link: Link, calls: &[(usize, usize)]) -> FxHashSet<usize> {
    let Link { program, options, .. } = link;
    if !options.tunes_calls() {
        return FxHashSet::default();
    }
    let words: usize = calls.iter().map(|(_, parts)| parts).sum();
    let mut spent = 0;
    let mut afford = |parts: usize, weight: f64| {
        let most = (words / WORDS_PER_EXTRA).max(if weight >= WARM { FREE_WORDS } else { 0 });
        (spent + parts <= most).then(|| spent += parts).is_some()
    };
    let weighed = calls.iter().filter_map(|&(read, parts)| {
        Some((read, parts, *program.weights.get(&program.reads[read].symbol)?))
    });
    let gain = |(_, parts, weight): &(usize, usize, f64)| weight / *parts as f64;
    let best_first = weighed.sorted_by(|a, b| gain(b).total_cmp(&gain(a)));
    best_first.filter(|&(_, parts, weight)| afford(parts, weight)).map(|(read, ..)| read).collect()
}
