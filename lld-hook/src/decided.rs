//! Gathers what `relvt_abi` decides from, and does the little I/O that a decision leads to.

use crate::checkout;
use crate::evidence::{self, Bitcode, ReadBitcode};
use crate::protocol::{self, Planning, Reply, Request, Stage};
use crate::survey::Survey;
use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use relvt_abi::decide::{Decisions, Link, decide};
use relvt_abi::evidence::Evidence;
use relvt_abi::mapped::schema::Schema;
use relvt_abi::product::contract::Contract;
use relvt_abi::program::Program;
use relvt_abi::report::{self, Outcome};
use relvt_abi::resilient::spare::Spares;
use relvt_abi::warnings;

struct Inputs {
    request: &'static Request,
    program: Program,
    evidence: Evidence,
    schema: Option<Schema>,
    contract: Option<Contract>,
    spares: Spares,
    demangle: fn(&str) -> String,
}

impl Inputs {
    fn link(&self) -> Link<'_> {
        let Self { request, program, evidence, schema, contract, spares, demangle } = self;
        let (schema, contract) = (schema.as_ref(), contract.as_ref());
        Link { program, evidence, options: &request.options, schema, contract, spares, demangle }
    }
}

pub struct Decided {
    inputs: Inputs,
    pub decisions: Decisions,
}

pub fn gather_evidence(
    request: &Request,
    survey: &Survey,
    read_bitcode: ReadBitcode,
) -> Result<Evidence> {
    assert!(std::env::var_os("RELVT_DEBUG_PANIC").is_none(), "RELVT_DEBUG_PANIC is set");
    if let Some(why) =
        survey.link.unlisted.as_ref().filter(|_| request.options.needs_unused_tables())
    {
        bail!(warnings::unlisted_for_special_classes(why));
    }
    Ok(evidence::gather(survey, read_bitcode))
}

impl Decided {
    /// It takes LLVM to demangle a name and to read bitcode, so the plugin lends those two.
    pub fn new(
        request: &'static Request,
        mut program: Program,
        evidence: Evidence,
        demangle: fn(&str) -> String,
        read_bitcode: fn(&[u8]) -> Result<Bitcode>,
    ) -> Result<Self> {
        if let Stage::Convert(survey) | Stage::Plan(Planning { survey, .. }) = &request.stage {
            checkout::locate(&mut program, &request.options, &survey.directory);
        }
        let units = program.units.iter_enumerated();
        let units =
            units.filter(|(_, it)| !it.spare.is_empty() && !request.options.resilient.is_empty());
        let spares = units
            .map(|(id, it)| Ok((id, read_bitcode(&BASE64_STANDARD.decode(&it.spare)?)?.symbols)));
        let spares = spares.collect::<Result<_>>()?;
        let schema = request.schema.as_ref().map(|it| it.parse()).transpose()?;
        let contract = request.contract.as_ref().map(|it| it.parse()).transpose()?;
        let mut inputs = Inputs { request, program, evidence, schema, contract, spares, demangle };
        let mut decisions = decide(inputs.link())?;

        let lacks_lines = |schema: &Schema| {
            decisions.schema_lines.iter().any(|it| schema.number(&it.key).is_none())
        };
        if let Some(file) =
            request.schema.as_ref().filter(|_| inputs.schema.as_ref().is_some_and(lacks_lines))
        {
            // Another link may have added lines first, so the numbers are not known until now.
            inputs.schema = Some(file.extend(&decisions.schema_lines)?);
            decisions = decide(inputs.link())?;
        }
        Ok(Self { inputs, decisions })
    }

    pub fn link(&self) -> Link<'_> {
        self.inputs.link()
    }

    pub fn reply(&self, outcome: protocol::Outcome, result: &Outcome) -> Reply {
        let (link, decisions) = (self.link(), &self.decisions);
        let report =
            self.inputs.request.wants_report.then(|| report::build(link, decisions, result));
        let warnings = decisions
            .warnings
            .iter()
            .cloned()
            .chain(warnings::shared_headers(link, decisions, result));
        Reply { outcome, report, warnings: warnings.collect() }
    }
}
