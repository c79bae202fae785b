//! Plans a ThinLTO link before it starts.

use super::Lld;
use anyhow::{Context, Result, bail};
use bstr::ByteSlice;
use relvt_abi::marker::digest;
use relvt_abi::options::Options;
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::evidence::trace;
use relvt_lld_hook::handover::{Handover, Job, Stage};
use relvt_lld_hook::thin::{REWRITES, plan_modules};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// Options that would stop a backend from starting here, or have the planning run write a file.
const LEFT_OUT: [&str; 10] = [
    "lto-newpm-passes",
    "thinlto",
    "cache-dir",
    "obj-path",
    "lto-obj-path",
    "lto-emit",
    "emit-llvm",
    "emit-asm",
    "save-temps",
    "time-trace",
];
/// Those of them whose value can be the next argument.
const WITH_VALUE: [&str; 6] = [
    "--time-trace-granularity",
    "--thinlto-cache-policy",
    "--thinlto-distributor",
    "--thinlto-distributor-arg",
    "--thinlto-remote-compiler",
    "--thinlto-remote-compiler-arg",
];

/// An option's name and value, whether it is given to lld directly or as `-plugin-opt=`.
fn lto_option(argument: &OsStr) -> Option<&str> {
    let option = argument.to_str()?.strip_prefix('-')?.trim_start_matches('-');
    Some(option.strip_prefix("plugin-opt=").unwrap_or(option))
}

fn find<'a>(arguments: &'a Arguments, start: &str) -> Option<&'a str> {
    arguments.0.iter().rev().find_map(|it| lto_option(it)?.strip_prefix(start))
}

pub fn is_index_only(arguments: &Arguments) -> bool {
    find(arguments, "thinlto-index-only").is_some()
}

fn is_distributed(arguments: &Arguments) -> bool {
    is_index_only(arguments) || find(arguments, "thinlto-distributor").is_some()
}

/// Backends elsewhere must find the plan's modules, so for them it goes beside the output.
pub fn plan_directory(arguments: &Arguments, output: &Path, handover: &Handover) -> PathBuf {
    match is_distributed(arguments) {
        true => [output.as_os_str(), ".relvt".as_ref()].into_iter().collect::<OsString>().into(),
        false => handover.directory().to_owned(),
    }
}

pub enum Planning {
    Done,
    /// lld took every thin object as machine code.
    Needless,
    Failed(ExitCode),
}

pub fn plan(
    lld: &Lld,
    arguments: &Arguments,
    options: &Options,
    directory: &Path,
) -> Result<Planning> {
    std::fs::create_dir_all(directory)
        .with_context(|| format!("cannot make {}", directory.display()))?;
    // Such inputs hold only a summary. Their facts are in the whole objects.
    let suffixes =
        find(arguments, "thinlto-object-suffix-replace=").and_then(|it| it.split_once(';'));
    let whole = |it: OsString| match suffixes
        .and_then(|(old, new)| Some((it.as_bytes().strip_suffix(old.as_bytes())?, new)))
    {
        Some((stem, new)) => [OsStr::from_bytes(stem), new.as_ref()].into_iter().collect(),
        None => it,
    };
    let mut kept = Vec::new();
    let mut given = trace::quiet(arguments).into_iter();
    while let Some(argument) = given.next() {
        if WITH_VALUE.iter().any(|it| argument == *it) {
            given.next();
        } else if !lto_option(&argument)
            .is_some_and(|it| LEFT_OUT.iter().any(|start| it.starts_with(start)))
        {
            kept.push(whole(argument));
        }
    }

    let handover = Handover::new()?;
    // The plugin ends lld as the first backend starts, so that one needs no imports.
    let own = [
        "--save-temps=resolution",
        "--lto-O1",
        "--thinlto-jobs=1",
        "--no-warnings",
        "-mllvm",
        "-import-instr-limit=0",
        "-o",
    ];
    kept.extend(
        own.map(OsString::from).into_iter().chain([handover.directory().join("out").into()]),
    );
    let resolutions = handover.directory().join("out.resolution.txt");
    let job = Job {
        options: options.clone(),
        stage: Stage::Plan { resolutions, directory: directory.to_owned() },
    };
    Ok(match lld.run(&Arguments(kept), &job, &handover)? {
        Some(status) => Planning::Failed(status),
        None if handover.was_accepted() => Planning::Done,
        None => Planning::Needless,
    })
}

/// If the plan has rewrites, sees to it that no backend goes without them.
pub fn run_plugin_in_backends(arguments: &mut Arguments, directory: &Path) -> Result<()> {
    let path = directory.join(REWRITES);
    if !path.exists() {
        return Ok(());
    }
    let version = digest([&*std::fs::read(&path)?]);
    if is_distributed(arguments) {
        std::fs::remove_file(&path)?;
        bail!("distributed ThinLTO cannot build resilient or mapped classes\n>>> link it locally");
    }
    // The seed is of no use to LLVM here, but it is part of the cache's key.
    let seed = ["-mllvm".into(), format!("-rng-seed={version}").into()];
    // A backend at level 0 runs no plugin.
    let is_level_0 = |it: &OsString| matches!(lto_option(it), Some("O0" | "lto-O0"));
    let level = arguments.0.iter().any(is_level_0).then(|| "--lto-O1".into());
    arguments.0.extend(seed.into_iter().chain(level));
    Ok(())
}

/// A build system would find the plan's temporary modules gone, and link again every time.
pub fn unlist_plan(arguments: &Arguments, directory: &Path) -> Result<()> {
    let Some(file) = arguments.value_of(&["--dependency-file"]).filter(|it| *it != "-") else {
        return Ok(());
    };
    let mut text = std::fs::read(file)?;
    for module in plan_modules() {
        let path = directory.join(module).display().to_string().replace(' ', "\\ ");
        text = text.replace(format!(" \\\n {path}"), "").replace(format!("\n{path}:\n"), "");
    }
    Ok(std::fs::write(file, text)?)
}
