//! Each remedy, as a change to what the link decides from.

use super::trial::Trials;
use super::{Advice, estimate, list, rebuild, ties};
use crate::decide::Link;
use crate::demand::{self, Tally};
use crate::evidence::{Evidence, Input, InputKind, Language, Output};
use crate::facts::{UseKind, Visibility};
use crate::options::{Globs, Options};
use crate::program::{Linkage, Program, Symbol};
use crate::prove::Hierarchy;
use crate::report::Cost;
use crate::report::savings::signed;
use crate::verdict::Reason;
use crate::{product, warnings};
use itertools::Itertools;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// Those that need no promise come first.
pub(super) fn try_all(trials: &Trials) -> Vec<Advice> {
    let promise = trials.promise();
    let others = [hide, trust, rebuild_foreign, unkeep, unlimit, remove_casts, ties::untie];
    // With a promise, each of these gains what the promise alone does.
    let least = promise.as_ref().map(|it| it.gain.rank());
    let others = others.iter().filter_map(|it| it(trials));
    let others = others
        .filter(|it| !it.change.ends_with(" private") || Some(it.gain.rank()) > least)
        .collect_vec();
    [on_demand(trials), share(trials), promise].into_iter().flatten().chain(others).collect()
}

pub(super) fn change(text: impl Into<String>) -> Advice {
    Advice { change: text.into(), ..Advice::default() }
}

fn held_back<'a>(trials: &'a Trials, reasons: &'a [Reason]) -> impl Iterator<Item = &'a Hierarchy> {
    let all = trials.decisions.proof.hierarchies.iter();
    all.filter(|it| it.causes.iter().any(|cause| reasons.contains(&cause.reason)))
}

fn on_demand(trials: &Trials) -> Option<Advice> {
    let Trials { link, outcome, .. } = *trials;
    let Link { program, evidence, options, .. } = link;
    let is_possible = evidence.position_independent && demand::obstacle_of_link(evidence).is_none();
    (is_possible && !options.on_demand).then_some(())?;
    // Under ThinLTO only the backends can tell, and they do not run for a report.
    let relocations =
        outcome.on_demand.as_ref().map_or_else(|| estimate::on_demand(trials), Tally::saved);
    let halved = signed(relocations * u64::from(program.pointer_size - 4));
    Some(Advice {
        change: "build constant data on demand".to_owned(),
        options: vec!["--relvt-on-demand".to_owned()],
        gain: Cost::of(program, evidence, signed(relocations), halved),
        is_estimate: outcome.on_demand.is_none(),
    })
}

/// The libraries that have no sign of C++, and open the link for want of proof that they are C.
fn doubtful_libraries<'a>(link: Link<'a>) -> Vec<&'a Input> {
    let libraries = link.evidence.inputs.iter().filter(|it| it.kind == InputKind::SharedLibrary);
    let doubtful = libraries.filter(|it| matches!(it.language, Language::Unknown(_)));
    doubtful.filter(|it| !crate::prove::is_trusted(it, &link.options.trust)).collect()
}

fn share(trials: &Trials) -> Option<Advice> {
    let globs = doubtful_libraries(trials.link).into_iter().map(warnings::trust_glob).collect_vec();
    let contract = product::contract_for(
        trials.link,
        &trials.decisions.product,
        trials.link.options.trust.with(&globs)?,
    )?;
    let trusted: String = globs.iter().map(|it| format!(" --trust={it}")).collect();
    let text = format!(
        "if you build every module that uses its classes, run 'relvt product{trusted}' on them"
    );
    trials.run(Link { contract: Some(&contract), ..trials.link }, change(text))
}

fn trust(trials: &Trials) -> Option<Advice> {
    let (link, libraries) = (trials.link, doubtful_libraries(trials.link));
    (libraries.len() == trials.decisions.proof.surroundings.opening_libraries.len())
        .then_some(())?;
    libraries.first()?;
    let globs = libraries.iter().map(|it| warnings::trust_glob(it)).collect_vec();
    let options = Options { trust: link.options.trust.with(&globs)?, ..link.options.clone() };
    let names = libraries.iter().map(|it| &it.module).collect_vec();
    let advice = Advice {
        options: globs.iter().map(|it| format!("--relvt-trust={it}")).collect(),
        ..change(format!("trust {}, which may be plain C", list(&names)))
    };
    trials.run(Link { options: &options, ..link }, advice)
}

fn make_local(symbol: &mut Symbol) {
    (symbol.linkage, symbol.binds_locally, symbol.root) = (Linkage::Local, true, false);
}

/// Whether the program defines it, and neither the start files nor LLVM itself need it.
fn can_be_local(symbol: &Symbol) -> bool {
    symbol.linkage != Linkage::Outside && symbol.name != "main" && !symbol.name.starts_with("llvm.")
}

fn hide(trials: &Trials) -> Option<Advice> {
    held_back(trials, &[Reason::DefaultVisibility]).next()?;
    let Link { program, evidence, .. } = trials.link;
    let mut stays: FxHashSet<&str> = FxHashSet::default();
    let mut hidden = Program::clone(program);
    for unit in &program.units {
        stays.extend(unit.marked_exports.iter().flatten().map(String::as_str));
    }
    // A library that marks nothing would be left with no interface.
    let hides_all = stays.is_empty() && evidence.output == Output::SharedLibrary;
    (!hides_all && program.units.iter().any(|it| it.marked_exports.is_some())).then_some(())?;
    stays.extend(evidence.inputs.iter().flat_map(|it| &it.symbols).map(|it| &*it.name));

    let mut own = FxHashSet::default();
    for definition in hidden.classes.iter_mut().flat_map(|it| &mut it.definitions) {
        let facts = &mut definition.facts;
        let is_hidden_already =
            definition.units.iter().all(|&it| program.units[it].marked_exports.is_none());
        if is_hidden_already || facts.runtime || stays.contains(&*facts.name.symbol("_ZTV")) {
            own.extend(["_ZTV", "_ZTI", "_ZTS", "_ZTT"].map(|it| facts.name.symbol(it)));
        } else if facts.visibility == Visibility::Default {
            facts.visibility = Visibility::Hidden;
        }
    }
    let exported =
        hidden.symbols.iter_mut().filter(|it| it.linkage == Linkage::Exported && can_be_local(it));
    exported
        .filter(|it| !stays.contains(&*it.name) && !own.contains(&it.name))
        .for_each(make_local);
    trials.run(Link { program: &hidden, ..trials.link }, change("compile with -fvisibility=hidden"))
}

fn rebuild_foreign(trials: &Trials) -> Option<Advice> {
    let Link { program, evidence, .. } = trials.link;
    let surroundings = &trials.decisions.proof.surroundings;
    let names = surroundings.foreign.iter().map(|(_, name)| name).collect_vec();
    names.first()?;
    let (foreign, inputs): (Vec<_>, Vec<_>) =
        evidence.inputs.iter().cloned().partition(|it| names.contains(&&it.name));
    let used: FxHashSet<&str> =
        foreign.iter().flat_map(|it| &it.symbols).map(|it| &*it.name).collect();
    let mut rebuilt = Program::clone(program);
    for symbol in
        rebuilt.symbols.iter_mut().filter(|it| used.contains(&*it.name) && can_be_local(it))
    {
        // It stays a root, because the rebuilt code will still use it.
        if symbol.linkage == Linkage::Hidden || surroundings.open.is_none() {
            (symbol.linkage, symbol.binds_locally) = (Linkage::Local, true);
        }
    }
    let evidence = Evidence { inputs, ..evidence.without_inputs() };
    let link = Link { program: &rebuilt, evidence: &evidence, ..trials.link };
    // The calls that the rebuilt code will make are not known.
    Some(Advice { is_estimate: true, ..trials.run(link, change(rebuild(names.into_iter())))? })
}

fn unkeep(trials: &Trials) -> Option<Advice> {
    let link = trials.link;
    let causes = held_back(trials, &[Reason::KeepList]).flat_map(|it| &it.causes);
    let classes = causes.filter(|it| it.reason == Reason::KeepList);
    let classes = classes.map(|it| link.program.class_name(it.class, link.demangle)).collect_vec();
    (!classes.is_empty() && !link.options.keep.is_empty()).then_some(())?;
    let options = Options { keep: Globs::default(), ..link.options.clone() };
    trials.run(
        Link { options: &options, ..link },
        change(format!("take {} off the keep list", list(&classes))),
    )
}

fn unlimit(trials: &Trials) -> Option<Advice> {
    held_back(trials, &[Reason::Limit]).next()?;
    let options = Options { limit: None, ..trials.link.options.clone() };
    trials.run(Link { options: &options, ..trials.link }, change("remove --relvt-limit"))
}

/// For the largest hierarchy that has such casts.
fn remove_casts(trials: &Trials) -> Option<Advice> {
    let Link { program, demangle, .. } = trials.link;
    let hierarchy =
        held_back(trials, &[Reason::RawAccess]).min_by_key(|it| Reverse(it.tables.len()))?;
    let (mut changed, mut places) = (Program::clone(program), Vec::new());
    for unit in &mut changed.units {
        unit.uses.retain(|it| match (&it.kind, program.find_class(&it.class)) {
            (UseKind::RawAccess { place, .. }, Some(class))
                if hierarchy.classes.contains(&class) =>
            {
                places.push(place.clone());
                false
            }
            _ => true,
        });
    }
    let (class, places) =
        (program.class_name(hierarchy.classes[0], demangle), places.iter().unique().collect_vec());
    let text = format!("remove the casts of {class} in {}", list(&places));
    trials.run(Link { program: &changed, ..trials.link }, change(text))
}
