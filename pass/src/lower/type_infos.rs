//! Writes the records from which the shim makes a type_info on first use. `runtime/type_info.cpp`
//! describes them.

use super::blocks::Symbols;
use crate::llvm::{Module, Value};
use itertools::Itertools;
use relvt_abi::plan::Plan;
use relvt_abi::program::{Bases, Program, SymbolId};
use rustc_hash::FxHashMap;

/// For each type_info that is made: an odd address, one byte into its record.
pub fn write<'m>(
    module: Module<'m>,
    program: &Program,
    plan: &Plan,
    symbols: Symbols<'_, 'm>,
) -> FxHashMap<SymbolId, Value<'m>> {
    let word = module.int(32);
    let made = || plan.live.made.iter().map(|id| (*id, &program.type_infos[id]));
    let records = made().map(|(id, it)| {
        let length = match &it.bases {
            Bases::None => 2,
            Bases::Single(_) => 3,
            Bases::Several { bases, .. } => 4 + 2 * bases.len(),
        };
        (id, module.add_variable("relvt.type_info_record", word.array(length), 4))
    });
    let records: FxHashMap<SymbolId, Value> = records.collect();
    let tagged: FxHashMap<SymbolId, Value> =
        records.iter().map(|(&id, &it)| (id, module.address(it, 1))).collect();

    for (id, type_info) in made() {
        let record = records[&id];
        let to =
            |it| module.distance(record, tagged.get(&it).copied().unwrap_or_else(|| symbols(it)));
        let (kind, rest) = match &type_info.bases {
            Bases::None => (0, Vec::new()),
            Bases::Single(base) => (1, vec![to(*base)]),
            Bases::Several { flags, bases } => {
                let each = bases.iter().flat_map(|&(base, place)| [to(base), word.constant(place)]);
                (
                    2,
                    [word.constant(*flags), word.constant(bases.len())]
                        .into_iter()
                        .chain(each)
                        .collect(),
                )
            }
        };
        let bytes =
            module.int(8).array(usize::try_from(program.symbols[id].bytes()).expect("it is small"));
        let storage = module.add_variable("relvt.type_info", bytes, module.pointer_size());
        // The large code model would put it in `.lbss`, which can be out of a distance's reach.
        storage.set_section(".bss.relvt");
        let head = [module.distance(record, module.address(storage, kind)), to(type_info.name)];
        record.set_constant(word.constant_array(&head.into_iter().chain(rest).collect_vec()));
    }
    tagged
}
