//! Leaves each marker for the plan to define.
//!
//! ThinLTO imports only what a module lacks, so a marker must be a mere declaration. A wrapper
//! keeps the standard read for a link that has no plan. With one, the test folds and both are
//! inlined:
//!
//! ```text
//!   wrapper(vptr) = &marker == null ? the standard read : marker(vptr)
//! ```

use crate::llvm::{Builder, Compare, Linkage, Module, Type, Value};
use crate::standard;
use itertools::Itertools;
use relvt_abi::marker::{Marker, PREFIX};

pub fn defer(module: Module) {
    let ours = module.functions().filter(|it| it.name_starts_with(PREFIX));
    for (old, marker) in ours.filter_map(|it| Some((it, Marker::parse(&it.name())?))).collect_vec()
    {
        old.rename("");
        let standard = |builder: &_, arguments: &_| standard::read(builder, &marker, arguments);
        old.replace_uses(wrapper(module, &marker.symbol(), old.value_type(), standard));
        old.erase_function();
    }
}

pub fn wrapper<'m>(
    module: Module<'m>,
    marker: &str,
    ty: Type<'m>,
    standard: impl FnOnce(&Builder<'m>, &[Value<'m>]) -> Value<'m>,
) -> Value<'m> {
    let planned = module.declare(marker, ty);
    planned.share(Linkage::Optional);
    planned.add_attributes(&["nounwind"]);
    let wrapper = module.add_function(&format!("relvt_or_standard.{marker}"), ty);
    wrapper.add_attributes(&["alwaysinline", "nounwind", "noprofile", "nosanitize_coverage"]);
    let (builder, arguments) = (Builder::body(wrapper), wrapper.parameters());
    builder.branch(
        builder.compare(planned, Compare::Equal, module.ptr().zero()),
        || builder.ret(standard(&builder, &arguments)),
        || builder.ret(builder.call(planned, &arguments)),
    );
    wrapper
}
