//! A linker's command line, with its response files expanded as LLVM expands them.

use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const MAX_NESTING: usize = 32;

pub struct Arguments(pub Vec<OsString>);

impl Arguments {
    pub fn expand(arguments: impl IntoIterator<Item = OsString>) -> Result<Self> {
        let mut expanded = Vec::new();
        for argument in arguments {
            expand_into(argument, MAX_NESTING, &mut expanded)?;
        }
        Ok(Self(expanded))
    }

    /// The last of these options that is given, with one dash or two, and perhaps with `=value`.
    pub fn last_of<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        self.0.iter().rev().find_map(|argument| {
            let (name, _) = split_option(argument)?;
            names.iter().copied().find(|it| it.trim_start_matches('-').as_bytes() == name)
        })
    }

    /// The last value given as `--name=value` or as `--name value`.
    pub fn value_of(&self, names: &[&str]) -> Option<&OsStr> {
        self.0.iter().enumerate().rev().find_map(|(at, argument)| {
            let (name, value) = split_option(argument)?;
            names.iter().find(|it| it.trim_start_matches('-').as_bytes() == name)?;
            value.or(self.0.get(at + 1).map(OsString::as_os_str))
        })
    }

    /// The arguments that come only under `-b binary`, where lld takes a file as mere bytes.
    pub fn embedded_files(&self) -> Vec<&OsStr> {
        let (mut embedded, mut linked, mut binary) = (Vec::new(), Vec::new(), false);
        let mut rest = self.0.iter().map(OsString::as_os_str);
        while let Some(argument) = rest.next() {
            match split_option(argument) {
                Some((b"b" | b"format", value)) => {
                    binary = value.or_else(|| rest.next()).is_some_and(|it| it == "binary");
                }
                Some((joined, _)) if joined.starts_with(b"belf") || joined == b"bdefault" => {
                    binary = false;
                }
                _ if binary => embedded.push(argument),
                _ => linked.push(argument),
            }
        }
        embedded.retain(|it| !linked.contains(it));
        embedded
    }

    pub fn contains(&self, text: &str) -> bool {
        self.0.iter().any(|argument| argument.as_bytes().ends_with(text.as_bytes()))
    }

    /// The text of a response file that holds these arguments.
    pub fn to_response_file(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for argument in &self.0 {
            text.push(b'"');
            for &byte in argument.as_bytes() {
                text.extend(
                    matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]),
                );
            }
            text.extend(b"\"\n");
        }
        text
    }
}

/// An option and its value, as one argument.
pub fn with_path(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}

fn split_option(argument: &OsStr) -> Option<(&[u8], Option<&OsStr>)> {
    let option = argument.as_bytes().strip_prefix(b"-")?;
    let mut halves = option.strip_prefix(b"-").unwrap_or(option).splitn(2, |&byte| byte == b'=');
    Some((halves.next()?, halves.next().map(OsStr::from_bytes)))
}

fn expand_into(argument: OsString, nesting: usize, out: &mut Vec<OsString>) -> Result<()> {
    let file = argument.as_bytes().strip_prefix(b"@").map(|it| Path::new(OsStr::from_bytes(it)));
    let Some(file) = file.filter(|it| it.exists()) else {
        out.push(argument);
        return Ok(());
    };
    ensure!(nesting > 0, "the response file {} includes itself", file.display());
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    // Without a byte-order mark the bytes are file names, in no particular encoding.
    let words = match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => split_words(encoding.decode(&bytes).0.as_bytes()),
        None => split_words(&bytes),
    };
    words.into_iter().try_for_each(|word| expand_into(word, nesting - 1, out))
}

/// Not a shell's rules: a backslash escapes even within single quotes, and `#` is ordinary.
fn split_words(text: &[u8]) -> Vec<OsString> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.get_or_insert_default().push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            b' ' | b'\t' | b'\r' | b'\n' if quote.is_none() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.into_iter().chain(word).map(OsString::from_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_split_as_llvm_splits_them() {
        let words = split_words(b"a\\ b 'c \"d' \"e\\\"f\"g\r\n\r\n#h ''");
        assert_eq!(words, ["a b", "c \"d", "e\"fg", "#h", ""]);
    }

    #[test]
    fn a_written_response_file_reads_back() {
        let arguments =
            Arguments(["a b", "'", "\"", "\\", "line\nbreak", ""].map(Into::into).into());
        assert_eq!(split_words(&arguments.to_response_file()), arguments.0);
    }

    #[test]
    fn the_last_option_wins_in_either_spelling() {
        let arguments =
            Arguments(["-o", "a", "--output=b", "-no-pie", "--pie"].map(Into::into).into());
        assert_eq!(arguments.value_of(&["-o", "--output"]).unwrap(), "b");
        assert_eq!(arguments.last_of(&["--pie", "--no-pie"]), Some("--pie"));
    }
}
