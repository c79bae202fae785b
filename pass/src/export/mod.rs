//! Runs as a compilation ends, and readies the object for a link with ThinLTO.
//!
//! There the plan comes as modules of its own, so the object must let them take over its tables and
//! its reads. An object for full LTO needs only the first, in case the link has thin ones too.
//! Either still works in a link that has no plan.

mod reads;
mod tables;
mod vtts;

pub use tables::{forget_copies, restore};

use crate::collect;
use crate::llvm::{Linkage, Module, Value};
use crate::lower::Baseline;
use crate::mark::UNITS;
use anyhow::Result;
use relvt_abi::fragment::{self, Fragment};
use relvt_abi::marker::{THIN_OBJECT, digest};
use relvt_abi::wire;
use serde::{Deserialize, Serialize};

/// Named metadata, from marking until the compilation ends: the `Object`, as JSON.
const PENDING: &str = "relvt.object";

#[derive(Serialize, Deserialize)]
pub struct Object {
    /// Tells this file's internal classes and symbols from those of other files. Most edits leave
    /// it as it is, or they would change the plan and so spoil ThinLTO's cache.
    pub id: u64,
    /// Whether the id covers a symbol that no other object of a link can define.
    unique: bool,
    pub thin: bool,
}

impl Object {
    pub fn new(module: Module, thin: bool, macros: u64, files: u64) -> Self {
        let strong = |it: &Value| {
            !it.is_declaration()
                && it.linkage() == Linkage::External
                && !it.name_starts_with("llvm.")
        };
        let symbol = module.globals().filter(strong).map(Value::name).min();

        // Without such a symbol, only the code itself can tell two files of one name apart.
        let code = if symbol.is_none() || !thin { files } else { 0 }.to_le_bytes();
        let source = module.source();
        let pieces = [
            source.as_bytes(),
            symbol.as_deref().unwrap_or_default().as_bytes(),
            &macros.to_le_bytes(),
            &code,
        ];
        Self { id: digest(pieces), unique: symbol.is_some(), thin }
    }

    pub fn leave_in(&self, module: Module) -> Result<()> {
        module.add_named_metadata(PENDING, &[serde_json::to_string(self)?]);
        Ok(())
    }
}

pub fn run(module: Module) -> Result<bool> {
    let [pending] = module.named_metadata(PENDING)[..] else { return Ok(false) };
    let object: Object = serde_json::from_str(pending.elements()[0].text().unwrap_or_default())?;
    module.erase_named_metadata(PENDING);
    // LLVM makes the same suffix when it shares an internal symbol, so tools know to ignore it.
    let suffix = format!(".llvm.{}", object.id);
    tables::open(module, (object.thin || object.unique).then_some(&suffix), object.thin);
    if object.thin {
        let fragment = Fragment { vtts: vtts::list(module, &suffix), ..describe(module) };
        module.erase_named_metadata(UNITS); // Or every importer would get a copy.
        vtts::mark(module, &suffix);
        reads::defer(module);
        let bytes = wire::encode_fragment(&fragment);
        let stored = module.add_bytes(&bytes);
        stored.rename(fragment::SYMBOL);
        stored.set_section("llvm.metadata"); // Which is never emitted.
        for name in [THIN_OBJECT, &format!("{}{}", fragment::TAG, digest([&*bytes]))] {
            module.add_variable(name, module.int(8), 1).share(Linkage::Replaceable { kept: true });
        }
    }
    Ok(true)
}

pub fn describe(module: Module) -> Fragment {
    let (mut program, handles) = collect::run(module);
    for (symbol, global) in program.symbols.iter_mut().zip(&handles.symbols) {
        symbol.root = collect::stays_by_itself(*global);
    }
    tables::doubt_fixed(module, &handles, &mut program);
    Fragment { program, features: Baseline::of(module).0, vtts: Vec::new() }
}
