//! Joins the blocks that the optimiser left into one image, in the tables section.
//!
//! One image has known bounds and known offsets, so it needs no help from the linker, whatever the
//! linker script or `--gc-sections` do. Each table gets its `_ZTV` symbol back, for other tools.

use super::baseline::Baseline;
use super::shim::{TABLES_END, TABLES_START};
use super::{blocks, stubs, vtts};
use crate::llvm::{Builder, Module, Value};
use index_vec::IndexVec;
use itertools::Itertools;
use relvt_abi::TABLES_SECTION;
use relvt_abi::options::CallForm;
use relvt_abi::plan::{BlockId, Plan};
use relvt_abi::program::{Program, SymbolId};
use relvt_abi::report::{Dispatch, Outcome};
use relvt_abi::slot_map::{self, SlotRun};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// The name of a standard table that nothing may use any more.
pub const REPLACED: &str = "relvt.replaced";

/// A standard table with no slots can have its address point at its very end, which may be the
/// start of the section. So the converted tables start later.
const PADDING: u32 = 4;

/// What sealing needs of the plan.
pub struct Unsealed {
    blocks: IndexVec<BlockId, Outline>,
    vtts: Vec<(SymbolId, String)>,
    form: CallForm,
    guarded_sites: u64,
}

struct Outline {
    wide: bool,
    /// Each table's symbol, and its words.
    tables: Vec<(String, Range<usize>)>,
    slots: Vec<SlotRun>,
}

pub struct Sealed {
    blocks: Vec<BlockId>,
    relative_vtts: FxHashSet<SymbolId>,
    dispatch: Dispatch,
}

impl Unsealed {
    pub(super) fn new(
        program: &Program,
        plan: &Plan,
        vtts: Vec<(SymbolId, String)>,
        form: CallForm,
        guarded_sites: u64,
    ) -> Self {
        let blocks = plan.blocks.iter().map(|block| {
            let tables = block.tables.iter().map(|(table, words)| {
                (program.symbols[program.tables[*table].symbol].name.clone(), words.clone())
            });
            Outline { wide: block.wide, tables: tables.collect(), slots: slot_map::runs(block) }
        });
        Self { blocks: blocks.collect(), vtts, form, guarded_sites }
    }

    pub fn seal(self, module: Module) -> Sealed {
        let stale = module.variables().find(|it| it.name_starts_with(REPLACED));
        assert!(stale.is_none(), "a standard table of a converted class is still in use");
        let relative_vtts = vtts::convert(module, &self.vtts);
        let dispatch =
            Dispatch { guarded_sites: self.guarded_sites, ..stubs::route(module, self.form) };

        let (mut placed, mut types, mut end) = (Vec::new(), Vec::new(), PADDING);
        for (id, outline) in self.blocks.iter_enumerated() {
            let Some(global) = module.variable(&blocks::name(id)) else { continue };
            let start = end.next_multiple_of(if outline.wide { module.pointer_size() } else { 4 });
            let gap = start - if placed.is_empty() { 0 } else { end };
            types.extend((gap > 0).then(|| module.int(8).array(gap as usize)));
            types.push(global.value_type());
            let size = u32::try_from(module.size_of(global.value_type())).ok();
            end = size.and_then(|it| start.checked_add(it)).expect("the tables are under 4 GiB");
            placed.push((id, global, start, types.len() - 1));
        }
        let bounds = if placed.is_empty() {
            [module.ptr().zero(); 2]
        } else {
            let mut fields = types.iter().map(|ty| ty.zero()).collect_vec();
            let image = module.add_variable(
                "relvt.tables",
                module.record(&fields).ty(),
                module.pointer_size(),
            );
            image.make_private(); // Or its aliases would get no size of their own.
            image.set_section(TABLES_SECTION);
            for &(_, global, start, _) in &placed {
                global.replace_uses(module.address(image, start));
            }
            for &(_, global, _, field) in &placed {
                fields[field] = global.initializer().expect("a block is defined");
            }
            image.set_constant(module.record(&fields));
            placed.iter().for_each(|&(_, global, ..)| global.erase_variable());
            self.describe(
                image,
                &placed.iter().map(|&(id, _, start, _)| (id, start)).collect_vec(),
            );
            [PADDING, end].map(|offset| module.address(image, offset))
        };
        for (name, bound) in [TABLES_START, TABLES_END].into_iter().zip(bounds) {
            module.variable(name).inspect(|placeholder| placeholder.replace_uses(bound));
        }
        Sealed { blocks: placed.into_iter().map(|(id, ..)| id).collect(), relative_vtts, dispatch }
    }

    /// Adds the tables' symbols and the slot map.
    fn describe(&self, image: Value, starts: &[(BlockId, u32)]) {
        let module = image.module();
        let (mut symbols, mut runs) = (Vec::new(), Vec::new());
        for &(id, start) in starts {
            for (name, words) in &self.blocks[id].tables {
                let address = module.address(image, start as usize + 4 * words.start);
                symbols.push(module.add_alias(name, module.int(32).array(words.len()), address));
            }
            runs.extend(self.blocks[id].slots.iter().map(|run| run.moved_by(start)));
        }
        symbols.push(carry_slot_map(module, &runs));
        module.keep(&symbols);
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

impl Sealed {
    pub fn outcome(self, module: Module, program: &Program, plan: &Plan) -> Outcome {
        let tables = self.blocks.iter().flat_map(|&block| &plan.blocks[block].tables);
        let data = program.symbols.iter_enumerated().filter(|(_, it)| it.data_bytes > 0);
        let present = data.filter(|(_, it)| module.variable(&it.name).is_some()).map(|(id, _)| id);
        let survivors = tables.map(|(table, _)| program.tables[*table].symbol).chain(present);
        Outcome {
            survivors: survivors.collect(),
            relative_vtts: self.relative_vtts,
            dispatch: self.dispatch,
        }
    }
}
