//! Adds the shim, from `runtime/`, to a link that needs it.

use crate::llvm::{Builder, Linkage, Module, Value};
use std::cell::OnceCell;

/// Placeholders for the bounds of the converted tables, which are known only at the end.
pub const TABLES_START: &str = "relvt_tables_start";
pub const TABLES_END: &str = "relvt_tables_end";

/// The bitcode of one file of the shim, for a module's pointer size.
macro_rules! bitcode {
    ($module:expr, $name:literal) => {
        match $module.pointer_size() {
            8 => &include_bytes!(concat!(env!("OUT_DIR"), "/", $name, "64.bc"))[..],
            _ => &include_bytes!(concat!(env!("OUT_DIR"), "/", $name, "32.bc"))[..],
        }
    };
}

pub struct Shim<'m> {
    module: Module<'m>,
    linked: OnceCell<()>,
}

impl<'m> Shim<'m> {
    pub fn new(module: Module<'m>) -> Self {
        Self { module, linked: OnceCell::new() }
    }

    /// A function of `tables.cpp`. The optimiser removes those that nothing asked for.
    pub fn function(&self, name: &str) -> Value<'m> {
        let module = self.module;
        self.linked.get_or_init(|| {
            module.link_portable(bitcode!(module, "tables"));
            // In a static link, LTO may have made the runtime's own vtables internal.
            let runtime = module
                .variables()
                .filter(|it| it.is_local() && it.name_starts_with("_ZTVN10__cxxabiv1"));
            let runtime: Vec<Value> = runtime.collect();
            runtime.iter().for_each(|it| it.set_linkage(Linkage::External));
            module.link_portable(bitcode!(module, "type_info"));
            runtime.iter().for_each(|it| it.set_linkage(Linkage::Internal));
        });
        module.function(name).expect("the shim defines it")
    }

    /// Keeps a function for use after the optimiser has run.
    pub fn keep(&self, name: &str) {
        self.module.keep(&[self.function(name)]);
    }
}

pub fn link_audit(module: Module) {
    module.link_portable(bitcode!(module, "audit"));
}

pub fn link_resilient(module: Module) {
    module.link_portable(bitcode!(module, "resilient"));
}

/// What `mprotect` may need its memory aligned to.
pub fn largest_page(module: Module) -> u32 {
    if module.triple().starts_with("aarch64") { 1 << 16 } else { 1 << 12 }
}

/// Makes the functions that stand in slots with nothing to call.
pub struct Stops<'m> {
    module: Module<'m>,
    stop: OnceCell<Value<'m>>,
}

impl<'m> Stops<'m> {
    pub fn new(module: Module<'m>) -> Self {
        Self { module, stop: OnceCell::new() }
    }

    /// It prints the three pieces, and aborts.
    pub fn function(&self, before: &str, name: &str, after: &str) -> Value<'m> {
        let module = self.module;
        let stop = *self.stop.get_or_init(|| {
            module.link_portable(bitcode!(module, "stop"));
            module.function("relvt_stop").expect("the shim defines it")
        });
        let function = module.add_function("relvt.stop", module.void().function(&[]));
        function.add_attributes(&["cold", "minsize", "optsize", "nounwind"]);
        let builder = Builder::body(function);
        let texts = [before, name, after].map(|it| module.add_string(it));
        texts.iter().for_each(|it| it.allow_merging());
        builder.call(stop, &texts).add_attributes(&["noinline"]);
        builder.unreachable();
        function
    }
}
