//! `relvt doctor`: checks each tool, then builds and runs a small program.

use crate::install::{CXX, Installation, tools};
use anyhow::{Context, Result, ensure};
use relvt_abi::LLVM_VERSION;
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::verify::verify;
use std::path::{Path, PathBuf};
use std::process::Command;

const PROGRAM: &str = "#include <typeinfo>
struct Shape { virtual int sides() { return 0; } };
struct Square : Shape { int sides() override { return 4; } };
int main() {
  Shape *volatile shapes[] = {new Shape, new Square};
  Shape *plain = shapes[0], *square = shapes[1];
  return plain->sides() + square->sides() != 4 || typeid(*square) != typeid(Square);
}
";

/// Also says whether all is well.
pub fn run() -> (String, bool) {
    let installation = Installation::examine();
    let path = |found: Result<PathBuf>| found.map(|it| it.display().to_string());
    let mut checks =
        vec![("compiler", path(tools::clang("clang++"))), ("linker", path(tools::lld()))];
    match installation {
        Ok(installation) => {
            checks.push(("plugin", path(Ok(installation.plugin()))));
            if checks.iter().all(|it| it.1.is_ok()) {
                checks.push(("test program", try_program(&installation.commands.join(CXX))));
            }
        }
        Err(error) => checks.push(("plugin", Err(error))),
    }
    let lines = checks.iter().map(|(name, outcome)| match outcome {
        Ok(detail) => format!("ok      {name}: {detail}\n"),
        Err(error) => format!("FAILED  {name}: {error:#}\n"),
    });
    let outdated = which::which("llvm-ar").ok().filter(|it| tools::outdated_archiver(it));
    let note = outdated.map(|it| {
        format!(
            "note    archiver: {} is too old to make static libraries of these objects\n\
             >>> give Meson AR=llvm-ar-{LLVM_VERSION}, and CMake \
             -DCMAKE_AR=/usr/bin/llvm-ar-{LLVM_VERSION} \
             -DCMAKE_RANLIB=/usr/bin/llvm-ranlib-{LLVM_VERSION}\n",
            it.display()
        )
    });
    (lines.chain(note).collect(), checks.iter().all(|it| it.1.is_ok()))
}

fn try_program(driver: &Path) -> Result<String> {
    let directory = tempfile::tempdir()?;
    let (source, program) = (directory.path().join("test.cpp"), directory.path().join("test"));
    std::fs::write(&source, PROGRAM)?;
    let built = Command::new(driver).arg("-O2").arg(source).arg("-o").arg(&program).output()?;
    let messages = String::from_utf8_lossy(&built.stderr);
    let lacks_library = ["file not found", "unable to find library", "cannot open crt"]
        .iter()
        .any(|it| messages.contains(it));
    let advice = if lacks_library { ">>> install the C++ library: apt install g++" } else { "" };
    ensure!(built.status.success(), "it does not build\n{messages}{advice}");
    let verified = verify(&Linked::open(&program)?)?;
    ensure!(
        verified.tables.is_some(),
        "nothing converted\n{}",
        String::from_utf8_lossy(&built.stderr)
    );
    let status = Command::new(&program).status().context("cannot run it")?;
    ensure!(
        status.success(),
        "it ends with {status}\n>>> this is a bug in relvt; please report it"
    );
    Ok("builds, converts and runs".to_owned())
}
