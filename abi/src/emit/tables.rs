//! Defines the blocks of relative tables, and a symbol for each address point.

use super::{Address, Contents, Emitter, Field, Outline, Scope};
use crate::plan::{BlockId, Word};
use crate::program::{SymbolId, TableId};
use crate::regime::Regime;
use crate::slot_map::{self, SlotRun};
use crate::symbols;
use itertools::Itertools;
use std::ops::Range;

/// A converted table, as words of a block.
pub struct Placed {
    pub block: BlockId,
    pub table: TableId,
    pub words: Range<usize>,
    pub exported_as: Option<String>,
}

pub(super) fn signed(bytes: usize) -> i64 {
    i64::try_from(bytes).expect("it is in memory")
}

impl Emitter<'_> {
    /// Adds 32-bit words to the tables section, where `verify` checks the `slots` among them.
    pub fn add_block(&mut self, words: Vec<Field>, alignment: u32, slots: Vec<SlotRun>) -> Address {
        let bytes = u32::try_from(4 * words.len()).expect("the tables are smaller than 4 GiB");
        let id = self.out.blocks.push(Outline {
            bytes,
            alignment,
            is_shared: false,
            tables: Vec::new(),
            slots,
            wide_slots: Vec::new(),
        });
        self.add(&symbols::block(id), Scope::Link, alignment, Contents::Fields(words))
    }

    pub fn add_shared_block(
        &mut self,
        words: Vec<Field>,
        alignment: u32,
        slots: Vec<SlotRun>,
    ) -> BlockId {
        self.add_block(words, alignment, slots);
        let block = self.out.blocks.last_idx();
        self.out.blocks[block].is_shared = true;
        block
    }

    /// Says where a converted table lies, so that it gets its symbol.
    pub fn place(&mut self, placed: Placed) {
        self.placed.push(placed);
    }

    /// Defines the symbol for the address point of part `index` of a table.
    pub fn name_point(
        &mut self,
        table: SymbolId,
        index: usize,
        block: BlockId,
        offset: u32,
    ) -> Address {
        let name = symbols::point(&self.link.program.symbols[table].name, index);
        // A debugger would take a symbol within a table for the name of the object's class.
        let lead = if self.has_debug_types { offset } else { 0 };
        self.alias(&name, Scope::Link, within(block, offset - lead), 0).plus(lead)
    }

    /// The plan's blocks must be the first, so that they keep their ids.
    pub fn relative_tables(&mut self) {
        let (program, plan) = (self.link.program, self.plan);
        let records = self.type_info_records();
        assert!(self.out.blocks.is_empty());
        for (id, block) in plan.blocks.iter_enumerated() {
            let tables = block.tables.iter().cloned();
            self.placed.extend(tables.map(|(table, words)| Placed {
                block: id,
                table,
                words,
                exported_as: None,
            }));
            let fields = block.words.iter().map(|word| match *word {
                Word::Value(value) | Word::Answer(value) => Field::Int32(value),
                Word::High => Field::Int32(0),
                Word::Function { target, point } => {
                    Field::Distance { from: point, to: self.slot_target(target) }
                }
                Word::TypeInfo { symbol, point } => {
                    Field::Distance { from: point, to: records.find(symbol) }
                }
            });
            let (fields, alignment) = (fields.collect(), if block.wide { self.word() } else { 4 });
            let points = block.words.iter().map(|word| match *word {
                Word::Function { point, .. } => Some(point),
                _ => None,
            });
            self.add_block(fields, alignment, slot_map::runs(points));
            let high = block.words.iter().positions(|it| *it == Word::High);
            self.out.blocks[id].wide_slots = high.map(|it| it - 1).collect();
        }

        for (id, table) in program.tables.iter_enumerated() {
            let standard = program.standard_points(id);
            for (index, &part) in table.parts.iter().enumerate() {
                let Some(place) = plan.places[part] else { continue };
                let point = self.name_point(table.symbol, index, place.block, place.offset);
                self.out.points.entry(place).or_insert_with(|| point.clone());
                if self.proof.regime(table.class) == Regime::Private {
                    self.move_point(table.symbol, standard[index], point);
                }
            }
        }
        if self.link.options.audit && !plan.blocks.is_empty() {
            self.decoys();
        }
    }
}

pub(super) fn within(block: BlockId, offset: u32) -> Address {
    Address::data(&symbols::block(block)).plus(offset)
}
