//! Checks one program: builds it with stock Clang and with relvt, runs both, and compares.

mod compare;
mod recipe;
mod report;

pub use recipe::{Tools, quote};

use crate::model::program::{Program, write_file};
use anyhow::{Context, Result, ensure};
use recipe::{Build, Recipe};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

/// For each command, in the syntax of `timeout`.
const TIME_LIMIT: &str = "120s";

/// Clang rejects some calls through a virtual base that has a non-public path too, and libstdc++
/// crashes in some casts. Such a program has no right output to compare with.
#[derive(Debug)]
pub struct NoOracle;

impl std::fmt::Display for NoOracle {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("the program fails with stock Clang")
    }
}

pub struct Passed {
    pub hierarchies: Vec<report::Hierarchy>,
    /// The casts that only relvt's build answers by the standard.
    pub overruled: BTreeSet<String>,
}

/// Writes the sources, and a script that builds and compares them.
pub fn write(program: &Program, tools: &Tools, directory: &Path) -> Result<()> {
    program.write(directory)?;
    write_file(directory, "check.sh", &Recipe { program, tools }.script())
}

pub fn check(program: &Program, tools: &Tools, directory: &Path) -> Result<Passed> {
    write(program, tools, directory)?;
    let recipe = Recipe { program, tools };
    let stock = build(&recipe, Build::Common, directory)
        .and_then(|()| build_and_run(&recipe, Build::Stock, directory))
        .context(NoOracle)?;
    let relvt = build_and_run(&recipe, Build::Relvt, directory)?;
    let overruled = compare::outputs(&stock, &relvt)?;

    let mut hierarchies = Vec::new();
    for path in recipe.reports() {
        let report = report::read(&directory.join(&path))?;
        ensure!(report.faults.is_empty(), "{path} has faults:\n{}", report.faults.join("\n"));
        hierarchies.extend(report.hierarchies);
    }
    Ok(Passed { hierarchies, overruled })
}

fn build(recipe: &Recipe, which: Build, directory: &Path) -> Result<()> {
    fs::create_dir_all(directory.join(which.directory()))?;
    recipe.commands(which).iter().try_for_each(|words| execute(words, directory).map(drop))
}

fn build_and_run(recipe: &Recipe, which: Build, directory: &Path) -> Result<String> {
    build(recipe, which, directory)?;
    let output = execute(&recipe.run(which), directory)?;
    write_file(&directory.join(which.directory()), "output", &output)?;
    Ok(output)
}

/// Returns the standard output of a command that succeeds.
fn execute(words: &[String], directory: &Path) -> Result<String> {
    let mut command = Command::new("timeout");
    command.args(["--verbose", TIME_LIMIT]).args(words).current_dir(directory);
    let output = command.output().context("cannot run timeout")?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}\nended with {}\n{errors}", quote(words), output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
