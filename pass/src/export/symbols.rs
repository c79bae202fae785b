//! Lets the plan's modules replace an object's tables, and refer to what those point to.
//!
//! A table, VTT or type_info becomes weak, so that the plan's definition wins. It also loses the
//! promise that all definitions are equal. Then no backend reads the standard one, and ThinLTO finds
//! the functions of dead slots dead.

use crate::llvm::Linkage::*;
use crate::llvm::{GlobalValue, GlobalVariable, Ir};
use crate::mark::Object;
use itertools::Itertools;
use relvt_abi::digest;
use relvt_abi::program::{Linkage, Program, SymbolId};
use relvt_abi::symbols::{metadata::LABEL, only_once, promoted};
use rustc_hash::FxHashSet;

/// The runtime's classes never convert, and are better left where the optimiser can read them.
pub fn may_move(variable: GlobalVariable) -> bool {
    let name = variable.name();
    let class = ["_ZTV", "_ZTC", "_ZTT", "_ZTI"].iter().find_map(|it| name.strip_prefix(it));
    class
        .is_some_and(|class| !["St", "NSt", "N10__cxxabiv1"].iter().any(|it| class.starts_with(it)))
}

pub fn name_in_plan(global: GlobalValue, object: &Object) -> String {
    if global.is_local() { promoted(&global.name(), object.id) } else { global.name() }
}

/// Drops the copies that are there only for the optimiser, because the plan's definitions differ.
pub fn forget_copies(ir: Ir) {
    let copies =
        ir.variables().filter(|it| it.linkage() == LLVMAvailableExternallyLinkage && may_move(*it));
    copies.for_each(|it| it.set_initializer(None));
}

/// For an object of full LTO, in case the link has thin ones too.
pub fn allow_plan_to_define_tables(ir: Ir) {
    let tables = ir.variables().filter(|&it| may_move(it) && !ir.attachments(it, LABEL).is_empty());
    tables
        .filter(|it| it.is_defined() && it.linkage() == LLVMExternalLinkage)
        .for_each(|it| it.set_linkage(LLVMWeakODRLinkage));
}

/// `start`, and the functions, type_info objects and names that it leads to.
fn reached_from<'m>(start: GlobalVariable<'m>) -> Vec<GlobalValue<'m>> {
    let (mut seen, mut found, mut pending) =
        (FxHashSet::default(), Vec::new(), vec![start.value()]);
    while let Some(next) = pending.pop() {
        if seen.insert(next) {
            found.extend(next.as_global());
            let is_leaf = next.as_global().is_some() && next.as_variable().is_none();
            pending.extend(next.operands().into_iter().filter(|_| !is_leaf));
        }
    }
    found
}

/// Also gives the program's symbols the names that the plan is to use.
pub fn open(ir: Ir, program: &mut Program, object: &Object) {
    let starts = ir.variables().filter(|it| it.is_defined() && may_move(*it));
    let reached: FxHashSet<GlobalValue> = starts.flat_map(reached_from).collect();

    let is_local = |id: SymbolId| program.symbols[id].linkage == Linkage::Local;
    let is_held = program.held_references().any(|it| is_local(it.table))
        || program.vtts.iter().any(|it| is_local(it.symbol));
    // An object that defines no strong symbol can be in a link twice, and each copy needs its own
    // internal tables. So those stay internal, unless a constant points into one: then the plan must
    // replace it by name, and a second copy of the object is made an error.
    if is_held && !object.is_unique {
        ir.add_variable(&only_once(object.content_id), ir.int(8).zero())
            .set_hidden(LLVMExternalLinkage);
    }
    for symbol in &mut program.symbols {
        let Some(global) =
            ir.global(&symbol.name).filter(|it| reached.contains(it) && it.is_defined())
        else {
            continue;
        };
        let is_replaceable = global.as_variable().is_some_and(may_move);
        symbol.name = name_in_plan(global, object);
        if global.is_local() && is_replaceable && (is_held || object.is_unique) {
            global.set_name(&promoted(&global.name(), object.content_id));
            global.set_hidden(LLVMWeakAnyLinkage);
        } else if global.is_local() {
            ir.add_alias(&symbol.name, global.value_type(), *global).set_hidden(LLVMWeakODRLinkage);
            continue;
        } else if is_replaceable {
            symbol.omittable = global.can_be_omitted_from_symbol_table();
            global.set_linkage(if global.linkage() == LLVMLinkOnceODRLinkage {
                LLVMLinkOnceAnyLinkage
            } else {
                LLVMWeakAnyLinkage
            });
        }
        symbol.replaced_as = is_replaceable.then(|| global.name());
    }
}

/// In the code that a mixed link has for full LTO, gives the internal symbols of each table names
/// that both runs of lld agree on. `wanted` takes a symbol's name as it is, and as it would be.
pub fn promote_locals(ir: Ir, wanted: impl Fn(&str, &str) -> bool) -> Vec<String> {
    let (mut seen, mut names) = (FxHashSet::default(), Vec::new());
    let labelled =
        ir.variables().filter_map(|it| Some((ir.attachments(it, LABEL).pop()?.first_text()?, it)));
    for (label, table) in labelled.sorted_by_key(|(label, _)| *label) {
        for global in reached_from(table).into_iter().filter(|it| it.is_local() && seen.insert(*it))
        {
            // LLVM numbers the internal symbols of one name in the order that it meets them.
            let old = global.name();
            let stem = old
                .rsplit_once('.')
                .filter(|(_, end)| end.parse::<u32>().is_ok())
                .map_or(&*old, |(stem, _)| stem);
            let new = promoted(stem, digest([label.as_bytes()]));
            if wanted(&old, &new) {
                global.set_name(&new);
                names.push(new);
            }
        }
    }
    names
}
