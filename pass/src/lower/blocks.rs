//! Writes the planned words as constants.

use crate::llvm::{Builder, Module, Value};
use index_vec::IndexVec;
use itertools::Itertools;
use relvt_abi::plan::{BlockId, Place, Plan, Word};
use relvt_abi::program::{Program, SymbolId};
use rustc_hash::FxHashMap;

/// LLVM's call graph gives each function that refers to a block an edge to every function in it.
/// Past this many words, code refers to a mere declaration, so that the graph stays linear.
const LARGEST_VISIBLE: usize = 1024;

/// Gives the global that stands for a symbol in the module that is being written.
pub type Symbols<'a, 'm> = &'a dyn Fn(SymbolId) -> Value<'m>;

pub struct Blocks<'m> {
    module: Module<'m>,
    globals: IndexVec<BlockId, Value<'m>>,
}

pub fn name(block: BlockId) -> String {
    format!("relvt.block.{}", block.index())
}

pub fn stand_in_name(block: BlockId) -> String {
    format!("relvt.large_block.{}", block.index())
}

impl<'m> Blocks<'m> {
    pub fn write(
        module: Module<'m>,
        program: &Program,
        plan: &Plan,
        symbols: Symbols<'_, 'm>,
    ) -> Self {
        let word = module.int(32);
        let mut traps: FxHashMap<SymbolId, Value> = FxHashMap::default();
        let records = super::type_infos::write(module, program, plan, symbols);
        let globals = plan.blocks.iter_enumerated().map(|(id, block)| {
            let alignment = if block.wide { module.pointer_size() } else { 4 };
            let global = module.add_variable(&name(id), word.array(block.words.len()), alignment);
            let words = block.words.iter().map(|it| {
                let (point, target) = match *it {
                    Word::Value(value) | Word::Answer(value) => return word.constant(value),
                    Word::Function { target, point } if program.symbols[target].is_trap() => {
                        (point, *traps.entry(target).or_insert_with(|| trap_thunk(symbols(target))))
                    }
                    Word::Function { target, point } => (point, symbols(target)),
                    Word::TypeInfo { symbol, point } => {
                        (point, records.get(&symbol).copied().unwrap_or_else(|| symbols(symbol)))
                    }
                };
                module.distance(module.address(global, point), target)
            });
            global.set_constant(word.constant_array(&words.collect_vec()));
            global
        });
        Self { module, globals: globals.collect() }
    }

    pub fn hide_large(&mut self, plan: &Plan) {
        let mut hidden = Vec::new();
        for (id, block) in
            plan.blocks.iter_enumerated().filter(|it| it.1.words.len() > LARGEST_VISIBLE)
        {
            let ty = self.module.int(32).array(block.words.len());
            let stand_in = self.module.declare_variable(&stand_in_name(id), ty);
            hidden.push(std::mem::replace(&mut self.globals[id], stand_in));
        }
        self.module.keep(&hidden);
    }

    pub fn address(&self, place: Place) -> Value<'m> {
        self.module.address(self.globals[place.block], place.offset)
    }
}

/// The runtime's handler is in another library, at no fixed distance.
pub fn trap_thunk(handler: Value) -> Value {
    let module = handler.module();
    let thunk =
        module.add_function(&format!("relvt.{}", handler.name()), module.void().function(&[]));
    thunk.add_attributes(&["cold"]);
    let builder = Builder::body(thunk);
    builder.call(handler, &[]);
    builder.unreachable();
    thunk
}
