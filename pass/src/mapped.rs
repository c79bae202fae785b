//! Writes the columns of mapped classes, and the schema's identity.
//!
//! A column has a 32-bit distance, from its own start, for each class number.

use crate::decide::Decisions;
use crate::llvm::{Linkage, Module, Value};
use crate::lower::{Stops, Symbols, trap_thunk};
use itertools::Itertools;
use relvt_abi::mapped::Entry;
use relvt_abi::plan::Place;
use rustc_hash::FxHashMap;

/// `runtime/tables.cpp` reads these two.
const TABLES: &str = "relvt_mapped_tables";
const STOPS: &str = "relvt_mapped_stops";
/// `relvt/mapped.h` reads this one.
const IDENTITY: &str = "relvt_mapped_schema";

/// Returns what it defined, which is internal so far.
pub fn write<'m>(
    module: Module<'m>,
    decisions: &Decisions,
    symbols: Symbols<'_, 'm>,
    address: &dyn Fn(Place) -> Value<'m>,
) -> Vec<Value<'m>> {
    let Decisions { program, plan, numbering: Some(numbering), .. } = decisions else {
        return Vec::new();
    };
    let stops = Stops::new(module);
    let no_class = stops.function("a virtual call on mapped memory that holds no object", "", "\n");
    let absent = numbering.entries.iter().map(|entry| match entry {
        Entry::Absent(name) => Some(stops.function(
            "an object of class '",
            name,
            "' is in the schema, but not in this program\n\
             >>> link the file that has its key function\n",
        )),
        Entry::Part(_) => None,
    });
    let absent = absent.collect_vec();
    let column = |name: &str,
                  zeroth: Option<Value<'m>>,
                  rest: &mut dyn Iterator<Item = Option<Value<'m>>>| {
        let word = module.int(32);
        let global = module.add_variable("", word.array(1 + absent.len()), 4);
        let words = [zeroth]
            .into_iter()
            .chain(rest)
            .map(|it| it.map_or(word.zero(), |it| module.distance(global, it)));
        global.set_constant(word.constant_array(&words.collect_vec()));
        module.replace_symbol(name, global);
        global
    };

    let mut defined = Vec::new();
    let mut traps = FxHashMap::default();
    for planned in &numbering.columns {
        let mut functions =
            planned.targets.iter().zip(&absent).map(|(target, stop)| match *target {
                Some(id) if program.symbols[id].is_trap() => {
                    Some(*traps.entry(id).or_insert_with(|| trap_thunk(symbols(id))))
                }
                Some(id) => Some(symbols(id)),
                None => stop.or(Some(no_class)),
            });
        defined.push(column(&planned.symbol, Some(no_class), &mut functions));
    }
    let mut tables = numbering.entries.iter().map(|entry| match entry {
        Entry::Part(id) => plan.places[*id].map(address),
        Entry::Absent(_) => None,
    });
    defined.push(column(TABLES, None, &mut tables));
    defined.push(column(STOPS, Some(no_class), &mut absent.iter().copied()));

    let long = module.int(64);
    let digests = numbering.digests.iter().map(|it| long.constant(it.cast_signed()));
    let identity = [long.constant(absent.len())].into_iter().chain(digests).collect_vec();
    let identity = module.add_constant("", long.constant_array(&identity), 8);
    // lld has seen this name, and wants a definition of it.
    identity.share(Linkage::External);
    module.replace_symbol(IDENTITY, identity);
    defined
}
