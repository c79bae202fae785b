//! Asks lld which files the link loads.
//!
//! That depends on response files, search paths, sysroots, linker scripts, `--start-lib` and the
//! order in which symbols resolve. Any imitation would differ from lld somewhere, so lld is run
//! again with `--trace`, and with a malformed `--undefined-glob` that stops it as soon as it has
//! resolved all symbols: before LTO, and before it writes anything.

use crate::arguments::{Arguments, with_path};
use anyhow::{Context, Result, ensure};
use relvt_abi::marker::{THIN_OBJECT, THIN_TABLES};
use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Set in the second lld. Should that ever get as far as the plugin, the plugin must end it.
pub const VARIABLE: &str = "RELVT_TRACING";

const STOP: &str = "--undefined-glob=[";

/// Options that make lld print among the trace, or write a file early. None takes a separate value.
const SILENCED: [&str; 3] = ["--reproduce=", "--trace-symbol=", "--fatal-warnings"];

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Loaded {
    pub path: PathBuf,
    pub member: Option<String>,
}

#[derive(Default)]
pub struct Trace {
    pub loaded: Vec<Loaded>,
    /// Whether some input was marked for ThinLTO.
    pub thin_objects: bool,
    /// Whether some input holds the tables that an earlier, distributed ThinLTO link planned.
    pub thin_tables: bool,
}

/// The arguments for a run of lld that is not the real one.
pub fn quiet(arguments: &Arguments) -> Vec<OsString> {
    let mut kept = Vec::new();
    let mut given = arguments.0.iter();
    while let Some(argument) = given.next() {
        let text = argument.to_string_lossy();
        if ["-y", "--trace-symbol", "--reproduce"].contains(&&*text) {
            given.next();
        } else if !text.starts_with("-y") && !SILENCED.iter().any(|it| text.starts_with(it)) {
            kept.push(argument.clone());
        }
    }
    kept
}

pub fn run(linker: &Path, arguments: &Arguments) -> Result<Trace> {
    let mut kept = quiet(arguments);
    kept.extend(["--trace", "--error-limit=0", "--no-color-diagnostics", STOP].map(Into::into));
    kept.extend(["-y", THIN_OBJECT, "-y", THIN_TABLES].map(Into::into));
    let mut response = tempfile::Builder::new().prefix("relvt-trace").tempfile()?;
    response.write_all(&Arguments(kept).to_response_file())?;

    let mut command = Command::new(linker);
    command.arg0("ld.lld").arg(with_path("@", response.path()));
    let output = command.env(VARIABLE, "1").env_remove("LLD_REPRODUCE").output();
    let output = output.with_context(|| format!("cannot run {}", linker.display()))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    let mut errors = errors.lines().filter(|line| line.contains(": error: "));
    ensure!(
        errors.next().is_some_and(|it| it.contains("--undefined-glob")),
        "{} does not list them as lld does",
        linker.display()
    );
    let lines = output.stdout.split(|&byte| byte == b'\n').filter(|line| !line.is_empty());
    // `-v` prints the version among the files.
    let lines = lines.filter(|line| !line.ends_with(b"(compatible with GNU linkers)"));
    let mut trace = Trace::default();
    for line in lines {
        let says =
            |what: &str, symbol: &str| line.ends_with(format!(": {what} {symbol}").as_bytes());
        if says("definition of", THIN_OBJECT) {
            trace.thin_objects = true;
        } else if says("definition of", THIN_TABLES) {
            trace.thin_tables = true;
        } else if ![THIN_OBJECT, THIN_TABLES].iter().any(|it| says("lazy definition of", it)) {
            trace.loaded.push(parse(line));
        }
    }
    Ok(trace)
}

/// A line is `file` or `archive(member)`, and either name can hold parentheses.
fn parse(line: &[u8]) -> Loaded {
    let path = |bytes| PathBuf::from(OsStr::from_bytes(bytes));
    let inner = line.strip_suffix(b")").filter(|_| !path(line).is_file()).unwrap_or_default();
    let opening = (0..inner.len()).find(|&at| inner[at] == b'(' && path(&inner[..at]).is_file());
    match opening {
        Some(at) => Loaded {
            path: path(&inner[..at]),
            member: Some(String::from_utf8_lossy(&inner[at + 1..]).into_owned()),
        },
        None => Loaded { path: path(line), member: None },
    }
}
