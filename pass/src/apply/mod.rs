//! The few changes that need the program's own code, and that no marker can make.

pub mod checks;
pub mod demand;
mod stubs;

pub use stubs::route;

use crate::llvm::Linkage::*;
use crate::llvm::{GlobalValue, Ir, Module, Value, Visibility};
use crate::standard;
use itertools::Itertools;
use relvt_abi::emit::{Rewrite, RewriteBase};
use relvt_abi::marker::{Marker, Query};
use rustc_hash::{FxHashMap, FxHashSet};

/// Changes each constant address within a table that has moved.
pub fn rewrite(ir: Ir, rewrites: &[Rewrite]) {
    for (name, rewrites) in &rewrites.iter().chunk_by(|it| &it.table) {
        let Some(table) = ir.variable(name) else { continue };
        let moved: FxHashMap<i64, &Rewrite> = rewrites.map(|it| (it.offset, it)).collect();
        let new = |offset| {
            let Rewrite { new_base, new_offset, .. } = moved.get(&offset)?;
            let base = new_base.as_ref().map(|base| {
                let (RewriteBase::Data(name) | RewriteBase::Import(name)) = base;
                let global = ir.declare(name, ir.int(8).array(0));
                matches!(base, RewriteBase::Data(_))
                    .then(|| global.set_hidden(LLVMExternalLinkage));
                *global
            });
            Some(ir.address(base, *new_offset))
        };
        for user in table.users().into_iter().unique() {
            if let Some(instruction) = user.as_instruction() {
                new(0).inspect(|it| instruction.replace_operand(table.value(), it.value()));
            } else if let Some((old, new)) =
                user.as_constant().zip(ir.split_offset(user).and_then(|(_, it)| new(it)))
            {
                ir.replace_later(old, new);
            }
        }
    }
}

/// Links the plan's module into the merged one, and inlines its markers. The plan's definitions
/// replace the program's, and it can refer to what LTO has made internal.
pub fn absorb<'c>(
    module: &mut Module<'c>,
    mut plan: Module<'c>,
    may_write: impl Fn(&Marker) -> bool,
) {
    let shared = plan.edit(|ir| {
        let is_retained = |it: &GlobalValue| {
            it.users().iter().flat_map(|it| it.users()).any(|it| it.name() == "llvm.used")
        };
        let shared = ir.globals().filter(|it| !it.is_local() && !it.name_starts_with("llvm."));
        let only_in_link = |it: &GlobalValue| {
            it.visibility() == Visibility::LLVMHiddenVisibility && !is_retained(it)
        };
        shared
            .map(|it| (it.name(), it.is_defined(), it.is_defined() && only_in_link(&it)))
            .collect_vec()
    });
    let internal = module.edit(|ir| {
        let writers = standard::markers(ir)
            .into_iter()
            .filter(|(_, it)| matches!(it, Query::Read(read) if may_write(read)));
        allow_writes(writers.map(|(marker, _)| marker.value()).collect());
        let internal = shared.iter().filter(|(name, is_defined, only_in_link)| {
            let Some(own) = ir.global(name).filter(|it| !it.is_declaration()) else {
                return *only_in_link;
            };
            let was_local = own.is_local();
            if *is_defined {
                own.leave_comdat();
                own.set_linkage(LLVMWeakAnyLinkage);
            } else if was_local {
                own.set_linkage(LLVMExternalLinkage);
            }
            was_local
        });
        internal.map(|(name, ..)| name).collect_vec()
    });
    module.link(plan);
    module.edit(|ir| {
        internal
            .iter()
            .filter_map(|it| ir.global(it))
            .for_each(|it| it.set_linkage(LLVMInternalLinkage))
    });
    module.inline_calls(relvt_abi::symbols::INLINED);
}

/// These were compiled in the belief that a marker only reads, and so were their callers.
fn allow_writes<'m>(mut pending: Vec<Value<'m>>) {
    const PROMISES: [&str; 3] = ["memory", "nosync", "speculatable"];
    let mut seen = FxHashSet::default();
    while let Some(callee) = pending.pop() {
        if seen.insert(callee) {
            callee
                .as_function()
                .inspect(|it| PROMISES.iter().for_each(|name| it.remove_attribute(name)));
            let is_alias = |it: &Value| {
                it.as_global().is_some() && it.as_variable().is_none() && it.as_function().is_none()
            };
            pending.extend(callee.users().into_iter().filter(is_alias));
            for call in callee.calls() {
                PROMISES.iter().for_each(|name| call.remove_attribute(name));
                pending.push(call.function().value());
            }
        }
    }
}
