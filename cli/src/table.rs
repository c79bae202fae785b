//! Tables of figures for a terminal.

use comfy_table::{CellAlignment, Table, presets};
use itertools::Itertools;
use thousands::Separable;

/// The first `labels` columns are text, and the rest are figures.
pub fn render(
    header: &[&str],
    labels: usize,
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index >= labels {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.lines().map(|line| line.trim_end().to_owned()).join("\n") + "\n"
}

pub fn shorten(name: &str, width: usize) -> String {
    match name.char_indices().nth(width) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    }
}

pub fn figure(value: impl Separable) -> String {
    value.separate_with_commas()
}

pub fn signed(difference: i128) -> String {
    format!("{}{}", if difference > 0 { "+" } else { "" }, figure(difference))
}

/// Keeps a name from a file from moving the cursor or starting a row of its own.
pub fn printable(name: &str) -> String {
    name.chars()
        .map(|it| if it.is_control() { it.escape_default().to_string() } else { it.into() })
        .collect()
}
