//! Joins the blocks that are in a module into one image, in the tables section.
//!
//! One image has known bounds and known offsets, so it needs no help from the linker, whatever the
//! linker script or `--gc-sections` do.

use super::baseline::Baseline;
use super::blocks;
use crate::llvm::{Builder, Linkage, Module, Value};
use index_vec::IndexVec;
use itertools::Itertools;
use relvt_abi::TABLES_SECTION;
use relvt_abi::plan::{BlockId, Plan};
use relvt_abi::program::Program;
use relvt_abi::slot_map::{self, SlotRun};
use std::collections::BTreeMap;
use std::ops::Range;

/// Symbols other than tables' lie this far before a block, so that no debugger takes one for a
/// table's. The image's padding is larger.
pub const LEAD: u32 = 4;

/// What the image needs to know of a block.
pub struct Outline {
    wide: bool,
    /// Each table's symbol, and its words.
    pub tables: Vec<(String, Range<usize>)>,
    slots: Vec<SlotRun>,
}

pub fn outlines(program: &Program, plan: &Plan) -> IndexVec<BlockId, Outline> {
    let blocks = plan.blocks.iter().map(|block| {
        let tables = block.tables.iter().map(|(table, words)| {
            (program.symbols[program.tables[*table].symbol].name.clone(), words.clone())
        });
        Outline { wide: block.wide, tables: tables.collect(), slots: slot_map::runs(block) }
    });
    blocks.collect()
}

pub struct Image<'m> {
    pub global: Value<'m>,
    starts: BTreeMap<BlockId, u32>,
    /// The bytes that hold tables, and the [`LEAD`].
    used: Range<u32>,
}

impl<'m> Image<'m> {
    pub fn join(module: Module<'m>, outlines: &IndexVec<BlockId, Outline>) -> Option<Self> {
        // A standard table with no slots can have its address point at its very end, which may be
        // the start of the section. And under ThinLTO a table's symbol lies a prefix before it.
        let padding = 2 * module.pointer_size();
        let mut fields = vec![module.int(8).array(padding as usize).zero()];
        let (mut placed, mut end) = (Vec::new(), padding);
        for (id, outline) in outlines.iter_enumerated() {
            let Some(global) = module.variable(&blocks::name(id)) else { continue };
            let start = end.next_multiple_of(if outline.wide { module.pointer_size() } else { 4 });
            fields.extend((start > end).then(|| module.int(32).zero()));
            placed.push((id, global, start, fields.len()));
            fields.push(global.value_type().zero());
            let size = u32::try_from(module.size_of(global.value_type())).ok();
            end = size.and_then(|it| start.checked_add(it)).expect("the tables are under 4 GiB");
        }
        placed.first()?;

        let image =
            module.add_variable("relvt.tables", module.record(&fields).ty(), module.pointer_size());
        image.set_linkage(Linkage::Private); // Or its aliases would get no size of their own.
        image.set_section(TABLES_SECTION);
        module.stop_keeping(&placed.iter().map(|it| it.1).collect_vec());
        for &(id, global, start, _) in &placed {
            for old in module.variable(&blocks::stand_in_name(id)).into_iter().chain([global]) {
                old.replace_uses(module.address(image, start));
            }
        }
        for &(_, global, _, field) in &placed {
            fields[field] = global.initializer().expect("a block is defined");
        }
        image.set_constant(module.record(&fields));
        placed.iter().for_each(|it| it.1.erase_variable());

        let starts: BTreeMap<_, _> = placed.iter().map(|&(id, _, start, _)| (id, start)).collect();
        let runs = starts.iter().flat_map(|(&id, &start)| {
            outlines[id].slots.iter().map(move |run| run.moved_by(start))
        });
        module.keep(&[carry_slot_map(module, &runs.collect_vec())]);
        Some(Self { global: image, starts, used: padding - LEAD..end })
    }

    pub fn blocks(&self) -> impl Iterator<Item = BlockId> {
        self.starts.keys().copied()
    }

    pub fn address(&self, block: BlockId, offset: i64) -> Value<'m> {
        self.global.module().address(self.global, i64::from(self.starts[&block]) + offset)
    }

    pub fn bounds(&self) -> [Value<'m>; 2] {
        [self.used.start, self.used.end].map(|it| self.global.module().address(self.global, it))
    }
}

/// Only assembly can make a section that is never loaded. It sits in an empty function, because
/// LLVM assembles a module's own text for a processor with no features, and RISC-V objects to that.
fn carry_slot_map<'m>(module: Module<'m>, runs: &[SlotRun]) -> Value<'m> {
    let carrier = module.add_function("relvt.slot_map", module.void().function(&[]));
    Baseline::of(module).apply(carrier);
    carrier.add_attributes(&["naked", "noinline", "nounwind", "optsize"]);
    carrier.remove_attribute("uwtable");
    let builder = Builder::body(carrier);
    let (section, bytes) = (slot_map::SECTION, slot_map::encode(runs).iter().join(","));
    builder.assemble(&format!(".pushsection {section},\"\",%progbits\n.byte {bytes}\n.popsection"));
    builder.unreachable();
    carrier
}
