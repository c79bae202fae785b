//! Finds what the program can reach, once a converted table no longer keeps all its functions.
//!
//! A function in a slot is live only if its table is live and so is a call of that slot. A function
//! that comes alive can construct more classes and make more calls, so this runs to a fixed point.

use super::Held;
use super::type_infos::{is_makeable, with_bases};
use crate::facts::{Slot, UseKind};
use crate::marker::Marker;
use crate::options::Layout;
use crate::program::{ClassId, PartId, Program, SymbolId, TableId};
use crate::prove::Proof;
use crate::regime::{Claims, Regime};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

#[derive(Debug)]
pub struct Live {
    pub symbols: IndexVec<SymbolId, bool>,
    /// What is read of each converted part that some vptr can point at.
    pub parts: IndexVec<PartId, Option<Needs>>,
    /// The type_info objects that are made on first use. Their symbols are not live.
    pub made: BTreeSet<SymbolId>,
}

#[derive(Clone, Debug, Default)]
pub struct Needs {
    pub top: bool,
    pub type_info: Option<SymbolId>,
    /// The slots that a member pointer can reach.
    pub member_slots: Vec<Slot>,
}

impl Live {
    pub(super) fn find(
        program: &Program,
        claims: &Claims,
        proof: &Proof,
        held: &Held,
        layout: Layout,
    ) -> Self {
        let mut search = Search::new(program, proof, held, layout);
        claims.roots.iter().for_each(|&it| search.mark(it));
        for table in program.tables.iter().filter(|it| proof.regime(it.class) == Regime::Mapped) {
            search.mark(table.symbol);
        }
        for (id, symbol) in program.symbols.iter_enumerated() {
            if symbol.root && !claims.released.contains(&id) {
                search.mark(id);
            }
        }
        search.run();
        search.find_prefixes();
        search.run();
        search.live
    }

    /// The live converted parts that a vptr of static type `class` can point at.
    pub fn reach(&self, program: &Program, class: ClassId) -> Vec<PartId> {
        let reach = program.classes[class].reach.iter().copied();
        reach.filter(|&part| self.parts[part].is_some()).collect()
    }

    pub fn has_table(&self, program: &Program, table: TableId) -> bool {
        program.tables[table].parts.iter().any(|&part| self.parts[part].is_some())
    }
}

fn referenced_parts(program: &Program, proof: &Proof, held: &Held) -> IndexVec<PartId, bool> {
    let is_whole = |table: TableId| {
        held.anchored.contains(&table)
            || proof.regime(program.tables[table].class) == Regime::Mapped
    };
    let mut referenced: IndexVec<PartId, bool> =
        program.parts.iter().map(|it| is_whole(it.table)).collect();
    let tables = program.tables_by_symbol();
    let listed = program
        .vtts
        .iter()
        .flat_map(|it| &it.entries)
        .map(|&(table, offset)| (table, Some(offset)));
    for (table, offset) in program.references.iter().map(|it| (it.table, it.offset)).chain(listed) {
        let Some(&table) = tables.get(&table) else { continue };
        match offset {
            Some(offset) => {
                program.part_at(table, offset).into_iter().for_each(|it| referenced[it] = true)
            }
            None => program.tables[table].parts.iter().for_each(|&it| referenced[it] = true),
        }
    }
    referenced
}

struct Search<'a> {
    program: &'a Program,
    proof: &'a Proof,
    layout: Layout,
    /// The parts whose address point any code or data holds.
    referenced: IndexVec<PartId, bool>,
    live: Live,
    pending: Vec<SymbolId>,
    /// The symbols of converted hierarchies, whose references are not all followed.
    tables: FxHashMap<SymbolId, TableId>,
    reads: FxHashMap<SymbolId, &'a Marker<ClassId>>,
    called: IndexVec<ClassId, Vec<Slot>>,
    member_slots: FxHashMap<ClassId, Vec<Slot>>,
    calls_members: bool,
}

impl<'a> Search<'a> {
    fn new(program: &'a Program, proof: &'a Proof, held: &Held, layout: Layout) -> Self {
        let tables =
            program.tables.iter_enumerated().filter(|(_, it)| proof.regime(it.class).is_relative());
        let converted = |marker: &Marker<ClassId>| {
            marker.class().is_some_and(|it| proof.regime(it).is_relative())
        };
        let reads = program.reads.iter().filter(|read| converted(&read.marker));
        let member_slots = program.uses().filter_map(|(class, kind, _)| match kind {
            UseKind::MemberPointer(slot) => Some((class, *slot)),
            _ => None,
        });
        Self {
            program,
            proof,
            layout,
            referenced: referenced_parts(program, proof, held),
            live: Live {
                symbols: index_vec![false; program.symbols.len()],
                parts: index_vec![None; program.parts.len()],
                made: BTreeSet::new(),
            },
            pending: Vec::new(),
            tables: tables.map(|(id, table)| (table.symbol, id)).collect(),
            reads: reads.map(|read| (read.symbol, &read.marker)).collect(),
            called: index_vec![Vec::new(); program.classes.len()],
            calls_members: program.reads.iter().any(|it| it.marker == Marker::Member),
            member_slots: member_slots.unique().into_group_map().into_iter().collect(),
        }
    }

    fn mark(&mut self, symbol: impl Into<Option<SymbolId>>) {
        if let Some(symbol) = symbol.into()
            && !std::mem::replace(&mut self.live.symbols[symbol], true)
        {
            self.pending.push(symbol);
        }
    }

    fn run(&mut self) {
        let program = self.program;
        while let Some(symbol) = self.pending.pop() {
            if let Some(&table) = self.tables.get(&symbol) {
                program.tables[table].parts.iter().for_each(|&part| self.construct(part));
            } else if let Some(&marker) = self.reads.get(&symbol) {
                // A cast is decided here and now, so it needs none of its type_info objects.
                if let Marker::Slot(class, slot) = *marker {
                    self.called[class].push(slot);
                    for part in self.live.reach(program, class) {
                        self.mark(program.parts[part].target(slot));
                    }
                }
            } else {
                program.symbols[symbol].refers_to.iter().for_each(|&it| self.mark(it));
            }
        }
    }

    fn construct(&mut self, id: PartId) {
        let part = &self.program.parts[id];
        // Any module may call any slot of a shared table. A record stands for its type_info.
        if self.proof.regime(self.program.tables[part.table].class) == Regime::Shared {
            return part.slots.iter().for_each(|&it| self.mark(it));
        }
        let plain = self.layout == Layout::Plain;
        if !self.referenced[id] && !plain {
            return;
        }
        let member_slots = part.classes.iter().filter_map(|class| self.member_slots.get(class));
        let mut member_slots = member_slots.flatten().copied().sorted().dedup().collect_vec();
        // A mapped file can hold a member pointer that this program never takes.
        if self.calls_members
            && self.proof.regime(self.program.tables[part.table].class) == Regime::Mapped
        {
            member_slots = (0..).map(Slot).take(part.slots.len()).collect();
        }
        let called = part.classes.iter().flat_map(|&class| &self.called[class]);
        let targets = match plain {
            true => part.slots.clone(),
            false => called.chain(&member_slots).map(|&slot| part.target(slot)).collect(),
        };
        targets.into_iter().for_each(|target| self.mark(target));
        self.live.parts[id] = Some(Needs { member_slots, ..Needs::default() });
    }

    /// Runs after the fixed point: by then it is known which type_info objects the code itself
    /// uses.
    fn find_prefixes(&mut self) {
        let program = self.program;
        let plain = self.layout == Layout::Plain;
        let is_live = |wanted: &dyn Fn(&Marker<ClassId>) -> bool| {
            program.reads.iter().any(|read| self.live.symbols[read.symbol] && wanted(&read.marker))
        };
        let classes_with = |wanted: UseKind, marker: Marker<ClassId>| -> FxHashSet<ClassId> {
            let read = is_live(&|it| *it == marker);
            program.uses().filter(|it| read && *it.1 == wanted).map(|it| it.0).collect()
        };
        let top = classes_with(UseKind::Top, Marker::Top);
        let type_id = classes_with(UseKind::TypeId, Marker::TypeInfo);
        for (part, needs) in program.parts.iter().zip(&mut self.live.parts) {
            let Some(needs) = needs else { continue };
            let among =
                |set: &FxHashSet<ClassId>| plain || part.classes.iter().any(|it| set.contains(it));
            (needs.top, needs.type_info) =
                (among(&top), part.type_info.filter(|_| among(&type_id)));
        }

        // A standard type_info points to its bases, so those must be standard too.
        let wanted = self.live.parts.iter().flatten().filter_map(|it| it.type_info).collect_vec();
        let can_make = |it| !plain && is_makeable(program, it);
        let reached = with_bases(program, &wanted, can_make);
        reached.iter().filter(|&&it| !can_make(it)).for_each(|&it| self.mark(it));
        self.run();
        self.live.made = reached.into_iter().filter(|&it| !self.live.symbols[it]).collect();
        let names = self.live.made.iter().map(|it| program.type_infos[it].name);
        names.collect_vec().into_iter().for_each(|it| self.mark(it));
    }
}
