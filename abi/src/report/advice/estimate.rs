//! Advice from a report's own figures: for remedies that cannot be tried, and for the reports of
//! releases that tried none.
//!
//! A hierarchy converts only when every cause against it is gone, so one piece of advice covers all
//! of a hierarchy's causes, and hierarchies that need the same changes add up.

use super::promise::{private_glob, shows_public};
use super::trial::{Trials, replaced};
use super::{Advice, rebuild};
use crate::program::Linkage;
use crate::report::{Cause, Hierarchy, Report};
use crate::verdict::Reason;
use itertools::Itertools;

pub(super) fn all(report: &Report) -> Vec<Advice> {
    of(report, |_| true)
}

/// These need objects that the link does not have.
pub(super) fn untriable(report: &Report) -> Vec<Advice> {
    use Reason::*;
    of(report, |it| matches!(it, Inconsistent | Unsupported | Unreadable | ForeignCode | ThinLto))
}

/// The pointers in the standard tables and type_info objects that nothing exports.
pub(super) fn on_demand(&Trials { link, decisions, outcome, .. }: &Trials) -> u64 {
    let replaced = replaced(link.program, decisions);
    let symbols = outcome
        .eager
        .iter()
        .filter(|it| !replaced.contains(it))
        .map(|&it| &link.program.symbols[it]);
    symbols
        .filter(|it| it.linkage == Linkage::Local && it.name.starts_with("_ZT"))
        .map(|it| it.pointers())
        .sum()
}

fn of(report: &Report, wanted: impl Fn(Reason) -> bool) -> Vec<Advice> {
    let public = report.hierarchies.iter().flat_map(|hierarchy| {
        let causes = hierarchy.causes.iter().filter(|it| shows_public(it.reason));
        causes.filter_map(|it| hierarchy.classes[it.class].file.as_deref())
    });
    let public = public.collect_vec();
    let hierarchies =
        report.hierarchies.iter().filter(|it| it.causes.iter().any(|it| wanted(it.reason)));
    let changes = hierarchies.filter_map(|hierarchy| {
        let steps = hierarchy.causes.iter().map(|cause| step(report, &public, hierarchy, cause));
        let steps: Vec<String> = steps.collect::<Option<_>>()?;
        let change = steps.into_iter().filter(|step| !step.is_empty()).unique().join(", and ");
        (!change.is_empty()).then_some((change, hierarchy.to_gain))
    });
    let advice = changes.into_group_map().into_iter().map(|(change, gains)| Advice {
        change,
        options: Vec::new(),
        gain: gains.into_iter().sum(),
        is_estimate: true,
    });
    advice.sorted_by(|a, b| a.change.cmp(&b.change)).collect()
}

/// `None` if nothing short of a redesign helps. Empty if another cause's step removes this one too.
fn step(report: &Report, public: &[&str], hierarchy: &Hierarchy, cause: &Cause) -> Option<String> {
    use Reason::*;
    let file = cause.witness.file.as_deref();
    let class = &hierarchy.classes[cause.class].name;
    let rebuilt = hierarchy.causes.iter().any(|it| matches!(it.reason, ForeignCode | ThinLto))
        && file.is_none_or(|file| report.foreign.iter().any(|it| it == file));
    Some(match cause.reason {
        ForeignCode | ThinLto => rebuild(report.foreign.iter()),
        VtableOutside | VirtualOutside | Exported | NamedOutside | MissingFacts
        | MemberPointerEscapes => {
            return rebuilt.then(String::new);
        }
        SharedHeader | SharedSource => {
            format!("declare {} private", private_glob(public, cause.reason, file?)?)
        }
        DefaultVisibility => "compile with -fvisibility=hidden".to_owned(),
        KeepList => format!("take {class} off the keep list"),
        Inconsistent => format!("give {class} one definition"),
        Unsupported => format!("build without {}", cause.witness.symbol.as_deref()?),
        Unreadable => format!("replace or trust {}", file?),
        RawAccess => format!("remove the casts of {class} in {}", file?),
        Limit => "raise --relvt-limit".to_owned(),
        InInterface | Contract | UnknownRead | Resilient | Runtime | LtoPublic | NotUnderstood
        | TooLarge => return None,
    })
}
