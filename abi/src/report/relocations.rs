//! The relocations that a linked file has, by what they are for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RelocationKind {
    Table,
    TypeInfo,
    Constant,
    Writable,
    Constructors,
    Got,
    Plt,
}

/// These add up to the file's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocations {
    pub tables: u64,
    pub type_info: u64,
    pub other_constant_data: u64,
    pub writable_data: u64,
    pub constructors: u64,
    pub got: u64,
    pub plt: u64,
}

impl Relocations {
    pub fn count(kinds: impl IntoIterator<Item = RelocationKind>) -> Self {
        let mut all = Self::default();
        for kind in kinds {
            *match kind {
                RelocationKind::Table => &mut all.tables,
                RelocationKind::TypeInfo => &mut all.type_info,
                RelocationKind::Constant => &mut all.other_constant_data,
                RelocationKind::Writable => &mut all.writable_data,
                RelocationKind::Constructors => &mut all.constructors,
                RelocationKind::Got => &mut all.got,
                RelocationKind::Plt => &mut all.plt,
            } += 1;
        }
        all
    }

    pub fn rows(&self) -> [(&'static str, u64); 7] {
        [
            ("vtables and VTTs", self.tables),
            ("type_info", self.type_info),
            ("other constant data", self.other_constant_data),
            ("writable data", self.writable_data),
            ("lists of constructors", self.constructors),
            ("GOT", self.got),
            ("PLT", self.plt),
        ]
    }

    pub fn total(&self) -> u64 {
        self.rows().iter().map(|(_, count)| count).sum()
    }
}
