//! The type of each marker, and its answer in the standard layout of the Itanium C++ ABI.

use crate::llvm::{Builder, Constant, Function, Ir, Type, Value};
use relvt_abi::marker::{Marker, Query};
use relvt_abi::symbols::itanium::DYNAMIC_CAST;

pub fn function_type<'m>(ir: Ir<'m>, query: &Query) -> Type<'m> {
    let (ptr, intptr) = (ir.ptr(), ir.intptr());
    match query {
        Query::Read(Marker::Member) => ptr.function(&[ptr, intptr], false),
        Query::Read(Marker::Top) => intptr.function(&[ptr], false),
        Query::Read(Marker::Cast { .. }) => ptr.function(&[ptr, ptr, ptr, intptr], false),
        Query::Guard { .. } => guard_result(ir, false, ptr.zero()).ty().function(&[ptr], false),
        Query::Vtt { .. } => ptr.function(&[ptr, ptr], false),
        Query::Read(_) | Query::Call { .. } | Query::Address { .. } => ptr.function(&[ptr], false),
    }
}

/// Whether the guard holds, and the function to call if it does.
pub fn guard_result<'m>(ir: Ir<'m>, holds: bool, target: Constant<'m>) -> Constant<'m> {
    ir.packed(&[ir.int(1).integer(holds), target])
}

pub fn answer<'m>(builder: &Builder<'m>, query: &Query, arguments: &[Value<'m>]) -> Value<'m> {
    let ir = builder.ir;
    let result = function_type(ir, query).subtypes()[0];
    match query {
        Query::Read(Marker::Cast { .. }) => {
            builder.call_named(result, DYNAMIC_CAST, arguments).value()
        }
        Query::Read(read) | Query::Call { read, .. } => {
            let address = match read.standard_word() {
                Some(word) => builder.offset_by(arguments[0], word * i64::from(ir.pointer_size())),
                None => builder.offset(arguments[0], arguments[1]),
            };
            *builder.load(result, address)
        }
        Query::Guard { .. } => *guard_result(ir, false, ir.ptr().zero()),
        Query::Address { .. } => arguments[0],
        Query::Vtt { .. } => arguments[1],
    }
}

/// Each function of the module that is a marker.
pub fn markers<'m>(ir: Ir<'m>) -> Vec<(Function<'m>, Query)> {
    let ours = ir.functions().filter(|it| it.name_starts_with(relvt_abi::symbols::PREFIX));
    ours.filter_map(|it| Some((it, Query::parse(&it.name())?))).collect()
}

/// Says that a function is always inlined. LLVM keeps some attributes of a caller only if the
/// function that it inlines has them too, so it gets those.
pub fn make_transparent(function: Function) {
    function.add_attributes(&[
        "alwaysinline",
        "nounwind",
        "mustprogress",
        "noprofile",
        "nosanitize_coverage",
    ]);
    function.set_text_attribute(relvt_abi::symbols::INLINED, "");
    function.set_text_attribute("min-legal-vector-width", "0");
    for name in [
        "no-infs-fp-math",
        "no-nans-fp-math",
        "no-signed-zeros-fp-math",
        "approx-func-fp-math",
        "unsafe-fp-math",
    ] {
        function.set_text_attribute(name, "true");
    }
}
