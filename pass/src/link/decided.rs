//! Gathers what `relvt_abi` decides from, and does the little I/O that a decision leads to.

use crate::diagnostics::{error, warn};
use crate::emit::Writer;
use crate::llvm::{self, demangle};
use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use relvt_abi::decide::{Decisions, Link, decide};
use relvt_abi::emit::Oracle;
use relvt_abi::evidence::Evidence;
use relvt_abi::mapped::schema::Schema;
use relvt_abi::marker::Query;
use relvt_abi::program::Program;
use relvt_abi::report::{self, Outcome};
use relvt_abi::resilient::spare::Spares;
use relvt_abi::warnings;
use relvt_lld_hook::evidence::{self, ReadBitcode};
use relvt_lld_hook::protocol::{self, Reply, Request};
use relvt_lld_hook::survey::Survey;

struct Inputs {
    request: &'static Request,
    program: Program,
    evidence: Evidence,
    schema: Option<Schema>,
    spares: Spares,
}

impl Inputs {
    fn link(&self) -> Link<'_> {
        let Self { request, program, evidence, schema, spares } = self;
        Link {
            program,
            evidence,
            options: &request.options,
            schema: schema.as_ref(),
            spares,
            demangle: &demangle,
        }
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
    pub fn new(request: &'static Request, program: Program, evidence: Evidence) -> Result<Self> {
        let units = program
            .units
            .iter_enumerated()
            .filter(|(_, it)| !it.spare.is_empty() && !request.options.resilient.is_empty());
        let spares = units.map(|(id, it)| {
            Ok((id, llvm::read_bitcode(&BASE64_STANDARD.decode(&it.spare)?)?.symbols))
        });
        let (spares, schema) = (
            spares.collect::<Result<_>>()?,
            request.schema.as_ref().map(|it| it.parse()).transpose()?,
        );
        let mut inputs = Inputs { request, program, evidence, schema, spares };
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
        let (faults, strict) = (&decisions.proof.faults, request.options.strict);
        faults
            .iter()
            .for_each(|fault| if strict { error(&fault.message) } else { warn(&fault.message) });
        if strict && !faults.is_empty() {
            llvm::exit(1);
        }
        Ok(Self { inputs, decisions })
    }

    pub fn link(&self) -> Link<'_> {
        self.inputs.link()
    }

    pub fn writer(&self, queries: Vec<Query>, features: Option<String>) -> Writer<'_> {
        let (link, decisions) = (self.link(), &self.decisions);
        Writer {
            link,
            decisions,
            oracle: Oracle::new(link, decisions),
            queries,
            stubs: Default::default(),
            features,
        }
    }

    /// `result` is called only if the user wants a report.
    pub fn reply(&self, outcome: protocol::Outcome, result: impl FnOnce() -> Outcome) -> Reply {
        let report = self
            .inputs
            .request
            .wants_report
            .then(|| report::build(self.link(), &self.decisions, &result()).to_json());
        Reply { outcome, report, warnings: self.decisions.warnings.clone() }
    }
}
