//! The plugin's work inside lld: one step before LTO optimises, and one after.

use crate::diagnostics::{error, warn};
use crate::llvm::{self, Module};
use crate::{collect, lower};
use anyhow::{Context, Result};
use relvt_abi::evidence::Evidence;
use relvt_abi::options::Options;
use relvt_abi::plan::{Plan, plan};
use relvt_abi::program::Program;
use relvt_abi::prove::{Proof, prove};
use relvt_abi::{report, warnings};
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::{evidence, handover};
use std::path::PathBuf;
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
    assert!(env::var_os("RELVT_DEBUG_PANIC").is_none(), "RELVT_DEBUG_PANIC is set");
    let options = handover::accept()?;
    let arguments = Arguments::expand(env::args_os().skip(1))?;
    let evidence = evidence::gather(&env::current_exe()?, &arguments, &llvm::read_bitcode);
    let (program, handles) = collect::run(module);
    let proof = prove(&program, &evidence, &options, &llvm::demangle);
    tell(&program, &evidence, &proof, &options);
    let plan = plan(&program, &proof, options.layout);
    let unsealed = lower::run(module, &program, &handles, &proof, &plan, &options);
    let decisions =
        options.report.map(|report| Decisions { report, program, evidence, proof, plan });
    *PENDING.lock().expect("a panic ends the link") = Some((unsealed, decisions));
    Ok(())
}

fn tell(program: &Program, evidence: &Evidence, proof: &Proof, options: &Options) {
    let tell_fault = if options.strict { error } else { warn };
    proof.faults.iter().for_each(|fault| tell_fault(&fault.message));
    if options.strict && !proof.faults.is_empty() {
        llvm::exit();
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
    let built = report::build(&program, &evidence, &proof, &plan, &outcome, &llvm::demangle);
    fs::write(&report, built.to_json())
        .with_context(|| format!("cannot write the report {}", report.display()))
}

/// `ld.relvt` says this itself, even where every module comes from the cache.
pub fn note_thin_backend() {
    if !handover::is_offered() {
        THIN_LTO_TOLD.call_once(|| warn(warnings::THIN_LTO));
    }
}
