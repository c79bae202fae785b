//! Adds the shim, from `runtime/`, to the modules that need it.
//!
//! It was built for any processor with the same pointer size, so it must lose all that names one.

use crate::llvm::{self, Linkage, Module};
use relvt_abi::emit::ShimFile;
use relvt_abi::symbols::shim::BUILD;
use rustc_hash::FxHashSet;

/// Gives the module its own copy of each reader of tables that it calls, to be inlined.
pub fn link_readers(module: &mut Module) {
    let is_called = module
        .edit(|ir| ir.functions().any(|it| it.is_declaration() && it.name_starts_with("relvt_")));
    let names = if is_called {
        link(module, "tables", Linkage::LLVMLinkOnceODRLinkage)
    } else {
        FxHashSet::default()
    };
    module.edit(|ir| {
        names
            .iter()
            .filter_map(|it| ir.global(it))
            .for_each(|it| it.set_linkage(Linkage::LLVMInternalLinkage))
    });
}

pub fn link_support(module: &mut Module, file: ShimFile) {
    let name = match file {
        ShimFile::TypeInfo => "type_info",
        ShimFile::Stop => "stop",
        ShimFile::Audit => "audit",
        ShimFile::Resilient => "resilient",
        ShimFile::Shared => "shared",
        ShimFile::Product => "product",
        ShimFile::Demand => "demand",
    };
    link(module, name, Linkage::LLVMExternalLinkage);
    module.edit(|ir| _ = ir.function(BUILD).inspect(|it| ir.preserve_most(it.value())));
}

/// Returns the names of the file's functions.
fn link(module: &mut Module, name: &str, linkage: Linkage) -> FxHashSet<String> {
    let [wide, narrow] = llvm::shim(name);
    let bitcode = if module.edit(|ir| ir.pointer_size()) == 8 { wide } else { narrow };
    let mut file = module.parse(bitcode, false).expect("this LLVM built it");
    let names = file.edit(|ir| {
        for name in ["target-cpu", "target-features", "tune-cpu"] {
            ir.functions().for_each(|it| it.remove_text_attribute(name));
        }
        let defined = ir.functions().filter(|it| it.is_defined() && !it.is_local());
        defined.inspect(|it| it.set_hidden(linkage)).map(|it| it.name()).collect()
    });
    module.link(file);
    names
}
