//! Proves each hierarchy across all the modules of a product.
//!
//! Two modules have the same hierarchy if they have a class in common. That holds for an internal
//! root too: both may have linked one static library, or pasted one header. Should the two be
//! unrelated after all, sharing a layout does them no harm.

use super::contract::{self, Contract, Layout, Outside, VERSION};
use super::outsiders::{Outsiders, trusts_object};
use super::summary::{Cause, Hierarchy, Summary, Tie};
use crate::Demangle;
use crate::evidence::Input;
use crate::options::{Globs, class_tails};
use crate::prove::is_trusted;
use crate::verdict::{Reason, Witness};
use itertools::Itertools;
use petgraph::unionfind::UnionFind;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::iter::repeat;
use std::ptr::from_ref;

#[derive(Default)]
pub struct Product {
    pub modules: Vec<Summary>,
    /// The symbols that those export.
    pub exports: FxHashSet<String>,
    /// The other binaries that can be in a process with one of them.
    pub outsiders: Vec<Input>,
    /// The module names of the binaries that cannot.
    pub apart: Vec<String>,
    pub keep: Globs,
    pub trust: Globs,
}

pub struct Proved {
    pub contract: Contract,
    /// Parallel to the contract's hierarchies.
    pub sizes: Vec<Size>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Size {
    pub classes: usize,
    /// Those of the standard tables, in all modules. Each is a relocation.
    pub pointers: u64,
}

/// One module's share of a hierarchy.
type Share<'a> = (&'a Summary, &'a Hierarchy);

pub fn prove(product: &Product, demangle: Demangle) -> Proved {
    let Product { modules, outsiders, keep, trust, .. } = product;
    let groups = group(modules);
    let mut merged = groups.iter().map(|it| merge(it, product, demangle)).collect_vec();
    let objects = modules.iter().flat_map(|it| &it.foreign).map(String::as_str).collect_vec();
    let warnings = idle_globs(product, &merged, &objects);
    let binaries = outsiders.iter().collect();
    Outsiders { binaries, objects, keep, trust, demangle }.add_causes(&mut merged);
    spread_over_ties(&groups, &mut merged);

    let cast_to =
        merged.iter().filter(|it| !it.causes.is_empty()).flat_map(|it| &it.casts_to).collect();
    let entries = groups.iter().zip(&merged).map(|(shares, whole)| {
        let classes = whole.classes.iter().unique_by(|it| &it.key).count();
        (entry(shares, whole, &cast_to), Size { classes, pointers: whole.pointers })
    });
    let (hierarchies, sizes) = entries.sorted_by(|(a, _), (b, _)| a.roots.cmp(&b.roots)).unzip();

    let (members, idle): (Vec<_>, Vec<_>) = modules.iter().partition(|it| it.needs_contract());
    let members: BTreeSet<String> = members.into_iter().map(|it| it.module.clone()).collect();
    let apart = idle.into_iter().map(|it| &it.module).chain(&product.apart);
    let judged = outsiders
        .iter()
        .map(|it| (&it.module, if it.may_be_cxx() { Outside::Cxx } else { Outside::C }));
    // Of two binaries with one name, the more doubtful counts.
    let outside = apart.map(|it| (it, Outside::Apart)).chain(judged).sorted();
    let outside: BTreeMap<String, Outside> = outside.map(|(name, it)| (name.clone(), it)).collect();
    let contract = Contract {
        name: String::new(),
        version: VERSION,
        modules: members.into_iter().collect(),
        keep: keep.clone(),
        trust: trust.clone(),
        outside,
        hierarchies,
    };
    Proved { contract, sizes, warnings }
}

fn group(modules: &[Summary]) -> Vec<Vec<Share<'_>>> {
    let modules = modules.iter().sorted_by_key(|it| &it.module);
    let shares = modules.flat_map(|module| module.hierarchies.iter().map(move |it| (module, it)));
    let shares = shares.collect_vec();
    let (mut sets, mut first) = (UnionFind::<usize>::new(shares.len()), FxHashMap::default());
    for (at, (_, hierarchy)) in shares.iter().enumerate() {
        // Many files have an internal class called `Impl`. Its bases say which hierarchy it is in.
        for class in hierarchy.classes.iter().filter(|it| it.is_root || !it.is_internal) {
            sets.union(at, *first.entry(&class.key).or_insert(at));
        }
    }
    shares
        .into_iter()
        .enumerate()
        .map(|(at, it)| (sets.find_mut(at), it))
        .into_group_map()
        .into_values()
        .collect()
}

/// Also adds the causes that only all modules together show: what none of them defines comes from
/// outside code.
fn merge(shares: &[Share], product: &Product, demangle: Demangle) -> Hierarchy {
    let mut whole = Hierarchy::default();
    for &(module, share) in shares {
        let (first, mut share) = (whole.classes.len(), share.clone());
        if let Some(missing) = share.imports.iter().find(|&it| !product.exports.contains(it)) {
            let witness = Witness::new(Some(&module.module), Some(&demangle(missing)));
            share.causes.push(Cause { reason: Reason::VirtualOutside, class: 0, witness });
        }
        if let Some(object) = module.foreign.iter().find(|it| !trusts_object(&product.trust, it)) {
            share.doubt_for(object);
        }
        whole.classes.extend(share.classes);
        whole
            .causes
            .extend(share.causes.into_iter().map(|it| Cause { class: first + it.class, ..it }));
        whole.casts_to.extend(share.casts_to);
        whole.tables += share.tables;
        whole.pointers += share.pointers;
        whole.is_exposed |= share.is_exposed;
        whole.reads_type_info |= share.reads_type_info;
        whole.takes_member_pointers |= share.takes_member_pointers;
        whole.casts_member_pointers |= share.casts_member_pointers;
    }
    let defined: FxHashSet<&str> =
        whole.classes.iter().filter(|it| it.is_defined).map(|it| &*it.key).collect();
    let undefined =
        whole.classes.iter().position(|it| it.is_imported && !defined.contains(&*it.key));
    // With no table in the product, every object of it is made by outside code.
    if let Some(class) = undefined.or((whole.tables == 0).then_some(0)) {
        whole.causes.push(Cause {
            reason: Reason::VtableOutside,
            class,
            witness: Witness::default(),
        });
    }
    whole
}

/// Keeps standard each hierarchy that is tied to a standard one.
fn spread_over_ties(groups: &[Vec<Share>], merged: &mut [Hierarchy]) {
    let shares = || groups.iter().zip(0..).flat_map(|(it, at)| it.iter().map(move |it| (it, at)));
    let group_of: FxHashMap<_, usize> = shares().map(|((_, it), at)| (from_ref(*it), at)).collect();
    let mut pending = merged.iter().positions(|it| !it.causes.is_empty()).collect_vec();
    while let Some(standard) = pending.pop() {
        let ties = groups[standard].iter().flat_map(|(module, it)| repeat(module).zip(&it.ties));
        for (module, Tie { to, place }) in ties {
            let other = group_of[&from_ref(&module.hierarchies[*to])];
            if merged[other].causes.is_empty() {
                let witness = Witness::new(Some(place), None);
                merged[other].causes.push(Cause { reason: Reason::RawAccess, class: 0, witness });
                pending.push(other);
            }
        }
    }
}

/// `cast_to` has the keys of the classes that a cast of a standard class names.
fn entry(shares: &[Share], whole: &Hierarchy, cast_to: &FxHashSet<&String>) -> contract::Hierarchy {
    let owner =
        shares.iter().map(|(module, _)| *module).unique_by(|&it| from_ref(it)).exactly_one().ok();
    let is_seen = whole.is_exposed || whole.leaks_member_pointers();
    let layout = match (whole.causes.first(), owner) {
        (Some(_), _) => Layout::Standard,
        (None, Some(_)) if !is_seen => Layout::Private,
        (None, _) => Layout::Shared,
    };
    let copies =
        whole.classes.iter().filter(|_| layout == Layout::Shared).into_group_map_by(|it| &it.key);
    let type_infos = copies.into_iter().filter(|(key, copies)| {
        let is_repeated = copies.iter().filter(|it| it.is_defined && !it.is_internal).count() > 1;
        (copies.len() > 1 && (cast_to.contains(key) || copies.iter().any(|it| it.is_named)))
            || (is_repeated && whole.reads_type_info)
    });
    let own = whole.classes.iter().filter(|it| !it.is_runtime || it.is_root);
    contract::Hierarchy {
        layout,
        module: owner.filter(|_| layout == Layout::Private).map(|it| it.module.clone()),
        roots: whole.roots().map(|it| it.key.clone()).sorted().dedup().collect(),
        type_infos: type_infos.map(|(key, _)| key.clone()).sorted().collect(),
        classes: own.map(|it| it.short_name()).sorted().dedup().collect(),
        cause: whole.causes.first().map(|Cause { reason, class, witness }| contract::Cause {
            reason: *reason,
            class: whole.classes[*class].name.clone(),
            file: witness.file.clone(),
            symbol: witness.symbol.clone(),
        }),
    }
}

fn idle_globs(product: &Product, hierarchies: &[Hierarchy], objects: &[&str]) -> Vec<String> {
    let classes = hierarchies.iter().flat_map(|it| &it.classes);
    let keep = product.keep.unmatched(classes.flat_map(|it| class_tails(&it.name)));
    let keep = keep.into_iter().map(|it| ("keep", it.to_owned(), "class with a virtual function"));
    let trust = Vec::from(product.trust.clone()).into_iter().filter(|pattern| {
        let glob = Globs::try_from(vec![pattern.clone()]).expect("it was parsed before");
        !product.outsiders.iter().any(|it| is_trusted(it, &glob))
            && !objects.iter().any(|it| trusts_object(&glob, it))
    });
    let idle = keep.chain(trust.map(|it| ("trust", it, "file that was built without relvt")));
    idle.map(|(option, glob, what)| {
        format!(
            "--{option}: '{}' matches no {what}\n>>> correct it, or remove it",
            glob.escape_debug()
        )
    })
    .collect()
}
