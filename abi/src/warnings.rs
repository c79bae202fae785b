//! What a link tells the user without being asked: set-ups that relvt cannot handle, and
//! suspicion that the user may be able to lift.

use crate::decide::{Decisions, Link};
use crate::evidence::{Evidence, Input, InputKind, Language, Output};
use crate::program::{ClassId, Program};
use crate::prove::{Hierarchy, Proof};
use crate::report::{Outcome, gain_of_promise};
use crate::verdict::Reason;
use itertools::Itertools;

pub const NOTHING_MARKED: &str = "no vtables were converted: no input was compiled with relvt and \
    LTO\n>>> compile with 'relvt c++' or with the flags from 'relvt flags --compile'";

pub const THIN_LTO: &str = "code built with ThinLTO keeps standard vtables unless relvt both \
    compiles and links it\n>>> use 'relvt c++' or the flags from 'relvt flags', and no \
    -fsplit-lto-unit or -funified-lto";

pub const THIN_CFI: &str = "code built with both ThinLTO and -fsanitize=cfi keeps standard vtables: \
    Clang splits each such object in two, and relvt converts only whole ones\n\
    >>> use -flto=full, under which classes convert and are still checked";

pub const FOR_BOLT: &str = "with --emit-relocs BOLT moves functions, and does not update 32-bit \
    distances to them\n>>> link without it: BOLT then optimises each function in its place";

pub const NOT_LAST: &str = "a link with -r is not the last one\n\
    >>> pass the objects, or an archive of them, to the final link";

pub fn all_kept(why: &str) -> String {
    format!("all classes keep standard vtables: {why}")
}

/// `why` is that of [`Evidence::unlisted`].
pub fn unlisted(why: &str) -> String {
    format!("the link's inputs cannot be listed: {why}")
}

/// The user has asked for these, so it is an error.
pub fn unlisted_for_special_classes(why: &str) -> String {
    format!("resilient and mapped classes cannot be linked: {}", unlisted(why))
}

/// The first reason that holds against every class.
pub(crate) fn veto(evidence: &Evidence, proof: &Proof) -> Option<String> {
    let (reason, witness) = proof.surroundings.vetoes.first()?;
    let what = witness.symbol.as_deref().unwrap_or_default();
    Some(match (reason, &witness.file, &evidence.unlisted) {
        _ if evidence.output == Output::Relocatable => NOT_LAST.to_owned(),
        _ if evidence.emits_relocations => FOR_BOLT.to_owned(),
        (_, _, Some(why)) => unlisted(why),
        (Reason::Unreadable, Some(file), _) => format!(
            "cannot read {file}: {what}\n>>> rebuild it, or {}",
            trust(named(evidence, file)?)
        ),
        (Reason::Unsupported, Some(file), _) => format!(
            "{file} was compiled with {what}, which relvt does not support\n\
             >>> build without it to convert vtables"
        ),
        _ => format!("{what} is used in a way that relvt does not understand"),
    })
}

/// Each is a first line, then lines that start with `>>>`. The call check's faults are not here.
pub fn warnings(program: &Program, evidence: &Evidence, proof: &Proof) -> Vec<String> {
    if let Some(why) = veto(evidence, proof) {
        return vec![all_kept(&why)];
    }
    let mut warnings = Vec::new();
    let thin =
        || evidence.inputs.iter().filter(|it| it.kind == InputKind::ThinLto && it.may_be_cxx());
    if thin().flat_map(|it| &it.symbols).any(|it| it.name == crate::symbols::THIN_CFI) {
        warnings.push(THIN_CFI.to_owned());
    } else if thin().next().is_some() {
        warnings.push(THIN_LTO.to_owned());
    } else if program.units.is_empty() {
        warnings.push(NOTHING_MARKED.to_owned());
    } else {
        warnings.extend(foreign_code(evidence, proof));
    }
    warnings.extend(doubtful_libraries(evidence, proof));
    let is_client = evidence.inputs.iter().any(crate::resilient::describes_classes);
    let foreign = proof.surroundings.foreign.first().filter(|_| is_client);
    if let Some(input) = foreign.and_then(|(_, name)| named(evidence, name)) {
        let (name, verb) = (&input.name, if doubt(input).is_some() { "may be" } else { "is" });
        warnings.push(format!(
            "{name} {verb} C++ built without relvt, so its calls of resilient classes will not \
             survive an upgrade\n\
             >>> rebuild it with relvt, or name it in --relvt-trust if it makes none"
        ));
    }
    warnings
}

/// The hierarchies that have `reason` against them and nothing weightier.
fn held_back_by(proof: &Proof, reason: Reason) -> Vec<&Hierarchy> {
    let first = |it: &&Hierarchy| it.causes.first().is_some_and(|cause| cause.reason == reason);
    proof.hierarchies.iter().filter(first).collect()
}

fn classes_keep(hierarchies: &[&Hierarchy]) -> Option<String> {
    match hierarchies.iter().map(|it| it.classes.len()).sum() {
        0 => None,
        1 => Some("1 class keeps a standard vtable".to_owned()),
        count => Some(format!("{count} classes keep standard vtables")),
    }
}

fn named<'a>(evidence: &'a Evidence, name: &str) -> Option<&'a Input> {
    evidence.inputs.iter().find(|input| input.name == name)
}

/// Why it may be C++, if it has no sign of that.
fn doubt(input: &Input) -> Option<&str> {
    match &input.language {
        Language::Unknown(why) => Some(why),
        Language::C | Language::NamedC | Language::Cxx => None,
    }
}

pub(crate) fn trust_glob(input: &Input) -> String {
    format!("*/{}", globset::escape(input.path.rsplit('/').next().unwrap_or_default()))
}

fn trust(input: &Input) -> String {
    let glob = trust_glob(input).replace('\'', r"'\''");
    format!("pass --relvt-trust='{glob}' if it never uses your classes")
}

/// `count` includes the input that the message has named.
fn and_others(count: usize) -> String {
    match count - 1 {
        0 => String::new(),
        1 => "\n>>> 1 more input may be C++ too".to_owned(),
        more => format!("\n>>> {more} more inputs may be C++ too"),
    }
}

fn foreign_code(evidence: &Evidence, proof: &Proof) -> Option<String> {
    let (_, name) = proof.surroundings.foreign.first()?;
    // Rebuilding the file would also remove what it defines and names.
    let reasons = [Reason::VtableOutside, Reason::VirtualOutside, Reason::Exported];
    let reasons = reasons.into_iter().chain([Reason::NamedOutside, Reason::ForeignCode]);
    let mut held = reasons.flat_map(|reason| held_back_by(proof, reason)).collect_vec();
    held.retain(|it| it.causes.iter().any(|cause| cause.reason == Reason::ForeignCode));
    let classes = classes_keep(&held)?;
    let input = named(evidence, name)?;
    let (trust, others) = (trust(input), and_others(proof.surroundings.foreign.len()));
    Some(match doubt(input) {
        Some(why) => format!(
            "{classes}: {name} may be C++, because {why}\n\
             >>> if it is C or assembly, build it with -g or with 'relvt cc'; or {trust}{others}"
        ),
        None => format!(
            "{classes}: {name} is C++ built without relvt\n\
             >>> rebuild it with relvt, or {trust}{others}"
        ),
    })
}

/// A link that is open only for want of proof that its libraries are C.
fn doubtful_libraries(evidence: &Evidence, proof: &Proof) -> Option<String> {
    let libraries = proof.surroundings.opening_libraries.iter();
    let doubts = libraries.map(|name| named(evidence, name).and_then(|it| Some((it, doubt(it)?))));
    let doubts: Vec<_> = doubts.collect::<Option<_>>()?;
    let &(input, why) = doubts.first()?;
    let reasons = [
        Reason::DefaultVisibility,
        Reason::InInterface,
        Reason::SharedHeader,
        Reason::SharedSource,
    ];
    let classes =
        classes_keep(&reasons.into_iter().flat_map(|it| held_back_by(proof, it)).collect_vec())?;
    Some(format!(
        "{classes}: {} may be a C++ library, because {why}\n\
         >>> if it is C, build all of it with -g and link what it needs; or {}{}",
        input.name,
        trust(input),
        and_others(doubts.len()),
    ))
}

/// This one has to wait for the optimiser, because its figure is that of the report's advice.
pub fn shared_headers(link: Link, decisions: &Decisions, outcome: &Outcome) -> Option<String> {
    let proof = &decisions.proof;
    let is_public =
        |&class: &ClassId| link.program.definition(class).is_some_and(|it| link.is_public(it));
    let mut held = held_back_by(proof, Reason::SharedHeader);
    held.retain(|it| !it.classes.iter().any(is_public));
    let classes = classes_keep(&held)?;
    let gain = match gain_of_promise(link, decisions, outcome).relocations {
        ..=0 => String::new(),
        gain => format!(", to save up to {gain} relocations"),
    };
    Some(format!(
        "{classes}: {}, so other code may include headers such as {}\n\
         >>> pass --relvt-private=GLOB for the headers that no other code includes{gain}\n\
         >>> pass --relvt-public=GLOB for those that are public on purpose",
        proof.surroundings.open.as_deref()?,
        held[0].causes[0].witness.file.as_deref()?,
    ))
}
