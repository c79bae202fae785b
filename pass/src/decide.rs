//! Makes every decision of a link, the same way for full LTO and for ThinLTO.

use crate::diagnostics::{error, warn};
use crate::llvm::{self, demangle};
use crate::resilient;
use anyhow::{Result, ensure};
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
use relvt_lld_hook::schema::Snapshot;

pub struct Decisions {
    pub program: Program,
    pub evidence: Evidence,
    pub proof: Proof,
    pub plan: Plan,
    pub exports: Exports,
    pub bindings: Bindings,
    pub numbering: Option<Numbering>,
    pub rewrites: Rewrites,
    pub warnings: Vec<String>,
}

pub fn decide(
    mut program: Program,
    evidence: Evidence,
    options: &Options,
    schema: Option<&Snapshot>,
) -> Result<Decisions> {
    let mut rewrites = Rewrites::default();
    let mut exports = Exports::default();
    if !options.resilient.is_empty() {
        let spares = resilient::read_spares(&program)?;
        exports =
            library::choose(&mut program, &evidence, options, &spares, &demangle, &mut rewrites)?;
    }
    client::pin(&mut program, &evidence);
    if let Some(schema) = schema {
        mapped::choose(&mut program, &evidence, options, &schema.parse()?, &demangle)?;
    }
    let (proof, mut plan) = prove_and_plan(&mut program, &evidence, options)?;
    tell_faults(&proof, options);
    let mut warnings = idle_globs(&program, &evidence, options, &demangle);
    warnings.extend(warnings::warnings(&program, &evidence, &proof));
    // No reply follows a refusal, and a warning may be what explains it.
    let bindings = client::bind(&program, &evidence, &proof, &mut plan, &demangle, &mut rewrites)
        .inspect_err(|_| warnings.iter().for_each(|it| warn(it)))?;
    let is_resilient = !(exports.classes.is_empty() && bindings.is_empty());
    ensure!(
        !(is_resilient && evidence.emits_relocations),
        "resilient classes cannot be linked: {}",
        warnings::FOR_BOLT
    );
    let extended = schema.map(|it| it.extend(&mapped::wanted(&program, &demangle)));
    let numbering = extended
        .transpose()?
        .map(|it| mapped::number(&program, &mut plan, &it, &demangle, &mut rewrites));
    Ok(Decisions {
        program,
        evidence,
        proof,
        plan,
        exports,
        bindings,
        numbering,
        rewrites,
        warnings,
    })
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

fn tell_faults(proof: &Proof, options: &Options) {
    let tell_fault = if options.strict { error } else { warn };
    proof.faults.iter().for_each(|fault| tell_fault(&fault.message));
    if options.strict && !proof.faults.is_empty() {
        llvm::exit(1);
    }
}

impl Decisions {
    /// As JSON.
    pub fn report(&self, outcome: &Outcome) -> String {
        let Self { program, evidence, proof, plan, .. } = self;
        report::build(program, evidence, proof, plan, outcome, &demangle).to_json()
    }
}
