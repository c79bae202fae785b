//! Version 1 of a ThinLTO object's fragment. Every number in it is an index into one of its lists.

use super::{Class, Unit};
use crate::facts::{ClassName, Slot};
use crate::fragment;
use crate::marker;
use crate::program::{self, Reference, ReferenceKind, SymbolKind};
use crate::symbols::itanium;
use crate::verdict::Reason;
use crate::wire::{Error, dangling};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fragment {
    #[serde(rename = "format")]
    _format: u32,
    program: Program,
    features: Option<String>,
    vtts: Vec<(String, Vec<(String, i64)>)>,
}

/// The fields that are ignored repeat what the others say.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Program {
    pointer_size: u32,
    #[serde(rename = "fixed_points")]
    _fixed_points: IgnoredAny,
    units: Vec<Unit>,
    classes: Vec<KnownClass>,
    #[serde(rename = "class_ids")]
    _class_ids: IgnoredAny,
    symbols: Vec<Symbol>,
    tables: Vec<Table>,
    parts: Vec<Part>,
    reads: Vec<Read>,
    doubts: Vec<Doubt>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownClass {
    name: ClassName,
    definitions: Vec<Definition>,
    #[serde(rename = "reach")]
    _reach: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Definition {
    facts: Class,
    #[serde(rename = "bases")]
    _bases: IgnoredAny,
    units: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Symbol {
    name: String,
    linkage: Linkage,
    binds_locally: bool,
    root: bool,
    refers_to: Vec<u32>,
    signature: Option<String>,
    pointers: u64,
    /// Zero for a function.
    data_bytes: u64,
}

#[derive(Deserialize)]
enum Linkage {
    Local,
    Hidden,
    Exported,
    Outside,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    symbol: u32,
    class: u32,
    construction: bool,
    #[serde(rename = "parts")]
    _parts: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    table: u32,
    classes: Vec<u32>,
    offsets: Vec<i64>,
    top: i64,
    #[serde(deserialize_with = "Option::deserialize")]
    type_info: Option<u32>,
    slots: Vec<Option<u32>>,
    #[serde(rename = "referenced")]
    _referenced: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    symbol: u32,
    marker: Marker,
    sites: u64,
}

#[derive(Deserialize)]
enum Marker {
    Slot(u32, u32),
    Member,
    TypeInfo,
    Top,
    Cast { from: u32, to: u32 },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Doubt {
    class: Option<u32>,
    reason: Suspicion,
    symbol: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Suspicion {
    VtableOutside,
    NamedOutside,
    NotUnderstood,
}

impl TryFrom<Fragment> for fragment::Fragment {
    type Error = Error;

    fn try_from(Fragment { program: stored, features, vtts, .. }: Fragment) -> Result<Self, Error> {
        let mut program = program::Program::new(stored.pointer_size);
        // It does not say what its processor is.
        program.largest_page = 1 << 16;
        program.units = stored.units.into_iter().map(Into::into).collect();
        stored.classes.iter().for_each(|it| _ = program.add_class(&it.name));
        for Definition { facts, units, .. } in
            stored.classes.into_iter().flat_map(|it| it.definitions)
        {
            let facts = facts.try_into()?;
            program.define(&facts, units.into_iter().map(Into::into));
        }
        program.symbols = stored.symbols.into_iter().map(Into::into).collect();
        for Table { symbol, class, construction, .. } in stored.tables {
            program.add_table(symbol.into(), class.into(), construction);
        }
        for part in stored.parts {
            let part = program::Part {
                table: part.table.into(),
                classes: part.classes.into_iter().map(Into::into).collect(),
                offsets: part.offsets,
                top: part.top,
                type_info: part.type_info.map(Into::into),
                slots: part.slots.into_iter().map(|it| it.map(Into::into)).collect(),
            };
            program.try_add_part(part).ok_or_else(dangling)?;
        }
        program.reads = stored.reads.into_iter().map(Into::into).collect();
        program.doubts = stored.doubts.into_iter().map(Into::into).collect();
        infer_references(&mut program, vtts).ok_or_else(dangling)?;
        Ok(Self { program, features, call_sites: Vec::new() })
    }
}

/// Such an object made each of its tables weak, and its code holds any of their address points.
fn infer_references(
    program: &mut program::Program,
    vtts: Vec<(String, Vec<(String, i64)>)>,
) -> Option<()> {
    for table in &program.tables {
        let symbol = program.symbols.get_mut(table.symbol)?;
        symbol.replaced_as = Some(symbol.name.clone());
    }
    let tables = program.symbols.iter_enumerated().filter(|(_, it)| itanium::is_table(&it.name));
    let held =
        tables.map(|(table, _)| Reference { table, offset: None, kind: ReferenceKind::Held });
    let references = held.collect();

    let ids = program.symbols_by_name();
    let vtts = vtts.into_iter().map(|(name, entries)| {
        // An internal VTT's markers have a suffix that its symbol lacks.
        let symbol = *ids.get(&*name).or_else(|| ids.get(name.rsplit_once(".llvm.")?.0))?;
        let entries = entries.iter().map(|(table, offset)| Some((*ids.get(&**table)?, *offset)));
        Some(program::Vtt {
            symbol,
            name,
            entries: entries.collect::<Option<_>>()?,
            has_other_uses: true,
        })
    });
    (program.vtts, program.references) = (vtts.collect::<Option<_>>()?, references);
    Some(())
}

impl From<Symbol> for program::Symbol {
    fn from(symbol: Symbol) -> Self {
        Self {
            name: symbol.name,
            kind: match symbol.data_bytes {
                0 => SymbolKind::Function,
                bytes => SymbolKind::Data { bytes, pointers: symbol.pointers },
            },
            linkage: match symbol.linkage {
                Linkage::Local => program::Linkage::Local,
                Linkage::Hidden => program::Linkage::Hidden,
                Linkage::Exported => program::Linkage::Exported,
                Linkage::Outside => program::Linkage::Outside,
            },
            binds_locally: symbol.binds_locally,
            root: symbol.root,
            refers_to: symbol.refers_to.into_iter().map(Into::into).collect(),
            signature: symbol.signature,
            ..Self::default()
        }
    }
}

impl From<Read> for program::Read {
    fn from(Read { symbol, marker, sites }: Read) -> Self {
        let marker = match marker {
            Marker::Slot(class, slot) => marker::Marker::Slot(class.into(), Slot(slot)),
            Marker::Member => marker::Marker::Member,
            Marker::TypeInfo => marker::Marker::TypeInfo,
            Marker::Top => marker::Marker::Top,
            Marker::Cast { from, to } => marker::Marker::Cast { from: from.into(), to: to.into() },
        };
        Self { symbol: symbol.into(), marker, sites }
    }
}

impl From<Doubt> for program::Doubt {
    fn from(Doubt { class, reason, symbol }: Doubt) -> Self {
        let reason = match reason {
            Suspicion::VtableOutside => Reason::VtableOutside,
            Suspicion::NamedOutside => Reason::NamedOutside,
            Suspicion::NotUnderstood => Reason::NotUnderstood,
        };
        Self { class: class.map(Into::into), reason, symbol: symbol.into() }
    }
}
