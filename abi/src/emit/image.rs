//! Places the blocks that are left, one after another, in the image that is the tables section.

use super::Definitions;
use crate::plan::BlockId;
use crate::slot_map::SlotRun;

/// What the image needs to know of a block.
#[derive(Debug)]
pub struct Outline {
    pub bytes: u32,
    pub alignment: u32,
    pub tables: Vec<TableSymbol>,
    pub slots: Vec<SlotRun>,
}

/// A table's `_ZTV` symbol, for debuggers and other tools. It does not keep the block alive.
#[derive(Debug)]
pub struct TableSymbol {
    pub name: String,
    /// In bytes from the start of the block.
    pub start: i64,
    pub bytes: i64,
}

/// All numbers are offsets in bytes.
pub struct Image {
    pub blocks: Vec<(BlockId, u32)>,
    /// The bounds by which code tells a converted table from a standard one.
    pub start: u32,
    pub end: u32,
    pub slots: Vec<SlotRun>,
}

impl Image {
    pub fn new(definitions: &Definitions, word: u32, is_left: impl Fn(BlockId) -> bool) -> Self {
        // A standard table with no slots has its address point at its very end, which may be where
        // this section starts. And a table's symbol can lie a standard prefix before its block.
        let padding = 2 * word;
        // The lower bound lies apart from every table, so that no debugger takes it for one's name.
        let mut image =
            Self { blocks: Vec::new(), start: padding - 4, end: padding, slots: Vec::new() };
        for (id, outline) in definitions.blocks.iter_enumerated().filter(|(id, _)| is_left(*id)) {
            let start = image.end.next_multiple_of(outline.alignment);
            image.end =
                start.checked_add(outline.bytes).expect("the tables are smaller than 4 GiB");
            image.blocks.push((id, start));
            image.slots.extend(outline.slots.iter().map(|it| it.moved_by(start)));
        }
        image
    }
}
