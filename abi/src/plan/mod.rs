//! Lays out the converted tables and chooses the form of each read.
//!
//! Planning cannot fail: whatever could go wrong here is a reason in [`crate::prove`].

mod calls;
mod casts;
mod guards;
mod layout;
mod live;
mod pack;
mod type_infos;

pub use casts::{Answer, Cast, NO_ANSWER, Run};
pub use guards::Guard;
pub use layout::{Block, BlockId, Place, Word};
pub use live::Live;

use crate::facts::UseKind;
use crate::marker::Marker;
use crate::options::Layout;
use crate::program::{PartId, Program, SymbolId, TableId};
use crate::prove::Proof;
use index_vec::IndexVec;
use itertools::Itertools;

#[derive(Debug)]
pub struct Plan {
    pub blocks: IndexVec<BlockId, Block>,
    /// The new address point of each part that is converted and live.
    pub places: IndexVec<PartId, Option<Place>>,
    /// Parallel to [`Program::reads`].
    pub reads: Vec<Lowering>,
    /// Also parallel to them: how a hot call could find its target without reading the table.
    pub guards: Vec<Option<Guard>>,
    pub live: Live,
    pub layout: Layout,
}

impl Plan {
    /// The tables that break [`Program::fixed_points`], because a packed part outgrew its room.
    pub fn misfits(&self, program: &Program) -> Vec<TableId> {
        let tables = self.blocks.iter().flat_map(|block| &block.tables).map(|it| it.0);
        let origins = |table: TableId| {
            let parts = program.tables[table].parts.iter().zip(program.standard_points(table));
            parts.map(|(&part, point)| {
                self.places[part].map(|it| (it.offset as usize).wrapping_sub(point))
            })
        };
        tables
            .filter(|&table| program.has_fixed_points(table) && !origins(table).all_equal())
            .collect()
    }

    /// Whether some type_info is made on first use.
    pub fn has_records(&self) -> bool {
        !self.live.made.is_empty()
    }
}

/// The position of a word in a converted table, counted from the address point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    Cast(Cast),
    /// A call of a resilient class, through the entry of the offset table that has this symbol.
    Resolved(String),
    /// A call of a mapped class, through the column that has this symbol.
    Column(String),
}

pub fn plan(program: &Program, proof: &Proof, layout: Layout) -> Plan {
    let live = Live::find(program, proof, layout);
    let mut slots = pack::Slots::new(program, &live, layout);
    let (mut reads, trap_free) = calls::lower(program, proof, &live, &mut slots);

    let order = casts::order_tables(program, &live);
    let mut casts = casts::decide(program, proof, &live, &order);
    for (_, cast) in &mut casts {
        cast.claim_column(program, &live, &mut slots);
    }
    let spans = casts.iter().filter_map(|(_, cast)| cast.span());
    let (blocks, places) = layout::lay_out(program, &live, &slots, &order, spans, layout);
    for (read, cast) in casts {
        reads[read] = Lowering::Cast(cast.place(&places));
    }

    // A read of unknown class stays as it is unless it can meet a converted table.
    let meets = |wanted: &dyn Fn(&UseKind) -> bool| {
        program.uses().any(|(class, kind, _)| proof.converts(class) && wanted(kind))
    };
    for (read, lowering) in program.reads.iter().zip(&mut reads) {
        let either = match read.marker {
            Marker::TypeInfo => meets(&|kind| *kind == UseKind::TypeId),
            Marker::Top => meets(&|kind| *kind == UseKind::Top),
            Marker::Member => {
                !program.mapped.is_empty()
                    || meets(&|kind| matches!(kind, UseKind::MemberPointer(_)))
            }
            Marker::Slot(..) | Marker::Cast { .. } => false,
        };
        if either {
            *lowering = Lowering::Either;
        }
    }
    let mut guards = vec![None; reads.len()];
    for read in trap_free {
        guards[read] = guards::find(program, &live, &places, &program.reads[read].marker);
    }
    Plan { blocks, places, reads, guards, live, layout }
}
