//! `relvt report`: what was saved, what is left, and what to change.

pub mod build;

use crate::demangle;
use crate::table::{self, figure, printable, shorten};
use itertools::Itertools;
use relvt_abi::demand::Tally;
use relvt_abi::report::{Advice, Cost, Hierarchy, Relocations, Report, advise};
use std::cmp::Reverse;

const TEST_THE_PROMISE: &str = "--relvt-private is a promise that no other module uses the classes of \
those files.\nTo test it, link with --relvt-audit too, and run your tests.";

const LISTED: usize = 20;
const ADVISED: usize = 5;
const NAME_WIDTH: usize = 48;

pub fn render(report: &Report, all: bool) -> String {
    let link =
        report.open.as_ref().map_or("closed".to_owned(), |why| format!("open: {}", printable(why)));
    let mut sections =
        vec![format!("The link is {link}.\n"), hierarchies(report, all), techniques(report)];
    sections.extend(relocations(report.relocations.as_slice()));
    sections.extend(report.on_demand.as_ref().map(on_demand));
    sections.extend(
        report
            .faults
            .iter()
            .map(|fault| format!("fault: {}\n", fault.lines().map(printable).join("\n"))),
    );
    let best = advise(report).into_iter().take(if all { usize::MAX } else { ADVISED });
    sections.extend(advice(&best.collect_vec()));
    sections.join("\n")
}

/// The sections on what to change.
fn advice(all: &[Advice]) -> Vec<String> {
    let lines = all.iter().map(|Advice { change, options, gain, is_estimate }| {
        let gain = match gain {
            Cost { relocations: 0, bytes } => format!("{} bytes", figure(bytes)),
            Cost { relocations, .. } => format!("{} relocations", figure(relocations)),
        };
        let options: String =
            options.iter().map(|it| format!("      {}\n", printable(&as_flag(it)))).collect();
        format!(
            "  {}: {}{gain}\n{options}",
            printable(change),
            if *is_estimate { "about " } else { "" }
        )
    });
    let list = (!all.is_empty()).then(|| format!("To gain more:\n{}", lines.collect::<String>()));
    let promises = all.iter().any(|it| it.change.contains(" private"));
    list.into_iter().chain(promises.then(|| format!("{TEST_THE_PROMISE}\n"))).collect()
}

/// An option of `ld.relvt`, as a shell passes it through the compiler.
fn as_flag(option: &str) -> String {
    let start = if option.contains(',') { "-Xlinker " } else { "-Wl," };
    match option.split_once('=') {
        Some((name, value)) => {
            format!("{start}{name}={}", shlex::try_quote(value).unwrap_or_default())
        }
        None => format!("{start}{option}"),
    }
}

/// Their sum.
fn relocations(files: &[Relocations]) -> Option<String> {
    let sum = |at: usize| files.iter().map(|it| it.rows()[at].1).sum::<u64>();
    let rows = files.first()?.rows().into_iter().enumerate().map(|(at, (name, _))| (name, sum(at)));
    let rows = rows.chain([("total", files.iter().map(Relocations::total).sum())]);
    Some(table::render(
        &["left in", "relocations"],
        1,
        rows.map(|(name, count)| vec![name.to_owned(), figure(count)]),
    ))
}

fn on_demand(tally: &Tally) -> String {
    let left = tally.left.iter().sorted_by_key(|(_, it)| Reverse(it.relocations));
    let rows = left.map(|(obstacle, it)| {
        let largest = it
            .largest
            .as_ref()
            .map_or(String::new(), |(_, name)| shorten(&printable(&demangle(name)), NAME_WIDTH));
        vec![obstacle.describe().to_owned(), largest, figure(it.relocations)]
    });
    format!(
        "Built on demand: {} objects of {} bytes, which had {} relocations. Tests in the code: {}.\n{}",
        figure(tally.objects),
        figure(tally.bytes),
        figure(tally.relocations),
        figure(tally.tests),
        table::render(&["not on demand", "largest", "relocations"], 2, rows)
    )
}

fn hierarchies(report: &Report, all: bool) -> String {
    let weight = |it: &&Hierarchy| {
        Reverse(((it.saved + it.to_gain).relocations, (it.saved + it.to_gain).bytes))
    };
    let sorted = report.hierarchies.iter().sorted_by_key(weight).collect_vec();
    let (listed, rest) = sorted.split_at(if all { sorted.len() } else { sorted.len().min(LISTED) });

    let mut rows = Vec::new();
    for &hierarchy in listed {
        let name = if all {
            printable(&hierarchy.name)
        } else {
            shorten(&printable(&hierarchy.name), NAME_WIDTH)
        };
        rows.push(row(name, &verdict(hierarchy), &[hierarchy], Cost::default()));
    }
    if !rest.is_empty() {
        rows.push(row(format!("[{} others]", figure(rest.len())), "", rest, Cost::default()));
    }
    if report.dropped_data != Cost::default() {
        rows.push(row("[data of dropped functions]".to_owned(), "", &[], report.dropped_data));
    }
    rows.push(row("total".to_owned(), "", &sorted, report.dropped_data));
    let header = [
        "hierarchy",
        "verdict",
        "classes",
        "slots",
        "calls",
        "relocs saved",
        "bytes saved",
        "relocs to gain",
        "bytes to gain",
    ];
    table::render(&header, 2, rows)
}

fn row(name: String, verdict: &str, of: &[&Hierarchy], more: Cost) -> Vec<String> {
    let count = |field: fn(&Hierarchy) -> u64| figure(of.iter().map(|it| field(it)).sum::<u64>());
    let saved = of.iter().map(|it| it.saved).sum::<Cost>() + more;
    let to_gain: Cost = of.iter().map(|it| it.to_gain).sum();
    let counts =
        [count(|it| it.classes.len() as u64), count(|it| it.slots), count(|it| it.call_sites)];
    let costs = [saved.relocations, saved.bytes, to_gain.relocations, to_gain.bytes].map(figure);
    [name, verdict.to_owned()].into_iter().chain(counts).chain(costs).collect()
}

/// The reason under the name that the JSON and the manual give it.
fn verdict(hierarchy: &Hierarchy) -> String {
    let reason = serde_json::json!(hierarchy.reason);
    reason.as_str().map_or("converted".to_owned(), |reason| format!("kept: {reason}"))
}

fn techniques(report: &Report) -> String {
    let rows = report.techniques.rows().into_iter().chain([("total", report.techniques.total())]);
    let rows = rows
        .map(|(name, cost)| vec![name.to_owned(), figure(cost.relocations), figure(cost.bytes)]);
    let sum = |field: fn(&Hierarchy) -> u64| {
        let converted = report.hierarchies.iter().filter(|it| it.reason.is_none());
        figure(converted.map(field).sum::<u64>())
    };
    format!(
        "{}\nFunctions dropped: {}. Calls made direct: {}. Casts decided at link time: {}.\n",
        table::render(&["saved by", "relocations", "bytes"], 1, rows),
        figure(report.dropped_functions),
        sum(|it| it.direct_call_sites),
        sum(|it| it.cast_sites),
    )
}
