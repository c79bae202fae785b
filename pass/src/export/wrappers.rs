//! Leaves each marker for the plan to define.
//!
//! ThinLTO imports only what a module lacks, so a marker must be a mere declaration. A wrapper keeps
//! the standard answer for a link that has no plan. With one, the test folds and both are inlined:
//!
//! ```text
//!   wrapper(vptr) = &marker == null ? the standard answer : marker(vptr)
//! ```

use crate::llvm::{Builder, Ir, Linkage, Predicate};
use crate::standard;
use relvt_abi::marker::Query;
use relvt_abi::symbols::WRAPPER_PREFIX;

/// Returns the number of sites of each marker that says what form a call can take.
pub fn wrap_markers(ir: Ir) -> Vec<(String, u64)> {
    let mut sites = Vec::new();
    for (old, query) in standard::markers(ir) {
        let (name, ty, calls) = (query.symbol(), old.value_type(), old.calls().len() as u64);
        old.set_name("");
        ir.erase_later(*old);
        if calls == 0 {
            continue;
        }
        let marker = ir.declare(&name, ty);
        marker.set_hidden(Linkage::LLVMExternalWeakLinkage);
        marker.as_function().inspect(|it| it.add_attributes(&["nounwind"]));

        let wrapper = ir.add_function(&format!("{WRAPPER_PREFIX}{name}"), ty);
        wrapper.set_hidden(Linkage::LLVMLinkOnceODRLinkage);
        standard::make_transparent(wrapper);
        let (builder, arguments) = (Builder::body(ir, wrapper), wrapper.parameters());
        builder.branch(
            builder.compare(marker.value(), Predicate::LLVMIntEQ, *ir.ptr().zero()),
            || builder.ret(standard::answer(&builder, &query, &arguments)),
            || builder.ret(builder.call(ty, marker.value(), &arguments).value()),
        );
        ir.replace_later(**old, **wrapper);
        let is_site = matches!(query, Query::Call { .. } | Query::Guard { round: 0, .. });
        sites.extend(is_site.then_some((name, calls)));
    }
    sites
}
