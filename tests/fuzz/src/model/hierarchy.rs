//! A family of classes that draw their virtuals from one pool, and share nothing with other
//! families.
//!
//! A method is only a name and a signature. Two unrelated bases can therefore declare the same
//! one, and a class that derives from both overrides both at once.

use super::layout::ModuleId;
use super::object::{Object, WHOLE};
use super::program::FileId;
use std::collections::BTreeMap;

/// An index into a hierarchy's classes. Bases come before the classes derived from them.
pub type ClassId = usize;
/// An index into a hierarchy's methods.
pub type MethodId = usize;

pub struct Hierarchy {
    pub name: String,
    /// The sources that include its header. No other file knows of it.
    pub files: Vec<FileId>,
    /// Those of them whose functions all the others can call. That leaves out a plugin's, unless it
    /// has the hierarchy to itself.
    pub providers: Vec<FileId>,
    pub reach: Reach,
    pub role: Role,
    pub uses: Uses,
    pub methods: Vec<Method>,
    pub classes: Vec<Class>,
    /// Classes of which an object is made and lost from sight, so that no optimiser can drop their
    /// vtables.
    pub witnesses: Vec<ClassId>,
}

/// What a hierarchy is shaped for. Mapped and resilient classes have no virtual base.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// It lies in one LTO unit and has no internal class. It is mapped if the options let it convert.
    Mappable,
    /// The classes of its header belong to this library, and its other files are clients.
    Resilient(ModuleId),
}

/// Whether a hierarchy's files are linked into more than one output, and how they then share it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    OneOutput,
    /// Its classes have default visibility.
    Exported,
    /// Only free functions are exported. Each output has its own copy of the inline members, so
    /// nothing may depend on the identity of a vtable or a type_info.
    Interface,
}

/// What the program may do with a hierarchy. relvt drops whatever nothing reads, so a program
/// that used everything everywhere would test only one layout.
#[derive(Clone, Copy)]
pub struct Uses {
    pub casts: bool,
    pub void_casts: bool,
    pub typeid: bool,
    pub exceptions: bool,
    pub member_pointers: bool,
}

pub struct Method {
    pub returns: Returns,
    pub parameters: Parameters,
    pub may_be_pure: bool,
    pub may_be_called: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    Void,
    Int,
    Double,
    /// A struct too large for registers: its address goes before `this`.
    Struct,
    /// A pointer to the class that declares the method.
    Covariant,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parameters {
    One,
    Floating,
    /// More than fit in registers.
    Many,
    Variadic,
}

pub struct Class {
    pub name: String,
    /// The source whose anonymous namespace holds it; none if it is in the header.
    pub local_to: Option<FileId>,
    pub bases: Vec<Base>,
    pub is_final: bool,
    /// The type of its one field.
    pub field: Option<&'static str>,
    /// Its own virtuals. A pure one has no home.
    pub virtuals: BTreeMap<MethodId, Option<Home>>,
    pub constructor: Option<Home>,
    pub destructor: Option<Home>,
    /// Declared so, or inherited.
    pub virtual_destructor: bool,
}

#[derive(Clone, Copy)]
pub struct Base {
    pub class: ClassId,
    pub is_virtual: bool,
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Public,
    Protected,
    Private,
}

/// Where a piece of code is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    /// Inline, next to its class.
    Inline,
    Source(FileId),
}

impl Class {
    /// Whether code in a source, or in the header, can name the class.
    pub fn is_visible_in(&self, file: Option<FileId>) -> bool {
        self.local_to.is_none() || self.local_to == file
    }

    pub fn has_key_function(&self) -> bool {
        self.virtuals.values().any(|home| matches!(home, Some(Home::Source(_))))
    }

    /// The source that holds a member's definition; none for the header.
    pub fn file_of(&self, home: Home) -> Option<FileId> {
        match home {
            Home::Inline => self.local_to,
            Home::Source(file) => Some(file),
        }
    }
}

impl Hierarchy {
    pub fn header(&self) -> String {
        format!("{}.h", self.name.to_lowercase())
    }

    /// Matches the classes of its header.
    pub fn glob(&self) -> String {
        format!("{}C*", self.name)
    }

    /// Whether a class of its header may have no vtable in the library that describes it.
    pub fn may_lend(&self) -> bool {
        self.classes.iter().enumerate().any(|(id, it)| {
            it.local_to.is_none() && !it.has_key_function() && self.object(id).is_dynamic(WHOLE)
        })
    }

    pub fn object(&self, class: ClassId) -> Object<'_> {
        Object::new(&self.classes, class)
    }
}
