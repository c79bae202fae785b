//! Finds the plugin, `ld.relvt`, and a Clang and an lld that can load the plugin.

use anyhow::{Context, Result, bail, ensure};
use relvt_abi::LLVM_VERSION;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, os::unix};

pub const LINKER: &str = "ld.relvt";
const PLUGIN: &str = "librelvt.so";

pub fn plugin() -> Result<PathBuf> {
    let path = env::current_exe()?.with_file_name(PLUGIN);
    ensure!(path.exists(), "{} is missing\n>>> run 'cargo build --release'", path.display());
    Ok(path)
}

/// `ld.relvt` is a link to this program, made here if only the program was copied.
pub fn linker() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let path = program.with_file_name(LINKER);
    if !path.exists() {
        let made = unix::fs::symlink(program.file_name().unwrap_or_default(), &path);
        if !path.exists() {
            made.with_context(|| format!("cannot create {}", path.display()))?;
        }
    }
    Ok(path)
}

pub fn clang(name: &str) -> Result<PathBuf> {
    tool("RELVT_CLANG", name, "clang version ")
}

pub fn lld() -> Result<PathBuf> {
    tool("RELVT_LLD", "ld.lld", "LLD ")
}

/// `banner` comes just before the version in the tool's answer to `--version`.
fn tool(variable: &str, name: &str, banner: &str) -> Result<PathBuf> {
    let versioned = format!("{name}-{LLVM_VERSION}");
    let path = match env::var_os(variable).filter(|it| !it.is_empty()) {
        Some(chosen) => which::which(&chosen).ok().with_context(|| {
            format!("{variable} names {}, which cannot be run", chosen.display())
        })?,
        // The name gives the version, which spares each compilation a second process.
        None => match which::which(&versioned) {
            Ok(path) => return Ok(path),
            Err(_) => which::which(name).ok().with_context(|| {
                format!(
                    "cannot find {versioned}\n>>> install LLVM {LLVM_VERSION}, or set {variable}"
                )
            })?,
        },
    };
    let found = match major_version(&path, banner)? {
        Some(LLVM_VERSION) => return Ok(path),
        Some(other) => format!("is from LLVM {other}"),
        None => format!("is not {name}"),
    };
    bail!(
        "{} {found}, and relvt needs LLVM {LLVM_VERSION}\n>>> install {versioned}, or set {variable} to it",
        path.display()
    )
}

fn major_version(tool: &Path, banner: &str) -> Result<Option<u32>> {
    let output = Command::new(tool).arg("--version").output();
    let output = output.with_context(|| format!("cannot run {}", tool.display()))?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.split_once(banner).and_then(|(_, version)| version.split('.').next()?.parse().ok()))
}
