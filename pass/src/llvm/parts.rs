//! Asks the host for its version of LLVM, and loads the C++ that was built for that.

use super::bridge::Bridge;
use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use relvt_lld_hook::toolchain::{PROBE, PROBE_ANSWER, list, remedy};
use rustix::fs::{MemfdFlags, memfd_create};
use std::ffi::c_void;
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::sync::LazyLock;

/// `clang::ASTConsumer`'s vtable, which lld lacks.
const SIGN_OF_CLANG: &[u8] = b"_ZTVN5clang11ASTConsumerE";

struct Parts {
    version: u32,
    bridge: &'static [u8],
    front_end: &'static [u8],
    /// The bitcode of each file in `runtime/`, for 64-bit and for 32-bit pointers.
    shim: &'static [(&'static str, [&'static [u8]; 2])],
}

static ALL: &[Parts] = include!(concat!(env!("OUT_DIR"), "/parts.rs"));

pub(super) struct Loaded {
    parts: &'static Parts,
    pub bridge: Bridge,
}

pub(super) static LOADED: LazyLock<Loaded> = LazyLock::new(|| match load() {
    Ok(loaded) if std::env::var_os(PROBE).is_some() => {
        println!("{PROBE_ANSWER}{}.", loaded.parts.version);
        // SAFETY: this takes any status.
        unsafe { libc::_exit(0) }
    }
    Ok(loaded) => loaded,
    // The caller may be any LLVM, so the bridge cannot be used to clean up.
    Err(error) => {
        eprintln!("relvt: error: {error:#}");
        std::process::exit(1)
    }
});

/// The major version of the host's LLVM.
pub fn version() -> u32 {
    LOADED.parts.version
}

pub fn shim(name: &str) -> [&'static [u8]; 2] {
    LOADED.parts.shim.iter().find(|it| it.0 == name).expect("build.rs lists each file").1
}

pub(super) fn is_in_clang() -> bool {
    // SAFETY: the symbol is only looked for, and never used.
    unsafe { Library::this().get::<*const c_void>(SIGN_OF_CLANG) }.is_ok()
}

fn load() -> Result<Loaded> {
    let mut version = 0;
    // SAFETY: it only writes the three numbers.
    unsafe { llvm_sys::core::LLVMGetVersion(&mut version, &mut 0, &mut 0) };
    let parts = ALL.iter().find(|it| it.version == version).with_context(|| {
        let served = ALL.iter().map(|it| it.version).collect_vec();
        let (names, remedy) = (list(&served), remedy(version, &served));
        format!("this plugin is for LLVM {names}, but was loaded into LLVM {version}\n>>> {remedy}")
    })?;
    let bridge = Bridge::of(open("relvt-bridge", parts.bridge, "LLVM")?)?;
    // Loading the front end registers it with Clang.
    if is_in_clang() {
        open("relvt-frontend", parts.front_end, "Clang")?;
    }
    Ok(Loaded { parts, bridge })
}

/// Every symbol is bound now, Clang's private ones too. One that is missing must stop the
/// compilation before it starts, and not crash it halfway.
fn open(name: &str, bytes: &[u8], provider: &str) -> Result<&'static Library> {
    let mut file = std::fs::File::from(memfd_create(name, MemfdFlags::CLOEXEC)?);
    file.write_all(bytes)?;
    // The file stays open: the loader would take another library of the same path for this one.
    let path = format!("/proc/self/fd/{}", file.into_raw_fd());
    // SAFETY: the library is our own, and its constructors only add to LLVM's registries.
    let library = unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
        let cause = error.to_string().replace(&format!("{path}: "), "");
        anyhow!(
            "this build of {provider} lacks something that relvt needs: {cause}\n\
             >>> use one that has all its symbols in shared libraries, as Debian's and conda-forge's do"
        )
    })?;
    Ok(Box::leak(Box::new(library)))
}
