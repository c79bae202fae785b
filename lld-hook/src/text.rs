//! Reads the text files that users write.

use anyhow::{Context, Result, ensure};
use std::path::Path;

/// UTF-8, or whatever its byte-order mark says.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!malformed, "{}: not a text file", path.display());
    Ok(text.into_owned())
}
