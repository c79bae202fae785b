//! Reads and writes the file of a product's contract.

use crate::text;
use anyhow::{Context, Result};
use relvt_abi::product::contract::Contract;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The contract as the link found it. It travels in the request, so that a replay has it too.
#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    name: String,
    text: String,
}

impl Snapshot {
    /// `None` for a blank file.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let (name, text) = (path.display().to_string(), text::read(path)?);
        Ok(Contract::parse(&text).with_context(|| name.clone())?.map(|_| Self { name, text }))
    }

    pub fn parse(&self) -> Result<Contract> {
        let contract = Contract::parse(&self.text)?.context("the contract is blank")?;
        Ok(Contract { name: self.name.clone(), ..contract })
    }
}

/// Returns whether the file changed. One that is right already keeps its time, so that nothing is
/// linked again.
pub fn write(path: &Path, contract: &Contract) -> Result<bool> {
    let new = contract.to_text();
    let old = if path.is_file() { text::read(path).ok() } else { Some(String::new()) };
    if old.as_ref().is_some_and(|it| it.lines().eq(new.lines())) {
        return Ok(false);
    }
    let name = path.display();
    let is_ours = old.is_some_and(|it| {
        it.trim().is_empty() || it.contains("relvt product") || Contract::parse(&it).is_ok()
    });
    anyhow::ensure!(
        is_ours,
        "{name} is not a contract, and is left as it is\n>>> choose another name"
    );
    let written = match path.metadata().is_ok_and(|it| !it.is_file()) {
        true => std::fs::write(path, new).map_err(Into::into),
        false => crate::files::replace(path, new.as_bytes()),
    };
    written.with_context(|| format!("cannot write {name}")).map(|()| true)
}
