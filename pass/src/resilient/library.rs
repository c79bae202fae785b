//! Writes a library's description of each class, and its manifest.

use super::records::{Field, Records, Target, direct, number, trap};
use super::type_info;
use crate::llvm::{Linkage, Value};
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use relvt_abi::program;
use relvt_abi::resilient::library::{Body, ExportedPart, ExportedSlot, Exports};
use relvt_abi::resilient::{CLASS_SYMBOL, manifest};
use rustc_hash::FxHashMap;

/// `libraryFormat` in the shim.
const FORMAT: i32 = 1;

type Spares<'a, 'm> = FxHashMap<&'a str, Value<'m>>;

pub fn write(records: &Records, exports: &Exports, with_spares: bool) {
    let Records { module, program, .. } = *records;
    type_info::add_missing(records, exports);
    let spares = if with_spares { link_spares(records, exports) } else { Spares::default() };
    for export in &exports.classes {
        let parts = records.list(export.parts.iter().flat_map(|it| part(records, it, &spares)));
        let name = format!("{CLASS_SYMBOL}{}", program.classes[export.class].name.0);
        let described =
            records.add("relvt.described", &[number(FORMAT), number(export.parts.len()), parts]);
        module.export_alias(&name, described.value_type(), described);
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
        Body::Spare(name) if spares.contains_key(&**name) => return direct(spares[&**name]),
        Body::Pure => "' is pure virtual, and this object's class does not override it\n",
        Body::Spare(_) | Body::Unknown => {
            "' has a body neither in its library nor in this object's module\n"
        }
    };
    trap(records.stops.function("'", &slot.label, why))
}

/// Takes from the units' spare code the functions that the descriptions need.
fn link_spares<'a, 'm>(records: &Records<'_, 'm>, exports: &'a Exports) -> Spares<'a, 'm> {
    let slots = exports.classes.iter().flat_map(|it| &it.parts).flat_map(|it| &it.slots);
    let wanted =
        slots.filter_map(|it| if let Body::Spare(name) = &it.body { Some(&**name) } else { None });
    let mut wanted = wanted.unique().collect_vec();
    let mut found = Spares::default();
    for encoded in
        records.program.units.iter().map(|it| &it.spare).filter(|it| !it.is_empty()).unique()
    {
        let bitcode = BASE64_STANDARD.decode(encoded).expect("the front end encoded it");
        let taken = records.module.link_functions(&bitcode, &wanted);
        taken.iter().for_each(|it| it.1.set_linkage(Linkage::Internal));
        found.extend(taken);
        wanted.retain(|it| !found.contains_key(it));
    }
    found
}
