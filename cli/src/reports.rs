//! Reads and writes the report of one link, or a directory with one for each output of a build.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use relvt_abi::digest;
use relvt_abi::report::Report;
use rustix::fs::{Access, access};
use rustix::io::Errno;
use std::path::{Path, PathBuf};
use std::{fs, io};

fn cannot_write(report: &Path) -> String {
    format!("cannot write the report {}", report.display())
}

/// It is better to fail now than after minutes of LTO. The path is not opened, because the reader
/// of a FIFO would take that for the whole report.
pub fn prepare(path: &Path) -> Result<()> {
    if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        fs::create_dir_all(path).with_context(|| cannot_write(path))?;
    }
    let writable = match access(path, Access::WRITE_OK) {
        Err(Errno::NOENT) => access(path.with_file_name("."), Access::WRITE_OK | Access::EXEC_OK),
        other => other,
    };
    writable.map_err(io::Error::from).with_context(|| cannot_write(path))
}

pub fn write(path: &Path, mut report: Report, output: &Path) -> Result<()> {
    let mut file = path.to_owned();
    if path.is_dir() {
        // Two directories of one build can each have a `test`.
        let output = path_clean::clean(std::path::absolute(output)?);
        let name: String =
            output.file_name().unwrap_or_default().to_string_lossy().chars().take(50).collect();
        file.push(format!(
            "{name}.{:08x}.json",
            digest([output.as_os_str().as_encoded_bytes()]) >> 32
        ));
        report.output = Some(output.display().to_string());
    }
    fs::write(&file, report.to_json()).with_context(|| cannot_write(&file))
}

pub fn read(file: &Path) -> Result<Report> {
    Report::parse(&relvt_lld_hook::text::read(file)?).with_context(|| file.display().to_string())
}

/// Each with the name of its output, or else of its file.
pub fn read_all(directory: &Path) -> Result<Vec<(String, Report)>> {
    let entries = fs::read_dir(directory).and_then(|it| it.map_ok(|it| it.path()).try_collect());
    let mut files: Vec<PathBuf> =
        entries.with_context(|| format!("cannot read {}", directory.display()))?;
    files.retain(|it| it.extension().is_some_and(|it| it == "json"));
    ensure!(
        !files.is_empty(),
        "{} has no reports: link with -Wl,--relvt-report=DIR/",
        directory.display()
    );
    let here = std::env::current_dir()?;
    let named = files.iter().sorted().map(|file| {
        let report = read(file)?;
        let output = report.output.as_ref().map_or(&**file, Path::new);
        Ok((output.strip_prefix(&here).unwrap_or(output).display().to_string(), report))
    });
    named.collect()
}
