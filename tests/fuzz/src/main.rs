//! A differential test of relvt. A seed gives a C++ program with no undefined behaviour, which must
//! print the same when built with relvt as with stock Clang and plain `-flto`. Its links must also
//! convert every class that their placement and options allow.

mod campaign;
mod check;
mod generate;
mod model;
mod scale;

use anyhow::{Context, Result, ensure};
use campaign::Campaign;
use check::Tools;
use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Generates C++ programs, and compares their relvt and stock builds
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    mode: Option<Mode>,
    /// The seeds to check: A..B, which leaves out B, or a count
    #[arg(long, default_value = "100", value_parser = parse_seeds)]
    seeds: Range<u64>,
    /// Make every program a product: several modules, linked with a contract
    #[arg(long)]
    products: bool,
    /// How many programs to check at once; 0 is one for each core
    #[arg(long, default_value_t = 0)]
    jobs: usize,
    /// Keep each program and its builds in DIR/seed-N, replacing that directory
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    #[command(flatten)]
    tools: ToolOptions,
}

#[derive(Subcommand)]
enum Mode {
    /// Writes one seed's program, with a script that checks it
    Write {
        seed: u64,
        directory: PathBuf,
        /// Write the program that the seed gives under --products
        #[arg(long)]
        products: bool,
        #[command(flatten)]
        tools: ToolOptions,
    },
    /// Writes a large program, for timing links
    Scale {
        #[arg(long, default_value_t = 2000, value_parser = positive())]
        classes: usize,
        #[arg(long, value_enum, default_value = "one")]
        shape: scale::Shape,
        /// How many sources share the classes
        #[arg(long, default_value_t = 8, value_parser = positive())]
        files: usize,
        directory: PathBuf,
    },
}

#[derive(Args)]
struct ToolOptions {
    /// The relvt to test [default: target/release/relvt of the workspace]
    #[arg(long, env = "RELVT", value_name = "PATH")]
    relvt: Option<PathBuf>,
    /// Flags for every compilation and link of both builds
    #[arg(long, allow_hyphen_values = true)]
    flags: Option<String>,
    /// Flags for relvt's links, such as -Wl,--relvt-audit
    #[arg(long, allow_hyphen_values = true, value_name = "FLAGS")]
    link_flags: Option<String>,
    /// The command that runs a program, such as 'qemu-aarch64 -L /usr/aarch64-linux-gnu'
    #[arg(long, value_name = "COMMAND")]
    exec: Option<String>,
}

impl ToolOptions {
    fn resolve(self) -> Result<Tools> {
        let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
        let built = workspace.context("the crate has no workspace")?.join("target/release/relvt");
        // The commands run in another directory.
        let relvt = std::path::absolute(self.relvt.unwrap_or(built))?;
        let split = |text: Option<String>| {
            let text = text.unwrap_or_default();
            shlex::split(&text).with_context(|| format!("unbalanced quotes in: {text}"))
        };
        Ok(Tools {
            relvt: relvt.to_str().context("the path of relvt is not UTF-8")?.to_owned(),
            flags: split(self.flags)?,
            link_flags: split(self.link_flags)?,
            exec: split(self.exec)?,
        })
    }
}

fn positive() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..)
}

fn parse_seeds(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").unwrap_or(("0", text));
    let seeds = start.parse()?..end.parse()?;
    ensure!(!seeds.is_empty(), "the range is empty");
    Ok(seeds)
}

fn main() -> Result<ExitCode> {
    let Cli { mode, seeds, products, jobs, keep, tools } = Cli::parse();
    match mode {
        Some(Mode::Write { seed, directory, products, tools }) => {
            let tools = tools.resolve()?;
            check::write(&generate::program(seed, tools.audits(), products), &tools, &directory)?;
        }
        Some(Mode::Scale { classes, shape, files, directory }) => {
            scale::write(classes, shape, files, &directory)?;
        }
        None => {
            let tools = tools.resolve()?;
            ensure!(
                Path::new(&tools.relvt).is_file(),
                "there is no relvt at {}\n>>> run cargo build --release, or set RELVT",
                tools.relvt
            );
            if !(Campaign { seeds, products, jobs, keep, tools }).run()? {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}
