//! Writes a plan's definitions into modules of their own.
//!
//! There are three kinds: [`Writer::data`], [`Writer::functions`] and [`Writer::markers`]. ThinLTO
//! takes them as further inputs. Full LTO has all three written into one module, and links that in.

mod casts;
mod data;
mod functions;
mod image;
mod markers;
mod shim;
mod stubs;

pub use image::{Placement, carry_assembly, join};
pub use markers::{LOAD_RELATIVE, LOAD_WIDE, SLOT_LOAD, load_wide};
pub use stubs::{Flavour, define as define_stub, measure};

use crate::llvm::{Constant, Function, GlobalValue, Ir, Linkage, Module};
use relvt_abi::decide::{Decisions, Link};
use relvt_abi::dispatch::{Processor, Stub};
use relvt_abi::emit::{Address, Base, Oracle};
use relvt_abi::marker::Query;
use relvt_abi::program::Linkage::{Hidden, Local};
use relvt_abi::program::SymbolId;
use relvt_abi::symbols::For;
use relvt_lld_hook::decided::Decided;
use std::collections::BTreeSet;

pub struct Writer<'a> {
    pub link: Link<'a>,
    pub decisions: &'a Decisions,
    pub oracle: Oracle<'a>,
    /// Every marker that the link's code has, dead code too.
    pub queries: Vec<Query>,
    /// Those that markers lead to. Full LTO chooses its own, after the optimiser.
    pub stubs: BTreeSet<Stub>,
    /// Whether the optimiser has the tables beside the code, as in full LTO.
    pub sees_tables: bool,
    /// lld compiles a function that names no features for a bare processor, which on RISC-V has no
    /// atomics.
    pub features: Option<String>,
}

/// Whether a module flag says how code is protected or called, and so belongs in relvt's modules.
/// ThinLTO merges a module's flags into each that imports from it, so this leaves out any that objects
/// may differ in, such as the code model.
pub fn is_shared_flag(flag: &str) -> bool {
    let starts =
        ["cf-protection", "branch-", "sign-return", "guarded-control", "indirect_branch", "riscv-"];
    ["PIC Level", "target-abi"].contains(&flag) || starts.iter().any(|it| flag.starts_with(it))
}

/// The same, for a module that nothing imports from.
pub fn is_code_flag(flag: &str) -> bool {
    is_shared_flag(flag) || ["PIE Level", "uwtable", "frame-pointer"].contains(&flag)
}

impl<'a> Writer<'a> {
    pub fn new(decided: &'a Decided, queries: Vec<Query>, features: Option<String>) -> Self {
        let (link, decisions) = (decided.link(), &decided.decisions);
        let (oracle, stubs) = (Oracle::new(link, decisions), BTreeSet::new());
        Self { link, decisions, oracle, queries, stubs, sees_tables: false, features }
    }

    fn address<'m>(&self, ir: Ir<'m>, Address { base, offset }: &Address) -> Constant<'m> {
        let base = match *base {
            Base::Zero => None,
            Base::Plt(function) if Processor::needs_forwarders(&ir.triple()) => {
                let name = For::Forward.of(&self.link.program.symbols[function].name);
                Some(*self.declare(ir, &Base::Code(name)))
            }
            Base::Plt(_) => Some(self.declare(ir, base).dso_local_equivalent()),
            _ => Some(*self.declare(ir, base)),
        };
        ir.address(base, *offset)
    }

    pub fn declare<'m>(&self, ir: Ir<'m>, base: &Base) -> GlobalValue<'m> {
        let [code, data] = [ir.void().function(&[], false), ir.int(8).array(0)];
        let symbol = |id: SymbolId| {
            let symbol = &self.link.program.symbols[id];
            (
                symbol.replaced_as.as_ref().unwrap_or(&symbol.name),
                if symbol.is_function() { code } else { data },
            )
        };
        let (name, ty) = match base {
            Base::Near(id) | Base::Far(id) | Base::Plt(id) => symbol(*id),
            Base::Data(name) | Base::Import(name) | Base::WeakImport(name) => (name, data),
            Base::Code(name) => (name, code),
            Base::Zero => unreachable!("a number has no symbol"),
        };
        let (is_new, global) = (ir.global(name).is_none(), ir.declare(name, ty));
        match base {
            // Or lld would export an inline function that it could leave out until now.
            Base::Near(id)
                if is_new && matches!(self.link.program.symbols[*id].linkage, Local | Hidden) =>
            {
                global.set_hidden(Linkage::LLVMExternalLinkage)
            }
            Base::Near(_) => global.set_dso_local(true),
            Base::Data(_) | Base::Code(_) if is_new => {
                global.set_hidden(Linkage::LLVMExternalLinkage)
            }
            Base::WeakImport(_) if is_new => global.set_linkage(Linkage::LLVMExternalWeakLinkage),
            _ => {}
        }
        // Or the program's functions would lose it.
        if is_new
            && ty == code
            && !Processor::needs_named_addresses(&ir.triple(), crate::llvm::version())
        {
            global.set_unnamed_addr(true);
        }
        global
    }

    /// Adds what of the shim the module's functions call, and readies them all for the target.
    pub fn complete(&self, module: &mut Module) {
        shim::link_readers(module);
        module.edit(|ir| {
            ir.functions()
                .filter(|it| !it.is_declaration())
                .for_each(|it| suit_target(ir, it, self.features.as_deref()))
        });
    }
}

pub fn suit_target<'m>(ir: Ir<'m>, function: Function<'m>, features: Option<&str>) {
    const LANDING_PADS: &str = "branch-target-enforcement";
    if let Some(features) =
        features.filter(|it| !it.is_empty() && function.text_attribute("target-features").is_none())
    {
        function.set_text_attribute("target-features", features);
    }
    if ir.flags(|it| it == LANDING_PADS).iter().any(|it| it.elements()[2].integer() != Some(0)) {
        function.set_text_attribute(LANDING_PADS, "");
    }
}
