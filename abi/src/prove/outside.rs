//! Causes that come from code outside the LTO unit.
//!
//! Some are evidence: a symbol that names the class. But outside code can also call a class without
//! naming it, given only its header and a pointer, so the mere presence of such code is suspicion.
//! `--relvt-private` and `--relvt-trust` lift suspicion. Evidence still counts, but it is not
//! complete, so it cannot be relied on to catch a false promise.

use super::Causes;
use super::names::NameIndex;
use super::visibility::Hiding;
use crate::decide::Link;
use crate::evidence::{Evidence, Input, InputKind, Language, Output};
use crate::facts::{UseKind, Visibility};
use crate::options::{Globs, Options};
use crate::program::{ClassId, Definition, Linkage, Program};
use crate::regime::Claims;
use crate::verdict::{Reason, Witness};
use rustc_hash::{FxHashMap, FxHashSet};

/// What holds for the link as a whole.
#[derive(Default)]
pub struct Surroundings {
    /// Why other programs' code can meet this one's objects: "the output is a shared library".
    pub open: Option<String>,
    /// The inputs that are C++ built without relvt, with the reason that they give.
    pub foreign: Vec<(Reason, String)>,
    /// The shared libraries that may be C++, if nothing else opens the link.
    pub opening_libraries: Vec<String>,
    /// Reasons against every hierarchy.
    pub vetoes: Vec<(Reason, Witness)>,
}

/// Code that looks up symbols can find a module that something else has loaded, or `dlopen` itself.
pub const LOADERS: [&str; 4] = ["dlopen", "dlmopen", "dlsym", "dlvsym"];

impl Surroundings {
    pub(super) fn of(program: &Program, evidence: &Evidence, options: &Options) -> Self {
        let mut it = Self::default();
        let mut veto = |reason, file: Option<&str>, symbol: &str| {
            it.vetoes.push((reason, Witness::new(file, Some(symbol))));
        };
        if evidence.output == Output::Relocatable {
            veto(Reason::Unsupported, None, "-r");
        }
        if evidence.emits_relocations {
            veto(Reason::Unsupported, None, "--emit-relocs");
        }
        if let Some(why) = &evidence.unlisted {
            veto(Reason::Unreadable, None, why);
        }
        let refused = |unit: &&crate::facts::Unit| unit.unsupported.is_some();
        if let Some(unit) = program.units.iter().find(refused) {
            let option = unit.unsupported.as_deref().unwrap_or_default();
            veto(Reason::Unsupported, Some(&unit.source), option);
        }
        if let Some(doubt) = program.doubts.iter().find(|doubt| doubt.class.is_none()) {
            veto(doubt.reason, None, &program.symbols[doubt.symbol].name);
        }

        let mut openings = Vec::new();
        if evidence.output == Output::SharedLibrary {
            openings.push("the output is a shared library".to_owned());
        }
        openings.extend(evidence.export_option.iter().map(|it| format!("{it} exports symbols")));
        let loader = LOADERS.iter().find(|&name| program.symbols.iter().any(|it| it.name == *name));
        openings.extend(loader.map(|it| format!("the program calls {it}")));
        for input in &evidence.inputs {
            let (name, is_trusted) = (&input.name, is_trusted(input, &options.trust));
            match &input.kind {
                // Trust in a library covers what it loads for itself. An object loads for the program.
                InputKind::SharedLibrary if is_trusted => continue,
                _ if is_trusted => {}
                InputKind::Unreadable(why) => veto(Reason::Unreadable, Some(name), why),
                _ if !input.may_be_cxx() => {}
                InputKind::SharedLibrary => {
                    openings.push(format!("{name} may be a C++ library"));
                    it.opening_libraries.push(name.clone());
                }
                InputKind::ThinLto => it.foreign.push((Reason::ThinLto, name.clone())),
                InputKind::Object => it.foreign.push((Reason::ForeignCode, name.clone())),
            }
            let imports = || input.symbols.iter().filter(|it| !it.defined);
            let loader = LOADERS.iter().find(|&name| imports().any(|it| it.name == *name));
            openings.extend(loader.map(|it| format!("{name} calls {it}")));
        }
        if it.opening_libraries.len() < openings.len() {
            it.opening_libraries.clear();
        }
        it.open = openings.into_iter().next();
        it
    }
}

pub fn is_trusted(input: &Input, trust: &Globs) -> bool {
    input_names(input).any(|name| trust.match_path(&name))
}

/// Each name by which `--relvt-trust` can mean an input.
pub(super) fn input_names(input: &Input) -> impl Iterator<Item = String> {
    let member = input.member.iter().flat_map(|it| [format!("{}({it})", input.path), it.clone()]);
    let directory = input.path.rsplit_once('/').map_or("", |(it, _)| it);
    let loaded = input.soname.iter().map(move |it| format!("{directory}/{it}"));
    [input.name.clone(), input.path.clone()].into_iter().chain(member).chain(loaded)
}

/// Returns the classes whose member pointers outside code names.
pub(super) fn find(
    link: Link,
    claims: &Claims,
    surroundings: &Surroundings,
    causes: &mut Causes,
) -> FxHashMap<ClassId, Witness> {
    let Link { program, evidence, demangle, .. } = link;
    suspect(link, surroundings, causes);
    find_crossings(link, surroundings, causes);
    find_outside_virtuals(program, evidence, surroundings, causes);

    let described = program.classes.indices().filter_map(|id| Some((id, program.facts(id)?)));
    let external = described.filter(|(_, it)| it.visibility != Visibility::Internal);
    let name = |class| program.class_name(class, demangle);
    let classes = external.map(|(id, it)| (id, &it.identifiers, &it.argument_identifiers));
    let index = NameIndex::new(classes, &name, demangle);
    let mut named_members = FxHashMap::default();
    let mut scan = |reason, file: Option<&str>, symbol: &str, causes: &mut Causes| {
        for mention in index.in_symbol(symbol) {
            causes.add(mention.class, reason, file, Some(symbol));
            if mention.as_member_pointer {
                let witness = || Witness::new(file, Some(symbol));
                named_members.entry(mention.class).or_insert_with(witness);
            }
        }
    };
    for input in &evidence.inputs {
        let file = Some(input.name.as_str());
        for symbol in &input.symbols {
            scan(Reason::NamedOutside, file, &symbol.name, causes);
        }
        for name in &input.debug_types {
            for class in index.in_debug_type(name) {
                causes.add(class, Reason::NamedOutside, file, Some(name));
            }
        }
    }
    if surroundings.open.is_some() {
        let exported =
            program.symbols.iter_enumerated().filter(|(_, it)| it.linkage == Linkage::Exported);
        for (_, symbol) in exported.filter(|(id, _)| !claims.unexported.contains(id)) {
            scan(Reason::Exported, None, &symbol.name, causes);
        }
    }
    named_members
}

fn suspect(link: Link, surroundings: &Surroundings, causes: &mut Causes) {
    let hiding = Hiding::of(link);
    for (id, class) in link.program.classes.iter_enumerated() {
        for definition @ Definition { facts, .. } in &class.definitions {
            if facts.runtime && facts.dynamic {
                continue;
            }
            // Within one module, no other file can have an internal class of a source file.
            let confined = facts.visibility == Visibility::Internal && !facts.in_header;
            if let Some((reason, file)) = surroundings.foreign.first().filter(|_| !confined) {
                causes.add(id, *reason, Some(file), None);
            }
            if surroundings.open.is_none() {
                continue;
            }
            if facts.visibility == Visibility::Default && !hiding.hides(id) {
                causes.add(id, Reason::DefaultVisibility, Some(&facts.file), None);
            }
            // Another module can link the same object, or have the same text in a file of its own.
            if !link.is_private(definition) {
                let reason =
                    if facts.in_header { Reason::SharedHeader } else { Reason::SharedSource };
                causes.add(id, reason, Some(&facts.file), None);
            }
        }
    }
}

/// Finds the classes that pass through a function or a variable that outside code uses. Its symbol
/// need not name them: a return type is not mangled, nor is anything in `extern "C"`.
fn find_crossings(link: Link, surroundings: &Surroundings, causes: &mut Causes) {
    let Link { program, evidence, options, .. } = link;
    let mut users: FxHashMap<&str, &Input> = FxHashMap::default();
    for input in evidence.inputs.iter().filter(|it| !is_trusted(it, &options.trust)) {
        let doubtful = input.language == Language::NamedC
            || (input.kind == InputKind::SharedLibrary && input.may_be_cxx());
        users.extend(input.symbols.iter().filter(|_| doubtful).map(|it| (&*it.name, input)));
    }
    let exported = program.symbols.iter().filter(|it| it.linkage == Linkage::Exported);
    let exported: FxHashSet<&str> =
        exported.filter(|_| surroundings.open.is_some()).map(|it| &*it.name).collect();

    for (class, kind, _) in program.uses() {
        let (UseKind::Crosses { symbol }, Some(definition)) = (kind, program.definition(class))
        else {
            continue;
        };
        let (facts, user) = (&definition.facts, users.get(&**symbol));
        if let Some(input) = user.filter(|it| it.language == Language::NamedC && facts.in_header) {
            causes.add(class, Reason::ForeignCode, Some(&input.name), Some(symbol));
        }
        let leaves = exported.contains(&**symbol)
            || user.is_some_and(|it| it.kind == InputKind::SharedLibrary);
        if leaves && !link.is_private(definition) {
            causes.add(class, Reason::InInterface, Some(&facts.file), Some(symbol));
        }
    }
}

/// A virtual's body gets `this`, so one that is C++ outside the LTO unit may make virtual calls.
fn find_outside_virtuals(
    program: &Program,
    evidence: &Evidence,
    surroundings: &Surroundings,
    causes: &mut Causes,
) {
    let mut definers: FxHashMap<&str, &Input> = FxHashMap::default();
    for input in &evidence.inputs {
        for symbol in input.symbols.iter().filter(|it| it.defined) {
            let known = definers.entry(&symbol.name).or_insert(input);
            if input.may_be_cxx() {
                *known = input;
            }
        }
    }
    for part in &program.parts {
        for target in part.slots.iter().flatten().map(|&it| &program.symbols[it]) {
            let definer = || definers.get(target.name.as_str());
            let ours = match target.linkage {
                Linkage::Local | Linkage::Hidden => true,
                Linkage::Exported => surroundings.open.is_none(),
                Linkage::Outside => definer().is_some_and(|input| !input.may_be_cxx()),
            };
            // A shared table can lead to whatever function the loader chooses.
            let is_chosen_later = target.linkage == Linkage::Exported
                || (target.linkage == Linkage::Outside && definer().is_none());
            if !(target.is_trap()
                || (ours && target.binds_locally)
                || (is_chosen_later && causes.is_in_product))
            {
                let file = definer().map(|input| input.name.as_str());
                let class = program.tables[part.table].class;
                causes.add(class, Reason::VirtualOutside, file, Some(&target.name));
            }
        }
    }
}
