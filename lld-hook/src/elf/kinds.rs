//! Says what each relocation of a linked file is for, by its section and by the shapes that
//! relocations make.
//!
//! Symbols are no help: `strip` removes them, and so does `-fwhole-program-vtables`.
//!
//! ```text
//!   type_info   vptr of a runtime class, name, then bases
//!   vtable      offset-to-top (unrelocated, not positive), type_info or null, then functions
//!   VTT         address points of vtables
//! ```

use super::{Encoding, Linked, Relocation, Value};
use relvt_abi::report::{RelocationKind as Kind, Relocations};
use std::collections::HashSet;

impl Linked {
    pub fn count_relocations(&self) -> Relocations {
        Relocations::count(self.relocation_kinds())
    }

    /// Parallel to its relocations.
    pub fn relocation_kinds(&self) -> Vec<Kind> {
        let by_section = |it: &Relocation| {
            let section =
                self.sections.iter().find(|section| section.addresses.contains(&it.place));
            match section.map_or("", |it| &*it.name) {
                _ if it.encoding == Encoding::Plt => Kind::Plt,
                ".got" | ".got.plt" => Kind::Got,
                ".init_array" | ".fini_array" | ".preinit_array" | ".ctors" | ".dtors" => {
                    Kind::Constructors
                }
                name if name.is_empty() || name.contains(".rel.ro") => Kind::Constant,
                _ => Kind::Writable,
            }
        };
        let kinds = self.relocations.iter().map(by_section).zip(self.class_data());
        kinds
            .map(|(kind, shape)| shape.filter(|_| kind == Kind::Constant).unwrap_or(kind))
            .collect()
    }

    /// For each relocation that is in a vtable, a VTT or a type_info, or that leads to one: which.
    pub fn class_data(&self) -> Vec<Option<Kind>> {
        let (word, all) = (self.pointer_size, &self.relocations);
        let at = |place: u64| all.binary_search_by_key(&place, |it| it.place).ok();
        let points_into = |it: &Relocation, set: &HashSet<u64>| match it.value {
            Value::Address(address) => set.contains(&address),
            _ => false,
        };

        let type_infos = all.iter().filter(|it| it.value == Value::TypeInfoVptr);
        let type_infos: HashSet<u64> = type_infos.map(|it| it.place).collect();
        let is_type_info =
            |it: &Relocation| it.value == Value::ImportedTypeInfo || points_into(it, &type_infos);
        let is_function = |it: &Relocation| match it.value {
            Value::Address(address) => self.is_code(address),
            value => value == Value::ImportedFunction,
        };
        // Offset-to-top is small and not positive. Unused slots are null, and so look like a prefix.
        let plain = |place: u64| at(place).is_none().then(|| self.word_at(place)).flatten();
        let is_top =
            |value: u64| value == 0 || (!value << (64 - 8 * word) >> (64 - 8 * word)) < 1 << 28;

        let (mut address_points, mut kinds, mut next_slot) =
            (HashSet::new(), vec![None; all.len()], None);
        for (index, relocation) in
            all.iter().enumerate().filter(|(_, it)| it.encoding != Encoding::Plt)
        {
            let back = |words: u64| relocation.place.wrapping_sub(words * word);
            let prefix = is_type_info(relocation) && plain(back(1)).is_some_and(is_top);
            let untyped = || plain(back(1)) == Some(0) && plain(back(2)).is_some_and(is_top);
            if prefix
                || (is_function(relocation) && (next_slot == Some(relocation.place) || untyped()))
            {
                address_points.insert(relocation.place.wrapping_add(if prefix { word } else { 0 }));
                (next_slot, kinds[index]) =
                    (Some(relocation.place.wrapping_add(word)), Some(Kind::Table));
            } else if is_type_info(relocation)
                || [back(0), back(1)].iter().any(|it| type_infos.contains(it))
            {
                kinds[index] = Some(Kind::TypeInfo);
            }
        }
        for (kind, _) in
            kinds.iter_mut().zip(all).filter(|(_, it)| points_into(it, &address_points))
        {
            kind.get_or_insert(Kind::Table);
        }
        kinds
    }
}
