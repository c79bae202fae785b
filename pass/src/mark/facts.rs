//! Takes the front end's report out of a module.

use super::{Object, omit};
use crate::llvm::{Ir, Metadata};
use anyhow::{Context, Result};
use itertools::Itertools;
use relvt_abi::facts::ClassName;
use relvt_abi::front_end::{Facts, Name, Report};
use relvt_abi::symbols::metadata::FRONT_END;
use rustc_hash::FxHashMap;

/// The internal classes, whose type ids are anonymous.
pub struct TypeIds<'m>(FxHashMap<Metadata<'m>, ClassName>);

pub fn take(ir: Ir) -> Result<Option<(Facts, Object, TypeIds)>> {
    let [tuple] = ir.named_metadata(FRONT_END)[..] else { return Ok(None) };
    ir.erase_named_metadata(FRONT_END);
    let json = tuple.first_text().unwrap_or_default();
    let report: Report = serde_json::from_str(json).context("cannot read the front end's facts")?;
    let object = Object::new(ir, report.thin, report.macros, report.files);
    let facts = Facts::new(report, ir.source(), object.id, omit::fact());
    let name = |it: Metadata| facts.name(&Name(it.text().unwrap_or_default().to_owned()));
    let internal = tuple.elements().into_iter().skip(1).tuples().map(|(it, id)| (id, name(it)));
    let type_ids = TypeIds(internal.collect());
    Ok(Some((facts, object, type_ids)))
}

impl<'m> TypeIds<'m> {
    /// The ids of member pointers stand for no class.
    pub fn class_of(&self, type_id: Metadata<'m>) -> Option<ClassName> {
        type_id.text().map_or_else(|| self.0.get(&type_id).cloned(), ClassName::of_type_id)
    }
}
