//! Lays out the storage, and writes the read-only contents from which the shim builds its pages.
//!
//! ```text
//!   heading   distance to the storage, its bytes, and the offset of the runs of each 4 KiB of it
//!   runs      a byte with a kind and a length, then that many values of the kind
//!   records   for each test: distance to its flag, a count, then a distance and a size for each range
//! ```
//!
//! A range of size 0 leads to the record of an object of another ThinLTO module.
//!
//! A distance has 32 bits and counts from itself. The shim is in the same link, so this is no stored
//! format.

use super::{GlobalId, Kind, Module, PAGE, Plan, Word};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub enum Item {
    Bytes(Vec<u8>),
    /// To so many bytes into the target.
    Distance(Target, i64),
}

impl Item {
    pub fn with_offsets(items: &[Self]) -> impl Iterator<Item = (i64, &Self)> {
        items.iter().scan(0, |at, item| {
            let bytes = if let Self::Bytes(bytes) = item { narrow(bytes.len()) } else { 4 };
            Some((std::mem::replace(at, *at + i64::from(bytes)), item))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Global(GlobalId),
    /// The record that another module has for one of its objects.
    Record(GlobalId),
    Storage,
    Flags,
    Cells,
}

/// The top three bits of a run's byte. The rest is its length, less 1.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Zero,
    Near,
    Cell,
    Narrow,
    Wide,
}

const LONGEST_RUN: usize = 32;

impl Run {
    fn of(word: &Word) -> Self {
        match *word {
            Word::Number(0) => Self::Zero,
            Word::Number(it) if i32::try_from(it).is_ok() => Self::Narrow,
            Word::Number(_) => Self::Wide,
            Word::Near(..) => Self::Near,
            Word::Far(..) => Self::Cell,
        }
    }
}

/// Something that must be built.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Unit {
    /// The number of a piece of this module's storage.
    Own(u32),
    Imported(GlobalId),
}

pub(super) struct Encoder {
    plan: Plan,
    pointer_size: u32,
    bytes: u32,
    places: FxHashMap<GlobalId, Range<u32>>,
    cells: FxHashMap<(GlobalId, i64), usize>,
    groups: FxHashMap<Vec<Unit>, (u32, u32)>,
}

fn narrow(count: usize) -> u32 {
    u32::try_from(count).expect("the tables are smaller than 4 GiB")
}

impl Encoder {
    pub fn new(module: &Module, order: &[GlobalId]) -> Self {
        let (plan, places, cells, groups) = Default::default();
        let mut encoder =
            Self { plan, pointer_size: module.pointer_size, bytes: 0, places, cells, groups };
        let (mut words, size) = (Vec::new(), module.pointer_size as usize);
        encoder.plan.storage_alignment = super::least_alignment(module);
        for &id in order {
            let Kind::Data(data) = &module.globals[id].kind else {
                unreachable!("only data waits")
            };
            words.resize(
                words.len().next_multiple_of((data.alignment as usize).div_ceil(size).max(1)),
                Word::Number(0),
            );
            let start = narrow(size * words.len());
            words.extend(data.words.iter().flatten());
            encoder.places.insert(id, start..narrow(size * words.len()));
            encoder.plan.placed.push((id, start));
            encoder.plan.storage_alignment = encoder.plan.storage_alignment.max(data.alignment);
        }
        encoder.plan.storage_bytes = narrow(size * words.len());

        let pages = words.chunks(PAGE as usize / size);
        encoder.bytes = narrow(8 + 4 * pages.len());
        let starts = pages.map(|page| encoder.runs(page)).collect_vec();
        let heading =
            [encoder.plan.storage_bytes].into_iter().chain(starts).flat_map(u32::to_le_bytes);
        encoder
            .plan
            .contents
            .splice(..0, [Item::Distance(Target::Storage, 0), Item::Bytes(heading.collect())]);
        encoder
    }

    /// Returns where they start.
    fn runs(&mut self, words: &[Word]) -> u32 {
        let start = self.bytes;
        for run in
            words.chunk_by(|a, b| Run::of(a) == Run::of(b)).flat_map(|it| it.chunks(LONGEST_RUN))
        {
            self.write(&[
                (Run::of(&run[0]) as u8) << 5 | u8::try_from(run.len() - 1).expect("it is short")
            ]);
            for word in run {
                match (*word, Run::of(word)) {
                    (_, Run::Zero) => {}
                    (Word::Number(it), kind) => {
                        self.write(&it.to_le_bytes()[..if kind == Run::Wide { 8 } else { 4 }])
                    }
                    (Word::Near(id, offset), _) => match self.places.get(&id) {
                        Some(place) => {
                            self.distance(Target::Storage, i64::from(place.start) + offset)
                        }
                        None => self.distance(Target::Global(id), offset),
                    },
                    (Word::Far(id, offset), _) => {
                        let cells = &mut self.plan.cells;
                        let cell = *self.cells.entry((id, offset)).or_insert_with(|| {
                            cells.push((id, offset));
                            cells.len() - 1
                        });
                        self.distance(Target::Cells, (narrow(cell) * self.pointer_size).into());
                    }
                }
            }
        }
        start
    }

    fn write(&mut self, bytes: &[u8]) {
        self.bytes += narrow(bytes.len());
        match self.plan.contents.last_mut() {
            Some(Item::Bytes(last)) => last.extend(bytes),
            _ => self.plan.contents.push(Item::Bytes(bytes.to_vec())),
        }
    }

    fn distance(&mut self, target: Target, offset: i64) {
        self.bytes += 4;
        self.plan.contents.push(Item::Distance(target, offset));
    }

    /// The numbers of the pieces of storage, each of `unit` bytes, that an object lies in.
    pub fn units(&self, object: GlobalId, unit: u32) -> Vec<Unit> {
        self.places.get(&object).map_or(Vec::new(), |it| {
            (it.start / unit..it.end.div_ceil(unit)).map(Unit::Own).collect()
        })
    }

    /// Returns the flag and the record for these pieces, which ascend.
    pub fn group(&mut self, units: &[Unit], unit: u32) -> (u32, u32) {
        if let Some(&known) = self.groups.get(units) {
            return known;
        }
        let ranges = units.chunk_by(|a, b| matches!(*a, Unit::Own(a) if Unit::Own(a + 1) == *b));
        let (flag, record) = (self.plan.flags, self.bytes);
        self.plan.flags += 1;
        self.distance(Target::Flags, flag.into());
        self.write(&narrow(ranges.clone().count()).to_le_bytes());
        for range in ranges {
            let (target, start, bytes) = match range[0] {
                Unit::Own(first) => {
                    let end = ((first + narrow(range.len())) * unit).min(self.plan.storage_bytes);
                    (Target::Storage, first * unit, end - first * unit)
                }
                Unit::Imported(object) => (Target::Record(object), 0, 0),
            };
            self.distance(target, start.into());
            self.write(&bytes.to_le_bytes());
        }
        self.groups.insert(units.to_vec(), (flag, record));
        (flag, record)
    }

    pub fn finish(self) -> Plan {
        self.plan
    }
}
