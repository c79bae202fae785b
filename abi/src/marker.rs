//! A marker is a function that stands in the code for something that only the link can decide.
//!
//! An object that is linked without the plugin still works, because each marker has a standard
//! answer. The name alone says what a marker asks. Object files hold these names, so they are part
//! of [`crate::wire`]'s formats.

use crate::dispatch::Site;
use crate::facts::{ClassName, Slot};
use crate::symbols::PREFIX;

/// A read of a vtable.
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
            Self::Cast { from, to } => format!("{PREFIX}cast.{}.{}", escape(from), escape(to)),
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

    /// Whether `symbol` starts as a marker of a class does, even if the rest of it is unreadable.
    pub fn resembles(symbol: &str) -> bool {
        symbol
            .strip_prefix(PREFIX)
            .is_some_and(|it| it.starts_with("slot.") || it.starts_with("cast."))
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

    /// The static type of the object, where the marker knows it.
    pub fn class(&self) -> Option<Class>
    where
        Class: Clone,
    {
        match self {
            Self::Slot(class, _) | Self::Cast { from: class, .. } => Some(class.clone()),
            Self::Member | Self::TypeInfo | Self::Top => None,
        }
    }

    /// How many words from the address point the standard layout has the answer, if that is fixed.
    pub fn standard_word(&self) -> Option<i64> {
        match self {
            Self::Slot(_, slot) => Some(slot.0.into()),
            Self::TypeInfo => Some(-1),
            Self::Top => Some(-2),
            Self::Member | Self::Cast { .. } => None,
        }
    }
}

/// How many guards stand before a hot call.
pub const GUARD_ROUNDS: usize = 3;

/// Any marker. Those besides [`Self::Read`] come into the code after the optimiser has had it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    Read(Marker),
    /// `(vptr)`: as the slot's own marker, at a call that could go through a stub.
    Call {
        read: Marker,
        site: Site,
    },
    /// `(vptr)`: whether the slot is known to hold one function, and that function.
    Guard {
        read: Marker,
        round: usize,
    },
    /// `(standard address)`: where a byte of a standard vtable is now. It is an address point, or
    /// the offset of a virtual base.
    Address {
        table: String,
        offset: i64,
    },
    /// `(buffer, standard address)`: where up to `count` entries of a VTT are, from `first` on.
    Vtt {
        vtt: String,
        first: usize,
        count: usize,
    },
}

impl Query {
    pub fn symbol(&self) -> String {
        match self {
            Self::Read(read) => read.symbol(),
            Self::Call { read, site } => {
                let heat = if site.is_hot { "hot" } else { "cold" };
                format!("{PREFIX}{heat}.{}.{}", u8::from(site.after_result), read.symbol())
            }
            Self::Guard { read, round } => format!("{PREFIX}guard.{round}.{}", read.symbol()),
            Self::Address { table, offset } => format!("{PREFIX}address.{offset}.{table}"),
            Self::Vtt { vtt, first, count } => format!("{PREFIX}vtt.{first}.{count}.{vtt}"),
        }
    }

    pub fn parse(symbol: &str) -> Option<Self> {
        if let Some(read) = Marker::parse(symbol) {
            return Some(Self::Read(read));
        }
        let (kind, rest) = symbol.strip_prefix(PREFIX)?.split_once('.')?;
        let (number, rest) = rest.split_once('.')?;
        Some(match kind {
            "hot" | "cold" => Self::Call {
                read: Marker::parse(rest)?,
                site: Site { after_result: number == "1", is_hot: kind == "hot" },
            },
            "guard" => Self::Guard { read: Marker::parse(rest)?, round: number.parse().ok()? },
            "address" => Self::Address { table: rest.to_owned(), offset: number.parse().ok()? },
            "vtt" => {
                let (count, vtt) = rest.split_once('.')?;
                Self::Vtt {
                    vtt: vtt.to_owned(),
                    first: number.parse().ok()?,
                    count: count.parse().ok()?,
                }
            }
            _ => return None,
        })
    }

    /// The class or the symbol that it is about, and whether that is internal to one object.
    pub fn subject(&self) -> (String, bool) {
        match self {
            Self::Read(read) | Self::Call { read, .. } | Self::Guard { read, .. } => {
                let mut is_internal = false;
                read.map(|it| is_internal |= it.is_internal());
                (read.class().unwrap_or_default().to_string(), is_internal)
            }
            Self::Address { table: symbol, .. } | Self::Vtt { vtt: symbol, .. } => {
                let class = symbol.get("_ZTV".len()..).unwrap_or_default();
                (class.to_owned(), symbol.contains(".llvm."))
            }
        }
    }
}

/// In an ELF symbol, `@` would start a version.
fn escape(class: &ClassName) -> String {
    class.as_str().replace('@', "-")
}

fn unescape(word: &str) -> ClassName {
    ClassName::from_stored(&word.replace('-', "@"))
}
