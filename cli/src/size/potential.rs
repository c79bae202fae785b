//! Estimates what relvt could save in a linked file.

use relvt_abi::report::RelocationKind as Kind;
use relvt_lld_hook::elf::{Encoding, Linked, Relocation};
use serde::Serialize;

/// If every hierarchy converted. Functions that would be dropped are not counted.
#[derive(Serialize)]
pub struct Potential {
    pub relocations: u64,
    pub dirty_pages: u64,
    pub bytes: u64,
}

pub fn estimate(file: &Linked) -> Potential {
    let (word, all, kinds) = (file.pointer_size, &file.relocations, file.class_data());
    let with = |wanted: bool| {
        all.iter().zip(&kinds).filter(move |it| it.1.is_some() == wanted).map(|it| it.0)
    };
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

/// The most that `--relvt-on-demand` could spare the loader.
#[derive(Serialize)]
pub struct Deferrable {
    pub relocations: u64,
    pub dirty_pages: u64,
}

/// All constant data that is not exported.
pub fn deferrable(file: &Linked) -> Deferrable {
    let exported = super::symbols::Places::of(file.exports().unwrap_or_default());
    let all = file.relocations.iter().zip(file.relocation_kinds());
    let (waiting, left): (Vec<_>, Vec<_>) =
        all.filter(|(_, kind)| *kind != Kind::Plt).partition(|(it, kind)| {
            matches!(kind, Kind::Table | Kind::TypeInfo | Kind::Constant)
                && exported.at(it.place).is_none()
        });
    let pages_left = (left.len() as u64 * file.pointer_size).div_ceil(super::PAGE_BYTES);
    let pages = super::dirty_pages(waiting.iter().map(|(it, _)| *it));
    Deferrable {
        relocations: waiting.len() as u64,
        dirty_pages: super::dirty_pages(file.relocations.iter())
            .saturating_sub(pages_left)
            .min(pages),
    }
}
