//! The cost model that chooses between a call that reads its slot itself and a shared stub.
//!
//! ```text
//!   standard   load vptr; call through slot
//!   relative   load vptr; load distance; add; call
//!   wide       load vptr; add distance; call
//!   stub       call stub        stub:  load vptr; load distance; add; jump
//! ```

mod processor;

pub use processor::{Processor, common_features};

use crate::emit::{Answer, Lookup, Oracle};
use crate::marker::Query;
use crate::options::CallForm;
use crate::plan::WordIndex;
use crate::program::{Program, SymbolId};
use crate::report::Dispatch;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What the plan needs to know of a call that could go through a stub.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site {
    /// Whether `this` is the second argument, after the address for the result.
    pub after_result: bool,
    pub is_hot: bool,
}

/// What the calls that share a stub have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stub {
    pub index: WordIndex,
    pub after_result: bool,
}

impl Stub {
    /// The one for a call of the word at `index`, unless the call is to stay inline.
    pub fn at(index: WordIndex, site: Site, form: CallForm) -> Option<Self> {
        let is_wanted = form == CallForm::Stub || (form == CallForm::Auto && !site.is_hot);
        is_wanted.then_some(Self { index, after_result: site.after_result })
    }

    pub fn serving(query: &Query, answer: &Answer, form: CallForm) -> Option<Self> {
        match (query, answer) {
            (Query::Call { site, .. }, Answer::Relative(Lookup::Plain, index)) => {
                Self::at(*index, *site, form)
            }
            _ => None,
        }
    }
}

/// The least weight of a call that a loop leads to. One pass through a function weighs 1.
pub const WARM: f64 = 4.0;

/// For ThinLTO: the weight of each slot's marker, from the numbers of calls of the objects' markers.
pub fn weights(program: &Program, sites: &[(String, u64)]) -> FxHashMap<SymbolId, f64> {
    let weighed = sites.iter().filter_map(|(name, count)| match Query::parse(name)? {
        // Only a call in a loop has guards. Another hot one is merely where a loop may call it.
        Query::Guard { read, round: 0 } => Some((read.symbol(), WARM * *count as f64)),
        Query::Call { read, site } if site.is_hot => Some((read.symbol(), *count as f64 / 8.0)),
        _ => None,
    });
    let sums = weighed.into_grouping_map().sum();
    let weight = |symbol: SymbolId| Some((symbol, *sums.get(&program.symbols[symbol].name)?));
    program.reads.iter().filter_map(|it| weight(it.symbol)).collect()
}

/// Chooses for ThinLTO, from the number of calls that each of the objects' markers has. `measure`
/// is called only if some call could use a stub.
pub fn choose_stubs(
    oracle: &Oracle,
    sites: &[(String, u64)],
    form: CallForm,
    processor: Option<Processor>,
    measure: impl FnOnce(Processor) -> Sizes,
) -> (BTreeSet<Stub>, Dispatch) {
    let (mut dispatch, mut users) = (Dispatch::default(), BTreeMap::<Stub, u64>::new());
    for (query, count) in
        sites.iter().filter_map(|(name, count)| Some((Query::parse(name)?, count)))
    {
        let answer = oracle.answer(&query);
        dispatch.guarded_sites += count * u64::from(matches!(answer, Answer::Guard { .. }));
        let stub = Stub::serving(&query, &answer, form);
        if let Some(stub) = stub.filter(|stub| processor.is_some_and(|it| it.reaches(stub.index))) {
            *users.entry(stub).or_default() += count;
        }
    }
    dispatch.sizes = processor.filter(|_| !users.is_empty()).map(measure);
    users.retain(|_, count| dispatch.sizes.is_some_and(|it| it.uses_stub(form, *count)));
    (dispatch.stubs, dispatch.stub_sites) = (users.len() as u64, users.values().sum());
    dispatch.inline_sites = oracle.relative_sites().saturating_sub(dispatch.stub_sites);
    (users.into_keys().collect(), dispatch)
}

/// In bytes, as the link's own code generator emits each sequence for an early slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sizes {
    pub standard_site: u64,
    pub relative_site: u64,
    pub stub_site: u64,
    pub stub: u64,
    /// How far a real site or stub may be from these, for its displacement and its registers.
    pub slop: u64,
}

impl Sizes {
    /// `far_site` is the relative sequence for a slot whose displacement takes the long form.
    /// Some registers take longer to encode than others, by up to a quarter of a sequence.
    pub fn with_slop(self, far_site: u64) -> Self {
        Self { slop: far_site.saturating_sub(self.relative_site) + self.relative_site / 4, ..self }
    }

    /// By default, only if `sites` calls get smaller by sharing it, even should it come out at its
    /// largest.
    pub fn uses_stub(&self, form: CallForm, sites: u64) -> bool {
        form == CallForm::Stub
            || sites * self.relative_site > sites * self.stub_site + self.stub + self.slop
    }
}
