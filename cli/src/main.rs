//! The `relvt` command. Under the name `ld.relvt`, it is the linker.

mod abi;
mod driver;
mod installation;
mod link_options;
mod linker;
mod report;
mod size;
mod table;
mod why;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand};
use driver::Language;
use relvt_abi::report::Report;
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::verify::{Verified, verify};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Relative, relocation-free vtables for C++ programs built with Clang and lld.
#[derive(Parser)]
#[command(
    name = "relvt",
    version,
    after_help = "For the link options, run 'ld.relvt --relvt-help'."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Compile or link C++: takes the arguments of clang++
    #[command(name = "c++")]
    Cxx,
    /// Compile or link C: takes the arguments of clang
    Cc,
    /// Print the flags for a build system that keeps its own compiler
    Flags(Flags),
    /// Print a report from -Wl,--relvt-report=FILE, and what to change to gain more
    Report {
        file: PathBuf,
        /// List every hierarchy, not only the largest
        #[arg(long)]
        all: bool,
    },
    /// Explain the verdict on one class in a report
    Why { file: PathBuf, class: String },
    /// Show the relocations, dirty pages and sections of an ELF file, or compare two
    Size {
        binary: PathBuf,
        other: Option<PathBuf>,
        #[arg(long)]
        json: bool,
    },
    /// Check the converted vtables of a linked file
    Verify { binary: PathBuf },
    /// Inspect libraries that were linked with -Wl,--relvt-resilient
    #[command(subcommand)]
    Abi(Abi),
}

#[derive(Subcommand)]
enum Abi {
    /// List a library's resilient classes and their virtual functions
    Show { library: PathBuf },
    /// List the changes between two versions; exits with 0 if all are safe, 1 if not, 2 on an error
    Diff { old: PathBuf, new: PathBuf },
}

#[derive(Args)]
#[group(required = true)]
struct Flags {
    /// The flags for compiling
    #[arg(long)]
    compile: bool,
    /// The flags for linking
    #[arg(long)]
    link: bool,
}

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        // `relvt report | head` is no fault.
        if error.downcast_ref().is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::BrokenPipe)
        {
            return ExitCode::SUCCESS;
        }
        complain(&error, 1)
    })
}

fn complain(error: &anyhow::Error, status: u8) -> ExitCode {
    eprintln!("relvt: error: {error:#}");
    ExitCode::from(status)
}

fn run() -> Result<ExitCode> {
    // The compiler's and linker's arguments are theirs, `--help` and `--` included.
    let arguments: Vec<OsString> = std::env::args_os().collect();
    match &arguments[..] {
        [name, rest @ ..] if Path::new(name).ends_with(installation::LINKER) => {
            return linker::run(rest);
        }
        [_, word, rest @ ..] if word == "c++" => return driver::run(Language::Cxx, rest),
        [_, word, rest @ ..] if word == "cc" => return driver::run(Language::C, rest),
        _ => {}
    }
    let mut status = ExitCode::SUCCESS;
    let text = match Cli::parse().command {
        Command::Cxx | Command::Cc => unreachable!("handled above"),
        Command::Flags(Flags { compile, link }) => driver::flags_text(compile, link)?,
        Command::Report { file, all } => report::render(&read_report(&file)?, all),
        Command::Why { file, class } => why::render(&read_report(&file)?, &class)?,
        Command::Size { binary, other, json } => size::render(&binary, other.as_deref(), json)?,
        Command::Verify { binary } => describe_verified(&binary)?,
        Command::Abi(Abi::Show { library }) => abi::show(&library)?,
        Command::Abi(Abi::Diff { old, new }) => match abi::compare(&old, &new) {
            Ok((text, safe)) => {
                status = ExitCode::from(u8::from(!safe));
                text
            }
            Err(error) => return Ok(complain(&error, 2)),
        },
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(status)
}

fn read_report(file: &Path) -> Result<Report> {
    Report::parse(&relvt_lld_hook::text::read(file)?).with_context(|| file.display().to_string())
}

fn describe_verified(binary: &Path) -> Result<String> {
    let name = binary.display();
    let checked = "are read-only and need no relocation";
    Ok(match verify(&Linked::open(binary)?).with_context(|| name.to_string())? {
        Verified::NoTables => format!("{name}: no converted vtables\n"),
        Verified::Tables { bytes, slots: Some(slots) } => {
            format!(
                "{name}: ok: {bytes} bytes of vtables {checked}; all {slots} slots lead into code\n"
            )
        }
        Verified::Tables { bytes, slots: None } => format!(
            "{name}: ok: {bytes} bytes of vtables {checked}; slots not checked: the file is stripped of {}\n",
            relvt_abi::slot_map::SECTION
        ),
    })
}
