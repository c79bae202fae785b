//! The changes that would let more hierarchies convert, with what each would gain.
//!
//! A hierarchy converts only when every cause against it is gone, so one piece of advice covers all
//! of a hierarchy's causes, and hierarchies that need the same changes add up.

use super::{Cause, Cost, Hierarchy, Report};
use crate::verdict::Reason;
use itertools::Itertools;
use std::cmp::Reverse;

const WRITE_CONTRACT: &str =
    "if you build every module that uses its classes, run 'relvt product' on them";

pub struct Advice {
    pub change: String,
    pub gain: Cost,
}

/// The greatest gain comes first.
pub fn advise(report: &Report) -> Vec<Advice> {
    let changes =
        report.hierarchies.iter().filter_map(|it| Some((change(report, it)?, it.to_gain)));
    let shareable = report.hierarchies.iter().filter(|it| it.could_share);
    let changes = changes.chain(shareable.map(|it| (WRITE_CONTRACT.to_owned(), it.to_gain)));
    (changes.into_group_map().into_iter())
        .map(|(change, gains)| Advice { change, gain: gains.into_iter().sum() })
        .filter(|advice| advice.gain != Cost::default())
        .sorted_by_key(|it| (Reverse((it.gain.relocations, it.gain.bytes)), it.change.clone()))
        .collect()
}

fn change(report: &Report, hierarchy: &Hierarchy) -> Option<String> {
    let steps = hierarchy.causes.iter().map(|cause| step(report, hierarchy, cause));
    let steps: Vec<String> = steps.collect::<Option<_>>()?;
    Some(steps.into_iter().filter(|step| !step.is_empty()).unique().join(", and "))
        .filter(|change| !change.is_empty())
}

/// `None` if nothing short of a redesign helps. Empty if another cause's step removes this one too.
fn step(report: &Report, hierarchy: &Hierarchy, cause: &Cause) -> Option<String> {
    let file = cause.witness.file.as_deref();
    let class = &hierarchy.classes[cause.class].name;
    let foreign = |it: &Cause| matches!(it.reason, Reason::ForeignCode | Reason::ThinLto);
    let rebuilt = hierarchy.causes.iter().any(foreign)
        && file.is_none_or(|file| report.foreign.iter().any(|it| it == file));
    let inputs = || report.foreign.iter().map(|it| archive(it)).unique().collect_vec();
    Some(match cause.reason {
        Reason::ForeignCode | Reason::ThinLto => format!("rebuild {}", list(&inputs())),
        Reason::VtableOutside
        | Reason::VirtualOutside
        | Reason::Exported
        | Reason::NamedOutside
        | Reason::MissingFacts
        | Reason::MemberPointerEscapes => return rebuilt.then(String::new),
        Reason::SharedHeader | Reason::SharedSource => {
            format!("declare {} private", private_glob(report, cause.reason, file?)?)
        }
        Reason::DefaultVisibility => "compile with -fvisibility=hidden".to_owned(),
        Reason::KeepList => format!("take {class} off the keep list"),
        Reason::Inconsistent => format!("give {class} one definition"),
        Reason::Unsupported => format!("build without {}", cause.witness.symbol.as_deref()?),
        Reason::Unreadable => format!("replace or trust {}", file?),
        Reason::RawAccess => format!("remove the casts of {class} in {}", file?),
        Reason::Limit => "raise --relvt-limit".to_owned(),
        Reason::InInterface
        | Reason::Contract
        | Reason::UnknownRead
        | Reason::Resilient
        | Reason::Runtime
        | Reason::LtoPublic
        | Reason::NotUnderstood
        | Reason::TooLarge => {
            return None;
        }
    })
}

/// A glob for `--relvt-private` that covers `file`, and no class that other modules are seen to use.
///
/// A class that such a class hands out is public too, though nothing shows it. So no header is
/// proposed that lies in or under a directory with a public one.
fn private_glob(report: &Report, reason: Reason, file: &str) -> Option<String> {
    let directory = |file: &str| file.rsplit_once('/').map_or("", |it| it.0).to_owned() + "/";
    let is_public = |it: &Cause| {
        matches!(it.reason, Reason::InInterface | Reason::Exported | Reason::NamedOutside)
    };
    let public = report.hierarchies.iter().flat_map(|hierarchy| {
        let causes = hierarchy.causes.iter().filter(|it| is_public(it));
        causes.filter_map(|it| hierarchy.classes[it.class].file.as_deref())
    });
    let (own, public) = (directory(file), public.collect_vec());
    let escaped = globset::escape(own.trim_start_matches('/'));
    let escaped = if file.starts_with('/') { format!("/{escaped}") } else { escaped };
    let is_near = |it: &&str| own.starts_with(&directory(it)) || it.starts_with(&own);
    if !public.iter().any(is_near) {
        return Some(format!("{escaped}*"));
    }
    let extension = file.rsplit_once('.').filter(|_| reason == Reason::SharedSource)?.1;
    let covers = |it: &&str| it.starts_with(&own) && it.ends_with(&format!(".{extension}"));
    Some(match public.iter().any(covers) {
        false => format!("{escaped}*.{extension}"),
        true => globset::escape(Some(file).filter(|it| !public.contains(it))?),
    })
}

/// `libfoo.a` for `libfoo.a(bar.o)`.
fn archive(input: &str) -> &str {
    input.strip_suffix(')').and_then(|it| it.rsplit_once('(')).map_or(input, |(archive, _)| archive)
}

fn list(names: &[&str]) -> String {
    match names {
        [first, second, rest @ ..] if rest.len() > 1 => {
            format!("{first}, {second} and {} more", rest.len())
        }
        _ => names.join(", "),
    }
}
