//! Reads the text files that users write: lists of globs, schemas and reports.
//!
//! Editors differ in encoding and in line ends. A line that is misread matches nothing, and a list
//! that should protect a class then does not. So whatever is not plainly text is refused.

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use std::path::Path;

pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    decode(&bytes).with_context(|| path.display().to_string())
}

/// UTF-8, or whatever its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<String> {
    let (text, _, malformed) = UTF_8.decode(bytes);
    ensure!(!malformed, "not a text file");
    // UTF-16 without a mark is valid UTF-8, with a NUL beside each letter.
    ensure!(!text.contains('\0'), "not a text file: it has NUL bytes (save it as UTF-8)");
    Ok(text.into_owned())
}

/// Adds `text` to the bytes of a file, in that file's own encoding.
pub fn append(bytes: &mut Vec<u8>, text: &str) {
    match Encoding::for_bom(bytes).map(|(encoding, _)| encoding) {
        Some(it) if it == UTF_16LE => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
        Some(it) if it == UTF_16BE => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        _ => bytes.extend(text.bytes()),
    }
}

/// The entries of a list, one a line. A `#` that starts a word starts a comment.
pub fn entries(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.split(['\n', '\r']).map(|line| {
        // Where files were joined, the mark of each but the first starts a line.
        let line = line.trim_start_matches('\u{feff}');
        let starts_word = |&at: &usize| at == 0 || line[..at].ends_with(char::is_whitespace);
        let comment = line.match_indices('#').map(|(at, _)| at).find(starts_word);
        line[..comment.unwrap_or(line.len())].trim()
    });
    lines.filter(|it| !it.is_empty())
}
