//! A marker is a function that stands for one kind of vtable read until the link. Its body is the
//! standard read, so an object that is linked without the plugin still works.
//!
//! The name alone says what a marker reads. Object files hold these names, so they are part of
//! [`crate::wire`]'s formats.

use crate::facts::{ClassName, Slot};

pub const PREFIX: &str = "relvt.";
pub const STAMP_PREFIX: &str = "relvt.unit.";
pub const CAST_PREFIX: &str = "relvt.cast.";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Marker<Class = ClassName> {
    /// `(vptr)`: the function in a slot.
    Slot(Class, Slot),
    /// `(vptr, byte offset)`: the function that a member pointer selects.
    Member,
    /// `(vptr)`: the type_info.
    TypeInfo,
    /// `(vptr)`: offset-to-top.
    Top,
    /// Takes the arguments of `__dynamic_cast`.
    Cast { from: Class, to: Class },
}

impl Marker {
    pub fn symbol(&self) -> String {
        match self {
            Self::Slot(class, slot) => format!("{PREFIX}slot.{}.{}", escape(class), slot.0),
            Self::Member => format!("{PREFIX}member"),
            Self::TypeInfo => format!("{PREFIX}rtti"),
            Self::Top => format!("{PREFIX}top"),
            Self::Cast { from, to } => format!("{CAST_PREFIX}{}.{}", escape(from), escape(to)),
        }
    }

    /// Whether `symbol` starts as a marker of a class does, even if the rest of it is unreadable.
    pub fn resembles(symbol: &str) -> bool {
        symbol
            .strip_prefix(PREFIX)
            .is_some_and(|it| it.starts_with("slot.") || it.starts_with("cast."))
    }

    pub fn class_name(&self) -> Option<&ClassName> {
        match self {
            Self::Slot(class, _) | Self::Cast { from: class, .. } => Some(class),
            Self::Member | Self::TypeInfo | Self::Top => None,
        }
    }

    pub fn parse(symbol: &str) -> Option<Self> {
        let words: Vec<&str> = symbol.strip_prefix(PREFIX)?.split('.').collect();
        Some(match words[..] {
            ["slot", class, slot] => Self::Slot(unescape(class), Slot(slot.parse().ok()?)),
            ["member"] => Self::Member,
            ["rtti"] => Self::TypeInfo,
            ["top"] => Self::Top,
            ["cast", from, to] => Self::Cast { from: unescape(from), to: unescape(to) },
            _ => return None,
        })
    }
}

impl<Class> Marker<Class> {
    pub fn map<Other>(&self, mut convert: impl FnMut(&Class) -> Other) -> Marker<Other> {
        match self {
            Self::Slot(class, slot) => Marker::Slot(convert(class), *slot),
            Self::Member => Marker::Member,
            Self::TypeInfo => Marker::TypeInfo,
            Self::Top => Marker::Top,
            Self::Cast { from, to } => Marker::Cast { from: convert(from), to: convert(to) },
        }
    }
}

impl<Class: Copy> Marker<Class> {
    /// The static type of the object, where the marker knows it.
    pub fn class(&self) -> Option<Class> {
        match *self {
            Self::Slot(class, _) | Self::Cast { from: class, .. } => Some(class),
            Self::Member | Self::TypeInfo | Self::Top => None,
        }
    }
}

/// Under ThinLTO, stands for `count` entries of a VTT from `first` on. It takes a buffer and the
/// entries' standard address, and returns where they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VttPiece {
    pub vtt: String,
    pub first: usize,
    pub count: usize,
}

impl VttPiece {
    pub fn symbol(&self) -> String {
        format!("{PREFIX}vtt.{}.{}.{}", self.first, self.count, self.vtt)
    }

    pub fn parse(symbol: &str) -> Option<Self> {
        let mut words = symbol.strip_prefix(PREFIX)?.strip_prefix("vtt.")?.splitn(3, '.');
        let (first, count) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Self { vtt: words.next()?.to_owned(), first, count })
    }
}

/// Defined by each object that was marked for ThinLTO.
pub const THIN_OBJECT: &str = "relvt.thin";

/// Defined by the object that holds the tables of a ThinLTO link.
pub const THIN_TABLES: &str = "relvt.plan";

/// In an ELF symbol, `@` would start a version.
fn escape(class: &ClassName) -> String {
    class.as_str().replace('@', "-")
}

fn unescape(word: &str) -> ClassName {
    ClassName::from_stored(&word.replace('-', "@"))
}

/// The symbol that shows, in a bitcode file's symbol table, that all of its code was marked. It
/// names the source file, because a file merged from several has a new source name and so loses it.
pub fn stamp(source: &str) -> String {
    format!("{STAMP_PREFIX}{:016x}", digest([source.as_bytes()]))
}

/// FNV-1a, which unlike the standard library's hash is the same in every release.
pub fn digest<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let bytes = pieces.into_iter().flat_map(|piece| piece.iter().chain(&[0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}
