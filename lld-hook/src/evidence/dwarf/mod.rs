//! Reads a file's debug information: which classes it names, and which of its code is C.
//!
//! DWARF has one *unit* for each source file, with its language, the addresses of its code, and its
//! types. `-gsplit-dwarf` leaves only a *skeleton* of each in the object, with the addresses. The
//! language and the types are then in a [split unit](split).

mod sections;
mod split;

pub(super) use sections::{address_of, is_code, value_of};

use super::language::is_c;
use anyhow::{Context, Result};
use gimli::{AttributeValue, DwLang, DwoId};
use itertools::Itertools;
use sections::{Reader, Sections};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

type Unit<'a, 'data> = gimli::UnitRef<'a, Reader<'data>>;

#[derive(Default)]
pub(super) struct DebugInfo {
    /// Of all its units, each once.
    pub languages: Vec<DwLang>,
    /// The code of its units of C and assembly.
    pub c_code: Vec<Range<u64>>,
    /// Qualified, and without template arguments.
    pub types: BTreeSet<String>,
    /// The split units that have been read.
    split: HashMap<DwoId, Option<DwLang>>,
}

struct Skeleton {
    id: DwoId,
    /// Where the compiler wrote the split unit.
    path: PathBuf,
    code: Vec<Range<u64>>,
}

impl DebugInfo {
    /// After a failure, it holds what was read until then.
    pub fn read(&mut self, file: &object::File, path: &Path) -> Result<()> {
        let skeletons = self.read_own(file).context("its DWARF is damaged")?;
        self.read_split(file, path, skeletons)
    }

    fn read_own(&mut self, file: &object::File) -> Result<Vec<Skeleton>> {
        let mut skeletons = Vec::new();
        Sections::own(file).for_each_unit(|unit| {
            let language = self.read_unit(unit)?;
            match unit.dwo_id {
                Some(id) => {
                    skeletons.push(Skeleton { id, path: split_path(unit)?, code: code(unit)? })
                }
                None if language.is_some_and(is_c) => self.c_code.extend(code(unit)?),
                None => {}
            }
            Ok(())
        })?;
        Ok(skeletons)
    }

    /// Notes its types and its language, and returns that.
    fn read_unit(&mut self, unit: Unit) -> Result<Option<DwLang>> {
        let mut language = None;
        let mut scopes: Vec<(isize, String)> = Vec::new();
        let mut depth = 0;
        let mut entries = unit.entries();
        while let Some((step, entry)) = entries.next_dfs()? {
            depth += step;
            if depth == 0
                && let Some(AttributeValue::Language(it)) =
                    entry.attr_value(gimli::DW_AT_language)?
            {
                language = Some(it);
            }
            let is_class =
                matches!(entry.tag(), gimli::DW_TAG_class_type | gimli::DW_TAG_structure_type);
            if !is_class
                && !matches!(entry.tag(), gimli::DW_TAG_namespace | gimli::DW_TAG_union_type)
            {
                continue;
            }
            let Some(name) = entry.attr_value(gimli::DW_AT_name)? else { continue };
            let name = unit.attr_string(name)?.to_string_lossy();
            scopes.truncate(scopes.partition_point(|(outer, _)| *outer < depth));
            scopes.push((depth, name.split('<').next().unwrap_or_default().to_owned()));
            // C code that only declares a struct holds an opaque pointer.
            let is_opaque =
                language.is_some_and(is_c) && entry.attr(gimli::DW_AT_declaration)?.is_some();
            if is_class && !is_opaque {
                self.types.insert(scopes.iter().map(|(_, name)| name).join("::"));
            }
        }
        self.languages.extend(language.filter(|it| !self.languages.contains(it)));
        Ok(language)
    }
}

fn code(unit: Unit) -> Result<Vec<Range<u64>>> {
    let (mut ranges, mut code) = (unit.unit_ranges()?, Vec::new());
    while let Some(range) = ranges.next()? {
        code.push(range.begin..range.end);
    }
    Ok(code)
}

fn split_path(skeleton: Unit) -> Result<PathBuf> {
    let path = |text: Reader| PathBuf::from(OsStr::from_bytes(text.slice()));
    let name = skeleton.dwo_name()?.map(|it| skeleton.attr_string(it)).transpose()?;
    Ok([skeleton.comp_dir, name].into_iter().flatten().map(path).collect())
}
