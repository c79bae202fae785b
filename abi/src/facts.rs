//! What an object file says about its source file: a [`Unit`], and a [`Class`] for each class.
//!
//! [`crate::wire`] has the forms in which objects store them.

pub use crate::class_name::{ClassName, display_type};

/// The position of a function in a standard vtable, counted from the address point.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Slot(pub u32);

impl Slot {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub source: String,
    /// The option or construct that kept this file from being marked.
    pub unsupported: Option<String>,
    pub uses: Vec<Use>,
    pub calls: Vec<Call>,
    /// Whether its debug information describes classes, so that a debugger will read their vptrs.
    pub debug_types: bool,
    /// Bitcode, in Base64, of inline virtual functions that only a resilient library could need.
    pub spare: String,
    /// The symbols that `-fvisibility=hidden` would leave exported, with the `_ZTV` of each such
    /// class. `None` if the file was compiled with that option, or does not say.
    pub marked_exports: Option<Vec<String>>,
    pub origin: Option<Origin>,
    /// Not stored: each link finds it out.
    pub moved: Option<Move>,
}

/// A source file as it was compiled.
#[derive(Clone, Debug)]
pub struct Origin {
    /// In the form of [`Class::file`].
    pub path: String,
    pub digest: u64,
}

/// The directory in which a unit has its files, and the one in which they are now.
#[derive(Clone, Debug)]
pub struct Move {
    pub from: String,
    pub to: String,
}

impl Unit {
    /// Where one of its files is now, if that is elsewhere.
    pub fn relocate(&self, file: &str) -> Option<String> {
        let Move { from, to } = self.moved.as_ref()?;
        let rest = file.strip_prefix(from).filter(|it| !it.starts_with('/'))?;
        Some(format!("{to}{rest}"))
    }
}

/// What a vtable carries with it.
#[derive(Clone, Debug)]
pub struct Label {
    /// The most derived class, or for a construction vtable the base under construction.
    pub class: ClassName,
    /// The byte offset of each address point, with each class that shares it. Sorted.
    pub points: Vec<(i64, ClassName)>,
}

/// The virtual calls of one source file that agree in class, slot and signature.
#[derive(Clone, Debug)]
pub struct Call {
    pub class: ClassName,
    pub slot: Slot,
    /// The function type that the call passes its arguments by.
    pub signature: String,
    /// The symbol of the first function that makes the call.
    pub caller: String,
}

/// Something that the code does with an object whose static type is `class`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub class: ClassName,
    pub kind: UseKind,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// Casts or copies the object so that its vptr is read or written by hand. With `other`, the
    /// cast is only to or from that unrelated class, which has a vptr too and the same use.
    RawAccess { place: String, other: Option<ClassName> },
    /// Uses a vptr in a way that no marker stands for. The object may be of this class.
    UnknownRead { place: String },
    /// Passes the object through a function or a variable whose symbol may not name the class.
    Crosses { symbol: String },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// No other source file can name the class.
    Internal,
    Hidden,
    #[default]
    Default,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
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

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub slot: Slot,
    /// `None` if it is pure or deleted.
    pub symbol: Option<String>,
    pub has_thunks: bool,
    pub is_final: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base {
    pub name: ClassName,
    pub public: bool,
    /// In bytes. A virtual base has no fixed offset.
    pub offset: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VirtualBase {
    pub name: ClassName,
    /// Where the vtable holds this base's offset, in bytes from the address point.
    pub offset_at: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Method {
    pub slot: Slot,
    pub name: String,
    /// The mangled function type.
    pub signature: String,
}
