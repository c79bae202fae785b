//! Finds the executables and shared libraries under some paths, and reads what a product needs of
//! each.

use crate::evidence::Dynamic;
use crate::files::{Format, Identity};
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use object::read::elf::{FileHeader, ProgramHeader};
use object::{
    Architecture, Endianness, FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol,
    SectionKind, elf,
};
use relvt_abi::mapped::mangled;
use relvt_abi::product::note::{self, Note};
use relvt_abi::product::{module_name, summary};
use relvt_abi::prove::LOADERS;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

pub struct Binary {
    pub path: PathBuf,
    pub module: String,
    pub architecture: Architecture,
    pub dynamic: Dynamic,
    /// Its dynamic symbols.
    pub exports: Vec<String>,
    pub imports: Vec<String>,
    /// As it is stored.
    pub summary: Option<Vec<u8>>,
    pub note: Option<Note>,
    is_executable: bool,
}

/// Each file once, however many links lead to it. A directory may hold other files too.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Binary>> {
    let mut found = Vec::new();
    for path in paths {
        if !path.metadata().with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
            let why = || format!("{} is not an executable or a shared library", path.display());
            found.push(Binary::read(path)?.with_context(why)?);
            continue;
        }
        for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) => found.extend(Binary::read(entry.path())?),
                // A link that leads nowhere, or back up the tree, hides no file.
                Err(error)
                    if error.loop_ancestor().is_some()
                        || error.path().is_some_and(|it| it.is_symlink() && !it.exists()) => {}
                Err(error) => bail!("cannot read all of {}: {error}", path.display()),
            }
        }
    }
    Ok(found.into_iter().unique_by(|it| Identity::of(&it.path)).collect())
}

impl Binary {
    /// `None` for any other kind of file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>> {
        if path.is_file() {
            fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        }
        match Format::of_file(path) {
            Format::SharedLibrary | Format::Object => {
                Self::parse(path).with_context(|| path.display().to_string())
            }
            Format::Bitcode | Format::Archive | Format::Other => Ok(None),
        }
    }

    fn parse(path: &Path) -> Result<Option<Self>> {
        let data = fs::read(path)?;
        let file = object::File::parse(&*data).context("truncated or damaged")?;
        // A file of separate debug information has the headers of the code, and none of its bytes.
        let has_no_code = file
            .section_by_name(".text")
            .is_some_and(|it| it.size() > 0 && it.file_range().is_none());
        if has_no_code || !matches!(file.kind(), ObjectKind::Dynamic | ObjectKind::Executable) {
            return Ok(None);
        }
        let dynamic = Dynamic::parse(&*data)?;
        let symbols = file
            .dynamic_symbols()
            .map(|it| (it.is_undefined(), it.name().unwrap_or_default().to_owned()));
        let (imports, exports): (Vec<_>, Vec<_>) =
            symbols.partition(|(is_undefined, _)| *is_undefined);
        let [imports, exports] =
            [imports, exports].map(|it| it.into_iter().map(|(_, name)| name).collect());
        let summary =
            file.section_by_name(summary::SECTION).map(|it| it.uncompressed_data()).transpose()?;
        Ok(Some(Self {
            path: path.to_owned(),
            module: module_name(
                &dynamic
                    .soname
                    .as_deref()
                    .unwrap_or(path.canonicalize()?.as_os_str())
                    .to_string_lossy(),
            )
            .to_owned(),
            architecture: file.architecture(),
            is_executable: file.section_by_name(".interp").is_some() && dynamic.soname.is_none(),
            dynamic,
            exports,
            imports,
            summary: summary.map(Into::into),
            note: read_note(&data)?,
        }))
    }

    /// The names of those that the loader brings in for it.
    pub(super) fn libraries(&self) -> impl Iterator<Item = String> {
        self.dynamic
            .needed
            .iter()
            .chain(&self.dynamic.filtees)
            .map(|it| it.to_string_lossy().into_owned())
    }

    /// Whether it is a program that has only `harmless` libraries in its process.
    pub(super) fn stands_alone(&self, harmless: impl Fn(&str) -> bool) -> bool {
        let loads = self.imports.iter().any(|it| LOADERS.contains(&&**it));
        self.is_executable && !loads && self.libraries().all(|it| harmless(&it))
    }

    /// A stripped file still has the name of each class whose type_info it holds.
    pub(super) fn type_names(&self) -> Result<Vec<String>> {
        let data = fs::read(&self.path)?;
        let mut names = Vec::new();
        let constants = |it: &object::Section| {
            matches!(it.kind(), SectionKind::ReadOnlyData | SectionKind::ReadOnlyString)
        };
        for section in object::File::parse(&*data)?.sections().filter(constants) {
            // Other constants can come right before a name, and GCC puts `*` before an internal one.
            let is_end =
                |it: &u8| it.is_ascii() && !it.is_ascii_alphanumeric() && !b"_$".contains(it);
            let words = section.data()?.split(is_end).filter(|it| it.len() > 1);
            let tails = words.flat_map(|word| {
                (0..word.len().min(8)).filter_map(|at| str::from_utf8(&word[at..]).ok())
            });
            names.extend(tails.filter(|it| mangled::is_class(it)).map(str::to_owned));
        }
        Ok(names)
    }
}

/// Finds it as the loader does, through the program headers.
pub fn read_note(data: &[u8]) -> Result<Option<Note>> {
    match FileKind::parse(data)? {
        FileKind::Elf32 => note_of::<elf::FileHeader32<Endianness>>(data),
        _ => note_of::<elf::FileHeader64<Endianness>>(data),
    }
}

fn note_of<Elf: FileHeader>(data: &[u8]) -> Result<Option<Note>> {
    let header = Elf::parse(data)?;
    let endian = header.endian()?;
    let notes = header
        .program_headers(endian, data)?
        .iter()
        .filter_map(|it| it.notes(endian, data).ok()?);
    let Some(found) =
        notes.flat_map(|it| it.map_while(Result::ok)).find(|it| it.name() == note::OWNER)
    else {
        return Ok(None);
    };
    let version = found.n_type(endian);
    ensure!(
        version == note::VERSION,
        "its note has version {version}, and this relvt reads only version {}",
        note::VERSION
    );
    Note::decode(found.desc()).context("its note is damaged").map(Some)
}
