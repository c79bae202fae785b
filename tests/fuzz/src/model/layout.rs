//! The modules of a program, and which of them each source file goes into.

use super::program::FileId;
use itertools::Itertools;

/// An index into a layout's modules.
pub type ModuleId = usize;
pub const EXECUTABLE: ModuleId = 0;

pub struct Layout {
    pub modules: Vec<Module>,
    /// By file.
    pub placements: Vec<Placement>,
    /// Whether the modules are linked with a contract.
    pub is_product: bool,
}

/// The result of one link.
pub struct Module {
    pub file_name: String,
    pub kind: Kind,
    /// If not, stock Clang links it, from machine code alone.
    pub uses_relvt: bool,
    /// The libraries that its link names.
    pub needs: Vec<ModuleId>,
}

/// In the order in which they can be linked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Library,
    /// The executable loads it with `dlopen`, so no other module can name its symbols.
    Plugin,
    Executable,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    pub module: ModuleId,
    /// If not, relvt never compiles the file.
    pub is_bitcode: bool,
}

impl Placement {
    /// In the LTO unit of a module.
    pub fn unit_of(module: ModuleId) -> Self {
        Self { module, is_bitcode: true }
    }

    pub fn is_in_shared_object(self) -> bool {
        self.module != EXECUTABLE
    }
}

impl Layout {
    /// A library needs no other.
    pub fn link_order(&self) -> impl Iterator<Item = ModuleId> + use<> {
        (0..self.modules.len()).sorted_by_key(|&it| self.modules[it].kind)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = ModuleId> {
        self.modules.iter().positions(move |it| it.kind == kind)
    }

    pub fn is_in_plugin(&self, file: FileId) -> bool {
        self.modules[self.placements[file].module].kind == Kind::Plugin
    }

    pub fn files(&self, placement: Placement) -> impl Iterator<Item = FileId> {
        self.placements.iter().positions(move |&it| it == placement)
    }

    pub fn is_in_unit(&self, file: FileId, module: ModuleId) -> bool {
        self.placements[file] == Placement::unit_of(module)
    }

    /// The objects of a link that are machine code already.
    pub fn native_files(&self, module: ModuleId) -> impl Iterator<Item = FileId> {
        self.files(Placement { module, is_bitcode: false })
    }

    /// The sources that relvt never compiles.
    pub fn stock_files(&self) -> impl Iterator<Item = FileId> {
        self.placements.iter().positions(|it| !it.is_bitcode)
    }

    /// Whether the code of one module can meet the objects of another.
    pub fn is_open(&self) -> bool {
        self.modules.len() > 1
    }
}
