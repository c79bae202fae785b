//! Makes the type_info of a resilient class that the library itself never needed.
//!
//! Clients use the library's, because only that lists the bases that the class has now.

use super::records::Records;
use crate::llvm::{Linkage, Value};
use relvt_abi::program::{self, ClassId};
use relvt_abi::resilient::library::Exports;

/// In `__vmi_class_type_info`. It is always safe to say that a base may be repeated.
const MAY_REPEAT: i32 = 1;
const PUBLIC: i64 = 2;

pub fn add_missing(records: &Records, exports: &Exports) {
    for class in exports.classes.iter().map(|it| it.class) {
        let known = exports.type_infos.get(&class).map(|&it| records.program.symbols[it].linkage);
        if known.is_none_or(|it| it == program::Linkage::Outside) {
            records.module.keep(&[make(records, exports, class)]);
        }
    }
}

fn find<'m>(records: &Records<'_, 'm>, exports: &Exports, class: ClassId) -> Value<'m> {
    let Records { module, program, .. } = *records;
    let facts = program.definition(class).map(|it| &it.facts);
    let is_ours = exports.classes.iter().any(|it| it.class == class);
    match exports.type_infos.get(&class) {
        Some(&symbol) => (records.symbols)(symbol),
        None if is_ours || facts.is_some_and(|it| !it.has_key_function) => {
            make(records, exports, class)
        }
        None => module.import_if_present(&program.classes[class].name.symbol("_ZTI")),
    }
}

fn make<'m>(records: &Records<'_, 'm>, exports: &Exports, class: ClassId) -> Value<'m> {
    let Records { module, program, .. } = *records;
    let (mangled, word) = (&*program.classes[class].name.mangled(), module.int(32));
    let name = format!("_ZTI{mangled}");
    if let Some(made) = module.variable(&name).filter(|it| !it.is_declaration()) {
        return made;
    }
    let definition = program.definition(class).expect("it is described");
    let kind = if definition.bases.is_empty() { "17__class" } else { "21__vmi_class" };
    let table = module.import_if_present(&format!("_ZTVN10__cxxabiv1{kind}_type_infoE"));
    // libc++ tells types apart by the address of this.
    let text = module.add_string(mangled);
    module.replace_symbol(&format!("_ZTS{mangled}"), text);
    let mut fields = vec![module.address(table, 2 * module.pointer_size()), text];
    if !definition.bases.is_empty() {
        fields.extend([word.constant(MAY_REPEAT), word.constant(definition.bases.len())]);
    }
    for (facts, &base) in definition.facts.bases.iter().zip(&definition.bases) {
        let flags = facts.offset.unwrap_or(0) << 8 | if facts.public { PUBLIC } else { 0 };
        fields.extend([find(records, exports, base), module.intptr().constant(flags)]);
    }
    let made = module.add_constant("", module.record(&fields), module.pointer_size());
    module.replace_symbol(&name, made);
    [text, made].iter().for_each(|it| it.export(Linkage::Repeatable { kept: true }));
    made
}
