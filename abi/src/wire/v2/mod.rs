//! Version 2 of an object's facts. Its units account for every load of a vptr.
//!
//! Version 3 is the same, with one more kind of use.

mod fragment;

pub use fragment::Fragment;

use super::v1::Call;
use crate::facts::{self, ClassName, Slot};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    format: u32,
    source: String,
    #[serde(deserialize_with = "Option::deserialize")]
    unsupported: Option<String>,
    uses: Vec<(ClassName, Use)>,
    calls: Vec<Call>,
    debug_types: bool,
    spare: String,
    marked_exports: Option<Vec<String>>,
    origin: Option<(String, u64)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Use {
    TypeId,
    Top,
    Compared,
    MemberPointer(u32),
    MemberCast(ClassName),
    RawAccess(String),
    UnknownRead(String),
    Crosses(String),
    /// Since version 3. Before, such a cast was a `RawAccess`.
    TakenFor(ClassName, String),
}

impl From<&facts::Unit> for Unit {
    fn from(unit: &facts::Unit) -> Self {
        let facts::Unit {
            source,
            unsupported,
            uses,
            calls,
            debug_types,
            spare,
            marked_exports,
            origin,
            ..
        } = unit.clone();
        let origin = origin.map(|it| (it.path, it.digest));
        let uses = uses.into_iter().map(|facts::Use { class, kind }| {
            let kind = match kind {
                facts::UseKind::TypeId => Use::TypeId,
                facts::UseKind::Top => Use::Top,
                facts::UseKind::Compared => Use::Compared,
                facts::UseKind::MemberPointer(slot) => Use::MemberPointer(slot.0),
                facts::UseKind::MemberCast(to) => Use::MemberCast(to),
                facts::UseKind::RawAccess { place, other: None } => Use::RawAccess(place),
                facts::UseKind::RawAccess { place, other: Some(it) } => Use::TakenFor(it, place),
                facts::UseKind::UnknownRead { place } => Use::UnknownRead(place),
                facts::UseKind::Crosses { symbol } => Use::Crosses(symbol),
            };
            (class, kind)
        });
        let (uses, calls) = (uses.collect(), calls.into_iter().map(Into::into).collect());
        Self {
            format: super::VERSION,
            source,
            unsupported,
            uses,
            calls,
            debug_types,
            spare,
            marked_exports,
            origin,
        }
    }
}

impl From<Unit> for facts::Unit {
    fn from(unit: Unit) -> Self {
        let Unit {
            source,
            unsupported,
            uses,
            calls,
            debug_types,
            spare,
            marked_exports,
            origin,
            ..
        } = unit;
        let origin = origin.map(|(path, digest)| facts::Origin { path, digest });
        let uses = uses.into_iter().map(|(class, kind)| {
            let kind = match kind {
                Use::TypeId => facts::UseKind::TypeId,
                Use::Top => facts::UseKind::Top,
                Use::Compared => facts::UseKind::Compared,
                Use::MemberPointer(slot) => facts::UseKind::MemberPointer(Slot(slot)),
                Use::MemberCast(to) => facts::UseKind::MemberCast(to),
                Use::RawAccess(place) => facts::UseKind::RawAccess { place, other: None },
                Use::TakenFor(it, place) => facts::UseKind::RawAccess { place, other: Some(it) },
                Use::UnknownRead(place) => facts::UseKind::UnknownRead { place },
                Use::Crosses(symbol) => facts::UseKind::Crosses { symbol },
            };
            facts::Use { class, kind }
        });
        let (uses, calls) = (uses.collect(), calls.into_iter().map(Into::into).collect());
        Self {
            source,
            unsupported,
            uses,
            calls,
            debug_types,
            spare,
            marked_exports,
            origin,
            moved: None,
        }
    }
}
