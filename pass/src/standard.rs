//! What each marker means in the standard layout of the Itanium C++ ABI.

use crate::llvm::{Builder, Module, Type, Value};
use relvt_abi::marker::Marker;

pub const DYNAMIC_CAST: &str = "__dynamic_cast";

pub fn result_type<'m, Class>(module: Module<'m>, marker: &Marker<Class>) -> Type<'m> {
    match marker {
        Marker::Top => module.intptr(),
        _ => module.ptr(),
    }
}

pub fn function_type<'m, Class>(module: Module<'m>, marker: &Marker<Class>) -> Type<'m> {
    let (ptr, intptr) = (module.ptr(), module.intptr());
    result_type(module, marker).function(&match marker {
        Marker::Member => vec![ptr, intptr],
        Marker::Cast { .. } => vec![ptr, ptr, ptr, intptr],
        _ => vec![ptr],
    })
}

/// How many bytes from the address point the marker reads, where that is fixed.
pub fn offset<Class>(module: Module, marker: &Marker<Class>) -> Option<i64> {
    let words = match marker {
        Marker::Slot(_, slot) => i64::from(slot.0),
        Marker::TypeInfo => -1,
        Marker::Top => -2,
        Marker::Member | Marker::Cast { .. } => return None,
    };
    Some(words * i64::from(module.pointer_size()))
}

pub fn read<'m, Class>(
    builder: &Builder<'m>,
    marker: &Marker<Class>,
    arguments: &[Value<'m>],
) -> Value<'m> {
    let module = builder.module;
    if let Marker::Cast { .. } = marker {
        let runtime = module.declare(DYNAMIC_CAST, function_type(module, marker));
        return builder.call(runtime, arguments);
    }
    let address = match offset(module, marker) {
        Some(bytes) => builder.offset_by(arguments[0], bytes),
        None => builder.offset(arguments[0], arguments[1]),
    };
    builder.load(result_type(module, marker), address)
}
