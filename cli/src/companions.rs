//! The tools that CMake looks for beside `relvt-c++`, under its prefix `relvt-`.
//!
//! Each runs the tool of Clang's own LLVM. An older `llvm-ar` could not read the objects. Where
//! that LLVM has no archiver, GNU's serves: it stores what it cannot read.

use crate::install::{CC, CXX, Installation, tools};
use anyhow::{Context, Result};
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

pub const NAMES: [&str; 3] = ["relvt-clang-scan-deps", "relvt-llvm-ar", "relvt-llvm-ranlib"];

pub fn run(name: &str, arguments: &[OsString]) -> Result<ExitCode> {
    let name = name.trim_start_matches("relvt-");
    let gnu = || which::which(name.strip_prefix("llvm-")?).ok();
    let tool = tools::companion(name).or_else(|error| gnu().ok_or(error))?;
    let (mut command, mut previous) = (Command::new(&tool), None);
    for argument in arguments {
        // The scanner finds Clang's own headers from the path of the compiler.
        let compiler = [(CXX, "clang++"), (CC, "clang")]
            .into_iter()
            .find(|(it, _)| Path::new(argument).ends_with(it));
        match compiler.filter(|_| previous.is_some_and(|it| it == "--")) {
            Some((_, clang)) => command.arg(tools::clang(clang, &Installation::prepare()?)?.path),
            None => command.arg(argument),
        };
        previous = Some(argument);
    }
    Err(command.exec()).with_context(|| format!("cannot run {}", tool.display()))
}
