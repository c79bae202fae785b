//! lld's command line, read by lld's own grammar.
//!
//! One option has many spellings: `-oFILE`, `-o FILE`, `--output=FILE`. The rest of relvt sees only
//! an [`Id`] and a value, and each argument goes back to lld as it was written.

mod grammar;
mod queries;
mod response;
mod table;

pub use grammar::Argument;
pub use table::Id;

use crate::memory::MemoryFile;
use anyhow::{Result, bail};
use response::{Quoting, Reading};
use std::ffi::{OsStr, OsString};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

#[derive(Clone, Debug, Default)]
pub struct Arguments(pub Vec<Argument>);

impl Arguments {
    /// Takes `@FILE` as it stands.
    pub fn parse(words: impl IntoIterator<Item = impl Into<OsString>>) -> Self {
        Self(grammar::parse(words.into_iter().map(Into::into)))
    }

    /// Reads each response file, once.
    pub fn expand(words: Vec<OsString>) -> Result<Self> {
        Self::read(words, Reading::First)
    }

    /// For a command line that its own process has already read. Fails if it has a pipe for a
    /// response file.
    pub fn expand_again(words: Vec<OsString>) -> Result<Self> {
        Self::read(words, Reading::Again)
    }

    /// Those of the lld that has loaded the plugin.
    pub(crate) fn of_this_process() -> Result<Self> {
        Self::expand_again(std::env::args_os().skip(1).collect())
    }

    fn read(words: Vec<OsString>, reading: Reading) -> Result<Self> {
        // Inside a response file, the option comes too late to count.
        let quoting = match Self::parse(&words).value(Id::RspQuoting) {
            Some(style) if style == "windows" => Quoting::Windows,
            Some(style) if style != "posix" => {
                bail!("invalid response file quoting: {}", style.display())
            }
            _ => Quoting::Posix,
        };
        Ok(Self::parse(response::expand(words, quoting, reading)?))
    }

    pub fn all<'a>(&'a self, ids: &[Id]) -> impl DoubleEndedIterator<Item = &'a Argument> {
        self.0.iter().filter(move |it| ids.contains(&it.id))
    }

    pub fn has(&self, ids: &[Id]) -> bool {
        self.last(ids).is_some()
    }

    /// Of options that undo each other, the last one counts.
    pub fn last(&self, ids: &[Id]) -> Option<&Argument> {
        self.all(ids).next_back()
    }

    pub fn value(&self, id: Id) -> Option<&OsStr> {
        self.last(&[id]).map(Argument::value)
    }

    pub fn add(&mut self, words: impl IntoIterator<Item = impl Into<OsString>>) {
        self.0.extend(Self::parse(words).0);
    }

    /// Adds a file as the last input, beyond the reach of the options that would change its
    /// meaning. Returns the path by which lld knows it.
    pub fn add_input(&mut self, path: &Path) -> Result<PathBuf> {
        if self.value(Id::Format).is_some_and(|it| it == "binary") {
            self.add(["--format=default"]);
        }
        if self.last(&[Id::StartLib, Id::EndLib]).is_some_and(|it| it.id == Id::StartLib) {
            self.add(["--end-lib"]);
        }
        let path = self.reach(path)?;
        self.0.push(Argument::input(path.clone().into()));
        Ok(path)
    }

    /// A path by which lld finds this file. Under `--chroot`, it would look for an absolute one in
    /// another place.
    pub fn reach(&self, path: &Path) -> Result<PathBuf> {
        let here = Path::new(".");
        Ok(match path.strip_prefix("/") {
            Ok(below_root) if self.has(&[Id::Chroot]) => {
                let depth = std::env::current_dir()?.components().count() - 1;
                let up: PathBuf = std::iter::repeat_n(Component::ParentDir, depth).collect();
                here.join(up).join(below_root)
            }
            _ if matches!(path.as_os_str().as_encoded_bytes(), [b'-' | b'@', ..]) => {
                here.join(path)
            }
            _ => path.to_owned(),
        })
    }

    /// Passes them in a response file, because they may be too many for the kernel. The file must
    /// live until lld has started.
    pub fn pass_to(&self, lld: &mut Command) -> Result<MemoryFile> {
        let text = response::join_windows(self.0.iter().flat_map(Argument::words));
        let file = MemoryFile::new(&text)?;
        lld.arg("--rsp-quoting=windows").arg(with_path("@", &file.path()));
        Ok(file)
    }
}

/// An option and its value, as one argument.
pub fn with_path(option: &str, path: &Path) -> OsString {
    [option.as_ref(), path.as_os_str()].into_iter().collect()
}
