//! Under ThinLTO each object carries its own share of the [`Program`], and the link merges them.

use crate::marker::Marker;
use crate::options::Options;
use crate::program::{ClassId, Doubt, Linkage, Part, Program, Read, Symbol, SymbolId, TypeInfo};
use crate::verdict::Reason;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// The constant that holds an object's fragment.
pub const SYMBOL: &str = "relvt.fragment";

/// Starts the name of a symbol that each object defines. The digest of its fragment follows.
pub const TAG: &str = "relvt.fragment.";

/// The address points that a VTT lists: each a table's symbol and a byte offset.
pub type Vtt = Vec<(String, i64)>;

#[derive(Debug)]
pub struct Fragment {
    /// A symbol's linkage is that within the object. It is a root only for a reason of its own.
    pub program: Program,
    /// The processor features that all its functions have.
    pub features: Option<String>,
    /// By the names that [`crate::marker::VttPiece`] uses.
    pub vtts: Vec<(String, Vtt)>,
}

/// What lld made of a symbol that some bitcode file defines or uses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resolution {
    /// The digest of the fragment whose definition counts.
    pub fragment: Option<u64>,
    /// The definition that counts is in bitcode.
    pub in_bitcode: bool,
    pub binds_locally: bool,
    /// It is exported, or used by something other than marked code.
    pub seen_outside: bool,
    /// By `--wrap`, `--defsym` or a linker script.
    pub redefined: bool,
}

pub type Resolutions = FxHashMap<String, Resolution>;

/// Joins the programs of a link's fragments, without what nothing refers to. Each comes with its
/// digest, except that of the code for full LTO.
///
/// A symbol refers to all that any copy of it does, because each backend may inline its own copy.
pub fn merge(
    pieces: Vec<(Option<u64>, Program)>,
    resolutions: &Resolutions,
    options: &Options,
) -> Program {
    let (digests, mut pieces): (Vec<_>, Vec<_>) = pieces.into_iter().unzip();
    let (symbols, ids) = merge_symbols(&mut pieces, resolutions);
    let (symbols, kept) = without_dead(symbols, options);
    let mut whole = Program::new(pieces.first().map_or(8, |it| it.pointer_size));
    (whole.fixed_points, whole.symbols) = (true, symbols);

    let (mut tables, mut reads) = (FxHashSet::default(), FxHashMap::default());
    for (piece, ids, digest) in itertools::izip!(pieces, ids, digests) {
        let symbol = |id: SymbolId| kept[ids[id]];
        let classes: IndexVec<ClassId, ClassId> =
            piece.classes.iter().map(|it| whole.add_class(&it.name)).collect();
        let first_unit = whole.units.len();
        whole.units.extend(piece.units);
        for definition in piece.classes.into_iter().flat_map(|it| it.definitions) {
            whole.define(&definition.facts, definition.units.iter().map(|&it| it + first_unit));
        }
        for (&id, TypeInfo { name, bases }) in &piece.type_infos {
            let copy = || {
                let id = symbol(id)?;
                let resolution = resolutions.get(&whole.symbols[id].name);
                resolution.is_none_or(|it| it.fragment == digest).then_some(())?;
                Some((id, TypeInfo { name: symbol(*name)?, bases: bases.try_map(symbol)? }))
            };
            whole.type_infos.extend(copy());
        }
        for table in &piece.tables {
            let Some(id) = symbol(table.symbol) else { continue };
            let class = classes[table.class];
            // Copies can differ, as when only some files have RTTI.
            let Symbol { name, linkage, .. } = &whole.symbols[id];
            let prevails = resolutions.get(name).is_none_or(|it| it.fragment == digest);
            if *linkage == Linkage::Outside || !prevails {
                whole.doubts.push(Doubt {
                    class: Some(class),
                    reason: Reason::VtableOutside,
                    symbol: id,
                });
            } else if tables.insert(id) {
                let new = whole.add_table(id, class, table.construction);
                for part in table.parts.iter().map(|&it| &piece.parts[it]) {
                    whole.add_part(Part {
                        table: new,
                        classes: part.classes.iter().map(|&it| classes[it]).collect(),
                        offsets: part.offsets.clone(),
                        top: part.top,
                        type_info: part.type_info.and_then(symbol),
                        slots: part.slots.iter().map(|it| it.and_then(symbol)).collect(),
                        referenced: true,
                    });
                }
            }
        }
        for Read { symbol: marker_symbol, marker, sites } in piece.reads {
            let Some(symbol) = symbol(marker_symbol) else { continue };
            let at = *reads.entry(symbol).or_insert(whole.reads.len());
            if at == whole.reads.len() {
                whole.reads.push(Read { symbol, marker: marker.map(|&it| classes[it]), sites: 0 });
            }
            whole.reads[at].sites += sites;
        }
        for doubt in piece.doubts {
            let class = doubt.class.map(|it| classes[it]);
            whole.doubts.extend(symbol(doubt.symbol).map(|symbol| Doubt {
                class,
                symbol,
                ..doubt
            }));
        }
    }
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
    whole
}

type Symbols = IndexVec<SymbolId, Symbol>;

/// Also returns, for each piece, the new id of each of its symbols.
fn merge_symbols(
    pieces: &mut [Program],
    resolutions: &Resolutions,
) -> (Symbols, Vec<IndexVec<SymbolId, SymbolId>>) {
    let mut all = Symbols::new();
    let mut shared: FxHashMap<String, SymbolId> = FxHashMap::default();
    let mut ids = Vec::new();
    for piece in pieces {
        let own: IndexVec<SymbolId, SymbolId> = piece
            .symbols
            .iter()
            .map(|symbol| {
                let mut add = || {
                    all.push(Symbol {
                        name: symbol.name.clone(),
                        linkage: Linkage::Outside,
                        ..Symbol::default()
                    })
                };
                match (symbol.linkage, shared.get(&symbol.name)) {
                    (Linkage::Local, _) => add(),
                    (_, Some(&known)) => known,
                    (_, None) => *shared.entry(symbol.name.clone()).or_insert(add()),
                }
            })
            .collect();
        for (copy, &id) in std::mem::take(&mut piece.symbols).into_iter().zip(&own) {
            let symbol = &mut all[id];
            symbol.refers_to.extend(copy.refers_to.iter().map(|&it| own[it]));
            symbol.root |= copy.root;
            symbol.binds_locally |= copy.linkage == Linkage::Local;
            symbol.signature = symbol.signature.take().or(copy.signature);
            symbol.kind = symbol.kind.max(copy.kind);
            if symbol.linkage == Linkage::Outside || copy.linkage == Linkage::Hidden {
                symbol.linkage = copy.linkage;
            }
        }
        ids.push(own);
    }
    for (name, id) in shared {
        let (symbol, mut found) =
            (&mut all[id], resolutions.get(&name).copied().unwrap_or_default());
        // The plan will define it.
        found.in_bitcode |= Marker::parse(&name).is_some();
        symbol.refers_to = symbol.refers_to.iter().copied().sorted_unstable().dedup().collect();
        symbol.binds_locally = found.binds_locally;
        // Instrumentation adds calls of such names after the fragment is written.
        symbol.root |= (found.seen_outside || name.starts_with("__")) && found.in_bitcode;
        if !found.in_bitcode || found.redefined {
            symbol.linkage = Linkage::Outside;
        } else if !found.seen_outside && symbol.linkage != Linkage::Outside {
            (symbol.linkage, symbol.binds_locally) = (Linkage::Local, true);
        }
    }
    (all, ids)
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
    let mut numbers = (0..).map(SymbolId::from_usize);
    let kept: IndexVec<SymbolId, _> =
        live.iter().map(|&it| it.then(|| numbers.next()).flatten()).collect();
    let left = symbols.into_iter_enumerated().filter(|(id, _)| live[*id]).map(|(_, symbol)| {
        Symbol { refers_to: symbol.refers_to.iter().filter_map(|&it| kept[it]).collect(), ..symbol }
    });
    (left.collect(), kept)
}
