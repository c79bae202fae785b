//! Finishes the module once the optimiser has run.

use super::image::{Image, Outline};
use super::shim::{TABLES_END, TABLES_START};
use super::{stubs, vtts};
use crate::llvm::Module;
use index_vec::IndexVec;
use relvt_abi::options::CallForm;
use relvt_abi::plan::{BlockId, Plan};
use relvt_abi::program::{Program, SymbolId};
use relvt_abi::report::{Dispatch, Outcome};
use rustc_hash::FxHashSet;

/// The name of a standard table that nothing may use any more.
pub const REPLACED: &str = "relvt.replaced";

/// What sealing needs of the plan.
#[derive(Default)]
pub struct Unsealed {
    /// False where the tables are in a module of ThinLTO.
    pub(super) has_tables: bool,
    pub(super) blocks: IndexVec<BlockId, Outline>,
    pub(super) vtts: Vec<(SymbolId, String)>,
    pub(super) form: CallForm,
    pub(super) guarded_sites: u64,
}

pub struct Sealed {
    blocks: Vec<BlockId>,
    relative_vtts: FxHashSet<SymbolId>,
    dispatch: Dispatch,
}

impl Unsealed {
    pub fn seal(self, module: Module) -> Sealed {
        let stale = module.variables().find(|it| it.name_starts_with(REPLACED));
        assert!(stale.is_none(), "a standard table of a converted class is still in use");
        let relative_vtts = vtts::convert(module, &self.vtts);
        let dispatch =
            Dispatch { guarded_sites: self.guarded_sites, ..stubs::route(module, self.form) };

        let image = Image::join(module, &self.blocks);
        let bounds = image.as_ref().map_or([module.ptr().zero(); 2], Image::bounds);
        for (name, bound) in
            [TABLES_START, TABLES_END].into_iter().zip(bounds).filter(|_| self.has_tables)
        {
            module.variable(name).inspect(|placeholder| placeholder.replace_uses(bound));
        }
        // Each table gets its `_ZTV` symbol back, for other tools.
        let (mut blocks, mut symbols) = (Vec::new(), Vec::new());
        for (image, id) in image.iter().flat_map(|it| it.blocks().map(move |id| (it, id))) {
            for (name, words) in &self.blocks[id].tables {
                let start =
                    image.address(id, 4 * i64::try_from(words.start).expect("it is in memory"));
                symbols.push(module.add_alias(name, module.int(32).array(words.len()), start));
            }
            blocks.push(id);
        }
        module.keep(&symbols);
        Sealed { blocks, relative_vtts, dispatch }
    }
}

impl Sealed {
    pub fn outcome(self, module: Module, program: &Program, plan: &Plan) -> Outcome {
        let tables = self.blocks.iter().flat_map(|&block| &plan.blocks[block].tables);
        let data = program.symbols.iter_enumerated().filter(|(_, it)| !it.is_function());
        let present = data.filter(|(_, it)| module.variable(&it.name).is_some()).map(|(id, _)| id);
        let survivors = tables.map(|(table, _)| program.tables[*table].symbol).chain(present);
        Outcome {
            survivors: survivors.collect(),
            relative_vtts: self.relative_vtts,
            dispatch: self.dispatch,
        }
    }
}
