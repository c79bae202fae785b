//! Fills the plan's module of tables. No backend imports it, so a change here recompiles only it.

use super::names::{block_symbol, declare, declare_local};
use crate::decide::Decisions;
use crate::llvm::{Linkage, Module};
use crate::lower::{Blocks, Image, LEAD, TABLES_END, TABLES_START, outlines};
use crate::{mapped, resilient};
use itertools::Itertools;
use relvt_abi::marker::THIN_TABLES;
use relvt_abi::plan::Place;

/// `anchors` has a symbol of each module of reads.
pub fn write(module: Module, decisions: &Decisions, anchors: &[String]) {
    converted(module, decisions);
    tie(module, decisions, anchors);
    resilient::write(module, decisions, &|id| declare(module, &decisions.program.symbols[id]));
    // Only the rewrites refer to some of these, and ThinLTO cannot see that coming.
    let added = module.globals().filter(|it| it.is_alias() && it.name_starts_with("relvt."));
    module.keep(&added.collect_vec());
}

/// Makes a link fail, or come out right, if its native objects are from different plans.
fn tie(module: Module, decisions: &Decisions, anchors: &[String]) {
    // A marker that nothing defines would fall back to the standard read.
    let word = module.int(32);
    let list = module.add_variable("relvt.plan.modules", word.array(anchors.len()), 4);
    let anchors =
        anchors.iter().map(|it| module.distance(list, module.declare_variable(it, module.int(8))));
    list.set_constant(word.constant_array(&anchors.collect_vec()));
    module.retain(&[list]);
    // No later plan could replace a standard table that a backend had made internal.
    let Decisions { program, plan, proof, .. } = decisions;
    let kept = program
        .tables
        .iter()
        .filter(|it| !proof.converts(it.class) && plan.live.symbols[it.symbol]);
    // And what a backend must export by a second name has to reach that backend alive.
    let exported = decisions.exports.type_infos.values().copied().sorted();
    let kept = kept.map(|it| it.symbol).chain(exported);
    module.keep(&kept.map(|it| declare(module, &program.symbols[it])).collect_vec());
}

/// Every symbol of a converted table is defined, since dead code may still refer to it.
fn converted(module: Module, decisions: &Decisions) {
    let Decisions { program, plan, proof, .. } = decisions;
    Blocks::write(module, program, plan, &|id| declare_local(module, &program.symbols[id]));
    let image = Image::join(module, &outlines(program, plan));
    let flag = module.add_constant(THIN_TABLES, module.int(8).zero(), module.pointer_size());
    flag.share(Linkage::External);
    module.keep(&[flag].into_iter().chain(image.as_ref().map(|it| it.global)).collect_vec());
    let define = |name: &str, bytes, address| {
        module.add_alias(name, module.int(8).array(bytes), address).share(Linkage::External);
    };
    let bounds = image.as_ref().map_or([flag; 2], Image::bounds);
    [TABLES_START, TABLES_END].into_iter().zip(bounds).for_each(|(name, it)| define(name, 0, it));

    for table in program.tables.iter().filter(|it| proof.converts(it.class)) {
        if plan.places[table.parts[0]].is_none() {
            define(&program.symbols[table.symbol].name, 0, flag);
        }
    }
    let address =
        |it: Place| image.as_ref().expect("it has the block").address(it.block, it.offset.into());
    for column in mapped::write(
        module,
        decisions,
        &|id| declare_local(module, &program.symbols[id]),
        &address,
    ) {
        column.share(Linkage::External);
    }
    let Some(image) = image else { return };
    let signed = |it: usize| i64::try_from(it).expect("it is in memory");
    for (id, block) in plan.blocks.iter_enumerated() {
        define(&block_symbol(decisions, id), 0, image.address(id, -i64::from(LEAD)));
        for (table, words) in &block.tables {
            let first = plan.places[program.tables[*table].parts[0]].expect("it is in a block");
            let (point, before) = (first.offset as usize, program.standard_points(*table)[0]);
            let start = image.address(id, signed(point) - signed(before));
            define(
                &program.symbols[program.tables[*table].symbol].name,
                4 * words.end + before - point,
                start,
            );
        }
    }
}
