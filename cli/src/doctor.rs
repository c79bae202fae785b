//! `relvt doctor`: checks each tool, then builds and runs a small program.

use crate::install::{CXX, Installation, tools};
use anyhow::{Context, Result, ensure};
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::toolchain::list;
use relvt_lld_hook::verify::verify;
use std::path::Path;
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
    let shown = |it: tools::Tool| format!("{} (LLVM {})", it.path.display(), it.version);
    let checks = match Installation::examine() {
        Ok(installation) => {
            let plugin =
                format!("{}, for LLVM {}", installation.plugin().display(), list(tools::SERVED));
            let mut checks = vec![
                ("compiler", tools::clang("clang++", &installation).map(shown)),
                ("linker", tools::lld(None).map(shown)),
                ("plugin", Ok(plugin)),
            ];
            if checks.iter().all(|it| it.1.is_ok()) {
                checks.push(("test program", try_program(&installation.commands.join(CXX))));
            }
            checks
        }
        Err(error) => vec![("plugin", Err(error))],
    };
    let lines = checks.iter().map(|(name, outcome)| match outcome {
        Ok(detail) => format!("ok      {name}: {detail}\n"),
        Err(error) => format!("FAILED  {name}: {error:#}\n"),
    });
    (lines.collect(), checks.iter().all(|it| it.1.is_ok()))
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
