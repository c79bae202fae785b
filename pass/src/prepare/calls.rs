//! Readies each virtual call for the form that suits how often it runs.
//!
//! A hot call gets guards: a direct call of each likely target, chosen by comparing the vptr. A cold
//! call can go through a stub, which loads the vptr again from `this`. That is sound because Clang
//! loads it just before each call, and the optimiser keeps the memory that an unknown callee could read.

use super::{Heat, ask};
use crate::llvm::{Builder, Call, Function, Ir};
use crate::standard;
use itertools::Itertools;
use llvm_sys::LLVMTypeKind::LLVMStructTypeKind;
use relvt_abi::dispatch::{Processor, Site};
use relvt_abi::marker::{Marker, Query};

/// LLVM's own threshold for a call that it knows to be cold.
const COLD_INLINE_THRESHOLD: &str = "45";

/// The starts of the string attributes that do not change which registers a call keeps.
const HARMLESS: &str = "no-builtin relvt- function-inline- inline-remark trap-func-name alloc-family \
                        branch- guarded-control-stack sign-return-address";
const IN_SPECIAL_PLACE: &str = "inreg nest inalloca preallocated swiftself swifterror swiftasync";

pub fn slot_markers<'m>(ir: Ir<'m>) -> Vec<(Function<'m>, Marker)> {
    let slots = standard::markers(ir).into_iter().filter_map(|(function, query)| match query {
        Query::Read(read @ Marker::Slot(..)) => Some((function, read)),
        _ => None,
    });
    slots.collect()
}

/// The calls of the functions that a slot's marker gives.
pub fn virtual_calls(marker: Function) -> Vec<Call> {
    marker.calls().into_iter().flat_map(|it| it.calls()).unique().collect()
}

/// Should a cold call become direct, it is inlined only where that adds little code.
pub fn limit_inlining<'m>(call: Call<'m>, heat: &mut Heat<'m>) {
    // A function that is optimised for size has a lower threshold already.
    if !["optsize", "minsize"].iter().any(|it| call.function().has_attribute(it))
        && !heat.is_hot(call)
    {
        call.set_text_attribute("function-inline-threshold", COLD_INLINE_THRESHOLD);
    }
}

pub fn guard<'m>(ir: Ir<'m>, call: Call<'m>, read: &Marker, rounds: usize) {
    let vptr = call.callee().operands()[0];
    // Where a profile has counted a call's targets, LLVM promotes the likely ones itself.
    for round in (0..rounds).filter(|_| ir.tag(*call, "prof").is_none()) {
        let builder = Builder::before(ir, *call);
        let result = ask(&builder, &Query::Guard { read: read.clone(), round }, &[vptr]);
        call.version(ir, builder.extract_value(result, 0), builder.extract_value(result, 1));
    }
}

/// Gives each load of the slot that a stub could stand for a marker that says so.
pub fn mark_stub_calls<'m>(ir: Ir<'m>, loads: Vec<(Call<'m>, Site)>, read: &Marker) {
    for (load, site) in loads {
        let query = Query::Call { read: read.clone(), site };
        ir.replace(*load, ask(&Builder::before(ir, *load), &query, &load.arguments()));
    }
}

/// What the calls of the function that `load` gives have in common, if a stub can stand for it in
/// them all. Once it is loaded for some other use, calling it is the shortest form.
pub fn judge_load<'m>(
    ir: Ir<'m>,
    processor: Processor,
    load: Call<'m>,
    heat: &mut Heat<'m>,
) -> Option<Site> {
    let calls: Vec<Call> =
        load.users().into_iter().map(|it| it.as_call()).collect::<Option<_>>()?;
    let suits = |call: &Call<'m>| {
        call.callee() == load.value()
            && !call.arguments().contains(&load.value())
            && keeps_the_usual_convention(*call)
            // A callee that is declared not to read memory lets the optimiser drop the vptr's store.
            && !call.has_attribute("memory")
            && (!processor.passes_result_first() || returns_in_registers(ir, *call))
    };
    calls.iter().all(suits).then_some(())?;
    let after_result =
        calls.iter().map(|it| it.argument_has(0, "sret") && processor.passes_result_first());
    let is_for_debugging =
        ["optnone", "optdebug"].iter().any(|it| load.function().has_attribute(it));
    let is_hot = is_for_debugging || calls.iter().any(|&it| heat.is_hot(it));
    Some(Site { after_result: { after_result }.all_equal_value().ok()?, is_hot })
}

/// A stub overwrites scratch registers, and ends in an ordinary indirect jump.
fn keeps_the_usual_convention(call: Call) -> bool {
    let is_special =
        |at: u32| IN_SPECIAL_PLACE.split_whitespace().any(|it| call.argument_has(at, it));
    call.is_ordinary()
        && call
            .text_attribute_names()
            .iter()
            .all(|name| HARMLESS.split_whitespace().any(|it| name.starts_with(it)))
        && !["nocf_check", "returns_twice"].iter().any(|it| call.has_attribute(it))
        && !(0..).take(call.arguments().len()).any(is_special)
}

/// The code generator returns what does not fit registers through a first argument of its own.
fn returns_in_registers<'m>(ir: Ir<'m>, call: Call<'m>) -> bool {
    let (word, result, fields) = (u64::from(ir.pointer_size()), call.ty(), call.ty().subtypes());
    let is_pair = result.kind() == LLVMStructTypeKind
        && fields.len() <= 2
        && fields.iter().all(|&it| ir.size_of(it) <= word);
    is_pair || (fields.is_empty() && ir.size_of(result) <= 2 * word)
}
