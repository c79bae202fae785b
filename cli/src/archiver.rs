//! Lets a build make static libraries with an `llvm-ar` that is older than the compiler.
//!
//! An old `llvm-ar` refuses bitcode that it cannot read, where GNU `ar` only leaves it out of an
//! index that lld does not use. Make and Autotools run GNU `ar`, and CMake normally finds
//! `relvt-llvm-ar`. Where Meson or CMake has taken an old one, the objects are made *fat*: ELF
//! files, which any archiver reads, with the bitcode in a section.

use crate::install::tools;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

const FAT: &[&str] = &["-ffat-lto-objects", "-Wl,--fat-lto-objects"];

/// `version` is the compiler's.
pub fn flags(version: u32, arguments: &[OsString]) -> &'static [&'static str] {
    let is_old = |archiver: Option<PathBuf>| {
        let found = archiver.and_then(|it| tools::examine(&it, "LLVM version ").ok()?);
        found.is_some_and(|it| it.version < version)
    };
    let mentions = |text: &str| arguments.iter().any(|it| it.to_string_lossy().contains(text));
    if Path::new("meson-private").is_dir() && is_old(which::which("llvm-ar").ok()) {
        // Meson keeps the objects of `libNAME.a` in `libNAME.a.p`. The others can stay as they are.
        if mentions(".a.p/") { FAT } else { &FAT[1..] }
    } else if mentions("CMakeFiles/") && is_old(llvm_ar_of_cmake()) {
        FAT
    } else {
        &[]
    }
}

fn llvm_ar_of_cmake() -> Option<PathBuf> {
    let here = env::current_dir().ok()?;
    let cache =
        here.ancestors().find_map(|it| fs::read_to_string(it.join("CMakeCache.txt")).ok())?;
    let archiver = cache.lines().find_map(|it| it.strip_prefix("CMAKE_AR:FILEPATH="))?;
    archiver.contains("/llvm-ar").then(|| archiver.into())
}
