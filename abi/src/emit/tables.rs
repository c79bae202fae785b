//! Defines the blocks of relative tables, and a symbol for each address point.

use super::{Address, Contents, Emitter, Field, Outline, Scope};
use crate::plan::{BlockId, Word};
use crate::regime::Regime;
use crate::slot_map::{self, SlotRun};
use crate::symbols;

pub(super) fn signed(bytes: usize) -> i64 {
    i64::try_from(bytes).expect("it is in memory")
}

impl Emitter<'_> {
    /// Adds 32-bit words to the tables section, where `verify` checks the `slots` among them.
    pub fn add_block(&mut self, words: Vec<Field>, alignment: u32, slots: Vec<SlotRun>) -> Address {
        let bytes = u32::try_from(4 * words.len()).expect("the tables are smaller than 4 GiB");
        let id = self.out.blocks.push(Outline { bytes, alignment, tables: Vec::new(), slots });
        self.add(&symbols::block(id), Scope::Link, alignment, Contents::Fields(words))
    }

    /// The plan's blocks must be the first, so that they keep their ids.
    pub fn relative_tables(&mut self) {
        let (program, plan) = (self.link.program, self.plan);
        let records = self.type_info_records();
        assert!(self.out.blocks.is_empty());
        for block in &plan.blocks {
            let fields = block.words.iter().map(|word| match *word {
                Word::Value(value) | Word::Answer(value) => Field::Int32(value),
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
        }

        let debug = program.has_debug_types();
        for (id, table) in program.tables.iter_enumerated() {
            let standard = program.standard_points(id);
            for (index, &part) in table.parts.iter().enumerate() {
                let Some(place) = plan.places[part] else { continue };
                let name = symbols::point(&program.symbols[table.symbol].name, index);
                // A debugger would take a symbol within a table for the name of the object's class.
                let lead = if debug { place.offset } else { 0 };
                let point = self
                    .alias(&name, Scope::Link, within(place.block, place.offset - lead), 0)
                    .plus(lead);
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
