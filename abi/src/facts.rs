//! What an object file says about its source file: a [`Unit`], and a [`Class`] for each class.
//!
//! Users keep object files, so this is a stored format. A reader must go on accepting every
//! earlier [`FORMAT`].

use serde::{Deserialize, Serialize};

pub const FORMAT: u32 = 1;

/// A class's mangled type name, as in its `_ZTS` symbol. Two source files may each have an internal
/// class of one name, so an internal class's name ends in `@` and the id of its unit.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClassName(pub String);

impl ClassName {
    pub fn mangled(&self) -> &str {
        self.0.split('@').next().unwrap_or_default()
    }

    pub fn display(&self, demangle: crate::Demangle) -> String {
        display_type(self.mangled(), demangle)
    }
}

/// Demangles a type, which has no symbol of its own.
pub fn display_type(mangled: &str, demangle: crate::Demangle) -> String {
    let text = demangle(&format!("_ZTS{mangled}"));
    text.strip_prefix("typeinfo name for ").unwrap_or(mangled).to_owned()
}

/// The position of a function in a standard vtable, counted from the address point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Slot(pub u32);

impl Slot {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Unit {
    pub format: u32,
    pub source: String,
    /// The option or construct that kept this file from being marked.
    pub unsupported: Option<String>,
    pub uses: Vec<Use>,
    pub calls: Vec<Call>,
    /// Whether its debug information describes classes, so that a debugger will read their vptrs.
    #[serde(default)]
    pub debug_types: bool,
    /// Bitcode, in Base64, of inline virtual functions that only a resilient library could need.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub spare: String,
}

/// What a vtable carries with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Label {
    /// The most derived class, or for a construction vtable the base under construction.
    pub class: ClassName,
    /// The byte offset of each address point, with each class that shares it. Sorted.
    pub points: Vec<(i64, ClassName)>,
}

/// The virtual calls of one source file that agree in class, slot and signature.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub class: ClassName,
    pub slot: Slot,
    /// The function type that the call passes its arguments by.
    pub signature: String,
    /// The symbol of the first function that makes the call.
    pub caller: String,
}

/// Something that the code does with an object whose static type is `class`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Use {
    pub class: ClassName,
    pub kind: UseKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UseKind {
    /// Reads the type_info word.
    TypeId,
    /// Reads offset-to-top.
    Top,
    /// Compares a vptr with this class's address point.
    Compared,
    /// Takes the address of the virtual function in this slot.
    MemberPointer(Slot),
    /// Casts a pointer to a member function into one of another class.
    MemberCast(ClassName),
    /// Casts the object so that its vptr can be read or written by hand.
    RawAccess,
    /// Looks inside a type_info; the class is one of the runtime's.
    TypeInfoInternals,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    /// No other source file can name the class.
    Internal,
    Hidden,
    #[default]
    Default,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Class {
    pub name: ClassName,
    /// The class's own identifier, then those of the scopes around it.
    pub identifiers: Vec<String>,
    /// The same for the classes among its template arguments.
    pub argument_identifiers: Vec<String>,
    pub file: String,
    /// Whether other source files can include the definition.
    pub in_header: bool,
    pub visibility: Visibility,
    /// Whether it belongs to the C++ runtime.
    pub runtime: bool,
    pub lto_public: bool,
    /// Whether it has a vptr.
    pub dynamic: bool,
    /// The direct bases, in the order of declaration.
    pub bases: Vec<Base>,
    /// The direct and indirect virtual bases.
    pub virtual_bases: Vec<VirtualBase>,
    /// The slots that it adds to those of its primary base.
    pub methods: Vec<Method>,
    /// In bytes. Zero if the class is incomplete, and in early objects, which lack all that
    /// follows.
    pub size: u64,
    /// How many its first vptr has.
    pub slots: u32,
    /// Whether it can have no subclass, so that a cast to it may just compare the vptr.
    pub is_final: bool,
    /// Whether one source file has the job of emitting its vtable.
    pub has_key_function: bool,
    /// For a class in a header: the virtual functions that it declares, less the destructor.
    pub functions: Vec<Function>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    pub slot: Slot,
    /// `None` if it is pure or deleted.
    pub symbol: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_thunks: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_final: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub name: ClassName,
    pub public: bool,
    /// In bytes. A virtual base has no fixed offset.
    pub offset: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VirtualBase {
    pub name: ClassName,
    /// Where the vtable holds this base's offset, in bytes from the address point.
    pub offset_at: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Method {
    pub slot: Slot,
    pub name: String,
    /// The mangled function type.
    pub signature: String,
}
