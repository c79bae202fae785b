//! Writes the records that `runtime/resilient.cpp` reads, for a library and for a client.

mod client;
mod library;
mod records;
mod type_info;

use crate::decide::Decisions;
use crate::llvm::Module;
use crate::lower::Symbols;
use records::Records;

/// `symbols` must leave each symbol's visibility as it is.
pub fn write<'m>(module: Module<'m>, decisions: &Decisions, symbols: Symbols<'_, 'm>) {
    let Decisions { program, exports, bindings, evidence, .. } = decisions;
    let records = Records::new(module, program, symbols);
    let is_client = !bindings.methods.is_empty() || !bindings.tables.is_empty();
    if !exports.classes.is_empty() {
        // Spare code is not marked, so it would call other libraries by their old slots.
        library::write(&records, exports, !is_client);
    }
    if is_client {
        client::write(&records, bindings, evidence.output);
    }
}
