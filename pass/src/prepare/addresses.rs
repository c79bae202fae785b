//! Has code ask markers for the addresses within vtables and VTTs that it would hold as constants.

use super::ask;
use crate::llvm::{Builder, Function, GlobalVariable, Instruction, Ir, Value};
use itertools::Itertools;
use llvm_sys::LLVMTailCallKind::LLVMTailCallKindNone;
use relvt_abi::marker::Query;
use rustc_hash::FxHashMap;

/// Each user of an address within `variable` that is no such address itself, and that offset.
fn uses<'m>(ir: Ir<'m>, variable: GlobalVariable<'m>) -> Vec<(Value<'m>, Value<'m>, i64)> {
    let (mut found, mut pending) = (Vec::new(), vec![(variable.value(), 0)]);
    while let Some((address, offset)) = pending.pop() {
        for user in address.users().into_iter().unique() {
            match ir.split_offset(user).filter(|_| user.as_constant().is_some()) {
                Some((_, step)) => pending.push((user, offset + step)),
                None => found.push((user, address, offset)),
            }
        }
    }
    found
}

/// The start of a function, so that what is written there is there for a `phi` too.
fn entry<'m>(ir: Ir<'m>, function: Function<'m>) -> Builder<'m> {
    Builder::before(ir, function.first_instruction())
}

/// `name` is what the plan calls the table.
pub fn mark_addresses<'m>(ir: Ir<'m>, table: GlobalVariable<'m>, name: &str) {
    let mut asked = FxHashMap::default();
    for (user, address, offset) in uses(ir, table) {
        let Some(user) = user.as_instruction() else { continue };
        let query = Query::Address { table: name.to_owned(), offset };
        let new = *asked
            .entry((user.function(), address))
            .or_insert_with(|| ask(&entry(ir, user.function()), &query, &[address]));
        user.replace_operand(address, new);
    }
}

/// Returns whether a use of the VTT is left that reads it as it is.
pub fn mark_vtts<'m>(ir: Ir<'m>, vtt: GlobalVariable<'m>, name: &str) -> bool {
    let (word, length) = (ir.pointer_size() as usize, vtt.value_type().array_length().unwrap_or(0));
    let entries_read = |user: Instruction<'m>, first: usize| match user.as_call() {
        // MemorySanitizer would not see the copy on the stack being written.
        _ if first >= length || user.function().has_attribute("sanitize_memory") => None,
        Some(call) => (!call.callee().name_starts_with("llvm.") && !call.is_must_tail())
            .then_some(length - first),
        None => user
            .is_load()
            .then(|| usize::try_from(ir.size_of(user.ty())).ok())?
            .map(|it| it.div_ceil(word)),
    };
    let marked = uses(ir, vtt).into_iter().map(|(user, address, offset)| {
        let (user, first) = (user.as_instruction()?, usize::try_from(offset).ok()? / word);
        // A load of several entries may run past the end of one base's piece.
        let count = entries_read(user, first).filter(|&it| it == 1 || !user.is_load())?;
        let buffer = entry(ir, user.function()).alloca(ir.ptr().array(count));
        let query = Query::Vtt { vtt: name.to_owned(), first, count };
        user.replace_operand(address, ask(&Builder::before(ir, user), &query, &[buffer, address]));
        user.as_call().inspect(|it| it.set_tail_call_kind(LLVMTailCallKindNone));
        Some(())
    });
    marked.filter(Option::is_none).count() > 0
}
