//! Makes every decision of a link, the same way for full LTO and for ThinLTO.

use crate::diagnostics::{error, warn};
use crate::llvm::{self, demangle};
use crate::resilient;
use anyhow::{Context, Result, ensure};
use relvt_abi::evidence::Evidence;
use relvt_abi::mapped::{self, Numbering};
use relvt_abi::options::Options;
use relvt_abi::plan::{Plan, plan};
use relvt_abi::program::{Doubt, Program};
use relvt_abi::prove::{Proof, idle_globs, prove};
use relvt_abi::report::{self, Outcome};
use relvt_abi::resilient::client::{self, Bindings};
use relvt_abi::resilient::library::{self, Exports};
use relvt_abi::rewrites::Rewrites;
use relvt_abi::verdict::Reason;
use relvt_abi::warnings;
use relvt_lld_hook::schema;
use std::path::Path;
use std::sync::Once;

pub struct Decisions {
    pub program: Program,
    pub evidence: Evidence,
    pub proof: Proof,
    pub plan: Plan,
    pub exports: Exports,
    pub bindings: Bindings,
    pub numbering: Option<Numbering>,
    pub rewrites: Rewrites,
}

pub fn decide(mut program: Program, evidence: Evidence, options: &Options) -> Result<Decisions> {
    let mut rewrites = Rewrites::default();
    let mut exports = Exports::default();
    if !options.resilient.is_empty() {
        let spares = resilient::read_spares(&program)?;
        exports =
            library::choose(&mut program, &evidence, options, &spares, &demangle, &mut rewrites)?;
    }
    client::pin(&mut program, &evidence);
    if let Some(path) = &options.schema {
        mapped::choose(&mut program, &evidence, options, &schema::read(path)?, &demangle)?;
    }
    let (proof, mut plan) = prove_and_plan(&mut program, &evidence, options)?;
    tell(&program, &evidence, &proof, options);
    let bindings = client::bind(&program, &evidence, &proof, &mut plan, &demangle, &mut rewrites)?;
    let is_resilient = !(exports.classes.is_empty() && bindings.is_empty());
    ensure!(
        !(is_resilient && evidence.emits_relocations),
        "resilient classes cannot be linked: {}",
        warnings::FOR_BOLT
    );
    let extended =
        options.schema.as_ref().map(|it| schema::extend(it, &mapped::wanted(&program, &demangle)));
    let numbering = extended
        .transpose()?
        .map(|it| mapped::number(&program, &mut plan, &it, &demangle, &mut rewrites));
    Ok(Decisions { program, evidence, proof, plan, exports, bindings, numbering, rewrites })
}

/// Where address points cannot move, a packed table can outgrow its room. That keeps it standard.
fn prove_and_plan(
    program: &mut Program,
    evidence: &Evidence,
    options: &Options,
) -> Result<(Proof, Plan)> {
    loop {
        let proof = prove(program, evidence, options, &demangle);
        mapped::keep_alive(program, &proof, &demangle)?;
        let plan = plan(program, &proof, options.layout);
        let misfits = plan.misfits(program);
        if misfits.is_empty() {
            return Ok((proof, plan));
        }
        for table in misfits.into_iter().map(|it| &program.tables[it]) {
            let (class, symbol) = (Some(table.class), table.symbol);
            program.doubts.push(Doubt { class, reason: Reason::NotUnderstood, symbol });
        }
    }
}

fn tell(program: &Program, evidence: &Evidence, proof: &Proof, options: &Options) {
    let tell_fault = if options.strict { error } else { warn };
    proof.faults.iter().for_each(|fault| tell_fault(&fault.message));
    if options.strict && !proof.faults.is_empty() {
        llvm::exit(1);
    }
    idle_globs(program, evidence, options, &demangle).iter().for_each(|it| warn(it));
    for warning in warnings::warnings(program, evidence, proof) {
        if warning == warnings::THIN_LTO { tell_of_thin_lto() } else { warn(&warning) }
    }
}

pub fn tell_of_thin_lto() {
    static TOLD: Once = Once::new();
    TOLD.call_once(|| warn(warnings::THIN_LTO));
}

impl Decisions {
    pub fn write_report(&self, path: &Path, outcome: &Outcome) -> Result<()> {
        let Self { program, evidence, proof, plan, .. } = self;
        let built = report::build(program, evidence, proof, plan, outcome, &demangle);
        std::fs::write(path, built.to_json())
            .with_context(|| format!("cannot write the report {}", path.display()))
    }
}
