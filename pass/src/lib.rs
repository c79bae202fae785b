//! The plugin that Clang and lld load. Each folder is one step of the pipeline.
//!
//! `docs/contributing.md` lists them in order. A folder uses only those before it.

mod apply;
mod describe;
mod diagnostics;
mod emit;
mod export;
mod link;
mod llvm;
mod mark;
mod prepare;
mod standard;

use diagnostics::guard;
use llvm::{Function, Ir, Module, Plugin, PluginInfo, Step};

struct Relvt;

impl Plugin for Relvt {
    fn run(step: Step, module: &mut Module) -> bool {
        guard(|| match step {
            Step::StartObject => module.edit(mark::run),
            Step::FinishObject => export::run(module),
            Step::FinishNative => Ok(module.edit(mark::unmark)),
            Step::BeforeLink => link::before(module).map(|()| true),
            Step::StartLink => link::start(module).map(|()| true),
            Step::FinishLink => link::finish(module).map(|()| true),
            Step::FinishThinBackend => link::finish_thin_backend(module),
            Step::StartThinBackend => link::start_thin_backend(module).map(|()| true),
        })
    }

    fn peephole<'m>(ir: Ir<'m>, function: Function<'m>) -> bool {
        guard(|| Ok(mark::fold(ir, function)))
    }

    fn loaded_twice() {
        static TOLD: std::sync::Once = std::sync::Once::new();
        let message =
            "the plugin is loaded twice, and runs once\n>>> pass relvt's flags only one way";
        TOLD.call_once(|| diagnostics::warn(message));
    }
}

/// LLVM's function returns the structure, whose size depends on the version. The caller passes the
/// place for it, on x86-64 as the first argument and on AArch64 in `x8`.
#[allow(unsafe_code, reason = "LLVM looks for this name, and no other symbol has it")]
#[unsafe(export_name = "llvmGetPassPluginInfo")]
#[unsafe(naked)]
unsafe extern "C" fn plugin_info() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!("jmp {}", sym PluginInfo::write::<Relvt>);
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!("mov x0, x8", "b {}", sym PluginInfo::write::<Relvt>);
}
