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
    pub regime: String,
    /// How many vtables of it the module defines.
    pub tables: u64,
    pub classes: Vec<Class>,
}

impl Hierarchy {
    pub fn has(&self, class: &str, file: &str) -> bool {
        let mut named = self.classes.iter().filter(|it| it.name == class);
        named.any(|it| it.file.as_deref().is_some_and(|it| Path::new(it).ends_with(file)))
    }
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
