//! Makes a model into the [`Program`] that the plugin would collect, with random code.

use crate::model::{Inheritance, Model, name};
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use relvt_abi::facts::{Base, Class, ClassName, Method, Slot, Unit, Use, UseKind, VirtualBase};
use relvt_abi::marker::Marker;
use relvt_abi::program::{
    Bases, ClassId, Part, Program, Read, Reference, ReferenceKind, Symbol, SymbolId, SymbolKind,
    TypeInfo,
};
use std::collections::HashMap;

/// `order` is that in which the link meets the classes.
pub fn build(model: &Model, order: impl Iterator<Item = usize> + Clone) -> Program {
    let random = ChaCha8Rng::seed_from_u64(model.seed);
    let mut builder = Builder { model, random, program: Program::new(8), symbols: HashMap::new() };
    builder.program.units.push(Unit::default());
    for class in order.clone() {
        builder.program.define(&facts(model, class), []);
    }
    order.for_each(|class| builder.table(class));
    (0..model.classes.len()).for_each(|class| builder.calls(class));
    if model.inheritance == Inheritance::Any {
        builder.other_reads();
    }
    builder.code();
    builder.program
}

fn facts(model: &Model, class: usize) -> Class {
    let bases = model.classes[class].bases.iter().map(|base| Base {
        name: ClassName::external(&name(base.class)),
        public: base.public,
        offset: (!base.is_virtual).then(|| model.base_offset(class, base.class)),
    });
    let virtual_bases = model.virtual_bases(class).into_iter().zip(3..);
    let virtual_bases = virtual_bases.map(|(base, words)| VirtualBase {
        name: ClassName::external(&name(base)),
        offset_at: -8 * words,
    });
    let slots = model.slots(class);
    let methods = (slots - model.classes[class].new_slots..slots).map(|it| Method {
        slot: Slot(it),
        name: format!("f{it}"),
        signature: "FvvE".to_owned(),
    });
    Class {
        name: ClassName::external(&name(class)),
        size: 16,
        slots,
        methods: methods.collect(),
        in_header: true,
        identifiers: vec![format!("C{class}")],
        dynamic: true,
        bases: bases.collect(),
        virtual_bases: virtual_bases.collect(),
        ..Class::default()
    }
}

struct Builder<'a> {
    model: &'a Model,
    random: ChaCha8Rng,
    program: Program,
    symbols: HashMap<String, SymbolId>,
}

impl Builder<'_> {
    fn class(&mut self, class: usize) -> ClassId {
        self.program.add_class(&ClassName::external(&name(class)))
    }

    fn symbol(&mut self, name: String) -> SymbolId {
        *self.symbols.entry(name).or_insert_with_key(|name| {
            let data = SymbolKind::Data { bytes: 8, pointers: 1 };
            let kind = if name.starts_with("_ZT") { data } else { SymbolKind::Function };
            let name = name.clone();
            self.program.symbols.push(Symbol {
                name,
                binds_locally: true,
                signature: Some("void (ptr)".to_owned()),
                is_small: true,
                kind,
                ..Symbol::default()
            })
        })
    }

    fn table(&mut self, whole: usize) {
        let model = self.model;
        let [symbol, type_info, type_name] =
            ["_ZTV", "_ZTI", "_ZTS"].map(|prefix| self.symbol(prefix.to_owned() + &name(whole)));
        self.program.symbols[type_info].refers_to.push(type_name);
        let class = self.class(whole);
        let table = self.program.add_table(symbol, class, false);
        self.program.type_infos.insert(type_info, TypeInfo { name: type_name, bases: Bases::None });

        let subobjects = model.paths(whole, whole, 0).into_iter().map(|it| (it.offset, it.class));
        for sharing in subobjects.sorted().dedup().collect_vec().chunk_by(|a, b| a.0 == b.0) {
            let (offset, owner) = sharing[sharing.len() - 1];
            let bases = model.virtual_bases(owner).into_iter().rev();
            let part = Part {
                table,
                classes: sharing.iter().map(|it| self.class(it.1)).collect(),
                offsets: bases.map(|base| model.virtual_offset(whole, base) - offset).collect(),
                top: -offset,
                type_info: Some(type_info),
                slots: (0..model.slots(owner)).map(|slot| Some(self.target(slot))).collect(),
            };
            self.program.add_part(part);
        }
        for offset in self.program.standard_points(table) {
            self.program.references.push(Reference {
                table: symbol,
                offset: Some(offset),
                kind: ReferenceKind::Point,
            });
        }
        let parts = self.program.tables[table].parts.iter().map(|&it| &self.program.parts[it]);
        self.program.symbols[symbol].refers_to =
            parts.flat_map(|it| it.slots.iter().flatten().copied()).chain([type_info]).collect();
    }

    /// There are few functions to choose from, so that calls have one target and tables repeat.
    fn target(&mut self, slot: u32) -> SymbolId {
        match self.random.random_range(0..12) {
            0 => self.symbol("__cxa_pure_virtual".to_owned()),
            choice => self.symbol(format!("function.{slot}.{}", choice % 3)),
        }
    }

    fn read(&mut self, marker: Marker) {
        let symbol = self.symbol(marker.symbol());
        let marker = marker.map(|name| self.program.add_class(name));
        self.program.reads.push(Read { symbol, marker, sites: 1 });
    }

    fn calls(&mut self, class: usize) {
        for slot in 0..self.model.slots(class) {
            self.read(Marker::Slot(ClassName::external(&name(class)), Slot(slot)));
        }
    }

    fn other_reads(&mut self) {
        [Marker::Member, Marker::TypeInfo, Marker::Top].into_iter().for_each(|it| self.read(it));
        let all = 0..self.model.classes.len();
        for (from, to) in all.clone().cartesian_product(all.clone()) {
            if from != to && self.random.random_bool(0.3) {
                self.read(Marker::Cast {
                    from: ClassName::external(&name(from)),
                    to: ClassName::external(&name(to)),
                });
            }
        }
        for class in all {
            let members = (0..self.model.slots(class)).map(|it| UseKind::MemberPointer(Slot(it)));
            let kinds = members.chain([UseKind::TypeId, UseKind::Top, UseKind::Compared]);
            let kinds = kinds.filter(|_| self.random.random_bool(0.1));
            let uses = kinds.map(|kind| Use { class: ClassName::external(&name(class)), kind });
            self.program.units[0].uses.extend(uses);
        }
    }

    /// `main` and the virtual functions construct objects and read their tables.
    fn code(&mut self) {
        let main = self.symbol("main".to_owned());
        let Self { program, random, .. } = self;
        let tables = program.tables.iter().map(|it| it.symbol);
        let used = tables.chain(program.reads.iter().map(|it| it.symbol)).collect_vec();
        for symbol in program.symbols.iter_mut().filter(|it| it.name.starts_with("function.")) {
            symbol.refers_to.extend(used.choose_multiple(random, 2));
        }
        program.symbols[main].root = true;
        program.symbols[main].refers_to.extend(used.iter().filter(|_| random.random_bool(0.5)));
    }
}
