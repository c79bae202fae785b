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
//! A class whose line is lost or misread would get a second number, and every stored object of it
//! would be wrong. So a file that shows any sign of damage is refused.

use crate::digest;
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
    #[error("line {0} has the control character {1:?}")]
    Control(usize, char),
    #[error(
        "it seems to be cut off inside line {0}\n\
         >>> restore it from your repository, or end that line if it is whole"
    )]
    Cut(usize),
    #[error("it cannot hold the class {0}")]
    Unfit(String),
    #[error("it cannot have more than {MOST_ENTRIES} entries")]
    Full,
}

#[derive(Clone, Debug, Default)]
pub struct Schema {
    /// What a message calls its file.
    pub name: String,
    /// That of number 1 first.
    keys: Vec<String>,
    numbers: FxHashMap<String, u32>,
    /// The classes with a key function.
    pub keyed: Vec<String>,
    has_heading: bool,
    line_end: Option<&'static str>,
    /// Whether some entry has a comment, as all do that a link has written.
    has_comments: bool,
    /// The last line, if nothing ends it.
    open_line: Option<OpenLine>,
}

#[derive(Clone, Debug)]
struct OpenLine {
    at: usize,
    text: String,
    is_entry: bool,
}

/// A line that a program needs.
pub struct Wanted {
    pub key: String,
    pub has_key_function: bool,
    pub comment: String,
}

impl Wanted {
    fn line(&self, number: u32) -> String {
        let mark = if self.has_key_function { format!(" {KEYED}") } else { String::new() };
        format!("{number} {}{mark}  # {}", self.key, self.comment.replace(is_control, "?"))
    }
}

/// An editor may show any of these as a line end, where there is none.
fn is_control(it: char) -> bool {
    (it.is_control() && it != '\t') || matches!(it, '\u{2028}' | '\u{2029}')
}

fn is_key(key: &str) -> bool {
    let offset = key.split_once('@').map(|(_, offset)| offset);
    let is_offset = |text: &str| text.parse().is_ok_and(|it: u64| it > 0 && it.to_string() == text);
    offset.is_none_or(is_offset) && super::mangled::is_class(class_of(key))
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
        let line_end = ["\r\n", "\n", "\r"].into_iter().find(|it| text.contains(it));
        let mut schema = Self { line_end, ..Self::default() };
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        for (line, at) in text.split_inclusive('\n').zip(1..) {
            let entries = schema.keys.len();
            schema.parse_line(line.trim_end_matches('\n'), at)?;
            if !line.ends_with('\n') {
                let is_entry = schema.keys.len() > entries;
                schema.open_line = Some(OpenLine { at, text: line.to_owned(), is_entry });
            }
        }
        match &schema.open_line {
            Some(line) if !schema.has_heading => Err(Error::Cut(line.at)),
            _ => Ok(schema),
        }
    }

    fn parse_line(&mut self, line: &str, at: usize) -> Result<(), Error> {
        if let Some(control) = line.chars().find(|&it| is_control(it)) {
            return Err(Error::Control(at, control));
        }
        let words = line.split('#').next().unwrap_or_default().split_whitespace().collect_vec();
        let expected = self.keys.len() + 1;
        match words[..] {
            [] => {}
            [HEADING, VERSION] if !self.has_heading => self.has_heading = true,
            [HEADING, other] if !self.has_heading => return Err(Error::Version(other.to_owned())),
            _ if !self.has_heading => return Err(Error::Foreign),
            [number, key] | [number, key, KEYED]
                if number.parse() == Ok(expected) && is_key(key) =>
            {
                if let Some(first) = self.number(key) {
                    return Err(Error::Repeated(at, first));
                }
                self.push(key.to_owned())?;
                self.keyed.extend(words.get(2).map(|_| key.to_owned()));
                self.has_comments |= line.contains('#');
            }
            _ => return Err(Error::Line(at, expected)),
        }
        Ok(())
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

    /// Adds the keys that are new, each with a comment. Returns the text to append to the file.
    pub fn extend(&mut self, wanted: &[Wanted]) -> Result<String, Error> {
        if let Some(line) = self.open_line.as_ref().filter(|it| self.is_cut(it, wanted)) {
            return Err(Error::Cut(line.at));
        }
        let mut lines = Vec::new();
        if !std::mem::replace(&mut self.has_heading, true) {
            lines.push(format!("{HEADING} {VERSION}"));
        }
        for it in wanted {
            if !is_key(&it.key) {
                return Err(Error::Unfit(it.comment.clone()));
            }
            if self.number(&it.key).is_none() {
                lines.push(it.line(self.push(it.key.clone())?));
            }
        }
        if !lines.is_empty() && self.open_line.take().is_some() {
            lines.insert(0, String::new());
        }
        Ok(lines.iter().flat_map(|it| [it, self.line_end.unwrap_or("\n")]).collect())
    }

    /// Some editors leave out the last line end. But `3Box` may also be what is left of `3BoxIiE`,
    /// and only the program's own classes can tell.
    fn is_cut(&self, line: &OpenLine, wanted: &[Wanted]) -> bool {
        let Some(key) = self.keys.last().filter(|_| line.is_entry) else { return false };
        let known = wanted.iter().find(|it| it.key == *key);
        let whole = known.zip(self.number(key)).map(|(it, number)| it.line(number));
        match line.text.contains('#') {
            true => whole.is_some_and(|it| it != line.text && it.starts_with(&line.text)),
            false => known.is_none() || self.has_comments,
        }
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

    fn wanted(key: &str, comment: &str) -> Wanted {
        Wanted { key: key.to_owned(), has_key_function: true, comment: comment.to_owned() }
    }

    #[test]
    fn a_file_that_is_cut_anywhere_inside_a_line_is_refused() {
        let all = [
            wanted("3BoxIiE", "Box<int>"),
            wanted("3BoxIiE@160", "Box<int>, at offset 160"),
            wanted("N2ns4NONEE", "ns::NONE"),
        ];
        let text = Schema::default().extend(&all).unwrap();
        // A lone entry with no comment is how a file looks that was typed in.
        let typed = text.find(" key").unwrap()..=text.find('#').unwrap();
        for length in (1..text.len()).filter(|it| !typed.contains(it)) {
            let (piece, rest) = text.split_at(length);
            let added = Schema::parse(piece).and_then(|mut it| it.extend(&all));
            match piece.ends_with('\n') || rest.starts_with('\n') {
                true => assert!(text.starts_with(&(piece.to_owned() + &added.unwrap()))),
                false => assert!(added.is_err(), "{piece}"),
            }
        }
    }
}
