//! Decides a ThinLTO link from its objects' fragments, and makes the plan as bitcode modules.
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
use anyhow::{Context, Result, bail};
use relvt_abi::evidence::{Evidence, InputKind};
use relvt_abi::fragment::{self, Fragment, Resolutions};
use relvt_abi::marker::digest;
use relvt_abi::report::Outcome;
use relvt_abi::rewrites::Rewrites;
use relvt_lld_hook::protocol::{self, Changes, Plan, Planning, Reply, Request};
use relvt_lld_hook::survey::Survey;
use relvt_lld_hook::thin::parse_resolutions;
use std::collections::HashSet;
use std::fs;

/// Any module of the link, which says what the target is.
#[derive(Clone, Copy)]
pub enum Host<'m> {
    /// The merged objects for full LTO.
    Full(Module<'m>),
    /// A thin object, where the link has no others.
    Thin(Module<'m>),
}

pub fn plan(host: Host, request: &Request, planning: &Planning) -> Result<Reply> {
    let (mut options, path) = (request.options.clone(), &planning.resolutions);
    let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut resolutions = parse_resolutions(&String::from_utf8_lossy(&text));
    let (mut fragments, evidence) = gather(request, &planning.survey, &mut resolutions)?;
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
    let program = fragment::merge(pieces, &resolutions, &options);
    let decisions = decide(program, evidence, &options, request.schema.as_ref())?;

    let reads = reads::Reads::new(&decisions, vtts, &resolutions);
    let (Host::Full(module) | Host::Thin(module)) = host;
    let writer = modules::Writer { host: module, baseline };
    let (files, all_reads) = writer.write(&decisions, &reads, matches!(host, Host::Full(_)));

    let report = request.wants_report.then(|| {
        let Decisions { program, plan, .. } = &decisions;
        let survivors = program.symbols.indices().filter(|&it| plan.live.symbols[it]).collect();
        let relative_vtts = reads.relative_vtts();
        decisions.report(&Outcome { survivors, relative_vtts, ..Outcome::default() })
    });
    let Decisions { rewrites, warnings, .. } = decisions;
    let json = serde_json::to_vec(&rewrites)?;
    let backend_digest = (rewrites != Rewrites::default()).then(|| digest([&*json]));
    let changes = Changes { reads: all_reads.map(|it| it.bytes).unwrap_or_default(), rewrites };
    let outcome = protocol::Outcome::Planned(Plan { files, changes, backend_digest });
    Ok(Reply { outcome, report, warnings })
}

/// A fragment and its digest.
type Tagged = (Option<u64>, Fragment);

/// Also notes which symbols the bitcode that is not marked uses.
fn gather(
    request: &Request,
    survey: &Survey,
    resolutions: &mut Resolutions,
) -> Result<(Vec<Tagged>, Evidence)> {
    let (mut fragments, mut used, mut tags, mut damaged) =
        (Vec::new(), Vec::new(), HashSet::new(), None);
    let evidence = link::gather_evidence(request, survey, &mut |name, data| {
        let mut file = llvm::read_bitcode(data)?;
        used.append(&mut file.used);
        if let Some(tag) = file.symbols.iter().find(|it| it.name.starts_with(fragment::TAG)) {
            // An archive can have another member of the same name, which lld did not load.
            if resolutions.contains_key(&tag.name) {
                match read_fragment(&tag.name, data) {
                    Some(found) => fragments.push(found),
                    None => damaged = Some(name.to_owned()),
                }
                tags.insert(tag.name.clone());
            }
            file.thin = false;
        }
        Ok(file)
    })?;
    // With a fragment missing, nothing is known of that file's reads, whatever the user trusts.
    let is_unread = |it: &String| it.starts_with(fragment::TAG) && !tags.contains(it);
    if damaged.is_some() || resolutions.keys().any(is_unread) {
        let name = damaged.as_deref().unwrap_or("a ThinLTO object of this link");
        bail!("{name} has no facts that this relvt can read\n>>> compile it again with this relvt");
    }
    let foreign = evidence
        .inputs
        .iter()
        .filter(|it| it.kind != InputKind::SharedLibrary)
        .flat_map(|it| &it.symbols);
    for name in foreign.map(|it| &it.name).chain(&used) {
        if let Some(resolution) = resolutions.get_mut(name) {
            resolution.seen_outside = true;
        }
    }
    Ok((fragments, evidence))
}

fn read_fragment(tag: &str, bitcode: &[u8]) -> Option<Tagged> {
    let digest = tag.strip_prefix(fragment::TAG)?.parse().ok()?;
    let stored = llvm::read_constant(bitcode, fragment::SYMBOL)?;
    Some((Some(digest), relvt_abi::wire::decode_fragment(&stored).ok()?))
}
