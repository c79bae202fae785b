//! Finds the installations of LLVM to build for.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const VERSIONS: [u32; 5] = [18, 19, 20, 21, 22];

pub struct Toolchain {
    pub version: u32,
    pub clang: PathBuf,
    pub headers: PathBuf,
    /// Clang's answer to `--version`.
    pub banner: String,
}

/// Those that the features name, or with no feature all that have their headers. Oldest first.
pub fn find() -> Vec<Toolchain> {
    let is_named = |it: &u32| env::var_os(format!("CARGO_FEATURE_LLVM_{it}")).is_some();
    let named: Vec<u32> = VERSIONS.into_iter().filter(is_named).collect();
    if !named.is_empty() {
        return named.into_iter().map(|it| of_version(it).unwrap_or_else(|| missing(it))).collect();
    }
    let found: Vec<_> = VERSIONS.into_iter().filter_map(of_version).collect();
    if found.is_empty() { missing(VERSIONS[VERSIONS.len() - 1]) } else { found }
}

fn missing(version: u32) -> ! {
    panic!(
        "cannot find the headers of LLVM and Clang {version}\n\
         >>> apt install clang-{version} lld-{version} llvm-{version}-dev libclang-{version}-dev g++\n\
         >>> or conda install clangxx={version} lld={version} llvmdev={version} clangdev={version}\n\
         >>> or set LLVM_SYS_{version}1_PREFIX to LLVM's directory"
    )
}

fn of_version(version: u32) -> Option<Toolchain> {
    let variable = format!("LLVM_SYS_{version}1_PREFIX");
    println!("cargo::rerun-if-env-changed={variable}");
    if let Some(prefix) = env::var_os(&variable) {
        let found = examine(&Path::new(&prefix).join("bin/llvm-config"), version);
        assert!(found.is_some(), "{variable} has no LLVM {version} with Clang and its headers");
        return found;
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let names = [format!("llvm-config-{version}"), "llvm-config".to_owned()];
    let mut programs =
        env::split_paths(&path).flat_map(|it| names.clone().map(|name| it.join(name)));
    programs.find_map(|it| examine(&it, version))
}

fn examine(llvm_config: &Path, version: u32) -> Option<Toolchain> {
    let answer = Command::new(llvm_config).args(["--version", "--bindir", "--includedir"]).output();
    let answer = String::from_utf8(answer.ok()?.stdout).ok()?;
    let [number, programs, headers] = answer.lines().collect::<Vec<_>>()[..] else { return None };
    let (clang, headers) = (Path::new(programs).join("clang++"), PathBuf::from(headers));
    let is_whole =
        ["llvm/IR/Module.h", "clang/AST/Decl.h"].iter().all(|it| headers.join(it).exists());
    (number.starts_with(&format!("{version}.")) && is_whole && clang.exists()).then(|| {
        println!("cargo::rerun-if-changed={}", clang.display());
        Toolchain { version, banner: run(Command::new(&clang).arg("--version")), clang, headers }
    })
}

pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
