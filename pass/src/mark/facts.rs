//! Takes the front end's report out of a module, and puts it back in its stored form.

use super::Object;
use super::omit::omit_fact;
use crate::llvm::{Ir, Metadata};
use anyhow::{Context, Result};
use itertools::{Itertools, chain};
use relvt_abi::facts::{Class, ClassName, Slot, Unit, Use, UseKind};
use relvt_abi::front_end::{Code, Name, Reader, Report, read_class};
use relvt_abi::symbols::metadata::{FRONT_END, UNITS};
use relvt_abi::wire;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Facts<'m> {
    pub unit: Unit,
    pub object: Object,
    /// Whether the front end asked for them. Under an unsupported option they are the user's.
    pub has_type_tests: bool,
    /// The object's id, as the names of its internal classes have it.
    id: String,
    /// Indexed by the tag on each load of a vptr.
    pub readers: Vec<Reader>,
    classes: Vec<Class>,
    positions: FxHashMap<ClassName, usize>,
    internal: FxHashMap<Metadata<'m>, ClassName>,
    /// The classes that the IR refers to.
    mentioned: FxHashSet<ClassName>,
}

impl<'m> Facts<'m> {
    pub fn take(ir: Ir<'m>) -> Result<Option<Self>> {
        let [tuple] = ir.named_metadata(FRONT_END)[..] else { return Ok(None) };
        ir.erase_named_metadata(FRONT_END);
        let elements = tuple.elements();
        let json = elements.first().and_then(|it| it.text()).unwrap_or_default();
        let Report { thin, macros, files, debug_types, unsupported, code } =
            serde_json::from_str(json).context("cannot read the front end's facts")?;

        let object = Object::new(ir, thin, macros, files);
        let id = format!("{:016x}", object.id);
        let internal = elements[1..].iter().tuples().map(|(name, type_id)| {
            (*type_id, Name(name.text().unwrap_or_default().to_owned()).class(&id))
        });
        let mut facts = Self {
            has_type_tests: unsupported.is_none(),
            unit: Unit { source: ir.source(), unsupported, debug_types, ..Unit::default() },
            object,
            internal: internal.collect(),
            id,
            readers: Vec::new(),
            classes: Vec::new(),
            positions: FxHashMap::default(),
            mentioned: FxHashSet::default(),
        };
        if let Err(error) = facts.read(code) {
            facts.refuse(&format!("a front end whose facts are incomplete ({error})"));
        }
        Ok(Some(facts))
    }

    fn read(&mut self, mut code: serde_json::Value) -> Result<()> {
        omit_fact(&mut code);
        let code: Code = serde_json::from_value::<Option<_>>(code)?.unwrap_or_default();
        self.classes = code.classes.into_iter().map(|it| read_class(it, &self.id)).try_collect()?;
        self.positions = self.classes.iter().map(|class| class.name.clone()).zip(0..).collect();

        let taken = chain(code.member_pointers, code.member_pointers_by_type);
        let uses = chain!(
            taken.map(|it| (it.class, UseKind::MemberPointer(Slot(it.slot)))),
            code.member_casts
                .into_iter()
                .map(|it| (it.from, UseKind::MemberCast(self.name(&it.to)))),
            code.raw_accesses
                .into_iter()
                .map(|it| (it.class, UseKind::RawAccess { place: it.place })),
            code.crossings
                .into_iter()
                .map(|it| (it.class, UseKind::Crosses { symbol: it.symbol.text() })),
        );
        self.unit.uses = uses.map(|(class, kind)| Use { class: self.name(&class), kind }).collect();
        (self.readers, self.unit.spare) = (code.readers, code.spare);
        Ok(())
    }

    pub fn name(&self, reported: &Name) -> ClassName {
        reported.class(&self.id)
    }

    /// The class that a type id stands for. The ids of member pointers stand for none.
    pub fn class_of(&self, type_id: Metadata<'m>) -> Option<ClassName> {
        match type_id.text() {
            Some(text) => class_of_type_id(text),
            None => self.internal.get(&type_id).cloned(),
        }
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

    /// Every file sees dozens of the runtime's classes. Only those that matter are stored.
    pub fn store(mut self, ir: Ir) {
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
        let texts = chain([wire::encode_unit(&self.unit)], classes.map(wire::encode_class));
        ir.add_named_metadata(UNITS, ir.tuple(&texts.collect_vec()));
        self.object.leave_in(ir)
    }
}

/// The class that the type id of an external class names.
pub fn class_of_type_id(text: &str) -> Option<ClassName> {
    // A member pointer's type starts with `M`, and no class's does.
    text.strip_prefix("_ZTS").filter(|it| !it.starts_with('M')).map(ClassName::external)
}
