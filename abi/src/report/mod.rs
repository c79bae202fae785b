//! The report of one link, as `--relvt-report` stores it. Every name in it is demangled.
//!
//! Users keep reports and parse them, so fields are only ever added.

mod advice;
mod build;
mod relocations;
mod savings;

pub use advice::{Advice, advise, gain_of_promise};
pub use build::build;
pub use relocations::{RelocationKind, Relocations};
pub use savings::Outcome;

use crate::regime::Regime;
use crate::verdict::{Reason, Witness};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

pub const VERSION: u32 = 1;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Report {
    pub version: u32,
    /// Why the link is open; null if it is closed.
    pub open: Option<String>,
    /// The inputs that are C++ built without relvt.
    pub foreign: Vec<String>,
    /// The sum over `hierarchies`, plus `dropped_data`. Also the sum over `techniques`.
    pub saved: Cost,
    pub to_gain: Cost,
    pub techniques: Techniques,
    /// Data outside any hierarchy that only dropped functions used.
    pub dropped_data: Cost,
    pub dropped_functions: u64,
    /// Absent from the reports of releases that had no stubs.
    #[serde(default)]
    pub dispatch: Dispatch,
    pub hierarchies: Vec<Hierarchy>,
    /// What the check of virtual calls found.
    pub faults: Vec<String>,
    /// Null in the reports of earlier releases, as are all that follow.
    pub advice: Option<Vec<Advice>>,
    /// Null without `--relvt-on-demand`.
    pub on_demand: Option<crate::demand::Tally>,
    /// What the output has. Null if the link wrote none that can be read.
    pub relocations: Option<Relocations>,
    /// Its absolute path, in a directory of reports.
    pub output: Option<String>,
}

/// The forms of the virtual calls that stayed indirect, counted after inlining.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Dispatch {
    pub inline_sites: u64,
    pub stub_sites: u64,
    pub stubs: u64,
    /// Calls that test the vptr and call directly, counted before inlining.
    pub guarded_sites: u64,
    /// Null if no call could have used a stub.
    pub sizes: Option<crate::dispatch::Sizes>,
}

/// Bytes are those of data and of relocation entries. Code is not counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cost {
    pub relocations: i64,
    pub bytes: i64,
}

impl Cost {
    /// Bytes count only where there are no relocations to save.
    pub fn rank(self) -> (i64, i64) {
        (self.relocations, if self.relocations == 0 { self.bytes } else { 0 })
    }
}

impl std::ops::Add for Cost {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { relocations: self.relocations + other.relocations, bytes: self.bytes + other.bytes }
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl std::iter::Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |sum, cost| sum + cost)
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Techniques {
    /// Slots that became 32-bit distances.
    pub relative_slots: Cost,
    /// Slots, tables and data that nothing live reads.
    pub dead_slots: Cost,
    /// Prefix words left out and tables shared, less holes and padding.
    pub packing: Cost,
    pub rtti: Cost,
    /// The type_info objects that only casts used, less the casts' columns.
    pub casts: Cost,
    pub vtts: Cost,
}

impl Techniques {
    pub fn rows(&self) -> [(&'static str, Cost); 6] {
        [
            ("relative slots", self.relative_slots),
            ("dead slots", self.dead_slots),
            ("packing", self.packing),
            ("RTTI", self.rtti),
            ("dynamic_cast", self.casts),
            ("VTTs", self.vtts),
        ]
    }

    pub fn total(&self) -> Cost {
        self.rows().into_iter().map(|(_, cost)| cost).sum()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Hierarchy {
    /// That of its first class.
    pub name: String,
    pub verdict: Verdict,
    /// Absent from the reports of releases that had no products, as is the next.
    #[serde(default)]
    pub regime: Option<Regime>,
    /// Whether it is kept only because this link, with no contract, cannot vouch for other modules.
    #[serde(default)]
    pub could_share: bool,
    /// The reason and witness of the first cause; null if it converted.
    pub reason: Option<Reason>,
    pub witness: Option<Witness>,
    /// One for each reason, and for each header that is not private.
    pub causes: Vec<Cause>,
    pub classes: Vec<Class>,
    pub tables: u64,
    /// In the standard layout, and in the output.
    pub slots: u64,
    pub slots_kept: u64,
    pub call_sites: u64,
    pub direct_call_sites: u64,
    pub cast_sites: u64,
    pub saved: Cost,
    pub to_gain: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Converted,
    Kept,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Cause {
    pub reason: Reason,
    /// An index into the hierarchy's classes.
    pub class: usize,
    pub witness: Witness,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    pub file: Option<String>,
    /// Its direct dynamic bases, as indices into the hierarchy's classes.
    pub bases: Vec<usize>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a relvt report")]
    Syntax(#[from] serde_json::Error),
    #[error("not a relvt report: it refers to a class that it does not list")]
    Dangling,
    #[error("the report has version {0}, and this relvt reads only version {VERSION}")]
    Version(u32),
}

impl Report {
    pub fn empty() -> Self {
        Self { version: VERSION, ..Self::default() }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only string keys") + "\n"
    }

    pub fn parse(text: &str) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let Header { version } = serde_json::from_str(text)?;
        if version != VERSION {
            return Err(Error::Version(version));
        }
        let report: Self = serde_json::from_str(text)?;
        let whole = report.hierarchies.iter().all(|it| {
            let bases = it.classes.iter().flat_map(|class| class.bases.iter().copied());
            bases.chain(it.causes.iter().map(|cause| cause.class)).all(|at| at < it.classes.len())
        });
        if whole { Ok(report) } else { Err(Error::Dangling) }
    }
}

impl Hierarchy {
    /// The shortest path from one class to another, along derivation in either direction.
    pub fn chain(&self, from: usize, to: usize) -> Vec<usize> {
        let mut neighbours: Vec<Vec<usize>> =
            self.classes.iter().map(|it| it.bases.clone()).collect();
        for (derived, class) in self.classes.iter().enumerate() {
            class.bases.iter().for_each(|&base| neighbours[base].push(derived));
        }
        let mut towards = vec![None; self.classes.len()];
        let mut pending = VecDeque::from([to]);
        while let Some(next) = pending.pop_front() {
            for &class in neighbours[next].iter().filter(|&&class| class != to) {
                if towards[class].is_none() {
                    towards[class] = Some(next);
                    pending.push_back(class);
                }
            }
        }
        std::iter::successors(Some(from), |&class| towards[class]).collect()
    }
}
