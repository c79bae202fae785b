//! Runs as a compilation ends, and readies the object for a link with ThinLTO.
//!
//! There the plan comes as modules of its own, and the backends need no plugin. So the object must
//! let those modules take over its tables and answer its markers. It still works in a link that has
//! no plan.

mod symbols;
mod wrappers;

pub use symbols::{forget_copies, promote_locals};

use crate::describe;
use crate::llvm::{Ir, Linkage, Module, Value};
use crate::mark::Object;
use crate::prepare::{self, Heat};
use anyhow::Result;
use itertools::Itertools;
use relvt_abi::dispatch::{Processor, common_features};
use relvt_abi::fragment::Fragment;
use relvt_abi::marker::GUARD_ROUNDS;
use relvt_abi::program::{Program, ReferenceKind};
use relvt_abi::symbols::{FRAGMENT, FRAGMENT_TAG, THIN_OBJECT, itanium, metadata::UNITS};
use relvt_abi::{digest, wire};

pub fn run(module: &mut Module) -> Result<bool> {
    let Some(object) = module.edit(Object::take) else { return Ok(false) };
    module.edit(forget_copies);
    module.edit(fold_comparisons);
    module.edit(|ir| {
        let internal = ir.variables().filter(|&it| it.is_local() && symbols::may_move(it));
        internal.for_each(|it| it.exempt_from_sanitizers())
    });
    if !object.thin {
        module.edit(symbols::allow_plan_to_define_tables);
        return Ok(true);
    }
    let mut fragment = fragment(module, ReferenceKind::Held);
    module.edit(|ir| {
        ir.erase_named_metadata(UNITS); // Or every importer would get a copy.
        mark_calls(ir);
        mark_addresses(ir, &mut fragment.program, &object);
        symbols::open(ir, &mut fragment.program, &object);
    });
    fragment.call_sites = module.edit(wrappers::wrap_markers);

    let bytes = wire::encode_fragment(&fragment);
    module.edit(|ir| {
        ir.add_variable(FRAGMENT, ir.byte_array(&bytes)).set_section("llvm.metadata"); // Never emitted.
        for name in [THIN_OBJECT, &format!("{FRAGMENT_TAG}{}", digest([&*bytes]))] {
            ir.add_variable(name, ir.int(8).zero()).set_hidden(Linkage::LLVMWeakAnyLinkage);
        }
    });
    Ok(true)
}

/// A cast to a final class compares two address points. If both are constants, LLVM compares the
/// starts of their tables instead, and a converted table has no such start.
fn fold_comparisons(ir: Ir) {
    let is_table = |it: &Value| it.as_variable().is_some_and(|it| it.name_starts_with("_ZTV"));
    let users = ir.variables().map(|it| it.value()).filter(is_table).flat_map(Value::users);
    for test in users.unique().filter_map(Value::as_instruction).collect_vec() {
        if let (Some(equal), [a, b]) = (test.tests_equality(), &test.operands()[..])
            && is_table(a)
            && is_table(b)
        {
            ir.replace(test, *ir.int(1).integer((a == b) == equal));
        }
    }
}

pub fn fragment(module: &mut Module, in_constants: ReferenceKind) -> Fragment {
    let mut program = describe::run(module, in_constants);
    module.edit(|ir| {
        for (it, global) in program.symbols.iter_mut().zip(ir.globals()) {
            it.root = describe::stays_by_itself(global);
            it.can_wait &= describe::demand::words(ir, global).is_ok();
        }
        Fragment { program, features: features(ir), call_sites: Vec::new() }
    })
}

/// The processor features for the functions that relvt adds to this module.
pub fn features(ir: Ir) -> Option<String> {
    let defined = ir.functions().filter(|it| !it.is_declaration());
    common_features(defined.filter_map(|it| it.text_attribute("target-features")))
}

fn mark_calls(ir: Ir) {
    let (markers, processor, mut heat) =
        (prepare::slot_markers(ir), Processor::of(&ir.triple()), Heat::default());
    // Any module may call a function that is not internal or whose address is taken.
    let alone = markers.iter().map(|(marker, _)| (*marker, Vec::new())).collect_vec();
    heat.spread(&alone, |it| !it.is_local() || it.calls().len() < it.users().len());
    let judged = markers.iter().map(|(marker, _)| {
        let mut calls = prepare::virtual_calls(*marker);
        calls.iter().for_each(|&it| prepare::limit_inlining(it, &mut heat));
        calls.retain(|&it| heat.is_hot_by_itself(it));
        let judge = |it| Some((it, prepare::judge_load(ir, processor?, it, &mut heat)?));
        (calls, marker.calls().into_iter().filter_map(judge).collect())
    });
    for ((hot, loads), (_, read)) in judged.collect_vec().into_iter().zip(&markers) {
        hot.into_iter().for_each(|it| prepare::guard(ir, it, read, GUARD_ROUNDS));
        prepare::mark_stub_calls(ir, loads, read);
    }
}

fn mark_addresses(ir: Ir, program: &mut Program, object: &Object) {
    for table in ir.variables().filter(|it| symbols::may_move(*it) && itanium::is_table(&it.name()))
    {
        prepare::mark_addresses(ir, table, &symbols::name_in_plan(*table, object));
    }
    for vtt in &mut program.vtts {
        let variable = ir.variable(&vtt.name).expect("it was just described");
        vtt.name = symbols::name_in_plan(*variable, object);
        match symbols::may_move(variable) {
            true => prepare::mark_vtts(ir, variable, &vtt.name),
            false => vtt.has_other_uses = true,
        }
    }
}
