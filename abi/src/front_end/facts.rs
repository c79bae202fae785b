//! One source file's facts, from the front end's report until marking has added its own.

use super::{Code, Name, RawAccess, Reader, Report, read_class};
use crate::facts::{Class, ClassName, Origin, Slot, Unit, Use, UseKind};
use crate::wire;
use itertools::{Itertools, chain};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

#[derive(Default)]
pub struct Facts {
    pub unit: Unit,
    /// Whether the front end asked for them. Under an unsupported option they are the user's.
    pub has_type_tests: bool,
    /// Indexed by the tag on each load of a vptr.
    pub readers: Vec<Reader>,
    /// The object's id, as the names of its internal classes have it.
    id: String,
    classes: Vec<Class>,
    positions: FxHashMap<ClassName, usize>,
    /// The classes that the IR refers to.
    mentioned: FxHashSet<ClassName>,
}

impl Facts {
    /// A test can name a field to be `omitted`, as if the front end had a fault.
    pub fn new(report: Report, source: String, object: u64, omitted: Option<&str>) -> Self {
        let Report { debug_types, unsupported, mut code, path, text, .. } = report;
        let origin = Some(Origin { path, digest: text });
        let mut facts = Self {
            has_type_tests: unsupported.is_none(),
            unit: Unit { source, unsupported, debug_types, origin, ..Unit::default() },
            id: format!("{object:016x}"),
            ..Self::default()
        };
        omitted.inspect(|it| omit(&mut code, it));
        if let Err(error) = facts.read(code) {
            facts.refuse(&format!("a front end whose facts are incomplete ({error})"));
        }
        facts
    }

    fn read(&mut self, code: Value) -> Result<(), Box<dyn std::error::Error>> {
        let code: Code = serde_json::from_value::<Option<_>>(code)?.unwrap_or_default();
        self.classes = code.classes.into_iter().map(|it| read_class(it, &self.id)).try_collect()?;
        self.positions = self.classes.iter().map(|class| class.name.clone()).zip(0..).collect();
        let taken = chain(code.member_pointers, code.member_pointers_by_type);
        let uses = chain!(
            taken.map(|it| (it.class, UseKind::MemberPointer(Slot(it.slot)))),
            code.member_casts
                .into_iter()
                .map(|it| (it.from, UseKind::MemberCast(self.name(&it.to)))),
            code.raw_accesses.into_iter().map(|RawAccess { class, place, other }| {
                (class, UseKind::RawAccess { place, other: other.map(|it| self.name(&it)) })
            }),
            code.crossings
                .into_iter()
                .map(|it| (it.class, UseKind::Crosses { symbol: it.symbol.text() })),
        );
        self.unit.uses = uses.map(|(class, kind)| Use { class: self.name(&class), kind }).collect();
        self.unit.marked_exports =
            code.marked_exports.map(|all| all.iter().map(Name::text).collect());
        (self.readers, self.unit.spare) = (code.readers, code.spare);
        Ok(())
    }

    pub fn name(&self, reported: &Name) -> ClassName {
        reported.class(&self.id)
    }

    /// A name for an internal class of which this file makes no object. It has no facts.
    pub fn unconstructed(&self, mangled: &str) -> ClassName {
        ClassName::internal(mangled, &format!("{}x", self.id))
    }

    pub fn class(&self, name: &ClassName) -> Option<&Class> {
        self.positions.get(name).map(|&at| &self.classes[at])
    }

    pub fn mention(&mut self, name: &ClassName) {
        self.mentioned.insert(name.clone());
    }

    /// For a use of unknown class. Clang reads a vtable only through a class that is complete, so
    /// it is one of this file's.
    pub fn use_any_class(&mut self, kind: &UseKind) {
        let all = self.classes.iter().filter(|it| it.dynamic && !it.runtime);
        self.unit.uses.extend(all.map(|it| Use { class: it.name.clone(), kind: kind.clone() }));
    }

    /// Keeps the whole link standard.
    pub fn refuse(&mut self, construct: &str) {
        self.unit.unsupported.get_or_insert_with(|| construct.to_owned());
    }

    /// Among the classes at a table's first address point, the one that is no base of another.
    pub fn most_derived(&self, points: &[(i64, ClassName)]) -> Option<ClassName> {
        let first = points.first()?.0;
        let sharing = points.iter().take_while(|it| it.0 == first).map(|it| &it.1);
        let mut bases = FxHashSet::default();
        for class in sharing.clone().filter_map(|name| self.class(name)) {
            bases.extend(class.bases.iter().map(|base| &base.name));
            bases.extend(class.virtual_bases.iter().map(|base| &base.name));
        }
        sharing.filter(|name| !bases.contains(name)).exactly_one().ok().cloned()
    }

    /// The unit and then its classes, as they are stored. Every file sees dozens of the runtime's
    /// classes, and only those that matter are here.
    pub fn encode(mut self) -> Vec<String> {
        self.unit.uses.sort();
        self.unit.uses.dedup();
        let own = self.classes.iter().filter(|class| !class.runtime).map(|class| &class.name);
        let used = self.unit.uses.iter().flat_map(|it| match &it.kind {
            UseKind::MemberCast(to) => [&it.class, to],
            _ => [&it.class; 2],
        });
        let mut pending = own.chain(used).chain(&self.mentioned).collect_vec();
        let mut wanted = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if let Some(class) = self.class(name).filter(|_| wanted.insert(name)) {
                pending.extend(class.bases.iter().map(|base| &base.name));
            }
        }
        let classes = self.classes.iter().filter(|class| wanted.contains(&class.name));
        chain([wire::encode_unit(&self.unit)], classes.map(wire::encode_class)).collect()
    }
}

fn omit(facts: &mut Value, field: &str) {
    match facts {
        Value::Array(items) => items.iter_mut().for_each(|it| omit(it, field)),
        Value::Object(fields) => {
            fields.remove(field);
            fields.values_mut().for_each(|it| omit(it, field));
        }
        _ => {}
    }
}
