//! Holds one link against the contract.
//!
//! Other modules count on each shared hierarchy being converted, and on each private one having no
//! second user. A link that cannot keep to that fails. Any other change is its own affair: it may
//! share a new root that a subclass has joined to a shared one, or leave its private one standard.

use super::contract::{self, Contract, Layout, Outside};
use super::describe::EXPOSING;
use super::note::{Note, Root};
use super::outsiders::Outsiders;
use super::summary::{self, Summary};
use crate::decide::Link;
use crate::evidence::{Input, InputKind, Language};
use crate::program::ClassId;
use crate::prove::{Hierarchy, Proof, is_trusted};
use crate::regime::Regime;
use crate::verdict::{Cause, Reason, Refusal, Witness};
use crate::warnings;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) struct Followed {
    pub note: Note,
    pub listed: FxHashSet<ClassId>,
}

pub(super) fn misfit(contract: &Contract, why: &str) -> Refusal {
    Refusal(format!(
        "the contract {} no longer fits: {why}\n\
         >>> write it again: empty it, link the modules, and run 'relvt product'",
        contract.name
    ))
}

/// A link in which nothing can convert cannot call a shared class either.
pub(super) fn refuse_vetoed(link: Link, proof: &Proof) -> Result<(), Refusal> {
    let Some(contract) = link.contract else { return Ok(()) };
    let converts = contract.hierarchies.iter().any(|it| it.layout == Layout::Shared);
    let is_bound = converts && !contract.outside.contains_key(&link.evidence.module);
    match warnings::veto(link.evidence, proof) {
        Some(why) if is_bound || contract.modules.contains(&link.evidence.module) => {
            Err(misfit(contract, &why))
        }
        _ => Ok(()),
    }
}

/// For a link with no contract, which must not use the classes that a library's contract converts.
pub(super) fn refuse_stray_client(link: Link, summary: &Summary) -> Result<(), Refusal> {
    let roots = summary.hierarchies.iter().flat_map(|it| roots(it, Layout::Standard));
    let own = Note::new(&summary.module, roots.collect());
    check_libraries(
        link,
        &own,
        "link this too with -Wl,--relvt-product=FILE, or link that without it",
    )
}

fn check_libraries(link: Link, own: &Note, advice: &str) -> Result<(), Refusal> {
    for input in &link.evidence.inputs {
        if let Some(why) = input.note.as_ref().and_then(|it| own.disagreement(it)) {
            return Err(Refusal(format!("{why}\n>>> {advice}")));
        }
    }
    Ok(())
}

/// The runtime's classes are standard everywhere.
fn roots(hierarchy: &summary::Hierarchy, layout: Layout) -> impl Iterator<Item = Root> {
    hierarchy.roots().filter(|it| !it.is_runtime).map(move |it| Root::new(it, layout))
}

/// `hierarchies` are those that `summary` describes.
pub(super) fn follow(
    link: Link,
    contract: &Contract,
    summary: &Summary,
    hierarchies: Vec<Hierarchy>,
    proof: &mut Proof,
) -> Result<Followed, Refusal> {
    let by_root =
        contract.hierarchies.iter().flat_map(|it| it.roots.iter().map(move |root| (&**root, it)));
    let by_root: FxHashMap<&str, &contract::Hierarchy> = by_root.collect();
    let (mut noted, mut listed, mut decided, mut is_exact) =
        (Vec::new(), FxHashSet::default(), Vec::new(), true);

    let firsts = hierarchies.iter().map(|it| it.classes[0]).collect_vec();
    for (mut hierarchy, described) in
        hierarchies.into_iter().zip(with_outsiders(link, contract, summary))
    {
        let entries =
            described.roots().map(|it| (it, by_root.get(&*it.key).copied())).collect_vec();
        let class_of = |at: usize| hierarchy.classes[at];
        let causes = described.causes.iter().map(|it| Cause {
            reason: it.reason,
            class: class_of(it.class),
            witness: it.witness.clone(),
        });
        hierarchy.causes = causes.collect();
        let own = proof.regime(hierarchy.classes[0]);
        let layout = match choose(
            link,
            contract,
            &entries,
            described.leaks_member_pointers(),
            &mut hierarchy,
            proof,
        )? {
            Some(layout) => layout,
            // Only a promise converts it, and that says that no other module has this class.
            None if own.is_closed() => continue,
            None => Layout::Standard,
        };
        is_exact &= entries
            .iter()
            .all(|(root, entry)| root.is_runtime || entry.is_some_and(|it| it.layout == layout));
        noted.extend(roots(&described, layout));

        let kept: FxHashSet<&String> =
            entries.iter().filter_map(|it| it.1).flat_map(|it| &it.type_infos).collect();
        let classes = hierarchy.classes.iter().zip(&described.classes);
        listed.extend(classes.filter(|(_, it)| kept.contains(&it.key)).map(|(&class, _)| class));
        if own != Regime::Resilient && entries.iter().any(|(_, entry)| entry.is_some()) {
            hierarchy.regime = match layout {
                Layout::Shared => Regime::Shared,
                Layout::Private => Regime::Private,
                Layout::Standard => Regime::Standard,
            };
            decided.push(hierarchy);
        }
    }
    proof.overrule(link.program, decided);
    check_ties(contract, summary, |at| proof.regime(firsts[at]))?;

    let outside = |is_cxx| {
        let wanted = contract.outside.iter().filter(|(_, it)| (**it == Outside::Cxx) == is_cxx);
        wanted.map(|(name, _)| name.clone()).collect()
    };
    let note = Note {
        digest: if is_exact { contract.digest() } else { 0 },
        build: crate::digest(link.program.symbols.iter().map(|it| it.name.as_bytes())),
        modules: contract.modules.clone(),
        outside: outside(true),
        harmless: outside(false),
        ..Note::new(&summary.module, noted)
    };
    check_libraries(link, &note, "link both with one contract, which you may have to write again")?;
    Ok(Followed { note, listed })
}

/// `regime` gives that of each of the summary's hierarchies.
fn check_ties(
    contract: &Contract,
    summary: &Summary,
    regime: impl Fn(usize) -> Regime,
) -> Result<(), Refusal> {
    let relative = summary.hierarchies.iter().zip(0..).filter(|(_, at)| regime(*at).is_relative());
    for (hierarchy, at) in relative {
        let misfits = |it: &&summary::Tie| [regime(at), regime(it.to)] != [Regime::Shared; 2];
        if let Some(tie) = hierarchy.ties.iter().find(misfits) {
            let [own, other] = [at, tie.to].map(|it| &summary.hierarchies[it].classes[0].name);
            let why = format!(
                "class '{own}' is shared and '{other}' is not, and {} casts between them",
                tie.place
            );
            return Err(misfit(contract, &why));
        }
    }
    Ok(())
}

/// The summary's hierarchies, with the causes that this link's own stock inputs add.
fn with_outsiders(link: Link, contract: &Contract, summary: &Summary) -> Vec<summary::Hierarchy> {
    let Link { evidence, options, demangle, .. } = link;
    let is_outside = |it: &&Input| {
        it.kind == InputKind::SharedLibrary
            && it.note.is_none()
            && !contract.modules.contains(&it.module)
    };
    // `relvt product` has seen what such a library needs in turn, which a link does not.
    let binaries = evidence.inputs.iter().filter(is_outside).filter_map(|it| {
        let as_c = || Some(Input { language: Language::C, ..it.clone() });
        match contract.outside.get(&it.module) {
            Some(Outside::Apart) if it.has_summary => None,
            Some(Outside::Apart | Outside::C) if it.language != Language::Cxx => as_c(),
            _ if is_trusted(it, &options.trust) => as_c(),
            _ => Some(it.clone()),
        }
    });
    let binaries = binaries.collect_vec();
    let (keep, trust) = (&contract.keep, &contract.trust);
    let doubted = |name: &&String| {
        !evidence.inputs.iter().any(|it| it.name == **name && is_trusted(it, trust))
    };
    let mut hierarchies = summary.hierarchies.clone();
    if let Some(object) = summary.foreign.iter().find(doubted) {
        hierarchies.iter_mut().for_each(|it| it.doubt_for(object));
    }
    Outsiders { binaries: binaries.iter().collect(), objects: Vec::new(), keep, trust, demangle }
        .add_causes(&mut hierarchies);
    hierarchies
}

/// `None` if the contract has no say. Leaves the hierarchy a cause exactly if it stays standard.
fn choose(
    link: Link,
    contract: &Contract,
    entries: &[(&summary::Class, Option<&contract::Hierarchy>)],
    leaks_member_pointers: bool,
    hierarchy: &mut Hierarchy,
    proof: &Proof,
) -> Result<Option<Layout>, Refusal> {
    let known = || entries.iter().filter_map(|&(root, entry)| Some((&root.name, entry?)));
    let with = |layout| known().find(|(_, it)| it.layout == layout).map(|(name, _)| name);
    let refuse = |why: String| Err(misfit(contract, &why));
    let owners = known().filter(|(_, it)| it.layout == Layout::Private);
    let mut owners = owners.filter_map(|(name, it)| Some((name, it.module.as_ref()?)));
    if let Some((name, owner)) = owners.find(|(_, it)| **it != link.evidence.module) {
        return refuse(format!(
            "class '{name}' is private to {owner}, and {} uses it",
            link.evidence.module
        ));
    }
    let is_mapped = proof.regime(hierarchy.classes[0]) == Regime::Mapped;
    match (with(Layout::Shared), with(Layout::Standard), hierarchy.causes.first()) {
        (Some(name), _, Some(Cause { reason, class, witness })) => {
            let class = link.program.class_name(*class, link.demangle);
            let signs = [&witness.file, &witness.symbol].into_iter().flatten();
            let signs: String = signs.map(|it| format!("\n>>> see {it}")).collect();
            refuse(format!("class '{name}' is shared, but '{class}' {}{signs}", reason.describe()))
        }
        (Some(name), Some(other), _) => refuse(format!(
            "class '{name}' is shared and '{other}' is standard, and a class derives from both"
        )),
        (Some(name), ..) if is_mapped => refuse(format!(
            "class '{name}' is shared, and so cannot be mapped\n>>> name it in --keep"
        )),
        (Some(_), ..) => Ok(Some(Layout::Shared)),
        _ if is_mapped || known().next().is_none() => Ok(None),
        (None, Some(_), _) => {
            let witness = Witness::new(Some(&contract.name), None);
            hierarchy.causes.push(Cause {
                reason: Reason::Contract,
                class: hierarchy.classes[0],
                witness,
            });
            Ok(Some(Layout::Standard))
        }
        (None, None, _) => {
            let own = hierarchy.classes.iter().flat_map(|&it| proof.causes_of(it));
            hierarchy.causes.extend(own.filter(|it| EXPOSING.contains(&it.reason)));
            let (reason, class) = (Reason::MemberPointerEscapes, hierarchy.classes[0]);
            hierarchy.causes.extend(leaks_member_pointers.then(|| Cause {
                reason,
                class,
                witness: Witness::default(),
            }));
            hierarchy.causes.sort_by_key(|it| it.reason);
            Ok(Some(if hierarchy.causes.is_empty() { Layout::Private } else { Layout::Standard }))
        }
    }
}
