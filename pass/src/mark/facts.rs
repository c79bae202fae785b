//! Takes the front end's facts out of a module, and puts them back in their stored form.

use crate::export::Object;
use crate::llvm::{Metadata, Module};
use anyhow::{Context, Result};
use itertools::Itertools;
use relvt_abi::facts::{Class, ClassName, FORMAT, Unit, Use, UseKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

/// `frontend/plugin.cpp` writes it.
const FRONTEND: &str = "relvt.frontend";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reported {
    thin: bool,
    unsupported: Option<String>,
    debug_types: bool,
    spare: String,
    uses: Vec<Use>,
    classes: Vec<Class>,
}

pub struct Facts<'m> {
    pub unit: Unit,
    pub object: Object,
    classes: Vec<Class>,
    positions: FxHashMap<ClassName, usize>,
    internal: FxHashMap<Metadata<'m>, ClassName>,
    /// The classes that the IR refers to.
    mentioned: FxHashSet<ClassName>,
}

impl<'m> Facts<'m> {
    pub fn take(module: Module<'m>) -> Result<Option<Self>> {
        let [tuple] = module.named_metadata(FRONTEND)[..] else { return Ok(None) };
        module.erase_named_metadata(FRONTEND);
        let elements = tuple.elements();
        let json = elements.first().and_then(|it| it.text()).unwrap_or_default();
        let Reported { thin, unsupported, debug_types, spare, mut uses, mut classes } =
            serde_json::from_str(json).context("cannot read the front end's facts")?;

        let source = module.source().into_owned();
        let object = Object::new(module, thin, &classes);
        let id = format!("{:016x}", object.id);

        let complete = |name: &mut ClassName| {
            if name.0.ends_with('@') {
                name.0 += &id;
            }
        };
        for class in &mut classes {
            complete(&mut class.name);
            class.bases.iter_mut().for_each(|base| complete(&mut base.name));
            class.virtual_bases.iter_mut().for_each(|base| complete(&mut base.name));
        }
        for it in &mut uses {
            complete(&mut it.class);
            if let UseKind::MemberCast(to) = &mut it.kind {
                complete(to);
            }
        }
        uses.sort();
        uses.dedup();
        let internal = elements[1..].iter().tuples().map(|(name, type_id)| {
            (*type_id, ClassName(format!("{}{id}", name.text().unwrap_or_default())))
        });
        Ok(Some(Self {
            unit: Unit {
                format: FORMAT,
                source,
                unsupported,
                uses,
                calls: Vec::new(),
                debug_types,
                spare,
            },
            positions: classes.iter().map(|class| class.name.clone()).zip(0..).collect(),
            classes,
            internal: internal.collect(),
            mentioned: FxHashSet::default(),
            object,
        }))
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
        ClassName(format!("{}@{:016x}x", mangled.replace('.', "_"), self.object.id))
    }

    pub fn class(&self, name: &ClassName) -> Option<&Class> {
        self.positions.get(name).map(|&at| &self.classes[at])
    }

    pub fn mention(&mut self, name: &ClassName) {
        self.mentioned.insert(name.clone());
    }

    pub fn has_use(&self, kind: &UseKind) -> bool {
        self.unit.uses.iter().any(|it| it.kind == *kind)
    }

    /// Keeps the whole link standard.
    pub fn refuse(&mut self, construct: &str) {
        self.unit.unsupported.get_or_insert_with(|| construct.to_owned());
    }

    /// Every file sees dozens of the runtime's classes. Only those that matter are stored.
    pub fn store(self, module: Module) -> Result<()> {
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
        let mut texts = vec![serde_json::to_string(&self.unit)?];
        for class in self.classes.iter().filter(|class| wanted.contains(&class.name)) {
            texts.push(serde_json::to_string(class)?);
        }
        module.add_named_metadata(super::UNITS, &texts);
        self.object.leave_in(module)
    }
}

/// The class that the type id of an external class names.
pub fn class_of_type_id(text: &str) -> Option<ClassName> {
    let mangled = text.strip_prefix("_ZTS").filter(|it| !it.ends_with(".virtual"))?;
    Some(ClassName(mangled.to_owned()))
}
