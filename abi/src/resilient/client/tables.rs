//! Decides which tables a client builds as it loads, and which of its functions go where in them.

use super::{Bindings, Client, Position, position};
use crate::emit::Base;
use crate::program::{ClassId, Linkage, Part, SymbolId, TableId};
use crate::resilient::shape::{self, Named};
use crate::symbols;
use crate::verdict::Refusal;
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub struct BuiltTable {
    pub symbol: SymbolId,
    /// If not, it is a copy of the library's table, whose second address point the client cannot know.
    pub is_own: bool,
    pub is_exported: bool,
    pub type_info: Option<Base>,
    pub parts: Vec<BuiltPart>,
}

pub struct BuiltPart {
    pub offset: i64,
    /// The library's class that holds this vptr, and the vptr's offset there.
    pub provider: Option<(ClassId, i64)>,
    /// How many slots it has in the headers that the client saw.
    pub slots: usize,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub position: Position,
    /// `Err` names an override that cannot be called through this vptr.
    pub function: Result<SymbolId, String>,
    /// If not, it is the client's copy of an inherited function, for a library that has none.
    pub overrides: bool,
}

impl<'a> Client<'a> {
    pub(super) fn tables(&self, bindings: &mut Bindings) -> Result<(), Refusal> {
        let program = self.program;
        let own = program.tables.iter_enumerated().map(|(id, it)| (it.class, it.symbol, Some(id)));
        let own = own.filter(|it| self.symbols.contains_key(&*program.symbols[it.1].name));
        let declared =
            program.classes.indices().filter_map(|it| Some((it, self.symbol("_ZTV", it)?, None)));
        let all = own.chain(declared.filter(|it| self.is_outside(it.1)));
        all.filter(|(class, ..)| self.is_affected(*class))
            .try_for_each(|(class, symbol, table)| self.table(class, symbol, table, bindings))
    }

    fn table(
        &self,
        class: ClassId,
        symbol: SymbolId,
        table: Option<TableId>,
        bindings: &mut Bindings,
    ) -> Result<(), Refusal> {
        self.require_plain(class)?;
        let program = self.program;
        let facts = program.facts(class).expect("it is plain");
        let is_provided = self.provided.contains(&class);
        let exported = program.symbols[symbol].linkage == Linkage::Exported && !is_provided;
        // Code knows a second address point as the first plus the old size.
        let several = shape::parts(program, class).len() > 1;
        // A cast to a final class compares vptrs, so everyone must use one table.
        let compared = facts.is_final && (is_provided || (exported && facts.in_header));
        if several && (compared || (table.is_none() && !is_provided)) {
            let why = "has several vptrs, whose table two modules would have to share\n\
                       >>> hide it, or make it not final with constructors in a source file";
            return self.refuse(class, why);
        }
        if (facts.is_final && is_provided) || (table.is_none() && !several) {
            self.require_pie(class)?;
            bindings.imported_tables.extend(is_provided.then_some((class, symbol)));
            return Ok(());
        }

        let type_info = match table {
            _ if is_provided => Some(Base::Import(symbols::exported_type_info(&facts.name))),
            Some(it) => self.part(it, 0).type_info.map(Base::Far),
            None => None,
        };
        let (is_own, parts) = (table.is_some(), self.parts(class, table));
        bindings.tables.push(BuiltTable {
            symbol,
            is_own,
            is_exported: exported && !several,
            type_info,
            parts,
        });
        Ok(())
    }

    fn part(&self, table: TableId, index: usize) -> &'a Part {
        &self.program.parts[self.program.tables[table].parts[index]]
    }

    fn parts(&self, class: ClassId, table: Option<TableId>) -> Vec<BuiltPart> {
        let program = self.program;
        let all = shape::subobjects(program, class);
        let mut parts: Vec<BuiltPart> = Vec::new();
        let mut views: Vec<Vec<Named>> = Vec::new();
        for (index, (offset, view)) in shape::parts(program, class).into_iter().enumerate() {
            let holds = |&&(at, it): &&(i64, ClassId)| {
                self.provided.contains(&it)
                    && shape::parts(program, it).iter().any(|part| at + part.0 == offset)
            };
            let provider = all.iter().find(holds).map(|&(at, it)| (it, offset - at));
            let slots = shape::slots(program, view);
            let entries =
                table.map_or(Vec::new(), |it| self.entries(self.part(it, index), &slots, provider));

            // If the library comes to override one of these too, its class's first vptr gains a
            // slot.
            let overridden =
                entries.iter().filter(|it| it.overrides).filter_map(|it| match &it.position {
                    Position::Key(key) => slots.iter().find(|it| it.key == *key),
                    Position::After(_) => None,
                });
            let first =
                provider.and_then(|it| parts.iter().position(|part| part.offset == offset - it.1));
            for (named, (first, table)) in overridden.cartesian_product(first.zip(table)) {
                let function = match views[first].iter().position(|it| it.key == named.key) {
                    Some(slot) if provider.is_some_and(|it| slot < self.slot_count(it.0)) => {
                        continue;
                    }
                    Some(slot) => self.part(table, first).slots[slot],
                    None => None,
                };
                let label = || format!("{}::{}", self.name(class), named.display(self.demangle));
                let position = Position::Key(named.key.clone());
                parts[first].entries.push(Entry {
                    position,
                    function: function.ok_or_else(label),
                    overrides: true,
                });
            }

            parts.push(BuiltPart { offset, provider, slots: slots.len(), entries });
            views.push(slots);
        }
        parts
    }

    /// Leaves out what the library will supply, so that the client imports none of it.
    fn entries(
        &self,
        part: &Part,
        slots: &[Named],
        provider: Option<(ClassId, i64)>,
    ) -> Vec<Entry> {
        let keyed =
            provider.map_or(0, |(it, at)| if at == 0 { self.slot_count(it) } else { slots.len() });
        let inherited = provider.map(|it| self.functions_of(it.0)).unwrap_or_default();
        let entries =
            part.slots.iter().zip(slots).enumerate().filter_map(|(index, (&function, named))| {
                let symbol = &self.program.symbols[function?];
                let name = without_thunk(&symbol.name);
                let owner = inherited.get(&*name);
                let from_library = owner.is_some_and(|it| self.provided.contains(it))
                    && symbol.linkage == Linkage::Outside;
                (index >= keyed || !(symbol.is_trap() || from_library)).then_some(Entry {
                    position: position(named, index, keyed),
                    function: Ok(function?),
                    overrides: owner.is_none() && !is_runtime_method(&name),
                })
            });
        entries.collect()
    }

    /// The virtual functions of a class and its bases, each with the class that declares it.
    fn functions_of(&self, class: ClassId) -> FxHashMap<&'a str, ClassId> {
        let all = shape::subobjects(self.program, class).into_iter().flat_map(|(_, class)| {
            let functions = self.program.facts(class).into_iter().flat_map(|it| &it.functions);
            functions.filter_map(move |it| Some((it.symbol.as_deref()?, class)))
        });
        all.collect()
    }
}

/// The runtime's functions have no facts. Its destructors can stand in for a class's own.
fn is_runtime_method(symbol: &str) -> bool {
    ["_ZNSt", "_ZNKSt"].iter().any(|it| symbol.starts_with(it))
        && !["D0Ev", "D1Ev", "D2Ev"].iter().any(|it| symbol.ends_with(it))
}

/// A thunk's name is `_ZT`, its adjustments, each ending in `_`, and the function's name less `_Z`.
fn without_thunk(symbol: &str) -> String {
    let adjustments = if symbol.starts_with("_ZTc") { 2 } else { 1 };
    match symbol.strip_prefix("_ZT").and_then(|it| it.splitn(adjustments + 1, '_').last()) {
        Some(rest) => format!("_Z{rest}"),
        None => symbol.to_owned(),
    }
}
