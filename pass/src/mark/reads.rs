//! Finds each read of a vtable by the shape that Clang gives it.
//!
//! ```text
//!   virtual call     assume(type.test(vptr, class));  load (vptr + constant)
//!   member pointer   type.test(vptr + offset, type);  load (vptr + offset)
//!   typeid           load (vptr - 1 word)
//!   offset-to-top    load (vptr - 2 words)
//!   dynamic_cast     __dynamic_cast(object, type_info, type_info, hint)
//! ```
//!
//! No type test survives: LLVM would devirtualise with it, and trust visibility to do so.

use super::facts::Facts;
use super::markers;
use super::tables::TypeInfos;
use crate::llvm::{Module, Value};
use crate::standard;
use itertools::Itertools;
use relvt_abi::facts::{Call, ClassName, Slot, UseKind};
use relvt_abi::marker::Marker;

pub const TYPE_TESTS: [&str; 2] = ["llvm.type.test", "llvm.public.type.test"];

pub fn mark<'m>(module: Module<'m>, facts: &mut Facts<'m>, type_infos: &TypeInfos<'m>) {
    let tests = TYPE_TESTS.map(|name| module.function(name));
    let runtime_cast = module.function(standard::DYNAMIC_CAST);
    let (mut type_tests, mut casts, mut prefixes) = (Vec::new(), Vec::new(), Vec::new());
    for instruction in module.functions().flat_map(Value::instructions) {
        match instruction.callee() {
            None => prefixes.extend(prefix_read(module, instruction)),
            callee if tests.contains(&callee) => type_tests.push(instruction),
            callee if callee == runtime_cast => casts.push(instruction),
            Some(_) => {}
        }
    }
    if runtime_cast.is_some_and(|it| it.users().len() != casts.len()) {
        facts.refuse("a use of __dynamic_cast by hand");
    }
    for call in casts {
        if mark_cast(call, facts, type_infos).is_none() {
            facts.refuse("a use of __dynamic_cast by hand");
        }
    }
    for (load, marker, kind) in prefixes {
        mark_prefix(load, &marker, &kind, facts);
    }
    for test in type_tests {
        let understood = match test.is_used() {
            true => mark_call(test, facts),
            false => mark_member_call(test),
        };
        if understood.is_none() {
            facts.refuse("a virtual call of an unknown shape");
        }
    }
    let calls = std::mem::take(&mut facts.unit.calls).into_iter();
    facts.unit.calls =
        calls.unique_by(|it| (it.class.clone(), it.slot, it.signature.clone())).collect();
}

fn mark_call<'m>(test: Value<'m>, facts: &mut Facts<'m>) -> Option<()> {
    let module = test.function().module();
    let (vptr, type_id) = (test.operand(0), test.operand(1).as_metadata());
    let assumptions = test.users();
    let is_assumption = |it: &Value| it.callee().is_some_and(|it| it.name() == "llvm.assume");
    assumptions.iter().all(is_assumption).then_some(())?;
    assumptions.into_iter().for_each(Value::erase);
    test.erase();

    let class = facts.class_of(type_id)?;
    let address = only_user(vptr)?;
    let (_, offset) = module.split_offset(address)?;
    let load = only_user(address).filter(|it| it.is_load())?;
    let slot = Slot(u32::try_from(offset).ok()? / module.pointer_size());
    // The runtime's classes never convert. Calls of type_info show that code looks inside one.
    if facts.class(&class).is_some_and(|it| it.runtime) && class.0 != "St9type_info" {
        return Some(());
    }
    facts.mention(&class);
    for call in load.users().into_iter().filter(|it| it.callee() == Some(load)) {
        facts.unit.calls.push(Call {
            class: class.clone(),
            slot,
            signature: call.called_type().structure(),
            caller: call.function().name().into_owned(),
        });
    }
    markers::replace(load, &Marker::Slot(class, slot), &[vptr]);
    address.erase();
    Some(())
}

fn mark_member_call(test: Value) -> Option<()> {
    let module = test.function().module();
    let tested = test.operand(0);
    test.erase();
    let (vptr, offset) =
        tested.is_address_arithmetic().then(|| tested.operands().collect_tuple())??;
    (!tested.is_used() && offset.ty() == module.intptr()).then_some(())?;
    tested.erase();
    let address = only_user(vptr).filter(|it| it.is_address_arithmetic())?;
    let load = only_user(address).filter(|it| it.is_load() && address.operand(1) == offset)?;
    markers::replace(load, &Marker::Member, &[vptr, offset]);
    address.erase();
    Some(())
}

/// Clang loads the vptr afresh for each call.
fn only_user(value: Value) -> Option<Value> {
    value.is_instruction().then(|| value.users().into_iter().exactly_one().ok())?
}

/// An ordinary `p[-1]` can have the same shape. Its marker then finds no converted table.
fn prefix_read<'m>(module: Module<'m>, load: Value<'m>) -> Option<(Value<'m>, Marker, UseKind)> {
    let (vptr, offset) = load.is_load().then(|| module.split_offset(load.operand(0)))??;
    let kinds = [(Marker::TypeInfo, UseKind::TypeId), (Marker::Top, UseKind::Top)];
    let (marker, kind) = kinds.into_iter().find(|(marker, _)| {
        standard::offset(module, marker) == Some(offset)
            && standard::result_type(module, marker) == load.ty()
    })?;
    let fits = vptr.is_load()
        && vptr.ty() == module.ptr()
        && load.is_simple_load(module.pointer_size())
        && module.accessed_type(load).is_none();
    fits.then_some((load, marker, kind))
}

fn mark_prefix(load: Value, marker: &Marker, kind: &UseKind, facts: &mut Facts) {
    let module = load.function().module();
    let vptr = load.operand(0).operand(0);
    if facts.has_use(kind) {
        markers::replace(load, marker, &[vptr]);
    } else if vptr.is_load() && module.accessed_type(vptr) == Some("vtable pointer") {
        facts.refuse("a read of a vtable that the front end did not see");
    }
}

fn mark_cast<'m>(call: Value<'m>, facts: &mut Facts, type_infos: &TypeInfos<'m>) -> Option<()> {
    let arguments = call.arguments();
    let class = |type_info: &Value<'m>| -> Option<ClassName> {
        let name = type_info.is_variable().then(|| type_info.name())?;
        let mangled = name.strip_prefix("_ZTI")?;
        Some(match type_info.is_local() {
            false => ClassName(mangled.to_owned()),
            true => type_infos.get(type_info).cloned().unwrap_or(facts.unconstructed(mangled)),
        })
    };
    let (from, to) = (class(arguments.get(1)?)?, class(arguments.get(2)?)?);
    facts.mention(&from);
    let marker = Marker::Cast { from, to };
    let expected = standard::function_type(call.function().module(), &marker);
    (call.is_plain_call() && call.called_type() == expected)
        .then(|| markers::replace(call, &marker, &arguments))
}
