//! Describes each global, and finds which refers to which.

use super::Reader;
use super::demand::let_out_by;
use crate::llvm::{Constant, Function, GlobalValue, Ir, Value, Visibility};
use llvm_sys::LLVMOpcode::LLVMSub;
use relvt_abi::marker::Marker;
use relvt_abi::program::{Linkage, Symbol, SymbolKind};

/// In IR instructions: about the most that the inliner takes at `-O2`.
const INLINABLE: usize = 40;

impl Reader<'_> {
    pub(super) fn symbols(&mut self) {
        self.program.symbols =
            self.globals.iter().map(|&global| describe(self.ir, global)).collect();
        for (id, &global) in
            self.globals.iter_enumerated().filter(|(_, it)| !it.name_starts_with("llvm."))
        {
            let is_type_info = global.name_starts_with("_ZTI");
            let mut pending = global.users();
            while let Some(user) = pending.pop() {
                // A cast's type_info objects are needed only as long as the cast stays standard.
                let cast = user
                    .as_call()
                    .filter(|it| is_type_info && it.arguments().first() != Some(&global.value()));
                let cast =
                    cast.map(|it| it.callee()).filter(|it| Marker::parse(&it.name()).is_some());
                let function = || user.as_instruction().map(|it| *it.function());
                let Some(owner) = cast.unwrap_or(user).as_global().or_else(function) else {
                    pending.extend(user.users());
                    continue;
                };
                let is_alias = owner.as_variable().is_none() && owner.as_function().is_none();
                let symbol = &mut self.program.symbols[id];
                symbol.can_wait &=
                    symbol.is_function() || (!is_alias && let_out_by(user).is_none());
                let refers_to = &mut self.program.symbols[self.ids[&owner]].refers_to;
                if refers_to.last() != Some(&id) {
                    refers_to.push(id);
                }
            }
        }
    }
}

fn describe<'m>(ir: Ir<'m>, global: GlobalValue<'m>) -> Symbol {
    let linkage = match global.visibility() {
        _ if !global.is_defined() => Linkage::Outside,
        _ if global.is_local() => Linkage::Local,
        Visibility::LLVMHiddenVisibility => Linkage::Hidden,
        _ => Linkage::Exported,
    };
    let kind = global.as_variable().map(|it| it.initializer()).map(|value| SymbolKind::Data {
        bytes: value.map_or(0, |it| ir.size_of(it.ty())),
        pointers: value.map_or(0, count_pointers),
    });
    // Clang says of each virtual function that nothing compares its address.
    let body = body_of(global).filter(|_| global.has_unnamed_addr());
    Symbol {
        name: global.name(),
        kind: kind.unwrap_or(SymbolKind::Function),
        linkage,
        binds_locally: global.is_dso_local(),
        root: matches!(linkage, Linkage::Hidden | Linkage::Exported) || stays_by_itself(global),
        can_wait: global.as_ifunc().is_none(),
        signature: body.map(|it| it.value_type().structure()),
        is_small: body.is_some_and(|it| {
            !it.has_attribute("noinline") && it.instructions().len() <= INLINABLE
        }),
        ..Symbol::default()
    }
}

/// A declaration is of no use: it has a made-up type where a parameter's class is incomplete.
fn body_of(global: GlobalValue) -> Option<Function> {
    let aliased =
        || global.operands().first().filter(|_| global.as_variable().is_none())?.as_function();
    global.as_function().or_else(aliased).filter(|it| !it.is_declaration())
}

/// LLVM's own lists stay, and data in a named section can be found through the section's bounds.
pub fn stays_by_itself(global: GlobalValue) -> bool {
    let variable = global.as_variable().filter(|it| !it.is_declaration());
    variable.is_some_and(|it| it.has_section() || it.name_starts_with("llvm."))
}

pub(super) fn count_pointers(constant: Constant) -> u64 {
    match constant.as_global() {
        Some(_) => 1,
        None if constant.opcode() == Some(LLVMSub) => 0,
        None => {
            constant.operands().into_iter().filter_map(Value::as_constant).map(count_pointers).sum()
        }
    }
}
