//! Chooses the classes that a library describes.

mod bodies;
mod emit;

pub use emit::emit;
pub(super) use emit::kind;

use super::manifest::{self, Manifest};
use super::spare::{self, Spares};
use super::{obstacle, provided, shape};
use crate::Demangle;
use crate::decide::Link;
use crate::evidence::{Evidence, InputKind, Output};
use crate::facts::{Class, Visibility};
use crate::options::Options;
use crate::program::{ClassId, Linkage, Program, SymbolId, TableId, UnitId};
use crate::regime::{Claims, Regime};

use crate::verdict::Refusal;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Exports {
    pub classes: Vec<Export>,
    pub manifest: Manifest,
    /// The type_info of each class and base that the library has or names.
    pub type_infos: FxHashMap<ClassId, SymbolId>,
    pub tables: Vec<TableId>,
}

pub struct Export {
    pub class: ClassId,
    pub parts: Vec<ExportedPart>,
}

pub struct ExportedPart {
    pub offset: i64,
    pub slots: Vec<ExportedSlot>,
}

pub struct ExportedSlot {
    pub key: String,
    /// The class and the method, for a message.
    pub label: String,
    pub body: Body,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Body {
    Own(SymbolId),
    /// An inline function that the library's code does not need, from a unit's spare code.
    Spare(UnitId, String),
    Pure,
    /// Only the client knows it: an inline function, or one of another library's class.
    Unknown,
}

/// Keeps the chosen classes standard, and alive all that their descriptions refer to.
pub fn claim(link: Link, claims: &mut Claims) -> Result<Exports, Refusal> {
    let Link { program, evidence, options, spares, demangle, .. } = link;
    if options.resilient.is_empty() {
        return Ok(Exports::default());
    }
    if evidence.output != Output::SharedLibrary {
        return Err(Refusal("--relvt-resilient needs a shared library as the output".to_owned()));
    }
    let exports = Library::new(program, evidence, spares, demangle).describe(options)?;
    let slots = exports.classes.iter().flat_map(|it| &it.parts).flat_map(|it| &it.slots);
    let units = slots
        .clone()
        .filter_map(|it| if let Body::Spare(unit, _) = it.body { Some(unit) } else { None });
    let units: FxHashSet<UnitId> = units.collect();
    for (unit, symbols) in spares.iter().filter(|it| units.contains(&it.0)) {
        spare::admit(program, *unit, symbols, claims);
    }
    let bodies = slots.filter_map(|it| if let Body::Own(id) = it.body { Some(id) } else { None });
    let tables = exports.tables.iter().map(|&it| program.tables[it].symbol);
    claims.roots.extend(bodies.chain(exports.type_infos.values().copied()).chain(tables));
    claims.claim(exports.classes.iter().map(|it| it.class), Regime::Resilient);
    Ok(exports)
}

struct Library<'a> {
    program: &'a Program,
    evidence: &'a Evidence,
    spares: &'a Spares,
    demangle: Demangle<'a>,
    tables: FxHashMap<ClassId, TableId>,
    symbols: FxHashMap<&'a str, SymbolId>,
    provided: FxHashSet<ClassId>,
}

impl<'a> Library<'a> {
    fn new(
        program: &'a Program,
        evidence: &'a Evidence,
        spares: &'a Spares,
        demangle: Demangle<'a>,
    ) -> Self {
        let tables = program.tables.iter_enumerated().filter(|it| !it.1.construction);
        Self {
            program,
            evidence,
            spares,
            demangle,
            tables: tables.map(|(id, it)| (it.class, id)).collect(),
            symbols: program.symbols_by_name(),
            provided: provided(program, evidence),
        }
    }

    fn name(&self, class: ClassId) -> String {
        self.program.class_name(class, self.demangle)
    }

    fn facts(&self, class: ClassId) -> &'a Class {
        self.program.facts(class).expect("only described classes are chosen")
    }

    fn describe(&self, options: &Options) -> Result<Exports, Refusal> {
        let program = self.program;
        if let Some((unit, option)) =
            program.units.iter().find_map(|it| Some((it, it.unsupported.as_ref()?)))
        {
            return Err(Refusal(format!(
                "--relvt-resilient does not support {option}, in {}",
                unit.source
            )));
        }
        let is_public = |facts: &Class| match facts.visibility {
            Visibility::Default => true,
            Visibility::Hidden => !options.private.match_path(&facts.file),
            Visibility::Internal => false,
        };
        let named = program.classes.indices().filter(|&it| {
            self.is_ours(it)
                && self.facts(it).in_header
                && is_public(self.facts(it))
                && options.resilient.match_class(&self.name(it))
        });
        // A call through a base has that base's slots, so the bases come too.
        let all = named
            .flat_map(|it| shape::subobjects(program, it))
            .map(|it| it.1)
            .unique()
            .collect_vec();
        let chosen = all.iter().copied().filter(|&it| self.is_ours(it));
        let chosen = chosen.sorted_by_key(|&it| &program.classes[it].name).collect_vec();
        if chosen.is_empty() {
            return Err(Refusal(
                "--relvt-resilient matches no class that this library exports\n\
                 >>> it must have a virtual function, and be defined in a header"
                    .to_owned(),
            ));
        }

        let mut exports = Exports::default();
        for class in all {
            let symbol = self.symbols.get(&*program.classes[class].name.symbol("_ZTI"));
            exports.type_infos.extend(symbol.map(|&it| (class, it)));
        }
        for class in chosen {
            if let Some(why) = obstacle(program, class).or_else(|| self.own_obstacle(class)) {
                return Err(Refusal(format!(
                    "class '{}' cannot be resilient: it {why}",
                    self.name(class)
                )));
            }
            let export = self.export(class);
            exports.manifest.classes.push(manifest::Class::of(program, &export, self.demangle));
            exports.classes.push(export);
            exports.tables.extend(self.tables.get(&class));
        }
        Ok(exports)
    }

    fn defines(&self, symbol: SymbolId) -> bool {
        self.program.symbols[symbol].linkage != Linkage::Outside
    }

    /// A class belongs to the library that has its key function. One with none belongs to anyone.
    fn is_ours(&self, class: ClassId) -> bool {
        self.program.facts(class).is_some_and(|facts| {
            let here = self.tables.contains_key(&class)
                || !facts.has_key_function
                || self.is_native(class);
            facts.dynamic && !facts.runtime && here && !self.provided.contains(&class)
        })
    }

    /// Whether an object that relvt did not compile has its table.
    fn is_native(&self, class: ClassId) -> bool {
        let table = self.program.classes[class].name.symbol("_ZTV");
        let objects = self.evidence.inputs.iter().filter(|it| it.kind != InputKind::SharedLibrary);
        objects.flat_map(|it| &it.symbols).any(|it| it.defined && it.name == table)
    }

    fn own_obstacle(&self, class: ClassId) -> Option<&'static str> {
        let (facts, all) = (self.facts(class), shape::subobjects(self.program, class));
        let definitions = &self.program.classes[class].definitions;
        if !definitions.iter().map(|it| (&it.facts.bases, &it.facts.methods)).all_equal() {
            Some("differs between source files\n>>> rebuild stale objects")
        } else if all.iter().any(|it| self.provided.contains(&it.1)) {
            Some("derives from a resilient class of another library")
        } else if self.tables.contains_key(&class) {
            None
        } else if facts.has_key_function {
            Some("has its vtable in an object that relvt did not compile")
        } else if facts.is_final || facts.functions.iter().any(|it| it.has_thunks) {
            Some(
                "has no vtable in this library\n\
                 >>> define one of its virtual functions in a source file",
            )
        } else {
            None
        }
    }
}
