//! Chooses the calls that get one more word in their tables, in order to run faster.
//!
//! That is the high half of a [wide slot](super::calls), or the flags of a [guard](super::guards).
//! Either costs 4 read-only bytes in every table that the call can reach.

use crate::decide::Link;
use crate::options::{CallForm, Layout};
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Each kind may add one word for this many that the calls read...
const WORDS_PER_EXTRA: usize = 4;
/// ...or a kibibyte, if that is more.
const FREE_WORDS: usize = 256;

/// `calls` has the index of each call's read, and the number of parts that it can reach.
pub(super) fn choose(link: Link, calls: &[(usize, usize)]) -> FxHashSet<usize> {
    let Link { program, options, .. } = link;
    if options.layout != Layout::Packed || options.call_form() != CallForm::Auto {
        return FxHashSet::default();
    }
    let words: usize = calls.iter().map(|(_, parts)| parts).sum();
    let mut spare = FREE_WORDS.max(words / WORDS_PER_EXTRA);
    let mut afford = |parts: usize| spare.checked_sub(parts).map(|left| spare = left).is_some();
    let gains = calls.iter().filter_map(|&(read, parts)| {
        Some((read, parts, program.weights.get(&program.reads[read].symbol)? / parts as f64))
    });
    let best_first = gains.sorted_by(|(.., a), (.., b)| b.total_cmp(a));
    best_first.filter(|&(_, parts, _)| afford(parts)).map(|(read, ..)| read).collect()
}
