//! Converts the merged module of a full-LTO link.
//!
//! The tables come in as separate blocks, which the optimiser can see through and discard. Those
//! that are left are joined once it has run.

use super::decide;
use super::speed::Calls;
use crate::apply::checks::Checks;
use crate::emit::{self, Placement, Writer};
use crate::llvm::{self, Ir, Linkage, Module};
use crate::{apply, describe, export, prepare, standard};
use anyhow::Result;
use relvt_abi::demand::Setting;
use relvt_abi::emit::{Base, Definitions, refuse_checks_without_addresses};
use relvt_abi::marker::Marker;
use relvt_abi::program::{ReferenceKind, Table};
use relvt_abi::report::{Dispatch, Outcome};
use relvt_abi::symbols::{self, metadata::UNITS};
use relvt_lld_hook::decided::{Decided, gather_evidence};
use relvt_lld_hook::protocol::{self, Changes, Reply, Request};
use relvt_lld_hook::survey::Survey;
use rustc_hash::{FxHashMap, FxHashSet};

/// LLVM's call graph gives each function that refers to a block an edge to every function in it.
/// Past this many bytes, code refers to a mere declaration, so that the graph stays linear.
const LARGEST_VISIBLE: u32 = 4096;

/// What the first step leaves for the last.
pub struct Converted {
    decided: Decided,
    guarded_sites: u64,
    checks: Checks,
}

pub fn convert(
    module: &mut Module,
    request: &'static Request,
    survey: &Survey,
) -> Result<Converted> {
    let evidence = gather_evidence(request, survey, &mut |_, data| llvm::read_bitcode(data))?;
    let mut program = describe::run(module, ReferenceKind::Point);
    refuse_checks_without_addresses(&mut program, &request.options, &evidence);
    let (decided, guarded_sites) = module.edit(|ir| -> Result<_> {
        let calls = Calls::weigh(ir, &mut program);
        let decided = decide(request, program, evidence)?;
        let guarded_sites = calls.prepare(ir, &decided) as u64;
        Ok((decided, guarded_sites))
    })?;
    let (program, plan, definitions) =
        (decided.link().program, &decided.decisions.plan, &decided.decisions.definitions);

    let checks = module.edit(|ir| Checks::extend(ir, definitions))?;
    module.edit(|ir| {
        ir.erase_named_metadata(UNITS);
        for vtt in program.vtts.iter().filter(|it| definitions.relative_vtts.contains(&it.name)) {
            ir.variable(&vtt.name).inspect(|&it| prepare::mark_vtts(ir, it, &vtt.name));
        }
        // Only the old tables hold on to the dead now, and a live neighbour must not.
        let dead = program.symbols.iter().zip(&plan.live.symbols).filter(|(_, live)| !**live);
        let dead = dead.filter_map(|(it, _)| ir.global(&it.name));
        dead.filter(|it| it.is_local()).for_each(|it| it.leave_comdat());
        apply::rewrite(ir, &definitions.rewrites);
    });

    let (queries, features) = module.edit(|ir| {
        (standard::markers(ir).into_iter().map(|(_, it)| it).collect(), export::features(ir))
    });
    let writer = Writer { sees_tables: true, ..Writer::new(&decided, queries, features) };
    let mut added = module.sibling("relvt", emit::is_code_flag);
    added.edit(|ir| writer.data(ir));
    writer.functions(&mut added)?;
    added.edit(|ir| writer.markers(ir, writer.queries.iter(), Linkage::LLVMExternalLinkage));
    writer.complete(&mut added);
    apply::absorb(module, added, |it| {
        request.options.audit
            || (*it == Marker::TypeInfo && (plan.has_records() || request.contract.is_some()))
    });

    module.edit(|ir| {
        let retired = decided.decisions.retired(program).filter_map(|it| ir.variable(it));
        for table in retired.filter(|it| !it.is_declaration()) {
            table.leave_comdat();
            table.set_linkage(Linkage::LLVMInternalLinkage);
        }
        dissolve_aliases(ir, definitions);
    });
    Ok(Converted { decided, guarded_sites, checks })
}

/// The optimiser sees a table's contents only through the block's own address. It has no use for
/// those of a column.
fn dissolve_aliases(ir: Ir, definitions: &Definitions) {
    let blocks = definitions.blocks.iter_enumerated();
    let large = blocks.filter(|(_, it)| it.bytes > LARGEST_VISIBLE || it.tables.is_empty());
    let stand_ins = large.map(|(id, _)| {
        let (name, stand_in) =
            (symbols::block(id), ir.declare(&symbols::stand_in(id), ir.int(8).array(0)));
        stand_in.set_hidden(Linkage::LLVMExternalLinkage);
        ir.global(&name).inspect(|&it| ir.keep(it));
        (name, stand_in)
    });
    let stand_ins: FxHashMap<_, _> = stand_ins.collect();
    for alias in &definitions.aliases {
        let (Some(global), Base::Data(base)) = (ir.global(&alias.name), &alias.address.base) else {
            continue;
        };
        let base = stand_ins.get(base).copied().or(ir.global(base));
        if let Some(base) = base.filter(|_| global.is_local() && alias.bytes == 0) {
            ir.replace_later(*global, ir.address(Some(*base), alias.address.offset));
            ir.erase_later(global);
        }
    }
}

pub fn finish(
    module: &mut Module,
    request: &Request,
    Converted { decided, guarded_sites, checks }: Converted,
) -> Reply {
    let (link, definitions) = (decided.link(), &decided.decisions.definitions);
    let (program, plan) = (link.program, &decided.decisions.plan);
    let dispatch = apply::route(module, request.options.call_form(), program.has_debug_types());
    let data_left = |ir: Ir<'_>| -> FxHashSet<_> {
        let all = program.symbols.iter_enumerated();
        all.filter_map(|(id, it)| ir.variable(&it.name).and(Some(id))).collect()
    };
    let (features, mut survivors) = module.edit(|ir| (export::features(ir), data_left(ir)));
    let is_stale = |it: &&Table| {
        decided.decisions.proof.regime(it.class).is_relative() && survivors.contains(&it.symbol)
    };
    assert!(
        program.tables.iter().find(is_stale).is_none(),
        "a standard table of a converted class is still in use"
    );
    let placement = Placement {
        is_scripted: link.evidence.places_sections,
        is_shared: false,
        stays_bitcode: false,
        features: features.as_deref(),
    };
    let blocks = emit::join(module, definitions, &placement);
    checks.define(module, &blocks);
    let tables = blocks.iter().filter_map(|&(it, _)| plan.blocks.get(it)).flat_map(|it| &it.tables);
    survivors.extend(tables.map(|(table, _)| program.tables[*table].symbol));
    let setting = || Setting::alone(link);
    let on_demand = match request.options.on_demand {
        true => Some(apply::demand::run(module, &setting(), false)),
        false => request.wants_report.then(|| apply::demand::rehearse(module, &setting())),
    };
    let (eager, dispatch) = (module.edit(data_left), Dispatch { guarded_sites, ..dispatch });
    decided.reply(protocol::Outcome::Converted, &Outcome { survivors, eager, dispatch, on_demand })
}

/// For the code that a ThinLTO link has for full LTO. It gets its own copy of the plan's markers.
pub fn follow_plan(module: &mut Module, request: &Request, changes: &Changes) -> Result<()> {
    module.edit(|ir| {
        ir.erase_named_metadata(UNITS);
        export::forget_copies(ir);
        apply::rewrite(ir, &changes.rewrites);
        // Those that the plan leaves standard are still in use, and so stay.
        ir.variables().filter(|it| it.is_local()).for_each(|it| it.leave_comdat());
    });
    if !changes.reads.is_empty() {
        let markers = module.parse(&changes.reads, false)?;
        apply::absorb(module, markers, |it| request.options.audit || *it == Marker::TypeInfo);
    }
    Ok(())
}
