//! The ways in which a hierarchy can be laid out and called.

use crate::program::{ClassId, SymbolId};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

/// Each hierarchy has exactly one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Regime {
    /// As Clang made it.
    #[default]
    Standard,
    /// One link holds every user, so its tables are relative and packed.
    Private,
    /// One product holds every user, so its tables are relative, in a layout that all links agree on.
    Shared,
    /// As `Private`, and its vptr is a number that is the same in every program.
    Mapped,
    /// It keeps the standard layout, and clients look up the slots by name as they load.
    Resilient,
}

impl Regime {
    /// Whether the link sees every table and every call, and so chooses the layout by itself.
    pub fn is_closed(self) -> bool {
        matches!(self, Self::Private | Self::Mapped)
    }

    /// Whether its tables hold 32-bit distances.
    pub fn is_relative(self) -> bool {
        self.is_closed() || self == Self::Shared
    }
}

/// What the regimes that the user asks for need of the proof and the plan.
#[derive(Default)]
pub struct Claims {
    /// The hierarchy of each of these classes is to have this regime.
    pub classes: FxHashMap<ClassId, Regime>,
    /// Symbols that must stay, though nothing in the link may refer to them.
    pub roots: Vec<SymbolId>,
    /// Symbols that lld takes to be used outside, only because `ld.relvt` asked for them.
    pub unexported: FxHashSet<SymbolId>,
    /// Symbols that are exported, and that can go all the same if nothing in the link uses them.
    pub released: FxHashSet<SymbolId>,
    /// Whether the link follows a contract, so that its code can meet other modules' shared tables.
    pub is_in_product: bool,
}

impl Claims {
    /// A class that is resilient cannot be anything else, so the first claim on it stands.
    pub fn claim(&mut self, classes: impl IntoIterator<Item = ClassId>, regime: Regime) {
        classes.into_iter().for_each(|it| _ = self.classes.entry(it).or_insert(regime));
    }

    pub fn with(&self, regime: Regime) -> impl Iterator<Item = ClassId> {
        self.classes.iter().filter(move |(_, it)| **it == regime).map(|(class, _)| *class)
    }
}
