//! The schema: a text file that gives each vptr of each mapped class its number.
//!
//! ```text
//! relvt-schema 1
//! 1 6Circle key  # Circle
//! 2 4Both  # Both
//! 3 4Both@16  # Both, at offset 16
//! ```
//!
//! `key` says that the class has a key function, so that its file can be taken from an archive.
//!
//! Users keep it in their repositories, and its numbers in their files. Lines are only ever added.

use crate::marker::digest;
use itertools::Itertools;
use rustc_hash::FxHashMap;

const HEADING: &str = "relvt-schema";
const KEYED: &str = "key";
const VERSION: &str = "1";

/// Any real address is larger, so a number can be told from the vptr of another class.
pub const MOST_ENTRIES: usize = 65_535;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a schema: it does not start with '{HEADING} {VERSION}'")]
    Foreign,
    #[error("it has version {0}, and this relvt reads only version {VERSION}")]
    Version(String),
    #[error(
        "line {0} must be entry {1}: a number and a mangled class\n\
         >>> after a merge, take one side's lines whole, and let a link add the rest"
    )]
    Line(usize, usize),
    #[error("line {0} repeats entry {1}")]
    Repeated(usize, u32),
    #[error("it cannot have more than {MOST_ENTRIES} entries")]
    Full,
}

#[derive(Debug, Default)]
pub struct Schema {
    /// That of number 1 first.
    keys: Vec<String>,
    numbers: FxHashMap<String, u32>,
    /// The classes with a key function.
    pub keyed: Vec<String>,
    has_heading: bool,
}

/// A line that a program needs.
pub struct Wanted {
    pub key: String,
    pub has_key_function: bool,
    pub comment: String,
}

/// The key of the vptr at some offset in a class. It names no base, because those can come and go.
pub fn key(class: &str, offset: i64) -> String {
    if offset == 0 { class.to_owned() } else { format!("{class}@{offset}") }
}

pub fn class_of(key: &str) -> &str {
    key.split('@').next().unwrap_or(key)
}

impl Schema {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut schema = Self::default();
        for (line, at) in text.lines().zip(1..) {
            let words = line.split('#').next().unwrap_or_default().split_whitespace().collect_vec();
            let expected = schema.keys.len() + 1;
            match words[..] {
                [] => {}
                [HEADING, VERSION] if !schema.has_heading => schema.has_heading = true,
                [HEADING, other] if !schema.has_heading => {
                    return Err(Error::Version(other.to_owned()));
                }
                _ if !schema.has_heading => return Err(Error::Foreign),
                [number, key] | [number, key, KEYED] if number.parse() == Ok(expected) => {
                    if let Some(first) = schema.number(key) {
                        return Err(Error::Repeated(at, first));
                    }
                    schema.push(key.to_owned())?;
                    schema.keyed.extend(words.get(2).map(|_| key.to_owned()));
                }
                _ => return Err(Error::Line(at, expected)),
            }
        }
        Ok(schema)
    }

    fn push(&mut self, key: String) -> Result<u32, Error> {
        let number = u16::try_from(self.keys.len() + 1).or(Err(Error::Full))?.into();
        self.numbers.insert(key.clone(), number);
        self.keys.push(key);
        Ok(number)
    }

    pub fn keys(&self) -> &[String] {
        &self.keys
    }

    pub fn number(&self, key: &str) -> Option<u32> {
        self.numbers.get(key).copied()
    }

    /// Adds the keys that are new, each with a comment. Returns the lines to append to the file.
    pub fn extend(&mut self, wanted: &[Wanted]) -> Result<Vec<String>, Error> {
        let mut lines = Vec::new();
        if !std::mem::replace(&mut self.has_heading, true) {
            lines.push(format!("{HEADING} {VERSION}"));
        }
        for Wanted { key, has_key_function, comment } in wanted {
            if self.number(key).is_none() {
                let mark = if *has_key_function { format!(" {KEYED}") } else { String::new() };
                lines.push(format!("{} {key}{mark}  # {comment}", self.push(key.clone())?));
            }
        }
        Ok(lines)
    }

    /// What the schema's identity was when it had no entry, one entry, and so on.
    pub fn digests(&self) -> Vec<u64> {
        let next = |last: &mut u64, key: &String| {
            *last = digest([&last.to_le_bytes()[..], key.as_bytes()]);
            Some(*last)
        };
        let first = digest([HEADING.as_bytes()]);
        std::iter::once(first).chain(self.keys.iter().scan(first, next)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Users' files hold these digests.
    #[test]
    fn the_identity_of_a_schema_of_version_1_never_changes() {
        let schema = Schema::parse("relvt-schema 1\n1 6Circle key\n2 4Both@16 # note\n").unwrap();
        assert_eq!(schema.digests()[2], 0x6aa8_6999_695a_fc83);
    }
}
