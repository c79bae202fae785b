//! Says what the body of each marker is to be.

use super::vtts::piece_length;
use super::{Address, Base, Definitions};
use crate::decide::{Decisions, Link};
use crate::facts::ClassName;
use crate::marker::{Marker, Query};
use crate::plan::{Cast, Lowering, Place, Test, WordIndex};
use crate::product::class_id;
use crate::program::{SymbolId, TableId, Vtt};
use crate::regime::Regime;
use crate::symbols::{self, For, shim};
use rustc_hash::FxHashMap;

/// Up to this many entries of a VTT are stored one by one, so that the optimiser can see them.
const MOST_STORES: usize = 4;

#[derive(Debug, PartialEq)]
pub enum Answer<'a> {
    /// What the code would do with no plan. For a guard, that is to fail.
    Standard,
    /// Only code that was found dead asks. Should it run after all, it must not read a wrong word.
    Unreachable,
    Address(Address),
    /// The one function that a call can reach.
    Direct(Lookup, SymbolId),
    /// The function at this distance from the address point.
    Relative(Lookup, WordIndex),
    /// The shim's function for a read that can meet either layout.
    Shim(Lookup, String),
    Cast(Lookup, &'a Cast),
    /// A cast that the shim does, given the ids of the class that it is from and of that it is to.
    SharedCast([i64; 2]),
    /// A call of a resilient class, through this entry of the offset table.
    Resolved(Address),
    /// A call of a mapped class, through this column.
    Column(Address),
    /// This function, if the condition holds.
    Guard {
        condition: Condition,
        target: SymbolId,
    },
    /// A piece of a VTT: these entries.
    Entries(Vec<Address>),
    /// The same, as `count` distances from `stored` on.
    Expand {
        stored: Address,
        count: usize,
    },
}

/// What a guard asks of the vptr.
#[derive(Debug, PartialEq)]
pub enum Condition {
    Always,
    IsOneOf(Vec<Address>),
    /// The byte at this offset from it is not zero.
    HasFlag(i64),
}

impl Answer<'_> {
    /// The function of the program's that it names.
    pub fn callee(&self) -> Option<SymbolId> {
        match *self {
            Self::Direct(_, target) | Self::Guard { target, .. } => Some(target),
            _ => None,
        }
    }
}

/// How a vptr leads to its table.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    /// It is the address point.
    Plain,
    /// Through this function of the shim, which may also take the name of the class.
    Through(&'static str, Option<Address>),
}

/// Answers queries about one link.
pub struct Oracle<'a> {
    link: Link<'a>,
    decisions: &'a Decisions,
    reads: FxHashMap<&'a str, usize>,
    vtts: FxHashMap<&'a str, &'a Vtt>,
    tables: FxHashMap<SymbolId, TableId>,
    has_mapped: bool,
}

impl<'a> Oracle<'a> {
    pub fn new(link: Link<'a>, decisions: &'a Decisions) -> Self {
        let program = link.program;
        let reads =
            program.reads.iter().zip(0..).filter(|(it, _)| decisions.plan.live.symbols[it.symbol]);
        Self {
            link,
            decisions,
            reads: reads.map(|(it, index)| (&*program.symbols[it.symbol].name, index)).collect(),
            vtts: program.vtts.iter().map(|it| (&*it.name, it)).collect(),
            tables: program.tables_by_symbol(),
            has_mapped: decisions.proof.has(Regime::Mapped),
        }
    }

    pub fn point(&self, place: Place) -> Address {
        self.definitions().points[&place].clone()
    }

    /// How many calls read a distance from a table.
    pub fn relative_sites(&self) -> u64 {
        let reads = self.link.program.reads.iter().zip(&self.decisions.plan.reads);
        reads.filter(|(_, it)| matches!(it, Lowering::Relative(_))).map(|(it, _)| it.sites).sum()
    }

    /// Whether the distance that a relative call reads has 64 bits.
    pub fn is_wide(&self, query: &Query) -> bool {
        let (Query::Read(read) | Query::Call { read, .. }) = query else { return false };
        self.reads.get(&*read.symbol()).is_some_and(|it| self.decisions.plan.wide.contains(it))
    }

    fn definitions(&self) -> &'a Definitions {
        &self.decisions.definitions
    }

    pub fn answer(&self, query: &Query) -> Answer<'a> {
        match query {
            Query::Read(marker) | Query::Call { read: marker, .. } => self.read(marker),
            Query::Guard { read, round } => self.guard(read, *round).unwrap_or(Answer::Standard),
            Query::Address { table, offset } => self
                .definitions()
                .moved(table, *offset)
                .cloned()
                .map_or(Answer::Standard, Answer::Address),
            Query::Vtt { vtt, first, count } => {
                self.vtt(vtt, *first, *count).unwrap_or(Answer::Standard)
            }
        }
    }

    fn regime(&self, class: &ClassName) -> Regime {
        self.link
            .program
            .find_class(class)
            .map_or(Regime::Standard, |it| self.decisions.proof.regime(it))
    }

    fn read(&self, marker: &Marker) -> Answer<'a> {
        let (plan, name) = (&self.decisions.plan, marker.symbol());
        let regime = marker.class().map(|it| self.regime(&it));
        let Some(&index) = self.reads.get(&*name) else {
            let moved = regime.map_or(!plan.blocks.is_empty(), Regime::is_relative);
            return if moved { Answer::Unreachable } else { Answer::Standard };
        };
        let lookup = match marker.class() {
            _ if regime.map_or(self.has_mapped, |it| it == Regime::Mapped) => {
                Lookup::Through(shim::MAPPED_TABLE, None)
            }
            _ if !self.link.options.audit
                || plan.blocks.is_empty()
                || regime == Some(Regime::Shared) =>
            {
                Lookup::Plain
            }
            Some(class) => Lookup::Through(
                shim::AUDIT_CONVERTED,
                Some(Address::data(&symbols::class_text(&class))),
            ),
            None => Lookup::Through(shim::AUDIT_ANY, None),
        };
        let reader = |makes_type_info| match marker {
            Marker::Member => shim::MEMBER,
            Marker::Top => shim::OFFSET_TO_TOP,
            _ if makes_type_info => shim::TYPE_ID_OR_MAKE,
            _ => shim::TYPE_ID,
        };
        match &plan.reads[index] {
            Lowering::Standard
                if self.definitions().resolved.contains(&self.link.program.reads[index].symbol) =>
            {
                Answer::Resolved(Address::data(&For::Offset.of(&name)))
            }
            Lowering::Standard => Answer::Standard,
            Lowering::Direct(target) => Answer::Direct(lookup, *target),
            Lowering::Relative(index) => Answer::Relative(lookup, *index),
            Lowering::Cast(cast) => Answer::Cast(lookup, cast),
            Lowering::Column => Answer::Column(Address::data(&For::Column.of(&name))),
            Lowering::SharedCast { from, to } => {
                Answer::SharedCast([from, to].map(|&it| class_id(self.link, it)))
            }
            Lowering::Either => Answer::Shim(lookup, reader(plan.has_records()).to_owned()),
            Lowering::MaybeShared { or_private } => match *or_private && !plan.blocks.is_empty() {
                true => {
                    Answer::Shim(lookup, reader(plan.has_records()).to_owned() + shim::OR_SHARED)
                }
                false => Answer::Shim(lookup, reader(false).to_owned() + shim::IF_SHARED),
            },
        }
    }

    fn guard(&self, read: &Marker, round: usize) -> Option<Answer<'a>> {
        let guard = self.decisions.plan.guards[*self.reads.get(&*read.symbol())?].as_ref()?;
        let condition = match guard.tests.get(round) {
            Some((_, Test::Points(places))) => {
                Condition::IsOneOf(places.iter().map(|&it| self.point(it)).collect())
            }
            Some((_, Test::Flag(offset))) => Condition::HasFlag(*offset),
            None => Condition::Always,
        };
        Some(Answer::Guard { condition, target: guard.targets().nth(round)? })
    }

    fn vtt(&self, name: &str, first: usize, most: usize) -> Option<Answer<'a>> {
        let vtt =
            self.vtts.get(name).filter(|_| self.definitions().relative_vtts.contains(name))?;
        if vtt.entries.is_empty() {
            let stored = Address::from(Base::Import(symbols::shared(name))).plus(4 * first);
            return Some(Answer::Expand { stored, count: most });
        }
        // Only a damaged object could ask for more than there is.
        if first + most > vtt.entries.len() {
            return Some(Answer::Unreachable);
        }
        let count = most.min(piece_length(self.link.program, &self.tables, vtt, first));
        let entries = self.definitions().vtt_entries(self.link.program, vtt)?;
        Some(match count <= MOST_STORES {
            true => Answer::Entries(entries[first..][..count].to_vec()),
            false => Answer::Expand {
                stored: Address::data(&For::RelativeVtt.of(name)).plus(4 * first),
                count,
            },
        })
    }
}
