//! What a resilient library says about its classes, for `relvt abi`. It is JSON, in a section.
//!
//! Users keep libraries, so this is a stored format. Programs load by another: `runtime/resilient.cpp`.

use crate::facts::Slot;
use serde::{Deserialize, Serialize};

pub const SECTION: &str = "relvt_manifest";
const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    pub version: u32,
    pub classes: Vec<Class>,
}

impl Default for Manifest {
    fn default() -> Self {
        Self { version: VERSION, classes: Vec::new() }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Class {
    pub name: String,
    pub size: u64,
    pub is_final: bool,
    /// Direct and indirect.
    pub bases: Vec<Base>,
    /// The offset of each vptr.
    pub vptrs: Vec<i64>,
    /// How many the first vptr has.
    pub slots: usize,
    /// Those of the first vptr, inherited ones too.
    pub methods: Vec<Method>,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub name: String,
    pub offset: i64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Method {
    pub slot: Slot,
    /// The name and the mangled type, by which clients find it.
    pub key: String,
    pub name: String,
    pub introduced_by: String,
    pub pure: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its manifest has version {0}, and this relvt reads only version {VERSION}")]
    Version(u32),
    #[error("its manifest is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
}

impl Manifest {
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }

    /// Takes the section's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Heading {
            version: u32,
        }
        let json = bytes.strip_suffix(&[0]).unwrap_or(bytes);
        match serde_json::from_slice::<Heading>(json)?.version {
            VERSION => Ok(serde_json::from_slice(json)?),
            other => Err(Error::Version(other)),
        }
    }
}
