//! Version 1 of an object's facts. Classes and labels are still stored in this form.

mod fragment;

pub use fragment::Fragment;

use super::Error;
use crate::facts::{self, ClassName, Slot};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unit {
    #[serde(rename = "format")]
    _format: u32,
    source: String,
    #[serde(deserialize_with = "Option::deserialize")]
    unsupported: Option<String>,
    uses: Vec<Use>,
    calls: Vec<Call>,
    #[serde(default)]
    debug_types: bool,
    #[serde(default)]
    spare: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Use {
    class: ClassName,
    kind: UseKind,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum UseKind {
    TypeId,
    Top,
    Compared,
    MemberPointer(u32),
    MemberCast(ClassName),
    RawAccess,
    TypeInfoInternals,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    class: ClassName,
    slot: u32,
    signature: String,
    caller: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Label {
    pub class: ClassName,
    pub points: Vec<(i64, ClassName)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Class {
    name: ClassName,
    identifiers: Vec<String>,
    argument_identifiers: Vec<String>,
    file: String,
    in_header: bool,
    visibility: Visibility,
    runtime: bool,
    lto_public: bool,
    dynamic: bool,
    bases: Vec<Base>,
    virtual_bases: Vec<VirtualBase>,
    methods: Vec<Method>,
    // The first objects lack these. Only resilient classes need them, and those refuse a size of 0.
    #[serde(default)]
    size: u64,
    #[serde(default)]
    slots: u32,
    #[serde(default)]
    is_final: bool,
    #[serde(default)]
    has_key_function: bool,
    #[serde(default)]
    functions: Vec<Function>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Visibility {
    Internal,
    Hidden,
    Default,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Base {
    name: ClassName,
    public: bool,
    #[serde(deserialize_with = "Option::deserialize")]
    offset: Option<i64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct VirtualBase {
    name: ClassName,
    offset_at: i64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Method {
    slot: u32,
    name: String,
    signature: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Function {
    slot: u32,
    symbol: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_thunks: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_final: bool,
}

impl From<Unit> for facts::Unit {
    fn from(unit: Unit) -> Self {
        let Unit { source, unsupported, uses, calls, debug_types, spare, .. } = unit;
        let uses = uses.into_iter().filter_map(|Use { class, kind }| {
            let kind = match kind {
                UseKind::TypeId => facts::UseKind::TypeId,
                UseKind::Top => facts::UseKind::Top,
                UseKind::Compared => facts::UseKind::Compared,
                UseKind::MemberPointer(slot) => facts::UseKind::MemberPointer(Slot(slot)),
                UseKind::MemberCast(to) => facts::UseKind::MemberCast(to),
                UseKind::RawAccess => {
                    facts::UseKind::RawAccess { place: source.clone(), other: None }
                }
                // Every type_info is whole, so code may look inside any.
                UseKind::TypeInfoInternals => return None,
            };
            Some(facts::Use { class, kind })
        });
        let calls = calls.into_iter().map(Into::into).collect();
        Self {
            uses: uses.collect(),
            source,
            unsupported,
            calls,
            debug_types,
            spare,
            ..Self::default()
        }
    }
}

impl From<Call> for facts::Call {
    fn from(Call { class, slot, signature, caller }: Call) -> Self {
        Self { class, slot: Slot(slot), signature, caller }
    }
}

impl From<facts::Call> for Call {
    fn from(facts::Call { class, slot, signature, caller }: facts::Call) -> Self {
        Self { class, slot: slot.0, signature, caller }
    }
}

impl TryFrom<Class> for facts::Class {
    type Error = Error;

    fn try_from(class: Class) -> Result<Self, Error> {
        // The markers of such a class cannot be told from those of another.
        if !class.name.is_well_formed() {
            return Err(Error::Damaged(format!("the name {} is not escaped", class.name)));
        }
        let base = |Base { name, public, offset }| facts::Base { name, public, offset };
        let virtual_base = |VirtualBase { name, offset_at }| facts::VirtualBase { name, offset_at };
        let method =
            |Method { slot, name, signature }| facts::Method { slot: Slot(slot), name, signature };
        let function = |Function { slot, symbol, has_thunks, is_final }| facts::Function {
            slot: Slot(slot),
            symbol,
            has_thunks,
            is_final,
        };
        Ok(Self {
            name: class.name,
            identifiers: class.identifiers,
            argument_identifiers: class.argument_identifiers,
            file: class.file,
            in_header: class.in_header,
            visibility: match class.visibility {
                Visibility::Internal => facts::Visibility::Internal,
                Visibility::Hidden => facts::Visibility::Hidden,
                Visibility::Default => facts::Visibility::Default,
            },
            runtime: class.runtime,
            lto_public: class.lto_public,
            dynamic: class.dynamic,
            bases: class.bases.into_iter().map(base).collect(),
            virtual_bases: class.virtual_bases.into_iter().map(virtual_base).collect(),
            methods: class.methods.into_iter().map(method).collect(),
            size: class.size,
            slots: class.slots,
            is_final: class.is_final,
            has_key_function: class.has_key_function,
            functions: class.functions.into_iter().map(function).collect(),
        })
    }
}

impl From<&facts::Class> for Class {
    fn from(class: &facts::Class) -> Self {
        let class = class.clone();
        let base = |facts::Base { name, public, offset }| Base { name, public, offset };
        let virtual_base = |facts::VirtualBase { name, offset_at }| VirtualBase { name, offset_at };
        let method =
            |facts::Method { slot, name, signature }| Method { slot: slot.0, name, signature };
        let function = |facts::Function { slot, symbol, has_thunks, is_final }| Function {
            slot: slot.0,
            symbol,
            has_thunks,
            is_final,
        };
        Self {
            name: class.name,
            identifiers: class.identifiers,
            argument_identifiers: class.argument_identifiers,
            file: class.file,
            in_header: class.in_header,
            visibility: match class.visibility {
                facts::Visibility::Internal => Visibility::Internal,
                facts::Visibility::Hidden => Visibility::Hidden,
                facts::Visibility::Default => Visibility::Default,
            },
            runtime: class.runtime,
            lto_public: class.lto_public,
            dynamic: class.dynamic,
            bases: class.bases.into_iter().map(base).collect(),
            virtual_bases: class.virtual_bases.into_iter().map(virtual_base).collect(),
            methods: class.methods.into_iter().map(method).collect(),
            size: class.size,
            slots: class.slots,
            is_final: class.is_final,
            has_key_function: class.has_key_function,
            functions: class.functions.into_iter().map(function).collect(),
        }
    }
}
