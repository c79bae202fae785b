//! The name by which facts, markers, symbols and schemas know a class.
//!
//! It is the class's mangled type name, as in its `_ZTS` symbol. An ABI tag can put any character
//! into that, so those that have a meaning in a symbol or a line of text are written as `%XX`. Two
//! source files may each have an internal class of one name, so an internal class's name ends in
//! `@` and the id of its object.

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::fmt::{self, Write};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClassName(String);

impl ClassName {
    pub fn external(mangled: &str) -> Self {
        let mut text = String::with_capacity(mangled.len());
        for it in mangled.chars() {
            match it.is_ascii() && !it.is_ascii_alphanumeric() && !matches!(it, '_' | '$') {
                true => write!(text, "%{:02X}", u32::from(it)).expect("a string takes any text"),
                false => text.push(it),
            }
        }
        Self(text)
    }

    /// `object` has only letters and digits.
    pub fn internal(mangled: &str, object: &str) -> Self {
        Self(format!("{}@{object}", Self::external(mangled)))
    }

    /// The class that the type id of an external class names.
    pub fn of_type_id(text: &str) -> Option<Self> {
        // A member pointer's type starts with `M`, and no class's does.
        text.strip_prefix("_ZTS").filter(|it| !it.starts_with('M')).map(Self::external)
    }

    /// Takes what [`Self::as_str`] gave.
    pub fn from_stored(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_internal(&self) -> bool {
        self.0.contains('@')
    }

    pub fn mangled(&self) -> Cow<'_, str> {
        percent_decode_str(self.0.split('@').next().unwrap_or_default()).decode_utf8_lossy()
    }

    /// What it has in common with the same class in another module. That leaves out the id of its
    /// object, and the numbers that a source file gives to its unnamed types, as in `3$_0`.
    pub fn key(&self) -> String {
        let name = self.0.split('@').next().unwrap_or_default();
        let pieces: Vec<&str> = name.split("$_").collect();
        match pieces[..] {
            [whole] => whole.to_owned(),
            _ => pieces
                .iter()
                .map(|it| it.trim_matches(|it: char| it.is_ascii_digit()))
                .collect::<Vec<_>>()
                .join("$_"),
        }
    }

    /// False for a name that an object of format 1 stored with punctuation in it.
    pub fn is_well_formed(&self) -> bool {
        let (name, object) = self.0.split_once('@').unwrap_or((&self.0, ""));
        Self::external(&self.mangled()).0 == name
            && object.bytes().all(|it| it.is_ascii_alphanumeric())
    }

    /// The Itanium ABI's symbol for something of this class, such as `_ZTV` for its vtable.
    pub fn symbol(&self, prefix: &str) -> String {
        format!("{prefix}{}", self.mangled())
    }

    pub fn display(&self, demangle: crate::Demangle) -> String {
        display_type(&self.mangled(), demangle)
    }
}

impl fmt::Display for ClassName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// Demangles a type, which has no symbol of its own.
pub fn display_type(mangled: &str, demangle: crate::Demangle) -> String {
    let text = demangle(&format!("_ZTS{mangled}"));
    text.strip_prefix("typeinfo name for ").unwrap_or(mangled).to_owned()
}
