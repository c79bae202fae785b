//! Writes a library's description of each class, and its manifest.

use super::records::{Field, Records, Target, direct, number, trap};
use super::type_info;
use crate::llvm::{self, Linkage, Value};
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use relvt_abi::program::{self, Program, UnitId};
use relvt_abi::resilient::library::{Body, ExportedPart, ExportedSlot, Exports};
use relvt_abi::resilient::{description_symbol, manifest, spare};
use rustc_hash::FxHashMap;

/// `libraryFormat` in the shim.
const FORMAT: i32 = 1;

type Spares<'a, 'm> = FxHashMap<&'a str, Value<'m>>;

pub fn write(records: &Records, exports: &Exports) {
    let Records { module, program, .. } = *records;
    type_info::add_missing(records, exports);
    let spares = link_spares(records, exports);
    for export in &exports.classes {
        let parts = records.list(export.parts.iter().flat_map(|it| part(records, it, &spares)));
        let name = description_symbol(program, export.class);
        let described = records.add(&name, &[number(FORMAT), number(export.parts.len()), parts]);
        described.share(Linkage::External);
        module.keep(&[described]);
    }
    let json = module.add_string(&exports.manifest.to_json());
    json.set_section(manifest::SECTION);
    module.retain(&[json]);
}

fn part<'m>(
    records: &Records<'_, 'm>,
    part: &ExportedPart,
    spares: &Spares<'_, 'm>,
) -> [Field<'m>; 4] {
    let keys = part.slots.iter().map(|it| &it.key).zip(0..).sorted();
    [
        number(part.offset),
        number(part.slots.len()),
        records.list(keys.flat_map(|(key, slot)| [records.text(key), number(slot)])),
        records.list(part.slots.iter().flat_map(|it| function(records, it, spares))),
    ]
}

fn function<'m>(
    records: &Records<'_, 'm>,
    slot: &ExportedSlot,
    spares: &Spares<'_, 'm>,
) -> Target<'m> {
    let why = match &slot.body {
        // The library is linked with `-Bsymbolic-functions`.
        Body::Own(id) => {
            return records
                .function(*id, records.program.symbols[*id].linkage != program::Linkage::Outside);
        }
        Body::Spare(_, name) => return direct(spares[&**name]),
        Body::Pure => "' is pure virtual, and this object's class does not override it\n",
        Body::Unknown => "' has a body neither in its library nor in this object's module\n",
    };
    trap(records.stops.function("'", &slot.label, why))
}

/// Takes from the units' spare code the functions that the descriptions need.
fn link_spares<'a, 'm>(records: &Records<'_, 'm>, exports: &'a Exports) -> Spares<'a, 'm> {
    let slots = exports.classes.iter().flat_map(|it| &it.parts).flat_map(|it| &it.slots);
    let wanted = slots.filter_map(|it| match &it.body {
        Body::Spare(unit, name) => Some((*unit, &**name)),
        _ => None,
    });
    let by_unit = wanted.unique().into_group_map().into_iter().sorted();
    let linked = by_unit.flat_map(|(unit, names)| {
        let bitcode = bitcode(records.program, unit).expect("it was read before");
        std::iter::zip(names.clone(), records.module.link_functions(&bitcode, &names))
    });
    linked.collect()
}

fn bitcode(program: &Program, unit: UnitId) -> Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(&program.units[unit].spare)?)
}

pub fn read_spares(program: &Program) -> Result<spare::Spares> {
    let units = program.units.iter_enumerated().filter(|it| !it.1.spare.is_empty());
    units.map(|(id, _)| Ok((id, llvm::read_bitcode(&bitcode(program, id)?)?.symbols))).collect()
}
