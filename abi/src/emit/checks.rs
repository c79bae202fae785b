//! The sets of address points that control-flow integrity tests a vptr against.
//!
//! A range check, as for `dynamic_cast`, takes the vptr to be genuine. This test may not, so it
//! accepts the members of the set and no other address.

use super::{Base, Definitions};
use crate::evidence::Evidence;
use crate::options::Options;
use crate::plan::BlockId;
use crate::program::Program;
use crate::symbols;
use rustc_hash::FxHashMap;

/// Address points lie on whole words of a converted table.
pub const POINT_ALIGNMENT_BITS: u32 = 2;

/// Under these features a vptr may be a number, a decoy, or a table that is built as the program
/// loads, and no check could know it. The checked files then count as unsupported.
pub fn refuse_checks_without_addresses(
    program: &mut Program,
    options: &Options,
    evidence: &Evidence,
) {
    let is_client = evidence.inputs.iter().any(crate::resilient::describes_classes);
    let option = if is_client || options.needs_unused_tables() {
        "-fsanitize=cfi in a link with resilient or mapped classes"
    } else if options.audit {
        "-fsanitize=cfi in a link with --relvt-audit"
    } else {
        return;
    };
    for unit in program.units.iter_mut().filter(|it| program.checked_files.contains(&it.source)) {
        unit.unsupported.get_or_insert_with(|| option.to_owned());
    }
}

/// Where an address point of a standard table is now.
#[derive(Clone, Copy)]
pub enum Point {
    /// In bytes from the start of the block.
    InBlock(BlockId, i64),
    /// It is a number, or is known only as the program loads.
    Elsewhere,
}

impl Definitions {
    /// By the table's name and the standard offset. A table that has not moved, or is dead, has none.
    pub fn moved_points(&self) -> FxHashMap<(&str, i64), Point> {
        let blocks: FxHashMap<_, _> =
            self.blocks.indices().map(|it| (Base::Data(symbols::block(it)), it)).collect();
        let tables = self.moved.iter();
        let all = tables.flat_map(|(name, it)| it.iter().map(move |(&at, new)| (name, at, new)));
        let each = all.map(|(name, offset, new)| {
            let new = self.resolve(new);
            let point = blocks.get(&new.base).map(|&it| Point::InBlock(it, new.offset));
            ((name.as_str(), offset), point.unwrap_or(Point::Elsewhere))
        });
        each.collect()
    }
}

/// One bit for each word from the first member to the last.
#[derive(Debug, PartialEq, Eq)]
pub struct BitSet {
    /// The first member's offset in bytes.
    pub first: i64,
    /// The index of the last member's bit.
    pub last: i64,
    /// The lowest bit comes first. They fill whole words of the target.
    pub bytes: Vec<u8>,
}

impl BitSet {
    /// `None` if there is no member.
    pub fn new(offsets: &[i64], pointer_size: u32) -> Option<Self> {
        let first = *offsets.iter().min()?;
        let index = |offset: &i64| (offset - first) >> POINT_ALIGNMENT_BITS;
        let position = |index: i64| usize::try_from(index).expect("none is before the first");
        let last = offsets.iter().map(index).max()?;
        let mut bytes = vec![0; (position(last) / 8 + 1).next_multiple_of(pointer_size as usize)];
        offsets.iter().map(index).map(position).for_each(|it| bytes[it / 8] |= 1 << (it % 8));
        Some(Self { first, last, bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::BitSet;

    #[test]
    fn each_member_has_its_bit() {
        let bytes = vec![0b101, 0, 0, 0, 0b10, 0, 0, 0];
        assert_eq!(BitSet::new(&[24, 148, 16], 4), Some(BitSet { first: 16, last: 33, bytes }));
        assert_eq!(BitSet::new(&[], 8), None);
    }
}
