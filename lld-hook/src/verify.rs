//! Checks the converted tables from the linked file alone, trusting nothing that the plugin
//! decided.

use crate::elf::{Linked, Section};
use crate::thin::PLAN_STAMP;
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use relvt_abi::resilient::CLASS_SYMBOL;
use relvt_abi::resilient::manifest::{self, Manifest};
use relvt_abi::{TABLES_SECTION, slot_map};
use std::collections::HashSet;

#[derive(Debug, PartialEq, Eq)]
pub enum Verified {
    NoTables,
    /// `slots` is `None` if `strip` has removed the map that says which words are slots.
    Tables {
        bytes: u64,
        slots: Option<u64>,
    },
}

pub fn verify(file: &Linked) -> Result<Verified> {
    ensure!(!file.sections.is_empty(), "it has no section headers, so its tables cannot be found");
    check_one_plan(file)?;
    check_descriptions(file)?;
    let Some(tables) = file.section(TABLES_SECTION) else { return Ok(Verified::NoTables) };
    let range = &tables.addresses;
    let segment = file.segment_at(range.start);
    let segment = segment.with_context(|| format!("{TABLES_SECTION} is not loaded"))?;
    ensure!(!tables.writable && !segment.writable, "{TABLES_SECTION} is writable");
    let overlaps =
        |place: u64| place < range.end && place.saturating_add(file.pointer_size) > range.start;
    if let Some(relocation) = file.relocations.iter().find(|it| overlaps(it.place)) {
        bail!(
            "a dynamic relocation is applied within {TABLES_SECTION}, at {:#x}",
            relocation.place
        );
    }
    check_reach(file, tables)?;
    let slots = file.section(slot_map::SECTION).map(|map| check_slots(file, tables, map));
    Ok(Verified::Tables { bytes: range.end - range.start, slots: slots.transpose()? })
}

/// Each ThinLTO object says in `.comment` which version of each piece of the plan it was built
/// with.
fn check_one_plan(file: &Linked) -> Result<()> {
    let comments = file.section(".comment").map_or(&[][..], |it| file.contents(it));
    let comments = String::from_utf8_lossy(comments);
    let stamps = comments.split('\0').filter_map(|it| it.strip_prefix(PLAN_STAMP)?.split_once(' '));
    match stamps.unique().map(|(piece, _)| piece).duplicates().next() {
        Some(piece) => {
            bail!("its objects were compiled with different versions of the plan's {piece}")
        }
        None => Ok(()),
    }
}

/// A client that finds no description of a class takes it for an ordinary one.
fn check_descriptions(file: &Linked) -> Result<()> {
    let Some(section) = file.section(manifest::SECTION) else { return Ok(()) };
    let exports: HashSet<String> = file.exports()?.into_iter().map(|it| it.0).collect();
    for class in Manifest::parse(file.contents(section))?.classes {
        let symbol = format!("{CLASS_SYMBOL}{}", class.mangled);
        ensure!(
            exports.contains(&symbol),
            "it does not export {symbol}, which describes '{}'",
            class.name
        );
    }
    Ok(())
}

/// lld refuses a distance that does not fit 32 bits, except on RISC-V, where it cuts it short.
fn check_reach(file: &Linked, tables: &Section) -> Result<()> {
    let checked = |it: &&Section| file.machine == object::elf::EM_RISCV && !it.addresses.is_empty();
    for Section { name, addresses, .. } in file.sections.iter().filter(checked) {
        let span =
            addresses.end.max(tables.addresses.end) - addresses.start.min(tables.addresses.start);
        ensure!(span <= 1 << 31, "{name} lies more than 2 GiB from {TABLES_SECTION}");
    }
    Ok(())
}

fn check_slots(file: &Linked, tables: &Section, map: &Section) -> Result<u64> {
    let (words, _) = file.contents(tables).as_chunks();
    let start = tables.addresses.start;
    let mut checked = 0;
    for run in slot_map::decode(file.contents(map))? {
        let slots = words.get(run.first as usize / 4..).and_then(|it| it.get(..run.count as usize));
        let slots =
            slots.with_context(|| format!("a slot lies past the end of {TABLES_SECTION}"))?;
        for (&word, offset) in slots.iter().zip((u64::from(run.first)..).step_by(4)) {
            let distance = i64::from(run.point) + i64::from(i32::from_le_bytes(word));
            let target = start.wrapping_add_signed(distance);
            let slot = start.wrapping_add(offset);
            ensure!(
                file.is_code(target),
                "the slot at {slot:#x} leads to {target:#x}, which is not code"
            );
            checked += 1;
        }
    }
    Ok(checked)
}
