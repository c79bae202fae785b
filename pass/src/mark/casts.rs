//! Marks each `dynamic_cast`: a call of `__dynamic_cast` with the type_info of both classes.

use super::markers;
use super::omit::is_omitted;
use super::tables::TypeInfos;
use crate::llvm::{Call, Ir, Value};
use crate::standard;
use llvm_sys::LLVMOpcode::LLVMCall;
use relvt_abi::facts::ClassName;
use relvt_abi::front_end::Facts;
use relvt_abi::marker::{Marker, Query};
use relvt_abi::symbols::itanium::DYNAMIC_CAST;

pub fn mark<'m>(ir: Ir<'m>, facts: &mut Facts, type_infos: &TypeInfos<'m>) {
    let Some(runtime) = ir.function(DYNAMIC_CAST) else { return };
    for user in runtime.users() {
        let call =
            user.as_call().filter(|it| it.callee() == runtime.value() && !is_omitted("cast"));
        if call.and_then(|it| mark_cast(ir, it, facts, type_infos)).is_none() {
            facts.refuse("a use of __dynamic_cast by hand");
        }
    }
}

fn mark_cast<'m>(
    ir: Ir<'m>,
    call: Call<'m>,
    facts: &mut Facts,
    type_infos: &TypeInfos<'m>,
) -> Option<()> {
    let arguments = call.arguments();
    let class = |type_info: &Value<'m>| -> Option<ClassName> {
        let type_info = type_info.as_variable()?;
        let name = type_info.name();
        let mangled = name.strip_prefix("_ZTI")?;
        // A class that was incomplete at its first `typeid` has an internal type_info too.
        let external = ClassName::external(mangled);
        Some(match type_infos.get(&type_info) {
            Some(class) => class.clone(),
            None if !type_info.is_local() || facts.class(&external).is_some() => external,
            None => facts.unconstructed(mangled),
        })
    };
    let (from, to) = (class(arguments.get(1)?)?, class(arguments.get(2)?)?);
    facts.mention(&from);
    let marker = Marker::Cast { from, to };
    let expected = standard::function_type(ir, &Query::Read(marker.clone()));
    (call.opcode() == Some(LLVMCall) && call.called_type() == expected)
        .then(|| markers::replace(ir, *call, marker, &arguments))
}
