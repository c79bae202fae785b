//! Places the blocks that are left, one after another, in the image that is the tables section.

use super::Definitions;
use crate::plan::BlockId;
use crate::slot_map::SlotRun;
use std::ops::Range;

/// What the image needs to know of a block.
#[derive(Debug)]
pub struct Outline {
    pub bytes: u32,
    pub alignment: u32,
    /// Such a block lies past the bounds, since it is read in another way than the private ones.
    pub is_shared: bool,
    pub tables: Vec<TableSymbol>,
    pub slots: Vec<SlotRun>,
    /// The indices of the words whose distances have 64 bits. The optimiser sees through only those of
    /// 32, so each has that size and a zero after it until the blocks are joined.
    pub wide_slots: Vec<usize>,
}

/// A table's `_ZTV` symbol, for debuggers and other tools. It does not keep the block alive.
#[derive(Debug)]
pub struct TableSymbol {
    pub name: String,
    /// In bytes from the start of the block.
    pub start: i64,
    pub bytes: i64,
    /// The name by which other modules know it, which does keep the block alive.
    pub exported_as: Option<String>,
}

/// All numbers are offsets in bytes.
pub struct Image {
    pub blocks: Vec<(BlockId, u32)>,
    /// Those by which code tells a private table from any other.
    pub bounds: Range<u32>,
    pub end: u32,
    pub slots: Vec<SlotRun>,
}

impl Image {
    pub fn new(definitions: &Definitions, word: u32, is_left: impl Fn(BlockId) -> bool) -> Self {
        // A standard table with no slots has its address point at its very end, which may be where
        // this section starts. And a table's symbol can lie a standard prefix before its block.
        let padding = 2 * word;
        // The lower bound lies apart from every table, so that no debugger takes it for one's name.
        let mut image = Self {
            blocks: Vec::new(),
            bounds: padding - 4..padding,
            end: padding,
            slots: Vec::new(),
        };
        for (id, outline) in definitions.blocks.iter_enumerated().filter(|(id, _)| is_left(*id)) {
            let start = image.end.next_multiple_of(outline.alignment);
            image.end =
                start.checked_add(outline.bytes).expect("the tables are smaller than 4 GiB");
            image.bounds.end = if outline.is_shared { image.bounds.end } else { image.end };
            image.blocks.push((id, start));
            image.slots.extend(outline.slots.iter().map(|it| it.moved_by(start)));
        }
        image
    }
}
