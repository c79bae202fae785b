//! `relvt why`: the chain from a class to the witness that keeps it standard.

use crate::table::{figure, printable};
use anyhow::{Result, bail};
use itertools::Itertools;
use relvt_abi::options::Globs;
use relvt_abi::product::summary::without_arguments;
use relvt_abi::report::{Hierarchy, Report};
use relvt_abi::verdict::Reason;

/// For each output that has the class.
pub fn render_all(reports: &[(String, Report)], wanted: &str) -> Result<String> {
    let each = reports
        .iter()
        .map(|(name, it)| Ok(format!("In {}:\n{}", printable(name), render(it, wanted)?)));
    let (found, errors): (Vec<String>, Vec<anyhow::Error>) = each.partition_result();
    match errors.into_iter().next().filter(|_| found.is_empty()) {
        Some(error) => Err(error),
        None => Ok(found.join("\n")),
    }
}

pub fn render(report: &Report, wanted: &str) -> Result<String> {
    let classes = || {
        report.hierarchies.iter().flat_map(|hierarchy| {
            hierarchy
                .classes
                .iter()
                .enumerate()
                .map(move |(at, class)| (hierarchy, at, &class.name))
        })
    };
    let mut found = classes().filter(|(.., name)| *name == wanted).collect_vec();
    if found.is_empty() {
        let glob = Globs::try_from(vec![wanted.to_owned()])?;
        // A template's bare name stands for all of its instances.
        let bare = |name: &str| without_arguments(name).replace("<...>", "");
        found = classes()
            .filter(|(.., name)| glob.match_class(name) || glob.match_class(&bare(name)))
            .collect();
    }
    if found.is_empty() {
        bail!(
            "the report has no class '{}': it lists only hierarchies with a vtable in the link",
            printable(wanted)
        );
    }
    let explained = found.into_iter().map(|(hierarchy, class, _)| {
        explain(report, hierarchy, class)
            .iter()
            .map(|line| printable(line) + "\n")
            .collect::<String>()
    });
    Ok(explained.collect_vec().join("\n"))
}

fn explain(report: &Report, hierarchy: &Hierarchy, class: usize) -> Vec<String> {
    let name = |class: usize| &hierarchy.classes[class].name;
    if hierarchy.causes.is_empty() {
        return vec![format!(
            "{} is converted: nothing outside touches the hierarchy of {} \
             (classes: {}, relocations saved: {})",
            name(class),
            hierarchy.name,
            figure(hierarchy.classes.len()),
            figure(hierarchy.saved.relocations)
        )];
    }
    let mut lines = Vec::new();
    for cause in hierarchy.causes.iter().unique_by(|cause| cause.reason) {
        lines.push(match lines.is_empty() {
            true => format!("{} keeps the standard layout, because", name(class)),
            false => "and also because".to_owned(),
        });
        for (from, to) in hierarchy.chain(class, cause.class).into_iter().tuple_windows() {
            let derives = hierarchy.classes[from].bases.contains(&to);
            let relation = if derives { "derives from" } else { "is a base of" };
            lines.push(format!("  {} {relation} {}", name(from), name(to)));
        }
        lines.push(format!("  {} {}", name(cause.class), cause.reason.describe()));
        lines.extend(cause.witness.file.iter().map(|file| format!("    file:   {file}")));
        lines.extend(cause.witness.symbol.iter().map(|symbol| format!("    symbol: {symbol}")));
        if matches!(
            cause.reason,
            Reason::SharedHeader | Reason::SharedSource | Reason::DefaultVisibility
        ) {
            lines.extend(report.open.iter().map(|why| format!("    open:   {why}")));
        }
    }
    lines
}
