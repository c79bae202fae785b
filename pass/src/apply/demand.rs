//! Moves a module's constants to storage that is built on demand, and adds the tests.
//!
//! It must come after the optimiser, which takes a constant to be readable at any time.

use crate::emit::carry_assembly;
use crate::llvm::{Builder, Constant, GlobalValue, GlobalVariable, Ir, Linkage, Module};
use crate::{describe, export};
use index_vec::IndexVec;
use itertools::Itertools;
use relvt_abi::demand::{self, GlobalId, Item, Plan, Tally, Target, tally};
use relvt_abi::dispatch::Processor;
use relvt_abi::emit::assembly;
use relvt_abi::symbols::{self, shim};

/// What [`run`] would do to the merged module of full LTO.
pub fn rehearse(module: &mut Module) -> Tally {
    module.remove_dead_constants();
    module.edit(|ir| demand::plan(&describe::demand::module(ir, true)).tally)
}

pub fn run(module: &mut Module, is_alone: bool, leaves_tally: bool) -> Tally {
    module.remove_dead_constants();
    module.edit(|ir| {
        let plan = demand::plan(&describe::demand::module(ir, is_alone));
        (!plan.placed.is_empty()).then(|| apply(ir, &plan, &ir.globals().collect()));
        if leaves_tally && plan.tally != Tally::default() {
            let text = assembly::section(tally::SECTION, &plan.tally.to_line());
            carry_assembly(
                ir,
                &symbols::private("tally", 0),
                &text,
                export::features(ir).as_deref(),
            );
        }
        plan.tally
    })
}

fn apply<'m>(ir: Ir<'m>, plan: &Plan, globals: &IndexVec<GlobalId, GlobalValue<'m>>) {
    let add = |kind, value: Constant<'m>| ir.add_variable(&symbols::private(kind, 0), value);
    let storage = add("pages", ir.int(8).array(plan.storage_bytes as usize).zero());
    storage.set_linkage(Linkage::LLVMPrivateLinkage); // Or its aliases would get no size of their own.
    storage.set_section(demand::STORAGE_SECTION);
    storage.set_alignment(plan.storage_alignment);
    let flags = add("flags", ir.int(8).array(plan.flags.max(1) as usize).zero());
    let cells = plan.cells.iter().map(|&(id, at)| ir.address(Some(*globals[id]), at));
    let cells = add("cells", ir.packed(&cells.collect_vec()));
    cells.set_constant();
    cells.set_alignment(ir.pointer_size());

    let is_named = Processor::needs_named_addresses(&ir.triple());
    let contents = with_distances(ir, "contents", &plan.contents, |target| match target {
        Target::Global(id) => {
            is_named.then(|| globals[id].set_unnamed_addr(false));
            *globals[id]
        }
        Target::Storage => **storage,
        Target::Flags => **flags,
        Target::Cells => **cells,
    });
    let entry = with_distances(ir, "chunk", &[Item::Distance(Target::Storage, 0)], |_| **contents);
    entry.set_section(demand::LIST_SECTION);
    ir.retain(*entry);

    let build = ir.declare(shim::BUILD, ir.void().function(&[ir.ptr()], false));
    build.is_declaration().then(|| build.set_hidden(Linkage::LLVMExternalLinkage));
    ir.preserve_most(build.value());
    for tests in plan.tests.chunk_by(|a, b| a.function == b.function) {
        let function = globals[tests[0].function].as_function().expect("only code has tests");
        let instructions = function.instructions();
        instructions.iter().for_each(|&it| ir.set_tag(it, "invariant.load", false));
        for test in tests {
            let [flag, record] = [(flags, test.flag), (contents, test.record)]
                .map(|(base, offset)| *ir.address(Some(**base), offset.into()));
            let rare = instructions[test.instruction].split_if_clear(ir, flag);
            let call = Builder::before(ir, rare).call_named(ir.void(), shim::BUILD, &[record]);
            call.add_attributes(&["nounwind"]);
            ir.preserve_most(call.value());
        }
    }

    for &(id, offset) in &plan.placed {
        let old = globals[id].as_variable().expect("only data waits");
        let (name, address) = (old.name(), ir.address(Some(**storage), offset.into()));
        old.set_name("");
        let new = ir.add_alias(&name, old.value_type(), address);
        new.set_linkage(old.linkage());
        old.move_debug_info(storage, offset);
        old.set_initializer(None);
        ir.replace_later(**old, *new);
        ir.erase_later(*old);
        ir.keep(new);
    }
}

fn with_distances<'m>(
    ir: Ir<'m>,
    kind: &str,
    items: &[Item],
    address: impl Fn(Target) -> Constant<'m>,
) -> GlobalVariable<'m> {
    let value = |own: Option<Constant<'m>>| {
        let fields = Item::with_offsets(items).map(|(at, item)| match (item, own) {
            (Item::Bytes(bytes), _) => ir.byte_array(bytes),
            (Item::Distance(..), None) => ir.int(32).zero(),
            (&Item::Distance(target, offset), _) => {
                ir.distance(ir.address(own, at), ir.address(Some(address(target)), offset))
            }
        });
        ir.packed(&fields.collect_vec())
    };
    let variable = ir.add_variable(&symbols::private(kind, 0), value(None));
    variable.set_initializer(Some(value(Some(**variable))));
    variable.set_constant();
    variable.set_alignment(4);
    variable
}
