//! The plugin's work inside lld: steps before LTO optimises, and one after.
//!
//! LLVM calls each step by itself, and ThinLTO's on many threads. What `ld.relvt` has asked for is
//! the same for all of them, so it is read once.

use crate::decide::{Decisions, decide};
use crate::diagnostics::warn;
use crate::llvm::{self, Module};
use crate::thin::{self, Host};
use crate::{collect, export, lower, rewrite};
use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use relvt_abi::evidence::Evidence;
use relvt_abi::rewrites::Rewrites;
use relvt_abi::warnings;
use relvt_lld_hook::evidence::{self, ReadBitcode};
use relvt_lld_hook::protocol::{Outcome, Reply, Request, Stage};
use relvt_lld_hook::survey::Survey;
use std::env;
use std::sync::{LazyLock, Mutex, Once, OnceLock};

static RECEIVED: LazyLock<Result<Option<Request>>> = LazyLock::new(Request::receive);

/// Made only if a link by hand has code for full LTO, because it takes a survey.
static BY_HAND: OnceLock<Request> = OnceLock::new();

/// What is left for the last step.
struct Pending {
    unsealed: lower::Unsealed,
    /// `None` where an earlier run of lld has decided, and replied.
    reply: Option<Reply>,
    /// Kept only for a report.
    decisions: Option<Decisions>,
}

static PENDING: Mutex<Option<Pending>> = Mutex::new(None);

const HOLDER: &str = "relvt.unused";

fn received() -> Result<Option<&'static Request>> {
    RECEIVED.as_ref().map(Option::as_ref).map_err(|error| anyhow!("{error:#}"))
}

fn request() -> Result<&'static Request> {
    Ok(received()?.unwrap_or_else(|| BY_HAND.get_or_init(Request::by_hand)))
}

/// Runs before dead code is removed.
pub fn hold_unused(module: Module) -> Result<()> {
    let options = &request()?.options;
    if options.needs_unused_tables() {
        let held = module.globals().filter(|it| it.is_local() && options.keeps_unused(&it.name()));
        let held = module.ptr().constant_array(&held.collect_vec());
        module.add_constant(HOLDER, held, 1).set_linkage(llvm::Linkage::External);
    }
    Ok(())
}

pub fn convert(module: Module) -> Result<()> {
    let request = request()?;
    module.variable(HOLDER).inspect(|it| it.erase_variable());
    let pending = match &request.stage {
        Stage::Convert(survey) => convert_whole(module, request, survey)?,
        Stage::Plan(planning) => {
            return answer_and_exit(request, &thin::plan(Host::Full(module), request, planning)?);
        }
        // With `--lto-obj-path`, lld 19 runs full LTO though no input is for it.
        Stage::Apply(changes) if changes.reads.is_empty() => {
            ensure!(
                module.functions().all(|it| it.is_declaration()),
                "the plan lacks the reads for full LTO"
            );
            Pending { unsealed: lower::Unsealed::default(), reply: None, decisions: None }
        }
        Stage::Apply(changes) => {
            export::forget_copies(module);
            rewrite_as_planned(module, &changes.rewrites);
            let unsealed = lower::adopt(module, &changes.reads, &request.options);
            Pending { unsealed, reply: None, decisions: None }
        }
    };
    *PENDING.lock().expect("a panic ends the link") = Some(pending);
    Ok(())
}

fn convert_whole(module: Module, request: &Request, survey: &Survey) -> Result<Pending> {
    let evidence = gather_evidence(request, survey, &mut |_, data| llvm::read_bitcode(data))?;
    export::restore(module);
    let (program, handles) = collect::run(module);
    let decisions = decide(program, evidence, &request.options, request.schema.as_ref())?;
    let unsealed = lower::run(module, &handles, &decisions, &request.options);
    let warnings = decisions.warnings.clone();
    let reply = Reply { outcome: Outcome::Converted, report: None, warnings };
    Ok(Pending {
        unsealed,
        reply: Some(reply),
        decisions: request.wants_report.then_some(decisions),
    })
}

fn answer_and_exit(request: &Request, reply: &Reply) -> Result<()> {
    request.answer(reply)?;
    llvm::exit(0)
}

fn rewrite_as_planned(module: Module, rewrites: &Rewrites) {
    if *rewrites != Rewrites::default() {
        rewrite::apply(module, rewrites);
        rewrite::export(module, rewrites);
    }
}

pub fn start_thin_backend(module: Module) -> Result<()> {
    let Some(request) = received()? else {
        // Full LTO runs first, and its warnings cover the thin objects too.
        static TOLD: Once = Once::new();
        if BY_HAND.get().is_none() {
            TOLD.call_once(|| warn(warnings::THIN_LTO));
        }
        return Ok(());
    };
    match &request.stage {
        Stage::Plan(planning) => {
            return answer_and_exit(request, &thin::plan(Host::Thin(module), request, planning)?);
        }
        Stage::Apply(changes) => rewrite_as_planned(module, &changes.rewrites),
        // `ld.relvt` says why there is no plan, even where every module comes from the cache.
        Stage::Convert(_) => {}
    }
    Ok(())
}

pub fn gather_evidence(
    request: &Request,
    survey: &Survey,
    read_bitcode: ReadBitcode,
) -> Result<Evidence> {
    assert!(env::var_os("RELVT_DEBUG_PANIC").is_none(), "RELVT_DEBUG_PANIC is set");
    if let Some(why) =
        survey.link.unlisted.as_ref().filter(|_| request.options.needs_unused_tables())
    {
        bail!(warnings::unlisted_for_special_classes(why));
    }
    Ok(evidence::gather(survey, read_bitcode))
}

pub fn finish(module: Module) -> Result<()> {
    let pending = PENDING.lock().expect("a panic ends the link").take();
    let Pending { unsealed, reply, decisions } =
        pending.context("LTO skipped the plugin's first step")?;
    let sealed = unsealed.seal(module);
    let Some(reply) = reply else { return Ok(()) };
    let report = decisions.map(|it| it.report(&sealed.outcome(module, &it.program, &it.plan)));
    request()?.answer(&Reply { report, ..reply })
}
