//! Finds the classes that a mangled symbol or a DWARF type names.
//!
//! Mangling replaces a repeated name with a back reference, so a class's own mangled name need not
//! appear in a symbol that mentions it. But each of its identifiers is spelled out somewhere, as
//! `<length><text>`. Matching on those needs no parser, so no new mangling can slip past it.
//!
//! That also takes `Frame::Shape` for `::Shape`. So a match is dropped if the demangled symbol lacks
//! the class's qualified name. One that cannot be demangled stays.

use crate::Demangle;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;

/// A class, then its identifiers and those of its template arguments, as its facts give them.
type Entry<'a, Id> = (Id, &'a Vec<String>, &'a Vec<String>);

pub struct NameIndex<'a, Id> {
    by_identifier: FxHashMap<&'a str, Vec<Entry<'a, Id>>>,
    /// As a C++ programmer would write it.
    name: &'a dyn Fn(Id) -> String,
    demangle: Demangle<'a>,
}

pub struct Mention<Id> {
    pub class: Id,
    /// Whether the symbol may also hold the type of a pointer to one of its members.
    pub as_member_pointer: bool,
}

impl<'a, Id: Copy> NameIndex<'a, Id> {
    pub fn new(
        classes: impl Iterator<Item = Entry<'a, Id>>,
        name: &'a dyn Fn(Id) -> String,
        demangle: Demangle<'a>,
    ) -> Self {
        let mut by_identifier: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for entry @ (_, identifiers, _) in classes {
            if let Some(own) = identifiers.first() {
                by_identifier.entry(own.as_str()).or_default().push(entry);
            }
        }
        Self { by_identifier, name, demangle }
    }

    pub fn in_symbol(&self, symbol: &str) -> Vec<Mention<Id>> {
        if !symbol.starts_with("_Z") {
            return Vec::new();
        }
        let (spelled, text) =
            (spelled_identifiers(symbol), LazyCell::new(|| (self.demangle)(symbol)));
        let named = spelled.iter().filter_map(|it| self.by_identifier.get(it)).flatten();
        named
            .filter(|(_, own, arguments)| {
                own.iter().chain(*arguments).all(|it| spelled.contains(it.as_str()))
            })
            .filter(|&&(class, ..)| text.starts_with("_Z") || may_name(&text, &(self.name)(class)))
            .map(|&(class, ..)| Mention { class, as_member_pointer: has_member_pointer(symbol) })
            .collect()
    }

    /// DWARF may leave out template arguments, so only the scopes must match.
    pub fn in_debug_type(&self, name: &str) -> Vec<Id> {
        let scopes: Vec<&str> = name.split("::").collect();
        let named = scopes.last().and_then(|own| self.by_identifier.get(own)).into_iter().flatten();
        named
            .filter(|(_, own, _)| own.iter().all(|it| scopes.contains(&it.as_str())))
            .map(|&(class, ..)| class)
            .filter(|&class| {
                let own = (self.name)(class);
                let is_own =
                    |scope: &&str| own.split(|it| !is_in_identifier(it)).any(|it| it == *scope);
                !is_plain(&own) || scopes.iter().all(is_own)
            })
            .collect()
    }
}

fn is_in_identifier(letter: char) -> bool {
    !letter.is_ascii() || letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$')
}

/// False for a local or unnamed class, and for a name that is cut short or still mangled.
fn is_plain(class: &str) -> bool {
    let start = class.split('<').next().unwrap_or_default();
    let is_mangled = !start.contains("::")
        && start.starts_with(|it: char| it.is_ascii_digit() || "NZ".contains(it))
        && start.contains(|it: char| it.is_ascii_digit());
    !is_mangled
        && !class.contains(['(', '{', '\''])
        && !class.contains("<...")
        && !start.contains(' ')
}

/// Whether demangled `text` has the start of a class's name, up to any template arguments or tags,
/// other than as the end of a longer name.
fn may_name(text: &str, class: &str) -> bool {
    let start = class.split(['<', '[']).next().unwrap_or_default();
    !is_plain(class)
        || text.match_indices(start).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + start.len()..]);
            let ends_scope = |it: char| is_in_identifier(it) || ">])".contains(it);
            let is_nested = before.strip_suffix("::").is_some_and(|it| it.ends_with(ends_scope));
            !is_nested
                && !before.ends_with(is_in_identifier)
                && !after.starts_with(is_in_identifier)
        })
}

/// Every reading of digits as a length: an identifier may end in digits, or follow a number.
fn spelled_identifiers(symbol: &str) -> FxHashSet<&str> {
    let bytes = symbol.as_bytes();
    let starts = (0..bytes.len()).filter(|&at| matches!(bytes[at], b'1'..=b'9'));
    starts
        .filter_map(|at| {
            let text = at + bytes[at..].iter().take_while(|it| it.is_ascii_digit()).count();
            let length: usize = symbol[at..text].parse().ok()?;
            symbol.get(text..text.checked_add(length)?)
        })
        .collect()
}

/// A member pointer's type is `M`, then the class: a name, a nested name or a back reference.
fn has_member_pointer(symbol: &str) -> bool {
    symbol.as_bytes().windows(2).any(|it| matches!(it, [b'M', b'1'..=b'9' | b'N' | b'S' | b'Z']))
}
