//! Defines the markers, for the program's code to inline.
//!
//! A marker names only what it needs, so a changed decision recompiles only those who import it.

use super::{Writer, casts};
use crate::llvm::{Builder, Function, Ir, Linkage, Memory, Predicate, Value};
use crate::standard::{self, guard_result};
use llvm_sys::LLVMOpcode::{LLVMAnd, LLVMMul, LLVMOr};
use relvt_abi::dispatch::Stub;
use relvt_abi::emit::{Address, Answer, Base, Condition, Lookup};
use relvt_abi::marker::Query;
use relvt_abi::plan::WordIndex;
use relvt_abi::program::SymbolId;
use relvt_abi::symbols::{self, For, shim};

pub const LOAD_RELATIVE: &str = "llvm.load.relative.i32";

/// The same read, of a slot that has 64 bits. It has a name of its own, so that the optimiser never
/// merges the two.
pub const LOAD_WIDE: &str = "llvm.load.relative.i64";

/// The attribute that tells a slot's load from any other use of that intrinsic.
pub const SLOT_LOAD: &str = "relvt-slot";

impl Writer<'_> {
    pub fn markers<'q>(&self, ir: Ir, queries: impl Iterator<Item = &'q Query>, linkage: Linkage) {
        for query in queries {
            let marker = ir.add_function(&query.symbol(), standard::function_type(ir, query));
            marker.set_hidden(linkage);
            standard::make_transparent(marker);
            self.body(&Builder::body(ir, marker), query, marker);
        }
    }

    fn body<'m>(&self, builder: &Builder<'m>, query: &Query, marker: Function<'m>) {
        let (ir, mut arguments, answer) =
            (builder.ir, marker.parameters(), self.oracle.answer(query));
        let (first, result) = (arguments[0], marker.value_type().subtypes()[0]);
        let stub = Stub::serving(query, &answer, self.link.options.call_form())
            .filter(|it| self.stubs.contains(it));
        if let Some(stub) = stub {
            return builder.ret(declare_stub(ir, stub));
        }
        let value = match answer {
            Answer::Standard => standard::answer(builder, query, &arguments),
            Answer::Unreachable => {
                builder.call_named(ir.void(), "llvm.trap", &[]);
                return builder.unreachable();
            }
            Answer::Address(address) => *self.address(ir, &address),
            Answer::Direct(lookup, target) => {
                self.table_of(builder, &lookup, first);
                let is_cold = matches!(query, Query::Call { site, .. } if !site.is_hot);
                return self.with_target(builder, target, !is_cold, |it| builder.ret(it));
            }
            Answer::Guard { condition, target } => {
                return self.guard(builder, first, &condition, target);
            }
            Answer::Relative(lookup, index) => {
                let (table, offset) = (self.table_of(builder, &lookup, first), index.byte_offset());
                match self.oracle.is_wide(query) {
                    false => load_relative(builder, table, index),
                    true if self.sees_tables => {
                        load_slot(builder, LOAD_WIDE, table, *ir.int(64).integer(offset))
                    }
                    true => load_wide(builder, table, *ir.int(64).integer(offset)),
                }
            }
            Answer::Shim(lookup, name) => {
                arguments[0] = self.table_of(builder, &lookup, first);
                builder.call_named(result, &name, &arguments).value()
            }
            Answer::Cast(_, cast) if casts::is_search(cast) => {
                builder.call_named(result, &For::Search.of(&query.symbol()), &[first]).value()
            }
            Answer::Cast(lookup, cast) => return self.cast(builder, first, &lookup, cast),
            Answer::SharedCast(ids) => {
                arguments.splice(1..3, ids.map(|it| *ir.int(64).integer(it)));
                builder.call_named(result, shim::SHARED_CAST, &arguments).value()
            }
            Answer::Resolved(entry) => self.load_resolved(builder, first, entry),
            Answer::Column(column) => {
                let at =
                    builder.binary(LLVMMul, builder.pointer_cast(first), *ir.intptr().integer(4));
                let intrinsic = format!("llvm.load.relative.i{}", 8 * ir.pointer_size());
                let target =
                    builder.call_named(result, &intrinsic, &[*self.address(ir, &column), at]);
                target.set_memory(Memory::None);
                target.value()
            }
            Answer::Entries(entries) => {
                for (entry, at) in entries.iter().zip((0..).step_by(ir.pointer_size() as usize)) {
                    builder.store(*self.address(ir, entry), builder.offset_by(first, at));
                }
                first
            }
            Answer::Expand { stored, count } => {
                let arguments = [first, *self.address(ir, &stored), *ir.intptr().integer(count)];
                builder.call_named(ir.void(), shim::EXPAND_VTT, &arguments);
                first
            }
        };
        builder.ret(value);
    }

    /// The address point that a vptr stands for.
    pub(super) fn table_of<'m>(
        &self,
        builder: &Builder<'m>,
        lookup: &Lookup,
        vptr: Value<'m>,
    ) -> Value<'m> {
        let Lookup::Through(function, name) = lookup else { return vptr };
        let arguments =
            [vptr].into_iter().chain(name.iter().map(|it| *self.address(builder.ir, it)));
        builder.call_named(vptr.ty(), function, &Vec::from_iter(arguments)).value()
    }

    /// ThinLTO imports a function only for a call of it, so one that is `to_inline` gets a call that
    /// never runs.
    fn with_target<'m>(
        &self,
        builder: &Builder<'m>,
        target: SymbolId,
        to_inline: bool,
        rest: impl FnOnce(Value<'m>),
    ) {
        let (ir, target) = (builder.ir, *self.address(builder.ir, &Base::Near(target).into()));
        if !to_inline {
            return rest(target);
        }
        let never = || {
            builder.call(ir.void().function(&[], false), target, &[]);
            builder.unreachable();
        };
        builder.branch(*ir.int(1).zero(), never, || rest(target));
    }

    fn guard<'m>(
        &self,
        builder: &Builder<'m>,
        vptr: Value<'m>,
        condition: &Condition,
        target: SymbolId,
    ) {
        let ir = builder.ir;
        self.with_target(builder, target, true, |target| {
            let answer = |holds| {
                builder.ret(*guard_result(ir, holds, target.as_constant().expect("it is a symbol")))
            };
            let holds = match condition {
                Condition::Always => return answer(true),
                Condition::IsOneOf(points) => {
                    let is =
                        |it| builder.compare(vptr, Predicate::LLVMIntEQ, *self.address(ir, it));
                    let any = points.iter().map(is).reduce(|a, b| builder.binary(LLVMOr, a, b));
                    any.expect("a tested target has a table")
                }
                Condition::HasFlag(offset) => {
                    let flag = builder.load(ir.int(8), builder.offset_by(vptr, *offset));
                    ir.set_tag(flag, "invariant.load", true);
                    builder.compare(*flag, Predicate::LLVMIntNE, *ir.int(8).zero())
                }
            };
            builder.branch(holds, || answer(true), || answer(false));
        });
    }

    /// `entry` is an `OffsetEntry` of `runtime/resilient.cpp`.
    fn load_resolved<'m>(
        &self,
        builder: &Builder<'m>,
        vptr: Value<'m>,
        entry: Address,
    ) -> Value<'m> {
        let ir = builder.ir;
        let [mask, offset] = [0, ir.pointer_size()].map(|at| {
            let load = builder.load(ir.intptr(), *self.address(ir, &entry.clone().plus(at)));
            ir.set_tag(load, "invariant.load", true);
            *load
        });
        let masked =
            builder.pointer_cast(builder.binary(LLVMAnd, builder.pointer_cast(vptr), mask));
        *builder.load(ir.ptr(), builder.offset(masked, offset))
    }
}

/// The optimiser leaves alone a call whose arguments are not those of a `thunk`.
fn declare_stub(ir: Ir, stub: Stub) -> Value {
    let declared = ir.declare(&symbols::stub(stub), ir.void().function(&[ir.ptr()], true));
    declared.set_hidden(Linkage::LLVMExternalLinkage);
    declared.as_function().inspect(|it| it.set_text_attribute("thunk", ""));
    declared.value()
}

/// The optimiser can still see through this once the vptr is a constant.
pub(super) fn load_relative<'m>(
    builder: &Builder<'m>,
    vptr: Value<'m>,
    index: WordIndex,
) -> Value<'m> {
    load_slot(builder, LOAD_RELATIVE, vptr, *builder.ir.int(32).integer(index.byte_offset()))
}

/// The function that a 64-bit distance leads to.
pub fn load_wide<'m>(builder: &Builder<'m>, vptr: Value<'m>, offset: Value<'m>) -> Value<'m> {
    let distance = builder.load(builder.ir.int(64), builder.offset(vptr, offset));
    distance.set_load_alignment(4);
    builder.ir.set_tag(distance, "invariant.load", true);
    builder.offset(vptr, *distance)
}

fn load_slot<'m>(
    builder: &Builder<'m>,
    intrinsic: &str,
    vptr: Value<'m>,
    offset: Value<'m>,
) -> Value<'m> {
    let target = builder.call_named(vptr.ty(), intrinsic, &[vptr, offset]);
    target.set_memory(Memory::None); // Tables are constant.
    target.set_text_attribute(SLOT_LOAD, "");
    target.value()
}
