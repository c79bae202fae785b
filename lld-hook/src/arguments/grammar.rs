//! Splits a command line into options and inputs, as LLVM's option parser does for lld.
//!
//! A word with a dash belongs to the longest name that it starts with and that accepts it: a flag
//! must be the whole word, and a joined option takes the rest of the word as its value.

use super::table::{Id, Kind, SWITCHES, TABLE};
use std::cmp::Reverse;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;

/// An input, or an option with its value.
#[derive(Clone, Debug)]
pub struct Argument {
    pub id: Id,
    /// The option as it was written, up to its value.
    head: OsString,
    value: OsString,
    /// Whether the value is a word of its own.
    separate: bool,
}

impl Argument {
    pub(super) fn input(path: OsString) -> Self {
        Self { id: Id::Input, head: OsString::new(), value: path, separate: false }
    }

    /// The path of an input. Empty for a flag.
    pub fn value(&self) -> &OsStr {
        &self.value
    }

    pub fn set_value(&mut self, value: impl Into<OsString>) {
        self.value = value.into();
    }

    /// The option as messages name it: `-E`, or `--export-dynamic` however many dashes it had.
    pub fn name(&self) -> String {
        let head = self.head.to_string_lossy();
        let name = head.trim_start_matches('-').trim_end_matches('=');
        format!("{}{name}", if name.len() == 1 { "-" } else { "--" })
    }

    pub fn words(&self) -> Vec<OsString> {
        match self.separate {
            true => vec![self.head.clone(), self.value.clone()],
            false => vec![[&*self.head, &self.value].into_iter().collect()],
        }
    }
}

#[cfg(test)]
mod tests;

/// One way to write an option, dashes included.
struct Spelling {
    text: String,
    id: Id,
    kind: Kind,
}

/// The longest comes first.
static SPELLINGS: LazyLock<Vec<Spelling>> = LazyLock::new(|| {
    let mut all = Vec::new();
    let mut add = |id, kind, name: &str| {
        let prefixes: &[&str] = if name.starts_with('-') { &[""] } else { &["-", "--"] };
        for text in prefixes.iter().map(|dashes| format!("{dashes}{name}")) {
            if kind == Kind::EqualsOrSeparate {
                all.push(Spelling { text: format!("{text}="), id, kind: Kind::Joined });
            }
            all.push(Spelling { text, id, kind });
        }
    };
    for &(id, kind, names) in TABLE {
        names.split_whitespace().for_each(|name| add(id, kind, name));
    }
    for name in SWITCHES.split_whitespace() {
        let bare = name.trim_start_matches('-');
        add(Id::Other, Kind::Flag, name);
        add(Id::Other, Kind::Flag, &name.replacen(bare, &format!("no-{bare}"), 1));
    }
    all.sort_by_key(|it| Reverse(it.text.len()));
    all
});

pub(super) fn parse(words: impl IntoIterator<Item = OsString>) -> Vec<Argument> {
    let mut words = join_plugin_options(words.into_iter());
    let mut arguments = Vec::new();
    // lld skips an empty word, unless it is an option's value.
    while let Some(word) = words.find(|it| !it.is_empty()) {
        let is_option = word.as_bytes().starts_with(b"-") && word != "-";
        arguments.push(if is_option { option(word, &mut words) } else { Argument::input(word) });
    }
    arguments
}

/// lld reads `-plugin-opt X` as `-plugin-opt=X`, wherever it stands.
fn join_plugin_options(
    mut words: impl Iterator<Item = OsString>,
) -> impl Iterator<Item = OsString> {
    std::iter::from_fn(move || {
        let mut word = words.next()?;
        if (word == "-plugin-opt" || word == "--plugin-opt")
            && let Some(value) = words.next()
        {
            word.extend(["=".into(), value]);
        }
        Some(word)
    })
}

fn option(word: OsString, following: &mut impl Iterator<Item = OsString>) -> Argument {
    let bare = |id, head| Argument { id, head, value: OsString::new(), separate: false };
    let found = SPELLINGS.iter().find_map(|it| {
        let rest = word.as_bytes().strip_prefix(it.text.as_bytes())?;
        let joins = matches!(it.kind, Kind::Joined | Kind::JoinedOrSeparate);
        (rest.is_empty() || joins).then_some((it, OsStr::from_bytes(rest)))
    });
    let Some((Spelling { text, id, kind }, rest)) = found else { return bare(Id::Unknown, word) };
    if matches!(kind, Kind::Flag | Kind::Joined) || !rest.is_empty() {
        return Argument { id: *id, head: text.into(), value: rest.to_owned(), separate: false };
    }
    match following.next() {
        Some(value) => Argument { id: *id, head: word, value, separate: true },
        None => bare(Id::Incomplete, word),
    }
}
