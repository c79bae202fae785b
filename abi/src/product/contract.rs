//! The contract: the layout of each hierarchy of a product, as a TOML file that users commit.
//!
//! ```toml
//! version = 1
//! modules = ["app", "libshapes.so"]
//!
//! [[hierarchy]]
//! layout = "shared"
//! roots = ["5Shape"]
//! classes = ["Box<...>", "Circle", "Shape"]
//! ```
//!
//! A link finds a class's hierarchy by its roots, so a new subclass needs no new contract. These
//! types are version 1 of the format.

use crate::digest;
use crate::options::Globs;
use crate::verdict::Reason;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Contract {
    /// What a message calls its file.
    #[serde(skip)]
    pub name: String,
    pub version: u32,
    /// Those that must be linked with it.
    pub modules: Vec<String>,
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    pub keep: Globs,
    #[serde(default, skip_serializing_if = "Globs::is_empty")]
    pub trust: Globs,
    /// The other binaries that the proof has allowed for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outside: BTreeMap<String, Outside>,
    #[serde(default, rename = "hierarchy", skip_serializing_if = "Vec::is_empty")]
    pub hierarchies: Vec<Hierarchy>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outside {
    /// It cannot meet the product's classes.
    Apart,
    C,
    #[serde(rename = "c++")]
    Cxx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Shared,
    Private,
    Standard,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hierarchy {
    pub layout: Layout,
    /// The one module that uses a private hierarchy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub module: Option<String>,
    /// The keys of the classes that have no base with a vptr.
    pub roots: Vec<String>,
    /// The keys of the classes whose type_info must have one address in all modules.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub type_infos: Vec<String>,
    /// Only for readers: no link looks at these, or at the cause.
    pub classes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub reason: Reason,
    pub class: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("not a relvt contract")]
    Syntax(#[from] toml::de::Error),
    #[error("the contract has version {0}, and this relvt reads only version {VERSION}")]
    Version(u32),
    #[error("the contract lists the root {0} twice\n>>> after a merge, run 'relvt product' again")]
    Repeated(String),
    #[error("the contract does not say which module has the private root {0}")]
    NoModule(String),
}

impl Layout {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shared => "shared",
            Self::Private => "private",
            Self::Standard => "standard",
        }
    }
}

impl Contract {
    /// `None` for a blank file, with which a build can start before it has a contract.
    pub fn parse(text: &str) -> Result<Option<Self>, Error> {
        #[derive(Deserialize)]
        struct Heading {
            version: u32,
        }
        if text.trim().is_empty() {
            return Ok(None);
        }
        match toml::from_str(text)? {
            Heading { version: VERSION } => {}
            Heading { version } => return Err(Error::Version(version)),
        }
        let contract: Self = toml::from_str(text)?;
        if let Some(root) = contract.hierarchies.iter().flat_map(|it| &it.roots).duplicates().next()
        {
            return Err(Error::Repeated(root.clone()));
        }
        let private = contract.hierarchies.iter().filter(|it| it.layout == Layout::Private);
        match private.filter(|it| it.module.is_none()).flat_map(|it| &it.roots).next() {
            Some(root) => Err(Error::NoModule(root.clone())),
            None => Ok(Some(contract)),
        }
    }

    pub fn to_text(&self) -> String {
        let heading =
            "# Written by 'relvt product'. Link each module with -Wl,--relvt-product=THIS_FILE.\n";
        heading.to_owned() + &toml::to_string_pretty(self).expect("it is plain data")
    }

    /// The same for two contracts that give each root the same layout. It is never zero.
    pub fn digest(&self) -> u64 {
        let words = self.hierarchies.iter().flat_map(|it| {
            let module = it.module.as_deref().unwrap_or_default();
            it.roots.iter().flat_map(move |root| [root, it.layout.name(), module])
        });
        digest(words.map(str::as_bytes)) | 1
    }
}
