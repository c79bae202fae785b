//! `relvt size`: what a linked file costs each process that loads it.

mod budget;
mod potential;
mod symbols;

pub use budget::Budget;

use crate::table::{self, figure, printable, signed};
use anyhow::Result;
use itertools::Itertools;
use relvt_lld_hook::elf::{Encoding, Linked, Relocation};
use relvt_lld_hook::product::read_note;
use relvt_lld_hook::verify::has_tables;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;

const VERSION: u32 = 1;
const PAGE_BYTES: u64 = 4096;

#[derive(Serialize)]
struct Size {
    file: String,
    file_bytes: u64,
    relocations: Relocations,
    /// The 4 KiB pages that the loader writes, the PLT's table aside.
    dirty_pages: u64,
    /// These add up to `file_bytes`.
    sections: BTreeMap<String, u64>,
    /// Null for a file that has converted vtables.
    could_save: Option<potential::Potential>,
    /// Whether it has standard vtables that other modules may use, and follows no contract.
    could_share: bool,
    /// Null for a file that builds data on demand already.
    could_defer: Option<potential::Deferrable>,
    /// These add up to all its relocations, the PLT's too.
    relocations_in: relvt_abi::report::Relocations,
}

#[derive(Serialize)]
struct Relocations {
    rela: u64,
    rel: u64,
    relr: u64,
    /// The sum of those three.
    total: u64,
    plt: u64,
}

/// Also returns a line for each budget that is passed.
pub fn render(
    binary: &Path,
    other: Option<&Path>,
    as_json: bool,
    budgets: &[Budget],
) -> Result<(String, Vec<String>)> {
    let paths = [binary].into_iter().chain(other).collect_vec();
    let files: Vec<Linked> = paths.iter().map(|it| Linked::open(it)).try_collect()?;
    let sizes = paths.iter().zip(&files).map(|(path, file)| measure(path, file)).collect_vec();
    let overruns = budgets.iter().filter_map(|it| it.check(&sizes).transpose()).try_collect()?;
    let changes =
        files.iter().tuple_windows().flat_map(|(a, b)| symbols::changes(a, b)).collect_vec();
    if !as_json {
        let changes = (!changes.is_empty()).then(|| symbols::text(&changes));
        return Ok(([text(&sizes)].into_iter().chain(changes).join("\n"), overruns));
    }
    let mut document = match &sizes[..] {
        [before, after] => {
            let (before, after) = (json!(before), json!(after));
            json!({ "difference": difference(&before, &after), "before": before, "after": after, "changes": changes })
        }
        only => json!(only[0]),
    };
    document["version"] = json!(VERSION);
    Ok((serde_json::to_string_pretty(&document)? + "\n", overruns))
}

fn measure(path: &Path, file: &Linked) -> Size {
    let count =
        |encoding| file.relocations.iter().filter(|it| it.encoding == encoding).count() as u64;
    let [rela, rel, relr, plt] =
        [Encoding::Rela, Encoding::Rel, Encoding::Relr, Encoding::Plt].map(count);
    let file_bytes = file.data.len() as u64;
    let mut sections = BTreeMap::new();
    for section in file.sections.iter().filter(|it| !it.file_range.is_empty()) {
        *sections.entry(section.name.clone()).or_default() += file.contents(section).len() as u64;
    }
    let rest = file_bytes.saturating_sub(sections.values().sum());
    sections.insert("[headers and padding]".to_owned(), rest);
    let (stock, most) = (!has_tables(file), potential::estimate(file));
    let has_no_contract = matches!(read_note(&file.data), Ok(None));
    Size {
        could_defer: file
            .section(relvt_abi::demand::LIST_SECTION)
            .is_none()
            .then(|| potential::deferrable(file)),
        relocations_in: file.count_relocations(),
        file: path.display().to_string(),
        file_bytes,
        relocations: Relocations { rela, rel, relr, total: rela + rel + relr, plt },
        dirty_pages: dirty_pages(file.relocations.iter()),
        sections,
        could_share: most.relocations > 0 && has_no_contract && serves_other_modules(file),
        could_save: stock.then_some(most),
    }
}

/// Whether it is a shared library, or a program that exports code. Exported data proves nothing,
/// because a program exports its copies of the runtime's variables.
fn serves_other_modules(file: &Linked) -> bool {
    // A static PIE has no interpreter either, but its only dynamic symbol is the null one.
    let null_symbol_bytes = if file.pointer_size == 8 { 24 } else { 16 };
    let symbols = file.section(".dynsym").map_or(0, |it| file.contents(it).len());
    let is_library = file.section(".interp").is_none() && symbols > null_symbol_bytes;
    is_library || file.exports().is_ok_and(|all| all.iter().any(|it| file.is_code(it.address)))
}

/// `relocations` must be in the order of their places.
fn dirty_pages<'a>(relocations: impl Iterator<Item = &'a Relocation>) -> u64 {
    let data = relocations.filter(|it| it.encoding != Encoding::Plt);
    data.map(|it| it.place / PAGE_BYTES).dedup().count() as u64
}

/// `after - before` for every number in either.
fn difference(before: &Value, after: &Value) -> Value {
    if before.is_number() || after.is_number() {
        return json!(after.as_i64().unwrap_or(0) - before.as_i64().unwrap_or(0));
    }
    let (Some(old), Some(new)) = (before.as_object(), after.as_object()) else {
        return Value::Null;
    };
    let fields = old
        .keys()
        .chain(new.keys())
        .map(|key| (key.clone(), difference(&before[key], &after[key])));
    Value::Object(fields.filter(|(_, value)| !value.is_null()).collect())
}

fn text(sizes: &[Size]) -> String {
    let row = |label: &str, field: &dyn Fn(&Size) -> u64| {
        let values = sizes.iter().map(field).collect_vec();
        let change =
            values.iter().tuple_windows().map(|(&a, &b)| signed(i128::from(b) - i128::from(a)));
        [printable(label)]
            .into_iter()
            .chain(values.iter().map(|&it| figure(it)))
            .chain(change)
            .collect_vec()
    };
    let mut rows = vec![
        row("RELA relocations", &|it| it.relocations.rela),
        row("REL relocations", &|it| it.relocations.rel),
        row("RELR relocations", &|it| it.relocations.relr),
        row("total relocations", &|it| it.relocations.total),
        row("dirty 4 KiB pages", &|it| it.dirty_pages),
        row("PLT slots", &|it| it.relocations.plt),
        vec![],
    ];
    let largest_first =
        sizes.iter().flat_map(|it| &it.sections).sorted_by_key(|(_, bytes)| !**bytes);
    for name in largest_first.map(|(name, _)| name).unique() {
        rows.push(row(name, &|it| it.sections.get(name).copied().unwrap_or(0)));
    }
    rows.push(row("total bytes", &|it| it.file_bytes));

    let names = sizes.iter().map(|it| printable(&it.file)).collect_vec();
    let header = [""].into_iter().chain(names.iter().map(String::as_str));
    let header = header.chain((sizes.len() > 1).then_some("difference")).collect_vec();
    let mut text = table::render(&header, 1, rows);
    if let [Size { could_save: Some(most), .. }] = sizes {
        text += &format!(
            "\nrelvt could save at most {} relocations, {} dirty pages and {} bytes of data.\n",
            figure(most.relocations),
            figure(most.dirty_pages),
            figure(most.bytes)
        );
    }
    if let [Size { could_defer: Some(most @ potential::Deferrable { relocations: 1.., .. }), .. }] =
        sizes
    {
        text += &format!(
            "\nWith no proof, --relvt-on-demand could spare the loader at most {} relocations and {} dirty pages.\n",
            figure(most.relocations),
            figure(most.dirty_pages)
        );
    }
    if let [Size { could_share: true, .. }] = sizes {
        text += "\nOther modules may use its classes. If you build them all, 'relvt product' can convert those.\n";
    }
    text
}
