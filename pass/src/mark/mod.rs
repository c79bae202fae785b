//! Runs on each source file before any optimisation, while the IR still has Clang's exact shapes.
//!
//! It stores the file's facts in the module, labels each vtable with its classes, and turns each
//! read of a vtable into a call of a marker, which the optimiser cannot confuse with another.

mod casts;
mod facts;
mod markers;
mod omit;
mod reads;
mod report;
mod tables;

pub use facts::class_of_type_id;
pub use markers::{fold, unmark};
pub use reads::TYPE_TESTS;

use crate::llvm::{Linkage, Module};
use anyhow::Result;
use facts::Facts;
use relvt_abi::marker::{Marker, stamp};

/// Named metadata: a tuple for each source file, of its `Unit` and then each `Class`, as JSON.
/// LLVM keeps equal strings once, so a class costs the link nothing for each file that repeats it.
pub const UNITS: &str = "relvt.units";

/// On each vtable: its `Label`, as JSON.
pub const LABEL: &str = "relvt.table";

/// Leaves alone a module that the front end did not see, or that is marked already.
pub fn run(module: Module) -> Result<bool> {
    let Some(mut facts) = Facts::take(module)? else { return Ok(false) };
    if module.globals().any(|it| str::from_utf8(it.name_bytes()).is_err()) {
        facts.refuse("a symbol whose name is not UTF-8");
    }
    if facts.has_type_tests {
        let tested = reads::remove_type_tests(module, &mut facts);
        let type_infos = tables::label(module, &mut facts);
        // An object that keeps the link standard needs no markers, and no link could answer them.
        if facts.unit.unsupported.is_none() {
            casts::mark(module, &mut facts, &type_infos);
            reads::mark(module, &mut facts, tested);
        }
        // A type_info may have to be made, and ThinLTO gives no later chance to tell the callers.
        if let Some(marker) =
            module.function(&Marker::TypeInfo.symbol()).filter(|_| facts.object.thin)
        {
            marker.remove_attribute("memory");
            marker.remove_attribute("nosync");
        }
        // It comes with type tests, and would clash with that of a file built for elimination.
        module.set_flags(module.flags_where(|it| it != "Virtual Function Elim"));
    }
    facts.store(module)?;
    module
        .add_variable(&stamp(&module.source()), module.int(8), 1)
        .share(Linkage::Replaceable { kept: true });
    Ok(true)
}
