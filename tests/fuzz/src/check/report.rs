//! Reads the few fields of a link's report that the check needs, as any user of the JSON would.

use anyhow::{Context, Result};
use serde::Deserialize;
use std::fs;
use std::path::Path;

#[derive(Deserialize)]
pub struct Report {
    pub hierarchies: Vec<Hierarchy>,
    pub faults: Vec<String>,
}

#[derive(Deserialize)]
pub struct Hierarchy {
    /// Why it was kept; none if it converted.
    pub reason: Option<String>,
    pub classes: Vec<Class>,
}

#[derive(Deserialize)]
pub struct Class {
    pub name: String,
    pub file: Option<String>,
}

pub fn read(path: &Path) -> Result<Report> {
    let context = || format!("cannot read the report {}", path.display());
    serde_json::from_slice(&fs::read(path).with_context(context)?).with_context(context)
}
