//! Writes a `dynamic_cast` that the plan has decided, as a function of the object alone.

use crate::llvm::{Builder, Compare, Module, Value};
use relvt_abi::plan::{Answer, BlockId, Cast, NO_ANSWER, Place, Run};

/// Gives the address point that a vptr stands for.
pub type Resolve<'a, 'm> = &'a dyn Fn(&Builder<'m>, Value<'m>) -> Value<'m>;

pub type Address<'a, 'm> = &'a dyn Fn(Place) -> Value<'m>;

pub fn define<'m>(
    module: Module<'m>,
    cast: &Cast,
    address: Address<'_, 'm>,
    resolve: Resolve<'_, 'm>,
) -> Value<'m> {
    let function =
        module.add_function("relvt.dynamic_cast", module.ptr().function(&[module.ptr()]));
    function.add_attributes(&["nounwind"]);
    if !matches!(cast, Cast::Ranges(_, runs) if runs.len() > 1) {
        function.add_attributes(&["alwaysinline"]);
    }
    let builder = Builder::body(function);
    let object = function.parameters()[0];
    let vptr = resolve(&builder, builder.load(module.ptr(), object));
    let writer = Writer { builder: &builder, address, object, vptr };
    match cast {
        Cast::Always(answer) => writer.answer(*answer),
        Cast::Ranges(block, runs) => writer.search(*block, runs),
        Cast::Column(index) => {
            let word = module.int(32);
            let sum = builder.load(word, builder.offset_by(vptr, index.byte_offset()));
            builder.branch(
                builder.compare(sum, Compare::Equal, word.constant(NO_ANSWER)),
                || writer.answer(None),
                || builder.ret(builder.offset(object, sum)),
            );
        }
    }
    function
}

struct Writer<'a, 'm> {
    builder: &'a Builder<'m>,
    address: Address<'a, 'm>,
    object: Value<'m>,
    vptr: Value<'m>,
}

impl Writer<'_, '_> {
    fn search(&self, block: BlockId, runs: &[Run<u32>]) {
        let builder = self.builder;
        let start = (self.address)(Place { block, offset: runs[0].first });
        let distance = builder.distance(start, self.vptr);
        let up_to = |point: u32| builder.module.intptr().constant(point - runs[0].first);
        if let [run] = runs {
            let inside = builder.compare(distance, Compare::AtMost, up_to(run.last));
            builder.branch(inside, || self.answer(Some(run.answer)), || self.answer(None));
        } else {
            let (low, high) = runs.split_at(runs.len() / 2);
            let below = builder.compare(distance, Compare::Below, up_to(high[0].first));
            builder.branch(below, || self.search(block, low), || self.search(block, high));
        }
    }

    fn answer(&self, answer: Option<Answer>) {
        let (builder, module) = (self.builder, self.builder.module);
        builder.ret(match answer {
            None => module.ptr().zero(),
            Some(Answer::Add(sum)) => builder.offset_by(self.object, sum.into()),
            Some(Answer::ThroughVirtualBase { top, offset_at, rest }) => {
                let whole = builder.offset_by(self.object, top);
                let vptr = builder.load(module.ptr(), whole);
                let base = builder.load(module.intptr(), builder.offset_by(vptr, offset_at));
                builder.offset_by(builder.offset(whole, base), rest)
            }
        });
    }
}
