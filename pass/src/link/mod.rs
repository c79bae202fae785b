//! The plugin's work inside lld: steps before LTO optimises, and one after.
//!
//! LLVM calls each step by itself, and ThinLTO's on many threads. What `ld.relvt` has asked for is
//! the same for all of them, so it is read once.

mod full;
mod speed;
mod thin;

use crate::diagnostics::{error, warn};
use crate::llvm::{self, Linkage, Module};
use crate::{apply, export};
use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use relvt_abi::evidence::Evidence;
use relvt_abi::program::Program;
use relvt_abi::symbols::{HOLDER, INLINED};
use relvt_abi::warnings;
use relvt_lld_hook::decided::Decided;
use relvt_lld_hook::protocol::{Planning, Request, Stage};
use std::sync::{LazyLock, Mutex, Once, OnceLock};

static RECEIVED: LazyLock<Result<Option<Request>>> = LazyLock::new(Request::receive);

/// Made only if a link by hand has code for full LTO, because it takes a survey.
static BY_HAND: OnceLock<Request> = OnceLock::new();

/// What the first step of full LTO leaves for the last.
static DECIDED: Mutex<Option<full::Converted>> = Mutex::new(None);

fn received() -> Result<Option<&'static Request>> {
    RECEIVED.as_ref().map(Option::as_ref).map_err(|error| anyhow!("{error:#}"))
}

fn request() -> Result<&'static Request> {
    Ok(received()?.unwrap_or_else(|| BY_HAND.get_or_init(Request::by_hand)))
}

fn decide(request: &'static Request, program: Program, evidence: Evidence) -> Result<Decided> {
    let decided = Decided::new(request, program, evidence, llvm::demangle, llvm::read_bitcode)?;
    let (faults, strict) = (&decided.decisions.proof.faults, request.options.strict);
    faults.iter().for_each(|it| if strict { error(&it.message) } else { warn(&it.message) });
    if strict && !faults.is_empty() {
        llvm::exit(1);
    }
    Ok(decided)
}

/// Runs before dead code is removed.
pub fn before(module: &mut Module) -> Result<()> {
    let request = request()?;
    module.edit(|ir| {
        if let Stage::Apply(changes) = &request.stage {
            export::promote_locals(ir, |_, new| changes.promoted.contains(new));
            let needed = changes.needed.iter().filter_map(|it| ir.global(it));
            needed.for_each(|it| it.set_hidden(Linkage::LLVMExternalLinkage));
        } else if request.options.needs_unused_tables() {
            let held =
                ir.globals().filter(|it| it.is_local() && request.options.keeps_unused(&it.name()));
            ir.add_variable(HOLDER, ir.packed(&held.map(|it| *it).collect_vec()))
                .set_linkage(Linkage::LLVMExternalLinkage);
        }
    });
    Ok(())
}

pub fn start(module: &mut Module) -> Result<()> {
    let request = request()?;
    module.edit(|ir| ir.global(HOLDER).into_iter().for_each(|it| ir.erase_later(it)));
    match &request.stage {
        Stage::Convert(survey) => {
            *DECIDED.lock().expect("a panic ends the link") =
                Some(full::convert(module, request, survey)?)
        }
        Stage::Plan(planning) => return plan_and_exit(module, request, planning),
        Stage::Apply(changes) => full::follow_plan(module, request, changes)?,
    }
    Ok(())
}

fn plan_and_exit(full: &mut Module, request: &'static Request, planning: &Planning) -> Result<()> {
    request.answer(&thin::plan(full, request, planning)?)?;
    llvm::exit(0)
}

pub fn finish(module: &mut Module) -> Result<()> {
    let request = request()?;
    if let Stage::Apply(_) = request.stage {
        let debug = module.edit(|ir| !ir.named_metadata("llvm.dbg.cu").is_empty());
        apply::route(module, request.options.call_form(), debug);
        finish_thin_backend(module)?;
        return Ok(());
    }
    let decided = DECIDED.lock().expect("a panic ends the link").take();
    let decided = decided.context("LTO skipped the plugin's first step")?;
    request.answer(&full::finish(module, request, decided))
}

/// The plan has the shim, so a link with no plan builds nothing on demand here.
pub fn finish_thin_backend(module: &mut Module) -> Result<bool> {
    let Some(Request { stage: Stage::Apply(changes), options, .. }) = received()? else {
        return Ok(false);
    };
    options.on_demand.then(|| apply::demand::run(module, &changes.setting, changes.leaves_tally));
    Ok(options.on_demand)
}

pub fn start_thin_backend(module: &mut Module) -> Result<()> {
    match received()?.map(|it| (it, &it.stage)) {
        Some((_, Stage::Apply(changes))) => {
            module.edit(|ir| apply::rewrite(ir, &changes.backend_rewrites));
            // LLVM would inline them too, but only after it has optimised each of thousands.
            module.inline_calls(INLINED);
        }
        // Full LTO would have run first, so the link has no code for it.
        Some((request, Stage::Plan(planning))) => {
            return plan_and_exit(&mut module.sibling("relvt", |_| true), request, planning);
        }
        // `ld.relvt` says why there is no plan, even where every module comes from the cache.
        Some(_) => {}
        // Full LTO runs first, and its warnings cover the thin objects too.
        None if BY_HAND.get().is_some() => {}
        None => {
            static TOLD: Once = Once::new();
            TOLD.call_once(|| warn(warnings::THIN_LTO));
        }
    }
    Ok(())
}
