//! Writes the records that `runtime/resilient.cpp` reads, for a library and for a client.

mod client;
mod library;
mod records;
mod type_info;

use crate::decide::Decisions;
use crate::llvm::Module;
use crate::lower::Symbols;
use records::Records;

pub use library::read_spares;

/// `symbols` must leave each symbol's visibility as it is.
pub fn write<'m>(module: Module<'m>, decisions: &Decisions, symbols: Symbols<'_, 'm>) {
    let Decisions { program, exports, bindings, .. } = decisions;
    let records = Records::new(module, program, symbols);
    if !exports.classes.is_empty() {
        library::write(&records, exports);
    }
    if !bindings.is_empty() {
        client::write(&records, bindings);
    }
}
