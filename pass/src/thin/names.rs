//! How a plan's modules refer to the program's symbols, and to each other's.

use crate::decide::Decisions;
use crate::llvm::{Linkage, Module, Value};
use relvt_abi::plan::BlockId;
use relvt_abi::program::{self, Symbol};

/// Named after a table, so that it stays the same while other blocks come and go.
pub fn block_symbol(Decisions { program, plan, .. }: &Decisions, block: BlockId) -> String {
    let first = &program.tables[plan.blocks[block].tables[0].0];
    format!("relvt.block.{}", program.symbols[first.symbol].name)
}

/// A declaration that leaves the symbol's visibility as it is.
pub fn declare<'m>(module: Module<'m>, symbol: &Symbol) -> Value<'m> {
    match symbol.is_function() {
        true => module.declare(&symbol.name, module.void().function(&[])),
        false => module.import_variable(&symbol.name, module.int(8).array(0)),
    }
}

/// A declaration that is at a fixed distance from the tables.
pub fn declare_local<'m>(module: Module<'m>, symbol: &Symbol) -> Value<'m> {
    let global = declare(module, symbol);
    match symbol.linkage {
        _ if symbol.is_trap() => {}
        program::Linkage::Local | program::Linkage::Hidden => global.share(Linkage::External),
        program::Linkage::Exported | program::Linkage::Outside => global.protect(),
    }
    global
}
