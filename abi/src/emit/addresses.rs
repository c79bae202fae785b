//! Leads the program's references to standard tables to the new ones.
//!
//! Code asks a marker for an address point, so it follows by itself. A constant object cannot ask:
//! its vptr is a table's symbol plus an offset. Full LTO changes such constants. Under ThinLTO, the
//! first of these that is possible serves:
//!
//! 1. The plan defines the table's symbol so that the sum comes out right. That suits one vptr.
//! 2. The plugin runs in the backends, and changes the constants there.
//! 3. The table's address points keep their standard distances, so that 1 suits them all.

use super::tables::{signed, within};
use super::{
    Address, Base, Definitions, Emitter, Placed, Rewrite, RewriteBase, Scope, TableSymbol,
};
use crate::evidence::Backends;
use crate::program::{Linkage, Reference, SymbolId};
use crate::verdict::Refusal;
use itertools::Itertools;
use rustc_hash::FxHashMap;

impl Definitions {
    pub(super) fn moved(&self, table: &str, offset: i64) -> Option<&Address> {
        self.moved.get(table)?.get(&offset)
    }
}

impl Emitter<'_> {
    /// Finds the new address of each byte that is referred to.
    pub(super) fn move_addresses(&mut self) {
        let program = self.link.program;
        let tables = program.tables_by_symbol();
        let references = program.references.iter().into_group_map_by(|it| it.table);
        for (&symbol, points) in &self.new_points {
            let moved = self.out.moved.entry(program.symbols[symbol].name.clone()).or_default();
            moved.extend(points.iter().cloned());
            // The offsets of virtual bases stay where they are before their address point.
            for offset in references.get(&symbol).into_iter().flatten().filter_map(|it| it.offset) {
                let part = tables.get(&symbol).and_then(|&it| program.part_at(it, offset));
                let point = part.map(|it| program.standard_point(it)).filter(|&it| it != offset);
                let new = point.and_then(|it| Some(moved.get(&it)?.clone().plus(offset - it)));
                moved.extend(new.map(|it| (offset, it)));
            }
            self.out.rewrites.extend(rewrites(&program.symbols[symbol].name, moved));
        }
    }

    /// Gives each symbol of a ThinLTO object that the plan replaces its new definition.
    pub(super) fn replace_symbols(&mut self) -> Result<(), Refusal> {
        let (program, live) = (self.link.program, &self.plan.live);
        let tables = program.tables_by_symbol();
        let held = program.held_references().into_group_map_by(|it| it.table);
        let mut starts: FxHashMap<SymbolId, Address> = FxHashMap::default();
        for (&table, references) in held.iter().sorted_by_key(|(table, _)| **table) {
            starts.extend(self.serve_constants(table, references)?.map(|it| (table, it)));
        }

        for Placed { block, table, words, exported_as } in std::mem::take(&mut self.placed) {
            let id = program.tables[table].symbol;
            let (symbol, end) = (&program.symbols[id], 4 * signed(words.end));
            let own = within(block, 0);
            let start = starts.get(&id).filter(|it| it.base == own.base).map(|it| it.offset);
            if start.is_some() || !starts.contains_key(&id) {
                let start = start.unwrap_or(4 * signed(words.start));
                let name = symbol.replaced_as.clone().unwrap_or_else(|| symbol.name.clone());
                self.out.blocks[block].tables.push(TableSymbol {
                    name,
                    start,
                    bytes: end - start,
                    exported_as,
                });
                self.redefined.insert(id);
            }
        }

        for (id, symbol) in program.symbols.iter_enumerated() {
            let Some(name) = symbol.replaced_as.as_ref().filter(|_| !self.redefined.contains(&id))
            else {
                continue;
            };
            let is_relative =
                tables.get(&id).is_some_and(|&it| self.proof.converts(program.tables[it].class));
            let is_moved = self.new_points.contains_key(&id) && symbol.linkage != Linkage::Outside;
            if let Some(start) = starts.remove(&id) {
                self.alias(name, Scope::Link, start, 0);
            } else if is_relative
                || is_moved
                || (!live.symbols[id] && symbol.linkage == Linkage::Local)
            {
                self.out.dropped.push(name.clone());
            } else if symbol.omittable && symbol.linkage == Linkage::Local {
                self.out.unexported.push(id);
            }
        }
        Ok(())
    }

    /// Returns where the table's symbol must lie, if its constants count on that.
    fn serve_constants(
        &mut self,
        table: SymbolId,
        references: &[&Reference],
    ) -> Result<Option<Address>, Refusal> {
        let symbol = &self.link.program.symbols[table];
        let Some(moved) = self.out.moved.get(&symbol.name) else { return Ok(None) };
        let is_held =
            |offset: &i64| references.iter().any(|it| it.offset.is_none_or(|it| it == *offset));
        let held = moved.iter().filter(|(offset, _)| is_held(offset));
        let starts =
            held.map(|(offset, new)| self.out.resolve(new).plus(-offset)).unique().collect_vec();
        let can_rewrite = self.link.evidence.backends != Backends::Elsewhere;
        match &starts[..] {
            [] => Ok(None),
            // Code that is not optimised cannot take an address that is a mere number.
            [Address { base: Base::Data(_), .. }] | [Address { base: Base::Zero, .. }]
                if symbol.replaced_as.is_some()
                    && !self.redefined.contains(&table)
                    && (starts[0].base != Base::Zero || !can_rewrite) =>
            {
                Ok(starts.into_iter().next())
            }
            _ if can_rewrite => {
                let name = symbol.replaced_as.as_ref().unwrap_or(&symbol.name);
                self.out.backend_rewrites.extend(rewrites(name, moved));
                Ok(None)
            }
            _ => Err(Refusal(format!(
                "a constant object has the {}, and only the plugin can change its vptrs, which these \
                 ThinLTO backends do not run\n>>> construct the object at run time, or link it locally",
                (self.link.demangle)(&symbol.name)
            ))),
        }
    }
}

impl Definitions {
    /// The same address, in terms of the data that an alias stands for.
    pub(super) fn resolve(&self, address: &Address) -> Address {
        let Base::Data(name) = &address.base else { return address.clone() };
        self.alias_targets.get(name).map_or(address.clone(), |it| it.clone().plus(address.offset))
    }
}

fn rewrites(table: &str, moved: &std::collections::BTreeMap<i64, Address>) -> Vec<Rewrite> {
    let each = moved.iter().map(|(&offset, new)| Rewrite {
        table: table.to_owned(),
        offset,
        new_base: match &new.base {
            Base::Data(name) => Some(RewriteBase::Data(name.clone())),
            Base::Import(name) => Some(RewriteBase::Import(name.clone())),
            Base::Zero => None,
            other => unreachable!("no address point moves to {other:?}"),
        },
        new_offset: new.offset,
    });
    each.collect()
}
