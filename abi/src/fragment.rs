//! Under ThinLTO each object carries its own share of the [`Program`], and the link merges them.
//!
//! The merge does what LLVM does to the modules of a full-LTO link: it picks one copy of each
//! symbol, finds those that nothing outside uses, and drops what nothing refers to.

use crate::marker::Marker;
use crate::options::Options;
use crate::program::{
    ClassId, Doubt, Linkage, Part, Program, Read, Reference, ReferenceKind, Symbol, SymbolId,
    TypeInfo, Vtt,
};
use crate::verdict::{Reason, Refusal};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Debug, Default)]
pub struct Fragment {
    /// A symbol's linkage is that within the object. It is a root only for a reason of its own.
    pub program: Program,
    /// The processor features that all its functions have.
    pub features: Option<String>,
    /// Each marker that says what form a call can take, and how many calls have it.
    pub call_sites: Vec<(String, u64)>,
}

/// What lld made of a symbol that some bitcode file defines or uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resolution {
    /// The digest of the fragment whose definition counts.
    pub fragment: Option<u64>,
    /// The definition that counts is in bitcode.
    pub in_bitcode: bool,
    pub binds_locally: bool,
    /// How many bitcode files have it.
    pub files: usize,
    /// It is exported, or used by something other than marked code.
    pub seen_outside: bool,
    /// An input that relvt did not compile has it, or an option asks for it by name.
    pub named_outside: bool,
    /// By `--wrap`, `--defsym` or a linker script.
    pub redefined: bool,
}

pub type Resolutions = FxHashMap<String, Resolution>;

/// One object's program.
pub struct Piece {
    /// That of its fragment. `None` for the code that full LTO compiles.
    pub digest: Option<u64>,
    pub program: Program,
}

/// A symbol refers to all that any copy of it does, because each backend may inline its own copy.
pub fn merge(
    mut pieces: Vec<Piece>,
    resolutions: &Resolutions,
    options: &Options,
) -> Result<Program, Refusal> {
    // lld allows this under `--allow-multiple-definition`. Stock, each copy has its own tables.
    let mut repeated = pieces.iter().duplicates_by(|it| it.digest).map(|it| &it.program);
    let is_opened = |it: &Symbol| it.linkage == Linkage::Local && it.replaced_as.is_some();
    if let Some(copy) = repeated.find(|it| it.symbols.iter().any(is_opened)) {
        return Err(linked_twice(&copy.units.iter().map(|it| &it.source).join(", ")));
    }
    let largest_page = pieces.iter().map(|it| it.program.largest_page).max();
    let (symbols, ids) = merge_symbols(&mut pieces, resolutions);
    let (symbols, kept) = without_dead(symbols, options);
    let mut whole = Program::new(pieces.first().map_or(8, |it| it.program.pointer_size));
    (whole.symbols, whole.largest_page) = (symbols, largest_page.unwrap_or(whole.largest_page));
    let (tables, reads, vtts) = Default::default();
    let mut merger = Merger { whole, resolutions, tables, reads, vtts };
    for (piece, ids) in pieces.into_iter().zip(ids) {
        merger.add(piece, &|id| kept[ids[id]]);
    }
    Ok(merger.finish())
}

pub(crate) fn linked_twice(what: &str) -> Refusal {
    Refusal(format!(
        "{what} is in this link twice, and under ThinLTO its internal classes would become one\n\
         >>> link it once, or compile it with -flto=full"
    ))
}

struct Merger<'a> {
    whole: Program,
    resolutions: &'a Resolutions,
    tables: FxHashSet<SymbolId>,
    /// Indices into those of `whole`.
    reads: FxHashMap<SymbolId, usize>,
    vtts: FxHashMap<SymbolId, usize>,
}

impl Merger<'_> {
    /// Copies can differ, as when only some files have RTTI. lld says which one counts.
    fn prevails(&self, id: SymbolId, digest: Option<u64>) -> bool {
        let symbol = &self.whole.symbols[id];
        symbol.linkage != Linkage::Outside
            && self.resolutions.get(&symbol.name).is_none_or(|it| it.fragment == digest)
    }

    /// `symbol` gives the new id of each of the piece's symbols that is live.
    fn add(
        &mut self,
        Piece { digest, program: piece }: Piece,
        symbol: &dyn Fn(SymbolId) -> Option<SymbolId>,
    ) {
        let classes: IndexVec<ClassId, ClassId> =
            piece.classes.iter().map(|it| self.whole.add_class(&it.name)).collect();
        let first_unit = self.whole.units.len();
        self.whole.units.extend(piece.units);
        for definition in piece.classes.iter().flat_map(|it| &it.definitions) {
            self.whole
                .define(&definition.facts, definition.units.iter().map(|&it| it + first_unit));
        }

        for table in &piece.tables {
            let (Some(id), class) = (symbol(table.symbol), classes[table.class]) else { continue };
            if !self.prevails(id, digest) {
                self.whole.doubts.push(Doubt {
                    class: Some(class),
                    reason: Reason::VtableOutside,
                    symbol: id,
                });
            } else if self.tables.insert(id) {
                let new = self.whole.add_table(id, class, table.construction);
                for part in table.parts.iter().map(|&it| &piece.parts[it]) {
                    self.whole.add_part(Part {
                        table: new,
                        classes: part.classes.iter().map(|&it| classes[it]).collect(),
                        offsets: part.offsets.clone(),
                        top: part.top,
                        type_info: part.type_info.and_then(symbol),
                        slots: part.slots.iter().map(|it| it.and_then(symbol)).collect(),
                    });
                }
            }
        }
        for (&id, TypeInfo { name, bases }) in &piece.type_infos {
            let id = symbol(id).filter(|&it| self.prevails(it, digest));
            let copy =
                || Some((id?, TypeInfo { name: symbol(*name)?, bases: bases.try_map(symbol)? }));
            self.whole.type_infos.extend(copy());
        }
        for Vtt { symbol: id, name, entries, has_other_uses } in piece.vtts {
            let Some(id) = symbol(id) else { continue };
            let (prevails, vtts) = (self.prevails(id, digest), &mut self.whole.vtts);
            let at = *self.vtts.entry(id).or_insert_with(|| {
                vtts.push(Vtt { symbol: id, name, entries: Vec::new(), has_other_uses });
                vtts.len() - 1
            });
            vtts[at].has_other_uses |= has_other_uses;
            let entries = entries.into_iter().map(|(table, offset)| Some((symbol(table)?, offset)));
            if prevails && vtts[at].entries.is_empty() {
                vtts[at].entries = entries.collect::<Option<_>>().unwrap_or_default();
            }
        }
        for Read { symbol: id, marker, sites } in piece.reads {
            let (Some(id), reads) = (symbol(id), &mut self.whole.reads) else { continue };
            let at = *self.reads.entry(id).or_insert_with(|| {
                reads.push(Read { symbol: id, marker: marker.map(|&it| classes[it]), sites: 0 });
                reads.len() - 1
            });
            reads[at].sites += sites;
        }
        let references = piece.references.into_iter();
        self.whole
            .references
            .extend(references.filter_map(|it| Some(Reference { table: symbol(it.table)?, ..it })));
        self.whole.doubts.extend(piece.doubts.into_iter().filter_map(|it| {
            Some(Doubt { class: it.class.map(|it| classes[it]), symbol: symbol(it.symbol)?, ..it })
        }));
    }

    fn finish(self) -> Program {
        let Self { mut whole, tables, reads, .. } = self;
        // A file cannot know that a table, a VTT or a marker that it shares is the link's own.
        let symbols = &whole.symbols;
        whole.doubts.retain(|Doubt { reason, symbol, .. }| match reason {
            Reason::VtableOutside if symbols[*symbol].name.starts_with("_ZTT") => {
                symbols[*symbol].linkage == Linkage::Outside
            }
            Reason::VtableOutside => !tables.contains(symbol),
            Reason::NamedOutside if reads.contains_key(symbol) => {
                symbols[*symbol].linkage != Linkage::Local
            }
            _ => true,
        });
        // A VTT that the plan cannot replace is a constant like any other.
        let fixed = whole.vtts.iter().filter(|it| symbols[it.symbol].replaced_as.is_none());
        let held = fixed.flat_map(|it| &it.entries).map(|&(table, offset)| Reference {
            table,
            offset: Some(offset),
            kind: ReferenceKind::Held,
        });
        whole.references = whole.references.iter().cloned().chain(held).unique().collect();

        whole
    }
}

type Symbols = IndexVec<SymbolId, Symbol>;

/// Also returns, for each piece, the new id of each of its symbols.
fn merge_symbols(
    pieces: &mut [Piece],
    resolutions: &Resolutions,
) -> (Symbols, Vec<IndexVec<SymbolId, SymbolId>>) {
    let mut all = Symbols::new();
    let mut shared: FxHashMap<String, SymbolId> = FxHashMap::default();
    // The plan can replace a symbol only if it can replace every definition of it.
    let mut fixed = FxHashSet::default();
    let mut ids = Vec::new();
    for Piece { program: piece, .. } in pieces {
        let own = piece.symbols.iter().map(|symbol| {
            let blank = || Symbol {
                name: symbol.name.clone(),
                linkage: Linkage::Outside,
                omittable: true,
                can_wait: true,
                ..Symbol::default()
            };
            match (symbol.linkage, shared.get(&symbol.name)) {
                (Linkage::Local, _) => all.push(blank()),
                (_, Some(&known)) => known,
                (_, None) => *shared.entry(symbol.name.clone()).or_insert(all.push(blank())),
            }
        });
        let own: IndexVec<SymbolId, SymbolId> = own.collect();
        for (copy, &id) in std::mem::take(&mut piece.symbols).into_iter().zip(&own) {
            let symbol = &mut all[id];
            symbol.omittable &= copy.linkage != Linkage::Local;
            symbol.refers_to.extend(copy.refers_to.iter().map(|&it| own[it]));
            symbol.root |= copy.root;
            symbol.can_wait &= copy.can_wait;
            symbol.binds_locally |= copy.linkage == Linkage::Local;
            symbol.signature = symbol.signature.take().or(copy.signature);
            symbol.kind = symbol.kind.max(copy.kind);
            symbol.is_small |= copy.is_small;
            if copy.linkage != Linkage::Outside {
                symbol.omittable &= copy.omittable;
                fixed.extend(copy.replaced_as.is_none().then_some(id));
                symbol.replaced_as = copy.replaced_as.filter(|_| !fixed.contains(&id));
            }
            if symbol.linkage == Linkage::Outside || copy.linkage == Linkage::Hidden {
                symbol.linkage = copy.linkage;
            }
        }
        ids.push(own);
    }
    for (name, id) in shared {
        resolve(&mut all[id], resolutions.get(&name).copied().unwrap_or_default());
    }
    (all, ids)
}

fn resolve(symbol: &mut Symbol, mut found: Resolution) {
    // The plan will define it.
    found.in_bitcode |= Marker::parse(&symbol.name).is_some();
    // lld exports it only because it was made replaceable. The plan will hide it again.
    symbol.omittable &=
        symbol.linkage == Linkage::Exported && found.seen_outside && !found.named_outside;
    found.seen_outside &= !symbol.omittable;

    symbol.refers_to.sort_unstable();
    symbol.refers_to.dedup();
    symbol.binds_locally = found.binds_locally;
    // Instrumentation adds calls of such names after the fragment is written.
    symbol.root |= (found.seen_outside || symbol.name.starts_with("__")) && found.in_bitcode;
    if !found.in_bitcode || found.redefined {
        (symbol.linkage, symbol.replaced_as) = (Linkage::Outside, None);
    } else if !found.seen_outside && symbol.linkage != Linkage::Outside {
        (symbol.linkage, symbol.binds_locally) = (Linkage::Local, true);
    }
}

/// Dead code must not veto a live hierarchy. Also returns the new id of each symbol that is left.
fn without_dead(
    symbols: Symbols,
    options: &Options,
) -> (Symbols, IndexVec<SymbolId, Option<SymbolId>>) {
    let mut live = index_vec![false; symbols.len()];
    let stays =
        |it: &Symbol| it.root || (options.keeps_unused(&it.name) && it.linkage != Linkage::Outside);
    let mut pending = symbols.indices().filter(|&it| stays(&symbols[it])).collect_vec();
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut live[id], true) {
            pending.extend(&symbols[id].refers_to);
        }
    }
    // lld would export one that is dead and omittable, and with it all that it refers to.
    let is_left = |id: SymbolId| live[id] || symbols[id].omittable;
    let mut numbers = (0..).map(SymbolId::from_usize);
    let kept: IndexVec<SymbolId, _> =
        symbols.indices().map(|it| is_left(it).then(|| numbers.next()).flatten()).collect();
    let left =
        symbols.into_iter_enumerated().filter(|(id, _)| kept[*id].is_some()).map(|(_, symbol)| {
            Symbol {
                refers_to: symbol.refers_to.iter().filter_map(|&it| kept[it]).collect(),
                ..symbol
            }
        });
    let left = left.collect();
    (left, kept.into_iter().zip(live).map(|(id, is_live)| id.filter(|_| is_live)).collect())
}
