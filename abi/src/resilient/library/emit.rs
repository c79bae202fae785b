//! Defines what a library exports for each class: its description, its type_info and its vtable.

use super::{Body, ExportedPart, ExportedSlot, Exports};
use crate::emit::{Address, Base, Contents, Emitter, Field, Function, Scope};
use crate::program::{ClassId, Linkage, TableId};
use crate::resilient::manifest;
use crate::resilient::records::{self, Item, Target, number};
use crate::symbols::{self, For, itanium};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// `libraryFormat` in the shim.
const FORMAT: i32 = 1;

/// In `__vmi_class_type_info`. It is always safe to say that a base may be repeated.
const MAY_REPEAT: i32 = 1;
const PUBLIC: i64 = 2;

pub fn emit(emitter: &mut Emitter, exports: &Exports) {
    let program = emitter.link.program;
    let mut type_infos = TypeInfos { exports, made: FxHashMap::default() };
    for export in &exports.classes {
        let class = &program.classes[export.class].name;
        let parts = export.parts.iter().flat_map(|it| part(emitter, it)).collect();
        let items = vec![number(FORMAT), number(export.parts.len()), records::list(emitter, parts)];
        let described =
            records::add(emitter, &emitter.fresh_name("described"), Scope::Output, items);
        emitter.export(symbols::description(class), &described);
        let type_info = type_infos.exportable(emitter, export.class);
        emitter.export(symbols::exported_type_info(class), &type_info);
    }
    for &table in &exports.tables {
        let copy = standard_table(emitter, table);
        emitter.export(
            symbols::exported_table(&program.classes[program.tables[table].class].name),
            &copy,
        );
    }
    let (name, text) = (emitter.fresh_name("section"), Contents::Text(exports.manifest.to_json()));
    emitter.add_in_section(&name, manifest::SECTION, 1, text);
}

fn part(emitter: &mut Emitter, part: &ExportedPart) -> [Item; 4] {
    let keys = part.slots.iter().map(|it| &it.key).zip(0..).sorted();
    let keys = keys.flat_map(|(key, slot)| [Item::To(emitter.text(key)), number(slot)]).collect();
    let functions = part.slots.iter().flat_map(|it| function(emitter, it)).collect();
    [
        number(part.offset),
        number(part.slots.len()),
        records::list(emitter, keys),
        records::list(emitter, functions),
    ]
}

fn function(emitter: &mut Emitter, ExportedSlot { label, body, .. }: &ExportedSlot) -> Target {
    match body {
        // The library is linked with `-Bsymbolic-functions`.
        Body::Own(id) if emitter.link.program.symbols[*id].linkage != Linkage::Outside => {
            records::direct(Base::Far(*id).into())
        }
        Body::Own(id) => records::function(emitter, *id, false),
        Body::Spare(unit, name) => records::direct(
            emitter.function(For::Spare.of(name), Function::Spare(*unit, name.clone())),
        ),
        Body::Pure => records::trap(
            emitter,
            label,
            "' is pure virtual, and this object's class does not override it\n",
        ),
        Body::Unknown => records::trap(
            emitter,
            label,
            "' has a body neither in its library nor in this object's module\n",
        ),
    }
}

/// Only the module that has a definition can give it a second name. So the plan takes over the table.
fn standard_table(emitter: &mut Emitter, table: TableId) -> Address {
    let program = emitter.link.program;
    let pointer =
        |it: Option<_>| it.map_or(Field::word(0), |it| Field::Pointer(Base::Far(it).into()));
    let fields =
        program.tables[table].parts.iter().map(|&it| &program.parts[it]).flat_map(|part| {
            let slots = part.slots.iter().map(|&it| pointer(it));
            [Field::word(part.top), pointer(part.type_info)].into_iter().chain(slots)
        });
    let name = emitter.redefine(program.tables[table].symbol);
    emitter.add(name, Scope::Program, emitter.word(), Contents::Fields(fields.collect()))
}

/// Clients use the library's type_info, because only that lists the bases that the class has now.
struct TypeInfos<'a> {
    exports: &'a Exports,
    made: FxHashMap<ClassId, Address>,
}

impl TypeInfos<'_> {
    /// One that the plan defines. If the program has its own, the plan's has that one's name, and so
    /// is the same type, and has it as its only base.
    fn exportable(&mut self, emitter: &mut Emitter, class: ClassId) -> Address {
        let program = emitter.link.program;
        let own = self
            .exports
            .type_infos
            .get(&class)
            .filter(|&&it| program.symbols[it].linkage != Linkage::Outside);
        let Some(&own) = own else { return self.make(emitter, class) };
        let mut referred = program.symbols[own].refers_to.iter().copied();
        let name = referred.find(|&it| program.symbols[it].name.starts_with("_ZTS"));
        let name = name.map_or_else(
            || emitter.text(&program.classes[class].name.mangled()),
            |it| Base::Far(it).into(),
        );
        let fields = [kind(emitter, itanium::SINGLE_TYPE_INFO), name, Base::Far(own).into()];
        let contents = Contents::Fields(fields.map(Field::Pointer).into());
        emitter.add(&emitter.fresh_name("same_type"), Scope::Output, emitter.word(), contents)
    }

    fn find(&mut self, emitter: &mut Emitter, class: ClassId) -> Address {
        let program = emitter.link.program;
        let is_ours = self.exports.classes.iter().any(|it| it.class == class);
        match self.exports.type_infos.get(&class) {
            Some(&it) if !is_ours || program.symbols[it].linkage != Linkage::Outside => {
                Base::Far(it).into()
            }
            None if !is_ours && program.facts(class).is_none_or(|it| it.has_key_function) => {
                Base::WeakImport(program.classes[class].name.symbol("_ZTI")).into()
            }
            _ => self.make(emitter, class),
        }
    }

    /// Defines the type_info of a class for which the library's own code needed none.
    fn make(&mut self, emitter: &mut Emitter, class: ClassId) -> Address {
        if let Some(made) = self.made.get(&class) {
            return made.clone();
        }
        let program = emitter.link.program;
        let (name, definition) =
            (&program.classes[class].name, program.definition(class).expect("it is described"));
        let has_bases = !definition.bases.is_empty();
        let vptr = kind(
            emitter,
            if has_bases { itanium::SEVERAL_TYPE_INFO } else { itanium::CLASS_TYPE_INFO },
        );
        // libc++ tells types apart by the address of this.
        let text = emitter.add(
            &name.symbol("_ZTS"),
            Scope::Everywhere,
            1,
            Contents::Text(name.mangled().into_owned()),
        );
        let mut fields = vec![Field::Pointer(vptr), Field::Pointer(text)];
        if has_bases {
            fields.extend([Field::Int32(MAY_REPEAT), Field::int32(definition.bases.len())]);
        }
        for (facts, &base) in definition.facts.bases.iter().zip(&definition.bases) {
            let flags = facts.offset.unwrap_or(0) << 8 | if facts.public { PUBLIC } else { 0 };
            fields.extend([Field::Pointer(self.find(emitter, base)), Field::word(flags)]);
        }
        let made = emitter.add(
            &name.symbol("_ZTI"),
            Scope::Everywhere,
            emitter.word(),
            Contents::Fields(fields),
        );
        self.made.insert(class, made.clone());
        made
    }
}

/// The vptr of one of the runtime's kinds of type_info.
pub(in crate::resilient) fn kind(emitter: &Emitter, table: &str) -> Address {
    Address::from(Base::WeakImport(table.to_owned())).plus(2 * emitter.word())
}
