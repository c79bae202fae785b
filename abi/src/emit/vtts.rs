//! Frees VTTs of relocations.
//!
//! A VTT lists the address points that the bases of a class with virtual bases hold while they are
//! built. The complete constructor or destructor passes a piece of it to each base's, which reads
//! it with plain loads and never keeps it. So a VTT can be stored as distances, and the caller can
//! expand the piece on its stack.

use super::{Address, Base, Contents, Definitions, Emitter, Field, Scope};
use crate::options::Layout;
use crate::program::{Linkage, Program, TableId, Vtt};
use crate::regime::Regime;
use crate::symbols::{self, For};
use rustc_hash::FxHashMap;

impl Emitter<'_> {
    /// Has code expand a VTT from the distances that another module exports.
    pub fn import_vtt(&mut self, name: &str) {
        self.out.relative_vtts.insert(name.to_owned());
    }

    pub(super) fn vtts(&mut self) {
        let program = self.link.program;
        let tables = program.tables_by_symbol();
        let regime =
            |table| tables.get(&table).map(|&it| self.proof.regime(program.tables[it].class));
        let has =
            |vtt: &Vtt, wanted| vtt.entries.iter().all(|&(table, _)| regime(table) == Some(wanted));
        let is_converted = |vtt: &&Vtt| has(vtt, Regime::Private) || has(vtt, Regime::Shared);
        let is_live = |vtt: &&Vtt| self.plan.live.symbols[vtt.symbol] && !vtt.entries.is_empty();
        for vtt in program.vtts.iter().filter(is_live).filter(is_converted).collect::<Vec<_>>() {
            let Some(entries) = self.out.vtt_entries(program, vtt) else { continue };
            let is_shared = has(vtt, Regime::Shared);
            let is_relative = self.plan.layout == Layout::Packed || is_shared;
            if is_relative {
                let own = entries.iter().map(|it| self.own_copies.get(it).unwrap_or(it).clone());
                let fields = own
                    .zip((0..).step_by(4))
                    .map(|(to, from)| Field::Distance { from, to })
                    .collect();
                let stored = self.add(
                    &For::RelativeVtt.of(&vtt.name),
                    Scope::Link,
                    4,
                    Contents::Fields(fields),
                );
                self.out.relative_vtts.insert(vtt.name.clone());
                if is_shared && program.symbols[vtt.symbol].linkage == Linkage::Exported {
                    self.export(symbols::shared(&vtt.name), &stored);
                    self.out.unexported.extend(
                        program.symbols[vtt.symbol].replaced_as.is_none().then_some(vtt.symbol),
                    );
                }
            }
            // ThinLTO cannot change the object's own copy, but the plan can take its place.
            let Some(name) = &program.symbols[vtt.symbol].replaced_as else { continue };
            self.redefined.insert(vtt.symbol);
            if is_relative && !vtt.has_other_uses {
                self.out.dropped.push(name.clone());
            } else {
                let fields = entries.into_iter().map(Field::Pointer).collect();
                self.add(name, Scope::Link, self.word(), Contents::Fields(fields));
            }
        }
    }
}

impl Definitions {
    pub(super) fn vtt_entries(&self, program: &Program, vtt: &Vtt) -> Option<Vec<Address>> {
        let entries = vtt
            .entries
            .iter()
            .map(|&(table, offset)| self.moved(&program.symbols[table].name, offset));
        entries.map(|it| it.filter(|it| it.base != Base::Zero).cloned()).collect()
    }
}

/// How many entries from `first` on a constructor can read that is given that one.
///
/// A base's piece starts with its own construction vtable, and holds only that and those of its bases.
pub(super) fn piece_length(
    program: &Program,
    tables: &FxHashMap<crate::program::SymbolId, TableId>,
    vtt: &Vtt,
    first: usize,
) -> usize {
    let table = |at: usize| &program.tables[tables[&vtt.entries[at].0]];
    let rest = vtt.entries.len() - first;
    if !table(first).construction
        || vtt.entries[first].1 != program.standard_point(table(first).parts[0])
    {
        return rest;
    }
    let classes = program.with_bases(table(first).class);
    let within = |&at: &usize| table(at).construction && classes.contains(&table(at).class);
    (first..first + rest).take_while(within).count()
}
