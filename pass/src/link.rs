//! The plugin's work inside lld: one step before LTO optimises, and one after.

use crate::diagnostics::{error, warn};
use crate::llvm::{self, Module};
use crate::thin::{self, Host};
use crate::{collect, export, lower};
use anyhow::{Context, Result};
use relvt_abi::evidence::Evidence;
use relvt_abi::options::Options;
use relvt_abi::plan::{Plan, plan};
use relvt_abi::program::Program;
use relvt_abi::prove::{Proof, prove};
use relvt_abi::report::{self, Outcome};
use relvt_abi::warnings;
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::evidence::{self, ReadBitcode};
use relvt_lld_hook::handover::{self, Job, Stage};
use relvt_lld_hook::thin::ALL_READS;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, Once};
use std::{env, fs};

/// What the first step leaves for the second.
static PENDING: Mutex<Option<(lower::Unsealed, Option<Decisions>)>> = Mutex::new(None);

static THIN_LTO_TOLD: Once = Once::new();

/// Kept through the optimiser's run only for a report.
struct Decisions {
    report: PathBuf,
    program: Program,
    evidence: Evidence,
    proof: Proof,
    plan: Plan,
}

pub fn convert(module: Module) -> Result<()> {
    let Job { options, stage } = handover::offered()?.unwrap_or_default();
    let pending = match stage {
        Stage::Whole => convert_whole(module, options)?,
        Stage::Plan { resolutions, directory } => {
            return plan_and_exit(Host::Full(module), options, &resolutions, &directory);
        }
        Stage::Planned { directory } => {
            let reads = fs::read(directory.join(ALL_READS)).context("cannot read the plan")?;
            export::forget_copies(module);
            export::retain_unreferenced(module);
            (lower::adopt(module, &reads, &options), None)
        }
    };
    *PENDING.lock().expect("a panic ends the link") = Some(pending);
    Ok(())
}

fn convert_whole(module: Module, options: Options) -> Result<(lower::Unsealed, Option<Decisions>)> {
    handover::accept()?;
    let evidence = gather_evidence(&llvm::read_bitcode)?;
    export::restore(module);
    let (program, handles) = collect::run(module);
    let proof = prove(&program, &evidence, &options, &llvm::demangle);
    tell(&program, &evidence, &proof, &options);
    let plan = plan(&program, &proof, options.layout);
    let unsealed = lower::run(module, &program, &handles, &proof, &plan, &options);
    Ok((
        unsealed,
        options.report.map(|report| Decisions { report, program, evidence, proof, plan }),
    ))
}

fn plan_and_exit(host: Host, options: Options, resolutions: &Path, directory: &Path) -> Result<()> {
    thin::write_plan(host, options, resolutions, directory)?;
    handover::accept()?;
    llvm::exit(0)
}

pub fn start_thin_backend(module: Module) -> Result<()> {
    match handover::offered()? {
        Some(Job { options, stage: Stage::Plan { resolutions, directory } }) => {
            return plan_and_exit(Host::Thin(module), options, &resolutions, &directory);
        }
        // `ld.relvt` says this itself, even where every module comes from the cache.
        Some(_) => {}
        None => THIN_LTO_TOLD.call_once(|| warn(warnings::THIN_LTO)),
    }
    Ok(())
}

pub fn gather_evidence(read_bitcode: ReadBitcode) -> Result<Evidence> {
    assert!(env::var_os("RELVT_DEBUG_PANIC").is_none(), "RELVT_DEBUG_PANIC is set");
    let arguments = Arguments::expand(env::args_os().skip(1))?;
    Ok(evidence::gather(&env::current_exe()?, &arguments, read_bitcode))
}

pub fn tell(program: &Program, evidence: &Evidence, proof: &Proof, options: &Options) {
    let tell_fault = if options.strict { error } else { warn };
    proof.faults.iter().for_each(|fault| tell_fault(&fault.message));
    if options.strict && !proof.faults.is_empty() {
        llvm::exit(1);
    }
    for warning in warnings::warnings(program, evidence, proof) {
        match warning == warnings::THIN_LTO {
            true => THIN_LTO_TOLD.call_once(|| warn(&warning)),
            false => warn(&warning),
        }
    }
}

pub fn finish(module: Module) -> Result<()> {
    let pending = PENDING.lock().expect("a panic ends the link").take();
    let (unsealed, decisions) = pending.context("LTO skipped the plugin's first step")?;
    let sealed = unsealed.seal(module);
    let Some(Decisions { report, program, evidence, proof, plan }) = decisions else {
        return Ok(());
    };
    let outcome = sealed.outcome(module, &program, &plan);
    write_report(&report, &program, &evidence, &proof, &plan, &outcome)
}

pub fn write_report(
    path: &Path,
    program: &Program,
    evidence: &Evidence,
    proof: &Proof,
    plan: &Plan,
    outcome: &Outcome,
) -> Result<()> {
    let built = report::build(program, evidence, proof, plan, outcome, &llvm::demangle);
    fs::write(path, built.to_json())
        .with_context(|| format!("cannot write the report {}", path.display()))
}
