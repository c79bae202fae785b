//! Tells C from C++.
//!
//! A C++ object that only makes virtual calls from an `extern "C"` function has no mangled symbol.
//! So the lack of one proves nothing: a file counts as C only on some positive sign.

use relvt_abi::evidence::OutsideSymbol;

#[derive(Default)]
pub(super) struct Signs<'a> {
    /// The names of the source files, as the symbol table gives them.
    pub sources: Vec<&'a str>,
    pub symbols: &'a [OutsideSymbol],
    pub debug_cxx: bool,
    pub debug_c: bool,
    pub needs_cxx_runtime: bool,
    /// It needs a library that is not among the link's inputs, and can pass objects on to it.
    pub needs_unseen: bool,
    pub no_code: bool,
    /// It has none of the sections that compilers add, so it was assembled.
    pub no_compiler: bool,
    /// It came with the system, whose libraries are stripped of every other sign.
    pub system: bool,
}

/// The start files that every shared library has, which say nothing about the rest of it.
const START_FILES: [&str; 5] = ["", "crtstuff.c", "crtbegin.c", "crtend.c", "crti.o"];

impl Signs<'_> {
    pub fn may_be_cxx(&self) -> bool {
        let cxx_symbol = |name: &str| name.starts_with("_Z") || name == "__gxx_personality_v0";
        let vector_variant = |name: &str| name.starts_with("_ZGV") && name.contains("v_");
        let mut symbols =
            self.symbols.iter().filter(|it| !(self.system && vector_variant(&it.name)));
        if self.debug_cxx || symbols.any(|it| cxx_symbol(&it.name)) {
            return true;
        }
        if self.needs_unseen && !self.system {
            return true;
        }
        let mut sources = self.sources.iter().filter(|it| !START_FILES.contains(it)).peekable();
        if sources.peek().is_some() {
            let is_c =
                |name: &&str| [".c", ".i", ".s", ".S", ".asm"].iter().any(|it| name.ends_with(it));
            return !sources.all(is_c);
        }
        self.needs_cxx_runtime || !(self.debug_c || self.no_code || self.no_compiler || self.system)
    }
}
