//! The dynamic relocations, found through the dynamic section as the loader finds them.

use super::Linked;
use anyhow::{Context, Result, ensure};
use gimli::{EndianSlice, LittleEndian, Reader};
use object::read::elf::{Dyn, FileHeader, Rel, Rela, RelrIterator, Sym};
use object::{Endianness, Pod, elf, pod};
use std::collections::HashMap;

const DT_RELRSZ: u32 = 35;
const DT_RELR: u32 = 36;
const DT_ANDROID_REL: u32 = 0x6000_000f;
const DT_ANDROID_RELA: u32 = 0x6000_0011;
const DT_ANDROID_RELR: u32 = 0x6fff_e000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Rela,
    Rel,
    Relr,
    /// For the PLT's own table, in either of the first two encodings.
    Plt,
}

pub struct Relocation {
    pub place: u64,
    pub encoding: Encoding,
    pub value: Value,
}

/// What a relocation stores.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Value {
    Address(u64),
    ImportedFunction,
    ImportedTypeInfo,
    /// The vptr of a class's type_info.
    TypeInfoVptr,
    Other,
}

/// The place, the symbol's index, and the addend if the entry has one.
type Entry = (u64, u32, Option<i64>);

pub(super) fn read<Elf: FileHeader<Endian = Endianness>>(
    file: &Linked,
    dynamic: &[Elf::Dyn],
) -> Result<Vec<Relocation>> {
    let endian = file.endian;
    let entries =
        dynamic.iter().filter_map(|it| Some((it.tag32(endian)?, it.d_val(endian).into())));
    let tags = Tags { file, values: entries.take_while(|it| it.0 != elf::DT_NULL).collect() };
    let rela = |start, size| -> Result<Vec<Entry>> {
        let entries = tags.table::<Elf::Rela>(start, size)?.iter();
        let addend = |it: &Elf::Rela| Some(it.r_addend(endian).into());
        Ok(entries
            .map(|it| (it.r_offset(endian).into(), it.r_sym(endian, false), addend(it)))
            .collect())
    };
    let rel = |start, size| -> Result<Vec<Entry>> {
        let entries = tags.table::<Elf::Rel>(start, size)?.iter();
        Ok(entries.map(|it| (it.r_offset(endian).into(), it.r_sym(endian), None)).collect())
    };
    let relr = |start, size| -> Result<Vec<Entry>> {
        let places = RelrIterator::<Elf>::new(endian, tags.table(start, size)?);
        Ok(places.map(|place| (place.into(), 0, None)).collect())
    };
    let android =
        |start| unpack_android(tags.table(start, start + 1)?, file, start == DT_ANDROID_RELA);
    let plt = match tags.values.get(&elf::DT_PLTREL) == Some(&elf::DT_RELA.into()) {
        true => rela(elf::DT_JMPREL, elf::DT_PLTRELSZ),
        false => rel(elf::DT_JMPREL, elf::DT_PLTRELSZ),
    };
    let tables = [
        (Encoding::Rela, rela(elf::DT_RELA, elf::DT_RELASZ)?),
        (Encoding::Rela, android(DT_ANDROID_RELA)?),
        (Encoding::Rel, rel(elf::DT_REL, elf::DT_RELSZ)?),
        (Encoding::Rel, android(DT_ANDROID_REL)?),
        (Encoding::Relr, relr(DT_RELR, DT_RELRSZ)?),
        (Encoding::Relr, relr(DT_ANDROID_RELR, DT_ANDROID_RELR + 1)?),
        (Encoding::Plt, plt?),
    ];
    let mut all = Vec::new();
    for (encoding, entries) in tables {
        all.extend(entries.into_iter().map(|(place, symbol, addend)| {
            let addend = addend.map(i64::cast_unsigned).or_else(|| file.word_at(place));
            let value = tags.value::<Elf>(symbol, addend.unwrap_or(0)).unwrap_or(Value::Other);
            Relocation { place, encoding, value }
        }));
    }
    all.sort_by_key(|relocation| relocation.place);
    Ok(all)
}

struct Tags<'a> {
    file: &'a Linked,
    values: HashMap<u32, u64>,
}

impl Tags<'_> {
    fn table<T: Pod>(&self, start: u32, size: u32) -> Result<&[T]> {
        let (Some(&start), Some(&size @ 1..)) = (self.values.get(&start), self.values.get(&size))
        else {
            return Ok(&[]);
        };
        let table = self.file.loaded(start, size).and_then(|it| pod::slice_from_all_bytes(it).ok());
        table.context("a table of relocations lies outside the file")
    }

    fn value<Elf: FileHeader<Endian = Endianness>>(
        &self,
        index: u32,
        addend: u64,
    ) -> Option<Value> {
        if index == 0 {
            return Some(Value::Address(addend));
        }
        let (file, size) = (self.file, size_of::<Elf::Sym>() as u64);
        let at = self.values.get(&elf::DT_SYMTAB)?.checked_add(u64::from(index) * size)?;
        let (symbol, _) = pod::from_bytes::<Elf::Sym>(file.loaded(at, size)?).ok()?;
        let name =
            self.values.get(&elf::DT_STRTAB)?.checked_add(symbol.st_name(file.endian).into())?;
        let starts = |text: &[u8]| file.loaded(name, text.len() as u64) == Some(text);
        let class_kinds: [&[u8]; 3] = [b"17__class_", b"20__si_class_", b"21__vmi_class_"];
        Some(
            // A vptr points past the start of its table. The shim's entries in the GOT do not.
            if addend != 0
                && starts(b"_ZTVN10__cxxabiv1")
                && class_kinds.iter().any(|it| starts(&[b"_ZTVN10__cxxabiv1", *it].concat()))
            {
                Value::TypeInfoVptr
            } else if !symbol.is_undefined(file.endian) {
                Value::Address(symbol.st_value(file.endian).into().wrapping_add(addend))
            } else if starts(b"_ZTI") {
                Value::ImportedTypeInfo
            } else if symbol.st_type() == elf::STT_FUNC {
                Value::ImportedFunction
            } else {
                Value::Other
            },
        )
    }
}

/// Android's `APS2` encoding: groups of relocations that share fields, as signed LEB128 numbers.
fn unpack_android(packed: &[u8], file: &Linked, has_addends: bool) -> Result<Vec<Entry>> {
    const SAME_INFO: i64 = 1;
    const SAME_STEP: i64 = 2;
    const SAME_ADDEND: i64 = 4;
    const HAS_ADDEND: i64 = 8;

    let mut entries = Vec::new();
    let Some(numbers) = packed.strip_prefix(b"APS2") else { return Ok(entries) };
    let mut numbers = EndianSlice::new(numbers, LittleEndian);
    let mut next = || numbers.read_sleb128();
    let (count, mut place, mut addend) = (usize::try_from(next()?)?, next()?, 0i64);
    ensure!(count <= file.data.len(), "it claims more relocations than it has bytes");
    while entries.len() < count {
        let (size, flags) = (usize::try_from(next()?)?, next()?);
        let step = (flags & SAME_STEP != 0).then(&mut next).transpose()?;
        let info = (flags & SAME_INFO != 0).then(&mut next).transpose()?;
        match flags & (SAME_ADDEND | HAS_ADDEND) {
            HAS_ADDEND => {}
            0 | SAME_ADDEND => addend = 0,
            _ => addend = addend.wrapping_add(next()?),
        }
        for _ in 0..size.min(count - entries.len()) {
            place = place.wrapping_add(step.map_or_else(&mut next, Ok)?);
            let info = info.map_or_else(&mut next, Ok)?.cast_unsigned();
            if flags & (SAME_ADDEND | HAS_ADDEND) == HAS_ADDEND {
                addend = addend.wrapping_add(next()?);
            }
            let symbol = u32::try_from(info >> if file.pointer_size == 8 { 32 } else { 8 })?;
            entries.push((place.cast_unsigned(), symbol, has_addends.then_some(addend)));
        }
    }
    Ok(entries)
}
