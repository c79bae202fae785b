//! Decides a ThinLTO link from its objects' fragments, and makes the plan as further inputs.
//!
//! `ld.relvt` starts lld once for this alone, so that symbols resolve as they will in the real link.
//! There LLVM's own import inlines the markers, keys its cache on them and lists them for distributed
//! backends, none of which needs the plugin.

use super::decide;
use super::speed::has_wide_slots;
use crate::emit::{self, Flavour, Placement, Writer};
use crate::export;
use crate::llvm::Linkage::{LLVMAvailableExternallyLinkage, LLVMExternalLinkage};
use crate::llvm::{self, Ir, Module};
use anyhow::Result;
use itertools::Itertools;
use relvt_abi::digest;
use relvt_abi::dispatch::{self, Processor};
use relvt_abi::emit::Base;
use relvt_abi::evidence::Backends;
use relvt_abi::marker::Query;
use relvt_abi::program::ReferenceKind;
use relvt_abi::report::Outcome;
use relvt_abi::symbols::{self, THIN_TABLES};
use relvt_lld_hook::fragments::{Gathered, Joined, gather, join};
use relvt_lld_hook::protocol::{self, Changes, Plan, PlanFile, Planning, Reply, Request};
use relvt_lld_hook::thin::{
    IMAGE_OBJECT, PLAN_STAMP, READ_MODULES, TABLES_MODULE, discard_script, read_module, shard,
};

/// `merged` has the code that the link has for full LTO, which is often none.
pub fn plan(merged: &mut Module, request: &'static Request, planning: &Planning) -> Result<Reply> {
    let mut target = None;
    let Gathered { fragments, resolutions, evidence, is_mixed } =
        gather(request, planning, llvm::read_bitcode, |data| {
            target = target.take().or_else(|| merged.parse(data, true).ok());
            llvm::read_constant(data, symbols::FRAGMENT)
        })?;
    let promoted =
        merged.edit(|ir| export::promote_locals(ir, |old, _| !resolutions.contains_key(old)));
    let has_full = merged.edit(|ir| ir.globals().next().is_some());
    let full = has_full.then(|| export::fragment(merged, ReferenceKind::Point));
    let Joined { mut program, features, sites } =
        join(full, fragments, &resolutions, &request.options)?;
    let mut target = target.unwrap_or_else(|| merged.sibling("relvt", |_| true));
    program.has_wide_slots = target.edit(has_wide_slots);
    program.weights = dispatch::weights(&program, &sites);
    let decided = decide(request, program, evidence)?;

    let queries = resolutions.keys().sorted().filter_map(|it| Query::parse(it)).collect();
    let mut writer = Writer::new(&decided, queries, features.clone());
    let processor = target.edit(|ir| Processor::of(&ir.triple()));
    let measure = |it| emit::measure(&mut target, it, &Flavour::with_features(features));
    let (stubs, dispatch) = dispatch::choose_stubs(
        &writer.oracle,
        &sites,
        request.options.call_form(),
        processor,
        measure,
    );
    writer.stubs = stubs;

    let files = write_files(&writer, &mut target, planning.index_only, is_mixed)?;
    let definitions = &decided.decisions.definitions;
    let mut changes = Changes::for_backends(&decided);
    if has_full {
        let mut markers = target.sibling("relvt", emit::is_shared_flag);
        markers.edit(|ir| {
            writer.markers(
                ir,
                writer.queries.iter().filter(|it| matches!(it, Query::Read(_))),
                LLVMExternalLinkage,
            )
        });
        writer.complete(&mut markers);
        let called = writer.queries.iter().filter_map(|it| writer.oracle.answer(it).callee());
        let needed = definitions
            .referred_to()
            .chain(called)
            .map(|it| &decided.link().program.symbols[it].name);
        changes.promoted = promoted.into_iter().collect();
        changes.needed =
            needed.filter(|it| changes.promoted.contains(*it)).unique().cloned().collect();
        (changes.reads, changes.rewrites) = (markers.thin_bitcode(), definitions.rewrites.clone());
    }
    let outcome = protocol::Outcome::Planned(Box::new(Plan { files, changes }));
    Ok(decided.reply(outcome, &Outcome::as_planned(&decided.decisions.plan, dispatch)))
}

fn write_files(
    writer: &Writer,
    target: &mut Module,
    index_only: bool,
    is_mixed: bool,
) -> Result<Vec<PlanFile>> {
    // Backends that optimise inline every marker, so none needs a body of its own in the output.
    let inlines = writer.link.evidence.backends == Backends::Optimising;
    let linkage = if inlines { LLVMAvailableExternallyLinkage } else { LLVMExternalLinkage };
    let mut shards = writer.queries.iter().into_group_map_by(|it| shard(it));
    let (mut files, mut versions) = (Vec::new(), Vec::new());
    for (index, name) in (0..READ_MODULES).map(|it| (it, read_module(it))) {
        let mut module = target.sibling(&format!("relvt-{name}"), emit::is_shared_flag);
        module.edit(|ir| writer.markers(ir, shards.remove(&index).into_iter().flatten(), linkage));
        writer.complete(&mut module);
        if index_only {
            let version = digest([&*module.thin_bitcode()]);
            module.edit(|ir| stamp(ir, &name, version, true));
            versions.push((name.clone(), version));
        }
        files.push(PlanFile { name, bytes: module.thin_bitcode() });
    }

    // ThinLTO takes a symbol that a native object defines to make every copy in bitcode dead, with all
    // that only those refer to. But an index step can list only bitcode for its backends, and a
    // version script would hide a native object's exports. And in a mixed link LLVM aborts, because
    // the dead copies differ in linkage.
    let mut data = target.sibling("relvt-tables", emit::is_code_flag);
    let Writer { link, decisions, features, .. } = writer;
    data.edit(|ir| writer.data(ir));
    let stays_bitcode = index_only || is_mixed || decisions.definitions.has_exports();
    let placement = Placement {
        is_scripted: link.evidence.places_sections,
        is_shared: true,
        stays_bitcode,
        features: features.as_deref(),
    };
    emit::join(&mut data, &decisions.definitions, &placement);
    data.edit(|ir| tie(ir, writer, &versions));
    let mut code = match stays_bitcode {
        true => data,
        false => {
            files.push(PlanFile { name: IMAGE_OBJECT.to_owned(), bytes: data.into_object() });
            target.sibling("relvt-tables", emit::is_code_flag)
        }
    };
    writer.functions(&mut code)?;
    writer.complete(&mut code);
    // The plugin adds references to these when LTO has already decided what is unused.
    let late = decisions.definitions.rewritten_to();
    code.edit(|ir| {
        let defined = ir
            .globals()
            .filter(|it| it.is_defined() && !it.is_local() && !it.name_starts_with("llvm."));
        defined.filter(|it| is_mixed || late.contains(&*it.name())).for_each(|it| ir.keep(it));
    });
    files.push(PlanFile { name: TABLES_MODULE.to_owned(), bytes: code.thin_bitcode() });
    files.extend(inlines.then(discard_script));
    Ok(files)
}

/// ThinLTO copies `llvm.ident` into each module that imports, and it ends up in `.comment`.
fn stamp(ir: Ir, module: &str, version: u64, is_that_module: bool) {
    ir.add_named_metadata(
        "llvm.ident",
        ir.tuple(&[format!("{PLAN_STAMP}{module} {version:016x}")]),
    );
    if is_that_module {
        ir.add_variable(&symbols::anchor(module, version), ir.int(8).zero())
            .set_hidden(LLVMExternalLinkage);
    }
}

/// Makes a link fail, or come out right, if its native objects are from different plans.
fn tie(ir: Ir, writer: &Writer, versions: &[(String, u64)]) {
    let Writer { link, decisions, .. } = writer;
    // A hidden reference hides the symbol, whoever defines it.
    for &symbol in &decisions.definitions.unexported {
        let declared = writer.declare(ir, &Base::Far(symbol));
        declared.set_hidden(LLVMExternalLinkage);
        // After an index step, the last link sees only what the backends emit.
        (!versions.is_empty()).then(|| ir.keep(declared));
    }
    let anchors = versions.iter().map(|(module, version)| {
        stamp(ir, module, *version, false);
        writer.declare(ir, &Base::Data(symbols::anchor(module, *version)))
    });
    // A marker that nothing defines would give its standard answer.
    let anchors = anchors.collect_vec();
    let flag =
        ir.add_variable(THIN_TABLES, ir.packed(&vec![ir.int(32).zero(); anchors.len().max(1)]));
    flag.set_hidden(LLVMExternalLinkage);
    flag.set_constant(true);
    if !anchors.is_empty() {
        flag.set_initializer(Some(
            ir.packed(&anchors.iter().map(|&it| ir.distance(**flag, *it)).collect_vec()),
        ));
        ir.retain(*flag);
        // No later plan could replace a standard table that a backend had made internal.
        let kept = link.program.tables.iter().filter(|it| !decisions.proof.converts(it.class));
        let kept = kept.map(|it| it.symbol).filter(|&it| {
            decisions.plan.live.symbols[it] && link.program.symbols[it].replaced_as.is_some()
        });
        kept.for_each(|it| ir.keep(writer.declare(ir, &Base::Far(it))));
    }
}
