//! Defines the tables of shared classes, and leads the module to those that it imports.
//!
//! ```text
//!   -24 ...  virtual-base and vcall offsets, where the standard layout has them
//!    -8      offset-to-top; with 64-bit pointers, twice that plus 1
//!    -4      the distance to the class's record, plus 1
//!     0 ...  the distance to the function of each standard slot
//! ```
//!
//! A standard table has an aligned pointer just before its address point. Here an odd word starts
//! there, so a read of unknown class can tell the two apart in any module's table.
//!
//! A module that imports a table knows only the standard offset of each address point. So an
//! exported table keeps those offsets. It has another name, which no stock module asks for.

use super::records::Records;
use crate::decide::Link;
use crate::emit::{Address, Base, Contents, Emitter, Field, Placed, Scope};
use crate::evidence::{Backends, InputKind, Output};
use crate::facts::Visibility;
use crate::plan::split;
use crate::program::{Linkage, Symbol, SymbolId, TableId};
use crate::regime::Regime;
use crate::slot_map;
use crate::symbols;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) fn emit(emitter: &mut Emitter, records: &mut Records) {
    let (program, proof, plan) = (emitter.link.program, emitter.proof, emitter.plan);
    let held: FxHashSet<SymbolId> = program.held_references().map(|it| it.table).collect();
    // lld exports from an executable what one of its libraries has too.
    let evidence = emitter.link.evidence;
    let libraries = evidence.inputs.iter().filter(|it| it.kind == InputKind::SharedLibrary);
    let theirs =
        libraries.filter(|_| evidence.output == Output::Executable).flat_map(|it| &it.symbols);
    let theirs: FxHashSet<&str> = theirs.filter_map(|it| symbols::unshared(&it.name)).collect();

    for (id, table) in program.tables.iter_enumerated() {
        if proof.regime(table.class) == Regime::Shared && plan.live.symbols[table.symbol] {
            let symbol = &program.symbols[table.symbol];
            let is_visible =
                program.facts(table.class).is_some_and(|it| it.visibility == Visibility::Default);
            let is_wanted = symbol.linkage == Linkage::Exported
                || (is_visible && theirs.contains(&*symbol.name));
            let is_exported = is_wanted && !table.construction;
            define(emitter, records, id, is_exported, held.contains(&table.symbol));
        }
    }
    import(emitter);
    keep_libraries_needed(emitter);
}

/// Under `--as-needed`, a type_info that is gone may have been all that the module used of a library.
/// That must still load, so one pointer to one of its tables stays.
fn keep_libraries_needed(emitter: &mut Emitter) {
    let (Link { program, evidence, .. }, live) = (emitter.link, &emitter.plan.live.symbols);
    let imports =
        program.symbols.iter_enumerated().filter(|(_, it)| it.linkage == Linkage::Outside);
    let imports: FxHashMap<&str, bool> = imports.map(|(id, it)| (&*it.name, live[id])).collect();
    for library in evidence.inputs.iter().filter(|it| it.note.is_some()) {
        let defined = || library.symbols.iter().filter(|it| it.defined).map(|it| &*it.name);
        let is_used = defined().any(|it| !it.starts_with("_ZT") && imports.get(it) == Some(&true));
        let has_type_info = |table: &&str| {
            symbols::unshared(table)
                .is_some_and(|it| imports.contains_key(&*it.replacen("_ZTV", "_ZTI", 1)))
        };
        if let Some(table) = defined().find(has_type_info).filter(|_| !is_used) {
            let pointer =
                Contents::Fields(vec![Field::Pointer(Base::Import(table.to_owned()).into())]);
            emitter.add(&emitter.fresh_name("needed"), Scope::Output, emitter.word(), pointer);
        }
    }
}

/// `is_held` if a constant of a ThinLTO object points into it.
fn define(
    emitter: &mut Emitter,
    records: &mut Records,
    id: TableId,
    is_exported: bool,
    is_held: bool,
) {
    let is_anchored = is_exported || is_held;
    let (program, pointer_size) = (emitter.link.program, emitter.word());
    let (table, pointer_words, debug) =
        (&program.tables[id], pointer_size as usize / 4, program.has_debug_types());
    let standard = program.standard_points(id);
    // The symbols of the address points lie on these words, outside the table's own.
    let start = if debug { pointer_words } else { 0 };
    let (mut words, mut points, mut slots) = (vec![Field::Int32(0); start], Vec::new(), Vec::new());
    let (mut is_wide, is_thin) = (is_anchored, program.symbols[table.symbol].replaced_as.is_some());

    for (part, &standard) in table.parts.iter().map(|&it| &program.parts[it]).zip(&standard) {
        // A debugger reads offset-to-top where the standard layout has it.
        let numbers = part.offsets.iter().copied().chain([part.top, 0]);
        let mut prefix =
            numbers.flat_map(|it| split(it, pointer_size)).map(Field::Int32).collect_vec();
        let is_short = part.offsets.is_empty() && !debug;
        prefix.drain(..if is_short { prefix.len() - 2 } else { 0 });
        is_wide |= !is_short;
        let at = match is_anchored {
            true => start + usize::try_from(standard / 4).expect("it is in memory"),
            false => (words.len() + prefix.len()).next_multiple_of(if is_short {
                1
            } else {
                pointer_words
            }),
        };
        let point = u32::try_from(4 * at).expect("the tables are smaller than 4 GiB");
        words.resize(at - prefix.len(), Field::Int32(0));
        words.extend(prefix);
        words[at - 2] = Field::int32(if pointer_size == 8 { 2 * part.top + 1 } else { part.top });
        words[at - 1] = match part.type_info {
            Some(_) => {
                Field::Distance { from: point, to: records.of_table(emitter, table.class).plus(1) }
            }
            None => Field::Int32(1),
        };
        slots.resize(at, None);
        for target in &part.slots {
            slots.push(target.map(|_| point));
            words.push(target.map_or(Field::Int32(0), |it| Field::Distance {
                from: point,
                to: slot_target(emitter, it, is_thin),
            }));
        }
        points.push(point);
    }
    // Every address point lies inside its table.
    words.extend(
        (points.last().map(|&it| it as usize) == Some(4 * words.len())).then_some(Field::Int32(0)),
    );

    let (length, alignment) = (words.len(), if is_wide { pointer_size } else { 4 });
    let block = emitter.add_shared_block(words, alignment, slot_map::runs(slots.into_iter()));
    let symbol = &program.symbols[table.symbol];
    let exported_as = is_exported.then(|| symbols::shared(&symbol.name));
    // Another module's copy can stand in for a preemptible table, as in the stock link. Distributed
    // backends cannot lead a constant there, which only a cast to a final class would notice.
    let is_final = program.facts(table.class).is_some_and(|it| it.is_final);
    let is_fixed = is_held && !is_final && emitter.link.evidence.backends == Backends::Elsewhere;
    let chosen_by_loader = exported_as.clone().filter(|_| !symbol.binds_locally && !is_fixed);
    for (index, (point, standard)) in points.into_iter().zip(standard).enumerate() {
        let own = emitter.name_point(table.symbol, index, block, point);
        match &chosen_by_loader {
            Some(name) => emitter.move_point_to_import(table.symbol, standard, name, Some(own)),
            None => emitter.move_point(table.symbol, standard, own),
        }
    }
    emitter.place(Placed { block, table: id, words: start..length, exported_as });
}

/// Only the loader knows which function an imported or preemptible symbol means. And ThinLTO takes
/// any exported one for preemptible, if another module defines it.
fn slot_target(emitter: &mut Emitter, function: SymbolId, is_thin: bool) -> Address {
    let symbol = &emitter.link.program.symbols[function];
    let is_near = match symbol.linkage {
        Linkage::Local | Linkage::Hidden => symbol.binds_locally,
        Linkage::Exported => symbol.binds_locally && !is_thin,
        Linkage::Outside => false,
    };
    match is_near || symbol.is_trap() {
        true => emitter.slot_target(function),
        false => Base::Plt(function).into(),
    }
}

fn import(emitter: &mut Emitter) {
    let (program, proof) = (emitter.link.program, emitter.proof);
    let classes = proof.classes(Regime::Shared).map(|it| &program.classes[it].name);
    let names: FxHashSet<String> =
        classes.flat_map(|it| [it.symbol("_ZTV"), it.symbol("_ZTT")]).collect();
    let is_imported = |it: &Symbol| it.linkage == Linkage::Outside && names.contains(&it.name);
    for reference in program.references.iter().filter(|it| is_imported(&program.symbols[it.table]))
    {
        let name = symbols::shared(&program.symbols[reference.table].name);
        let offset = reference.offset.expect("the proof needs every offset");
        emitter.move_point_to_import(reference.table, offset, &name, None);
    }
    for vtt in program.vtts.iter().filter(|it| is_imported(&program.symbols[it.symbol])) {
        emitter.import_vtt(&vtt.name);
    }
    for (id, _) in program.symbols.iter_enumerated().filter(|(_, it)| is_imported(it)) {
        emitter.drop_symbol(id);
    }
}
