//! Says which words of the tables section are function distances, so that a linked file can be
//! checked by itself. Offsets, holes and the answers of casts lie between them.
//!
//! It is a section that is never loaded, of signed LEB128 numbers: the format's version, then three
//! for each [`SlotRun`]. They count 32-bit words: from the last address point to this one, from
//! there to the first slot, and the slots.
//!
//! A linker script need not allow for that section, nor keep the name of the tables' own. There the
//! map is a [`trailer`] right after the tables, which is found by its first bytes.

use crate::digest;
use std::ops::Range;

pub const SECTION: &str = ".relvt.slots";
const FORMAT: i64 = 1;

/// Adjacent slots of one address point. Offsets are in bytes from the start of the tables section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotRun {
    pub point: u32,
    pub first: u32,
    pub count: u32,
}

impl SlotRun {
    pub fn moved_by(self, bytes: u32) -> Self {
        Self { point: self.point + bytes, first: self.first + bytes, ..self }
    }
}

/// The slots of a block, as if it began the section. Each word that is a slot comes with the offset
/// of its address point.
pub fn runs(words: impl Iterator<Item = Option<u32>>) -> Vec<SlotRun> {
    let mut runs: Vec<SlotRun> = Vec::new();
    for (point, first) in words.zip((0..).step_by(4)) {
        let Some(point) = point else { continue };
        match runs.last_mut().filter(|run| run.point == point && run.first + 4 * run.count == first)
        {
            Some(run) => run.count += 1,
            None => runs.push(SlotRun { point, first, count: 1 }),
        }
    }
    runs
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{SECTION} has format {0}, which is newer than this relvt")]
    Format(i64),
    #[error("{SECTION} is cut short")]
    Truncated,
    #[error("{SECTION} is damaged")]
    Damaged,
}

pub fn encode(runs: &[SlotRun]) -> Vec<u8> {
    let mut last = 0;
    let numbers = runs.iter().flat_map(|run| {
        let [point, first] = [run.point, run.first].map(|it| i64::from(it / 4));
        [point - std::mem::replace(&mut last, point), first - point, run.count.into()]
    });
    let mut bytes = Vec::new();
    for number in std::iter::once(FORMAT).chain(numbers) {
        leb128::write::signed(&mut bytes, number).expect("a vector takes any bytes");
    }
    bytes
}

const TRAILER_MAGIC: &[u8; 8] = b"\xffrelvt\x01\xff";

/// The magic, the sizes of the tables and of the map in 4 bytes each, 8 of a checksum, and the map.
pub fn trailer(table_bytes: u32, runs: &[SlotRun]) -> Vec<u8> {
    let map = encode(runs);
    let map_bytes = u32::try_from(map.len()).expect("it is smaller than the tables");
    let sizes = [table_bytes, map_bytes].map(u32::to_le_bytes).concat();
    let checksum = digest([&*sizes, &*map]).to_le_bytes();
    [&TRAILER_MAGIC[..], &sizes, &checksum, &map].concat()
}

/// Where in `data` the tables are that have a trailer, and their map.
pub fn find_trailer(data: &[u8]) -> Option<(Range<usize>, &[u8])> {
    memchr::memmem::find_iter(data, TRAILER_MAGIC).find_map(|end| {
        let (sizes, rest) = data[end + TRAILER_MAGIC.len()..].split_first_chunk::<8>()?;
        let (checksum, rest) = rest.split_first_chunk()?;
        let [tables, map] = [0, 1].map(|it| u32::from_le_bytes(sizes.as_chunks().0[it]) as usize);
        let map =
            rest.get(..map).filter(|&it| digest([sizes, it]) == u64::from_le_bytes(*checksum))?;
        Some((end.checked_sub(tables)?..end, map))
    })
}

pub fn decode(mut bytes: &[u8]) -> Result<Vec<SlotRun>, Error> {
    let next = |bytes: &mut &[u8]| leb128::read::signed(bytes).map_err(|_| Error::Truncated);
    let sum = |from: u32, words: i64| {
        u32::try_from(words.saturating_mul(4).saturating_add(from.into())).or(Err(Error::Damaged))
    };
    match next(&mut bytes)? {
        FORMAT => {}
        other => return Err(Error::Format(other)),
    }
    let (mut runs, mut point) = (Vec::new(), 0);
    while !bytes.is_empty() {
        point = sum(point, next(&mut bytes)?)?;
        let first = sum(point, next(&mut bytes)?)?;
        let count = next(&mut bytes)?.try_into().or(Err(Error::Damaged))?;
        runs.push(SlotRun { point, first, count });
    }
    Ok(runs)
}
