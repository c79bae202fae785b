//! Writes a `dynamic_cast` that the plan has decided, as a function of the object alone.

use super::Writer;
use crate::llvm::Predicate::{LLVMIntEQ, LLVMIntULE, LLVMIntULT};
use crate::llvm::{Builder, Value};
use llvm_sys::LLVMOpcode::LLVMSub;
use relvt_abi::emit::Lookup;
use relvt_abi::plan::{Answer, Cast, NO_ANSWER, Place, Run};

/// Such a cast is too long to inline, and gets a function of its own.
pub fn is_search(cast: &Cast) -> bool {
    matches!(cast, Cast::Ranges(_, runs) if runs.len() > 1)
}

impl Writer<'_> {
    pub(super) fn cast<'m>(
        &self,
        builder: &Builder<'m>,
        object: Value<'m>,
        lookup: &Lookup,
        cast: &Cast,
    ) {
        let ir = builder.ir;
        let vptr = self.table_of(builder, lookup, *builder.load(ir.ptr(), object));
        match cast {
            Cast::Always(found) => answer(builder, object, *found),
            Cast::Ranges(block, runs) => {
                let start = self.address(
                    ir,
                    &self.oracle.point(Place { block: *block, offset: runs[0].first }),
                );
                let distance = builder.binary(
                    LLVMSub,
                    builder.pointer_cast(vptr),
                    builder.pointer_cast(*start),
                );
                search(builder, object, distance, runs[0].first, runs);
            }
            Cast::Column(index) => {
                let sum = *builder.load(ir.int(32), builder.offset_by(vptr, index.byte_offset()));
                builder.branch(
                    builder.compare(sum, LLVMIntEQ, *ir.int(32).integer(NO_ANSWER)),
                    || answer(builder, object, None),
                    || builder.ret(builder.offset(object, sum)),
                );
            }
        }
    }
}

/// `distance` is that of the vptr from the address point `origin` of the block.
fn search<'m>(
    builder: &Builder<'m>,
    object: Value<'m>,
    distance: Value<'m>,
    origin: u32,
    runs: &[Run<u32>],
) {
    let number = |bytes: u32| *builder.ir.intptr().integer(bytes);
    if let [run] = runs {
        let into_run = builder.binary(LLVMSub, distance, number(run.first - origin));
        let inside = builder.compare(into_run, LLVMIntULE, number(run.last - run.first));
        builder.branch(
            inside,
            || answer(builder, object, Some(run.answer)),
            || answer(builder, object, None),
        );
    } else {
        let (low, high) = runs.split_at(runs.len() / 2);
        let half = |runs| move || search(builder, object, distance, origin, runs);
        builder.branch(
            builder.compare(distance, LLVMIntULT, number(high[0].first - origin)),
            half(low),
            half(high),
        );
    }
}

fn answer<'m>(builder: &Builder<'m>, object: Value<'m>, answer: Option<Answer>) {
    let ir = builder.ir;
    builder.ret(match answer {
        None => *ir.ptr().zero(),
        Some(Answer::Add(sum)) => builder.offset_by(object, sum.into()),
        Some(Answer::ThroughVirtualBase { top, offset_at, rest }) => {
            let whole = builder.offset_by(object, top);
            let vptr = *builder.load(ir.ptr(), whole);
            let base = *builder.load(ir.intptr(), builder.offset_by(vptr, offset_at));
            builder.offset_by(builder.offset(whole, base), rest)
        }
    });
}
