//! Corrects the file of `--dependency-file`, from which Make and Ninja learn when to link again.
//!
//! lld lists each file that it opens. That includes relvt's own, which are gone after the link, and
//! a missing file means a link every time. It lacks the lists and the schema, which only relvt
//! reads.
//!
//! ```text
//! OUTPUT: \
//!  FIRST \
//!  SECOND
//!
//! FIRST:
//!
//! SECOND:
//! ```

use anyhow::{Context, Result};
use bstr::ByteSlice;
use itertools::Itertools;
use relvt_lld_hook::arguments::{Arguments, Id};
use relvt_lld_hook::memory::MemoryFile;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const SEPARATOR: &[u8] = b" \\\n ";
const STANDARD_OUTPUT: &str = "-";

pub struct DependencyFile {
    path: PathBuf,
    /// Where lld writes, if `path` cannot be read back.
    draft: Option<MemoryFile>,
}

impl DependencyFile {
    pub fn of(arguments: &mut Arguments) -> Result<Option<Self>> {
        let Some(path) = arguments.value(Id::DependencyFile).map(PathBuf::from) else {
            return Ok(None);
        };
        let is_stream = path == Path::new(STANDARD_OUTPUT)
            // `/dev/stdout` can lead to a regular file, of which the list is only a part.
            || path.starts_with("/dev/stdout")
            || path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir());
        let draft = is_stream.then(|| MemoryFile::new(&[])).transpose()?;
        if let Some(draft) = &draft {
            arguments.add(["--dependency-file".into(), draft.path()]);
        }
        Ok(Some(Self { path, draft }))
    }

    /// Takes out the request and the other `passing` files, and adds the user's `own`.
    pub fn correct<'a>(
        self,
        request: &Path,
        passing: impl Iterator<Item = &'a PathBuf>,
        own: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<()> {
        let source = self.draft.as_ref().map_or(self.path.clone(), MemoryFile::path);
        let text = fs::read(source).unwrap_or_default();
        let rule = text.split_str("\n\n").next().unwrap_or_default();
        let mut listed = rule.split_str(SEPARATOR).map(<[u8]>::to_vec).collect_vec();
        // If lld ended before it wrote the file, that is absent or was corrected earlier.
        if !listed.contains(&as_listed(request)) {
            return Ok(());
        }
        let passing = passing.map(|it| as_listed(it)).chain([as_listed(request)]).collect_vec();
        listed.retain(|it| !passing.contains(it));
        let listed =
            listed.into_iter().chain(own.map(|it| escape(it.as_os_str()))).unique().collect_vec();

        let mut text = [listed.join(SEPARATOR), b"\n".to_vec()].concat();
        text.extend(listed[1..].iter().flat_map(|it| [b"\n", &it[..], b":\n"].concat()));
        let written = match self.path == Path::new(STANDARD_OUTPUT) {
            true => io::stdout().write_all(&text),
            false => fs::write(&self.path, text),
        };
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }
}

/// lld takes a backslash for a slash, and removes `.` and `..`.
fn as_listed(path: &Path) -> Vec<u8> {
    let slashed = path.as_os_str().as_bytes().replace("\\", "/");
    escape(path_clean::clean(OsStr::from_bytes(&slashed)).as_os_str())
}

/// By the rules that Make and Ninja share.
fn escape(path: &OsStr) -> Vec<u8> {
    let (mut text, mut backslashes) = (Vec::new(), 0);
    for &byte in path.as_bytes() {
        match byte {
            b' ' => text.extend(std::iter::repeat_n(b'\\', backslashes + 1)),
            b'#' => text.push(b'\\'),
            b'$' => text.push(b'$'),
            _ => {}
        }
        text.push(byte);
        backslashes = if byte == b'\\' { backslashes + 1 } else { 0 };
    }
    text
}
