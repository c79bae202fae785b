//! Describes each global, and finds which refers to which.

use super::Handles;
use crate::llvm::{Module, Value};
use relvt_abi::marker::CAST_PREFIX;
use relvt_abi::program::{Linkage, Program, Symbol, SymbolKind};

pub fn read<'m>(module: Module<'m>, handles: &Handles<'m>, program: &mut Program) {
    program.symbols = handles.symbols.iter().map(|&global| describe(module, global)).collect();
    for (id, &global) in handles.symbols.iter_enumerated() {
        if global.name_starts_with("llvm.") {
            continue;
        }
        global.remove_dead_users();
        let is_type_info = global.name_starts_with("_ZTI");
        let mut pending = global.users();
        while let Some(user) = pending.pop() {
            let owner = if user.is_instruction() {
                // A cast's type_info objects are needed only as long as the cast stays standard.
                let is_cast =
                    |it: &Value| it.name_starts_with(CAST_PREFIX) && user.operand(0) != global;
                let cast = is_type_info.then(|| user.callee().filter(is_cast)).flatten();
                cast.unwrap_or_else(|| user.function())
            } else if user.is_global() {
                user
            } else {
                pending.extend(user.users());
                continue;
            };
            let refers_to = &mut program.symbols[handles.ids[&owner]].refers_to;
            if refers_to.last() != Some(&id) {
                refers_to.push(id);
            }
        }
    }
}

fn describe<'m>(module: Module<'m>, global: Value<'m>) -> Symbol {
    let linkage = if global.is_declaration() || global.is_copy() {
        Linkage::Outside
    } else if global.is_local() {
        Linkage::Local
    } else if global.is_hidden() {
        Linkage::Hidden
    } else {
        Linkage::Exported
    };
    let value = global.initializer();
    Symbol {
        name: global.name().into_owned(),
        linkage,
        binds_locally: global.binds_locally(),
        root: matches!(linkage, Linkage::Hidden | Linkage::Exported) || stays_by_itself(global),
        kind: match global.is_variable() {
            true => SymbolKind::Data {
                bytes: value.map_or(0, |it| module.size_of(it.ty())),
                pointers: value.map_or(0, count_pointers),
            },
            false => SymbolKind::Function,
        },
        ..Symbol::default()
    }
}

/// LLVM's own lists stay, and data in a named section can be found through the section's bounds.
pub fn stays_by_itself(global: Value) -> bool {
    global.initializer().is_some() && (global.has_section() || global.name_starts_with("llvm."))
}

fn count_pointers(constant: Value) -> u64 {
    if constant.is_global() {
        1
    } else if constant.is_difference() || !constant.is_constant() {
        0
    } else {
        constant.operands().map(count_pointers).sum()
    }
}
