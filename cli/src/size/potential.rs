//! Estimates what relvt could save in a stock binary, by the shapes that its relocations make.
//!
//! Symbols are no help: `strip` removes them, and so does `-fwhole-program-vtables`.
//!
//! ```text
//!   type_info   vptr of a runtime class, name, then bases
//!   vtable      offset-to-top (unrelocated, not positive), type_info or null, then functions
//!   VTT         address points of vtables
//! ```

use relvt_lld_hook::elf::{Encoding, Linked, Relocation, Value};
use serde::Serialize;
use std::collections::HashSet;

/// If every hierarchy converted. Functions that would be dropped are not counted.
#[derive(Serialize)]
pub struct Potential {
    pub relocations: u64,
    pub dirty_pages: u64,
    pub bytes: u64,
}

pub fn estimate(file: &Linked) -> Potential {
    let word = file.pointer_size;
    let all = &file.relocations;
    let at = |place: u64| all.binary_search_by_key(&place, |it| it.place).ok().map(|it| &all[it]);
    let points_into = |it: &Relocation, set: &HashSet<u64>| match it.value {
        Value::Address(address) => set.contains(&address),
        _ => false,
    };
    let type_infos = all.iter().filter(|it| it.value == Value::TypeInfoVptr);
    let type_infos: HashSet<u64> = type_infos.map(|it| it.place).collect();
    let is_type_info =
        |it: &Relocation| it.value == Value::ImportedTypeInfo || points_into(it, &type_infos);
    let is_function = |it: &Relocation| match it.value {
        Value::Address(address) => file.is_code(address),
        value => value == Value::ImportedFunction,
    };
    // Offset-to-top is small and not positive. Unused slots are null, and so look like a prefix.
    let plain = |place: u64| at(place).is_none().then(|| file.word_at(place)).flatten();
    let is_top =
        |value: u64| value == 0 || (!value << (64 - 8 * word) >> (64 - 8 * word)) < 1 << 28;

    let mut address_points = HashSet::new();
    let mut saved = vec![false; all.len()];
    let mut next_slot = None;
    for (index, relocation) in all.iter().enumerate().filter(|(_, it)| it.encoding != Encoding::Plt)
    {
        let back = |words: u64| relocation.place.wrapping_sub(words * word);
        let prefix = is_type_info(relocation) && plain(back(1)).is_some_and(is_top);
        let untyped = || plain(back(1)) == Some(0) && plain(back(2)).is_some_and(is_top);
        let slot = is_function(relocation) && (next_slot == Some(relocation.place) || untyped());
        if prefix || slot {
            address_points.insert(relocation.place.wrapping_add(if prefix { word } else { 0 }));
            next_slot = Some(relocation.place.wrapping_add(word));
        }
        saved[index] = prefix
            || slot
            || is_type_info(relocation)
            || [back(0), back(1)].iter().any(|it| type_infos.contains(it));
    }
    for (saved, relocation) in saved.iter_mut().zip(all) {
        *saved |= points_into(relocation, &address_points);
    }

    let with =
        |wanted: bool| all.iter().zip(&saved).filter(move |it| *it.1 == wanted).map(|it| it.0);
    let entry_bytes = |it: &Relocation| match it.encoding {
        Encoding::Rela => 3 * word,
        Encoding::Rel => 2 * word,
        Encoding::Relr | Encoding::Plt => 0,
    };
    let pointers_left = with(false).filter(|it| it.encoding != Encoding::Plt).count() as u64;
    let pages_left = (pointers_left * word).div_ceil(super::PAGE_BYTES);
    Potential {
        relocations: with(true).count() as u64,
        // At best, the pointers that remain close ranks.
        dirty_pages: match with(true).next() {
            Some(_) => super::dirty_pages(all.iter()).saturating_sub(pages_left),
            None => 0,
        },
        bytes: with(true).map(|it| entry_bytes(it) + word).sum(),
    }
}
