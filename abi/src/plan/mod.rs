//! Lays out the converted tables and chooses the form of each read.
//!
//! Planning cannot fail: whatever could go wrong here is a reason in [`crate::prove`].

mod calls;
mod casts;
mod extra;
mod guards;
mod layout;
mod live;
mod pack;
mod type_infos;

pub use casts::{Answer, Cast, NO_ANSWER, Run};
pub use guards::{Guard, Test};
pub use layout::{Block, BlockId, Place, Word};
pub use live::Live;
pub(crate) use pack::split;

use crate::decide::Link;
use crate::evidence::Backends;
use crate::facts::UseKind;
use crate::marker::Marker;
use crate::options::Layout;
use crate::program::{ClassId, PartId, SymbolId, TableId};
use crate::prove::Proof;
use crate::regime::{Claims, Regime};
use index_vec::IndexVec;
use rustc_hash::FxHashSet;

#[derive(Debug)]
pub struct Plan {
    pub blocks: IndexVec<BlockId, Block>,
    /// The new address point of each part that is converted and live.
    pub places: IndexVec<PartId, Option<Place>>,
    /// Parallel to [`Program::reads`].
    pub reads: Vec<Lowering>,
    /// Also parallel to them: how a hot call could find its target without reading the table.
    pub guards: Vec<Option<Guard>>,
    /// The indices of the relative calls whose slots have 64 bits.
    pub wide: FxHashSet<usize>,
    pub live: Live,
    pub layout: Layout,
}

impl Plan {
    /// Whether some type_info is made on first use.
    pub fn has_records(&self) -> bool {
        !self.live.made.is_empty()
    }
}

/// The position of a word in a converted table, counted from the address point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WordIndex(pub u32);

impl WordIndex {
    pub fn byte_offset(self) -> i64 {
        i64::from(self.0) * 4
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lowering {
    /// The marker's own body.
    Standard,
    /// A call with one possible target.
    Direct(SymbolId),
    /// A call through a 32-bit distance.
    Relative(WordIndex),
    /// A read of unknown class, which the shim serves for both layouts.
    Either,
    /// The same, for one that can meet a shared table, and perhaps a private one too.
    MaybeShared {
        or_private: bool,
    },
    Cast(Cast),
    /// A cast of a shared class, whose subclasses are not all known. The shim walks the records.
    SharedCast {
        from: ClassId,
        to: ClassId,
    },
    /// A call of a mapped class, through a column with an entry for each number.
    Column,
}

/// The tables that constants of ThinLTO objects point into, and that the plan cannot lead elsewhere.
#[derive(Default)]
struct Held {
    /// Such code takes the table's symbol to have the standard alignment.
    aligned: FxHashSet<TableId>,
    /// Their address points must also keep their standard distances.
    anchored: FxHashSet<TableId>,
}

impl Held {
    fn find(Link { program, evidence, .. }: Link, proof: &Proof) -> Self {
        let (tables, mut held) = (program.tables_by_symbol(), Self::default());
        for reference in program.held_references() {
            let Some(&id) = tables.get(&reference.table) else { continue };
            let table = &program.tables[id];
            held.aligned.insert(id);
            let is_secondary = table.parts.len() > 1
                && reference.offset != program.standard_points(id).first().copied();
            if is_secondary
                && evidence.backends != Backends::Optimising
                && proof.regime(table.class) == Regime::Private
            {
                held.anchored.insert(id);
            }
        }
        held
    }
}

pub fn plan(link: Link, claims: &Claims, proof: &Proof) -> Plan {
    let Link { program, options, .. } = link;
    let (layout, held) = (options.layout, Held::find(link, proof));
    let live = Live::find(program, claims, proof, &held, layout);
    let mut slots = pack::Slots::new(program, &live, &held, layout);
    let calls::Calls { mut reads, trap_free, wide } = calls::lower(link, proof, &live, &mut slots);

    let order = casts::order_tables(program, &live);
    let mut casts = casts::decide(program, proof, &live, &order);
    for (_, cast) in &mut casts {
        cast.claim_column(program, proof, &live, &mut slots);
    }
    let may_guard = options.tunes_calls();
    let guarded = guards::decide(link, &live, &mut slots, if may_guard { &trap_free } else { &[] });
    let spans = casts.iter().filter_map(|(_, cast)| cast.span());
    let (blocks, places) = layout::lay_out(program, &live, &slots, &held, &order, spans, layout);
    for (read, cast) in casts {
        reads[read] = Lowering::Cast(cast.place(&places));
    }

    // A read of unknown class stays as it is unless it can meet a converted table.
    let meets = |regime: fn(Regime) -> bool, wanted: fn(&UseKind) -> bool| {
        program.uses().any(|(class, kind, _)| regime(proof.regime(class)) && wanted(kind))
    };
    for (read, lowering) in program.reads.iter().zip(&mut reads) {
        let wanted: fn(&UseKind) -> bool = match read.marker {
            Marker::TypeInfo => |it| *it == UseKind::TypeId,
            Marker::Top => |it| *it == UseKind::Top,
            Marker::Member => |it| matches!(it, UseKind::MemberPointer(_)),
            Marker::Cast { from, to } if proof.regime(from) == Regime::Shared => {
                *lowering = Lowering::SharedCast { from, to };
                continue;
            }
            Marker::Slot(..) | Marker::Cast { .. } => continue,
        };
        // A member pointer can come from a mapped file, or from any module of a product.
        let is_member = read.marker == Marker::Member;
        let or_private =
            meets(Regime::is_closed, wanted) || (is_member && proof.has(Regime::Mapped));
        if meets(|it| it == Regime::Shared, wanted) || (is_member && claims.is_in_product) {
            *lowering = Lowering::MaybeShared { or_private };
        } else if or_private {
            *lowering = Lowering::Either;
        }
    }

    let mut guards = vec![None; reads.len()];
    for guard in guarded {
        let read = guard.read;
        guards[read] = guard.place(&places);
    }
    Plan { blocks, places, reads, guards, wide, live, layout }
}
