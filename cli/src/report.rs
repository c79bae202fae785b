//! `relvt report`: what was saved, what is left, and what to change.

use crate::table::{self, figure, printable};
use itertools::Itertools;
use relvt_abi::report::{Cost, Hierarchy, Report, advise};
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
    sections.extend(
        report
            .faults
            .iter()
            .map(|fault| format!("fault: {}\n", fault.lines().map(printable).join("\n"))),
    );
    let advice = advise(report).into_iter().take(if all { usize::MAX } else { ADVISED });
    let advice = advice.map(|it| match it.gain {
        Cost { relocations: 0, bytes } => {
            format!("  {}: {} bytes\n", printable(&it.change), figure(bytes))
        }
        gain => format!("  {}: {} relocations\n", printable(&it.change), figure(gain.relocations)),
    });
    let advice: String = advice.collect();
    sections.extend((!advice.is_empty()).then(|| format!("To gain more:\n{advice}")));
    sections.extend(advice.contains(" private").then(|| format!("{TEST_THE_PROMISE}\n")));
    sections.join("\n")
}

fn hierarchies(report: &Report, all: bool) -> String {
    let weight = |it: &&Hierarchy| {
        Reverse(((it.saved + it.to_gain).relocations, (it.saved + it.to_gain).bytes))
    };
    let sorted = report.hierarchies.iter().sorted_by_key(weight).collect_vec();
    let (listed, rest) = sorted.split_at(if all { sorted.len() } else { sorted.len().min(LISTED) });

    let mut rows = Vec::new();
    for &hierarchy in listed {
        let name =
            if all { printable(&hierarchy.name) } else { shorten(&printable(&hierarchy.name)) };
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

fn shorten(name: &str) -> String {
    match name.char_indices().nth(NAME_WIDTH) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    }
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
