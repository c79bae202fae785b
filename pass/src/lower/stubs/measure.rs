//! Learns the size of each form of call by compiling it.
//!
//! Each probe is a function that makes one call and then another, so all have the same frame. A
//! form's size is what it adds to the probe that makes only the second call.

use super::code::{self, Flavour, Processor, Shape};
use crate::llvm::{Builder, Linkage, Module, Value};
use crate::lower::baseline::shapes_code;
use crate::lower::reads::load_relative;
use object::{Object, ObjectSymbol};
use relvt_abi::dispatch::Sizes;
use relvt_abi::plan::WordIndex;

/// Slot 0 would need no displacement at all. The far one needs the long form on every processor.
const NEAR: WordIndex = WordIndex(1);
const FAR: WordIndex = WordIndex(500);

pub fn sizes<'m>(module: Module<'m>, processor: Processor, flavour: &Flavour) -> Sizes {
    let object = module.with_sibling("relvt", |scratch| {
        scratch.set_flags(module.flags_where(shapes_code));
        let stub =
            code::define(scratch, processor, flavour, Shape { index: NEAR.0, after_result: false });
        stub.rename("stub");
        let (ptr, void) = (scratch.ptr(), scratch.void());
        let probe = |name: &str, callee: &dyn Fn(&Builder<'m>, Value<'m>) -> Option<Value<'m>>| {
            let function = scratch.add_function(name, void.function(&[ptr]));
            function.set_linkage(Linkage::External);
            flavour.apply(function);
            let (builder, object) = (Builder::body(function), function.parameters()[0]);
            if let Some(callee) = callee(&builder, object) {
                builder.call_as(function.value_type(), callee, &[object]);
            }
            builder.call(scratch.declare("after", void.function(&[])), &[]);
            builder.ret_void();
        };
        let slot = NEAR.byte_offset() / 4 * i64::from(scratch.pointer_size());
        probe("frame", &|_, _| None);
        probe("standard", &|it, object| {
            Some(it.load(ptr, it.offset_by(it.load(ptr, object), slot)))
        });
        probe("near", &|it, object| Some(load_relative(it, it.load(ptr, object), NEAR)));
        probe("far", &|it, object| Some(load_relative(it, it.load(ptr, object), FAR)));
        probe("through_stub", &|_, _| Some(stub));
        scratch.emit()
    });
    let file = object::File::parse(&*object).expect("LLVM writes valid objects");
    let size = |name| file.symbol_by_name(name).expect("each probe has a symbol").size();
    let site = |name| size(name).saturating_sub(size("frame"));
    let sizes = Sizes {
        standard_site: site("standard"),
        relative_site: site("near"),
        stub_site: site("through_stub"),
        stub: size("stub"),
        slop: 0,
    };
    sizes.with_slop(site("far"))
}
