//! Reads a module into a [`Program`]: the merged module of a full-LTO link, or one ThinLTO object.
//! It changes nothing.

mod checks;
pub mod demand;
mod symbols;
mod tables;
mod type_infos;
mod units;

pub use symbols::stays_by_itself;

use crate::llvm::{GlobalValue, Ir, Module};
use index_vec::IndexVec;
use relvt_abi::dispatch::Processor;
use relvt_abi::marker::Marker;
use relvt_abi::program::{Linkage, Program, Read, ReferenceKind, SymbolId};
use relvt_abi::verdict::Reason;
use rustc_hash::FxHashMap;

struct Reader<'m> {
    ir: Ir<'m>,
    globals: IndexVec<SymbolId, GlobalValue<'m>>,
    ids: FxHashMap<GlobalValue<'m>, SymbolId>,
    program: Program,
}

/// `in_constants` is the kind of a reference to a table from a constant.
pub fn run(module: &mut Module, in_constants: ReferenceKind) -> Program {
    module.remove_dead_constants();
    module.edit(|ir| {
        let globals: IndexVec<SymbolId, _> = ir.globals().collect();
        let ids = globals.iter_enumerated().map(|(id, &global)| (global, id)).collect();
        let mut reader = Reader { ir, globals, ids, program: Program::new(ir.pointer_size()) };
        reader.program.largest_page = Processor::largest_page(&ir.triple());
        units::read(ir, &mut reader.program);
        reader.symbols();
        reader.tables(in_constants);
        reader.type_infos();
        reader.markers();
        reader.type_tests();
        reader.program
    })
}

impl Reader<'_> {
    fn markers(&mut self) {
        let program = &mut self.program;
        for (symbol, function) in self.globals.iter_enumerated() {
            let (name, linkage) = (&program.symbols[symbol].name, program.symbols[symbol].linkage);
            let Some(marker) = Marker::parse(name) else {
                Marker::resembles(name).then(|| program.doubt(None, Reason::NotUnderstood, symbol));
                continue;
            };
            let marker = marker.map(|name| program.add_class(name));
            let (class, sites) = (marker.class(), function.calls().len());
            if sites != function.users().len() {
                program.doubt(class, Reason::NotUnderstood, symbol);
            }
            // Native code that was made from marked bitcode has the marker too.
            if class.is_some() && linkage != Linkage::Local {
                program.doubt(class, Reason::NamedOutside, symbol);
            }
            program.reads.push(Read { symbol, marker, sites: sites as u64 });
        }
    }
}
