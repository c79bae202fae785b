//! What the plugin asks of the Clang or lld that has loaded it.

use super::bridge::{self, Hooks, Step};
use super::{Function, Ir, Module};
use anyhow::{Context, Result, ensure};
use libloading::os::unix::Library;
use llvm_sys::core::LLVMGetGlobalParent;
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

/// The steps return whether they changed anything. None may panic, because LLVM is their caller.
pub trait Plugin {
    fn run(step: Step, module: &mut Module) -> bool;
    /// Runs on each function, wherever LLVM combines its instructions.
    fn peephole<'m>(ir: Ir<'m>, function: Function<'m>) -> bool;
    fn loaded_twice();
}

/// `llvm::PassPluginLibraryInfo`. An LLVM before 22 reads all but its last field.
#[repr(C)]
pub struct PluginInfo {
    api: u32,
    name: *const c_char,
    version: *const c_char,
    register: extern "C" fn(*mut c_void),
    #[cfg(not(feature = "llvm-19"))]
    before_code_generation: *const c_void,
}

impl PluginInfo {
    pub fn new<P: Plugin>() -> Self {
        load();
        Self {
            api: PLUGIN_API,
            name: c"relvt".as_ptr(),
            version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
            register: register::<P>,
            #[cfg(not(feature = "llvm-19"))]
            before_code_generation: std::ptr::null(),
        }
    }
}

/// `-fplugin` calls nothing in the library that it loads.
#[cfg(feature = "llvm-19")]
#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = load;

extern "C" fn load() {
    static START: Once = Once::new();
    START.call_once(|| {
        // The caller may be any LLVM, so the bridge cannot be used to clean up.
        if let Err(error) = check_version().and_then(|()| load_frontend()) {
            eprintln!("relvt: error: {error:#}");
            std::process::exit(1);
        }
    });
}

fn check_version() -> Result<()> {
    let (host, mut major) = (Library::this(), 0);
    // SAFETY: every LLVM that has this function gives it this type.
    let get = unsafe { host.get::<extern "C" fn(&mut u32, &mut u32, &mut u32)>(b"LLVMGetVersion") };
    if let Ok(get) = get {
        get(&mut major, &mut 0, &mut 0);
    }
    let found =
        if major == 0 { "an LLVM older than 16".to_owned() } else { format!("LLVM {major}") };
    ensure!(
        major == LLVM_VERSION,
        "this plugin is for LLVM {LLVM_VERSION}, but was loaded into {found}\n>>> use Clang and lld {LLVM_VERSION}"
    );
    Ok(())
}

fn is_in_clang() -> bool {
    // SAFETY: the symbol is only looked for, and never used.
    unsafe { Library::this().get::<*const c_void>(SIGN_OF_CLANG) }.is_ok()
}

/// Loading the front end registers it with Clang.
fn load_frontend() -> Result<()> {
    if is_in_clang() {
        let mut file = std::fs::File::from(memfd_create("relvt-frontend", MemfdFlags::CLOEXEC)?);
        file.write_all(FRONTEND)?;
        // The file stays open: the loader would take another library of the same path for this one.
        let path = format!("/proc/self/fd/{}", file.into_raw_fd());
        // SAFETY: the library is our own, and its one constructor adds an entry to Clang's registry.
        unsafe { Library::new(path) }
            .context("cannot load the front end into this Clang")?
            .into_raw();
    }
    Ok(())
}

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
    bridge::relvt_remove_temporary_files();
    // SAFETY: this takes any status. It runs no destructor, as it must not while LLVM's threads run.
    unsafe { libc::_exit(status) }
}
