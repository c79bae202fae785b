//! Where LLVM's tools may be, and which version each is from.

use crate::evidence::Dynamic;
use itertools::Itertools;
use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

/// The versions of LLVM that relvt can be built for. One build may serve fewer.
pub const VERSIONS: RangeInclusive<u32> = 18..=22;

/// With this variable set, the plugin ends its host as soon as it has loaded. It prints
/// [`PROBE_ANSWER`] and the version first.
pub const PROBE: &str = "RELVT_PROBE";
pub const PROBE_ANSWER: &str = "relvt has loaded into LLVM ";

/// The version of the shared `libLLVM` that a program runs on. This starts no process, so each
/// compilation can afford it. A script or a statically linked tool has none.
pub fn shared_version(program: &Path) -> Option<u32> {
    let needed = Dynamic::of_file(program).ok()?.needed;
    needed.iter().find_map(|it| version_in_soname(it.to_str()?))
}

fn version_in_soname(name: &str) -> Option<u32> {
    let rest = name.strip_prefix("libLLVM-").or(name.strip_prefix("libLLVM.so."))?;
    rest.split('.').next()?.parse().ok()
}

/// Each copy of a tool such as `clang++`, in the order of the `PATH`. Within one directory the
/// newest version comes first. Those that only an `llvm-config` knows of come last.
pub fn candidates(name: &str) -> impl Iterator<Item = PathBuf> {
    let configured = on_path("llvm-config").filter_map(move |program| {
        let answer = Command::new(program).arg("--bindir").output().ok()?.stdout;
        executable(Path::new(String::from_utf8(answer).ok()?.trim_end()).join(name))
    });
    on_path(name).chain(configured)
}

/// The `PATH`, or with none the places where `execvp` looks.
pub fn search_path() -> OsString {
    env::var_os("PATH").unwrap_or_else(|| "/usr/bin:/bin".into())
}

fn on_path(name: &str) -> impl Iterator<Item = PathBuf> {
    let path = search_path();
    let versioned = VERSIONS.rev().map(move |it| format!("{name}-{it}"));
    let names = versioned.chain(iter::once(name.to_owned()));
    let places = env::split_paths(&path).collect_vec().into_iter().cartesian_product(names);
    places
        .filter_map(|(directory, name)| executable(std::path::absolute(directory.join(name)).ok()?))
}

fn executable(path: PathBuf) -> Option<PathBuf> {
    which::which(path).ok()
}

/// The tool of that name in the directory where `program` really is.
pub fn beside(program: &Path, name: &str) -> Option<PathBuf> {
    executable(program.canonicalize().ok()?.with_file_name(name))
}

/// As in "18, 19 or 22".
pub fn list(versions: &[u32]) -> String {
    match versions {
        [others @ .., last] if !others.is_empty() => {
            format!("{} or {last}", others.iter().join(", "))
        }
        _ => versions.iter().join(""),
    }
}

/// What to do about a toolchain whose version is not among those that this build serves.
pub fn remedy(version: u32, served: &[u32]) -> String {
    let other = format!("use Clang and lld {}", list(served));
    match VERSIONS.contains(&version) {
        true => format!(
            "install relvt's package for LLVM {version}, build relvt with --features llvm-{version}, \
             or {other}"
        ),
        false => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_soname_give_the_version() {
        let names = ["libLLVM-14.so.1", "libLLVM.so.22.1", "libLLVM.so", "libLLVMCore.so.22"];
        assert_eq!(names.map(version_in_soname), [Some(14), Some(22), None, None]);
    }

    #[test]
    fn versions_are_listed_as_in_a_sentence() {
        assert_eq!([list(&[22]), list(&[18, 19, 22])], ["22", "18, 19 or 22"]);
    }
}
