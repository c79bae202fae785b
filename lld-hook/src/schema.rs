//! Reads and extends the user's schema file.

use crate::text;
use anyhow::{Context, Result};
use relvt_abi::mapped::schema::{Schema, Wanted};
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

fn load(path: &Path) -> Result<(String, Schema)> {
    let text = if path.exists() { text::read(path)? } else { String::new() };
    let schema = Schema::parse(&text).with_context(|| format!("the schema {}", path.display()))?;
    Ok((text, schema))
}

/// A file that is not there yet is an empty schema.
pub fn read(path: &Path) -> Result<Schema> {
    Ok(load(path)?.1)
}

/// Other links may be doing the same. A reader sees the old file or the new one, never a part.
pub fn extend(path: &Path, wanted: &[Wanted]) -> Result<Schema> {
    let cannot_write = || format!("cannot write the schema {}", path.display());
    let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let directory = real.parent().with_context(cannot_write)?;
    // The file itself is replaced, so it cannot hold the lock.
    let lock = File::open(directory).with_context(cannot_write)?;
    lock.lock().with_context(cannot_write)?;

    let (mut text, mut schema) = load(path)?;
    let lines = schema.extend(wanted).with_context(cannot_write)?;
    if lines.is_empty() {
        return Ok(schema);
    }
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    if !text.is_empty() && !text.ends_with('\n') {
        text += ending;
    }
    text.extend(lines.iter().flat_map(|it| [it, ending]));
    let replace = || {
        let mut file = tempfile::Builder::new()
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(directory)?;
        if let Ok(old) = real.metadata() {
            file.as_file().set_permissions(old.permissions())?;
        }
        file.write_all(text.as_bytes())?;
        file.as_file().sync_all()?;
        anyhow::Ok(file.persist(&real)?)
    };
    replace().with_context(cannot_write)?;
    Ok(schema)
}
