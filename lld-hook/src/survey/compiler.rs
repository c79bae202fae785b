//! Asks Clang where it looks for the files that it adds to a link.
//!
//! The linker's parent is normally the Clang that wrote its command line. Given the same arguments
//! and `-print-search-dirs`, it answers for the same target, sysroot, GCC and configuration files,
//! and does nothing else. The user's `-L` directories are not in the answer.

use crate::arguments::{Arguments, Id};
use crate::toolchain;
use anyhow::{Context, Result};
use bstr::ByteSlice;
use object::Architecture;
use relvt_abi::demand::Kernel;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const QUESTION: &str = "-print-search-dirs";

/// The targets that relvt supports, by the emulation that Clang names for each.
const TARGETS: [(&str, &str, Architecture); 5] = [
    ("elf_x86_64", "x86_64-linux-gnu", Architecture::X86_64),
    ("elf_i386", "i686-linux-gnu", Architecture::I386),
    ("aarch64linux", "aarch64-linux-gnu", Architecture::Aarch64),
    ("armelf_linux_eabi", "arm-linux-gnueabihf", Architecture::Arm),
    ("elf64lriscv", "riscv64-linux-gnu", Architecture::Riscv64),
];

pub(super) fn emulation(architecture: Architecture) -> Option<&'static str> {
    TARGETS.iter().find(|(.., it)| *it == architecture).map(|(name, ..)| *name)
}

pub(super) fn kernel(emulation: &OsStr) -> Option<Kernel> {
    Some(match TARGETS.iter().find(|(name, ..)| emulation == *name)?.2 {
        Architecture::X86_64 => Kernel::X86_64,
        Architecture::I386 => Kernel::I386,
        Architecture::Aarch64 => Kernel::AArch64,
        Architecture::Arm => Kernel::Arm,
        Architecture::Riscv64 => Kernel::RiscV64,
        _ => return None,
    })
}

pub(super) struct Directories {
    /// Clang's own files: `PREFIX/lib/clang/22`.
    pub resources: PathBuf,
    /// Those of `-B` come first. Clang looks in them for start files too.
    pub programs: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
}

pub(super) fn directories(arguments: &Arguments, linker: &Path) -> Result<Directories> {
    // One that is not installed does not start, so normally a single Clang runs.
    let mut compilers = parent().into_iter().chain(stand_ins(arguments, linker));
    let answer = compilers.find_map(|mut clang| parse(&clang.output().ok()?.stdout));
    answer.context("no Clang says which files are the runtime; set RELVT_CLANG to one")
}

/// The program, the name that it was started by, and its arguments.
fn parent_clang() -> Option<(PathBuf, OsString, Vec<OsString>)> {
    let process = Path::new("/proc").join(parent_id().to_string());
    let program = fs::read_link(process.join("exe")).ok().filter(|it| is_clang(it))?;
    let line = fs::read(process.join("cmdline")).ok()?;
    let mut words = line.strip_suffix(&[0])?.split_str(&[0]).map(OsStr::from_bytes);
    Some((program, words.next()?.to_owned(), words.map(OsStr::to_owned).collect()))
}

/// The Clang that has started this process, if one has.
pub fn parent_compiler() -> Option<PathBuf> {
    parent_clang().map(|(program, ..)| program)
}

/// With its response files read, if they can be read again.
pub(super) fn parent_arguments() -> Option<Vec<OsString>> {
    let (.., words) = parent_clang()?;
    let expanded = Arguments::expand_again(words.clone());
    Some(expanded.map_or(words, |all| all.0.iter().flat_map(|it| it.words()).collect()))
}

fn parent() -> Option<Command> {
    // Its name can hold its target, and says which configuration files it reads.
    let (program, name, words) = parent_clang()?;
    Arguments::expand_again(words.clone()).ok()?;
    let mut clang = Command::new(program);
    clang.arg0(name).arg(QUESTION).args(words);
    Some(clang)
}

/// `clang`, `clang++-22` or `aarch64-linux-gnu-clang`. Any other parent, such as `make`, must not
/// be started again.
fn is_clang(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || "-.".contains(it));
    matches!(unversioned.rsplit('-').next(), Some("clang" | "clang++"))
}

/// For a link that something else started: the Clang of this LLVM, told what the link says.
fn stand_ins(arguments: &Arguments, linker: &Path) -> impl Iterator<Item = Command> {
    let chosen = env::var_os("RELVT_CLANG").filter(|it| !it.is_empty());
    let programs = chosen.map(PathBuf::from).into_iter().chain(toolchain::beside(linker, "clang"));
    let programs = programs.chain(toolchain::candidates("clang"));
    let emulation = arguments.value(Id::Emulation).unwrap_or_default();
    let target = TARGETS.iter().find(|(name, ..)| emulation == *name);
    programs.map(move |program| {
        let mut clang = Command::new(program);
        clang.arg(QUESTION).args(target.map(|(_, triple, _)| format!("--target={triple}")));
        clang.args(
            arguments.value(Id::Sysroot).into_iter().flat_map(|it| ["--sysroot".as_ref(), it]),
        );
        clang
    })
}

fn parse(answer: &[u8]) -> Option<Directories> {
    let list = |label: &str| {
        let line = answer.lines().find_map(|it| it.strip_prefix(label.as_bytes()))?;
        Some(env::split_paths(OsStr::from_bytes(line)).filter(|it| it != Path::new("")))
    };
    let mut libraries = list("libraries: =")?;
    let resources = libraries.next()?;
    Some(Directories {
        resources,
        programs: list("programs: =")?.collect(),
        libraries: libraries.collect(),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_driver_passes_for_clang() {
        let is_clang = |name: &&str| super::is_clang(name.as_ref());
        assert!(
            ["/bin/clang", "clang++-22", "clang-22.1", "arm-none-eabi-clang"].iter().all(is_clang)
        );
        assert!(
            !["/clang/sh", "clang-tidy-22", "clangd", "run-clang.py", "make"].iter().any(is_clang)
        );
    }
}
