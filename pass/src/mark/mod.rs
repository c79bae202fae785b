//! Runs on each source file before any optimisation, while the IR still has Clang's exact shapes.
//!
//! It stores the file's facts in the module, labels each vtable with its classes, and turns each
//! read of a vtable into a call of a marker, which the optimiser cannot confuse with another.

mod casts;
mod checks;
mod facts;
mod markers;
mod object;
mod omit;
mod reads;
mod tables;

pub use checks::{TYPE_TEST, names_type};
pub use markers::{fold, unmark};
pub use object::Object;
pub use reads::TYPE_TESTS;

use crate::llvm::{Ir, Linkage};
use anyhow::Result;
use relvt_abi::marker::Marker;
use relvt_abi::symbols::{metadata::UNITS, stamp};

/// Leaves alone a module that the front end did not see, or that is marked already.
pub fn run(ir: Ir) -> Result<bool> {
    let Some((mut facts, object, type_ids)) = facts::take(ir)? else { return Ok(false) };
    if !ir.globals().all(|it| it.name_is_utf8()) {
        facts.refuse("a symbol whose name is not UTF-8");
    }
    if facts.has_type_tests {
        checks::split_checked_loads(ir, &mut facts);
        let tested = reads::remove_type_tests(ir, &mut facts);
        let type_infos = tables::label(ir, &mut facts, &type_ids);
        // An object that keeps the link standard needs no markers.
        if facts.unit.unsupported.is_none() {
            casts::mark(ir, &mut facts, &type_infos);
            reads::mark(ir, &mut facts, &type_ids, tested);
            checks::vouch_for_checks(ir);
        }
        // A type_info may have to be made, and ThinLTO gives no later chance to tell the callers.
        if let Some(marker) = ir.function(&Marker::TypeInfo.symbol()).filter(|_| object.thin) {
            marker.remove_attribute("memory");
            marker.remove_attribute("nosync");
        }
        // It comes with type tests, and would clash with that of a file built for elimination.
        ir.set_flags(ir.flags(|it| it != "Virtual Function Elim"));
    }
    ir.add_named_metadata(UNITS, ir.tuple(&facts.encode()));
    object.leave_in(ir);
    ir.add_variable(&stamp(&ir.source()), ir.int(8).zero()).set_hidden(Linkage::LLVMWeakAnyLinkage);
    Ok(true)
}
