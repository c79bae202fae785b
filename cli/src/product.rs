//! `relvt product`: writes a contract, and says what it converts and what stops the rest.

use crate::commands::Product;
use crate::demangle;
use crate::link_options::globs;
use crate::table::{self, figure, printable};
use anyhow::{Context, Result};
use itertools::Itertools;
use relvt_abi::options::Globs;
use relvt_abi::product::contract::{Cause, Contract, Hierarchy, Layout, Outside};
use relvt_abi::product::join::{self, Proved, Size};
use relvt_abi::product::summary::without_arguments;
use relvt_abi::verdict::Reason;
use relvt_lld_hook::{contract, product};
use std::cmp::Reverse;

const LISTED: usize = 10;

pub fn run(Product { paths, output, keep, trust }: &Product) -> Result<String> {
    let keep = globs(keep, &mut Vec::new()).context("--keep")?;
    let trust = globs(trust, &mut Vec::new()).context("--trust")?;
    let proved = join::prove(&join::Product { keep, trust, ..product::gather(paths)? }, &demangle);
    proved.warnings.iter().for_each(|it| eprintln!("relvt: warning: {it}"));
    let next = match contract::write(output, &proved.contract)? {
        true => format!("Link each module again with -Wl,--relvt-product={}", output.display()),
        false => format!("{} has not changed.", output.display()),
    };
    let sections = [binaries(&proved.contract), totals(&proved), obstacles(&proved), next + "\n"];
    Ok(sections.iter().filter(|it| !it.is_empty()).join("\n"))
}

fn binaries(contract: &Contract) -> String {
    let outside =
        contract.outside.iter().filter(|(_, it)| **it == Outside::Cxx).map(|(name, _)| name);
    let lists = [
        ("Modules", contract.modules.iter().join(", ")),
        ("Outside code that may be C++", { outside }.join(", ")),
    ];
    let lines = lists.iter().filter(|(_, names)| !names.is_empty());
    lines.map(|(label, names)| format!("{label}: {}\n", printable(names))).collect()
}

fn totals(Proved { contract, sizes, .. }: &Proved) -> String {
    let rows = [Layout::Shared, Layout::Private, Layout::Standard].map(|layout| {
        let own = contract.hierarchies.iter().zip(sizes).filter(|(it, _)| it.layout == layout);
        let own = own.map(|(_, size)| size).collect_vec();
        let (classes, pointers): (usize, u64) =
            (own.iter().map(|it| it.classes).sum(), own.iter().map(|it| it.pointers).sum());
        vec![layout.name().to_owned(), figure(own.len()), figure(classes), figure(pointers)]
    });
    table::render(&["layout", "hierarchies", "classes", "pointers in vtables"], 1, rows)
}

/// Hierarchies that one change would free are listed together.
fn obstacles(Proved { contract, sizes, .. }: &Proved) -> String {
    let kept = contract
        .hierarchies
        .iter()
        .zip(sizes)
        .filter_map(|(it, size)| Some((it.cause.as_ref()?, size)));
    let groups = kept
        .filter(|(_, size)| size.pointers > 0)
        .into_group_map_by(|(cause, _)| (cause.reason, &cause.file));
    let weight =
        |group: &[(&Cause, &Size)]| group.iter().map(|(_, size)| size.pointers).sum::<u64>();
    let groups = groups
        .into_iter()
        .sorted_by_key(|(key, group)| (Reverse(weight(group)), *key))
        .collect_vec();
    let mut lines = Vec::new();
    for (_, group) in groups.iter().take(LISTED) {
        let (cause, _) =
            group.iter().min_by_key(|(_, size)| Reverse(size.pointers)).expect("no group is empty");
        let others = match group.len() - 1 {
            0 => String::new(),
            1 => ", like 1 more hierarchy".to_owned(),
            more => format!(", like {} more hierarchies", figure(more)),
        };
        let class = without_arguments(&cause.class);
        lines.push(format!(
            "  {} pointers: {class} {}{others}",
            figure(weight(group)),
            cause.reason.describe()
        ));
        lines.extend(witness(cause));
    }
    lines.extend(
        (groups.len() > LISTED)
            .then(|| format!("  The contract has {} more causes.", groups.len() - LISTED)),
    );
    let heading = (!lines.is_empty()).then(|| "What keeps the rest standard:".to_owned());
    heading.iter().chain(&lines).map(|it| printable(it) + "\n").collect()
}

fn witness(cause: &Cause) -> Vec<String> {
    let can_trust =
        matches!(cause.reason, Reason::ForeignCode | Reason::Unreadable | Reason::InInterface);
    let advice = cause.file.as_ref().filter(|_| can_trust);
    let lines = [
        cause.file.as_ref().map(|it| format!("    file:   {it}")),
        cause.symbol.as_ref().map(|it| format!("    symbol: {it}")),
        advice.map(|_| {
            "    >>> build that with relvt, or name it in --trust if it never uses your classes"
                .to_owned()
        }),
    ];
    lines.into_iter().flatten().collect()
}

/// `relvt why` for a contract.
pub fn why(contract: &Contract, wanted: &str) -> Result<String> {
    let (short, glob) =
        (without_arguments(wanted), Globs::try_from(vec![wanted.to_owned()]).unwrap_or_default());
    let classes = || {
        contract.hierarchies.iter().flat_map(|it| it.classes.iter().map(move |class| (it, class)))
    };
    let mut found = classes().filter(|(_, class)| **class == short).collect_vec();
    if found.is_empty() {
        let is_tail = |it: &str| {
            relvt_abi::options::class_tails(it)
                .any(|tail| tail == short || tail.strip_suffix("<...>") == Some(wanted))
        };
        found = classes().filter(|(_, class)| glob.match_class(class) || is_tail(class)).collect();
    }
    anyhow::ensure!(
        !found.is_empty(),
        "the contract has no class '{}': it lists only those that an open link uses",
        printable(wanted)
    );
    let explained = found.into_iter().map(|(hierarchy, class)| explain(hierarchy, class));
    Ok(explained
        .map(|lines| lines.iter().map(|it| printable(it) + "\n").collect::<String>())
        .join("\n"))
}

fn explain(hierarchy: &Hierarchy, class: &str) -> Vec<String> {
    match (hierarchy.layout, &hierarchy.module, &hierarchy.cause) {
        (Layout::Shared, ..) => vec![format!(
            "{class} is shared: the product has every user of its hierarchy, and more than one module can use it"
        )],
        (Layout::Private, Some(module), _) => vec![format!(
            "{class} is private: only {module} uses its hierarchy, and exports nothing of it"
        )],
        (.., None) => {
            vec![format!("{class} keeps the standard layout, and the contract does not say why")]
        }
        (.., Some(cause)) => {
            let is_other = without_arguments(&cause.class) != class;
            let lines = [
                Some(format!("{class} keeps the standard layout, because")),
                is_other.then(|| format!("  {class} is in one hierarchy with {}", cause.class)),
                Some(format!("  {} {}", cause.class, cause.reason.describe())),
            ];
            lines.into_iter().flatten().chain(witness(cause)).collect()
        }
    }
}
