//! Reads the facts that marking stored in each object.

use crate::llvm::{Metadata, Module};
use crate::mark::UNITS;
use relvt_abi::facts::Class;
use relvt_abi::program::Program;
use relvt_abi::wire;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;

pub fn read(module: Module, program: &mut Program) {
    // Most classes are the same string in every object that has them.
    let mut known: FxHashMap<Metadata, Class> = FxHashMap::default();
    for tuple in module.named_metadata(UNITS) {
        let elements = tuple.elements();
        let first = elements.first().and_then(|it| it.text()).unwrap_or_default();
        let id = program.units.next_idx();
        let mut read = || {
            let unit = wire::decode_unit(first)?;
            for &text in &elements[1..] {
                let class = match known.entry(text) {
                    Entry::Occupied(it) => it.into_mut(),
                    Entry::Vacant(it) => {
                        it.insert(wire::decode_class(text.text().unwrap_or_default())?)
                    }
                };
                program.define(class, [id]);
            }
            Ok(unit)
        };
        let unit = read().unwrap_or_else(|error| wire::unreadable_unit(first, &error));
        program.units.push(unit);
    }
}
