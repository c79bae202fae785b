//! Reads the merged module into a [`Program`]. It changes nothing that a program could notice.

mod symbols;
mod tables;
mod type_infos;
mod units;

pub use symbols::stays_by_itself;
pub use tables::TableUses;

use crate::llvm::{Module, Value};
use crate::mark::{TYPE_TESTS, class_of_type_id};
use index_vec::IndexVec;
use relvt_abi::marker::Marker;
use relvt_abi::program::{Doubt, Linkage, Program, Read, SymbolId};
use relvt_abi::verdict::Reason;
use rustc_hash::FxHashMap;

/// Leads from a [`Program`] back to the IR.
pub struct Handles<'m> {
    pub symbols: IndexVec<SymbolId, Value<'m>>,
    ids: FxHashMap<Value<'m>, SymbolId>,
    pub table_uses: TableUses<'m>,
}

impl<'m> Handles<'m> {
    /// Whether the global was there when the module was read.
    pub fn knows(&self, global: Value<'m>) -> bool {
        self.ids.contains_key(&global)
    }
}

pub fn run(module: Module) -> (Program, Handles) {
    let mut program = Program::new(module.pointer_size());
    let symbols: IndexVec<SymbolId, Value> = module.globals().collect();
    let ids = symbols.iter_enumerated().map(|(id, &global)| (global, id)).collect();
    let mut handles = Handles { symbols, ids, table_uses: TableUses::default() };
    units::read(module, &mut program);
    symbols::read(module, &handles, &mut program);
    handles.table_uses = tables::read(module, &handles, &mut program);
    type_infos::read(module, &handles, &mut program);
    read_markers(&handles, &mut program);
    doubt_type_tests(module, &handles, &mut program);
    (program, handles)
}

fn read_markers(handles: &Handles, program: &mut Program) {
    for (symbol, &function) in handles.symbols.iter_enumerated() {
        let name = &program.symbols[symbol].name;
        let Some(marker) = Marker::parse(name) else {
            let doubt = Doubt { class: None, reason: Reason::NotUnderstood, symbol };
            program.doubts.extend(Marker::resembles(name).then_some(doubt));
            continue;
        };
        let marker = marker.map(|name| program.add_class(name));
        let (class, sites) = (marker.class(), function.calls().len());
        if sites != function.users().len() {
            program.doubts.push(Doubt { class, reason: Reason::NotUnderstood, symbol });
        }
        // Native code that was made from marked bitcode has the marker too.
        if class.is_some() && program.symbols[symbol].linkage != Linkage::Local {
            program.doubts.push(Doubt { class, reason: Reason::NamedOutside, symbol });
        }
        program.reads.push(Read { symbol, marker, sites: sites as u64 });
    }
}

/// A type test that is still there belongs to a call that was not marked.
fn doubt_type_tests(module: Module, handles: &Handles, program: &mut Program) {
    let checked_loads = ["llvm.type.checked.load", "llvm.type.checked.load.relative"];
    let intrinsics = TYPE_TESTS.iter().chain(&checked_loads).filter_map(|it| module.function(it));
    for test in intrinsics.flat_map(Value::calls) {
        let type_id = test.arguments().last().and_then(|it| it.as_metadata().text());
        if let Some(class) =
            type_id.and_then(class_of_type_id).and_then(|it| program.find_class(&it))
        {
            let symbol = handles.ids[&test.function()];
            program.doubts.push(Doubt { class: Some(class), reason: Reason::NamedOutside, symbol });
        }
    }
}
