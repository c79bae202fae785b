//! Makes up for the names that a library no longer has in its symbol table.
//!
//! lld resolves symbols before LTO, while the objects still use the standard names of vtables, VTTs
//! and type_info objects. A library that follows a contract neither imports nor exports those of a
//! shared class. So lld could drop one that the library needs, or take one from an archive though
//! the library has it.

use super::Binary;
use crate::files::Format;
use crate::survey::Survey;
use itertools::Itertools;
use object::read::archive::ArchiveFile;
use relvt_abi::facts::ClassName;
use relvt_abi::product::summary::Summary;
use relvt_abi::symbols::unshared;
use std::collections::HashSet;
use std::path::Path;

#[derive(Default)]
pub struct OldNames {
    /// Those that the libraries would import, and that none of them has.
    pub wanted: Vec<String>,
    /// Those that a library would export, and that only an archive after it defines too.
    pub shadowed: Vec<String>,
}

impl OldNames {
    /// A file that cannot be read will say so as evidence.
    pub fn of(survey: &Survey) -> Self {
        let (mut names, mut provided, mut in_archives) =
            (Self::default(), HashSet::new(), HashSet::new());
        let mut named = HashSet::new();
        for file in &survey.files {
            match Format::of_file(&file.path) {
                Format::SharedLibrary => {
                    let Ok(Some(library)) = Binary::read(&file.path) else { continue };
                    let tables = library.exports.iter().filter_map(|it| unshared(it));
                    provided.extend(
                        tables.flat_map(|it| [it.to_owned(), it.replacen("_ZTV", "_ZTI", 1)]),
                    );
                    names.wanted.extend(old_imports(&library));
                    named.extend(library.imports.into_iter().chain(library.exports));
                }
                Format::Archive => {
                    let new = class_symbols(&file.path)
                        .into_iter()
                        .filter(|it| in_archives.insert(it.clone()));
                    names
                        .shadowed
                        .extend(new.filter(|it| provided.contains(it) && !named.contains(it)));
                }
                Format::Object | Format::Bitcode | Format::Other => {}
            }
        }
        let wanted =
            names.wanted.into_iter().filter(|it| !provided.contains(it) && !named.contains(it));
        Self { wanted: wanted.unique().collect(), ..names }
    }
}

fn old_imports(library: &Binary) -> Vec<String> {
    let summary = library
        .summary
        .as_deref()
        .filter(|_| library.note.is_some())
        .and_then(|it| Summary::decode(it).ok());
    let classes = summary.iter().flat_map(|it| &it.hierarchies).flat_map(|it| &it.classes);
    let imported = classes.filter(|it| it.is_imported && !it.is_runtime);
    let type_infos = imported.map(|it| ClassName::from_stored(&it.key).symbol("_ZTI"));
    library
        .imports
        .iter()
        .filter_map(|it| unshared(it))
        .map(str::to_owned)
        .chain(type_infos)
        .collect()
}

/// From the archive's index.
fn class_symbols(path: &Path) -> Vec<String> {
    let read = || {
        let data = object::ReadCache::new(std::fs::File::open(path).ok()?);
        let symbols = ArchiveFile::parse(&data).ok()?.symbols().ok()??.map_while(Result::ok);
        let names = symbols
            .filter_map(|it| str::from_utf8(it.name()).ok())
            .filter(|it| it.starts_with("_ZT"));
        Some(names.map(str::to_owned).collect())
    };
    read().unwrap_or_default()
}
