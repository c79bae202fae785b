//! Lets Meson make static libraries with an `llvm-ar` that is older than the compiler.
//!
//! An old `llvm-ar` refuses bitcode that it cannot read, where GNU `ar` only leaves it out of an
//! index that lld does not use. Make and Autotools run GNU `ar`, and CMake can be led to the right
//! `llvm-ar`. Meson takes the first on the `PATH`. So there the objects of a static library are
//! *fat*: ELF files, which any archiver reads, with the bitcode in a section.

use crate::install::tools;
use std::ffi::OsString;
use std::path::Path;

/// `version` is the compiler's.
pub fn flags(version: u32, arguments: &[OsString]) -> Option<&'static str> {
    if !Path::new("meson-private").is_dir() || !is_outdated(version) {
        return None;
    }
    // Meson keeps the objects of `libNAME.a` in `libNAME.a.p`.
    let output = arguments.iter().skip_while(|it| *it != "-o").nth(1).map(Path::new);
    let folder = output.and_then(Path::parent).map(|it| it.as_os_str().as_encoded_bytes());
    match folder.is_some_and(|it| it.ends_with(b".a.p")) {
        true => Some("-ffat-lto-objects"),
        false => Some("-Wl,--fat-lto-objects"),
    }
}

/// Whether the first `llvm-ar` on the `PATH` is from an LLVM before `version`.
fn is_outdated(version: u32) -> bool {
    let found = which::which("llvm-ar").ok();
    found
        .and_then(|it| tools::version_of(&it, "LLVM version ").ok()?)
        .is_some_and(|it| it < version)
}
