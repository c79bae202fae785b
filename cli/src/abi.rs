//! `relvt abi show` and `relvt abi diff`: the manifests of resilient libraries.

use crate::table::printable;
use anyhow::{Context, Result};
use itertools::Itertools;
use relvt_abi::resilient::diff;
use relvt_abi::resilient::manifest::{self, Manifest};
use relvt_lld_hook::elf::Linked;
use std::collections::HashSet;
use std::path::Path;

fn read(library: &Path) -> Result<Manifest> {
    let (file, name) = (Linked::open(library)?, library.display());
    let section = file.section(manifest::SECTION);
    let section = section.with_context(|| {
        format!("{name} has no manifest: it was not linked with --relvt-resilient")
    })?;
    Manifest::parse(file.contents(section)).with_context(|| name.to_string())
}

pub fn show(library: &Path) -> Result<String> {
    let mut lines = Vec::new();
    for class in read(library)?.classes {
        lines.push(format!(
            "class {}{}, {} bytes",
            class.name,
            if class.is_final { " final" } else { "" },
            class.size
        ));
        lines.extend(
            class.bases.iter().map(|it| format!("  base {}, at offset {}", it.name, it.offset)),
        );
        lines.extend(class.methods.iter().map(|it| {
            let pure = if it.pure { " = 0" } else { "" };
            let from = if it.introduced_by == class.name {
                String::new()
            } else {
                format!(", from {}", it.introduced_by)
            };
            format!("  slot {}: {}{pure}{from}", it.slot.0, it.name)
        }));
    }
    Ok(lines.iter().map(|it| printable(it) + "\n").collect())
}

/// Also says whether every change is safe.
pub fn compare(old: &Path, new: &Path) -> Result<(String, bool)> {
    let manifests = (read(old)?, read(new)?);
    let kept: HashSet<String> =
        Linked::open(new)?.exports()?.into_iter().map(|it| it.name).collect();
    let lost = Linked::open(old)?
        .exports()?
        .into_iter()
        .filter(|it| !it.is_weak && !kept.contains(&it.name));
    let changes =
        diff::diff(&manifests.0, &manifests.1, &lost.map(|it| it.name).sorted().collect_vec());
    let lines = changes.iter().map(|it| {
        let verdict = if it.safe { "safe  " } else { "UNSAFE" };
        printable(&format!("{verdict}  {}: {}", it.class, it.text))
    });
    let unsafe_changes = changes.iter().filter(|it| !it.safe).count();
    let summary = match changes.len() {
        0 => "no changes".to_owned(),
        all => format!("{} safe, {unsafe_changes} unsafe", all - unsafe_changes),
    };
    Ok((lines.chain([summary]).join("\n") + "\n", unsafe_changes == 0))
}
