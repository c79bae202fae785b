//! The `relvt` command. Under its other names, it is the linker or a compiler.

mod abi;
mod archiver;
mod caches;
mod commands;
mod companions;
mod doctor;
mod driver;
mod install;
mod link_options;
mod linker;
mod product;
mod report;
mod reports;
mod size;
mod table;
mod verify;
mod why;

use anyhow::{Context, Result};
use clap::Parser;
use commands::{Abi, Cli, Command, Flags};
use driver::Language;
use relvt_abi::product::contract::Contract;
use relvt_abi::report::Report;
use relvt_lld_hook::toolchain::PROBE;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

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
    // A script called `clang++` may well start relvt. That must not pass for a compiler, or relvt
    // would start it again without end.
    anyhow::ensure!(std::env::var_os(PROBE).is_none(), "this tool leads back to relvt");
    // The compiler's and linker's arguments are theirs, `--help` and `--` included.
    let arguments: Vec<OsString> = std::env::args_os().collect();
    match &arguments[..] {
        [name, rest @ ..] if Path::new(name).ends_with(install::LINKER) => {
            // Here a closed pipe is a fault: it must not pass a failed link off as a good one.
            return Ok(linker::run(rest).unwrap_or_else(|error| complain(&error, 1)));
        }
        [name, rest @ ..] if Path::new(name).ends_with(install::CXX) => {
            return driver::run(Language::Cxx, rest);
        }
        [name, rest @ ..] if Path::new(name).ends_with(install::CC) => {
            return driver::run(Language::C, rest);
        }
        [_, word] if word == caches::QUESTION => {
            return driver::run(Language::Cxx, &arguments[1..]);
        }
        [_, word, rest @ ..] if word == "c++" => return driver::run(Language::Cxx, rest),
        [_, word, rest @ ..] if word == "cc" => return driver::run(Language::C, rest),
        [name, rest @ ..] => {
            if let Some(tool) =
                companions::NAMES.into_iter().find(|it| Path::new(name).ends_with(it))
            {
                return companions::run(tool, rest);
            }
        }
        [] => {}
    }
    let mut status = ExitCode::SUCCESS;
    let text = match Cli::parse().command {
        Command::Cxx | Command::Cc => unreachable!("handled above"),
        Command::Flags(Flags { compile, link }) => driver::flags_text(compile, link)?,
        Command::Doctor => {
            let (text, healthy) = doctor::run();
            status = ExitCode::from(u8::from(!healthy));
            text
        }
        Command::Prefix => format!("{}\n", install::Installation::prepare()?.prefix.display()),
        Command::Report { file, all } if file.is_dir() => {
            report::build::render(&reports::read_all(&file)?, all)
        }
        Command::Report { file, all } => report::render(&reports::read(&file)?, all),
        Command::Product(given) => product::run(&given)?,
        Command::Why { file, class } => explain(&file, &class)?,
        Command::Size { binary, other, json, budget } => {
            let (text, overruns) = size::render(&binary, other.as_deref(), json, &budget)?;
            overruns.iter().for_each(|it| eprintln!("relvt: error: {it}"));
            // A closed pipe must not pass for a budget that was kept.
            if !overruns.is_empty() {
                drop(io::stdout().write_all(text.as_bytes()));
                return Ok(ExitCode::FAILURE);
            }
            text
        }
        Command::Verify { paths, trust } => verify::render(&paths, &trust)?,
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

/// A report is JSON. A contract is TOML, which cannot start with a brace.
fn explain(file: &Path, class: &str) -> Result<String> {
    if file.is_dir() {
        return why::render_all(&reports::read_all(file)?, class);
    }
    let (text, name) = (relvt_lld_hook::text::read(file)?, || file.display().to_string());
    match text.lines().any(|it| it.starts_with("version")) && !text.trim_start().starts_with('{') {
        true => {
            product::why(&Contract::parse(&text).with_context(name)?.with_context(name)?, class)
        }
        false => why::render(&Report::parse(&text).with_context(name)?, class),
    }
}

fn demangle(symbol: &str) -> String {
    let parsed = cpp_demangle::Symbol::new(symbol).ok();
    parsed.and_then(|it| it.demangle().ok()).unwrap_or_else(|| symbol.to_owned())
}
