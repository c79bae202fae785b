//! Says which words of the tables section are function distances, so that a linked file can be
//! checked by itself. Offsets, holes and the answers of casts lie between them.
//!
//! It is a section that is never loaded, of little-endian 32-bit words: the format's version, then
//! three words for each [`SlotRun`].

use crate::plan::{Block, Word};

pub const SECTION: &str = ".relvt.slots";
const FORMAT: u32 = 1;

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

/// The slots of a block, as if it began the section.
pub fn runs(block: &Block) -> Vec<SlotRun> {
    let mut runs: Vec<SlotRun> = Vec::new();
    for (word, first) in block.words.iter().zip((0..).step_by(4)) {
        let Word::Function { point, .. } = *word else { continue };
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
    Format(u32),
    #[error("{SECTION} is cut short")]
    Truncated,
}

pub fn encode(runs: &[SlotRun]) -> Vec<u32> {
    let words = runs.iter().flat_map(|run| [run.point, run.first, run.count]);
    std::iter::once(FORMAT).chain(words).collect()
}

pub fn decode(bytes: &[u8]) -> Result<Vec<SlotRun>, Error> {
    let (words, rest) = bytes.as_chunks();
    let words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
    let (&format, words) = words.split_first().ok_or(Error::Truncated)?;
    match words.as_chunks() {
        _ if format != FORMAT => Err(Error::Format(format)),
        (runs, []) if rest.is_empty() => {
            Ok(runs.iter().map(|&[point, first, count]| SlotRun { point, first, count }).collect())
        }
        _ => Err(Error::Truncated),
    }
}
