//! The proof as it would stand if every other module were built to agree with this one.
//!
//! Exporting a class, or importing it, is then no reason against it. Whether the other modules do
//! agree is for `relvt product` to find out, which also judges the link's shared libraries and
//! stock objects.

use super::{
    Causes, Hierarchy, Proof, Surroundings, classes_in_play, inside, join, member_pointers, outside,
};
use crate::decide::Link;
use crate::evidence::{Backends, Evidence, InputKind};
use crate::facts::{ClassName, UseKind};
use crate::program::{ClassId, Linkage, Program, ReferenceKind, SymbolId};
use crate::regime::{Claims, Regime};
use crate::verdict::Reason;
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// A shared table holds twice offset-to-top in 32 bits.
const LARGEST_OBJECT: u64 = 1 << 30;

/// Every hierarchy that the module makes, calls or names, with or without a table of its own.
pub fn within_product(link: Link, claims: &Claims, alone: &Proof) -> Vec<Hierarchy> {
    let program = link.program;
    let objects = link.evidence.inputs.iter().filter(|it| it.kind != InputKind::SharedLibrary);
    let evidence =
        Evidence { inputs: objects.cloned().collect(), ..link.evidence.without_inputs() };
    let link = Link { evidence: &evidence, ..link };

    let mut causes = Causes { is_in_product: true, ..Causes::new(program) };
    inside::find(link, claims, &mut causes);
    let named_members = outside::find(link, claims, &Surroundings::default(), &mut causes);
    member_pointers::find(program, &named_members, &mut causes);
    causes.add_faults(&alone.faults);
    let owners = owners(program);
    find_unshareable(link, &owners, &mut causes);

    let used = program.uses().filter(|(_, kind, _)| !matches!(kind, UseKind::Crosses { .. }));
    let used = used
        .map(|(class, ..)| class)
        .chain(owners.values().copied())
        .chain(claims.with(Regime::Mapped));
    let in_play = classes_in_play(program, &causes, used.filter(|&it| program.is_dynamic(it)));
    let mut hierarchies =
        join(program, &in_play, program.classes.indices().filter(|&it| in_play[it]));
    for hierarchy in &mut hierarchies {
        let found = hierarchy.classes.iter().flat_map(|&it| causes.of(it));
        hierarchy.causes = found.sorted_by_key(|it| it.reason).collect();
    }
    hierarchies
}

/// The class of each vtable, VTT and type_info that has its name in the symbol.
fn owners(program: &Program) -> FxHashMap<SymbolId, ClassId> {
    let named = program.symbols.iter_enumerated().filter_map(|(id, it)| {
        let mangled =
            ["_ZTV", "_ZTT", "_ZTI"].iter().find_map(|prefix| it.name.strip_prefix(prefix))?;
        Some((id, program.find_class(&ClassName::external(mangled))?))
    });
    named.chain(program.tables.iter().map(|it| (it.symbol, it.class))).collect()
}

/// What the shared layout cannot serve, though the private one could.
fn find_unshareable(link: Link, owners: &FxHashMap<SymbolId, ClassId>, causes: &mut Causes) {
    let Link { program, evidence, .. } = link;
    let is_imported = |it: SymbolId| program.symbols[it].linkage == Linkage::Outside;
    // An object of format 1 does not say which address points it uses. And only the plugin can lead a
    // constant to another module's table.
    let references = program.references.iter().filter(|it| {
        it.offset.is_none()
            || (it.kind == ReferenceKind::Held
                && is_imported(it.table)
                && evidence.backends == Backends::Elsewhere)
    });
    let vtts = program.vtts.iter().filter(|it| {
        (it.has_other_uses && is_imported(it.symbol))
            || it.entries.iter().any(|&(table, _)| is_imported(table))
    });
    for symbol in references.map(|it| it.table).chain(vtts.map(|it| it.symbol)) {
        if let Some(&class) = owners.get(&symbol) {
            causes.add(class, Reason::NotUnderstood, None, Some(&program.symbols[symbol].name));
        }
    }
    for table in &program.tables {
        let is_far =
            table.parts.iter().any(|&it| program.parts[it].top.unsigned_abs() >= LARGEST_OBJECT);
        if is_far {
            causes.add(
                table.class,
                Reason::TooLarge,
                None,
                Some(&program.symbols[table.symbol].name),
            );
        }
    }
}
