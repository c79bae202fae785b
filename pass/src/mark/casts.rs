//! Marks each `dynamic_cast`: a call of `__dynamic_cast` with the type_info of both classes.

use super::facts::Facts;
use super::markers;
use super::omit::is_omitted;
use super::tables::TypeInfos;
use crate::llvm::{Module, Value};
use crate::standard;
use relvt_abi::facts::ClassName;
use relvt_abi::marker::Marker;

pub fn mark<'m>(module: Module<'m>, facts: &mut Facts, type_infos: &TypeInfos<'m>) {
    let Some(runtime) = module.function(standard::DYNAMIC_CAST) else { return };
    for user in runtime.users() {
        let is_call = user.callee() == Some(runtime) && !is_omitted("cast");
        if !is_call || mark_cast(user, facts, type_infos).is_none() {
            facts.refuse("a use of __dynamic_cast by hand");
        }
    }
}

fn mark_cast<'m>(call: Value<'m>, facts: &mut Facts, type_infos: &TypeInfos<'m>) -> Option<()> {
    let arguments = call.arguments();
    let class = |type_info: &Value<'m>| -> Option<ClassName> {
        let name = type_info.is_variable().then(|| type_info.name())?;
        let mangled = name.strip_prefix("_ZTI")?;
        // A class that was incomplete at its first `typeid` has an internal type_info too.
        let external = ClassName::external(mangled);
        Some(match type_infos.get(type_info) {
            Some(class) => class.clone(),
            None if !type_info.is_local() || facts.class(&external).is_some() => external,
            None => facts.unconstructed(mangled),
        })
    };
    let (from, to) = (class(arguments.get(1)?)?, class(arguments.get(2)?)?);
    facts.mention(&from);
    let marker = Marker::Cast { from, to };
    let expected = standard::function_type(call.function().module(), &marker);
    (call.is_plain_call() && call.called_type() == expected)
        .then(|| markers::replace(call, &marker, &arguments))
}
