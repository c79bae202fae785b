//! Audit mode: gives each address point a decoy, as `runtime/audit.cpp` describes.

use super::blocks::Blocks;
use super::{Context, shim};
use crate::llvm::{self, Builder, Module, Value};
use itertools::Itertools;
use relvt_abi::program::{ClassId, PartId};
use rustc_hash::FxHashMap;

pub struct Audit<'m> {
    module: Module<'m>,
    decoys: FxHashMap<PartId, Value<'m>>,
    names: FxHashMap<ClassId, Value<'m>>,
}

impl<'m> Audit<'m> {
    pub(super) fn write(context: Context<'_, 'm>, blocks: &Blocks<'m>) -> Self {
        let Context { module, program, plan, .. } = context;
        let placed = plan.places.iter_enumerated().filter_map(|(id, it)| Some((id, (*it)?)));
        let placed = placed.collect_vec();
        let parts = || placed.iter().map(|&(id, _)| &program.parts[id]);
        let word = module.pointer_size() as usize;
        let page = shim::largest_page(module);
        let pages =
            |words: Option<usize>| (words.unwrap_or(0) * word).next_multiple_of(page as usize);
        let head = pages(parts().map(|part| part.offsets.len()).max());
        let stride = head + pages(parts().map(|part| 2 + part.slots.len() + 1).max());
        let area =
            module.add_variable("relvt.decoys", module.int(8).array(stride * placed.len()), page);

        let tabled = program.tables.iter().map(|table| table.class);
        let classes = tabled.chain(program.reads.iter().filter_map(|read| read.marker.class()));
        let name = |class: ClassId| {
            module.add_string(&program.classes[class].name.display(&llvm::demangle))
        };
        let names: FxHashMap<_, _> = classes.unique().map(|class| (class, name(class))).collect();

        let size = |value: usize| module.intptr().constant(value);
        let (mut decoys, mut entries) = (FxHashMap::default(), Vec::new());
        for (index, &(id, place)) in placed.iter().enumerate() {
            let part = &program.parts[id];
            let open = if part.offsets.is_empty() { 0 } else { head };
            decoys.insert(id, module.address(area, index * stride + open + 2 * word));
            let name = names[&program.tables[part.table].class];
            entries.push(module.record(&[
                blocks.address(place),
                name,
                size(part.offsets.len() * word),
            ]));
        }
        let add = |name, fields: &[Value<'m>]| {
            module.add_constant(name, module.record(fields), module.pointer_size())
        };
        let entries = add("relvt.audit_entries", &entries);
        let described =
            add("relvt.audit", &[area, size(placed.len()), size(stride), size(head), entries]);
        shim::link_audit(module);
        module.variable("relvt_audit").expect("the shim declares it").replace_uses(described);
        Self { module, decoys, names }
    }

    /// What a vptr holds in place of the part's address point.
    pub fn decoy(&self, part: PartId) -> Value<'m> {
        self.decoys[&part]
    }

    /// The real address point behind a vptr. Without a class, it may be a standard one.
    pub fn resolve(
        &self,
        builder: &Builder<'m>,
        vptr: Value<'m>,
        class: Option<ClassId>,
    ) -> Value<'m> {
        let function = |name| self.module.function(name).expect("the shim defines it");
        match class {
            Some(class) => {
                builder.call(function("relvt_audit_converted"), &[vptr, self.names[&class]])
            }
            None => builder.call(function("relvt_audit_any"), &[vptr]),
        }
    }
}
