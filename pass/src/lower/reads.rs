//! Replaces each call of a marker with the read that the plan chose.

use super::audit::Audit;
use super::blocks::Blocks;
use super::shim::Shim;
use super::{Context, casts};
use crate::llvm::{Builder, Memory, Value};
use crate::standard;
use relvt_abi::marker::Marker;
use relvt_abi::plan::{Lowering, WordIndex};
use rustc_hash::FxHashSet;

pub const LOAD_RELATIVE: &str = "llvm.load.relative.i32";

/// The attribute that tells a slot's load from any other use of the intrinsic.
pub const SLOT_LOAD: &str = "relvt-slot";

pub fn lower<'m>(
    context: Context<'_, 'm>,
    blocks: &Blocks<'m>,
    shim: &Shim<'m>,
    audit: Option<&Audit<'m>>,
) {
    let Context { module, program, handles, plan } = context;
    let mut writers = Vec::new();
    for (read, lowering) in program.reads.iter().zip(&plan.reads) {
        let class = read.marker.class();
        let resolve =
            |builder: &Builder<'m>, vptr| audit.map_or(vptr, |it| it.resolve(builder, vptr, class));
        let helper = match (lowering, &read.marker) {
            (Lowering::Cast(cast), _) => Some(casts::define(module, cast, blocks, &resolve)),
            (Lowering::Either, Marker::Member) => Some(shim.function("relvt_member")),
            (Lowering::Either, Marker::Top) => Some(shim.function("relvt_offset_to_top")),
            (Lowering::Either, _) if blocks.has_records => {
                Some(shim.function("relvt_typeid_or_make"))
            }
            (Lowering::Either, _) => Some(shim.function("relvt_typeid")),
            _ => None,
        };
        let makes = blocks.has_records && read.marker == Marker::TypeInfo;
        for call in handles.symbols[read.symbol].calls() {
            let builder = Builder::before(call);
            let mut arguments = call.arguments();
            match lowering {
                Lowering::Standard => {}
                Lowering::Cast(_) => arguments.truncate(1),
                _ => arguments[0] = resolve(&builder, arguments[0]),
            }
            if *lowering != Lowering::Standard && (makes || audit.is_some()) {
                writers.push(call.function());
            }
            call.give_way_to(match (lowering, helper) {
                (_, Some(helper)) => builder.call(helper, &arguments),
                (Lowering::Direct(target), _) => handles.symbols[*target],
                (Lowering::Relative(index), _) => load_relative(&builder, arguments[0], *index),
                _ => standard::read(&builder, &read.marker, &arguments),
            });
        }
    }
    allow_writes(writers);
}

/// The optimiser can still see through this once the vptr is a constant.
pub fn load_relative<'m>(builder: &Builder<'m>, vptr: Value<'m>, index: WordIndex) -> Value<'m> {
    let (ptr, word) = (builder.module.ptr(), builder.module.int(32));
    let intrinsic = builder.module.declare(LOAD_RELATIVE, ptr.function(&[ptr, word]));
    let target = builder.call(intrinsic, &[vptr, word.constant(index.byte_offset())]);
    target.set_memory(Memory::None); // Tables are constant.
    target.add_text_attribute(SLOT_LOAD, "");
    target
}

/// These functions were compiled in the belief that a marker only reads, and so were their callers.
fn allow_writes(mut pending: Vec<Value>) {
    let mut seen = FxHashSet::default();
    let forget =
        |it: Value| ["memory", "nosync", "speculatable"].map(|name| it.remove_attribute(name));
    while let Some(function) = pending.pop() {
        if !seen.insert(function) {
            continue;
        }
        if function.is_function() {
            forget(function);
        }
        pending.extend(function.users().into_iter().filter(|it| it.is_alias()));
        for call in function.calls() {
            forget(call);
            pending.push(call.function());
        }
    }
}
