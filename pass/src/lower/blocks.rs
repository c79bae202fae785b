//! Writes the planned words as constants.

use super::Context;
use crate::llvm::{Builder, Module, Value};
use index_vec::IndexVec;
use itertools::Itertools;
use relvt_abi::plan::{BlockId, Place, Word};
use relvt_abi::program::SymbolId;
use rustc_hash::FxHashMap;

pub struct Blocks<'m> {
    module: Module<'m>,
    globals: IndexVec<BlockId, Value<'m>>,
    /// Whether some type_info is made on first use.
    pub has_records: bool,
}

pub fn name(block: BlockId) -> String {
    format!("relvt.block.{}", block.index())
}

impl<'m> Blocks<'m> {
    pub fn write(context: Context<'_, 'm>) -> Self {
        let Context { module, program, handles, plan } = context;
        let word = module.int(32);
        let mut traps: FxHashMap<SymbolId, Value> = FxHashMap::default();
        let mut records: FxHashMap<SymbolId, Value> = FxHashMap::default();
        let globals = plan.blocks.iter_enumerated().map(|(id, block)| {
            let alignment = if block.wide { module.pointer_size() } else { 4 };
            let global = module.add_variable(&name(id), word.array(block.words.len()), alignment);
            let words = block.words.iter().map(|it| {
                let (point, target) = match *it {
                    Word::Value(value) | Word::Answer(value) => return word.constant(value),
                    Word::Function { target, point } if program.symbols[target].is_trap() => {
                        let make = || trap_thunk(handles.symbols[target]);
                        (point, *traps.entry(target).or_insert_with(make))
                    }
                    Word::Function { target: symbol, point } | Word::TypeInfo { symbol, point } => {
                        (point, handles.symbols[symbol])
                    }
                    Word::TypeInfoRecord { name, point } => {
                        let make = || module.address(type_info_record(handles.symbols[name]), 1);
                        (point, *records.entry(name).or_insert_with(make))
                    }
                };
                module.distance(module.address(global, point), target)
            });
            global.set_constant(word.constant_array(&words.collect_vec()));
            global
        });
        Self { module, globals: globals.collect(), has_records: !records.is_empty() }
    }

    pub fn address(&self, place: Place) -> Value<'m> {
        self.module.address(self.globals[place.block], place.offset)
    }
}

/// The runtime's handler is in another library, at no fixed distance.
fn trap_thunk(handler: Value) -> Value {
    let module = handler.module();
    let thunk =
        module.add_function(&format!("relvt.{}", handler.name()), module.void().function(&[]));
    thunk.add_attributes(&["cold"]);
    let builder = Builder::body(thunk);
    builder.call(handler, &[]);
    builder.unreachable();
    thunk
}

/// `makeTypeInfo` in the shim reads it.
fn type_info_record(name: Value) -> Value {
    let module = name.module();
    let storage =
        module.add_variable("relvt.type_info", module.ptr().array(2), module.pointer_size());
    let record = module.add_variable("relvt.type_info_record", module.int(32).array(2), 4);
    record.set_constant(
        module.int(32).constant_array(&[storage, name].map(|it| module.distance(record, it))),
    );
    record
}
