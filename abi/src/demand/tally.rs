//! Counts what is built on demand, and why the loader still has each other relocation.
//!
//! A ThinLTO backend may come from the cache and never run. So each module leaves its tally in the
//! output, as a line of JSON in a section that is not loaded, and `ld.relvt` adds them up.

use super::{Global, GlobalId, Module, Plan, Reach};
use index_vec::IndexVec;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// GNU `strip` takes this for debug information, and so removes it.
pub const SECTION: &str = ".line.relvt.pages";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Writable,
    Exported,
    OtherModule,
    InSection,
    Caught,
    PointedTo,
    UsedEarly,
    AlwaysUsed,
    Sparse,
    NotUnderstood,
    Imported,
    Outside,
}

impl Obstacle {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Writable => "writable or thread-local data",
            Self::Exported => "data that is exported, or that a native object uses",
            Self::OtherModule => {
                "data that is exported, or that another ThinLTO module needs at once"
            }
            Self::InSection => "data in a named section",
            Self::Caught => "a type_info that a catch names",
            Self::PointedTo => "data that such data points to",
            Self::UsedEarly => "data that holds an ifunc, or that its resolver can use",
            Self::AlwaysUsed => "data that every run uses, in many places",
            Self::Sparse => "large data with few pointers",
            Self::NotUnderstood => "data that is not plain words and addresses",
            Self::Imported => "one for each imported address in the data that is built",
            Self::Outside => "the GOT, constructor lists, and objects that are not bitcode",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub objects: u64,
    /// Those that the objects would have had.
    pub relocations: u64,
    pub bytes: u64,
    pub tests: u64,
    pub left: BTreeMap<Obstacle, Left>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Left {
    pub relocations: u64,
    /// The symbol with the most, and how many that has.
    pub largest: Option<(u64, String)>,
}

impl Tally {
    pub(super) fn of(
        module: &Module,
        obstacles: &IndexVec<GlobalId, Option<Obstacle>>,
        plan: &Plan,
    ) -> Self {
        let [objects, tests, cells] =
            [plan.placed.len(), plan.tests.len(), plan.cells.len()].map(|it| it as u64);
        let mut tally =
            Self { objects, tests, bytes: plan.storage_bytes.into(), ..Self::default() };
        // LLVM's own lists are no data of the output, but for the constructors.
        let is_own = |it: &Global| !it.name.starts_with("llvm.") && it.reach != Reach::Imported;
        for (id, data) in module.data().filter(|(id, _)| is_own(&module.globals[*id])) {
            let largest = || Some((data.pointers, module.globals[id].name.clone()));
            match obstacles[id] {
                Some(obstacle) => {
                    tally.leave(obstacle, Left { relocations: data.pointers, largest: largest() })
                }
                None => tally.relocations += data.pointers,
            }
        }
        tally.leave(Obstacle::Imported, Left { relocations: cells, largest: None });
        tally
    }

    fn leave(&mut self, obstacle: Obstacle, more: Left) {
        if more.relocations > 0 {
            let left = self.left.entry(obstacle).or_default();
            left.relocations += more.relocations;
            left.largest = left.largest.take().max(more.largest);
        }
    }

    /// How many fewer relocations the module has.
    pub fn saved(&self) -> u64 {
        let cells = self.left.get(&Obstacle::Imported).map_or(0, |it| it.relocations);
        self.relocations.saturating_sub(cells)
    }

    pub fn to_line(&self) -> Vec<u8> {
        [serde_json::to_vec(self).expect("it is plain data"), b"\n".to_vec()].concat()
    }

    /// Adds up the section of a file.
    pub fn sum(section: &[u8]) -> serde_json::Result<Self> {
        let all: Vec<Self> =
            serde_json::Deserializer::from_slice(section).into_iter().try_collect()?;
        let mut sum = Self::default();
        for one in all {
            (sum.objects, sum.relocations) =
                (sum.objects + one.objects, sum.relocations + one.relocations);
            (sum.bytes, sum.tests) = (sum.bytes + one.bytes, sum.tests + one.tests);
            one.left.into_iter().for_each(|(obstacle, left)| sum.leave(obstacle, left));
        }
        Ok(sum)
    }

    /// Accounts for the rest of the file's `relocations` outside its PLT.
    pub fn complete(&mut self, relocations: u64) {
        let rest = relocations.saturating_sub(self.left.values().map(|it| it.relocations).sum());
        self.leave(Obstacle::Outside, Left { relocations: rest, largest: None });
    }
}
