//! The user's `--relvt-*` options.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    /// Classes that keep the standard layout.
    pub keep: Globs,
    /// Headers and source files whose classes no other module uses.
    pub private: Globs,
    /// Headers and source files whose classes other modules are meant to use.
    pub public: Globs,
    /// Link inputs that never use the program's classes.
    pub trust: Globs,
    /// Classes that the library describes, so that its clients can find their slots by name.
    pub resilient: Globs,
    /// Classes whose hierarchies get numbers for vptrs, from the schema.
    pub mapped: Globs,
    /// Convert only this many hierarchies.
    pub limit: Option<usize>,
    pub layout: Layout,
    pub calls: CallForm,
    pub strict: bool,
    pub audit: bool,
    pub on_demand: bool,
}

impl Options {
    /// Whether calls may get guards and wide slots. Only the functions that the packed layout drops
    /// pay for those. In audit mode a vptr holds a decoy, which no guard would know.
    pub fn tunes_calls(&self) -> bool {
        self.layout == Layout::Packed && self.call_form() == CallForm::Auto
    }

    /// A stub reads the vptr by itself, and would find the audit's decoy.
    pub fn call_form(&self) -> CallForm {
        if self.audit { CallForm::Inline } else { self.calls }
    }

    /// Whether a table can matter though nothing in the link refers to it.
    pub fn needs_unused_tables(&self) -> bool {
        !self.resilient.is_empty() || !self.mapped.is_empty()
    }

    /// Spare code can refer to any symbol of a resilient library.
    pub fn keeps_unused(&self, symbol: &str) -> bool {
        !self.resilient.is_empty() || (!self.mapped.is_empty() && symbol.starts_with("_ZTV"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// Only what something reads, renumbered to be dense.
    #[default]
    Packed,
    /// Every slot at its standard index, and standard type_info objects and VTTs.
    Plain,
}

/// How the virtual calls that stay indirect are made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallForm {
    /// Hot calls inline, and the rest through a stub where that is smaller.
    #[default]
    Auto,
    Inline,
    Stub,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            set.add(GlobBuilder::new(pattern.trim_start_matches("./")).build()?);
        }
        Ok(Self { set: set.build()?, patterns })
    }
}

impl From<Globs> for Vec<String> {
    fn from(globs: Globs) -> Self {
        globs.patterns
    }
}

impl Globs {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// These and some more. `None` if one of those is no glob.
    pub fn with(&self, more: &[String]) -> Option<Self> {
        [&self.patterns, more].concat().try_into().ok()
    }

    pub fn match_whole(&self, text: &str) -> bool {
        self.set.is_match(text)
    }

    /// Matches the whole path, or what follows any `/` in it.
    pub fn match_path(&self, path: &str) -> bool {
        !self.is_empty() && path_tails(path).any(|it| self.set.is_match(it))
    }

    /// Matches the qualified name, or what follows any `::` before its template arguments.
    pub fn match_class(&self, name: &str) -> bool {
        !self.is_empty() && class_tails(name).any(|it| self.set.is_match(it))
    }

    /// The globs that match none of `texts`.
    pub fn unmatched<'a>(&self, texts: impl Iterator<Item = &'a str>) -> Vec<&str> {
        let matched: BTreeSet<usize> = texts.flat_map(|it| self.set.matches(it)).collect();
        let all = self.patterns.iter().enumerate();
        all.filter(|(at, _)| !matched.contains(at)).map(|(_, it)| it.as_str()).collect()
    }
}

pub fn path_tails(path: &str) -> impl Iterator<Item = &str> {
    tails(path, path, "/")
}

pub fn class_tails(name: &str) -> impl Iterator<Item = &str> {
    tails(name, name.split('<').next().unwrap_or(name), "::")
}

fn tails<'a>(text: &'a str, head: &'a str, separator: &'a str) -> impl Iterator<Item = &'a str> {
    let tails = head.match_indices(separator).map(|(at, _)| &text[at + separator.len()..]);
    std::iter::once(text).chain(tails)
}
