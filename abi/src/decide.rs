//! Makes every decision of a link, the same way for full LTO and for ThinLTO.
//!
//! It changes none of its input and does no I/O, so it can be run again with any of that changed.

use crate::Demangle;
use crate::emit::{self, Definitions};
use crate::evidence::Evidence;
use crate::mapped::schema::{Schema, Wanted};
use crate::options::Options;
use crate::plan::{Plan, plan};
use crate::product::{self, contract::Contract};
use crate::program::{Definition, Program, UnitId};
use crate::prove::{Proof, idle_globs, prove};
use crate::regime::Claims;
use crate::resilient::spare::Spares;
use crate::verdict::Refusal;
use crate::{demand, mapped, resilient, warnings};

#[derive(Clone, Copy)]
pub struct Link<'a> {
    pub program: &'a Program,
    pub evidence: &'a Evidence,
    pub options: &'a Options,
    /// The file of `--relvt-schema` as it is now.
    pub schema: Option<&'a Schema>,
    /// That of `--relvt-product`.
    pub contract: Option<&'a Contract>,
    /// Needed only under `--relvt-resilient`.
    pub spares: &'a Spares,
    pub demangle: Demangle<'a>,
}

impl Link<'_> {
    /// Whether `--relvt-private` covers a class's file, wherever each of its units has that.
    pub fn is_private(&self, definition: &Definition) -> bool {
        let (file, globs) = (&definition.facts.file, &self.options.private);
        let is_covered_now = |&unit: &UnitId| {
            self.program.units[unit].relocate(file).is_some_and(|it| globs.match_path(&it))
        };
        let is_covered = globs.match_path(file)
            || (!definition.units.is_empty() && definition.units.iter().all(is_covered_now));
        is_covered && !self.is_public(definition)
    }

    pub fn is_public(&self, definition: &Definition) -> bool {
        let globs = &self.options.public;
        !globs.is_empty() && self.program.paths_of(definition).any(|it| globs.match_path(&it))
    }
}

pub struct Decisions {
    pub proof: Proof,
    pub plan: Plan,
    pub definitions: Definitions,
    pub product: product::Part,
    /// Add those that the schema lacks, and then decide again: another link may have added its own.
    pub schema_lines: Vec<Wanted>,
    pub warnings: Vec<String>,
}

/// Each regime first claims its classes. One proof and one plan then serve them all, and each
/// regime adds what else it needs to the definitions.
pub fn decide(link: Link) -> Result<Decisions, Refusal> {
    let mut claims = Claims::default();
    let exports = resilient::library::claim(link, &mut claims)?;
    let provided = resilient::client::claim(link, &mut claims);
    mapped::claim(link, &mut claims)?;

    let mut proof = prove(link, &claims);
    let product = product::claim(link, &mut claims, &mut proof)?;
    mapped::check(link, &claims, &proof)?;
    let plan = plan(link, &claims, &proof);

    let mut emitter = emit::Emitter::new(link, &proof, &plan);
    emitter.relative_tables();
    let schema_lines = mapped::emit(&mut emitter)?;
    resilient::emit(&mut emitter, &exports, &provided)?;
    product::emit(&mut emitter, &claims, &product)?;
    demand::emit(&mut emitter);
    let definitions = emitter.finish()?;

    let Link { program, evidence, options, demangle, .. } = link;
    let mut warnings = idle_globs(program, evidence, options, demangle);
    warnings.extend(warnings::warnings(program, evidence, &proof));
    Ok(Decisions { proof, plan, definitions, product, schema_lines, warnings })
}

impl Decisions {
    /// The names of the standard tables that no other module may use any more.
    pub fn retired<'a>(&'a self, program: &'a Program) -> impl Iterator<Item = &'a String> {
        let converted =
            program.tables.iter().filter(|it| self.proof.regime(it.class).is_relative());
        let hidden =
            converted.map(|it| it.symbol).chain(self.definitions.unexported.iter().copied());
        let rewritten = self.definitions.rewrites.iter().map(|it| &it.table);
        hidden.map(|it| &program.symbols[it].name).chain(rewritten)
    }
}
