//! Makes markers, and keeps them from costing speed.

use crate::llvm::{Builder, Linkage, Memory, Module, Value};
use crate::standard;
use itertools::Itertools;
use relvt_abi::marker::{Marker, PREFIX, THIN_OBJECT};

/// What the inliner charges for a marker: three instructions, as the load of a distance takes.
const INLINE_COST: &str = "15";

/// Puts a call of `marker` in the place of `read`.
pub fn replace<'m>(read: Value<'m>, marker: &Marker, arguments: &[Value<'m>]) {
    let builder = Builder::before(read);
    let name = marker.symbol();
    let function = builder.module.function(&name);
    let function = function.unwrap_or_else(|| define(builder.module, &name, marker));
    read.give_way_to(builder.call(function, arguments));
}

/// The optimiser does not look inside a function that another file may replace.
fn define<'m>(module: Module<'m>, name: &str, marker: &Marker) -> Value<'m> {
    let function = module.add_function(name, standard::function_type(module, marker));
    function.share(Linkage::Replaceable { kept: false });
    function.add_attributes(&["nounwind", "willreturn", "nosync", "nofree", "norecurse"]);
    function.add_attributes(&["noprofile", "nosanitize_coverage"]);
    function.set_memory(match marker {
        Marker::Slot(..) => Memory::None, // Tables are constant.
        Marker::Cast { .. } => Memory::Reads,
        Marker::Member | Marker::TypeInfo | Marker::Top => Memory::ReadsArguments,
    });
    if !matches!(marker, Marker::Cast { .. }) {
        function.add_text_attribute("call-inline-cost", INLINE_COST);
    }
    let builder = Builder::body(function);
    builder.ret(standard::read(&builder, marker, &function.parameters()));
    function
}

/// Answers each marker whose vptr has become a constant, as the optimiser would the plain load.
pub fn fold(function: Value) -> bool {
    let module = function.module();
    let answers = function.instructions().filter_map(|call| {
        let callee = call.callee().filter(|it| it.name_starts_with(PREFIX))?;
        let arguments = call.arguments();
        let vptr = *arguments.first().filter(|it| it.is_constant())?;
        let offset = match Marker::parse(&callee.name())? {
            Marker::Member => arguments[1].integer()?,
            marker => standard::offset(module, &marker)?,
        };
        Some((call, module.fold_load(vptr, offset, call.ty())?))
    });
    let answers = answers.collect_vec();
    answers.iter().for_each(|&(call, answer)| call.give_way_to(answer));
    !answers.is_empty()
}

/// Puts the standard reads back in code that is on its way to a native object, as the native half
/// of a fat object is. Returns whether there were any.
pub fn unmark(module: Module) -> bool {
    module.variable(THIN_OBJECT).inspect(|it| it.erase_variable());
    let defined =
        module.functions().filter(|it| it.name_starts_with(PREFIX) && !it.is_declaration());
    let markers = defined.filter_map(|it| Some((it, Marker::parse(&it.name())?))).collect_vec();
    for (function, marker) in &markers {
        for call in function.calls() {
            call.give_way_to(standard::read(&Builder::before(call), marker, &call.arguments()));
        }
    }
    !markers.is_empty()
}
