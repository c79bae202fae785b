//! `relvt report DIR`: the sum over a build's outputs.

use super::{ADVISED, LISTED, advice, relocations};
use crate::table::{self, figure, printable};
use itertools::Itertools;
use relvt_abi::report::{Advice, Report, advise};
use std::cmp::Reverse;

pub fn render(reports: &[(String, Report)], all: bool) -> String {
    let left = |it: &Report| it.relocations.map_or(0, |it| it.total());
    let sorted = reports.iter().sorted_by_key(|(name, it)| (Reverse(left(it)), name)).collect_vec();
    let row = |name: String, of: &[&(String, Report)]| {
        let sum = |field: &dyn Fn(&Report) -> i64| {
            figure(of.iter().map(|(_, it)| field(it)).sum::<i64>())
        };
        let count = |is_converted| {
            figure(
                of.iter()
                    .flat_map(|(_, it)| &it.hierarchies)
                    .filter(|it| it.reason.is_none() == is_converted)
                    .count(),
            )
        };
        let deferred = |it: &Report| it.on_demand.as_ref().map_or(0, |it| it.saved().cast_signed());
        let figures = [
            sum(&|it| it.saved.relocations),
            sum(&deferred),
            sum(&|it| left(it).cast_signed()),
            sum(&|it| it.saved.bytes),
        ];
        [name, count(true), count(false)].into_iter().chain(figures).collect_vec()
    };
    let (listed, rest) = sorted.split_at(if all { sorted.len() } else { sorted.len().min(LISTED) });
    let rows = listed.chunks(1).map(|it| row(printable(&it[0].0), it));
    let others = (!rest.is_empty()).then(|| row(format!("[{} others]", figure(rest.len())), rest));
    let header =
        ["output", "converted", "kept", "relocs saved", "on demand", "relocs left", "bytes saved"];
    let outputs =
        table::render(&header, 1, rows.chain(others).chain([row("total".to_owned(), &sorted)]));

    // One change to the build's flags serves every output that it is advised for.
    let each =
        sorted.iter().flat_map(|(name, it)| advise(it).into_iter().map(move |it| (it, name)));
    let merged = each
        .into_group_map_by(|(it, _)| (it.change.clone(), it.options.clone()))
        .into_values()
        .map(|same| {
            let outputs = match &same[..] {
                [(_, name)] => format!("for {name}"),
                _ => format!("for {} outputs", same.len()),
            };
            Advice {
                change: format!("{outputs}, {}", same[0].0.change),
                options: same[0].0.options.clone(),
                gain: same.iter().map(|(it, _)| it.gain).sum(),
                is_estimate: same.iter().any(|(it, _)| it.is_estimate),
            }
        });
    let best = merged.sorted_by_key(|it| (Reverse(it.gain.rank()), it.change.clone()));
    let best = best.take(if all { usize::MAX } else { ADVISED }).collect_vec();

    let counted = reports.iter().filter_map(|(_, it)| it.relocations).collect_vec();
    let faults = reports.iter().filter(|(_, it)| !it.faults.is_empty());
    let faults = faults.map(|(name, it)| {
        format!("{} has {} faults: see its report\n", printable(name), it.faults.len())
    });
    [outputs].into_iter().chain(relocations(&counted)).chain(faults).chain(advice(&best)).join("\n")
}
