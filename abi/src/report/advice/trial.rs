//! Decides a link again with a remedy applied, and measures the difference.

use super::{Advice, list, promise};
use crate::decide::{Decisions, Link, decide};
use crate::emit::{Base, Contents, Field};
use crate::options::Options;
use crate::program::{Linkage, Program, SymbolId};
use crate::report::savings::signed;
use crate::report::{Cost, Outcome};
use rustc_hash::FxHashSet;

pub(super) struct Trials<'a> {
    pub link: Link<'a>,
    pub decisions: &'a Decisions,
    pub outcome: &'a Outcome,
    cost: Cost,
}

impl<'a> Trials<'a> {
    pub fn new(link: Link<'a>, decisions: &'a Decisions, outcome: &'a Outcome) -> Self {
        Self { link, decisions, outcome, cost: cost(link, decisions, outcome) }
    }

    pub fn promise(&self) -> Option<Advice> {
        self.with_promise(self.link, self.decisions, Advice::default())
    }

    /// `changed` must have the symbols of the real link. `None` if it would be refused.
    pub fn run(&self, changed: Link, advice: Advice) -> Option<Advice> {
        let decisions = decide(changed).ok()?;
        let alone = Advice { gain: self.gain(changed, &decisions), ..advice };
        // The change may leave hierarchies that need only a promise.
        let promised = self.with_promise(changed, &decisions, alone.clone());
        Some(promised.filter(|it| it.gain.rank() > alone.gain.rank()).unwrap_or(alone))
    }

    fn with_promise(
        &self,
        link: Link,
        decisions: &Decisions,
        mut advice: Advice,
    ) -> Option<Advice> {
        let globs =
            Some(promise::safe_globs(link, &decisions.proof)).filter(|it| !it.is_empty())?;
        let options =
            Options { private: link.options.private.with(&globs)?, ..link.options.clone() };
        let link = Link { options: &options, ..link };
        advice.gain = self.gain(link, &decide(link).ok()?);
        advice.change += if advice.change.is_empty() { "" } else { ", and " };
        advice.change += &format!("declare {} private", list(&globs));
        advice.options.extend(globs.iter().map(|it| format!("--relvt-private={it}")));
        Some(advice)
    }

    fn gain(&self, link: Link, decisions: &Decisions) -> Cost {
        let after = cost(link, decisions, self.outcome);
        Cost {
            relocations: self.cost.relocations - after.relocations,
            bytes: self.cost.bytes - after.bytes,
        }
    }
}

/// The tables and VTTs that hold distances.
pub(super) fn replaced(
    program: &Program,
    Decisions { proof, definitions, .. }: &Decisions,
) -> FxHashSet<SymbolId> {
    let tables = program.tables.iter().filter(|it| proof.regime(it.class).is_relative());
    let vtts = program.vtts.iter().filter(|it| definitions.relative_vtts.contains(&it.name));
    tables.map(|it| it.symbol).chain(vtts.map(|it| it.symbol)).collect()
}

/// That of the program's data, and of the plan's. What the optimiser has discarded from the real link
/// counts in none.
fn cost(Link { program, evidence, .. }: Link, decisions: &Decisions, outcome: &Outcome) -> Cost {
    let (Decisions { plan, definitions, .. }, replaced) = (decisions, replaced(program, decisions));
    let left = outcome.eager.iter().filter(|&&it| plan.live.symbols[it] && !replaced.contains(&it));
    let left = left.map(|&it| &program.symbols[it]).filter(|it| it.linkage != Linkage::Outside);

    let added = definitions.data.iter().map(|it| match &it.contents {
        Contents::Fields(fields) => {
            let is_pointer =
                |it: &&Field| matches!(it, Field::Pointer(to) if to.base != Base::Zero);
            (fields.iter().filter(is_pointer).count() as u64, 4 * fields.len() as u64)
        }
        Contents::Text(_) | Contents::Bytes(_) | Contents::Storage(_) => (0, 0),
    });
    let all = left.map(|it| (it.pointers(), it.bytes())).chain(added);
    all.map(|(pointers, bytes)| Cost::of(program, evidence, signed(pointers), signed(bytes))).sum()
}
