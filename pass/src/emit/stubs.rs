//! Writes the stubs that cold calls share, and learns the size of each form of call by compiling it.
//!
//! A stub finds the target of one slot and jumps there, with every argument untouched.

use super::markers::load_relative;
use super::{is_code_flag, suit_target};
use crate::llvm::{Builder, Function, Ir, Linkage, Module, Value};
use llvm_sys::LLVMTailCallKind::LLVMTailCallKindMustTail;
use object::{Object, ObjectSymbol};
use relvt_abi::dispatch::{Processor, Sizes, Stub};
use relvt_abi::plan::WordIndex;
use relvt_abi::symbols;

/// The attributes that choose instructions. A stub has its callers', so it is hardened as they are.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flavour([Option<String>; ATTRIBUTES.len()]);

const ATTRIBUTES: [&str; 3] = ["target-cpu", "target-features", "branch-target-enforcement"];

impl Flavour {
    pub fn of(function: Function) -> Self {
        Self(ATTRIBUTES.map(|name| function.text_attribute(name)))
    }

    pub fn with_features(features: Option<String>) -> Self {
        Self([None, features, None])
    }

    fn apply<'m>(&self, ir: Ir<'m>, function: Function<'m>) {
        ATTRIBUTES.iter().zip(&self.0).for_each(|(name, it)| {
            _ = it.as_ref().inspect(|it| function.set_text_attribute(name, it))
        });
        suit_target(ir, function, None);
    }
}

pub fn define<'m>(
    ir: Ir<'m>,
    processor: Processor,
    flavour: &Flavour,
    stub: Stub,
    debug: bool,
) -> Function<'m> {
    let (assembly, this) = (processor.stub_assembly(stub), usize::from(stub.after_result));
    let parameters = vec![ir.ptr(); if assembly.is_some() { 0 } else { this + 1 }];
    let function =
        ir.add_function(&symbols::stub(stub), ir.void().function(&parameters, assembly.is_none()));
    flavour.apply(ir, function);
    function.remove_text_attribute("frame-pointer");
    function.add_attributes(&["noinline", "optsize"]);
    function.set_alignment(1); // The code generator raises it to what instructions need.
    let builder = Builder::body(ir, function);
    if let Some(text) = assembly {
        function.add_attributes(&["naked"]);
        builder.assemble(&text);
        builder.unreachable();
    } else {
        let arguments = function.parameters();
        let target = load_relative(&builder, *builder.load(ir.ptr(), arguments[this]), stub.index);
        let call = builder.call(function.value_type(), target, &arguments);
        call.set_tail_call_kind(LLVMTailCallKindMustTail);
        builder.ret(call.value());
    }
    // A debugger steps over a function that has no line, and so over the call's target.
    debug.then(|| function.set_debug_line("relvt-dispatch"));
    function
}

/// Slot 0 would need no displacement at all. The far one needs the long form on every processor.
const NEAR: WordIndex = WordIndex(1);
const FAR: WordIndex = WordIndex(500);

/// Each probe is a function that makes one call and then another, so all have the same frame. A
/// form's size is what it adds to the probe that makes only the second call.
pub fn measure(host: &mut Module, processor: Processor, flavour: &Flavour) -> Sizes {
    let mut scratch = host.sibling("relvt", |it| is_code_flag(it) || it == "Code Model");
    scratch.edit(|ir| write_probes(ir, processor, flavour));
    let object = scratch.into_object();
    let file = object::File::parse(&*object).expect("LLVM writes valid objects");
    let size = |name| file.symbol_by_name(name).expect("each probe has a symbol").size();
    let [standard_site, relative_site, stub_site, far] =
        ["standard", "near", "through_stub", "far"]
            .map(|it| size(it).saturating_sub(size("frame")));
    Sizes { standard_site, relative_site, stub_site, stub: size("stub"), slop: 0 }.with_slop(far)
}

fn write_probes<'m>(ir: Ir<'m>, processor: Processor, flavour: &Flavour) {
    let stub = define(ir, processor, flavour, Stub { index: NEAR, after_result: false }, false);
    stub.set_name("stub");
    let probe = |name: &str, callee: &dyn Fn(&Builder<'m>, Value<'m>) -> Option<Value<'m>>| {
        let function = ir.add_function(name, ir.void().function(&[ir.ptr()], false));
        function.set_linkage(Linkage::LLVMExternalLinkage);
        flavour.apply(ir, function);
        let (builder, object) = (Builder::body(ir, function), function.parameters()[0]);
        callee(&builder, object)
            .inspect(|&it| _ = builder.call(function.value_type(), it, &[object]));
        builder.ret(builder.call_named(ir.void(), "after", &[]).value());
    };
    let slot = i64::from(NEAR.0 * ir.pointer_size());
    probe("frame", &|_, _| None);
    probe("standard", &|it, object| {
        Some(*it.load(ir.ptr(), it.offset_by(*it.load(ir.ptr(), object), slot)))
    });
    probe("near", &|it, object| Some(load_relative(it, *it.load(ir.ptr(), object), NEAR)));
    probe("far", &|it, object| Some(load_relative(it, *it.load(ir.ptr(), object), FAR)));
    probe("through_stub", &|_, _| Some(stub.value()));
}
