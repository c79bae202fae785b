//! Checks one program: builds it with stock Clang and with relvt, runs both, and compares.
//! Then it reads what relvt says it converted.

mod compare;
mod fates;
mod recipe;
mod report;

pub use recipe::{Tools, quote};

use crate::model::program::{Fate, Lto, Program, write_file};
use anyhow::{Context, Result, ensure};
use recipe::{Build, Recipe, Words};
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
    /// What its links had to make of at least one class.
    pub fates: BTreeSet<(Lto, Fate)>,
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

    let hierarchies = check_links(&recipe, directory)?;
    let in_product = program.product.as_ref().map_or(&[][..], |it| &it.expected);
    fates::check_product(in_product, &hierarchies)?;
    execute_all(&recipe.product_checks(), directory)?;

    let upgrade = recipe.upgrade();
    if !upgrade.is_empty() {
        execute_all(&upgrade, directory)
            .and_then(|()| compare::outputs(&stock, &run(&recipe, Build::Relvt, directory)?))
            .and_then(|_| check_links(&recipe, directory))
            .context("with the next version of each resilient library")?;
    }
    let fates = recipe.relvt_links().flat_map(|link| {
        let sure = link.expected.iter().chain(in_product).filter(|it| it.has_table);
        sure.map(|it| (program.lto(link.module), it.fate))
    });
    Ok(Passed { hierarchies, overruled, fates: fates.collect() })
}

/// Returns the hierarchies of all the reports.
fn check_links(recipe: &Recipe, directory: &Path) -> Result<Vec<report::Hierarchy>> {
    let mut hierarchies = Vec::new();
    for link in recipe.relvt_links() {
        let path = recipe.report(link);
        let report = report::read(&directory.join(&path))?;
        ensure!(report.faults.is_empty(), "{path} has faults:\n{}", report.faults.join("\n"));
        let schema = recipe.schema(link).map(|it| {
            fs::read_to_string(directory.join(&it)).with_context(|| format!("cannot read {it}"))
        });
        let schema = schema.transpose()?.unwrap_or_default();
        fates::check(&link.expected, &report, &schema).context(path)?;
        hierarchies.extend(report.hierarchies);
    }
    Ok(hierarchies)
}

fn build(recipe: &Recipe, which: Build, directory: &Path) -> Result<()> {
    fs::create_dir_all(directory.join(which.directory()))?;
    execute_all(&recipe.commands(which), directory)
}

fn build_and_run(recipe: &Recipe, which: Build, directory: &Path) -> Result<String> {
    build(recipe, which, directory)?;
    run(recipe, which, directory)
}

fn run(recipe: &Recipe, which: Build, directory: &Path) -> Result<String> {
    let output = execute(&recipe.run(which), directory)?;
    write_file(&directory.join(which.directory()), "output", &output)?;
    Ok(output)
}

fn execute_all(commands: &[Words], directory: &Path) -> Result<()> {
    commands.iter().try_for_each(|words| execute(words, directory).map(drop))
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
