//! Writes a link's [`Summary`].

use super::summary::{Cause, Class, Hierarchy, Summary, Tie, VERSION};
use super::type_infos;
use crate::decide::Link;
use crate::evidence::InputKind;
use crate::facts::UseKind;
use crate::marker::Marker;
use crate::program::{ClassId, Linkage, SymbolId};
use crate::prove::{self, Proof};
use crate::regime::Regime;
use crate::verdict::{Reason, Witness};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// The reasons by which a link, taken alone, sees that a class is not for it alone. A cast
/// to an unrelated class counts too, since it needs the shared layout just as another module does.
pub(super) const EXPOSING: [Reason; 7] = [
    Reason::RawAccess,
    Reason::VtableOutside,
    Reason::VirtualOutside,
    Reason::Exported,
    Reason::NamedOutside,
    Reason::MemberPointerEscapes,
    Reason::InInterface,
];

/// Its hierarchies and their classes are parallel to `hierarchies`.
pub(super) fn summary(link: Link, proof: &Proof, hierarchies: &[prove::Hierarchy]) -> Summary {
    let Link { program, evidence, .. } = link;
    let symbols = program.symbols_by_name();
    let casts = program.reads.iter().filter_map(|it| match it.marker {
        Marker::Cast { from, to } => Some((from, to)),
        _ => None,
    });
    let members = hierarchies.iter().zip(0..);
    let members = members.flat_map(|(it, at)| it.classes.iter().map(move |&class| (class, at)));
    let describer = Describer {
        link,
        proof,
        loads_modules: prove::LOADERS.iter().any(|it| symbols.contains_key(it)),
        symbols,
        named: type_infos::named_by_code(program),
        hierarchy_of: members.collect(),
        casts: casts.into_group_map().into_iter().collect(),
        uses: program
            .uses()
            .map(|(class, kind, _)| (class, kind))
            .into_group_map()
            .into_iter()
            .collect(),
    };
    let libraries = evidence.inputs.iter().filter(|it| it.kind == InputKind::SharedLibrary);
    Summary {
        version: VERSION,
        module: evidence.module.clone(),
        is_closed: false,
        calls_member_pointers: program.reads.iter().any(|it| it.marker == Marker::Member),
        libraries: libraries.map(|it| it.module.clone()).sorted().dedup().collect(),
        foreign: proof.surroundings.foreign.iter().map(|(_, name)| name.clone()).collect(),
        hierarchies: hierarchies.iter().map(|it| describer.hierarchy(it)).collect(),
    }
}

struct Describer<'a> {
    link: Link<'a>,
    proof: &'a Proof,
    loads_modules: bool,
    symbols: FxHashMap<&'a str, SymbolId>,
    named: FxHashSet<ClassId>,
    hierarchy_of: FxHashMap<ClassId, usize>,
    casts: FxHashMap<ClassId, Vec<ClassId>>,
    uses: FxHashMap<ClassId, Vec<&'a UseKind>>,
}

impl Describer<'_> {
    fn hierarchy(&self, hierarchy: &prove::Hierarchy) -> Hierarchy {
        let Link { program, demangle, .. } = self.link;
        let index: FxHashMap<ClassId, usize> = hierarchy.classes.iter().copied().zip(0..).collect();
        let causes = hierarchy.causes.iter().unique_by(|it| it.reason).map(|it| Cause {
            reason: it.reason,
            class: index[&it.class],
            // A contract is the same in every checkout, so it has no directories.
            witness: Witness {
                file: it.witness.file.as_deref().map(|it| file_name(it).to_owned()),
                symbol: it.witness.symbol.as_deref().map(demangle),
            },
        });
        let tables = || hierarchy.tables.iter().map(|&it| &program.tables[it]);
        let slots = tables().flat_map(|it| &it.parts).flat_map(|&it| &program.parts[it].slots);
        let functions = slots.flatten().unique().map(|&it| &program.symbols[it]);
        let imports = functions.filter(|it| it.linkage == Linkage::Outside && !it.is_trap());
        let uses = || hierarchy.classes.iter().filter_map(|it| self.uses.get(it)).flatten();
        let leaves = |to| program.find_class(to).is_none_or(|it| !index.contains_key(&it));
        let targets = hierarchy.classes.iter().filter_map(|it| self.casts.get(it)).flatten();
        let targets =
            targets.filter(|it| !index.contains_key(it)).flat_map(|&it| program.with_bases(it));
        let ties = uses().filter_map(|it| {
            let UseKind::RawAccess { place, other: Some(other) } = it else { return None };
            let to = *self.hierarchy_of.get(&program.find_class(other)?)?;
            Some(Tie { to, place: file_name(place).to_owned() })
        });
        Hierarchy {
            ties: ties.unique_by(|it| it.to).collect(),
            casts_to: targets.map(|it| program.classes[it].name.key()).sorted().dedup().collect(),
            classes: hierarchy.classes.iter().map(|&it| self.class(it)).collect(),
            causes: causes.collect(),
            imports: imports.map(|it| it.name.clone()).sorted().collect(),
            tables: tables().len() as u64,
            pointers: tables().map(|it| program.symbols[it.symbol].pointers()).sum(),
            is_exposed: hierarchy.classes.iter().any(|&it| self.is_exposed(it)),
            reads_type_info: uses().any(|it| **it == UseKind::TypeId),
            takes_member_pointers: uses().any(|it| matches!(it, UseKind::MemberPointer(_))),
            casts_member_pointers: uses()
                .any(|it| matches!(it, UseKind::MemberCast(to) if leaves(to))),
        }
    }

    /// An abstract class in a header of a program that loads modules is how plugins are declared,
    /// even if nothing is exported and no plugin exists yet.
    fn is_exposed(&self, class: ClassId) -> bool {
        let mut functions = self.link.program.facts(class).into_iter().flat_map(|it| &it.functions);
        let is_promised = self.proof.regime(class) != Regime::Standard;
        self.proof.causes_of(class).any(|it| EXPOSING.contains(&it.reason))
            || (self.loads_modules && !is_promised && functions.any(|it| it.symbol.is_none()))
    }

    fn class(&self, id: ClassId) -> Class {
        let Link { program, demangle, .. } = self.link;
        let (known, facts) = (&program.classes[id], program.facts(id));
        let definitions = || known.definitions.iter().map(|it| &it.facts);
        let linkages = |prefixes: &[&str]| {
            let symbols =
                prefixes.iter().filter_map(|it| self.symbols.get(&*known.name.symbol(it)));
            symbols.map(|&it| program.symbols[it].linkage).collect_vec()
        };
        let is_internal = known.name.is_internal();
        let is_root = program.bases(id).all(|it| !program.is_dynamic(it));
        let methods = facts.iter().flat_map(|it| &it.methods).map(|it| it.name.as_bytes());
        Class {
            key: match is_internal && is_root {
                true => format!("{}.{:08x}", known.name.key(), crate::digest(methods) >> 32),
                false => known.name.key(),
            },
            name: program.class_name(id, demangle),
            identifiers: facts.map(|it| it.identifiers.clone()).unwrap_or_default(),
            argument_identifiers: facts
                .map(|it| it.argument_identifiers.clone())
                .unwrap_or_default(),
            is_root,
            is_internal,
            is_runtime: definitions().any(|it| it.runtime),
            in_header: definitions().any(|it| it.in_header),
            is_promised: facts.is_some()
                && known.definitions.iter().all(|it| self.link.is_private(it)),
            is_in_interface: self.proof.causes_of(id).any(|it| it.reason == Reason::InInterface),
            is_defined: linkages(&["_ZTV", "_ZTI"]).iter().any(|&it| it != Linkage::Outside),
            is_imported: linkages(&["_ZTV", "_ZTT", "_ZTI"]).contains(&Linkage::Outside),
            is_named: !is_internal && self.named.contains(&id),
        }
    }
}

pub(super) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
