//! What a link tells `relvt product` about its output: the hierarchies that it uses, and what it
//! has against each, given that the product's other modules will follow the same contract.
//!
//! It describes the program before conversion, so a module that follows a contract can serve to
//! write the next one. Users keep modules, so these types are a stored format: JSON,
//! compressed with DEFLATE, in a section that is never loaded. Every field is required.

use crate::verdict::{Reason, Witness};
use miniz_oxide::{deflate, inflate};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// GNU `strip` removes only the sections that it takes for debug information, by their names.
pub const SECTION: &str = ".line.relvt";
pub const VERSION: u32 = 2;

/// Far above what any module needs, and a bound on what a damaged one can cost.
const MOST_BYTES: usize = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Summary {
    pub version: u32,
    /// Empty if it is closed, so that a program's bytes do not depend on its name.
    pub module: String,
    /// No other module's C++ can be in its process, so it needs no contract and lists nothing.
    pub is_closed: bool,
    /// Such a call can meet the table of a class that the module has never heard of.
    pub calls_member_pointers: bool,
    /// The module names of the shared libraries that it links, less the toolchain's runtime.
    pub libraries: Vec<String>,
    /// The objects in it that may be C++ built without relvt, as lld names them.
    pub foreign: Vec<String>,
    pub hierarchies: Vec<Hierarchy>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hierarchy {
    pub classes: Vec<Class>,
    pub causes: Vec<Cause>,
    /// The functions in its slots that some other module must define.
    pub imports: Vec<String>,
    pub tables: u64,
    /// Those of its standard tables.
    pub pointers: u64,
    /// Whether a module that is built later is likely to use it.
    pub is_exposed: bool,
    pub reads_type_info: bool,
    pub takes_member_pointers: bool,
    /// Whether a pointer to one of its members is cast to a member of a class outside it.
    pub casts_member_pointers: bool,
    /// The keys of the classes outside it that `dynamic_cast` leads to, and of their bases. If it
    /// stays standard, those casts need their type_info objects.
    pub casts_to: Vec<String>,
    /// Since version 2. Before, such a cast was one of the causes.
    pub ties: Vec<Tie>,
}

/// Code casts one of a hierarchy's classes to or from an unrelated one that has a vptr too. Both must
/// be shared, or both standard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tie {
    /// An index into the summary's hierarchies.
    pub to: usize,
    pub place: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    /// From [`crate::facts::ClassName::key`]. An internal root's goes on with a dot and a digest of
    /// its virtual functions, which tells most unrelated classes of one name apart.
    pub key: String,
    /// As a C++ programmer would write it.
    pub name: String,
    /// These two are as in [`crate::facts::Class`].
    pub identifiers: Vec<String>,
    pub argument_identifiers: Vec<String>,
    /// It has no base with a vptr.
    pub is_root: bool,
    pub is_internal: bool,
    pub is_runtime: bool,
    pub in_header: bool,
    /// `--relvt-private` covers its file.
    pub is_promised: bool,
    /// It passes through a function or a variable that other modules use.
    pub is_in_interface: bool,
    /// The module defines its vtable or its type_info.
    pub is_defined: bool,
    /// The module needs its vtable, its VTT or its type_info from another.
    pub is_imported: bool,
    /// Code throws, catches or names this class or one derived from it, so it needs the address of
    /// a standard type_info.
    pub is_named: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    pub reason: Reason,
    /// An index into the hierarchy's classes.
    pub class: usize,
    pub witness: Witness,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its summary has version {0}, and this relvt reads only those up to {VERSION}")]
    Version(u32),
    #[error("its summary is damaged ({0})\n>>> link it again")]
    Damaged(String),
}

impl Summary {
    pub(super) fn closed() -> Self {
        Self { version: VERSION, is_closed: true, ..Self::default() }
    }

    /// Whether it matters to the other modules if this one follows the contract.
    pub fn needs_contract(&self) -> bool {
        let mut classes = self.hierarchies.iter().flat_map(|it| &it.classes);
        self.calls_member_pointers || classes.any(|it| !it.is_runtime)
    }

    pub fn encode(&self) -> Vec<u8> {
        deflate::compress_to_vec_zlib(&serde_json::to_vec(self).expect("it is plain data"), 2)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Heading {
            version: u32,
        }
        let damaged = |why: &dyn std::fmt::Display| Error::Damaged(why.to_string());
        let json = inflate::decompress_to_vec_zlib_with_limit(bytes, MOST_BYTES);
        let json = json.map_err(|it| damaged(&it))?;
        let summary = match serde_json::from_slice(&json).map_err(|it| damaged(&it))? {
            Heading { version: 1 } => serde_json::from_slice(&json).and_then(from_version_1),
            Heading { version: VERSION } => serde_json::from_slice(&json),
            Heading { version } => return Err(Error::Version(version)),
        };
        let summary: Self = summary.map_err(|it| damaged(&it))?;
        let is_whole = |it: &Hierarchy| {
            it.ties.iter().all(|tie| tie.to < summary.hierarchies.len())
                && !it.classes.is_empty()
                && it.causes.iter().all(|cause| cause.class < it.classes.len())
        };
        match summary.hierarchies.iter().all(is_whole) {
            true => Ok(summary),
            false => Err(damaged(&"it refers to a class that it does not list")),
        }
    }
}

fn from_version_1(mut summary: Value) -> serde_json::Result<Summary> {
    let hierarchies = summary.get_mut("hierarchies").and_then(Value::as_array_mut);
    for hierarchy in hierarchies.into_iter().flatten().filter_map(Value::as_object_mut) {
        hierarchy.insert("ties".to_owned(), Value::Array(Vec::new()));
    }
    serde_json::from_value(summary)
}

impl Hierarchy {
    pub fn roots(&self) -> impl Iterator<Item = &Class> {
        self.classes.iter().filter(|it| it.is_root)
    }
    /// Whether code can call one of its slots without knowing that it has any: through a member
    /// pointer of another class, or of one that it only declares.
    pub(super) fn leaks_member_pointers(&self) -> bool {
        let can_be_declared = self.classes.iter().any(|it| !it.is_internal && !it.is_promised);
        self.takes_member_pointers && (self.casts_member_pointers || can_be_declared)
    }

    /// A stock object can share even the classes of a source file with the rest of its module.
    pub(super) fn doubt_for(&mut self, object: &str) {
        let witness = Witness::new(Some(super::describe::file_name(object)), None);
        let class = self.classes.iter().position(|it| !it.is_internal || it.in_header);
        self.causes.extend(class.map(|class| Cause {
            reason: Reason::ForeignCode,
            class,
            witness,
        }));
    }
}

impl Class {
    /// Its name without template arguments, so that all instances of a template have the same.
    pub fn short_name(&self) -> String {
        without_arguments(&self.name)
    }
}

/// `ns::Box<...>::Node` for `ns::Box<int>::Node`.
pub fn without_arguments(name: &str) -> String {
    let (mut short, mut depth) = (String::new(), 0_u32);
    for it in name.chars() {
        match (it, depth) {
            ('<', 0) => short += "<...>",
            (_, 0) => short.push(it),
            _ => {}
        }
        depth = depth.saturating_add_signed(i32::from(it == '<') - i32::from(it == '>'));
    }
    short
}
