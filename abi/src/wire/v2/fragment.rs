//! Version 2 of a ThinLTO object's fragment.
//!
//! Every link reads every fragment, so this is postcard, which is quick but has no field names: the
//! order of fields and variants is the format. Every `u32` is an index into one of the lists.

use super::Unit;
use crate::facts::ClassName;
use crate::fragment;
use crate::marker::Marker;
use crate::program::{self, SymbolId, SymbolKind};
use crate::verdict::Reason;
use crate::wire::{Classes, Error, dangling, encode_class};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Fragment {
    format: u32,
    pointer_size: u32,
    largest_page: u32,
    features: Option<String>,
    units: Vec<Unit>,
    class_names: Vec<ClassName>,
    /// Each class as JSON, with the units that describe it so.
    definitions: Vec<(String, Vec<u32>)>,
    symbols: Vec<Symbol>,
    tables: Vec<Table>,
    type_infos: Vec<TypeInfo>,
    /// A marker's symbol, whose name says what it reads, and the number of its calls.
    reads: Vec<(u32, u64)>,
    doubts: Vec<Doubt>,
    references: Vec<Reference>,
    vtts: Vec<Vtt>,
    call_sites: Vec<(String, u64)>,
}

#[derive(Serialize, Deserialize)]
struct Reference {
    table: u32,
    offset: Option<i64>,
    kind: ReferenceKind,
}

#[derive(Serialize, Deserialize)]
enum ReferenceKind {
    Load,
    Point,
    Held,
}

#[derive(Serialize, Deserialize)]
struct Vtt {
    symbol: u32,
    name: String,
    entries: Vec<(u32, i64)>,
    has_other_uses: bool,
}

#[derive(Serialize, Deserialize)]
struct Symbol {
    name: String,
    /// Its bytes and its pointers; `None` for a function.
    data: Option<(u64, u64)>,
    linkage: Linkage,
    binds_locally: bool,
    root: bool,
    refers_to: Vec<u32>,
    signature: Option<String>,
    is_small: bool,
    replaced_as: Option<String>,
    omittable: bool,
    can_wait: bool,
}

#[derive(Serialize, Deserialize)]
enum Linkage {
    Local,
    Hidden,
    Exported,
    Outside,
}

#[derive(Serialize, Deserialize)]
struct Table {
    symbol: u32,
    class: u32,
    construction: bool,
    parts: Vec<Part>,
}

#[derive(Serialize, Deserialize)]
struct Part {
    classes: Vec<u32>,
    offsets: Vec<i64>,
    top: i64,
    type_info: Option<u32>,
    slots: Vec<Option<u32>>,
}

#[derive(Serialize, Deserialize)]
struct TypeInfo {
    symbol: u32,
    name: u32,
    bases: Bases,
}

#[derive(Serialize, Deserialize)]
enum Bases {
    None,
    Single(u32),
    Several { flags: i32, bases: Vec<(u32, i32)> },
}

#[derive(Serialize, Deserialize)]
struct Doubt {
    class: Option<u32>,
    reason: Suspicion,
    symbol: u32,
}

#[derive(Serialize, Deserialize)]
enum Suspicion {
    VtableOutside,
    NamedOutside,
    NotUnderstood,
}

fn convert<From: Copy, To: std::convert::From<From>>(items: &[From]) -> Vec<To> {
    items.iter().map(|&it| it.into()).collect()
}

impl From<&fragment::Fragment> for Fragment {
    fn from(fragment::Fragment { program, features, call_sites }: &fragment::Fragment) -> Self {
        let definitions = program.classes.iter().flat_map(|it| &it.definitions);
        let part = |part: &program::Part| Part {
            classes: convert(&part.classes),
            offsets: part.offsets.clone(),
            top: part.top,
            type_info: part.type_info.map(SymbolId::raw),
            slots: part.slots.iter().map(|it| it.map(SymbolId::raw)).collect(),
        };
        let tables = program.tables.iter().map(|table| Table {
            symbol: table.symbol.raw(),
            class: table.class.raw(),
            construction: table.construction,
            parts: table.parts.iter().map(|&it| part(&program.parts[it])).collect(),
        });
        let type_infos = program.type_infos.iter().map(|(symbol, it)| TypeInfo {
            symbol: symbol.raw(),
            name: it.name.raw(),
            bases: match &it.bases {
                program::Bases::None => Bases::None,
                program::Bases::Single(base) => Bases::Single(base.raw()),
                program::Bases::Several { flags, bases } => Bases::Several {
                    flags: *flags,
                    bases: bases.iter().map(|(base, place)| (base.raw(), *place)).collect(),
                },
            },
        });
        let doubts = program.doubts.iter().map(|doubt| Doubt {
            class: doubt.class.map(Into::into),
            reason: match doubt.reason {
                Reason::VtableOutside => Suspicion::VtableOutside,
                Reason::NamedOutside => Suspicion::NamedOutside,
                _ => Suspicion::NotUnderstood,
            },
            symbol: doubt.symbol.raw(),
        });
        let references = program.references.iter().map(|it| Reference {
            table: it.table.raw(),
            offset: it.offset,
            kind: match it.kind {
                program::ReferenceKind::Load => ReferenceKind::Load,
                program::ReferenceKind::Point => ReferenceKind::Point,
                program::ReferenceKind::Held => ReferenceKind::Held,
            },
        });
        let vtts = program.vtts.iter().map(|it| Vtt {
            symbol: it.symbol.raw(),
            name: it.name.clone(),
            entries: it.entries.iter().map(|(table, offset)| (table.raw(), *offset)).collect(),
            has_other_uses: it.has_other_uses,
        });
        Self {
            format: crate::wire::VERSION,
            pointer_size: program.pointer_size,
            largest_page: program.largest_page,
            features: features.clone(),
            units: program.units.iter().map(Into::into).collect(),
            class_names: program.classes.iter().map(|it| it.name.clone()).collect(),
            definitions: definitions
                .map(|it| (encode_class(&it.facts), convert(&it.units)))
                .collect(),
            symbols: program.symbols.iter().map(Into::into).collect(),
            tables: tables.collect(),
            type_infos: type_infos.collect(),
            reads: program.reads.iter().map(|it| (it.symbol.raw(), it.sites)).collect(),
            doubts: doubts.collect(),
            references: references.collect(),
            vtts: vtts.collect(),
            call_sites: call_sites.clone(),
        }
    }
}

impl Fragment {
    pub fn open(self, classes: &mut Classes) -> Result<fragment::Fragment, Error> {
        let stored = self;
        let mut program = program::Program::new(stored.pointer_size);
        program.largest_page = stored.largest_page;
        program.units = stored.units.into_iter().map(Into::into).collect();
        stored.class_names.iter().for_each(|it| _ = program.add_class(it));
        for (class, units) in stored.definitions {
            program.define(classes.decode(&class)?, convert(&units));
        }
        program.symbols = stored.symbols.into_iter().map(Into::into).collect();
        for Table { symbol, class, construction, parts } in stored.tables {
            let table = program.add_table(symbol.into(), class.into(), construction);
            for Part { classes, offsets, top, type_info, slots } in parts {
                let (classes, type_info) = (convert(&classes), type_info.map(Into::into));
                let slots = slots.into_iter().map(|it| it.map(Into::into)).collect();
                let part = program::Part { table, classes, offsets, top, type_info, slots };
                program.try_add_part(part).ok_or_else(dangling)?;
            }
        }
        for TypeInfo { symbol, name, bases } in stored.type_infos {
            let bases = match bases {
                Bases::None => program::Bases::None,
                Bases::Single(base) => program::Bases::Single(base.into()),
                Bases::Several { flags, bases } => program::Bases::Several {
                    flags,
                    bases: bases.into_iter().map(|(base, place)| (base.into(), place)).collect(),
                },
            };
            program
                .type_infos
                .insert(symbol.into(), program::TypeInfo { name: name.into(), bases });
        }
        for (symbol, sites) in stored.reads {
            let name = program.symbols.get(symbol as usize).map(|it| it.name.as_str());
            let marker = name.and_then(Marker::parse).ok_or_else(dangling)?;
            let marker = marker.map(|it| program.add_class(it));
            program.reads.push(program::Read { symbol: symbol.into(), marker, sites });
        }
        for Doubt { class, reason, symbol } in stored.doubts {
            let reason = match reason {
                Suspicion::VtableOutside => Reason::VtableOutside,
                Suspicion::NamedOutside => Reason::NamedOutside,
                Suspicion::NotUnderstood => Reason::NotUnderstood,
            };
            let (class, symbol) = (class.map(Into::into), symbol.into());
            program.doubts.push(program::Doubt { class, reason, symbol });
        }
        for Reference { table, offset, kind } in stored.references {
            let kind = match kind {
                ReferenceKind::Load => program::ReferenceKind::Load,
                ReferenceKind::Point => program::ReferenceKind::Point,
                ReferenceKind::Held => program::ReferenceKind::Held,
            };
            program.references.push(program::Reference { table: table.into(), offset, kind });
        }
        for Vtt { symbol, name, entries, has_other_uses } in stored.vtts {
            let entries =
                entries.into_iter().map(|(table, offset)| (table.into(), offset)).collect();
            program.vtts.push(program::Vtt {
                symbol: symbol.into(),
                name,
                entries,
                has_other_uses,
            });
        }
        Ok(fragment::Fragment { program, features: stored.features, call_sites: stored.call_sites })
    }
}

impl From<&program::Symbol> for Symbol {
    fn from(symbol: &program::Symbol) -> Self {
        Self {
            name: symbol.name.clone(),
            data: match symbol.kind {
                SymbolKind::Function => None,
                SymbolKind::Data { bytes, pointers } => Some((bytes, pointers)),
            },
            linkage: match symbol.linkage {
                program::Linkage::Local => Linkage::Local,
                program::Linkage::Hidden => Linkage::Hidden,
                program::Linkage::Exported => Linkage::Exported,
                program::Linkage::Outside => Linkage::Outside,
            },
            binds_locally: symbol.binds_locally,
            root: symbol.root,
            refers_to: convert(&symbol.refers_to),
            signature: symbol.signature.clone(),
            is_small: symbol.is_small,
            replaced_as: symbol.replaced_as.clone(),
            omittable: symbol.omittable,
            can_wait: symbol.can_wait,
        }
    }
}

impl From<Symbol> for program::Symbol {
    fn from(symbol: Symbol) -> Self {
        Self {
            name: symbol.name,
            kind: match symbol.data {
                None => SymbolKind::Function,
                Some((bytes, pointers)) => SymbolKind::Data { bytes, pointers },
            },
            linkage: match symbol.linkage {
                Linkage::Local => program::Linkage::Local,
                Linkage::Hidden => program::Linkage::Hidden,
                Linkage::Exported => program::Linkage::Exported,
                Linkage::Outside => program::Linkage::Outside,
            },
            binds_locally: symbol.binds_locally,
            root: symbol.root,
            refers_to: convert(&symbol.refers_to),
            signature: symbol.signature,
            is_small: symbol.is_small,
            replaced_as: symbol.replaced_as,
            omittable: symbol.omittable,
            can_wait: symbol.can_wait,
        }
    }
}
