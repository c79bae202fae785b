//! Joins the blocks that are in a module into one image, in the tables section.
//!
//! One image has known bounds and known offsets, so it needs no help from the linker, whatever the
//! linker script or `--gc-sections` do.

use super::data::grouped;
use super::suit_target;
use crate::llvm::{Builder, Constant, Ir, Linkage, Module};
use itertools::Itertools;
use relvt_abi::emit::{Definitions, Image, assembly};
use relvt_abi::plan::BlockId;
use relvt_abi::slot_map;
use relvt_abi::symbols::{self, IMAGE, SECTION_CARRIER, TABLES_IN_RODATA, TABLES_SECTION, shim};

pub struct Placement<'a> {
    /// A linker script decides where sections go, and knows none of relvt's own.
    pub is_scripted: bool,
    /// Other modules of the link refer to the image's symbols.
    pub is_shared: bool,
    /// ThinLTO will give the image a name, and each symbol in it would then get the image's size.
    pub stays_bitcode: bool,
    pub features: Option<&'a str>,
}

/// Returns the blocks that were still there, each with its offset in the image.
pub fn join(
    module: &mut Module,
    definitions: &Definitions,
    placement: &Placement,
) -> Vec<(BlockId, u32)> {
    let image = module.edit(|ir| {
        Image::new(definitions, ir.pointer_size(), |it| ir.variable(&symbols::block(it)).is_some())
    });
    let trailer =
        if placement.is_scripted { slot_map::trailer(image.end, &image.slots) } else { Vec::new() };
    let contents = |ir: Ir<'_>| fill(ir, definitions, &image, &trailer);
    // Full LTO has dropped those by itself.
    let dropped = if placement.is_shared { &definitions.dropped[..] } else { &[] };
    let is_needed = !image.blocks.is_empty() || !dropped.is_empty();
    let mut text = assembly::unloaded(definitions, Some(&image).filter(|_| !placement.is_scripted));

    // The blocks are led to the image before it holds them, so that it is not remade each time.
    module.edit(|ir| {
        let whole = is_needed.then(|| {
            contents(ir);
            let whole = ir.variable(IMAGE).expect("it was just made");
            let section = if placement.is_scripted { TABLES_IN_RODATA } else { TABLES_SECTION };
            (!image.blocks.is_empty()).then(|| whole.set_section(section));
            whole.set_initializer(Some(whole.value_type().zero()));
            **whole
        });
        let address = |offset: i64| ir.address(whole, offset);
        let define = |name: &str, offset: i64, bytes: i64| {
            let ty = ir.int(8).array(usize::try_from(bytes).unwrap_or(0));
            let alias = ir.add_alias(name, ty, address(offset));
            if placement.is_shared {
                alias.set_hidden(Linkage::LLVMExternalLinkage)
            } else {
                alias.set_linkage(Linkage::LLVMInternalLinkage)
            }
            ir.keep(alias);
        };
        for &(block, start) in &image.blocks {
            let old = ir.global(&symbols::block(block)).expect("it is in the image");
            ir.release(old);
            ir.replace_later(*old, address(start.into()));
            // The code generator would add the offset in the image by an instruction of its own.
            if let Some(stand_in) = ir.global(&symbols::stand_in(block)) {
                let alias = ir.add_alias("", ir.int(8), address(start.into()));
                alias.set_linkage(Linkage::LLVMPrivateLinkage);
                ir.replace_later(*stand_in, *alias);
            }
            for table in &definitions.blocks[block].tables {
                define(&table.name, i64::from(start) + table.start, table.bytes);
                text.extend(
                    placement.stays_bitcode.then(|| assembly::size(&table.name, table.bytes)),
                );
                match &table.exported_as {
                    Some(name) if placement.is_shared => {
                        text += &assembly::export(name, &table.name)
                    }
                    Some(name) => {
                        export(ir, name, &table.name, address(i64::from(start) + table.start))
                    }
                    None => {}
                }
            }
        }
        dropped.iter().for_each(|name| define(name, 0, 0));
        for (name, bound) in
            [(shim::TABLES_START, image.bounds.start), (shim::TABLES_END, image.bounds.end)]
        {
            match ir.global(name) {
                Some(declared) => ir.replace_later(*declared, address(bound.into())),
                None if placement.is_shared && is_needed => define(name, bound.into(), 0),
                None => {}
            }
        }
    });
    module.edit(|ir| {
        is_needed.then(|| contents(ir));
        let blocks = image.blocks.iter().filter_map(|&(it, _)| ir.global(&symbols::block(it)));
        blocks.for_each(|it| ir.erase_later(it));
        carry_assembly(ir, SECTION_CARRIER, &text, placement.features);
    });
    image.blocks
}

/// Full LTO is past lld's version script by now. The module's own code may refer to the name.
fn export<'m>(ir: Ir<'m>, name: &str, old: &str, address: Constant<'m>) {
    // lld may have been asked for the old name, and would then import it if it were not defined.
    ir.global(old).inspect(|it| it.set_hidden(Linkage::LLVMExternalLinkage));
    let alias = ir.add_alias("", ir.int(8).array(0), address);
    ir.take_name(alias, name);
    alias.set_dso_local(false);
}

/// Gives the image the blocks' contents as they are now, and makes it if need be.
fn fill(ir: Ir, definitions: &Definitions, image: &Image, trailer: &[u8]) {
    let (mut fields, mut end) = (Vec::new(), 0);
    for &(block, start) in &image.blocks {
        let variable = ir.variable(&symbols::block(block));
        let words = variable.and_then(|it| it.initializer()).expect("a block is defined");
        let words = widened(ir, words, &definitions.blocks[block].wide_slots);
        fields.extend([ir.int(8).array(start as usize - end).zero(), words]);
        end = start as usize + usize::try_from(ir.size_of(words.ty())).expect("it is in memory");
    }
    fields.extend([ir.int(8).array(image.end as usize - end).zero(), ir.byte_array(trailer)]);
    let whole = ir.variable(IMAGE).unwrap_or_else(|| ir.add_variable(IMAGE, ir.packed(&fields)));
    whole.set_initializer(Some(ir.packed(&fields)));
    whole.set_constant(true);
    whole.set_alignment(ir.pointer_size());
    whole.set_linkage(Linkage::LLVMPrivateLinkage); // Or its aliases would get no size of their own.
}

/// Gives the distances at these indices of a block their 64 bits.
fn widened<'m>(ir: Ir<'m>, block: Constant<'m>, wide_slots: &[usize]) -> Constant<'m> {
    if wide_slots.is_empty() {
        return block;
    }
    let mut words = block.elements().flat_map(Constant::elements).collect_vec();
    for &at in wide_slots {
        let whole = words[at].operands().pop().filter(|it| it.ty() == ir.int(64));
        words[at] = whole.and_then(|it| it.as_constant()).expect("a distance is a cut difference");
        words[at + 1] = ir.packed(&[]);
    }
    grouped(ir, &words, |it| *it)
}

/// Puts directives into an empty function. LLVM assembles a module's own text for a processor with no
/// features, and RISC-V objects to that.
pub fn carry_assembly(ir: Ir, name: &str, text: &str, features: Option<&str>) {
    if text.is_empty() {
        return;
    }
    let carrier = ir.add_function(name, ir.void().function(&[], false));
    suit_target(ir, carrier, features);
    carrier.add_attributes(&["naked", "noinline", "nounwind", "optsize"]);
    carrier.remove_attribute("uwtable");
    let builder = Builder::body(ir, carrier);
    builder.assemble(&text.replace('$', "$$"));
    builder.unreachable();
    ir.keep(*carrier);
}
