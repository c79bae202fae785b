//! The constants, symbols and small functions that a plan adds to a link, as plain data.

use crate::program::{SymbolId, UnitId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Base,
    pub offset: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    /// A symbol of the program's that binds within the output, and so is at a fixed distance.
    Near(SymbolId),
    /// A symbol of the program's that only the loader may know.
    Far(SymbolId),
    /// A function of the program's that only the loader may know. It is reached through the PLT,
    /// which is at a fixed distance.
    Plt(SymbolId),
    /// Data that the plan defines.
    Data(String),
    /// A function that the plan defines.
    Code(String),
    /// Data of another library.
    Import(String),
    /// The same, or null if no library has it.
    WeakImport(String),
    /// No symbol: the offset is the whole value.
    Zero,
}

impl Address {
    pub fn data(name: &str) -> Self {
        Base::Data(name.to_owned()).into()
    }

    pub fn plus(self, bytes: impl TryInto<i64>) -> Self {
        let bytes = bytes.try_into().ok().expect("an offset fits 64 bits");
        Self { offset: self.offset + bytes, ..self }
    }
}

impl From<Base> for Address {
    fn from(base: Base) -> Self {
        Self { base, offset: 0 }
    }
}

/// One field of a constant. Fields have no padding between them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Field {
    Int32(i32),
    Int64(i64),
    /// It needs a relocation, unless its base is [`Base::Zero`].
    Pointer(Address),
    /// 32 bits, from byte `from` of the constant that holds it.
    Distance {
        from: u32,
        to: Address,
    },
}

impl Field {
    pub fn address(&self) -> Option<&Address> {
        match self {
            Self::Pointer(to) | Self::Distance { to, .. } => Some(to),
            Self::Int32(_) | Self::Int64(_) => None,
        }
    }

    pub fn int32(value: impl TryInto<i32>) -> Self {
        Self::Int32(value.try_into().ok().expect("a count or an offset fits 32 bits"))
    }

    /// A number of the size of a pointer.
    pub fn word(value: impl TryInto<i64>) -> Self {
        Self::Pointer(Address::from(Base::Zero).plus(value))
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Contents {
    Fields(Vec<Field>),
    /// With a NUL after it.
    Text(String),
    Bytes(Vec<u8>),
    /// This many writable bytes, all zero.
    Storage(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Only the plan's data refers to it.
    Plan,
    /// Code in this link may.
    Link,
    /// Objects that are not bitcode may, or tools that read the file, so it stays even if unused.
    Output,
    /// It has the visibility that the program's objects give it.
    Program,
    /// As `Program`, and other modules can have equal definitions.
    Everywhere,
}

#[derive(Debug)]
pub struct Data {
    pub name: String,
    pub scope: Scope,
    pub alignment: u32,
    pub section: Option<&'static str>,
    pub contents: Contents,
}

/// A second name for some of the plan's data.
#[derive(Debug)]
pub struct Alias {
    pub name: String,
    pub scope: Scope,
    pub address: Address,
    pub bytes: usize,
}

#[derive(Debug)]
pub enum Function {
    /// Calls one of the runtime's handlers, which is in another library and so at no fixed distance.
    Trap(SymbolId),
    /// Prints these three texts, and aborts.
    Stop([String; 3]),
    /// Takes this inline function from a unit's spare code.
    Spare(UnitId, String),
    /// An indirect function, which the loader resolves by the shim's record of a method.
    Method(Address),
    /// Its whole body.
    Assembly(&'static str),
}

/// A change to constants in a ThinLTO backend, for which the plugin has to run there.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rewrite {
    /// What stood at this offset from this symbol...
    pub table: String,
    pub offset: i64,
    /// ...is now at `new_offset` from this one.
    pub new_base: Option<RewriteBase>,
    pub new_offset: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RewriteBase {
    Data(String),
    Import(String),
}
