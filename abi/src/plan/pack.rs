//! Gives each thing that is read through a vptr an index that is free in every part it can reach.
//!
//! Under single inheritance a base reaches a superset of what its subclasses reach. Taking the
//! widest reach first, and the lowest free index each time, then leaves no holes.

use super::{Held, Live, WordIndex};
use crate::facts::Slot;
use crate::options::Layout;
use crate::program::{PartId, Program};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    /// The function that the standard table has in this slot.
    Slot(Slot),
    /// The high half of that function's distance, where it has 64 bits.
    High(Slot),
    Value(i32),
    /// The answer of a cast.
    Answer(i32),
}

#[derive(Clone, Default)]
struct Row {
    entries: Vec<Option<Entry>>,
    first_free: usize,
    /// How many words surely fit before the next part, where that cannot move.
    room: Option<usize>,
    /// Whether its table's address points keep their standard distances.
    is_anchored: bool,
}

pub(super) struct Slots {
    rows: IndexVec<PartId, Row>,
    placed: FxHashMap<(PartId, Slot), usize>,
}

impl Slots {
    /// Starts with the entries that cannot move.
    pub fn new(program: &Program, live: &Live, held: &Held, layout: Layout) -> Self {
        let rows = index_vec![Row::default(); program.parts.len()];
        let mut slots = Self { rows, placed: FxHashMap::default() };
        for table in &program.tables {
            for (position, &id) in table.parts.iter().enumerate() {
                let (part, Some(needs)) = (&program.parts[id], &live.parts[id]) else { continue };
                let pinned = match layout {
                    Layout::Plain => (0..).map(Slot).take(part.slots.len()).collect(),
                    Layout::Packed => needs.member_slots.clone(),
                };
                for slot in pinned {
                    slots.put(id, slot.index(), Entry::Slot(slot));
                }
                let next = table.parts.get(position + 1);
                if held.anchored.contains(&part.table) {
                    slots.rows[id].is_anchored = true;
                    let words = part.slots.len() * program.pointer_size as usize / 4;
                    slots.rows[id].room = next.map(|_| words);
                    continue;
                }
                // With no slots, the address point is also the address of the next part's first
                // offset, and a constant does not say which it means. Make both readings right.
                let next = next.filter(|_| part.slots.is_empty());
                if let Some(&offset) = next.and_then(|&it| program.parts[it].offsets.first()) {
                    for (index, word) in split(offset, program.pointer_size).enumerate() {
                        slots.put(id, index, Entry::Value(word));
                    }
                }
            }
        }
        slots
    }

    pub fn entries(&self, part: PartId) -> &[Option<Entry>] {
        &self.rows[part].entries
    }

    /// False too if it has no entries.
    pub fn has_room_after_entries(&self, part: PartId) -> bool {
        let Row { entries, room, .. } = &self.rows[part];
        !entries.is_empty() && room.is_none_or(|it| entries.len() < it)
    }

    pub fn any_anchored(&self, reach: &[PartId]) -> bool {
        reach.iter().any(|&it| self.rows[it].is_anchored)
    }

    pub fn place_slot(&mut self, reach: &[PartId], slot: Slot) -> WordIndex {
        let known = reach.first().and_then(|&part| self.placed.get(&(part, slot))).copied();
        let entry = Entry::Slot(slot);
        let fits = |index: &usize| {
            reach.iter().all(|&part| self.get(part, *index).is_none_or(|it| it == entry))
        };
        let everywhere =
            |index: &usize| reach.iter().all(|&it| self.get(it, *index) == Some(entry));
        // An anchored part has no room to spare. Two slots never claim one standard index.
        let standard = Some(slot.index()).filter(|it| self.any_anchored(reach) && fits(it));
        let index = standard.or(known.filter(everywhere)).unwrap_or_else(|| {
            (self.first_choice(reach, slot)..).find(fits).expect("rows are finite")
        });
        reach.iter().for_each(|&part| self.put(part, index, entry));
        word_index(index)
    }

    /// No part may be anchored.
    pub fn place_wide_slot(&mut self, reach: &[PartId], slot: Slot) -> WordIndex {
        let halves = [Entry::Slot(slot), Entry::High(slot)];
        let fits = |&index: &usize| {
            let mut words = reach.iter().cartesian_product((index..).zip(halves));
            words.all(|(&part, (at, half))| self.get(part, at).is_none_or(|it| it == half))
        };
        let index = (self.first_choice(reach, slot)..).find(fits).expect("rows are finite");
        for (&part, (at, half)) in reach.iter().cartesian_product((index..).zip(halves)) {
            self.put(part, at, half);
        }
        word_index(index)
    }

    /// Below this index, some part has neither the slot nor a free word.
    fn first_choice(&self, reach: &[PartId], slot: Slot) -> usize {
        let from = |&part: &PartId| {
            let free = self.rows[part].first_free;
            self.placed.get(&(part, slot)).map_or(free, |&at| at.min(free))
        };
        reach.iter().map(from).max().unwrap_or(0)
    }

    /// Gives each of these parts its own number at one index. `None` if some part has no room.
    pub fn place_column(
        &mut self,
        values: &[(PartId, i32)],
        entry: fn(i32) -> Entry,
    ) -> Option<WordIndex> {
        let start = values.iter().map(|&(part, _)| self.rows[part].first_free).max().unwrap_or(0);
        let free = |index: &usize| values.iter().all(|&(part, _)| self.get(part, *index).is_none());
        let index = (start..).find(free).expect("rows are finite");
        values
            .iter()
            .all(|&(part, _)| self.rows[part].room.is_none_or(|it| index < it))
            .then_some(())?;
        values.iter().for_each(|&(part, value)| self.put(part, index, entry(value)));
        Some(word_index(index))
    }

    fn get(&self, part: PartId, index: usize) -> Option<Entry> {
        self.rows[part].entries.get(index).copied().flatten()
    }

    fn put(&mut self, part: PartId, index: usize, entry: Entry) {
        let row = &mut self.rows[part];
        if row.entries.len() <= index {
            row.entries.resize(index + 1, None);
        }
        row.entries[index] = Some(entry);
        while row.entries.get(row.first_free).is_some_and(Option::is_some) {
            row.first_free += 1;
        }
        if let Entry::Slot(slot) = entry {
            self.placed.entry((part, slot)).or_insert(index);
        }
    }
}

fn word_index(index: usize) -> WordIndex {
    WordIndex(u32::try_from(index).expect("a table has fewer than 2^32 words"))
}

/// A pointer-sized integer as little-endian 32-bit words.
pub fn split(value: i64, pointer_size: u32) -> impl Iterator<Item = i32> {
    let [a, b, c, d, e, f, g, h] = value.to_le_bytes();
    [[a, b, c, d], [e, f, g, h]].map(i32::from_le_bytes).into_iter().take(pointer_size as usize / 4)
}
