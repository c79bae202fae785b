//! Has code ask markers for the addresses within vtables and VTTs that it would hold as constants.

use super::ask;
use crate::llvm::{Builder, Function, GlobalVariable, Ir, Value};
use itertools::Itertools;
use llvm_sys::LLVMTailCallKind::LLVMTailCallKindNone;
use relvt_abi::marker::Query;
use rustc_hash::FxHashMap;
use std::ops::Range;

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

/// The entries that a use `at` bytes into a VTT can read, if a copy of them serves it as well.
fn served<'m>(ir: Ir<'m>, vtt: GlobalVariable, user: Value<'m>, at: i64) -> Option<Range<usize>> {
    let (user, word) = (user.as_instruction()?, ir.pointer_size() as usize);
    let whole = |bytes: usize| bytes.is_multiple_of(word).then_some(bytes / word);
    let (first, length) = (whole(at.try_into().ok()?)?, vtt.value_type().array_length()?);
    let end = match user.as_call() {
        Some(it) if !it.callee().name_starts_with("llvm.") && !it.is_must_tail() => length,
        None if user.is_load() => first + whole(ir.size_of(user.ty()).try_into().ok()?)?,
        _ => return None,
    };
    // MemorySanitizer would not see the copy on the stack being written.
    let is_watched = user.function().has_attribute("sanitize_memory");
    (first < end && end <= length && !is_watched).then_some(first..end)
}

/// Whether `mark_vtts` leaves a use that reads the VTT as it is.
pub fn has_other_uses<'m>(ir: Ir<'m>, vtt: GlobalVariable<'m>) -> bool {
    uses(ir, vtt).into_iter().any(|(user, _, at)| served(ir, vtt, user, at).is_none())
}

pub fn mark_vtts<'m>(ir: Ir<'m>, vtt: GlobalVariable<'m>, name: &str) {
    for (user, address, offset) in uses(ir, vtt) {
        let read = user.as_instruction().zip(served(ir, vtt, user, offset));
        let Some((user, entries)) = read else { continue };
        let (start, here) = (entry(ir, user.function()), Builder::before(ir, user));
        let copy = |first, count, address| {
            let query = Query::Vtt { vtt: name.to_owned(), first, count };
            ask(&here, &query, &[start.alloca(ir.ptr().array(count)), address])
        };
        if !user.is_load() || entries.len() == 1 {
            user.replace_operand(address, copy(entries.start, entries.len(), address));
            user.as_call().inspect(|it| it.set_tail_call_kind(LLVMTailCallKindNone));
            continue;
        }
        // A vector load may run past the end of one base's piece, where a copy stops.
        let all = start.alloca(user.ty());
        for (index, at) in entries.zip((0..).step_by(ir.pointer_size() as usize)) {
            let one = here.load(ir.ptr(), copy(index, 1, here.offset_by(address, at)));
            here.store(one.value(), here.offset_by(all, at));
        }
        ir.replace(user, here.load(user.ty(), all).value());
    }
}
