//! The LTO unit as plain data: its classes, its vtables, the markers that read them, and which
//! symbol refers to which.
//!
//! A vtable symbol holds one [`Part`] for each vptr of its class:
//!
//! ```text
//!   virtual-base and vcall offsets | offset-to-top | type_info | slot 0 | slot 1 ...
//!                                                              ^ address point
//! ```

use crate::facts::{Class, ClassName, Slot, Unit};
use crate::marker::Marker;
use crate::verdict::Reason;
use index_vec::{IndexVec, define_index_type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

define_index_type! { pub struct UnitId = u32; IMPL_RAW_CONVERSIONS = true; }
define_index_type! { pub struct ClassId = u32; IMPL_RAW_CONVERSIONS = true; }
define_index_type! { pub struct SymbolId = u32; IMPL_RAW_CONVERSIONS = true; }
define_index_type! { pub struct TableId = u32; IMPL_RAW_CONVERSIONS = true; }
define_index_type! { pub struct PartId = u32; IMPL_RAW_CONVERSIONS = true; }

#[derive(Clone, Debug, Default)]
pub struct Program {
    pub pointer_size: u32,
    /// What `mprotect` may need its memory aligned to on the target.
    pub largest_page: u32,
    pub units: IndexVec<UnitId, Unit>,
    pub classes: IndexVec<ClassId, KnownClass>,
    class_ids: FxHashMap<ClassName, ClassId>,
    pub symbols: IndexVec<SymbolId, Symbol>,
    pub tables: IndexVec<TableId, Table>,
    pub parts: IndexVec<PartId, Part>,
    /// The contents of each class's type_info that a record could stand for.
    pub type_infos: BTreeMap<SymbolId, TypeInfo>,
    pub reads: Vec<Read>,
    /// For the marker of each call that may run often, a guess at how often. The link works out this
    /// and the next, so no object stores them.
    pub weights: FxHashMap<SymbolId, f64>,
    /// Whether a call is shorter on the target through a 64-bit distance than through one of 32 bits.
    pub has_wide_slots: bool,
    /// The source files in which control-flow integrity tells classes apart by their vptrs. Only full
    /// LTO has any, so no fragment stores them.
    pub checked_files: FxHashSet<String>,
    pub references: Vec<Reference>,
    pub vtts: Vec<Vtt>,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Debug, Default)]
pub struct KnownClass {
    pub name: ClassName,
    /// One for each way in which the source files describe it. None if no marked file does.
    pub definitions: Vec<Definition>,
    /// The parts that a vptr of this static type can point at.
    pub reach: Vec<PartId>,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub facts: Class,
    /// Parallel to `facts.bases`.
    pub bases: Vec<ClassId>,
    pub units: Vec<UnitId>,
}

#[derive(Clone, Debug, Default)]
pub struct Symbol {
    pub name: String,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    /// Whether references bind within the output, so that their distance is fixed.
    pub binds_locally: bool,
    /// Whether it stays even if nothing refers to it.
    pub root: bool,
    pub refers_to: Vec<SymbolId>,
    /// For a function in a slot, in the form of [`crate::facts::Call::signature`].
    pub signature: Option<String>,
    /// For a function in a slot: whether it is small enough to be inlined.
    pub is_small: bool,
    /// Under ThinLTO, the name by which the plan can put a definition in its place.
    pub replaced_as: Option<String>,
    /// Whether lld would leave it out of the dynamic symbols, had it not been made replaceable.
    pub omittable: bool,
    /// False for data that could not be built on demand or can be reached with no test, and for an ifunc.
    pub can_wait: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum SymbolKind {
    #[default]
    Function,
    /// Each of its `pointers` costs a relocation. Both are zero for a mere declaration.
    Data { bytes: u64, pointers: u64 },
}

/// What the Itanium ABI puts into the type_info of a class.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypeInfo {
    pub name: SymbolId,
    pub bases: Bases,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Bases {
    /// `__class_type_info`
    None,
    /// `__si_class_type_info`
    Single(SymbolId),
    /// `__vmi_class_type_info`: each base has a word with its offset and its flags.
    Several { flags: i32, bases: Vec<(SymbolId, i32)> },
}

impl Bases {
    pub fn iter(&self) -> impl Iterator<Item = SymbolId> {
        let (single, several) = match self {
            Self::None => (None, &[][..]),
            Self::Single(base) => (Some(*base), &[][..]),
            Self::Several { bases, .. } => (None, &bases[..]),
        };
        single.into_iter().chain(several.iter().map(|(base, _)| *base))
    }

    pub fn try_map(&self, new: impl Fn(SymbolId) -> Option<SymbolId>) -> Option<Self> {
        Some(match self {
            Self::None => Self::None,
            Self::Single(base) => Self::Single(new(*base)?),
            Self::Several { flags, bases } => {
                let bases = bases.iter().map(|&(base, place)| Some((new(base)?, place)));
                Self::Several { flags: *flags, bases: bases.collect::<Option<_>>()? }
            }
        })
    }
}

impl Symbol {
    pub fn is_function(&self) -> bool {
        self.kind == SymbolKind::Function
    }

    pub fn bytes(&self) -> u64 {
        if let SymbolKind::Data { bytes, .. } = self.kind { bytes } else { 0 }
    }

    pub fn pointers(&self) -> u64 {
        if let SymbolKind::Data { pointers, .. } = self.kind { pointers } else { 0 }
    }

    /// Whether it is the runtime's handler for a pure or deleted slot.
    pub fn is_trap(&self) -> bool {
        matches!(self.name.as_str(), "__cxa_pure_virtual" | "__cxa_deleted_virtual")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    /// Defined here and seen nowhere else.
    #[default]
    Local,
    /// Defined here and seen by the link's other objects.
    Hidden,
    /// Defined here, and perhaps seen by other programs.
    Exported,
    /// Defined outside the LTO unit.
    Outside,
}

#[derive(Clone, Debug)]
pub struct Table {
    pub symbol: SymbolId,
    /// The most derived class, or for a construction vtable the base under construction.
    pub class: ClassId,
    pub construction: bool,
    /// The primary part comes first.
    pub parts: Vec<PartId>,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub table: TableId,
    /// The classes that share this vptr.
    pub classes: Vec<ClassId>,
    /// Virtual-base and vcall offsets, in the order of their addresses.
    pub offsets: Vec<i64>,
    pub top: i64,
    pub type_info: Option<SymbolId>,
    pub slots: Vec<Option<SymbolId>>,
}

impl Part {
    pub fn target(&self, slot: Slot) -> Option<SymbolId> {
        self.slots.get(slot.index()).copied().flatten()
    }

    /// The virtual-base or vcall offset that lies `at` bytes from the address point.
    pub fn offset_at(&self, at: i64, pointer_size: u32) -> Option<i64> {
        let words_back = usize::try_from(-at / i64::from(pointer_size) - 2).ok()?;
        self.offsets.get(self.offsets.len().checked_sub(words_back)?).copied()
    }
}

/// A marker and its call sites.
#[derive(Clone, Debug)]
pub struct Read {
    pub symbol: SymbolId,
    pub marker: Marker<ClassId>,
    pub sites: u64,
}

/// A use of an address within a standard vtable, which may be defined in another object.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    pub table: SymbolId,
    /// In bytes. `None` stands for every address point: format 1 does not say which.
    pub offset: Option<i64>,
    pub kind: ReferenceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ReferenceKind {
    /// A load from it, which must be of a virtual base's offset.
    Load,
    /// Any other use that the link can change: it must be an address point.
    Point,
    /// An address point in a constant of a ThinLTO object, where no marker can stand.
    Held,
}

/// A list of the address points that the bases of a class hold while they are built.
#[derive(Clone, Debug)]
pub struct Vtt {
    pub symbol: SymbolId,
    /// What its markers call it.
    pub name: String,
    /// Each a table and a byte offset. Empty if it is defined in no marked object.
    pub entries: Vec<(SymbolId, i64)>,
    /// Whether code in a link that has thin objects uses it other than through markers. That
    /// includes every use by the full-LTO code of such a link.
    pub has_other_uses: bool,
}

/// Something in the IR that rules a class out.
#[derive(Clone, Debug)]
pub struct Doubt {
    /// `None` rules out every class.
    pub class: Option<ClassId>,
    pub reason: Reason,
    pub symbol: SymbolId,
}

impl Program {
    pub fn new(pointer_size: u32) -> Self {
        Self { pointer_size, largest_page: 1 << 12, ..Self::default() }
    }

    pub fn find_class(&self, name: &ClassName) -> Option<ClassId> {
        self.class_ids.get(name).copied()
    }

    pub fn symbols_by_name(&self) -> FxHashMap<&str, SymbolId> {
        self.symbols.iter_enumerated().map(|(id, it)| (&*it.name, id)).collect()
    }

    pub fn add_class(&mut self, name: &ClassName) -> ClassId {
        self.find_class(name).unwrap_or_else(|| {
            let id = self.classes.push(KnownClass { name: name.clone(), ..KnownClass::default() });
            self.class_ids.insert(name.clone(), id);
            id
        })
    }

    pub fn doubt(&mut self, class: Option<ClassId>, reason: Reason, symbol: SymbolId) {
        self.doubts.push(Doubt { class, reason, symbol });
    }

    /// Notes that `units` describe a class so.
    pub fn define(&mut self, facts: &Class, units: impl IntoIterator<Item = UnitId>) -> ClassId {
        let class = self.add_class(&facts.name);
        let known = self.classes[class].definitions.iter().position(|it| it.facts == *facts);
        let at = known.unwrap_or_else(|| {
            let bases = facts.bases.iter().map(|base| self.add_class(&base.name)).collect();
            let definitions = &mut self.classes[class].definitions;
            definitions.push(Definition { facts: facts.clone(), bases, units: Vec::new() });
            definitions.len() - 1
        });
        self.classes[class].definitions[at].units.extend(units);
        class
    }

    pub fn add_table(&mut self, symbol: SymbolId, class: ClassId, construction: bool) -> TableId {
        self.tables.push(Table { symbol, class, construction, parts: Vec::new() })
    }

    /// `None` if the part names a table or a class that is not here.
    pub fn try_add_part(&mut self, part: Part) -> Option<PartId> {
        let known = part.classes.iter().all(|&it| it < self.classes.next_idx());
        (known && part.table < self.tables.next_idx()).then(|| self.add_part(part))
    }

    /// Whether every id in it stands for something, as those from a damaged file may not.
    pub fn is_consistent(&self) -> bool {
        let symbols = itertools::chain!(
            self.symbols.iter().flat_map(|it| it.refers_to.iter().copied()),
            self.tables.iter().map(|it| it.symbol),
            self.parts.iter().flat_map(|it| it.slots.iter().flatten().copied().chain(it.type_info)),
            self.type_infos.iter().flat_map(|(&id, it)| it.bases.iter().chain([id, it.name])),
            self.reads.iter().map(|it| it.symbol),
            self.doubts.iter().map(|it| it.symbol),
            self.references.iter().map(|it| it.table),
            self.vtts.iter().flat_map(|it| it
                .entries
                .iter()
                .map(|(table, _)| *table)
                .chain([it.symbol])),
        );
        let mut classes = Vec::from_iter(self.tables.iter().map(|it| it.class));
        classes.extend(self.doubts.iter().filter_map(|it| it.class));
        self.reads.iter().for_each(|it| _ = it.marker.map(|&class| classes.push(class)));
        let units = self.classes.iter().flat_map(|it| &it.definitions).flat_map(|it| &it.units);
        matches!(self.pointer_size, 4 | 8)
            && self.largest_page.is_power_of_two()
            && symbols.max() < Some(self.symbols.next_idx())
            && classes.into_iter().max() < Some(self.classes.next_idx())
            && units.max() < Some(&self.units.next_idx())
    }

    pub fn add_part(&mut self, part: Part) -> PartId {
        let id = self.parts.next_idx();
        for &class in &part.classes {
            self.classes[class].reach.push(id);
        }
        self.tables[part.table].parts.push(id);
        self.parts.push(part)
    }

    /// A file that sees only a declaration describes a class too; this prefers a real definition.
    pub fn definition(&self, class: ClassId) -> Option<&Definition> {
        let definitions = &self.classes[class].definitions;
        let complete = |it: &&Definition| it.facts.dynamic || !it.bases.is_empty();
        definitions.iter().find(complete).or(definitions.first())
    }

    /// A class's file as it was compiled, and where that is now.
    pub fn paths_of<'a>(&'a self, definition: &'a Definition) -> impl Iterator<Item = String> {
        let file = &definition.facts.file;
        let moved = definition.units.iter().filter_map(|&it| self.units[it].relocate(file));
        std::iter::once(file.clone()).chain(moved)
    }

    pub fn facts(&self, class: ClassId) -> Option<&Class> {
        self.definition(class).map(|it| &it.facts)
    }

    /// As a C++ programmer would write it. A template's arguments can be too long for that.
    pub fn class_name(&self, class: ClassId, demangle: crate::Demangle) -> String {
        let name = &self.classes[class].name;
        let text = name.display(demangle);
        match self.facts(class).filter(|it| text == name.mangled() && !it.identifiers.is_empty()) {
            Some(facts) if text.contains('I') => {
                let scopes: Vec<&str> =
                    facts.identifiers.iter().rev().map(String::as_str).collect();
                format!("{}<...{:08x}>", scopes.join("::"), crate::digest([text.as_bytes()]) >> 32)
            }
            _ => text,
        }
    }

    /// The class, and all its direct and indirect bases.
    pub fn with_bases(&self, class: ClassId) -> FxHashSet<ClassId> {
        let (mut found, mut pending) = (FxHashSet::from_iter([class]), vec![class]);
        while let Some(next) = pending.pop() {
            pending.extend(self.bases(next).filter(|&it| found.insert(it)));
        }
        found
    }

    pub fn tables_by_symbol(&self) -> FxHashMap<SymbolId, TableId> {
        self.tables.iter_enumerated().map(|(id, it)| (it.symbol, id)).collect()
    }

    /// The references that the link can change only with the plugin in ThinLTO's backends.
    pub fn held_references(&self) -> impl Iterator<Item = &Reference> {
        self.references.iter().filter(|it| it.kind == ReferenceKind::Held)
    }

    /// The direct bases that any source file gives `class`.
    pub fn bases(&self, class: ClassId) -> impl Iterator<Item = ClassId> {
        self.classes[class].definitions.iter().flat_map(|it| it.bases.iter().copied())
    }

    pub fn is_dynamic(&self, class: ClassId) -> bool {
        self.definition(class).is_none_or(|it| it.facts.dynamic)
    }

    pub fn has_debug_types(&self) -> bool {
        self.units.iter().any(|it| it.debug_types)
    }

    /// The byte offset of each of a table's address points in the standard layout.
    pub fn standard_points(&self, table: TableId) -> Vec<i64> {
        let mut end = 0;
        let words = self.tables[table].parts.iter().map(|&id| {
            let point = end + self.parts[id].offsets.len() + 2;
            end = point + self.parts[id].slots.len();
            i64::try_from(point).expect("it is in memory")
        });
        words.map(|it| it * i64::from(self.pointer_size)).collect()
    }

    pub fn standard_point(&self, part: PartId) -> i64 {
        let table = self.parts[part].table;
        let index = self.tables[table].parts.iter().position(|&it| it == part);
        self.standard_points(table)[index.expect("a part is in its table")]
    }

    /// The part that has its address point, or else an offset of a virtual base, at `offset`.
    pub fn part_at(&self, table: TableId, offset: i64) -> Option<PartId> {
        let mut parts = self.tables[table].parts.iter().zip(self.standard_points(table));
        let (&part, point) = parts.find(|(_, point)| offset <= *point)?;
        let is_offset = self.parts[part].offset_at(offset - point, self.pointer_size).is_some();
        (offset == point || is_offset).then_some(part)
    }

    /// Every recorded use, with its class and source file.
    pub fn uses(&self) -> impl Iterator<Item = (ClassId, &crate::facts::UseKind, &Unit)> {
        self.units.iter().flat_map(move |unit| {
            let uses = unit.uses.iter();
            uses.filter_map(move |it| Some((self.find_class(&it.class)?, &it.kind, unit)))
        })
    }
}
