//! Counts what conversion saved, against the same link with standard vtables.
//!
//! That link is never made, so its contents are inferred: it has every table that the optimiser did
//! not discard here, every table that only dropped functions used, and all that those refer to.

use super::{Cost, Techniques};
use crate::decide::{Decisions, Link};
use crate::demand::Tally;
use crate::evidence::Evidence;
use crate::marker::Marker;
use crate::plan::{BlockId, Plan, Word};
use crate::program::{Linkage, Program, SymbolId, TableId};
use crate::prove::Proof;
use crate::regime::Regime;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// What became of the program's data once it was optimised.
#[derive(Default)]
pub struct Outcome {
    /// The data that is still in use, in either layout.
    pub survivors: FxHashSet<SymbolId>,
    /// Those of them that are still as Clang made them, and not built on demand.
    pub eager: FxHashSet<SymbolId>,
    pub dispatch: super::Dispatch,
    /// What is built on demand, or without that option would be. Only full LTO knows.
    pub on_demand: Option<Tally>,
}

impl Outcome {
    /// For ThinLTO, whose backends do not tell what they have discarded.
    pub fn as_planned(plan: &Plan, dispatch: super::Dispatch) -> Self {
        let live = plan.live.symbols.iter_enumerated().filter(|(_, is_live)| **is_live);
        let survivors: FxHashSet<_> = live.map(|(id, _)| id).collect();
        Self { eager: survivors.clone(), survivors, dispatch, on_demand: None }
    }
}

pub(super) struct Ledger<'a> {
    program: &'a Program,
    evidence: &'a Evidence,
    plan: &'a Plan,
    proof: &'a Proof,
    outcome: &'a Outcome,
    relative_vtts: FxHashSet<SymbolId>,
    techniques: Techniques,
    counted: IndexVec<SymbolId, bool>,
    vtts: FxHashMap<SymbolId, Vec<SymbolId>>,
    /// Each table's words, and the blocks whose single table has been paid for.
    words: FxHashMap<TableId, (BlockId, &'a [Word])>,
    paid: FxHashSet<(BlockId, *const Word)>,
    cast_operands: FxHashSet<SymbolId>,
    used_by_code: FxHashSet<SymbolId>,
}

impl<'a> Ledger<'a> {
    pub fn new(link: Link<'a>, decisions: &'a Decisions, outcome: &'a Outcome) -> Self {
        let (Link { program, evidence, .. }, plan) = (link, &decisions.plan);
        let relative =
            program.vtts.iter().filter(|it| decisions.definitions.relative_vtts.contains(&it.name));
        let vtts = program.symbols.iter_enumerated().filter(|(_, it)| it.name.starts_with("_ZTT"));
        let vtts = vtts.flat_map(|(id, vtt)| vtt.refers_to.iter().map(move |&table| (table, id)));
        let words = plan.blocks.iter_enumerated().flat_map(|(id, block)| {
            block
                .tables
                .iter()
                .map(move |(table, range)| (*table, (id, &block.words[range.clone()])))
        });
        let casts = program.reads.iter().filter(|read| matches!(read.marker, Marker::Cast { .. }));
        let casts: FxHashSet<SymbolId> = casts.map(|read| read.symbol).collect();
        let code = program.symbols.iter_enumerated().filter(|(_, it)| it.is_function());
        let (casts, code): (Vec<_>, Vec<_>) = code.partition(|(id, _)| casts.contains(id));
        let operands = |of: Vec<(_, &'a crate::program::Symbol)>| {
            of.into_iter().flat_map(|(_, it)| it.refers_to.iter().copied()).collect()
        };
        Self {
            program,
            evidence,
            plan,
            proof: &decisions.proof,
            outcome,
            relative_vtts: relative.map(|it| it.symbol).collect(),
            techniques: Techniques::default(),
            counted: index_vec![false; program.symbols.len()],
            vtts: vtts.into_group_map().into_iter().collect(),
            words: words.collect(),
            paid: FxHashSet::default(),
            cast_operands: operands(casts),
            used_by_code: operands(code),
        }
    }

    /// The saving of a converted hierarchy, and the number of slots that it still has.
    pub fn saved(&mut self, tables: &[TableId]) -> (Cost, u64) {
        let before = self.techniques.total();
        let mut slots_kept = 0;
        for &table in tables {
            let symbol = self.program.tables[table].symbol;
            self.counted[symbol] = true;
            if self.proof.regime(self.program.tables[table].class) == Regime::Shared {
                slots_kept += self.share(table);
                self.drop_type_infos(table);
            } else if self.in_standard_link(symbol) {
                slots_kept += self.convert(table);
                self.drop_type_infos(table);
            }
            for vtt in self.claim_vtts(symbol) {
                if self.relative_vtts.contains(&vtt) {
                    let entries = self.program.symbols[vtt].pointers();
                    self.techniques.vtts += self.whole(vtt) + bytes(-4 * signed(entries));
                } else if !self.plan.live.symbols[vtt] {
                    self.techniques.dead_slots += self.whole(vtt);
                }
            }
        }
        let after = self.techniques.total();
        let relocations = after.relocations - before.relocations;
        (Cost { relocations, bytes: after.bytes - before.bytes }, slots_kept)
    }

    /// What a kept hierarchy would save at least, were it converted and no slot dropped.
    pub fn still_to_gain(&mut self, tables: &[TableId]) -> Cost {
        let mut gain = Cost::default();
        for &table in tables {
            let symbol = self.program.tables[table].symbol;
            if !self.outcome.survivors.contains(&symbol) {
                continue;
            }
            let type_infos = self.claim_type_infos(table, |it| !self.used_by_code.contains(&it));
            let all = [symbol].into_iter().chain(self.claim_vtts(symbol)).chain(type_infos);
            for symbol in all.filter(|it| self.outcome.survivors.contains(it)).collect_vec() {
                self.counted[symbol] = true;
                let pointers = signed(self.program.symbols[symbol].pointers());
                gain += self.cost(pointers, pointers * (self.pointer_size() - 4));
            }
        }
        gain
    }

    /// The totals, the data of no hierarchy that was dropped, and how many functions were.
    pub fn close(mut self) -> (Techniques, Cost, u64) {
        let symbols = self.program.symbols.iter_enumerated();
        let dead =
            symbols.filter(|(id, it)| it.linkage == Linkage::Local && !self.plan.live.symbols[*id]);
        let (code, data): (Vec<_>, Vec<_>) = dead.partition(|(_, it)| it.is_function());
        let data = data.into_iter().filter(|(id, _)| !self.counted[*id]);
        let dropped = data.map(|(id, _)| self.whole(id)).sum();
        self.techniques.dead_slots += dropped;
        let functions = code.iter().filter(|(_, it)| Marker::parse(&it.name).is_none()).count();
        (self.techniques, dropped, functions as u64)
    }

    fn in_standard_link(&self, symbol: SymbolId) -> bool {
        !self.plan.live.symbols[symbol] || self.outcome.survivors.contains(&symbol)
    }

    /// Books one table, and returns how many slots it still has.
    fn convert(&mut self, table: TableId) -> u64 {
        let standard = &self.program.symbols[self.program.tables[table].symbol];
        let Some(&(block, words)) = self.words.get(&table) else {
            self.techniques.dead_slots += self.whole(self.program.tables[table].symbol);
            return 0;
        };
        let count =
            |wanted: fn(&Word) -> bool| signed(words.iter().filter(|it| wanted(it)).count());
        let parts = self.program.tables[table].parts.iter().map(|&part| &self.program.parts[part]);
        let slots =
            signed(parts.clone().map(|part| part.slots.iter().flatten().count()).sum::<usize>());
        let type_infos = signed(standard.pointers()) - slots;
        let kept = count(|it| matches!(it, Word::Function { .. })).min(slots);
        let type_infos_kept = count(|it| matches!(it, Word::TypeInfo { .. }));
        let answers = count(|it| matches!(it, Word::Answer(_)));

        let pointer = self.pointer_size();
        let relative = self.cost(kept, kept * (pointer - 4));
        let dead = self.cost(slots - kept, (slots - kept) * pointer);
        let rtti = self.cost(type_infos, type_infos * pointer - type_infos_kept * 4);
        let shared = !self.paid.insert((block, words.as_ptr()));
        let rest = signed(standard.bytes()) - (slots + type_infos) * pointer;
        let size = if shared { 0 } else { signed(words.len()) * 4 };
        self.techniques.relative_slots += relative;
        self.techniques.dead_slots += dead;
        self.techniques.rtti += rtti;
        self.techniques.casts += bytes(-4 * answers);
        self.techniques.packing += bytes(rest - size + 4 * (kept + type_infos_kept + answers));
        kept.unsigned_abs()
    }

    /// The same for a shared table, as if it were packed. Its class's record is not counted.
    fn share(&mut self, table: TableId) -> u64 {
        let (table, pointer) = (&self.program.tables[table], self.pointer_size());
        let parts = table.parts.iter().map(|&it| &self.program.parts[it]);
        let slots = signed(parts.flat_map(|it| it.slots.iter().flatten()).count());
        let type_infos = signed(self.program.symbols[table.symbol].pointers()) - slots;
        self.techniques.relative_slots += self.cost(slots, slots * (pointer - 4));
        self.techniques.rtti += self.cost(type_infos, type_infos * (pointer - 4));
        slots.unsigned_abs()
    }

    fn drop_type_infos(&mut self, table: TableId) {
        for symbol in self.claim_type_infos(table, |it| !self.outcome.survivors.contains(&it)) {
            self.counted[symbol] = true;
            let cost = self.whole(symbol);
            match self.cast_operands.contains(&symbol) {
                true => self.techniques.casts += cost,
                false => self.techniques.rtti += cost,
            }
        }
    }

    /// The type_info objects and names that `table` leads to, through those that are `wanted`.
    fn claim_type_infos(&self, table: TableId, wanted: impl Fn(SymbolId) -> bool) -> Vec<SymbolId> {
        let parts = self.program.tables[table].parts.iter();
        let mut pending = parts.filter_map(|&it| self.program.parts[it].type_info).collect_vec();
        let mut found = Vec::new();
        while let Some(id) = pending.pop() {
            let symbol = &self.program.symbols[id];
            let ours = symbol.linkage != Linkage::Outside && !symbol.name.starts_with("_ZTV");
            if ours && !self.counted[id] && !found.contains(&id) && wanted(id) {
                found.push(id);
                pending.extend(&symbol.refers_to);
            }
        }
        found
    }

    fn claim_vtts(&mut self, table: SymbolId) -> Vec<SymbolId> {
        let mut vtts = self.vtts.remove(&table).unwrap_or_default();
        vtts.retain(|&vtt| !std::mem::replace(&mut self.counted[vtt], true));
        vtts
    }

    fn whole(&self, symbol: SymbolId) -> Cost {
        let symbol = &self.program.symbols[symbol];
        self.cost(signed(symbol.pointers()), signed(symbol.bytes()))
    }

    fn cost(&self, pointers: i64, data_bytes: i64) -> Cost {
        Cost::of(self.program, self.evidence, pointers, data_bytes)
    }

    fn pointer_size(&self) -> i64 {
        self.program.pointer_size.into()
    }
}

impl Cost {
    pub(super) fn of(
        program: &Program,
        evidence: &Evidence,
        pointers: i64,
        data_bytes: i64,
    ) -> Self {
        let relocations = if evidence.position_independent { pointers } else { 0 };
        // An `Elf64_Rela` or an `Elf32_Rel`.
        let entry = if program.pointer_size == 8 { 24 } else { 8 };
        let entries = if evidence.packed_relocations { 0 } else { relocations * entry };
        Self { relocations, bytes: data_bytes + entries }
    }
}

fn bytes(bytes: i64) -> Cost {
    Cost { relocations: 0, bytes }
}

pub(super) fn signed(count: impl TryInto<i64>) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
