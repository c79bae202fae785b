//! Reads the facts that marking stored in each object.

use crate::llvm::{Metadata, Module};
use crate::mark::UNITS;
use relvt_abi::facts::{Class, FORMAT, Unit};
use relvt_abi::program::{ClassId, Program};
use rustc_hash::FxHashMap;
use serde::Deserialize;

/// The fields that every format has.
#[derive(Default, Deserialize)]
struct Heading {
    format: u32,
    source: String,
}

pub fn read(module: Module, program: &mut Program) {
    let mut known: FxHashMap<Metadata, (ClassId, usize)> = FxHashMap::default();
    for tuple in module.named_metadata(UNITS) {
        let elements = tuple.elements();
        let Some((&first, classes)) = elements.split_first() else { continue };
        let id = program.units.next_idx();
        let mut read = || {
            let unit = parse::<Unit>(first).filter(|it| it.format == FORMAT)?;
            for &text in classes {
                let (class, at) = match known.get(&text) {
                    Some(&found) => found,
                    None => *known.entry(text).or_insert(program.define(parse::<Class>(text)?)),
                };
                program.classes[class].definitions[at].units.push(id);
            }
            Some(unit)
        };
        let unit = read().unwrap_or_else(|| {
            let Heading { format, source } = parse(first).unwrap_or_default();
            let unsupported = Some(format!("a relvt that writes facts in format {format}"));
            Unit { format, source, unsupported, ..Unit::default() }
        });
        program.units.push(unit);
    }
}

pub fn parse<'m, T: Deserialize<'m>>(text: Metadata<'m>) -> Option<T> {
    serde_json::from_str(text.text()?).ok()
}
