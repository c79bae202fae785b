//! The plugin's work inside lld: steps before LTO optimises, and one after.

use crate::decide::{Decisions, decide, tell_of_thin_lto};
use crate::llvm::{self, Module};
use crate::thin::{self, Host};
use crate::{collect, export, lower, rewrite};
use anyhow::{Context, Result};
use itertools::Itertools;
use relvt_abi::evidence::Evidence;
use relvt_abi::options::Options;
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::evidence::{self, ReadBitcode};
use relvt_lld_hook::handover::{self, Job, Stage};
use relvt_lld_hook::thin::{ALL_READS, REWRITES};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

/// What is left for the last step. The decisions are kept only for a report.
type Pending = (lower::Unsealed, Option<(PathBuf, Decisions)>);

static PENDING: Mutex<Option<Pending>> = Mutex::new(None);

const HOLDER: &str = "relvt.unused";

/// Runs before dead code is removed.
pub fn hold_unused(module: Module) -> Result<()> {
    if let Some(job) = handover::offered()?.filter(|it| it.options.needs_unused_tables()) {
        let held =
            module.globals().filter(|it| it.is_local() && job.options.keeps_unused(&it.name()));
        let held = module.ptr().constant_array(&held.collect_vec());
        module.add_constant(HOLDER, held, 1).set_linkage(llvm::Linkage::External);
    }
    Ok(())
}

pub fn convert(module: Module) -> Result<()> {
    let Job { options, stage } = handover::offered()?.unwrap_or_default();
    module.variable(HOLDER).inspect(|it| it.erase_variable());
    let pending = match stage {
        Stage::Whole => convert_whole(module, options)?,
        Stage::Plan { resolutions, directory } => {
            return plan_and_exit(Host::Full(module), options, &resolutions, &directory);
        }
        Stage::Planned { directory } => {
            let reads = fs::read(directory.join(ALL_READS)).context("cannot read the plan")?;
            export::forget_copies(module);

            rewrite_as_planned(module, &directory)?;
            (lower::adopt(module, &reads, &options), None)
        }
    };
    *PENDING.lock().expect("a panic ends the link") = Some(pending);
    Ok(())
}

fn convert_whole(module: Module, options: Options) -> Result<Pending> {
    handover::accept()?;
    let evidence = gather_evidence(&llvm::read_bitcode)?;
    export::restore(module);
    let (program, handles) = collect::run(module);
    let decisions = decide(program, evidence, &options)?;
    let unsealed = lower::run(module, &handles, &decisions, &options);
    Ok((unsealed, options.report.map(|path| (path, decisions))))
}

fn plan_and_exit(host: Host, options: Options, resolutions: &Path, directory: &Path) -> Result<()> {
    thin::write_plan(host, options, resolutions, directory)?;
    handover::accept()?;
    llvm::exit(0)
}

fn rewrite_as_planned(module: Module, directory: &Path) -> Result<()> {
    let path = directory.join(REWRITES);
    if path.exists() {
        let rewrites = serde_json::from_slice(&fs::read(path)?)?;
        rewrite::apply(module, &rewrites);
        rewrite::export(module, &rewrites);
    }
    Ok(())
}

pub fn start_thin_backend(module: Module) -> Result<()> {
    match handover::offered()? {
        Some(Job { options, stage: Stage::Plan { resolutions, directory } }) => {
            return plan_and_exit(Host::Thin(module), options, &resolutions, &directory);
        }
        Some(Job { stage: Stage::Planned { directory }, .. }) => {
            rewrite_as_planned(module, &directory)?
        }
        // `ld.relvt` says this itself, even where every module comes from the cache.
        Some(_) => {}
        None => tell_of_thin_lto(),
    }
    Ok(())
}

pub fn gather_evidence(read_bitcode: ReadBitcode) -> Result<Evidence> {
    assert!(env::var_os("RELVT_DEBUG_PANIC").is_none(), "RELVT_DEBUG_PANIC is set");
    let arguments = Arguments::expand(env::args_os().skip(1))?;
    Ok(evidence::gather(&env::current_exe()?, &arguments, read_bitcode))
}

pub fn finish(module: Module) -> Result<()> {
    let pending = PENDING.lock().expect("a panic ends the link").take();
    let (unsealed, reported) = pending.context("LTO skipped the plugin's first step")?;
    let sealed = unsealed.seal(module);
    let Some((path, decisions)) = reported else { return Ok(()) };
    decisions.write_report(&path, &sealed.outcome(module, &decisions.program, &decisions.plan))
}
