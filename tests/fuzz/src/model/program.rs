//! A finished program: its text, where each file goes, and the options that it is built with.

use anyhow::{Context, Result};
use std::fs;
use std::path::Path;

/// An index into a program's sources.
pub type FileId = usize;

/// How a source file is compiled, and what it is linked into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    Lto,
    Native,
    StockLibrary,
    RelvtLibrary,
}

impl Placement {
    pub fn output(self) -> Output {
        match self {
            Self::Lto | Self::Native => Output::Executable,
            Self::StockLibrary => Output::StockLibrary,
            Self::RelvtLibrary => Output::RelvtLibrary,
        }
    }

    /// The flag that makes bitcode of the file. Without one, relvt never compiles it.
    pub fn lto_flag(self) -> Option<&'static str> {
        match self {
            Self::Lto | Self::RelvtLibrary => Some("-flto"),
            Self::Native | Self::StockLibrary => None,
        }
    }
}

/// The result of one link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    StockLibrary,
    RelvtLibrary,
    Executable,
}

impl Output {
    pub const IN_LINK_ORDER: [Self; 3] = [Self::StockLibrary, Self::RelvtLibrary, Self::Executable];

    pub fn file_name(self) -> &'static str {
        match self {
            Self::StockLibrary => "libstock.so",
            Self::RelvtLibrary => "librelative.so",
            Self::Executable => "program",
        }
    }
}

pub struct Program {
    pub headers: Vec<Header>,
    pub sources: Vec<Source>,
    pub links: Vec<Link>,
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
    pub output: Output,
    pub flags: Vec<String>,
    /// For the relvt build alone.
    pub relvt_flags: Vec<String>,
}

pub fn stem(file: FileId) -> String {
    format!("f{file}")
}

impl Program {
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
