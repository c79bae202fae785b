//! Replaces each call of a marker with the read that the plan chose.

use super::audit::Audit;
use super::blocks::Symbols;
use super::casts;
use super::shim::Shim;
use crate::llvm::{Builder, Memory, Module, Value};
use crate::standard;
use relvt_abi::marker::Marker;
use relvt_abi::plan::{Lowering, Plan, WordIndex};
use relvt_abi::program::{ClassId, Program};
use rustc_hash::FxHashSet;

pub const LOAD_RELATIVE: &str = "llvm.load.relative.i32";

/// The attribute that tells a slot's load from any other use of the intrinsic.
pub const SLOT_LOAD: &str = "relvt-slot";

/// Writes reads into one module.
pub struct Reader<'a, 'm> {
    pub module: Module<'m>,
    pub symbols: Symbols<'a, 'm>,
    pub address: casts::Address<'a, 'm>,
    pub shim: &'a Shim<'m>,
    pub has_records: bool,
    pub audit: Option<&'a Audit<'m>>,
    pub mapped: &'a FxHashSet<ClassId>,
}

impl<'m> Reader<'_, 'm> {
    /// Returns what writes this read at one site, given the marker's arguments there.
    pub fn prepare<'a>(
        &'a self,
        marker: &'a Marker<ClassId>,
        lowering: &'a Lowering,
    ) -> impl Fn(&Builder<'m>, Vec<Value<'m>>) -> Value<'m> + 'a {
        let resolve = move |builder: &Builder<'m>, vptr| {
            if marker.class().map_or(!self.mapped.is_empty(), |it| self.mapped.contains(&it)) {
                return builder.call(self.shim.function("relvt_mapped_table"), &[vptr]);
            }
            self.audit.map_or(vptr, |it| it.resolve(builder, vptr, marker.class()))
        };
        let helper = match (lowering, marker) {
            (Lowering::Cast(cast), _) => {
                Some(casts::define(self.module, cast, self.address, &resolve))
            }
            (Lowering::Either, _) => Some(self.shim.function(match marker {
                Marker::Member => "relvt_member",
                Marker::Top => "relvt_offset_to_top",
                _ if self.has_records => "relvt_typeid_or_make",
                _ => "relvt_typeid",
            })),
            _ => None,
        };
        move |builder, mut arguments| {
            match lowering {
                Lowering::Standard | Lowering::Resolved(_) | Lowering::Column(_) => {}
                Lowering::Cast(_) => arguments.truncate(1),
                _ => arguments[0] = resolve(builder, arguments[0]),
            }
            match (lowering, helper) {
                (_, Some(helper)) => builder.call(helper, &arguments),
                (Lowering::Direct(target), _) => (self.symbols)(*target),
                (Lowering::Relative(index), _) => load_relative(builder, arguments[0], *index),
                (Lowering::Resolved(entry), _) => load_resolved(builder, arguments[0], entry),
                (Lowering::Column(column), _) => load_from_column(builder, arguments[0], column),
                _ => standard::read(builder, marker, &arguments),
            }
        }
    }

    pub fn replace_calls(&self, program: &Program, plan: &Plan) {
        let mut writers = Vec::new();
        for (read, lowering) in program.reads.iter().zip(&plan.reads) {
            let write = self.prepare(&read.marker, lowering);
            let makes = self.has_records && read.marker == Marker::TypeInfo;
            for call in (self.symbols)(read.symbol).calls() {
                if *lowering != Lowering::Standard && (makes || self.audit.is_some()) {
                    writers.push(call.function());
                }
                call.give_way_to(write(&Builder::before(call), call.arguments()));
            }
        }
        allow_writes(writers);
    }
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

/// `entry` is an `OffsetEntry` of `runtime/resilient.cpp`.
fn load_resolved<'m>(builder: &Builder<'m>, vptr: Value<'m>, entry: &str) -> Value<'m> {
    let module = builder.module;
    let entry = module.declare_variable(entry, module.ptr().array(3));
    let [mask, offset] = [0, module.pointer_size()]
        .map(|at| builder.load_fixed(module.intptr(), module.address(entry, at)));
    builder.load(module.ptr(), builder.mask_and_add(vptr, mask, offset))
}

fn load_from_column<'m>(builder: &Builder<'m>, vptr: Value<'m>, column: &str) -> Value<'m> {
    let (module, ptr) = (builder.module, builder.module.ptr());
    let name = format!("llvm.load.relative.i{}", 8 * module.pointer_size());
    let intrinsic = module.declare(&name, ptr.function(&[ptr, module.intptr()]));
    let column = module.declare_variable(column, module.int(32).array(0));
    let target = builder.call(intrinsic, &[column, builder.times(builder.number_in(vptr), 4)]);
    target.set_memory(Memory::None);
    target
}

/// These functions were compiled in the belief that a marker only reads, and so were their callers.
pub fn allow_writes(mut pending: Vec<Value>) {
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
