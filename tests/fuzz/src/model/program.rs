//! A finished program: its text, where each file goes, and the options that it is built with.

use super::layout::{Layout, ModuleId, Placement};
use anyhow::{Context, Result};
use itertools::Itertools;
use std::path::Path;
use std::{fmt, fs};

/// An index into a program's sources.
pub type FileId = usize;

/// The macro that makes the next version of a resilient library.
pub const LATER: &str = "LATER";

pub const THIN: &str = "-flto=thin";

pub struct Program {
    pub layout: Layout,
    pub headers: Vec<Header>,
    pub sources: Vec<Source>,
    /// In the order in which they must run.
    pub links: Vec<Link>,
    pub product: Option<Product>,
}

/// The contract with which the modules are linked a second time.
pub struct Product {
    /// For `relvt product`.
    pub options: Vec<String>,
    /// Each holds in every module that has the class.
    pub expected: Vec<Expectation>,
}

pub struct Header {
    pub name: String,
    pub text: String,
}

pub struct Source {
    pub stem: String,
    pub text: String,
    pub placement: Placement,
    pub flags: Vec<String>,
}

pub struct Link {
    pub module: ModuleId,
    pub flags: Vec<String>,
    /// For the relvt build alone.
    pub relvt_flags: Vec<String>,
    pub expected: Vec<Expectation>,
}

/// What a link must make of one class.
pub struct Expectation {
    /// As the report names it.
    pub class: String,
    /// Where it is defined, which tells internal classes of one name apart.
    pub file: String,
    pub fate: Fate,
    /// Whether the link is sure to see its vtable. If not, the report may leave the class out.
    pub has_table: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fate {
    /// In whichever regime.
    Converted,
    Mapped,
    Resilient,
    /// These two are what a contract must say.
    Shared,
    Private,
}

impl fmt::Display for Fate {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Converted => "converted",
            Self::Mapped => "mapped",
            Self::Resilient => "resilient",
            Self::Shared => "shared",
            Self::Private => "private",
        })
    }
}

/// How the bitcode of one link was compiled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Lto {
    Full,
    Thin,
    Mixed,
}

impl fmt::Display for Lto {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Full => "full",
            Self::Thin => "thin",
            Self::Mixed => "mixed",
        })
    }
}

impl Link {
    pub fn expects(&self, fate: Fate) -> bool {
        self.expected.iter().any(|it| it.fate == fate)
    }
}

pub fn stem(file: FileId) -> String {
    format!("f{file}")
}

impl Program {
    pub fn lto(&self, module: ModuleId) -> Lto {
        let unit = self.sources.iter().filter(|it| it.placement == Placement::unit_of(module));
        match unit.map(|it| it.flags.iter().any(|it| it == THIN)).all_equal_value() {
            Ok(false) => Lto::Full,
            Ok(true) => Lto::Thin,
            Err(_) => Lto::Mixed,
        }
    }

    pub fn write(&self, directory: &Path) -> Result<()> {
        for header in &self.headers {
            write_file(directory, &header.name, &header.text)?;
        }
        for source in &self.sources {
            write_file(directory, &format!("{}.cpp", source.stem), &source.text)?;
        }
        Ok(())
    }
}

pub fn write_file(directory: &Path, name: &str, text: &str) -> Result<()> {
    let path = directory.join(name);
    fs::create_dir_all(directory)
        .and_then(|()| fs::write(&path, text))
        .with_context(|| format!("cannot write {}", path.display()))
}
