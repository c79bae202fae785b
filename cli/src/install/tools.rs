//! Finds a Clang and an lld that can load the plugin.

use anyhow::{Context, Result, bail};
use relvt_abi::LLVM_VERSION;
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn clang(name: &str) -> Result<PathBuf> {
    tool("RELVT_CLANG", name, "clang", "clang version ")
}

pub fn lld() -> Result<PathBuf> {
    tool("RELVT_LLD", "ld.lld", "lld", "LLD ")
}

/// Another tool of Clang's own LLVM.
pub fn companion(name: &str) -> Result<PathBuf> {
    let beside = clang("clang")?.canonicalize()?.with_file_name(name);
    let versioned = format!("{name}-{LLVM_VERSION}");
    let package = if name.starts_with("clang") { "clang-tools" } else { "llvm" };
    let found = find(beside).or_else(|| find(&versioned));
    found.with_context(|| {
        format!("cannot find {versioned}\n>>> install it (apt install {package}-{LLVM_VERSION})")
    })
}

/// With no `PATH`, it looks where `execvp` does.
fn find(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
    which::which_in(program, Some(path), env::current_dir().unwrap_or_default()).ok()
}

/// CMake and Meson make static libraries with the first `llvm-ar` that they find, and one from an
/// earlier LLVM cannot read our objects. Distributions keep each version in a directory `llvm-N`.
pub fn outdated_archiver(path: &Path) -> bool {
    let version = |it: &std::ffi::OsStr| it.to_str()?.strip_prefix("llvm-")?.parse::<u32>().ok();
    path.canonicalize().is_ok_and(|it| it.iter().filter_map(version).any(|it| it < LLVM_VERSION))
}

/// Puts links to the right archiver in `directory`, if the system's is outdated.
pub fn shadow_archiver(directory: &Path) {
    if which::which("llvm-ar").is_ok_and(|it| outdated_archiver(&it)) {
        for name in ["llvm-ar", "llvm-ranlib"] {
            if let Ok(tool) = which::which(format!("{name}-{LLVM_VERSION}")) {
                // They may be there already. If they cannot be made, `relvt doctor` says what to
                // do.
                drop(std::os::unix::fs::symlink(tool, directory.join(name)));
            }
        }
    }
}

/// `banner` comes just before the version in the tool's answer to `--version`.
fn tool(variable: &str, name: &str, package: &str, banner: &str) -> Result<PathBuf> {
    let advice =
        format!("install it (apt install {package}-{LLVM_VERSION}), or set {variable} to it");
    let versioned = format!("{name}-{LLVM_VERSION}");
    let path = match env::var_os(variable).filter(|it| !it.is_empty()) {
        Some(chosen) => find(&chosen).with_context(|| {
            format!("{variable} names {}, which cannot be run", chosen.display())
        })?,
        // The name gives the version, which spares each compilation a second process.
        None => match find(&versioned) {
            Some(path) => return Ok(path),
            None => find(name).with_context(|| format!("cannot find {versioned}\n>>> {advice}"))?,
        },
    };
    let found = match major_version(&path, banner)? {
        Some(LLVM_VERSION) => return Ok(path),
        Some(other) => format!("is from LLVM {other}"),
        None => format!("is not {name}"),
    };
    bail!("{} {found}, and relvt needs LLVM {LLVM_VERSION}\n>>> {advice}", path.display())
}

fn major_version(tool: &Path, banner: &str) -> Result<Option<u32>> {
    let output = Command::new(tool).arg("--version").output();
    let output = output.with_context(|| format!("cannot run {}", tool.display()))?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.split_once(banner).and_then(|(_, version)| version.split('.').next()?.parse().ok()))
}
