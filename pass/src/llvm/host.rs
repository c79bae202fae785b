//! The plugin's entry point, and what it asks of the Clang or lld that loaded it.

use super::bridge::{self, Hooks};
use super::{Module, Value};
use crate::diagnostics::{guard, warn};
use anyhow::{Context, Result, bail};
use libloading::os::unix::Library;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use relvt_abi::LLVM_VERSION;
use rustix::fs::{MemfdFlags, memfd_create};
use std::ffi::{c_char, c_void};
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::sync::Once;

const PLUGIN_API: u32 = if LLVM_VERSION < 22 { 1 } else { 2 };
const FRONTEND: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/frontend.so"));
/// `clang::ASTConsumer`'s vtable, which lld lacks.
const SIGN_OF_CLANG: &[u8] = b"_ZTVN5clang11ASTConsumerE";

/// `llvm::PassPluginLibraryInfo`
#[repr(C)]
pub struct PluginInfo {
    api: u32,
    name: *const c_char,
    version: *const c_char,
    register: extern "C" fn(*mut c_void),
    #[cfg(not(feature = "llvm-19"))]
    before_code_generation: *const c_void,
}

/// `-fplugin` calls nothing in the library that it loads.
#[cfg(feature = "llvm-19")]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = start;

extern "C" fn start() {
    static START: Once = Once::new();
    START.call_once(|| {
        // The caller may be any LLVM, so the bridge cannot be used to clean up.
        if let Err(error) = check_version().and_then(|()| load_frontend()) {
            eprintln!("relvt: error: {error:#}");
            std::process::exit(1);
        }
    });
}

#[unsafe(export_name = "llvmGetPassPluginInfo")]
extern "C" fn plugin_info() -> PluginInfo {
    start();
    PluginInfo {
        api: PLUGIN_API,
        name: c"relvt".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register,
        #[cfg(not(feature = "llvm-19"))]
        before_code_generation: std::ptr::null(),
    }
}

fn check_version() -> Result<()> {
    type GetVersion = extern "C" fn(&mut u32, &mut u32, &mut u32);
    let host = Library::this();
    let found = match ffi!(host.get::<GetVersion>(b"LLVMGetVersion")) {
        Ok(get) => {
            let mut major = 0;
            get(&mut major, &mut 0, &mut 0);
            if major == LLVM_VERSION {
                return Ok(());
            }
            format!("LLVM {major}")
        }
        Err(_) => "an LLVM older than 16".to_owned(),
    };
    bail!(
        "this plugin is for LLVM {LLVM_VERSION}, but was loaded into {found}\n\
         >>> use Clang and lld {LLVM_VERSION}"
    )
}

fn is_in_clang() -> bool {
    ffi!(Library::this().get::<*const c_void>(SIGN_OF_CLANG)).is_ok()
}

/// Loading the front end registers it with Clang.
fn load_frontend() -> Result<()> {
    if !is_in_clang() {
        return Ok(());
    }
    let mut file = std::fs::File::from(memfd_create("relvt-frontend", MemfdFlags::CLOEXEC)?);
    file.write_all(FRONTEND)?;
    // The file stays open: the loader would take another library of the same path for this one.
    let path = format!("/proc/self/fd/{}", file.into_raw_fd());
    ffi!(Library::new(path)).context("cannot load the front end into this Clang")?.into_raw();
    Ok(())
}

extern "C" fn register(builder: *mut c_void) {
    extern "C" fn mark(module: LLVMModuleRef) -> bool {
        guard(|| crate::mark::run(Module::of(module)))
    }
    extern "C" fn fold(function: LLVMValueRef) -> bool {
        guard(|| Ok(crate::mark::fold(Value::of(function))))
    }
    extern "C" fn hold_unused(module: LLVMModuleRef) -> bool {
        guard(|| crate::link::hold_unused(Module::of(module)).map(|()| true))
    }
    extern "C" fn link(module: LLVMModuleRef) -> bool {
        guard(|| crate::link::convert(Module::of(module)).map(|()| true))
    }
    extern "C" fn seal(module: LLVMModuleRef) -> bool {
        guard(|| crate::link::finish(Module::of(module)).map(|()| true))
    }
    extern "C" fn finish_object(module: LLVMModuleRef) -> bool {
        guard(|| crate::export::run(Module::of(module)))
    }
    extern "C" fn finish_native(module: LLVMModuleRef) -> bool {
        guard(|| Ok(crate::mark::unmark(Module::of(module))))
    }
    extern "C" fn thin_backend(module: LLVMModuleRef) -> bool {
        guard(|| crate::link::start_thin_backend(Module::of(module)).map(|()| true))
    }
    if !ffi!(bridge::relvt_register(
        builder,
        is_in_clang(),
        &Hooks { mark, fold, finish_object, finish_native, hold_unused, link, seal, thin_backend }
    )) {
        static TOLD: Once = Once::new();
        TOLD.call_once(|| {
            warn("the plugin is loaded twice, and runs once\n>>> pass relvt's flags only one way");
        });
    }
}

/// Ends the host, without the partial output that it has written.
pub fn exit(status: i32) -> ! {
    ffi!(bridge::relvt_remove_temporary_files());
    // LLVM's destructors must not run while its other threads do.
    ffi!(libc::_exit(status))
}
