//! What a shared library or an executable tells the loader about other libraries.

use anyhow::{Result, bail, ensure};
use bstr::ByteSlice;
use object::read::elf::{Dyn, FileHeader, SectionHeader};
use object::{Endianness, FileKind, ReadCache, ReadRef, elf};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Empty for an object or a static executable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Dynamic {
    pub soname: Option<OsString>,
    pub needed: Vec<OsString>,
    /// `DT_FILTER` and `DT_AUXILIARY`: libraries whose definitions replace this one's.
    pub filtees: Vec<OsString>,
    /// `DT_RUNPATH`, or without that `DT_RPATH`. `$ORIGIN` is not expanded.
    pub run_paths: Vec<PathBuf>,
}

impl Dynamic {
    /// Reads only the parts of the file that it needs.
    pub(crate) fn of_file(path: &Path) -> Result<Self> {
        Self::parse(&ReadCache::new(std::fs::File::open(path)?))
    }

    pub(crate) fn parse<'a>(data: impl ReadRef<'a>) -> Result<Self> {
        match FileKind::parse(data)? {
            FileKind::Elf32 => Self::of_class::<elf::FileHeader32<Endianness>>(data),
            FileKind::Elf64 => Self::of_class::<elf::FileHeader64<Endianness>>(data),
            _ => bail!("it is not an ELF file"),
        }
    }

    fn of_class<'a, Elf: FileHeader>(data: impl ReadRef<'a>) -> Result<Self> {
        let header = Elf::parse(data)?;
        let endian = header.endian()?;
        let sections = header.sections(endian, data)?;
        ensure!(!sections.is_empty(), "it has no section headers");
        let Some((entries, strings)) = sections.dynamic(endian, data)? else {
            return Ok(Self::default());
        };
        let strings = sections.section(strings)?.data(endian, data)?;
        let strings = object::StringTable::new(strings, 0, strings.len() as u64);
        let texts = |tags: &[u32]| -> Result<Vec<OsString>> {
            let tagged =
                entries.iter().filter(|it| it.tag32(endian).is_some_and(|it| tags.contains(&it)));
            tagged.map(|it| Ok(OsStr::from_bytes(it.string(endian, strings)?).into())).collect()
        };
        let run_path = texts(&[elf::DT_RUNPATH])?.pop().or(texts(&[elf::DT_RPATH])?.pop());
        Ok(Self {
            soname: texts(&[elf::DT_SONAME])?.pop(),
            needed: texts(&[elf::DT_NEEDED])?,
            filtees: texts(&[elf::DT_FILTER, elf::DT_AUXILIARY])?,
            run_paths: run_path.iter().flat_map(std::env::split_paths).collect(),
        })
    }

    /// Where the loader finds `name` for the file at `own_path`, before it turns to the system's
    /// directories.
    pub fn find(&self, name: &OsStr, own_path: &Path) -> Option<PathBuf> {
        let origin = std::path::absolute(own_path).ok()?.with_file_name("");
        let expand = |path: PathBuf| {
            let origin = origin.as_os_str().as_bytes();
            let text = path.as_os_str().as_bytes().replace("${ORIGIN}", origin);
            PathBuf::from(OsStr::from_bytes(&text.replace("$ORIGIN", origin)))
        };
        let candidates = match name.as_bytes().contains(&b'/') {
            true => vec![name.into()],
            false => self.run_paths.iter().map(|it| it.join(name)).collect(),
        };
        candidates.into_iter().map(expand).find(|it| it.is_file())
    }
}
