//! Defines a record for each shared class that has a table here, and for each of its bases.
//!
//! A record stands for a type_info: `dynamic_cast` walks the records, and `typeid` makes a type_info
//! from one on first use. Each module has its own copies, so no record points into another module.
//! `runtime/shared.h` has the layout.

use super::type_infos::{Kind, Name, TypeInfos};
use crate::decide::Link;
use crate::digest;
use crate::emit::{Address, Base, Contents, Emitter, Field, Scope};
use crate::program::ClassId;
use crate::symbols;
use rustc_hash::FxHashMap;

/// What the low bits of the distance to the type_info say.
const THROUGH_POINTER: i64 = 1;
const TO_BE_MADE: i64 = 2;

/// The bits above the two of `__vmi_class_type_info`. The number of bases follows.
const NAME_THROUGH_POINTER: i32 = 4;
const SINGLE_BASE: i32 = 8;
const FIRST_COUNT: i32 = 16;

/// The number by which records and casts know a class, the same in every module.
///
/// Two modules can link one object, and so have one internal class. libstdc++ goes by the name alone,
/// so under it two compilations of one source file count as the same too.
pub fn class_id(Link { program, evidence, .. }: Link, class: ClassId) -> i64 {
    let name = &program.classes[class].name;
    let unit = program.definition(class).and_then(|it| it.units.first());
    let scope = match (name.is_internal(), unit) {
        (false, _) => "",
        (true, Some(&unit)) if evidence.compares_type_names => &program.units[unit].source,
        (true, _) => name.as_str(),
    };
    digest([name.mangled().as_bytes(), scope.as_bytes()]).cast_signed()
}

pub(super) struct Records {
    type_infos: TypeInfos,
    defined: FxHashMap<ClassId, Address>,
}

impl Records {
    pub fn new(type_infos: TypeInfos) -> Self {
        Self { type_infos, defined: FxHashMap::default() }
    }

    pub fn of_table(&mut self, emitter: &mut Emitter, class: ClassId) -> Address {
        // A class can have more levels of bases than the stack has room for.
        let mut pending = vec![class];
        while let Some(&next) = pending.last() {
            let bases =
                &emitter.link.program.definition(next).expect("the proof needs its facts").bases;
            match bases.iter().find(|it| !self.defined.contains_key(it)) {
                Some(&base) => pending.push(base),
                None if self.defined.contains_key(&next) => drop(pending.pop()),
                None => self.define(emitter, next),
            }
        }
        self.defined[&class].clone()
    }

    /// Its bases must have their records.
    fn define(&mut self, emitter: &mut Emitter, class: ClassId) {
        let distance = |to| Field::Distance { from: 0, to };
        let kind = Kind::of(emitter.link.program, class);
        let mut flags =
            kind.flags + FIRST_COUNT * i32::try_from(kind.bases.len()).expect("it is small");
        flags += if kind.is_single() { SINGLE_BASE } else { 0 };
        let (type_info, name) = match self.type_infos.standard(emitter, class) {
            Some(far @ Address { base: Base::Far(_), .. }) => {
                (emitter.pointer_to(far).plus(THROUGH_POINTER), Field::Int32(0))
            }
            Some(near) => (near, Field::Int32(0)),
            None => {
                let storage = Contents::Storage(kind.bytes(emitter.word()));
                let storage = emitter.add_private("made_type_info", emitter.word(), storage);
                let name = match self.type_infos.name(emitter, class) {
                    Name::Near(text) => text,
                    Name::Far(text) => {
                        flags += NAME_THROUGH_POINTER;
                        emitter.pointer_to(text)
                    }
                };
                (storage.plus(TO_BE_MADE), distance(name))
            }
        };
        let id = Field::Int64(class_id(emitter.link, class));
        let mut fields = vec![id, distance(type_info), name, Field::Int32(flags)];
        for base in &kind.bases {
            fields.extend([
                distance(self.defined[&base.class].clone().plus(base.flags)),
                Field::int32(base.offset),
            ]);
        }
        let name = symbols::private("class_record", self.defined.len());
        self.defined.insert(class, emitter.add(&name, Scope::Plan, 4, Contents::Fields(fields)));
    }
}
