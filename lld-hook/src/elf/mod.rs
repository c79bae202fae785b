//! A linked ELF file as the dynamic loader sees it. Section headers add names, if it still has
//! them.

mod kinds;
mod relocations;

pub use relocations::{Encoding, Relocation, Value};

use anyhow::{Context, Result, bail, ensure};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{Endian, Endianness, FileKind, Object, ObjectSymbol, SymbolKind, elf};
use std::ops::Range;
use std::path::Path;

pub struct Linked {
    pub data: Vec<u8>,
    pub pointer_size: u64,
    pub machine: u16,
    endian: Endianness,
    pub segments: Vec<Segment>,
    pub sections: Vec<Section>,
    pub relocations: Vec<Relocation>,
}

pub struct Segment {
    pub addresses: Range<u64>,
    file_range: Range<u64>,
    pub writable: bool,
    executable: bool,
}

pub struct Section {
    pub name: String,
    /// Empty if the section is not loaded.
    pub addresses: Range<u64>,
    pub file_range: Range<u64>,
    pub writable: bool,
    executable: bool,
}

/// One that the file defines.
pub struct Symbol {
    pub name: String,
    pub address: u64,
    pub bytes: u64,
    pub is_weak: bool,
}

fn defined<'a>(symbols: impl Iterator<Item = impl ObjectSymbol<'a>>) -> Result<Vec<Symbol>> {
    let defined = symbols.filter(|it| !it.is_undefined()).map(|it| {
        let name = String::from_utf8_lossy(it.name_bytes()?).into_owned();
        Ok(Symbol { name, address: it.address(), bytes: it.size(), is_weak: it.is_weak() })
    });
    defined.collect()
}

impl Linked {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            ensure!(path.metadata()?.is_file(), "not a regular file");
            let data = std::fs::read(path)?;
            let parsed = match FileKind::parse(&*data) {
                Ok(FileKind::Elf32) => Self::parse::<elf::FileHeader32<Endianness>>(data),
                Ok(FileKind::Elf64) => Self::parse::<elf::FileHeader64<Endianness>>(data),
                _ => bail!("not an ELF file"),
            };
            parsed.context("truncated or damaged")
        };
        open().with_context(|| path.display().to_string())
    }

    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn exports(&self) -> Result<Vec<Symbol>> {
        defined(object::File::parse(&*self.data)?.dynamic_symbols())
    }

    /// Of a stripped file, only the exports.
    pub fn symbols(&self) -> Result<Vec<Symbol>> {
        let file = object::File::parse(&*self.data)?;
        defined(
            file.symbols().chain(file.dynamic_symbols()).filter(|it| it.kind() != SymbolKind::Tls),
        )
    }

    pub fn contents(&self, section: &Section) -> &[u8] {
        self.slice(&section.file_range).expect("ranges were checked when the file was opened")
    }

    pub fn segment_at(&self, address: u64) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.addresses.contains(&address))
    }

    /// By section if there are any, because one segment may hold both code and constants.
    pub fn is_code(&self, address: u64) -> bool {
        let mut code = self.sections.iter().filter(|section| section.executable);
        self.segment_at(address).is_some_and(|segment| segment.executable)
            && (self.sections.is_empty() || code.any(|it| it.addresses.contains(&address)))
    }

    /// The pointer-sized word that the file has for `address`.
    pub fn word_at(&self, address: u64) -> Option<u64> {
        let bytes = self.loaded(address, self.pointer_size)?;
        Some(match self.pointer_size {
            4 => self.endian.read_u32_bytes(bytes.try_into().ok()?).into(),
            _ => self.endian.read_u64_bytes(bytes.try_into().ok()?),
        })
    }

    /// What the file has from `address` to the end of its segment.
    pub fn loaded_from(&self, address: u64) -> &[u8] {
        let rest = self.segment_at(address).and_then(|it| {
            self.slice(&it.file_range)?.get(usize::try_from(address - it.addresses.start).ok()?..)
        });
        rest.unwrap_or_default()
    }

    fn loaded(&self, address: u64, size: u64) -> Option<&[u8]> {
        let segment = self.segment_at(address)?;
        let start = segment.file_range.start.checked_add(address - segment.addresses.start)?;
        let end = start.checked_add(size).filter(|&end| end <= segment.file_range.end)?;
        self.slice(&(start..end))
    }

    fn slice(&self, range: &Range<u64>) -> Option<&[u8]> {
        self.data.get(range.start.try_into().ok()?..range.end.try_into().ok()?)
    }

    fn parse<Elf: FileHeader<Endian = Endianness>>(data: Vec<u8>) -> Result<Self> {
        let header = *Elf::parse(&*data)?;
        let endian = header.endian()?;
        let span = |start: u64, size: u64| start..start.saturating_add(size);
        let in_file = |(start, size)| {
            let range = if size == 0 { 0..0 } else { span(start, size) };
            ensure!(range.end <= data.len() as u64, "its contents run past its end");
            Ok(range)
        };

        let mut segments = Vec::new();
        let mut dynamic = Vec::new();
        for segment in header.program_headers(endian, &*data)? {
            dynamic.extend(segment.dynamic(endian, &*data)?.unwrap_or_default());
            if segment.p_type(endian) == elf::PT_LOAD {
                segments.push(Segment {
                    addresses: span(segment.p_vaddr(endian).into(), segment.p_memsz(endian).into()),
                    file_range: in_file(segment.file_range(endian))?,
                    writable: segment.p_flags(endian) & elf::PF_W != 0,
                    executable: segment.p_flags(endian) & elf::PF_X != 0,
                });
            }
        }
        let mut sections = Vec::new();
        let table = header.sections(endian, &*data)?;
        for section in table.iter().skip(1) {
            let has = |flag: u32| section.sh_flags(endian).into() & u64::from(flag) != 0;
            let loaded = if has(elf::SHF_ALLOC) { section.sh_size(endian).into() } else { 0 };
            sections.push(Section {
                name: String::from_utf8_lossy(table.section_name(endian, section)?).into_owned(),
                addresses: span(section.sh_addr(endian).into(), loaded),
                file_range: in_file(section.file_range(endian).unwrap_or_default())?,
                writable: has(elf::SHF_WRITE),
                executable: has(elf::SHF_EXECINSTR),
            });
        }
        let pointer_size = if header.is_type_64() { 8 } else { 4 };
        let machine = header.e_machine(endian);
        let mut linked =
            Self { data, pointer_size, machine, endian, segments, sections, relocations: vec![] };
        linked.relocations = relocations::read::<Elf>(&linked, &dynamic)?;
        Ok(linked)
    }
}
