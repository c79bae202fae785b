//! Chooses the type_info objects that are made on first use.
//!
//! One that only tables lead to needs no relocation until `typeid` asks for it. The shim then fills
//! in zeroed storage from a read-only record, and does the same for its bases. Code that names,
//! throws or catches a type has the address of the standard object, which therefore stays.

use crate::program::{Linkage, Program, SymbolId};
use index_vec::IndexVec;

/// Whether a record can describe it. Each base must be at a fixed distance, made or not.
pub(super) fn is_makeable(program: &Program, type_info: SymbolId) -> bool {
    let symbols = &program.symbols;
    let is_local = |it: SymbolId| symbols[it].linkage == Linkage::Local;
    let is_near =
        |it: SymbolId| symbols[it].binds_locally && symbols[it].linkage != Linkage::Outside;
    let contents = program.type_infos.get(&type_info);
    contents
        .is_some_and(|it| is_local(type_info) && is_local(it.name) && it.bases.iter().all(is_near))
}

/// `wanted`, and the bases that are reached through those that are `made`.
pub(super) fn with_bases(
    program: &Program,
    wanted: &[SymbolId],
    made: impl Fn(SymbolId) -> bool,
) -> Vec<SymbolId> {
    let mut seen: IndexVec<SymbolId, bool> = program.symbols.iter().map(|_| false).collect();
    let (mut pending, mut found) = (wanted.to_vec(), Vec::new());
    while let Some(type_info) = pending.pop() {
        if !std::mem::replace(&mut seen[type_info], true) {
            found.push(type_info);
            if made(type_info) {
                pending.extend(program.type_infos[&type_info].bases.iter());
            }
        }
    }
    found
}
