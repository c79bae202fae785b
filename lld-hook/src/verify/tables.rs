//! Checks that the converted tables are read-only, need no relocation and lead into code.

use super::Tables;
use crate::elf::{Linked, Section};
use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use relvt_abi::slot_map;
use relvt_abi::symbols::TABLES_SECTION;
use std::ops::Range;

struct Found<'a> {
    section: &'a Section,
    addresses: Range<u64>,
    contents: &'a [u8],
    map: Option<&'a [u8]>,
}

fn find(file: &Linked) -> Option<Found<'_>> {
    if let Some(section) = file.section(TABLES_SECTION) {
        let (contents, map) = (file.contents(section), file.section(slot_map::SECTION));
        let (addresses, map) = (section.addresses.clone(), map.map(|it| file.contents(it)));
        return Some(Found { section, addresses, contents, map });
    }
    // A linker script has put them wherever it puts constants.
    file.sections.iter().filter(|it| !it.addresses.is_empty()).find_map(|section| {
        let (contents, start) = (file.contents(section), section.addresses.start);
        let (range, map) = slot_map::find_trailer(contents)?;
        let addresses =
            start.saturating_add(range.start as u64)..start.saturating_add(range.end as u64);
        Some(Found { section, addresses, contents: &contents[range], map: Some(map) })
    })
}

/// Whether the file has converted tables, in their own section or where a linker script put them.
pub fn has_tables(file: &Linked) -> bool {
    find(file).is_some()
}

/// For data in which no trailer passes its checksum. Other constants may spell the magic too, so
/// one of the two sizes after it must also fit.
fn has_damaged_trailer(data: &[u8]) -> bool {
    let empty = slot_map::trailer(0, &[]);
    let magic = &empty[..8];
    data.find_iter(magic).any(|end| {
        let rest = &data[end + magic.len()..];
        let sizes = rest.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it) as usize);
        sizes.zip([end, rest.len()]).any(|(size, room)| (1..=room).contains(&size))
    })
}

pub fn check(file: &Linked) -> Result<Option<Tables>> {
    let Some(found) = find(file) else {
        for section in file.sections.iter().filter(|it| !it.addresses.is_empty()) {
            let is_damaged = has_damaged_trailer(file.contents(section));
            ensure!(!is_damaged, "the slot map in {} is damaged", section.name);
        }
        return Ok(None);
    };
    let (range, name) = (&found.addresses, &found.section.name);
    let segment = file.segment_at(range.start).with_context(|| format!("{name} is not loaded"))?;
    // Where a script puts all constants into writable memory, that is the user's choice.
    let is_writable = found.section.writable || segment.writable;
    ensure!(!is_writable || name != TABLES_SECTION, "{name} is writable");
    let overlaps =
        |place: u64| place < range.end && place.saturating_add(file.pointer_size) > range.start;
    if let Some(relocation) = file.relocations.iter().find(|it| overlaps(it.place)) {
        bail!("a dynamic relocation is applied within {name}, at {:#x}", relocation.place);
    }
    check_reach(file, &found)?;
    let slots = found.map.map(|map| check_slots(file, &found, map)).transpose()?;
    Ok(Some(Tables { bytes: range.end - range.start, slots }))
}

/// lld refuses a distance that does not fit 32 bits, except on RISC-V, where it cuts it short.
fn check_reach(file: &Linked, tables: &Found) -> Result<()> {
    let checked = |it: &&Section| file.machine == object::elf::EM_RISCV && !it.addresses.is_empty();
    for Section { name, addresses, .. } in file.sections.iter().filter(checked) {
        let span =
            addresses.end.max(tables.addresses.end) - addresses.start.min(tables.addresses.start);
        ensure!(span <= 1 << 31, "{name} lies more than 2 GiB from {}", tables.section.name);
    }
    Ok(())
}

fn check_slots(file: &Linked, tables: &Found, map: &[u8]) -> Result<u64> {
    let ((words, _), start, mut checked) = (tables.contents.as_chunks(), tables.addresses.start, 0);
    for run in slot_map::decode(map)? {
        let slots = words.get(run.first as usize / 4..).and_then(|it| it.get(..run.count as usize));
        let slots = slots
            .with_context(|| format!("a slot lies past the end of {}", tables.section.name))?;
        for (&word, offset) in slots.iter().zip((run.first..).step_by(4)) {
            let distance = i64::from(run.point) + i64::from(i32::from_le_bytes(word));
            let (slot, target) =
                (start.wrapping_add(offset.into()), start.wrapping_add_signed(distance));
            // lld does not check the range of a wide slot, whose low half must do by itself.
            let wide =
                tables.contents[offset as usize..].first_chunk().map(|it| i64::from_le_bytes(*it));
            let far = wide.filter(|&it| i32::try_from(it).is_err());
            let far = far.map(|it| start.wrapping_add(run.point.into()).wrapping_add_signed(it));
            ensure!(
                file.machine != object::elf::EM_X86_64 || !far.is_some_and(|it| file.is_code(it)),
                "the slot at {slot:#x} leads to code more than 2 GiB from {}",
                tables.section.name
            );
            ensure!(
                file.is_code(target),
                "the slot at {slot:#x} leads to {target:#x}, which is not code"
            );
            checked += 1;
        }
    }
    Ok(checked)
}
