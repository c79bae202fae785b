//! Causes that the LTO unit shows by itself.

use super::Causes;
use crate::decide::Link;
use crate::facts::{UseKind, Visibility};
use crate::marker::Marker;
use crate::program::{ClassId, Linkage, Program, Reference, ReferenceKind, Symbol, TableId};
use crate::regime::{Claims, Regime};
use crate::subobjects::Subobjects;
use crate::verdict::Reason;
use itertools::Itertools;
use rustc_hash::FxHashSet;

pub(super) fn find(link: Link, claims: &Claims, causes: &mut Causes) {
    let Link { program, evidence, options, demangle, .. } = link;
    for (id, class) in program.classes.iter_enumerated() {
        if class.definitions.is_empty() {
            causes.add(id, Reason::MissingFacts, None, None);
        }
        for definition in &class.definitions {
            let facts = &definition.facts;
            let file = Some(facts.file.as_str());
            if facts.runtime && facts.dynamic {
                causes.add(id, Reason::Runtime, file, None);
            }
            if facts.lto_public {
                causes.add(id, Reason::LtoPublic, file, None);
            }
            // Two objects made from one source file can give their internal classes one name.
            let shared = definition.units.len() > 1 || class.definitions.len() > 1;
            if facts.visibility == Visibility::Internal && shared {
                causes.add(id, Reason::NotUnderstood, file, None);
            }
        }
        if !options.keep.is_empty() && options.keep.match_class(&program.class_name(id, demangle)) {
            causes.add(id, Reason::KeepList, None, None);
        }
    }
    for (class, kind, _) in program.uses() {
        match kind {
            // Shared tables have every slot at its standard index, so one serves for another. The
            // summary ties the two hierarchies, so that they get one layout.
            UseKind::RawAccess { other: Some(other), .. }
                if causes.is_in_product
                    && program.find_class(other).is_some_and(|it| program.is_dynamic(it)) => {}
            UseKind::RawAccess { place, .. } => {
                causes.add(class, Reason::RawAccess, Some(place), None)
            }
            UseKind::UnknownRead { place } => {
                causes.add(class, Reason::UnknownRead, Some(place), None)
            }
            _ => {}
        }
    }
    find_twins(program, causes);
    for class in claims.with(Regime::Resilient) {
        causes.add(class, Reason::Resilient, None, None);
    }
    // A table that another module defines, or that this one exports, can be a shared one.
    let is_in_product = causes.is_in_product;
    let objects = evidence.inputs.iter().filter(|_| is_in_product).flat_map(|it| &it.symbols);
    let in_objects: FxHashSet<&str> = objects.filter(|it| it.defined).map(|it| &*it.name).collect();
    let is_shareable = |symbol: &Symbol| match symbol.linkage {
        Linkage::Outside => is_in_product && !in_objects.contains(&*symbol.name),
        // Such a list would not have the new name of the table.
        Linkage::Exported => is_in_product && !evidence.exports_by_name,
        Linkage::Local | Linkage::Hidden => false,
    };
    for doubt in &program.doubts {
        let symbol = &program.symbols[doubt.symbol];
        let is_import = doubt.reason == Reason::VtableOutside && symbol.linkage == Linkage::Outside;
        if let Some(class) = doubt.class.filter(|_| !(is_import && is_shareable(symbol))) {
            causes.add(class, doubt.reason, None, Some(&symbol.name));
        }
    }
    let tables = program.tables_by_symbol();
    for reference in &program.references {
        if let Some(&table) =
            tables.get(&reference.table).filter(|&&it| !is_known(program, it, reference))
        {
            let symbol = &program.symbols[reference.table].name;
            causes.add(program.tables[table].class, Reason::NotUnderstood, None, Some(symbol));
        }
    }
    for (id, table) in program.tables.iter_enumerated() {
        let symbol = &program.symbols[table.symbol];
        let is_own = symbol.linkage == Linkage::Local || claims.unexported.contains(&table.symbol);
        if !(is_own || (symbol.linkage == Linkage::Exported && is_shareable(symbol))) {
            causes.add(table.class, Reason::Exported, None, Some(&symbol.name));
        }
        if let Some(reason) = misfit(program, id) {
            causes.add(table.class, reason, None, Some(&symbol.name));
        }
        let type_infos = table.parts.iter().filter_map(|&part| program.parts[part].type_info);
        for type_info in type_infos.map(|it| &program.symbols[it]).filter(|it| !is_shareable(it)) {
            if type_info.linkage == Linkage::Outside {
                causes.add(table.class, Reason::VtableOutside, None, Some(&type_info.name));
            } else if !type_info.binds_locally {
                causes.add(table.class, Reason::Exported, None, Some(&type_info.name));
            }
        }
    }
}

/// Whether a reference is to a byte that a converted table has too.
fn is_known(program: &Program, table: TableId, reference: &Reference) -> bool {
    let Some(offset) = reference.offset else { return true };
    match reference.kind {
        ReferenceKind::Point | ReferenceKind::Held => {
            program.standard_points(table).contains(&offset)
        }
        ReferenceKind::Load => {
            let mut parts = program.tables[table].parts.iter().zip(program.standard_points(table));
            parts.any(|(&it, point)| {
                program.parts[it].offset_at(offset - point, program.pointer_size).is_some()
            })
        }
    }
}

/// Each file has its own name for an internal class of a header or of a module's interface. Yet an
/// object that one file makes can reach another: a module can return a local class, and an inline
/// function can use an anonymous namespace. So a read of one twin may meet the table of the other.
fn find_twins(program: &Program, causes: &mut Causes) {
    let made = program.classes.indices().filter_map(|id| {
        let it = program.definition(id)?;
        let has_objects = !it.facts.dynamic || !program.classes[id].reach.is_empty();
        (it.facts.name.is_internal() && it.facts.in_header && has_objects).then_some((id, it))
    });
    let made = made.collect_vec();
    // The class that code asks for, and the one whose table it reads to do so.
    let reads = program.reads.iter().flat_map(|read| match read.marker {
        Marker::Slot(class, _) => vec![(class, class)],
        Marker::Cast { from, to } => vec![(from, from), (to, from)],
        Marker::Member | Marker::TypeInfo | Marker::Top => vec![],
    });
    let reads = reads.chain(program.uses().map(|(class, ..)| (class, class)));
    let is_internal = |it: &(ClassId, ClassId)| program.classes[it.0].name.is_internal();
    for (asked, read) in reads.filter(is_internal).unique() {
        let own = program.definition(asked);
        if own.is_some_and(|it| !it.facts.in_header) {
            continue;
        }
        // Twins can differ in the numbers that mangling gives to local and unnamed types.
        let mangled = program.classes[asked].name.mangled();
        let is_spelled = |it: &String| mangled.contains(&format!("{}{it}", it.len()));
        for &(id, twin) in made.iter().filter(|it| own.is_none_or(|own| own.units != it.1.units)) {
            if twin.facts.identifiers.iter().chain(&twin.facts.argument_identifiers).all(is_spelled)
            {
                causes.add(id, Reason::NotUnderstood, Some(&twin.facts.file), None);
                causes.add(read, Reason::NotUnderstood, Some(&twin.facts.file), None);
            }
        }
    }
}

/// Holds the front end's picture of the object against Clang's `!type` metadata. Planning relies on
/// their agreeing, and on every offset fitting in a table's 32 bits.
fn misfit(program: &Program, table: TableId) -> Option<Reason> {
    let Some(subobjects) = Subobjects::of(program, table) else {
        return Some(Reason::NotUnderstood);
    };
    let dynamic = subobjects.0.iter().filter(|it| program.is_dynamic(it.class));
    let expected = dynamic.map(|it| (it.offset, it.class)).into_group_map();
    let fits = program.tables[table].parts.iter().map(|&it| &program.parts[it]).all(|part| {
        let here = expected.get(&-part.top).map_or(&[][..], Vec::as_slice);
        let listed: FxHashSet<_> = part.classes.iter().collect();
        here.len() == part.classes.len() && here.iter().all(|class| listed.contains(class))
    });
    let offsets = || subobjects.0.iter().map(|it| it.offset);
    if !fits {
        Some(Reason::NotUnderstood)
    } else if offsets().max()? - offsets().min()? > i64::from(i32::MAX) {
        Some(Reason::TooLarge)
    } else {
        None
    }
}
