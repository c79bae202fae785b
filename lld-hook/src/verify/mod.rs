//! Checks what relvt added to a link from the linked file alone, trusting nothing that the plugin
//! decided.

mod descriptions;
mod tables;

pub use tables::has_tables;

use crate::elf::Linked;
use crate::thin::PLAN_STAMP;
use anyhow::{Result, bail, ensure};
use itertools::Itertools;

#[derive(Debug, PartialEq, Eq)]
pub struct Verified {
    /// The tables of private classes, and the tables and columns of mapped ones.
    pub tables: Option<Tables>,
    /// How many resilient classes it describes.
    pub described: usize,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Tables {
    pub bytes: u64,
    /// `None` if `strip` has removed the map that says which words are slots.
    pub slots: Option<u64>,
}

pub fn verify(file: &Linked) -> Result<Verified> {
    ensure!(!file.sections.is_empty(), "it has no section headers, so its tables cannot be found");
    check_one_plan(file)?;
    Ok(Verified { described: descriptions::check(file)?, tables: tables::check(file)? })
}

/// Each ThinLTO object says in `.comment` which version of each piece of the plan it was built
/// with.
fn check_one_plan(file: &Linked) -> Result<()> {
    let comments = file.section(".comment").map_or(&[][..], |it| file.contents(it));
    let comments = String::from_utf8_lossy(comments);
    let stamps = comments.split('\0').filter_map(|it| it.strip_prefix(PLAN_STAMP)?.split_once(' '));
    match stamps.unique().map(|(piece, _)| piece).duplicates().next() {
        Some(piece) => {
            bail!("its objects were compiled with different versions of the plan's {piece}")
        }
        None => Ok(()),
    }
}
