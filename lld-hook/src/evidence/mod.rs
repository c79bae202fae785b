//! Reads the link's inputs, to learn who else could touch which class.
//!
//! The [survey](crate::survey) says which files those are. Each gives the names in its symbols and
//! its DWARF, and a judgement of its language. One that cannot be read says so, and that keeps
//! every class standard until the user trusts it.

mod coverage;
mod dwarf;
mod dynamic;
mod language;
mod native;

pub use dynamic::Dynamic;
pub use native::{Native, read_native};

use crate::files::Format;
use crate::survey::{Loaded, Survey};
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use itertools::Itertools;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use relvt_abi::evidence::{Evidence, Input, InputKind, Language, OutsideSymbol};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// What it takes LLVM to read of a bitcode file.
#[derive(Default)]
pub struct Bitcode {
    pub source: String,
    pub thin: bool,
    pub symbols: Vec<OutsideSymbol>,
    /// The symbols that stay whatever refers to them.
    pub used: Vec<String>,
    /// The DWARF language of each function that it defines, up to the first that has no debug
    /// information, which gets 0. `None` if they were not read.
    pub languages: Option<Vec<u16>>,
}

/// Takes the input's name and its bytes.
pub type ReadBitcode<'a> = &'a mut dyn FnMut(&str, &[u8]) -> Result<Bitcode>;

pub fn gather(survey: &Survey, read_bitcode: ReadBitcode) -> Evidence {
    let mut reader = Reader { survey, read_bitcode };
    let mut evidence = survey.link.clone();
    for file in &survey.files {
        match reader.file(file) {
            Ok(inputs) => evidence.inputs.extend(inputs),
            Err(error) => evidence.inputs.push(unreadable(reader.blank(file, None), &error)),
        }
    }
    evidence
}

fn unreadable(input: Input, error: &anyhow::Error) -> Input {
    let language = Language::Unknown("it cannot be read".to_owned());
    Input { kind: InputKind::Unreadable(format!("{error:#}")), language, ..input }
}

struct Reader<'a> {
    survey: &'a Survey,
    read_bitcode: ReadBitcode<'a>,
}

impl Reader<'_> {
    fn read(&self, path: &Path) -> Result<Vec<u8>> {
        let path = self.survey.locate(path);
        ensure!(path.metadata()?.is_file(), "it is not a regular file");
        Ok(std::fs::read(path)?)
    }

    fn file(&mut self, file: &Loaded) -> Result<Vec<Input>> {
        let data = self.read(&file.path)?;
        if file.members.is_empty() {
            return Ok(self.input(file, None, &data, &file.path).into_iter().collect());
        }
        // lld names a member only by its name, so all members of that name count.
        let members: Vec<_> = ArchiveFile::parse(&*data)?.members().try_collect()?;
        let members = members.into_iter().into_group_map_by(|it| it.name().to_str_lossy());
        let mut inputs = Vec::new();
        for name in &file.members {
            for member in
                members.get(&**name).with_context(|| format!("it has no member {name}"))?
            {
                inputs.extend(if member.is_thin() {
                    let path = file.path.with_file_name("").join(OsStr::from_bytes(member.name()));
                    self.input(file, Some(name), &self.read(&path)?, &path)
                } else {
                    self.input(file, Some(name), member.data(&*data)?, &file.path)
                });
            }
        }
        Ok(inputs)
    }

    fn blank(&self, file: &Loaded, member: Option<&str>) -> Input {
        let name = &file.name;
        let path: std::path::PathBuf = self.survey.directory.join(name).components().collect();
        Input {
            name: member.map_or(name.clone(), |member| format!("{name}({member})")),
            path: path.display().to_string(),
            member: member.map(str::to_owned),
            ..Input::default()
        }
    }

    /// `data` came from the file at `path`. `None` for marked bitcode, which is inside the LTO
    /// unit.
    fn input(
        &mut self,
        file: &Loaded,
        member: Option<&str>,
        data: &[u8],
        path: &Path,
    ) -> Option<Input> {
        let embedded = || object::File::parse(data).ok()?.section_by_name(".llvm.lto")?.data().ok();
        let data = self.survey.takes_fat_bitcode.then(embedded).flatten().unwrap_or(data);
        let blank = self.blank(file, member);
        let found = match Format::of(data) {
            Format::Bitcode => self.bitcode(data, blank.clone()),
            _ => native::parse(data, &self.survey.directory.join(path), blank.clone())
                .map(|it| Some(with_unseen(it.input, file.unseen_library.as_deref()))),
        };
        found.unwrap_or_else(|error| Some(unreadable(blank, &error)))
    }

    fn bitcode(&mut self, data: &[u8], blank: Input) -> Result<Option<Input>> {
        let file = (self.read_bitcode)(&blank.name, data)?;
        let stamp = relvt_abi::symbols::stamp(&file.source);
        if !file.thin && file.symbols.iter().any(|symbol| symbol.name == stamp) {
            return Ok(None);
        }
        let kind = if file.thin { InputKind::ThinLto } else { InputKind::Object };
        Ok(Some(Input {
            kind,
            language: language::of_bitcode(&file),
            symbols: file.symbols,
            ..blank
        }))
    }
}

/// A library of plain C can hand the program's objects to one that the link never sees.
fn with_unseen(mut input: Input, unseen: Option<&str>) -> Input {
    if let Some(name) = unseen.filter(|_| !input.may_be_cxx()) {
        input.language = Language::Unknown(format!("it needs {name}, which is not in this link"));
    }
    input
}
