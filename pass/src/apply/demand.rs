//! Moves a module's constants to storage that is built on demand, and adds the tests.
//!
//! It must come after the optimiser, which takes a constant to be readable at any time.

use crate::emit::{carry_assembly, suit_target};
use crate::llvm::{Builder, Constant, GlobalValue, GlobalVariable, Ir, Linkage, Module};
use crate::{describe, export};
use index_vec::IndexVec;
use itertools::Itertools;
use relvt_abi::demand::{self, GlobalId, Item, Plan, Setting, Tally, Target, tally};
use relvt_abi::dispatch::Processor;
use relvt_abi::emit::assembly;
use relvt_abi::symbols::{self, For, shim};

/// What [`run`] would do to the merged module of full LTO.
pub fn rehearse(module: &mut Module, setting: &Setting) -> Tally {
    module.remove_dead_constants();
    module.edit(|ir| demand::plan(&describe::demand::module(ir, setting)).tally)
}

pub fn run(module: &mut Module, setting: &Setting, leaves_tally: bool) -> Tally {
    // LTO has chosen one definition of each by now.
    module.edit(|ir| {
        for it in ir.variables().filter(|it| !it.is_local() && setting.is_shared(&it.name())) {
            if !it.is_defined() {
                it.set_initializer(None);
                it.set_constant(false); // Or a load could move above its test.
            }
            it.set_hidden(Linkage::LLVMExternalLinkage);
        }
    });
    module.remove_dead_constants();
    module.edit(|ir| {
        let plan = demand::plan(&describe::demand::module(ir, setting));
        (!plan.is_idle()).then(|| apply(ir, &plan, &ir.globals().collect()));
        if leaves_tally && plan.tally != Tally::default() {
            let text = assembly::section(tally::SECTION, &plan.tally.to_line());
            let features = export::features(ir);
            carry_assembly(ir, &symbols::private("tally", 0), &text, features.as_deref());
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
    flags.set_section(demand::FLAGS_SECTION);
    let cells = plan.cells.iter().map(|&(id, at)| ir.address(Some(*globals[id]), at));
    let cells = add("cells", ir.packed(&cells.collect_vec()));
    cells.set_constant(true);
    cells.set_alignment(ir.pointer_size());

    let is_named = Processor::needs_named_addresses(&ir.triple(), crate::llvm::version());
    let contents = with_distances(ir, "contents", &plan.contents, |target| match target {
        Target::Global(id) => {
            is_named.then(|| globals[id].set_unnamed_addr(false));
            *globals[id]
        }
        Target::Record(id) => {
            let record = ir.declare(&For::Record.of(&globals[id].name()), ir.int(8));
            record.set_hidden(Linkage::LLVMExternalLinkage);
            *record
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
    let record = |offset: u32| ir.address(Some(**contents), offset.into());
    let call_shim = |builder: &Builder<'m>, offset: u32| {
        let call = builder.call_named(ir.void(), shim::BUILD, &[*record(offset)]);
        call.add_attributes(&["nounwind"]);
        ir.preserve_most(call.value());
        call.value()
    };
    for &(id, offset) in &plan.exports {
        ir.add_alias(&For::Record.of(&globals[id].name()), ir.int(8), record(offset))
            .set_hidden(Linkage::LLVMExternalLinkage);
    }
    if let Some(offset) = plan.at_start {
        let function =
            ir.add_function(&symbols::private("start", 0), ir.void().function(&[], false));
        suit_target(ir, function, export::features(ir).as_deref());
        let builder = Builder::body(ir, function);
        builder.ret(call_shim(&builder, offset));
        let entry = add("constructor", **function);
        entry.set_section(demand::FIRST_CONSTRUCTORS);
        ir.retain(*entry);
    }
    for tests in plan.tests.chunk_by(|a, b| a.function == b.function) {
        let function = globals[tests[0].function].as_function().expect("only code has tests");
        let instructions = function.instructions();
        instructions.iter().for_each(|&it| ir.set_tag(it, "invariant.load", false));
        for test in tests {
            let flag = *ir.address(Some(**flags), test.flag.into());
            let slow_path = instructions[test.instruction].split_if_clear(ir, flag);
            call_shim(&Builder::before(ir, slow_path), test.record);
        }
    }

    for &(id, offset) in &plan.placed {
        let old = globals[id].as_variable().expect("only data waits");
        let (name, address) = (old.name(), ir.address(Some(**storage), offset.into()));
        old.set_name("");
        let new = ir.add_alias(&name, old.value_type(), address);
        if old.is_local() {
            new.set_linkage(old.linkage())
        } else {
            new.set_hidden(old.linkage())
        }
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
    variable.set_constant(true);
    variable.set_alignment(4);
    variable
}
