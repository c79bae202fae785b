//! Asks lld which files the link loads.
//!
//! That depends on response files, search paths, sysroots, linker scripts, `--start-lib` and the
//! order in which symbols resolve. Any imitation would differ from lld somewhere, so lld is run
//! again with `--trace`, and with a malformed `--undefined-glob` that stops it as soon as it has
//! resolved all symbols: before LTO, and before it writes anything.

use crate::arguments::Arguments;
use anyhow::{Context, Result, ensure};
use std::ffi::OsStr;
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

pub fn loaded_files(linker: &Path, arguments: &Arguments) -> Result<Vec<Loaded>> {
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
    kept.extend(["--trace", "--error-limit=0", "--no-color-diagnostics", STOP].map(Into::into));
    let mut response = tempfile::Builder::new().prefix("relvt-trace").tempfile()?;
    response.write_all(&Arguments(kept).to_response_file())?;

    let mut command = Command::new(linker);
    command.arg0("ld.lld").arg([OsStr::new("@"), response.path().as_os_str()].join(OsStr::new("")));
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
    Ok(lines.filter(|line| !line.ends_with(b"(compatible with GNU linkers)")).map(parse).collect())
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
