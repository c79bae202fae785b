//! What the plugin asks of the Clang or lld that has loaded it.

use super::bridge::{self, Hooks, Step};
use super::parts::{LOADED, is_in_clang, version};
use super::{Function, Ir, Module};
use llvm_sys::core::LLVMGetGlobalParent;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

/// The steps return whether they changed anything. None may panic, because LLVM is their caller.
pub trait Plugin {
    fn run(step: Step, module: &mut Module) -> bool;
    /// Runs on each function, wherever LLVM combines its instructions.
    fn peephole<'m>(ir: Ir<'m>, function: Function<'m>) -> bool;
    fn loaded_twice();
}

/// `llvm::PassPluginLibraryInfo`. Since LLVM 22 one more pointer follows these fields.
#[repr(C)]
pub struct PluginInfo {
    api: u32,
    name: *const c_char,
    version: *const c_char,
    register: extern "C" fn(*mut c_void),
}

impl PluginInfo {
    /// # Safety
    /// `place` must have room for this structure as the host's LLVM declares it.
    pub unsafe extern "C" fn write<P: Plugin>(place: *mut Self) -> *mut Self {
        let has_callback = version() >= 22;
        let info = Self {
            api: if has_callback { 2 } else { 1 },
            name: c"relvt".as_ptr(),
            version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
            register: register::<P>,
        };
        // SAFETY: the caller vouches for the room.
        unsafe {
            place.write(info);
            has_callback.then(|| place.add(1).cast::<*const c_void>().write(std::ptr::null()));
        }
        place
    }
}

/// `-fplugin` calls nothing in the library that it loads.
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn load() {
        LazyLock::force(&LOADED);
    }
    load
};

extern "C" fn register<P: Plugin>(builder: *mut c_void) {
    extern "C" fn module<P: Plugin>(step: Step, raw: LLVMModuleRef) -> bool {
        // SAFETY: a module pass has the module to itself until it returns.
        P::run(step, &mut unsafe { Module::borrowed(raw) })
    }
    extern "C" fn peephole<P: Plugin>(raw: LLVMValueRef) -> bool {
        // SAFETY: LLVM gives a function, and runs the passes of one module on one thread.
        unsafe {
            Module::borrowed(LLVMGetGlobalParent(raw))
                .edit(|ir| P::peephole(ir, Function::new(raw)))
        }
    }
    let hooks = Hooks { module: module::<P>, peephole: peephole::<P> };
    // SAFETY: LLVM gives a `PassBuilder`, and the bridge copies the hooks.
    if !unsafe { bridge::relvt_register(builder, is_in_clang(), &hooks) } {
        P::loaded_twice();
    }
}

/// Ends the host, without the partial output that it has written.
pub fn exit(status: i32) -> ! {
    // SAFETY: it takes no arguments.
    unsafe { bridge::relvt_remove_temporary_files() };
    // SAFETY: this takes any status. It runs no destructor, as it must not while LLVM's threads run.
    unsafe { libc::_exit(status) }
}
