//! Response files: `@FILE` stands for the words in that file.
//!
//! LLVM splits one by either of two sets of rules, and neither is a shell's. The POSIX rules drop
//! an empty word, so relvt writes its own files by the Windows rules, which can hold any.

use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const MAX_NESTING: usize = 32;

#[derive(Clone, Copy)]
pub(super) enum Quoting {
    Posix,
    Windows,
}

/// Who is the first to read the files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reading {
    First,
    /// Another process has read them, so a pipe among them is empty or would never open.
    Again,
}

pub(super) fn expand(
    words: Vec<OsString>,
    quoting: Quoting,
    reading: Reading,
) -> Result<Vec<OsString>> {
    let mut expanded = Vec::new();
    let mut pending: Vec<_> = words.into_iter().rev().map(|word| (word, 0)).collect();
    while let Some((word, depth)) = pending.pop() {
        let path = word.as_bytes().strip_prefix(b"@").map(|it| Path::new(OsStr::from_bytes(it)));
        let Some(path) = path.filter(|it| it.exists()) else {
            expanded.push(word);
            continue;
        };
        let name = path.display();
        ensure!(depth < MAX_NESTING, "the response file {name} includes itself");
        ensure!(reading == Reading::First || path.is_file(), "{name} can be read only once");
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let split = match quoting {
            Quoting::Posix => split_posix,
            Quoting::Windows => split_windows,
        };
        // Without a byte-order mark the bytes are file names, in no particular encoding.
        let words = match encoding_rs::Encoding::for_bom(&bytes) {
            Some((encoding, _)) => split(encoding.decode(&bytes).0.as_bytes()),
            None => split(&bytes),
        };
        pending.extend(words.into_iter().rev().map(|it| (OsString::from_vec(it), depth + 1)));
    }
    Ok(expanded)
}

/// A backslash escapes anything, even within single quotes.
fn split_posix(text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quote) = (Vec::new(), Vec::new(), None);
    let mut bytes = text.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => word.push(bytes.next().unwrap_or(byte)),
            _ if quote == Some(byte) => quote = None,
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            b' ' | b'\t' | b'\r' | b'\n' if quote.is_none() => {
                words.push(std::mem::take(&mut word))
            }
            _ => word.push(byte),
        }
    }
    words.into_iter().chain([word]).filter(|it| !it.is_empty()).collect()
}

/// Only `"` quotes. Backslashes are ordinary, except that before a `"` each pair stands for one,
/// and an odd one escapes it.
fn split_windows(mut text: &[u8]) -> Vec<Vec<u8>> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<Vec<u8>>, false);
    while let [byte, rest @ ..] = text {
        let backslashes = text.iter().take_while(|&&it| it == b'\\').count();
        text = match (byte, &text[backslashes..]) {
            (b'\\', after @ [b'"', after_quote @ ..]) => {
                let (word, escapes) = (word.get_or_insert_default(), backslashes % 2 == 1);
                word.extend(&text[..backslashes / 2]);
                word.extend(escapes.then_some(b'"'));
                if escapes { after_quote } else { after }
            }
            (b'"', [_, b'"', after @ ..]) if quoted => {
                word.get_or_insert_default().push(b'"');
                after
            }
            (b'"', _) => {
                word.get_or_insert_default();
                quoted = !quoted;
                rest
            }
            (b' ' | b'\t' | b'\r' | b'\n' | 0, _) if !quoted => {
                words.extend(word.take());
                rest
            }
            _ => {
                word.get_or_insert_default().push(*byte);
                rest
            }
        }
    }
    words.into_iter().chain(word).collect()
}

pub(super) fn join_windows(words: impl Iterator<Item = OsString>) -> Vec<u8> {
    let mut text = Vec::new();
    let double_backslashes = |text: &mut Vec<u8>| {
        let count = text.iter().rev().take_while(|&&it| it == b'\\').count();
        text.extend(std::iter::repeat_n(b'\\', count));
    };
    for word in words {
        text.push(b'"');
        for &byte in word.as_bytes() {
            if byte == b'"' {
                double_backslashes(&mut text);
                text.push(b'\\');
            }
            text.push(byte);
        }
        double_backslashes(&mut text);
        text.extend(b"\"\n");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(words: &[&str]) -> Vec<Vec<u8>> {
        words.iter().map(|it| it.as_bytes().to_vec()).collect()
    }

    #[test]
    fn words_split_as_llvm_splits_them() {
        let posix = split_posix(b"a\\ b 'c \"d' \"e\\\"f\"g\r\n\r\n#h ''");
        assert_eq!(posix, bytes(&["a b", "c \"d", "e\"fg", "#h"]));
        let windows = split_windows(br#"it's a\b "c ""d" e\"f g\\"h i" """#);
        assert_eq!(windows, bytes(&["it's", r"a\b", "c \"d", "e\"f", r"g\h i", ""]));
    }

    #[test]
    fn a_written_file_reads_back() {
        let words = ["a b", "'", "\"", "\"\"", "\\", "\\\"", "a\\\\b\\\\", "line\nbreak", ""];
        assert_eq!(split_windows(&join_windows(words.iter().map(Into::into))), bytes(&words));
    }
}
