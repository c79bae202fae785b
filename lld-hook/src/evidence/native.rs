//! Reads one ELF file as evidence: an object, a shared library or an executable.

use super::coverage::Coverage;
use super::dynamic::Dynamic;
use super::{dwarf, language, unreadable};
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectKind, ObjectSymbol, SymbolKind};
use relvt_abi::evidence::{Input, InputKind, OutsideSymbol};
use relvt_abi::product::{module_name, summary};
use std::path::Path;

pub struct Native {
    /// Its language is that of its own code, whatever libraries it needs. If only its DWARF cannot
    /// be read, its kind says so and its symbols are still there.
    pub input: Input,
    pub dynamic: Dynamic,
}

/// Needs no link.
pub fn read_native(path: &Path) -> Result<Native> {
    let read = || {
        ensure!(path.metadata()?.is_file(), "not a regular file");
        let [name, absolute] =
            [path, &std::path::absolute(path)?].map(|it| it.display().to_string());
        parse(&std::fs::read(path)?, path, Input { name, path: absolute, ..Input::default() })
    };
    read().with_context(|| path.display().to_string())
}

/// Fills in `blank`. Files of split DWARF are looked for beside `path`.
pub(super) fn parse(data: &[u8], path: &Path, blank: Input) -> Result<Native> {
    let dynamic = Dynamic::parse(data)?;
    let file = object::File::parse(data)?;
    let (mut sources, mut symbols) = (Vec::new(), Vec::new());
    for symbol in file.dynamic_symbols().chain(file.symbols()) {
        let name = String::from_utf8_lossy(symbol.name_bytes()?);
        match symbol.kind() {
            SymbolKind::File => sources.push(name.into_owned()),
            SymbolKind::Section => {}
            _ => symbols.push(OutsideSymbol {
                name: name.split('@').next().unwrap_or_default().to_owned(),
                defined: !symbol.is_undefined(),
            }),
        }
    }
    let mut debug = dwarf::DebugInfo::default();
    let outcome = debug.read(&file, path);
    let signs = language::Signs {
        linked: file.kind() != ObjectKind::Relocatable,
        sources: &sources,
        symbols: &symbols,
        needed: &dynamic.needed,
        debug_languages: &debug.languages,
        coverage: Coverage::of(&file, &debug.c_code)?,
        has_comment: file.section_by_name(".comment").is_some(),
    };
    let shared = file.kind() == ObjectKind::Dynamic;
    let input = Input {
        kind: if shared { InputKind::SharedLibrary } else { InputKind::Object },
        language: signs.judge(),
        symbols,
        debug_types: debug.types.into_iter().collect(),
        module: module_name(
            &dynamic.soname.as_deref().unwrap_or(path.as_os_str()).to_string_lossy(),
        )
        .to_owned(),
        soname: dynamic.soname.as_deref().map(|it| it.to_string_lossy().into_owned()),
        note: crate::product::read_note(data)?,
        has_summary: file.section_by_name(summary::SECTION).is_some(),
        ..blank
    };
    // Trust can lift this doubt, so what was read must still count as evidence.
    let input = match outcome {
        Ok(()) => input,
        Err(error) => unreadable(input, &error),
    };
    Ok(Native { input, dynamic })
}
