//! Decides a ThinLTO link from its objects' fragments, and writes the plan as bitcode modules.
//!
//! `ld.relvt` starts lld once for this alone, so that symbols resolve as they will in the real
//! link. That link then gets the modules as inputs. LLVM's own import inlines the reads, keys its
//! cache on them and lists them for distributed backends, none of which needs the plugin.

mod modules;
mod names;
mod reads;
mod tables;

use crate::decide::{Decisions, decide};
use crate::diagnostics::warn;
use crate::llvm::{self, Module};
use crate::lower::Baseline;
use crate::{export, link};
use anyhow::{Context, Result, anyhow};
use relvt_abi::evidence::{Evidence, InputKind};
use relvt_abi::fragment::{self, Fragment, Resolutions};
use relvt_abi::options::Options;
use relvt_abi::report::Outcome;
use relvt_abi::rewrites::Rewrites;
use relvt_lld_hook::thin::{REWRITES, parse_resolutions};
use std::cell::RefCell;
use std::fs;
use std::path::Path;

/// Any module of the link, which says what the target is.
#[derive(Clone, Copy)]
pub enum Host<'m> {
    /// The merged objects for full LTO.
    Full(Module<'m>),
    /// A thin object, where the link has no others.
    Thin(Module<'m>),
}

pub fn write_plan(
    host: Host,
    mut options: Options,
    resolutions: &Path,
    directory: &Path,
) -> Result<()> {
    let text =
        fs::read(resolutions).with_context(|| format!("cannot read {}", resolutions.display()))?;
    let mut resolutions = parse_resolutions(&String::from_utf8_lossy(&text));
    let (mut fragments, evidence) = gather(&mut resolutions)?;
    if let Host::Full(module) = host {
        fragments.insert(0, (None, export::describe(module)));
    }
    if options.audit {
        warn(
            "all classes keep standard vtables: --relvt-audit needs full LTO\n\
             >>> compile with -flto=full to audit",
        );
        options.limit = Some(0);
    }

    let baseline = Baseline::common_to(fragments.iter().filter_map(|it| it.1.features.as_deref()));
    let vtts = fragments.iter_mut().flat_map(|it| std::mem::take(&mut it.1.vtts)).collect();
    let pieces = fragments.into_iter().map(|(digest, it)| (digest, it.program)).collect();
    let decisions = decide(fragment::merge(pieces, &resolutions, &options), evidence, &options)?;
    let Decisions { program, plan, rewrites, .. } = &decisions;
    if *rewrites != Rewrites::default() {
        fs::write(directory.join(REWRITES), serde_json::to_vec(rewrites)?)?;
    }

    let reads = reads::Reads::new(&decisions, vtts, &resolutions);
    let (Host::Full(module) | Host::Thin(module)) = host;
    let writer = modules::Writer { host: module, baseline, directory };
    writer.write(&decisions, &reads, matches!(host, Host::Full(_)))?;

    let Some(report) = &options.report else { return Ok(()) };
    let survivors = program.symbols.indices().filter(|&it| plan.live.symbols[it]).collect();
    let outcome = Outcome { survivors, relative_vtts: reads.relative_vtts(), ..Outcome::default() };
    decisions.write_report(report, &outcome)
}

/// A fragment and its digest.
type Tagged = (Option<u64>, Fragment);

/// Also notes which symbols the bitcode that is not marked uses.
fn gather(resolutions: &mut Resolutions) -> Result<(Vec<Tagged>, Evidence)> {
    let (fragments, used) = (RefCell::new(Vec::new()), RefCell::new(Vec::new()));
    let evidence = link::gather_evidence(&|data| {
        let mut file = llvm::read_bitcode(data)?;
        used.borrow_mut().append(&mut file.used);
        if let Some(tag) = file.symbols.iter().find(|it| it.name.starts_with(fragment::TAG)) {
            // An archive can have another member of the same name, which lld did not load.
            if resolutions.contains_key(&tag.name) {
                let digest = tag.name[fragment::TAG.len()..].parse().context(NO_FRAGMENT)?;
                fragments.borrow_mut().push((Some(digest), read_fragment(data)?));
            }
            file.thin = false;
        }
        Ok(file)
    })?;
    // With a fragment missing, nothing is known of that file's reads, whatever the user trusts.
    if let Some(input) = evidence
        .inputs
        .iter()
        .find(|it| matches!(&it.kind, InputKind::Unreadable(why) if why.contains(NO_FRAGMENT)))
    {
        return Err(anyhow!("{} {NO_FRAGMENT}\n>>> compile it again with this relvt", input.name));
    }
    let foreign = evidence
        .inputs
        .iter()
        .filter(|it| it.kind != InputKind::SharedLibrary)
        .flat_map(|it| &it.symbols);
    for name in foreign.map(|it| &it.name).chain(&*used.borrow()) {
        if let Some(resolution) = resolutions.get_mut(name) {
            resolution.seen_outside = true;
        }
    }
    Ok((fragments.into_inner(), evidence))
}

const NO_FRAGMENT: &str = "has no facts that this relvt can read";

fn read_fragment(bitcode: &[u8]) -> Result<Fragment> {
    let json = llvm::read_constant(bitcode, fragment::SYMBOL).context(NO_FRAGMENT)?;
    relvt_abi::wire::decode_fragment(&json).context(NO_FRAGMENT)
}
