//! Changes to the code itself, which only resilient and mapped classes need.
//!
//! Everything else in a plan is a definition of some symbol. These are not, so under ThinLTO each
//! backend has to run the plugin and apply them.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rewrites {
    /// For a table's symbol: what stands in place of the address point at each byte offset.
    pub points: BTreeMap<String, Vec<(i64, Point)>>,
    /// For a constant of which this link has a copy: the library's symbol to use instead.
    pub imports: BTreeMap<String, String>,
    /// For a constant: another name to export it by.
    pub exports: BTreeMap<String, String>,
    /// For a function: the variable that will hold its address.
    pub calls: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Point {
    Symbol(String),
    Number(u32),
}
