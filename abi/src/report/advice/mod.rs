//! The changes that would leave a link fewer relocations, each with what it would gain.
//!
//! A remedy is applied to a copy of the link's inputs, and [`crate::decide`] runs again. So the gain
//! allows for every other cause, and for all that conversion lets go.

mod estimate;
mod promise;
mod remedies;
mod ties;
mod trial;

use super::{Cost, Outcome, Report};
use crate::decide::{Decisions, Link};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use trial::Trials;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Advice {
    pub change: String,
    /// The options of `ld.relvt` that the change adds.
    pub options: Vec<String>,
    pub gain: Cost,
    /// True where the change needs other objects than the link has, and so could not be tried.
    pub is_estimate: bool,
}

/// The greatest gain comes first.
pub fn advise(report: &Report) -> Vec<Advice> {
    report.advice.clone().unwrap_or_else(|| in_order(estimate::all(report)))
}

pub(super) fn work_out(
    link: Link,
    decisions: &Decisions,
    outcome: &Outcome,
    report: &Report,
) -> Vec<Advice> {
    let mut all = remedies::try_all(&Trials::new(link, decisions, outcome));
    all.extend(estimate::untriable(report));
    in_order(all)
}

/// What the advice to promise would gain, for the link's warning.
pub fn gain_of_promise(link: Link, decisions: &Decisions, outcome: &Outcome) -> Cost {
    Trials::new(link, decisions, outcome).promise().map(|it| it.gain).unwrap_or_default()
}

/// Of two that gain the same, the earlier stays first.
fn in_order(all: Vec<Advice>) -> Vec<Advice> {
    let gaining = all.into_iter().filter(|it| it.gain.rank() > (0, 0));
    let sorted = gaining.sorted_by_key(|it| Reverse(it.gain.rank()));
    sorted.unique_by(|it| it.change.clone()).collect()
}

/// The first few of many names.
fn list(names: &[impl AsRef<str>]) -> String {
    match names {
        [first, second, rest @ ..] if rest.len() > 1 => {
            format!("{}, {} and {} more", first.as_ref(), second.as_ref(), rest.len())
        }
        _ => names.iter().map(AsRef::as_ref).join(", "),
    }
}

/// `libfoo.a` for `libfoo.a(bar.o)`.
fn archive(input: &str) -> &str {
    input.strip_suffix(')').and_then(|it| it.rsplit_once('(')).map_or(input, |(archive, _)| archive)
}

fn rebuild<'a>(inputs: impl Iterator<Item = &'a String>) -> String {
    format!("rebuild {}", list(&inputs.map(|it| archive(it)).unique().collect_vec()))
}
