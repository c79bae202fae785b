//! Says which classes and symbols account for the difference between two files.

use crate::demangle;
use crate::table::{self, figure, printable, signed};
use itertools::Itertools;
use relvt_abi::symbols::{unpromoted, unshared};
use relvt_lld_hook::elf::{Encoding, Linked, Symbol};
use serde::Serialize;
use std::cmp::Reverse;
use std::collections::BTreeMap;

const LISTED: usize = 15;
const NO_SYMBOL: &str = "[no symbol]";

/// Symbols by their addresses.
pub struct Places(Vec<Symbol>);

impl Places {
    /// Of two names for one thing, the same one counts in every file.
    pub fn of(mut symbols: Vec<Symbol>) -> Self {
        symbols.retain(|it| it.bytes > 0);
        symbols.sort_by(|a, b| (a.address, &a.name).cmp(&(b.address, &b.name)));
        symbols.dedup_by_key(|it| it.address);
        Self(symbols)
    }

    pub fn at(&self, address: u64) -> Option<&Symbol> {
        let before = self.0[..self.0.partition_point(|it| it.address <= address)].last();
        before.filter(|it| address - it.address < it.bytes)
    }
}

#[derive(Serialize)]
pub struct Change {
    /// `class NAME` for all the tables and the type_info of a class.
    name: String,
    relocations: i64,
    bytes: i64,
}

/// The largest comes first. The relocations add up to the difference in their total.
pub fn changes(before: &Linked, after: &Linked) -> Vec<Change> {
    let mut all: BTreeMap<String, (i64, i64)> = BTreeMap::new();
    for (file, sign) in [(before, -1), (after, 1)] {
        let places = Places::of(file.symbols().unwrap_or_default());
        for relocation in file.relocations.iter().filter(|it| it.encoding != Encoding::Plt) {
            let name = places.at(relocation.place).map_or(NO_SYMBOL, |it| plain(&it.name));
            all.entry(name.to_owned()).or_default().0 += sign;
        }
        // Zeroed storage takes no room in the file.
        for symbol in places.0.iter().filter(|it| !file.loaded_from(it.address).is_empty()) {
            all.entry(plain(&symbol.name).to_owned()).or_default().1 +=
                sign * symbol.bytes.cast_signed();
        }
    }
    let changed = all.into_iter().filter(|(_, change)| *change != (0, 0));
    let changes =
        changed.map(|(name, change)| (owner(&name), change)).into_group_map().into_iter().map(
            |(name, all)| Change {
                name,
                relocations: all.iter().map(|it| it.0).sum(),
                bytes: all.iter().map(|it| it.1).sum(),
            },
        );
    changes
        .sorted_by_key(|it| (Reverse((it.relocations.abs(), it.bytes.abs())), it.name.clone()))
        .collect()
}

/// Without the suffixes that differ from one link to the next.
fn plain(symbol: &str) -> &str {
    let symbol = unpromoted(unshared(symbol).unwrap_or(symbol));
    let numbered = symbol.rsplit_once('.').filter(|(_, end)| end.parse::<u64>().is_ok());
    numbered.map_or(symbol, |(stem, _)| stem)
}

fn owner(symbol: &str) -> String {
    match ["_ZTV", "_ZTI", "_ZTS", "_ZTT"].iter().find_map(|it| symbol.strip_prefix(it)) {
        Some(class) => format!("class {}", demangle(&format!("_Z{class}"))),
        None => demangle(symbol),
    }
}

pub fn text(changes: &[Change]) -> String {
    let row = |name: String, of: &[Change]| {
        let sum = |field: fn(&Change) -> i64| signed(of.iter().map(field).sum::<i64>().into());
        vec![name, sum(|it| it.relocations), sum(|it| it.bytes)]
    };
    let (listed, rest) = changes.split_at(changes.len().min(LISTED));
    let rows = listed.chunks(1).map(|it| row(table::shorten(&printable(&it[0].name), 72), it));
    let others = (!rest.is_empty()).then(|| row(format!("[{} others]", figure(rest.len())), rest));
    table::render(&["what changed", "relocations", "bytes"], 1, rows.chain(others))
}
