//! Lists the classes in a file's debug information.

use anyhow::Result;
use gimli::{AttributeValue, EndianSlice, RelocateReader, RunTimeEndian};
use object::{Object, ObjectSection, RelocationMap};
use std::borrow::Cow;
use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct DebugInfo {
    pub has_c: bool,
    pub has_cxx: bool,
    /// Qualified, and without template arguments.
    pub types: Vec<String>,
}

#[derive(Debug, Default)]
struct Section<'data> {
    data: Cow<'data, [u8]>,
    /// In an object file, offsets into other sections are still relocations.
    relocations: RelocationMap,
}

impl gimli::Relocate for &Section<'_> {
    fn relocate_address(&self, offset: usize, value: u64) -> gimli::Result<u64> {
        Ok(self.relocations.relocate(offset as u64, value))
    }

    fn relocate_offset(&self, offset: usize, value: usize) -> gimli::Result<usize> {
        gimli::ReaderOffset::from_u64(self.relocations.relocate(offset as u64, value as u64))
    }
}

fn load<'data>(
    file: &object::File<'data>,
    section: &object::Section<'data, '_>,
) -> Result<Section<'data>> {
    let mut relocations = RelocationMap::default();
    for (offset, relocation) in section.relocations() {
        // Those that this cannot apply are the addresses of code and of thread-local variables.
        let _ = relocations.add(file, offset, relocation);
    }
    Ok(Section { data: section.uncompressed_data()?, relocations })
}

fn reader<'a, 'data>(
    section: &'a Section<'data>,
) -> RelocateReader<EndianSlice<'a, RunTimeEndian>, &'a Section<'data>> {
    RelocateReader::new(EndianSlice::new(&section.data, RunTimeEndian::Little), section)
}

pub(super) fn read(file: &object::File) -> Result<DebugInfo> {
    let mut info = DebugInfo::default();
    let mut types = BTreeSet::new();
    if file.section_by_name(".debug_info").is_none() {
        return Ok(info);
    }
    let sections = gimli::DwarfSections::load(|id| match file.section_by_name(id.name()) {
        Some(section) => load(file, &section),
        None => Ok(Section::default()),
    })?;
    let dwarf = sections.borrow(reader);
    // With -fdebug-types-section, an object has a section for each type.
    for section in file.sections() {
        let only_types = match section.name() {
            Ok(".debug_info" | ".zdebug_info") => false,
            Ok(".debug_types" | ".zdebug_types") => true,
            _ => continue,
        };
        let section = load(file, &section)?;
        let mut units = gimli::DebugInfo::from(reader(&section)).units();
        let mut type_units = gimli::DebugTypes::from(reader(&section)).units();
        while let Some(header) = if only_types { type_units.next()? } else { units.next()? } {
            read_unit(dwarf.unit(header)?.unit_ref(&dwarf), &mut info, &mut types)?;
        }
    }
    info.types = types.into_iter().collect();
    Ok(info)
}

fn read_unit<R: gimli::Reader>(
    unit: gimli::UnitRef<R>,
    info: &mut DebugInfo,
    types: &mut BTreeSet<String>,
) -> Result<()> {
    use gimli::constants::*;
    let mut is_c = false;
    let mut scopes: Vec<(isize, String)> = Vec::new();
    let mut depth = 0;
    let mut entries = unit.entries();
    while let Some((step, entry)) = entries.next_dfs()? {
        depth += step;
        if depth == 0
            && let Some(AttributeValue::Language(language)) = entry.attr_value(DW_AT_language)?
        {
            let c = [
                DW_LANG_C,
                DW_LANG_C89,
                DW_LANG_C99,
                DW_LANG_C11,
                DW_LANG_C17,
                DW_LANG_Mips_Assembler,
            ];
            is_c = c.contains(&language);
            info.has_c |= is_c;
            info.has_cxx |= !is_c;
        }
        let is_class =
            matches!(entry.tag(), gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type);
        if !is_class && !matches!(entry.tag(), gimli::DW_TAG_namespace | gimli::DW_TAG_union_type) {
            continue;
        }
        let Some(name) = entry.attr_value(DW_AT_name)? else { continue };
        let name = unit.attr_string(name)?;
        let name = name.to_string_lossy()?;
        scopes.truncate(scopes.partition_point(|(outer, _)| *outer < depth));
        scopes.push((depth, name.split('<').next().unwrap_or_default().to_owned()));
        // C code that only declares a struct holds an opaque pointer.
        if is_class && !(is_c && entry.attr(DW_AT_declaration)?.is_some()) {
            types.insert(
                scopes.iter().map(|(_, name)| name.as_str()).collect::<Vec<_>>().join("::"),
            );
        }
    }
    Ok(())
}
