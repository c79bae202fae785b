//! Lets ccache and sccache see which Clang and which relvt compile a file.
//!
//! A cache knows a compiler by the file that it starts, and `relvt` stays the same when Clang
//! changes. But it also hashes the preprocessor's output, so relvt writes an identity into that. In
//! its direct mode a cache starts nothing at all. It gives that mode up for a source that mentions
//! `__TIME__`, as `lib/relvt/identity.h` does.

use crate::install::{Installation, build_id};
use anyhow::{Context, Result};
use relvt_abi::digest;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::{env, fs};

/// Prints the identity. With this as ccache's `compiler_check`, the direct mode is safe.
pub const QUESTION: &str = "--relvt-identity";

/// It covers what ccache does of a stock compiler: its size and its time.
pub fn identity(clang: &Path) -> Result<String> {
    let file = clang.metadata().with_context(|| format!("cannot read {}", clang.display()))?;
    let real = clang.canonicalize()?;
    let numbers = format!("{} {} {}", build_id(), file.len(), file.mtime());
    Ok(format!("relvt-{:016x}", digest([numbers.as_bytes(), real.as_os_str().as_encoded_bytes()])))
}

/// Empty unless a cache has started this process to preprocess a file.
pub fn flags(
    installation: &Installation,
    clang: &Path,
    arguments: &[OsString],
) -> Result<Vec<OsString>> {
    let is_cache = || {
        let parent = fs::read_link(format!("/proc/{}/exe", parent_id())).unwrap_or_default();
        parent.file_name().is_some_and(|it| it.to_string_lossy().contains("ccache"))
    };
    let is_asked = env::var("CCACHE_COMPILERCHECK").is_ok_and(|it| it.contains(QUESTION));
    if !arguments.iter().any(|it| it == "-E") || is_asked || !is_cache() {
        return Ok(Vec::new());
    }
    let define = format!("-DRELVT_IDENTITY=\"{}\"", identity(clang)?);
    let words =
        [define.into(), "-include".into(), installation.prefix.join("lib/relvt/identity.h").into()];
    // These go straight to the compiler, so that the user's own `-include` stays the first.
    Ok(words.into_iter().flat_map(|it| ["-Xclang".into(), it]).collect())
}
