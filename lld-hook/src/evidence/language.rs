//! Tells C from C++.
//!
//! A C++ object that only makes virtual calls from an `extern "C"` function has no mangled symbol,
//! and `strip` removes every other sign. So the lack of a sign proves nothing, and neither does a
//! piece of C beside it: a file is C only if all of its code is accounted for.

use super::Bitcode;
use super::coverage::Coverage;
use gimli::DwLang;
use itertools::Itertools;
use relvt_abi::evidence::{ASSEMBLED, Language, OutsideSymbol};
use std::ffi::OsString;

const C_SOURCES: [&str; 8] = ["c", "i", "s", "S", "sx", "asm", "ASM", "nasm"];
const CXX_SOURCES: [&str; 12] =
    ["cpp", "cc", "cxx", "c++", "cp", "C", "CPP", "CC", "ii", "cppm", "ixx", "mm"];

/// These are newer than gimli's list.
const DW_LANG_ASSEMBLY: DwLang = DwLang(0x31);
const DW_LANG_C23: DwLang = DwLang(0x3e);

/// Assembly counts as C.
pub(super) fn is_c(language: DwLang) -> bool {
    use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C17, DW_LANG_C89, DW_LANG_C99};
    [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_C17, DW_LANG_C23].contains(&language)
        || [gimli::DW_LANG_Mips_Assembler, DW_LANG_ASSEMBLY].contains(&language)
}

fn is_cxx(language: &DwLang) -> bool {
    language.static_string().is_some_and(|it| it.contains("C_plus_plus"))
}

fn is_cxx_symbol(symbol: &OutsideSymbol) -> bool {
    match symbol.name.as_bytes() {
        // The vector variant of a C function, such as `_ZGVbN2v_sin`.
        [b'_', b'Z', b'G', b'V', b'a'..=b'z', b'N' | b'M', ..] => false,
        name => name.starts_with(b"_Z") || name == b"__gxx_personality_v0",
    }
}

fn has_extension(source: &str, extensions: &[&str]) -> bool {
    source.rsplit_once('.').is_some_and(|(_, it)| extensions.contains(&it))
}

pub(super) struct Signs<'a> {
    /// A library or an executable, and no relocatable object.
    pub linked: bool,
    /// The names of the source files, as the symbol table gives them.
    pub sources: &'a [String],
    pub symbols: &'a [OutsideSymbol],
    pub needed: &'a [OsString],
    pub debug_languages: &'a [DwLang],
    pub coverage: Coverage,
    /// Compilers sign their work in `.comment`. Assemblers do not.
    pub has_comment: bool,
}

impl Signs<'_> {
    pub fn judge(&self) -> Language {
        let has_sign = self.symbols.iter().any(is_cxx_symbol)
            || self.debug_languages.iter().any(is_cxx)
            || self.sources.iter().any(|it| has_extension(it, &CXX_SOURCES));
        // `clang++` links the C++ runtime into plain C too, so this is the weakest sign.
        let needs_runtime = self.needed.iter().map(|it| it.to_string_lossy()).any(|name| {
            ["libstdc++.so", "libc++.so", "libc++abi.so"].iter().any(|it| name.starts_with(it))
        });
        let defines = self.symbols.iter().any(|it| it.defined);
        match &self.coverage {
            Coverage::NoCode if !self.linked && !defines => Language::C,
            // Data alone can hold pointers to virtual members, which name nothing. And a library
            // with no code may be a stub for the real one.
            _ if has_sign => Language::Cxx,
            Coverage::NoCode => Language::NamedC,
            Coverage::Whole => Language::C,
            Coverage::Lacks { .. } if needs_runtime => Language::Cxx,
            Coverage::Lacks { place, global } => self.without_proof(place, *global),
        }
    }

    /// `place` is not known to be C, and nothing is known to be C++.
    fn without_proof(&self, place: &str, global: bool) -> Language {
        if let Some(other) = self.debug_languages.iter().find(|&&it| !is_c(it)) {
            return Language::Unknown(format!("its debug information has the language {other}"));
        }
        // Compilers add helpers that have no debug information. Any other global function that has
        // none, where the rest has some, may have been merged in from another file.
        let has_debug = !self.debug_languages.is_empty();
        if has_debug && (self.linked || global) {
            return Language::Unknown(format!("its debug information does not cover {place}"));
        }
        let assembled = self.symbols.iter().filter(|it| it.name == ASSEMBLED).count();
        Language::Unknown(match self.sources {
            _ if self.linked => "it has no debug information".to_owned(),
            [] if assembled == 1 && !self.has_comment => return Language::NamedC,
            [] => "it has no debug information, and does not name its source file".to_owned(),
            [source] if has_extension(source, &C_SOURCES) => return Language::NamedC,
            [source] => format!("its source file, '{source}', is not named as C is"),
            _ => {
                "it was merged from several files, and has no debug information for all".to_owned()
            }
        })
    }
}

pub(super) fn of_bitcode(file: &Bitcode) -> Language {
    let functions = file.languages.as_deref();
    let described = functions.unwrap_or_default().iter().filter(|&&it| it != 0);
    let coverage = match functions {
        Some([]) => Coverage::NoCode,
        Some(all) if all.iter().all(|&it| is_c(DwLang(it))) => Coverage::Whole,
        // Merged bitcode has the name of the tool that merged it, so the name is enough to tell.
        _ => Coverage::Lacks { place: "all of its functions".to_owned(), global: false },
    };
    let signs = Signs {
        linked: false,
        sources: std::slice::from_ref(&file.source),
        symbols: &file.symbols,
        needed: &[],
        debug_languages: &described.unique().map(|&it| DwLang(it)).collect_vec(),
        coverage,
        has_comment: true,
    };
    signs.judge()
}
