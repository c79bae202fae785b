//! Turns the live parts into 32-bit words.
//!
//! ```text
//!   -24 ...  virtual-base and vcall offsets, where the standard layout has them, since thunks
//!            and the C++ runtime read them
//!    -8      offset-to-top, if something reads it
//!    -4      distance to the type_info, if something reads it
//!     0 ...  distances to functions, a few of 64 bits, the answers of casts and guards' flags
//! ```
//!
//! Each table is a block of its own, which the optimiser can still discard, unless a cast needs
//! several to lie together.
//!
//! A debugger takes an object's class from the symbol around its vptr, and its start from the
//! standard offset-to-top. So with debug information each table has both, and shares with no other.

use super::{Held, Live};

use super::pack::{Entry, Slots, split};
use crate::facts::UseKind;
use crate::options::Layout;
use crate::program::{ClassId, PartId, Program, SymbolId, TableId};
use index_vec::{IndexVec, define_index_type, index_vec};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::{Range, RangeInclusive};

define_index_type! { pub struct BlockId = u32; }

/// A debugger's virtual call reads two words as one address. With these beside a slot, that address
/// is in no program. `relvt_debug.py` stops at the second.
const DEBUG_HOLE: Word = Word::Value(-1);
const DEBUG_END: Word = Word::Value(-2);

#[derive(Debug, Default)]
pub struct Block {
    pub words: Vec<Word>,
    /// Whether it holds pointer-sized offsets, and so needs their alignment.
    pub wide: bool,
    /// The words of each table. Tables that came out the same have the same words.
    pub tables: Vec<(TableId, Range<usize>)>,
}

/// `point` is the byte offset in the block of the address point that a distance is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Word {
    Value(i32),
    /// The answer of a cast.
    Answer(i32),
    Function {
        target: SymbolId,
        point: u32,
    },
    /// The high half of a 64-bit distance, whose low half is the `Function` before it.
    High,
    /// Leads to the record instead, for one that is [`Live::made`].
    TypeInfo {
        symbol: SymbolId,
        point: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub block: BlockId,
    pub offset: u32,
}

pub(super) type Places = IndexVec<PartId, Option<Place>>;

pub(super) fn lay_out(
    program: &Program,
    live: &Live,
    slots: &Slots,
    held: &Held,
    order: &[TableId],
    spans: impl Iterator<Item = RangeInclusive<usize>>,
    layout: Layout,
) -> (IndexVec<BlockId, Block>, Places) {
    // For each position, the furthest one that a span starting there reaches.
    let mut span_ends: Vec<Option<usize>> = vec![None; order.len()];
    for span in spans {
        span_ends[*span.start()] = span_ends[*span.start()].max(Some(*span.end()));
    }
    let compared = program.uses().filter(|(_, kind, _)| **kind == UseKind::Compared);
    let compared: FxHashSet<ClassId> = compared.map(|(class, ..)| class).collect();

    let mut blocks: IndexVec<BlockId, Block> = IndexVec::new();
    let mut places = index_vec![None; program.parts.len()];
    let mut shared: FxHashMap<Vec<Word>, BlockId> = FxHashMap::default();
    let debug = program.has_debug_types();
    let mut position = 0;
    while position < order.len() {
        let first = order[position];
        let shareable = layout == Layout::Packed
            && !debug
            && program.checked_files.is_empty()
            && span_ends[position].is_none()
            && !compared.contains(&program.tables[first].class);
        let mut writer =
            Writer { program, live, slots, held, debug, block: Block::default(), points: vec![] };
        // The symbols of the address points lie on this word, outside every table.
        writer.block.words.extend(debug.then_some(DEBUG_HOLE));
        let mut end = position;
        while position <= end {
            end = end.max(span_ends[position].unwrap_or(0));
            writer.table(order[position]);
            position += 1;
        }

        let Writer { block, points, .. } = writer;
        let id = match shareable {
            true => *shared.entry(block.words.clone()).or_insert(blocks.next_idx()),
            false => blocks.next_idx(),
        };
        match blocks.get_mut(id) {
            Some(same) => {
                same.wide |= block.wide;
                same.tables.extend(block.tables);
            }
            None => drop(blocks.push(block)),
        }
        for (part, offset) in points {
            places[part] = Some(Place { block: id, offset });
        }
    }
    (blocks, places)
}

struct Writer<'a> {
    program: &'a Program,
    live: &'a Live,
    slots: &'a Slots,
    held: &'a Held,
    debug: bool,
    block: Block,
    points: Vec<(PartId, u32)>,
}

impl Writer<'_> {
    fn table(&mut self, table: TableId) {
        let start = self.block.words.len();
        let parts = &self.program.tables[table].parts;
        let standard = self.program.standard_points(table);
        let (mut first, is_anchored) = (None, self.held.anchored.contains(&table));
        for (&part, point) in parts.iter().zip(&standard) {
            let words = usize::try_from((point - standard[0]) / 4).expect("points ascend");
            let at = self.part(part, first.filter(|_| is_anchored).map(|it| it + words));
            first = first.or(at);
            if !is_anchored || Some(&part) == parts.last() {
                // Every address point lies inside its table, so that no two coincide.
                let length = self.block.words.len().max(at.map_or(0, |it| it + 1));
                self.block.words.resize(length, Word::Value(0));
            }
        }
        self.block.tables.push((table, start..self.block.words.len()));
    }

    /// Returns the index of the part's address point: `wanted`, if there is room for that.
    fn part(&mut self, id: PartId, wanted: Option<usize>) -> Option<usize> {
        let (part, needs) = (&self.program.parts[id], self.live.parts[id].as_ref()?);
        let pointer_size = self.program.pointer_size;
        let pointer_words = pointer_size as usize / 4;
        let words = &mut self.block.words;
        let zero = Word::Value(0);

        let offsets = part.offsets.iter().flat_map(|&it| split(it, pointer_size));
        let offsets: Vec<Word> = offsets.map(Word::Value).collect();
        let prefix_words = match offsets.len() {
            0 if needs.top && !self.debug => 2,
            0 if !self.debug => usize::from(needs.type_info.is_some()),
            length => length + 2 * pointer_words,
        };
        let wide = !offsets.is_empty() || self.held.aligned.contains(&part.table);
        self.block.wide |= wide;
        let at =
            (words.len() + prefix_words).next_multiple_of(if wide { pointer_words } else { 1 });
        let at = at.max(wanted.unwrap_or(0));
        words.resize(at - prefix_words, zero);
        words.extend(offsets);
        words.resize(at, zero);
        let point = u32::try_from(at * 4).expect("the tables are smaller than 4 GiB");
        if self.debug {
            let standard = split(part.top, pointer_size).map(Word::Value);
            words[at - 2 * pointer_words..]
                .iter_mut()
                .zip(standard)
                .for_each(|(word, it)| *word = it);
        }
        if needs.top {
            words[at - 2] = Word::Value(i32::try_from(part.top).expect("the proof bounds offsets"));
        }
        if let Some(symbol) = needs.type_info {
            words[at - 1] = Word::TypeInfo { symbol, point };
        }

        let hole = if self.debug { DEBUG_HOLE } else { zero };
        words.extend(self.slots.entries(id).iter().map(|entry| match *entry {
            Some(Entry::Slot(slot)) => {
                part.target(slot).map_or(hole, |target| Word::Function { target, point })
            }
            Some(Entry::High(slot)) => part.target(slot).map_or(hole, |_| Word::High),
            Some(Entry::Value(value)) => Word::Value(value),
            Some(Entry::Answer(value)) => Word::Answer(value),
            None => hole,
        }));
        words.extend((self.debug && self.slots.has_room_after_entries(id)).then_some(DEBUG_END));
        self.points.push((id, point));
        Some(at)
    }
}
