//! Decides what becomes of the type_info of each shared class.
//!
//! | The contract lists it | Code here names it | It is |
//! | --- | --- | --- |
//! | yes | | exported or imported, as in the stock link |
//! | no | yes | standard and hidden; copied, if it was imported |
//! | no | no | gone, and made from the class's record if `typeid` asks |
//!
//! Copies must compare equal. libstdc++ compares their names as text, so each module can have its
//! own. libc++ compares the names' addresses, so under it a name stays exported.

use super::follow::misfit;
use crate::decide::Link;
use crate::emit::{Address, Base, Contents, Emitter, Field, Scope};
use crate::facts::Visibility;
use crate::marker::Marker;
use crate::program::{ClassId, Linkage, Program, SymbolId};
use crate::prove::Proof;
use crate::regime::{Claims, Regime};
use crate::symbols::itanium::{CLASS_TYPE_INFO, SEVERAL_TYPE_INFO, SINGLE_TYPE_INFO};
use crate::verdict::Refusal;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The symbol of each class's type_info, where the module has one.
fn symbols(program: &Program) -> BTreeMap<ClassId, SymbolId> {
    let mut found = BTreeMap::new();
    let own = program
        .tables
        .iter()
        .filter_map(|it| Some((it.class, program.parts[*it.parts.first()?].type_info?)));
    let mut pending = own.collect_vec();
    while let Some((class, symbol)) = pending.pop() {
        let contents = program.type_infos.get(&symbol).zip(program.definition(class));
        if let (None, Some((contents, definition))) = (found.insert(class, symbol), contents) {
            pending.extend(definition.bases.iter().copied().zip(contents.bases.iter()));
        }
    }
    let by_name = program.symbols_by_name();
    for (id, class) in program.classes.iter_enumerated().filter(|(_, it)| !it.name.is_internal()) {
        if let Some(&symbol) = by_name.get(&*class.name.symbol("_ZTI")) {
            found.entry(id).or_insert(symbol);
        }
    }
    found
}

/// The classes whose type_info something other than a table, a cast or a subclass's type_info
/// refers to, and their bases.
pub(super) fn named_by_code(program: &Program) -> FxHashSet<ClassId> {
    let classes: FxHashMap<SymbolId, ClassId> =
        symbols(program).into_iter().map(|(class, it)| (it, class)).collect();
    let casts = program
        .reads
        .iter()
        .filter(|it| matches!(it.marker, Marker::Cast { .. }))
        .map(|it| it.symbol);
    let passive =
        program.tables.iter().map(|it| it.symbol).chain(program.type_infos.keys().copied());
    let passive: FxHashSet<SymbolId> = passive.chain(casts).collect();
    let users = program.symbols.iter_enumerated().filter(|(id, _)| !passive.contains(id));
    let named = users.flat_map(|(_, it)| &it.refers_to).filter_map(|it| classes.get(it)).unique();
    named.flat_map(|&it| program.with_bases(it)).collect()
}

/// The shared classes, and their bases that have no vptr.
fn concerned(program: &Program, proof: &Proof) -> FxHashSet<ClassId> {
    let mut pending = proof.classes(Regime::Shared).collect_vec();
    let mut found = FxHashSet::from_iter(pending.iter().copied());
    while let Some(class) = pending.pop() {
        pending.extend(program.bases(class).filter(|&it| found.insert(it)));
    }
    found
}

/// The exported symbols that no other module needs from this one. Every module has its own copy of
/// the type_info of a class with no vptr.
pub(super) fn released(
    link: Link,
    proof: &Proof,
    listed: &FxHashSet<ClassId>,
) -> FxHashSet<SymbolId> {
    let Link { program, evidence, .. } = link;
    let concerned = concerned(program, proof);
    let unlisted = symbols(program)
        .into_iter()
        .filter(|(it, _)| concerned.contains(it) && !listed.contains(it));
    let with_names = unlisted.flat_map(|(_, symbol)| {
        let name = program.type_infos.get(&symbol).filter(|_| evidence.compares_type_names);
        name.map(|it| it.name).into_iter().chain([symbol])
    });
    with_names.filter(|&it| program.symbols[it].linkage == Linkage::Exported).collect()
}

/// What the Itanium ABI puts into a class's type_info, besides the name.
pub(super) struct Kind {
    /// Those of `__vmi_class_type_info`.
    pub flags: i32,
    pub bases: Vec<BaseInfo>,
}

pub(super) struct BaseInfo {
    pub class: ClassId,
    /// For a virtual base, where the vtable holds its offset.
    pub offset: i64,
    pub flags: i64,
}

const VIRTUAL: i64 = 1;
const PUBLIC: i64 = 2;

impl Kind {
    pub fn of(program: &Program, class: ClassId) -> Self {
        let bases = |class| {
            let definition = program.definition(class).expect("the proof needs its facts");
            definition.facts.bases.iter().zip(&definition.bases).map(|(base, &class)| {
                let listed =
                    || definition.facts.virtual_bases.iter().find(|it| it.name == base.name);
                let offset =
                    base.offset.or_else(|| Some(listed()?.offset_at)).expect("the proof found it");
                let flags =
                    VIRTUAL * i64::from(base.offset.is_none()) + PUBLIC * i64::from(base.public);
                BaseInfo { class, offset, flags }
            })
        };
        let mut kind = Self { flags: 0, bases: bases(class).collect() };
        // 1 says that a base occurs as several subobjects, and 2 that several paths lead to one.
        let (mut seen, mut pending) =
            (FxHashSet::default(), Vec::from_iter((!kind.is_single()).then_some(class)));
        while let Some(next) = pending.pop() {
            for base in bases(next) {
                let is_virtual = base.flags & VIRTUAL != 0;
                kind.flags |= i32::from(seen.contains(&(base.class, !is_virtual)));
                let is_new = seen.insert((base.class, is_virtual));
                kind.flags |= i32::from(!is_new) << u8::from(is_virtual);
                pending.extend((is_new || (!is_virtual && kind.flags != 3)).then_some(base.class));
            }
        }
        kind
    }

    pub fn is_single(&self) -> bool {
        matches!(self.bases[..], [BaseInfo { offset: 0, flags: PUBLIC, .. }])
    }

    pub fn bytes(&self, pointer_size: u32) -> usize {
        let word = pointer_size as usize;
        match self.bases.len() {
            0 => 2 * word,
            _ if self.is_single() => 3 * word,
            count => 2 * word + 8 + 2 * word * count,
        }
    }
}

pub(super) enum Name {
    /// At a fixed distance.
    Near(Address),
    Far(Address),
}

pub(super) struct TypeInfos {
    symbols: BTreeMap<ClassId, SymbolId>,
    released: FxHashSet<SymbolId>,
    listed: FxHashSet<ClassId>,
    /// The classes with a table here. `typeid` leads to any other only as to a base.
    tabled: FxHashSet<ClassId>,
    copies: FxHashMap<ClassId, Address>,
}

pub(super) fn settle(
    emitter: &mut Emitter,
    claims: &Claims,
    listed: &FxHashSet<ClassId>,
) -> Result<TypeInfos, Refusal> {
    let (program, live) = (emitter.link.program, &emitter.plan.live.symbols);
    let mut all = TypeInfos {
        symbols: symbols(program),
        released: claims.released.clone(),
        listed: listed.clone(),
        tabled: program.tables.iter().map(|it| it.class).collect(),
        copies: FxHashMap::default(),
    };
    for (class, id) in all.symbols.clone().into_iter().filter(|(class, _)| !listed.contains(class))
    {
        let is_shared = emitter.proof.regime(class) == Regime::Shared;
        let is_imported = is_shared && program.symbols[id].linkage == Linkage::Outside;
        match (live[id], all.released.contains(&id)) {
            (true, _) if is_imported => drop(all.copy(emitter, class)?),
            (true, true) if is_shared => emitter.hide(id),
            (false, is_released) if is_released || is_imported => emitter.drop_symbol(id),
            _ => {}
        }
        let name = program.type_infos.get(&id).map(|it| it.name);
        name.filter(|it| all.released.contains(it)).inspect(|&it| emitter.hide(it));
    }
    Ok(all)
}

impl TypeInfos {
    /// The class's type_info, if the output has it or has to import it.
    pub fn standard(&self, emitter: &Emitter, class: ClassId) -> Option<Address> {
        let Some(&id) = self.symbols.get(&class).filter(|_| !self.copies.contains_key(&class))
        else {
            return self.copies.get(&class).cloned();
        };
        let symbol = &emitter.link.program.symbols[id];
        let is_hidden =
            self.released.contains(&id) && emitter.proof.regime(class) == Regime::Shared;
        match symbol.linkage {
            Linkage::Outside => (self.listed.contains(&class) && self.tabled.contains(&class))
                .then_some(Base::Far(id)),
            _ if !emitter.plan.live.symbols[id] => None,
            _ if symbol.binds_locally || is_hidden => Some(Base::Near(id)),
            _ => self.tabled.contains(&class).then_some(Base::Far(id)),
        }
        .map(Address::from)
    }

    /// The name for a type_info that is made on first use.
    pub fn name(&self, emitter: &mut Emitter, class: ClassId) -> Name {
        self.find_name(emitter, class, self.tabled.contains(&class))
    }

    /// `is_compared` if it matters that the type_info equals those of other modules.
    fn find_name(&self, emitter: &mut Emitter, class: ClassId, is_compared: bool) -> Name {
        let Link { program, evidence, .. } = emitter.link;
        let (own, needs_address) =
            (&program.classes[class].name, is_compared && !evidence.compares_type_names);
        let defined =
            self.symbols.get(&class).filter(|&&it| program.symbols[it].linkage != Linkage::Outside);
        let name = defined
            .and_then(|it| program.type_infos.get(it))
            .map(|it| (it.name, &program.symbols[it.name]));
        let is_visible =
            program.facts(class).is_some_and(|it| it.visibility == Visibility::Default);
        match name.filter(|(id, it)| it.linkage != Linkage::Local || emitter.plan.live.symbols[*id])
        {
            Some((id, it)) if it.binds_locally || self.released.contains(&id) => {
                Name::Near(Base::Near(id).into())
            }
            Some((id, _)) if needs_address => Name::Far(Base::Far(id).into()),
            None if needs_address && defined.is_none() && is_visible => {
                Name::Far(Base::Import(own.symbol("_ZTS")).into())
            }
            _ => Name::Near(emitter.text(&own.mangled())),
        }
    }

    /// Defines a standard type_info for a class whose own module no longer exports one. Only a
    /// module that has changed since the contract was written needs that.
    fn copy(&mut self, emitter: &mut Emitter, class: ClassId) -> Result<Address, Refusal> {
        let (Link { program, evidence, contract, .. }, word) = (emitter.link, emitter.word());
        let own = self.symbols.get(&class).copied();
        let is_imported = own.is_some_and(|it| program.symbols[it].linkage == Linkage::Outside);
        match own.filter(|&it| emitter.plan.live.symbols[it]) {
            _ if self.copies.contains_key(&class) => return Ok(self.copies[&class].clone()),
            Some(id) if !is_imported || self.listed.contains(&class) => {
                return Ok(Base::Far(id).into());
            }
            _ => {}
        }
        let is_visible =
            program.facts(class).is_some_and(|it| it.visibility == Visibility::Default);
        if let Some(contract) = contract.filter(|_| !evidence.compares_type_names && !is_visible) {
            let name = emitter.class_name(class);
            return Err(misfit(
                contract,
                &format!(
                    "code now needs the type_info of '{name}', which is hidden in another module"
                ),
            ));
        }

        let kind = Kind::of(program, class);
        let vptr = match kind.bases.len() {
            0 => CLASS_TYPE_INFO,
            _ if kind.is_single() => SINGLE_TYPE_INFO,
            _ => SEVERAL_TYPE_INFO,
        };
        let (Name::Near(name) | Name::Far(name)) = self.find_name(emitter, class, true);
        let mut fields = vec![
            Field::Pointer(Address::from(Base::Import(vptr.to_owned())).plus(2 * word)),
            Field::Pointer(name),
        ];
        if vptr == SEVERAL_TYPE_INFO {
            fields.extend([Field::Int32(kind.flags), Field::int32(kind.bases.len())]);
        }
        for base in &kind.bases {
            fields.push(Field::Pointer(self.copy(emitter, base.class)?));
            fields.extend(
                (vptr == SEVERAL_TYPE_INFO).then(|| Field::word((base.offset << 8) | base.flags)),
            );
        }
        let address = match own.filter(|&it| is_imported && emitter.plan.live.symbols[it]) {
            Some(id) => {
                let name = emitter.redefine(id);
                emitter.add(name, Scope::Link, word, Contents::Fields(fields))
            }
            None => emitter.add_private("type_info", word, Contents::Fields(fields)),
        };
        self.copies.insert(class, address.clone());
        Ok(address)
    }
}
