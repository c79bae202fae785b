//! What the front end reports about a source file. `pass/src/frontend/plugin.cpp` writes it.
//!
//! Every field is required, except the two kinds that are found twice: the reads of each function,
//! which marking counts again in the IR, and the member pointers.

mod facts;
mod reads;

pub use facts::Facts;
pub use reads::Unattributed;

use crate::facts::{Class, ClassName};
use crate::wire;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    pub thin: bool,
    /// Digests of the macros that the options define, and of every file that was read.
    pub macros: u64,
    pub files: u64,
    /// The source file, as the files of classes are named, and the digest of its text.
    pub path: String,
    pub text: u64,
    pub debug_types: bool,
    pub unsupported: Option<String>,
    /// A [`Code`], or null for C and under an unsupported option.
    pub code: Value,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Code {
    pub readers: Vec<Reader>,
    #[serde(default)]
    pub member_pointers: Vec<MemberPointer>,
    #[serde(default)]
    pub member_pointers_by_type: Vec<MemberPointer>,
    pub member_casts: Vec<MemberCast>,
    pub raw_accesses: Vec<RawAccess>,
    pub crossings: Vec<Crossing>,
    /// Each in its stored form, but for the names of classes.
    pub classes: Vec<Value>,
    pub spare: String,
    /// Only advice depends on it.
    pub marked_exports: Option<Vec<Name>>,
}

/// A function that loads a vptr.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reader {
    /// `None` for one that Clang made up, such as the initialiser of a variable.
    pub place: Option<String>,
    #[serde(default)]
    pub reads: Vec<Read>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    pub class: Name,
    pub kind: ReadKind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReadKind {
    TypeId,
    Top,
    /// A virtual call of a class that is `[[clang::lto_visibility_public]]`. It has no type test.
    PublicCall,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemberPointer {
    pub class: Name,
    pub slot: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemberCast {
    pub from: Name,
    pub to: Name,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RawAccess {
    pub class: Name,
    pub place: String,
    pub other: Option<Name>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Crossing {
    pub class: Name,
    pub symbol: Name,
}

/// Percent-encoded. That of an internal class ends in `@`.
#[derive(Deserialize)]
pub struct Name(pub String);

impl Name {
    pub fn text(&self) -> String {
        percent_decode_str(self.0.trim_end_matches('@')).decode_utf8_lossy().into_owned()
    }

    /// `object` is the id of the object that is being compiled.
    pub fn class(&self, object: &str) -> ClassName {
        match self.0.ends_with('@') {
            true => ClassName::internal(&self.text(), object),
            false => ClassName::external(&self.text()),
        }
    }
}

fn read_class(mut class: Value, object: &str) -> Result<Class, wire::Error> {
    let complete = |holder: &mut Value| {
        if let Some(Value::String(name)) = holder.get_mut("name") {
            *name = Name(std::mem::take(name)).class(object).to_string();
        }
    };
    complete(&mut class);
    for list in ["bases", "virtual_bases"] {
        class.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten().for_each(complete);
    }
    wire::decode_class(&class.to_string())
}
