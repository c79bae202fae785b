//! Plans a ThinLTO link before it starts, and adds the plan to it.
//!
//! No ThinLTO backend sees the whole program, and one that is cached does not run. So lld first
//! runs only to resolve symbols and let the plugin decide. The plan is a few files, which the real
//! link takes as inputs.

use super::lld::{Lld, Run};
use super::scratch::Scratch;
use crate::install::build_id;
use crate::link_options::Settings;
use anyhow::{Context, Result};
use relvt_abi::digest;
use relvt_abi::evidence::Backends;
use relvt_lld_hook::arguments::{Arguments, Id};
use relvt_lld_hook::memory::MemoryFile;
use relvt_lld_hook::protocol::{Changes, Plan, PlanFile, Planning, Stage};
use relvt_lld_hook::survey::Survey;
use std::fs;
use std::path::{Path, PathBuf};

pub fn plan(lld: &Lld, arguments: &Arguments, settings: &Settings, survey: &Survey) -> Result<Run> {
    // lld records its resolutions only in a file beside its output.
    let scratch = Scratch::new(&survey.output.with_file_name("."))?;
    let mut rehearsal = arguments.rehearsal();
    rehearsal.add(["-o".into(), scratch.path.join("out"), "--save-temps=resolution".into()]);
    // The plugin ends lld as the first backend starts, so that one needs no imports.
    rehearsal.add(["--lto-O1", "--thinlto-jobs=1", "-mllvm", "-import-instr-limit=0"]);
    let stage = Stage::Plan(Planning {
        survey: survey.clone(),
        resolutions: scratch.path.join("out.resolution.txt"),
        index_only: arguments.has(&[Id::IndexOnly]),
    });
    lld.ask(rehearsal, settings.request(stage))
}

/// The plan's files, for as long as the real link needs them.
#[derive(Default)]
pub struct Placed {
    /// As lld knows them.
    pub paths: Vec<PathBuf>,
    in_memory: Vec<MemoryFile>,
}

pub fn add_plan(
    arguments: &mut Arguments,
    plan: &Plan,
    output: &Path,
    on_demand: bool,
) -> Result<Placed> {
    if on_demand || !plan.changes.backend_rewrites.is_empty() {
        // LLVM's cache knows nothing of what a plugin does, so all of that goes into its key.
        let Changes { backend_rewrites, leaves_tally, setting, .. } = &plan.changes;
        let work = (build_id(), on_demand, backend_rewrites, leaves_tally, setting);
        run_plugin_in_backends(arguments, digest([&*serde_json::to_vec(&work)?]));
    }
    let directory = arguments.needs_modules_on_disk().then(|| plan_directory(output));
    let mut placed = Placed::default();
    // They come last, so that they pull nothing out of an archive sooner than the objects would.
    for file in &plan.files {
        let path = match &directory {
            Some(directory) => write(directory, file)?,
            None => {
                placed.in_memory.push(MemoryFile::new(&file.bytes)?);
                placed.in_memory.last().expect("it was just added").path()
            }
        };
        placed.paths.push(arguments.add_input(&path)?);
    }
    Ok(placed)
}

fn plan_directory(output: &Path) -> PathBuf {
    let mut directory = output.as_os_str().to_owned();
    directory.push(".relvt");
    directory.into()
}

/// For an index that is written without a plan. A build that lists the plan's files in advance
/// would otherwise link an older plan's tables with code that expects the standard ones.
pub fn remove_old_plan(output: &Path) -> Result<()> {
    let directory = plan_directory(output);
    if directory.is_dir() {
        fs::remove_dir_all(&directory)
            .with_context(|| format!("cannot remove {}", directory.display()))?;
    }
    Ok(())
}

/// A file that is right already keeps its time, so that its backend need not run again.
fn write(directory: &Path, file: &PlanFile) -> Result<PathBuf> {
    let path = directory.join(&file.name);
    if !fs::read(&path).is_ok_and(|old| old == file.bytes) {
        let written = fs::create_dir_all(directory).and_then(|()| fs::write(&path, &file.bytes));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(path)
}

fn run_plugin_in_backends(arguments: &mut Arguments, digest: u64) {
    // The seed is of no use to LLVM here, but it is part of the cache's key.
    arguments.add(["-mllvm", &format!("-rng-seed={digest}")]);
    // A backend at level 0 runs no plugin.
    if arguments.backends() == Backends::Unoptimised {
        arguments.add(["--lto-O1"]);
    }
}
