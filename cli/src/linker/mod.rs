//! `ld.relvt`: takes the `--relvt-*` options, runs lld with the plugin, and verifies the output.

mod output;
mod thin;

use crate::install::{Installation, tools};
use crate::link_options;
use anyhow::{Context, Result, bail};
use relvt_abi::mapped::table_symbols;
use relvt_abi::options::Options;
use relvt_lld_hook::arguments::{Arguments, with_path};
use relvt_lld_hook::evidence::trace::{self, Trace};
use relvt_lld_hook::handover::{Handover, Job, Stage};
use relvt_lld_hook::schema;
use relvt_lld_hook::thin::plan_modules;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::SystemTime;
use std::{fs, io};
use thin::Planning;

pub fn run(given: &[OsString]) -> Result<ExitCode> {
    let Arguments(all) = Arguments::expand(given.iter().cloned())?;
    let is_ours = |it: &OsString| it.as_bytes().starts_with(link_options::PREFIX.as_bytes());
    let (ours, theirs) = all.into_iter().partition(is_ours);
    let options = link_options::parse(ours)?;
    let mut arguments = Arguments(theirs);
    refuse_other_formats(&arguments)?;
    if let Some(path) = &options.report {
        // Better to fail now than after minutes of LTO.
        try_writing(path).with_context(|| format!("cannot write the report {}", path.display()))?;
    }
    let output =
        arguments.value_of(&["-o", "--output"]).map_or(Path::new("a.out"), Path::new).to_owned();
    let before = modified(&output);

    arguments.0.extend(implied_by(&options)?);

    let lld = Lld { program: tools::lld()?, plugin: Installation::prepare()?.plugin() };
    let handover = Handover::new()?;
    // A link that cannot be traced fails by itself, or is found unreadable by the plugin.
    let last = arguments.last_of(&["-r", "--relocatable"]).is_none();
    let trace = trace::run(&lld.program, &arguments).ok().filter(|_| last);
    let Trace { thin_objects, thin_tables: mut planned, .. } = trace.unwrap_or_default();
    let mut stage = Stage::Whole;
    if thin_objects && !planned {
        let directory = thin::plan_directory(&arguments, &output, &handover);
        match thin::plan(&lld, &arguments, &options, &directory)? {
            Planning::Failed(status) => return Ok(status),
            Planning::Needless => {}
            Planning::Done => {
                thin::run_plugin_in_backends(&mut arguments, &directory)?;
                // Last, so that they pull nothing out of an archive sooner than the objects would.
                arguments.0.extend(["-b".into(), "default".into()]);
                arguments.0.extend(plan_modules().map(|it| directory.join(it).into()));
                (stage, planned) = (Stage::Planned { directory }, true);
            }
        }
    }

    if let Some(failure) =
        lld.run(&arguments, &Job { options: options.clone(), stage }, &handover)?
    {
        return Ok(failure);
    }
    if planned {
        thin::unlist_plan(&arguments, handover.directory())?;
    }

    let queried = arguments.last_of(&["--version", "--help"]).is_some();
    let written = modified(&output) != before || !output.is_file();
    if handover.was_accepted() || planned {
        output::check(&output, &arguments)?;
    } else if written && !queried && output.exists() {
        output::explain_idle_plugin(&output, &options, &arguments)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The options of lld's that resilient and mapped classes need.
fn implied_by(options: &Options) -> Result<Vec<OsString>> {
    let mut implied = Vec::new();
    if options.needs_unused_tables() {
        implied.extend(["-mllvm".into(), "-compute-dead=false".into()]);
    }
    if !options.resilient.is_empty() {
        // An old client's copy of an inline function must not stand in for the library's.
        implied.push("-Bsymbolic-functions".into());
    }
    if let Some(path) = &options.schema {
        implied.extend(
            table_symbols(&schema::read(path)?).map(|it| format!("--undefined={it}").into()),
        );
    }
    Ok(implied)
}

struct Lld {
    program: PathBuf,
    plugin: PathBuf,
}

impl Lld {
    /// Returns the status of a run that failed.
    fn run(
        &self,
        arguments: &Arguments,
        job: &Job,
        handover: &Handover,
    ) -> Result<Option<ExitCode>> {
        let response = handover.directory().join("arguments");
        fs::write(&response, arguments.to_response_file())?;
        let mut command = Command::new(&self.program);
        command.args([with_path("@", &response), with_path("--load-pass-plugin=", &self.plugin)]);
        handover.offer(job, &mut command)?;
        let status =
            command.status().with_context(|| format!("cannot run {}", self.program.display()))?;
        match status.code() {
            Some(0) => Ok(None),
            Some(code) => Ok(Some(ExitCode::from(u8::try_from(code).unwrap_or(1)))),
            None => bail!("{} ended with {status}", self.program.display()),
        }
    }
}

/// Leaves the file as it was, or absent.
fn try_writing(path: &Path) -> io::Result<()> {
    let existed = path.symlink_metadata().is_ok();
    fs::File::options().append(true).create(true).open(path)?;
    if existed { Ok(()) } else { fs::remove_file(path) }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|it| it.modified()).ok()
}

/// Clang passes each kind of linker its own options, which name the format.
fn refuse_other_formats(arguments: &Arguments) -> Result<()> {
    let emulation = arguments.value_of(&["-m"]).unwrap_or_default().to_string_lossy();
    let mach_o = arguments.last_of(&["-arch", "-platform_version"]).is_some();
    let coff = arguments.0.iter().any(|it| it.as_bytes().starts_with(b"-out:"));
    if mach_o
        || coff
        || emulation.starts_with("wasm")
        || emulation.trim_end_matches('p').ends_with("pe")
    {
        bail!("relvt supports only ELF targets\n>>> link this target without it");
    }
    Ok(())
}
