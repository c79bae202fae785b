//! What the rest of the link looks like: the output, and the inputs that relvt did not compile.

use crate::options::Globs;
use crate::product::note::Note;
use serde::{Deserialize, Serialize};

/// The local symbol that `relvt cc` has the assembler define. An assembly source leaves no other
/// sign of its language, unless it is built with `-g`.
pub const ASSEMBLED: &str = "relvt.assembled";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    pub output: Output,
    /// The output's [module name](crate::product::module_name).
    pub module: String,
    /// False if the output is stripped, or refuses sections that its script does not name.
    pub takes_summary: bool,
    /// Whether the C++ library is libstdc++, which compares the names of types as text.
    pub compares_type_names: bool,
    /// Whether the output is loaded at a varying address, so that its pointers need relocations.
    pub position_independent: bool,
    /// Whether relocations are packed (RELR), so that each takes next to no room in the file.
    pub packed_relocations: bool,
    /// `--emit-relocs`, with which BOLT moves functions, though not the distances to them.
    pub emits_relocations: bool,
    pub backends: Backends,
    /// `None` if relvt does not know the target's system calls.
    pub kernel: Option<crate::demand::Kernel>,
    /// The option that exports symbols from an executable.
    pub export_option: Option<String>,
    /// Whether that exports only the symbols that it names.
    pub exports_by_name: bool,
    /// Whether lld exports every symbol of default visibility that nothing hides.
    pub exports_all: bool,
    /// Whether the link has a version script or `--exclude-libs`.
    pub hides_symbols: bool,
    /// What a version script lists, if it makes all else local.
    pub only_exports: Option<Globs>,
    /// Whether a linker script has `SECTIONS`, or `--orphan-handling` is not `place`. A section
    /// with a new name may then be misplaced, dropped or refused.
    pub places_sections: bool,
    /// Why the inputs could not be listed. Nothing is then known of them, whatever the user trusts.
    pub unlisted: Option<String>,
    /// Without the toolchain's own runtime, and without archive members that were not pulled in.
    pub inputs: Vec<Input>,
}

impl Evidence {
    pub fn without_inputs(&self) -> Self {
        Self {
            module: self.module.clone(),
            export_option: self.export_option.clone(),
            only_exports: self.only_exports.clone(),
            unlisted: self.unlisted.clone(),
            inputs: Vec::new(),
            ..*self
        }
    }
}

/// How ThinLTO will compile each object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Backends {
    /// In lld, which inlines every marker and runs the plugin's step.
    #[default]
    Optimising,
    /// In lld at level 0, which does neither unless `ld.relvt` raises the level.
    Unoptimised,
    /// In other processes, or with the user's own list of passes. The plugin cannot take part.
    Elsewhere,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Output {
    #[default]
    Executable,
    SharedLibrary,
    /// `-r`
    Relocatable,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Input {
    /// In lld's form: `libfoo.a(bar.o)`.
    pub name: String,
    /// The absolute path of the file or its archive, and the archive member.
    pub path: String,
    pub member: Option<String>,
    /// The name by which the loader finds a shared library. A link may have it by any other.
    pub soname: Option<String>,
    pub kind: InputKind,
    pub language: Language,
    pub symbols: Vec<OutsideSymbol>,
    /// The qualified names of the classes in its DWARF.
    pub debug_types: Vec<String>,
    /// The strings in it that could be the name in a class's type_info. Only `relvt product` looks.
    pub type_names: Vec<String>,
    /// For a linked file: its [module name](crate::product::module_name), and the note that it has
    /// if it follows a contract.
    pub module: String,
    pub note: Option<Note>,
    pub has_summary: bool,
}

impl Input {
    pub fn may_be_cxx(&self) -> bool {
        matches!(self.language, Language::Cxx | Language::Unknown(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    /// It has no code, or all of its code is known to be C or assembly.
    C,
    /// An object whose source has the name of a C file, which `g++` would compile as C++. It counts
    /// as C, except for the classes that the program hands to it.
    NamedC,
    /// It has a sign of C++.
    #[default]
    Cxx,
    /// Some of its code may be C++. The text completes "..., because".
    Unknown(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum InputKind {
    /// A native object, or bitcode that was not marked.
    #[default]
    Object,
    ThinLto,
    SharedLibrary,
    Unreadable(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutsideSymbol {
    pub name: String,
    pub defined: bool,
}
