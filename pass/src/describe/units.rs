//! Reads the facts that marking stored in each object.

use crate::llvm::Ir;
use relvt_abi::program::Program;
use relvt_abi::symbols::metadata::UNITS;
use relvt_abi::wire;

pub fn read(ir: Ir, program: &mut Program) {
    let mut classes = wire::Classes::default();
    for tuple in ir.named_metadata(UNITS) {
        let (first, id) = (tuple.first_text().unwrap_or_default(), program.units.next_idx());
        let mut read = || {
            let unit = wire::decode_unit(first)?;
            for &text in &tuple.elements()[1..] {
                program.define(classes.decode(text.text().unwrap_or_default())?, [id]);
            }
            Ok(unit)
        };
        let unit = read().unwrap_or_else(|error| wire::unreadable_unit(first, &error));
        program.units.push(unit);
    }
}
