//! Sends the virtual calls that are not hot through shared stubs.
//!
//! This follows the optimiser, which has by then inlined and devirtualised all that it can. A stub
//! loads the vptr again from `this`. That is sound because Clang loads it just before each call,
//! and the optimiser keeps the memory that an unknown callee could read.

mod code;
mod measure;

use super::heat::Heat;
use super::reads::{LOAD_RELATIVE, SLOT_LOAD};
use crate::llvm::{Module, Value};
use code::{Flavour, Processor, Shape};
use itertools::Itertools;
use relvt_abi::options::CallForm;
use relvt_abi::plan::WordIndex;
use relvt_abi::report::Dispatch;
use std::collections::BTreeMap;

pub fn route(module: Module, form: CallForm) -> Dispatch {
    let loads = module.function(LOAD_RELATIVE).map_or(Vec::new(), Value::calls).into_iter();
    let loads = loads.filter(|it| it.text_attribute(SLOT_LOAD).is_some()).collect_vec();
    let calls = || loads.iter().flat_map(|load| load.calls());
    let mut dispatch = Dispatch { inline_sites: calls().count() as u64, ..Dispatch::default() };
    let Some(processor) = Processor::of(&module.triple()) else { return dispatch };

    let mut heat = Heat::default();
    let mut groups: BTreeMap<Flavour, BTreeMap<Shape, Vec<Value>>> = BTreeMap::new();
    for &load in &loads {
        // Once the target has been loaded for some other use, calling it is the shortest form.
        let shapes = load.users().into_iter().map(|call| {
            shape(processor, load, call).filter(|_| {
                form != CallForm::Auto || !(heat.is_hot(call) || is_for_debugging(call))
            })
        });
        if let Ok(Some(shape)) = { shapes }.all_equal_value() {
            let flavour = Flavour::of(load.function());
            groups.entry(flavour).or_default().entry(shape).or_default().push(load);
        }
    }
    for (flavour, shapes) in groups {
        let sizes = measure::sizes(module, processor, &flavour);
        dispatch.sizes.get_or_insert(sizes);
        for (shape, loads) in shapes {
            if form == CallForm::Inline
                || (form == CallForm::Auto && !sizes.stub_pays(loads.len() as u64))
            {
                continue;
            }
            let stub = code::define(module, processor, &flavour, shape);
            // A debugger steps over a function that has no line, and so over the call's target.
            stub.give_line("relvt-dispatch");
            dispatch.stubs += 1;
            for load in loads {
                dispatch.stub_sites += load.users().len() as u64;
                let vptr = load.operand(0);
                load.give_way_to(stub);
                if vptr.is_simple_load(1) && !vptr.is_used() {
                    vptr.erase();
                }
            }
        }
    }
    dispatch.inline_sites -= dispatch.stub_sites;
    dispatch
}

fn is_for_debugging(call: Value) -> bool {
    ["optnone", "optdebug"].iter().any(|it| call.function().has_attribute(it))
}

/// The stub that can stand for the slot's `load` in `call`, if one can.
fn shape(processor: Processor, load: Value, call: Value) -> Option<Shape> {
    (call.callee()? == load && call.is_ordinary_call() && !call.arguments().contains(&load))
        .then_some(())?;
    // A callee that is declared not to read memory lets the optimiser drop the vptr's store.
    let plain = !call.has_attribute("memory") && keeps_the_usual_convention(call);
    let index = WordIndex(u32::try_from(load.operand(1).integer()? / 4).ok()?);
    let after_result = call.parameter_has(0, "sret") && processor.passes_result_first();
    let known = !processor.passes_result_first() || returns_in_registers(call);
    (plain && known && processor.reaches(index)).then_some(Shape { index: index.0, after_result })
}

/// A stub overwrites scratch registers, and ends in an ordinary indirect jump.
fn keeps_the_usual_convention(call: Value) -> bool {
    let is_harmless = |name: &String| {
        [
            "no-builtin",
            "relvt-",
            "function-inline-",
            "inline-remark",
            "trap-func-name",
            "alloc-family",
            "branch-",
            "guarded-control-stack",
            "sign-return-address",
        ]
        .iter()
        .any(|it| name.starts_with(it))
    };
    let in_special_register = |at: u32| {
        let kinds =
            ["inreg", "nest", "inalloca", "preallocated", "swiftself", "swifterror", "swiftasync"];
        kinds.iter().any(|it| call.parameter_has(at, it))
    };
    call.text_attribute_names().iter().all(is_harmless)
        && !["nocf_check", "returns_twice"].iter().any(|it| call.has_attribute(it))
        && !(0..).take(call.arguments().len()).any(in_special_register)
}

/// The code generator returns what does not fit registers through a first argument of its own.
fn returns_in_registers(call: Value) -> bool {
    let (module, result) = (call.function().module(), call.ty());
    let (word, fields) = (u64::from(module.pointer_size()), result.inner());
    let pair = result.is_struct()
        && fields.len() <= 2
        && fields.iter().all(|&it| module.size_of(it) <= word);
    result.is_void() || pair || (fields.is_empty() && module.size_of(result) <= 2 * word)
}
