//! Reads and extends the user's schema file.

use crate::{files, stored, text};
use anyhow::{Context, Result, ensure};
use relvt_abi::mapped::schema::{Schema, Wanted};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::path::{Path, PathBuf};

/// A file that is not there yet is an empty schema.
fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    if !path.try_exists()? {
        return Ok(Vec::new());
    }
    // Extending it puts a new file in its place.
    ensure!(path.is_file(), "it is not a regular file");
    Ok(fs::read(path)?)
}

fn named(path: &Path) -> String {
    format!("the schema {}", path.display())
}

/// The schema as the link found it. It travels in the request, so that a replay has it too.
#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    #[serde(with = "stored::path")]
    path: PathBuf,
    text: String,
    /// Whether the file is to be left alone.
    #[serde(skip)]
    detached: bool,
}

impl Snapshot {
    pub fn take(path: &Path) -> Result<Self> {
        let text =
            read_bytes(path).and_then(|it| text::decode(&it)).with_context(|| named(path))?;
        Ok(Self { path: path.to_owned(), text, detached: false })
    }

    pub(crate) fn detached(self) -> Self {
        Self { detached: true, ..self }
    }

    pub fn parse(&self) -> Result<Schema> {
        let mut schema = Schema::parse(&self.text).with_context(|| named(&self.path))?;
        schema.name = named(&self.path);
        Ok(schema)
    }

    /// Adds what the file lacks by now, and returns all that it then has.
    pub fn extend(&self, wanted: &[Wanted]) -> Result<Schema> {
        if !self.detached {
            return extend_file(&self.path, wanted);
        }
        let mut schema = self.parse()?;
        schema.extend(wanted).with_context(|| named(&self.path))?;
        Ok(schema)
    }
}

/// Other links may be doing the same.
fn extend_file(path: &Path, wanted: &[Wanted]) -> Result<Schema> {
    let cannot_write = || format!("cannot write {}", named(path));
    let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let directory = real.parent().with_context(cannot_write)?;
    // The file itself is replaced, so it cannot hold the lock.
    let lock = File::open(directory).with_context(cannot_write)?;
    lock.lock().with_context(cannot_write)?;

    let mut bytes = read_bytes(path).with_context(|| named(path))?;
    let extended = || {
        let mut schema = Schema::parse(&text::decode(&bytes)?)?;
        anyhow::Ok((schema.extend(wanted)?, schema))
    };
    let (addition, schema) = extended().with_context(|| named(path))?;
    if !addition.is_empty() {
        text::append(&mut bytes, &addition);
        files::replace(path, &bytes).with_context(cannot_write)?;
    }
    Ok(schema)
}
