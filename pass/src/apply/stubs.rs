//! Sends the virtual calls of full LTO that are not hot through shared stubs.
//!
//! This follows the optimiser, which has by then inlined and devirtualised all that it can.

use crate::emit::{self, Flavour, LOAD_RELATIVE, LOAD_WIDE, SLOT_LOAD};
use crate::llvm::{Builder, Call, Ir, Module};
use crate::prepare::{Heat, judge_load};
use itertools::Itertools;
use relvt_abi::dispatch::{Processor, Stub};
use relvt_abi::options::CallForm;
use relvt_abi::plan::WordIndex;
use relvt_abi::report::Dispatch;
use std::collections::BTreeMap;

fn slot_loads(ir: Ir) -> Vec<Call> {
    [LOAD_RELATIVE, LOAD_WIDE].into_iter().flat_map(|it| calls_of(ir, it)).collect()
}

fn calls_of<'m>(ir: Ir<'m>, intrinsic: &str) -> Vec<Call<'m>> {
    let loads = ir.function(intrinsic).map_or(Vec::new(), |it| it.calls());
    loads.into_iter().filter(|it| it.text_attribute(SLOT_LOAD).is_some()).collect()
}

/// Has the calls that stay inline read all 64 bits of a wide slot.
fn widen(ir: Ir) {
    for load in calls_of(ir, LOAD_WIDE) {
        let (builder, arguments) = (Builder::before(ir, *load), load.arguments());
        ir.replace(*load, emit::load_wide(&builder, arguments[0], arguments[1]));
    }
}

pub fn route(module: &mut Module, form: CallForm, debug: bool) -> Dispatch {
    // Each load by its place in the list, since measuring cannot happen while handles exist.
    let mut groups: BTreeMap<Flavour, BTreeMap<Stub, Vec<usize>>> = BTreeMap::new();
    let (processor, inline_sites) = module.edit(|ir| {
        let (processor, loads, mut heat) =
            (Processor::of(&ir.triple()), slot_loads(ir), Heat::default());
        for ((at, &load), processor) in loads.iter().enumerate().cartesian_product(processor) {
            let index = load.arguments()[1]
                .as_integer()
                .and_then(|it| u32::try_from(it / 4).ok())
                .map(WordIndex);
            let stub = index
                .zip(judge_load(ir, processor, load, &mut heat))
                .and_then(|(index, site)| Stub::at(index, site, form));
            if let Some(stub) = stub.filter(|it| processor.reaches(it.index)) {
                groups
                    .entry(Flavour::of(load.function()))
                    .or_default()
                    .entry(stub)
                    .or_default()
                    .push(at);
            }
        }
        (processor, loads.iter().map(|it| it.calls().len() as u64).sum())
    });
    let mut dispatch = Dispatch { inline_sites, ..Dispatch::default() };
    let Some(processor) = processor else { return dispatch };
    for (flavour, stubs) in &mut groups {
        let sizes = emit::measure(module, processor, flavour);
        dispatch.sizes.get_or_insert(sizes);
        stubs.retain(|_, loads| sizes.uses_stub(form, loads.len() as u64));
    }
    module.edit(|ir| {
        let all = slot_loads(ir);
        for (flavour, stub, loads) in groups
            .iter()
            .flat_map(|(flavour, it)| it.iter().map(move |(stub, loads)| (flavour, stub, loads)))
        {
            let function = emit::define_stub(ir, processor, flavour, *stub, debug);
            dispatch.stubs += 1;
            for load in loads.iter().map(|&at| all[at]) {
                dispatch.stub_sites += load.users().len() as u64;
                let vptr = load.arguments()[0].as_instruction();
                ir.replace(*load, function.value());
                vptr.filter(|it| it.is_plain_load() && it.users().is_empty())
                    .inspect(|&it| ir.erase(it));
            }
        }
        widen(ir);
    });
    Dispatch { inline_sites: inline_sites - dispatch.stub_sites, ..dispatch }
}
