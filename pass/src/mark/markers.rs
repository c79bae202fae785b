//! Makes the markers of reads, and keeps them from costing speed.

use crate::llvm::{Builder, Function, Instruction, Ir, Linkage, Memory, Value};
use crate::standard;
use itertools::Itertools;
use relvt_abi::marker::{Marker, Query};
use relvt_abi::symbols::{PREFIX, THIN_OBJECT};

/// What the inliner charges for a marker: three instructions, as the load of a distance takes.
const INLINE_COST: &str = "15";

/// Puts a call of `marker` in the place of `read`.
pub fn replace<'m>(ir: Ir<'m>, read: Instruction<'m>, marker: Marker, arguments: &[Value<'m>]) {
    let function = ir.function(&marker.symbol()).unwrap_or_else(|| define(ir, marker));
    let call = Builder::before(ir, read).call(function.value_type(), function.value(), arguments);
    ir.replace(read, call.value());
}

/// The optimiser does not look inside a function that another file may replace.
fn define(ir: Ir, marker: Marker) -> Function {
    let (memory, is_load) = match marker {
        Marker::Slot(..) => (Memory::None, true), // Tables are constant.
        Marker::Cast { .. } => (Memory::Reads, false),
        Marker::Member | Marker::TypeInfo | Marker::Top => (Memory::ReadsArguments, true),
    };
    let query = Query::Read(marker);
    let function = ir.add_function(&query.symbol(), standard::function_type(ir, &query));
    function.set_hidden(Linkage::LLVMLinkOnceAnyLinkage);
    function.add_attributes(&["nounwind", "willreturn", "nosync", "nofree", "norecurse"]);
    function.add_attributes(&["noprofile", "nosanitize_coverage"]);
    function.set_memory(memory);
    if is_load {
        function.set_text_attribute("call-inline-cost", INLINE_COST);
    }
    let builder = Builder::body(ir, function);
    builder.ret(standard::answer(&builder, &query, &function.parameters()));
    function
}

/// Answers each marker whose vptr has become a constant, as the optimiser would the plain load.
pub fn fold<'m>(ir: Ir<'m>, function: Function<'m>) -> bool {
    let answers = function.instructions().into_iter().filter_map(|it| {
        let call = it.as_call().filter(|it| it.callee().name_starts_with(PREFIX))?;
        let arguments = call.arguments();
        let vptr = arguments.first()?.as_constant()?;
        let offset = match Marker::parse(&call.callee().name())? {
            Marker::Member => arguments[1].as_integer()?,
            marker => marker.standard_word()? * i64::from(ir.pointer_size()),
        };
        Some((it, ir.fold_load(vptr, offset, call.ty())?))
    });
    let answers = answers.collect_vec();
    answers.iter().for_each(|&(call, answer)| ir.replace(call, answer));
    !answers.is_empty()
}

/// Puts the standard reads back in code that is on its way to a native object, as the native half
/// of a fat object is. Returns whether there were any.
pub fn unmark(ir: Ir) -> bool {
    ir.global(THIN_OBJECT).inspect(|&it| ir.erase_later(it));
    let mut markers = standard::markers(ir);
    markers.retain(|(function, _)| !function.is_declaration());
    for (call, query) in
        markers.iter().flat_map(|(it, query)| it.calls().into_iter().map(move |it| (it, query)))
    {
        ir.replace(*call, standard::answer(&Builder::before(ir, *call), query, &call.arguments()));
    }
    !markers.is_empty()
}
