//! Loads the DWARF sections of an ELF file, and walks their units.
//!
//! In an object, every section starts at address zero, and DWARF refers to code and to its own
//! strings through relocations. They are applied here, as if each section of code were loaded at
//! its offset in the file. So a range of addresses means the same as in a linked file.

use super::Unit;
use anyhow::Result;
use gimli::{Dwarf, DwarfFileType, DwarfPackageSections, DwarfSections, RunTimeEndian, SectionId};
use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSymbol, elf};
use object::{Relocation, RelocationFlags, RelocationKind, RelocationTarget, SectionFlags};
use std::borrow::Cow;

pub(super) type Reader<'data> = gimli::EndianSlice<'data, RunTimeEndian>;

pub fn is_code(section: &object::Section) -> bool {
    let executable = u64::from(elf::SHF_EXECINSTR);
    matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & executable != 0)
}

pub fn address_of(file: &object::File, section: &object::Section) -> u64 {
    match file.kind() {
        ObjectKind::Relocatable if is_code(section) => section.file_range().unwrap_or_default().0,
        ObjectKind::Relocatable => 0,
        _ => section.address(),
    }
}

pub fn value_of(file: &object::File, symbol: &object::Symbol) -> u64 {
    let section = symbol.section_index().filter(|_| file.kind() == ObjectKind::Relocatable);
    let section = section.and_then(|it| file.section_by_index(it).ok());
    section.map_or(0, |it| address_of(file, &it)).wrapping_add(symbol.address())
}

pub(super) struct Sections<'a, 'data> {
    file: &'a object::File<'data>,
    kind: DwarfFileType,
}

impl<'a, 'data> Sections<'a, 'data> {
    pub fn own(file: &'a object::File<'data>) -> Self {
        Self { file, kind: DwarfFileType::Main }
    }

    /// Those whose names end in `.dwo`.
    pub fn split(file: &'a object::File<'data>) -> Self {
        Self { file, kind: DwarfFileType::Dwo }
    }

    pub fn for_each_unit(&self, mut visit: impl FnMut(Unit) -> Result<()>) -> Result<()> {
        if self.all(SectionId::DebugCuIndex).next().is_some() && self.kind == DwarfFileType::Dwo {
            return self.for_each_packed_unit(&mut visit);
        }
        let is_units = |id| matches!(id, SectionId::DebugInfo | SectionId::DebugTypes);
        let shared =
            DwarfSections::load(
                |id| if is_units(id) { Ok(Cow::default()) } else { self.first(id) },
            )?;
        // With -fdebug-types-section, an object has a section for each type.
        for id in [SectionId::DebugInfo, SectionId::DebugTypes] {
            for section in self.all(id) {
                let data = self.load(&section)?;
                let mut dwarf =
                    Dwarf { file_type: self.kind, ..shared.borrow(|it| self.reader(it)) };
                match id {
                    SectionId::DebugInfo => dwarf.debug_info = self.reader(&data).into(),
                    _ => dwarf.debug_types = self.reader(&data).into(),
                }
                visit_all(&dwarf, &mut visit)?;
            }
        }
        Ok(())
    }

    /// A package has an index that gives each unit its own part of each section.
    fn for_each_packed_unit(&self, visit: &mut impl FnMut(Unit) -> Result<()>) -> Result<()> {
        let sections = DwarfPackageSections::load(|id| self.first(id))?;
        let (package, parent) =
            (sections.borrow(|it| self.reader(it), self.reader(&[]))?, Dwarf::default());
        for row in 1..=package.cu_index.unit_count() {
            visit_all(&package.cu_sections(row, &parent)?, visit)?;
        }
        for row in 1..=package.tu_index.unit_count() {
            visit_all(&package.tu_sections(row, &parent)?, visit)?;
        }
        Ok(())
    }

    fn reader<'bytes>(&self, bytes: &'bytes [u8]) -> Reader<'bytes> {
        let little = self.file.is_little_endian();
        Reader::new(bytes, if little { RunTimeEndian::Little } else { RunTimeEndian::Big })
    }

    fn all(&self, id: SectionId) -> impl Iterator<Item = object::Section<'data, 'a>> {
        let name = if self.kind == DwarfFileType::Dwo { id.dwo_name() } else { Some(id.name()) };
        // An older way to compress a section puts a `z` into its name.
        let bare = |name: &'data str| name.strip_prefix(".z").or(name.strip_prefix('.'));
        let wanted = name.and_then(bare);
        self.file
            .sections()
            .filter(move |it| wanted.is_some() && it.name().ok().and_then(bare) == wanted)
    }

    fn first(&self, id: SectionId) -> Result<Cow<'data, [u8]>> {
        self.all(id).next().map_or(Ok(Cow::default()), |it| self.load(&it))
    }

    fn load(&self, section: &object::Section<'data, 'a>) -> Result<Cow<'data, [u8]>> {
        let mut data = section.uncompressed_data()?;
        if self.file.kind() == ObjectKind::Relocatable {
            for (offset, relocation) in section.relocations() {
                let place = usize::try_from(offset).ok().and_then(|it| data.to_mut().get_mut(it..));
                // One that is not applied leaves a range empty, and so its code unaccounted for.
                place.and_then(|it| self.apply(it, &relocation));
            }
        }
        Ok(data)
    }

    fn apply(&self, place: &mut [u8], relocation: &Relocation) -> Option<()> {
        let RelocationTarget::Symbol(symbol) = relocation.target() else { return None };
        let symbol = self.file.symbol_by_index(symbol).ok()?;
        let value = value_of(self.file, &symbol).wrapping_add_signed(relocation.addend());
        let little = self.file.is_little_endian();
        if relocation.kind() == RelocationKind::Absolute {
            let kept = u64::from(relocation.has_implicit_addend());
            let place = place.get_mut(..usize::from(relocation.size() / 8))?;
            return update(place, little, |old| (old * kept).wrapping_add(value));
        }
        // On RISC-V the linker shortens code, so even a length is the difference of two symbols.
        let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
        let (add, subtract) =
            (|old: u64| old.wrapping_add(value), |old: u64| old.wrapping_sub(value));
        match (self.file.architecture() == Architecture::Riscv64).then_some(r_type)? {
            elf::R_RISCV_ADD32 => update(place.get_mut(..4)?, little, add),
            elf::R_RISCV_SUB32 => update(place.get_mut(..4)?, little, subtract),
            elf::R_RISCV_ADD64 => update(place.get_mut(..8)?, little, add),
            elf::R_RISCV_SUB64 => update(place.get_mut(..8)?, little, subtract),
            elf::R_RISCV_SET_ULEB128 => update_leb128(place, |_| value),
            elf::R_RISCV_SUB_ULEB128 => update_leb128(place, subtract),
            _ => None,
        }
    }
}

fn visit_all(dwarf: &Dwarf<Reader>, visit: &mut impl FnMut(Unit) -> Result<()>) -> Result<()> {
    let (mut units, mut type_units) = (dwarf.units(), dwarf.type_units());
    while let Some(header) = units.next()?.map_or_else(|| type_units.next(), |it| Ok(Some(it)))? {
        visit(dwarf.unit(header)?.unit_ref(dwarf))?;
    }
    Ok(())
}

fn update(place: &mut [u8], little_endian: bool, change: impl Fn(u64) -> u64) -> Option<()> {
    let mut word = [0; 8];
    let order = |bytes: &mut [u8]| {
        if !little_endian {
            bytes.reverse()
        }
    };
    order(place);
    word.get_mut(..place.len())?.copy_from_slice(place);
    place.copy_from_slice(&change(u64::from_le_bytes(word)).to_le_bytes()[..place.len()]);
    order(place);
    Some(())
}

/// The number keeps its length. Seven bits of it are in each byte, and the eighth says that more
/// follow.
fn update_leb128(place: &mut [u8], change: impl Fn(u64) -> u64) -> Option<()> {
    let length = place.iter().position(|it| it & 0x80 == 0)? + 1;
    let mut value =
        change(place[..length].iter().rfold(0, |sum, it| sum << 7 | u64::from(it & 0x7f)));
    for byte in &mut place[..length] {
        *byte = *byte & 0x80 | value.to_le_bytes()[0] & 0x7f;
        value >>= 7;
    }
    Some(())
}
