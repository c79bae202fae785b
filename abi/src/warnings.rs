//! What a link tells the user without being asked: set-ups that relvt cannot handle, and
//! suspicion that the user may be able to lift.

use crate::evidence::{Evidence, InputKind};
use crate::program::Program;
use crate::prove::{Hierarchy, Proof};
use crate::verdict::Reason;
use itertools::Itertools;

pub const NOTHING_MARKED: &str = "no vtables were converted: no input was compiled with relvt and \
    LTO\n>>> compile with 'relvt c++' or with the flags from 'relvt flags --compile'";

pub const THIN_LTO: &str = "code built with ThinLTO keeps standard vtables unless relvt both \
    compiles and links it\n>>> use 'relvt c++' or the flags from 'relvt flags', and no \
    -fsplit-lto-unit or -funified-lto";

pub const FOR_BOLT: &str = "with --emit-relocs BOLT moves functions, and does not update 32-bit \
    distances to them\n>>> link without it: BOLT then optimises each function in its place";

/// Each is a first line, then lines that start with `>>>`. The call check's faults are not here.
pub fn warnings(program: &Program, evidence: &Evidence, proof: &Proof) -> Vec<String> {
    if let Some((reason, witness)) = proof.surroundings.vetoes.first() {
        let what = witness.symbol.as_deref().unwrap_or_default();
        let why = match (reason, &witness.file) {
            (Reason::Unreadable, Some(file)) => format!("cannot read {file}: {what}"),
            (Reason::Unsupported, Some(file)) => format!(
                "{file} was compiled with {what}, which relvt does not support\n\
                 >>> build without it to convert vtables"
            ),
            (Reason::Unsupported, None) if what == "--emit-relocs" => FOR_BOLT.to_owned(),
            (Reason::Unsupported, None) => format!(
                "a link with {what} is not the last one\n\
                 >>> pass the objects, or an archive of them, to the final link"
            ),
            _ => format!("{what} is used in a way that relvt does not understand"),
        };
        return vec![format!("all classes keep standard vtables: {why}")];
    }
    let mut warnings = Vec::new();
    if evidence.inputs.iter().any(|input| input.kind == InputKind::ThinLto && input.may_be_cxx()) {
        warnings.push(THIN_LTO.to_owned());
    } else if program.units.is_empty() {
        warnings.push(NOTHING_MARKED.to_owned());
    } else {
        warnings.extend(foreign_code(evidence, proof));
    }
    warnings.extend(shared_headers(program, proof));
    let is_client = evidence.inputs.iter().any(crate::resilient::describes_classes);
    if let Some((_, name)) = proof.surroundings.foreign.first().filter(|_| is_client) {
        warnings.push(format!(
            "{name} is C++ built without relvt, so its calls of resilient classes will not survive \
             an upgrade\n>>> rebuild it with relvt, or name it in --relvt-trust if it makes none"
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

fn foreign_code(evidence: &Evidence, proof: &Proof) -> Option<String> {
    let (_, name) = proof.surroundings.foreign.first()?;
    // Rebuilding the file would also remove what it defines and names.
    let reasons = [Reason::VtableOutside, Reason::VirtualOutside, Reason::Exported];
    let reasons = reasons.into_iter().chain([Reason::NamedOutside, Reason::ForeignCode]);
    let mut held = reasons.flat_map(|reason| held_back_by(proof, reason)).collect_vec();
    held.retain(|it| it.causes.iter().any(|cause| cause.reason == Reason::ForeignCode));
    let classes = classes_keep(&held)?;
    let input = evidence.inputs.iter().find(|input| input.name == *name)?;
    let file = input.path.rsplit('/').next().unwrap_or_default();
    let glob = format!("*/{}", globset::escape(file)).replace('\'', r"'\''");
    let others = match proof.surroundings.foreign.len() - 1 {
        0 => String::new(),
        1 => ", and so is 1 more input".to_owned(),
        count => format!(", and so are {count} more inputs"),
    };
    Some(format!(
        "{classes}: {name} is C++ built without relvt{others}\n\
         >>> rebuild it with relvt, or pass --relvt-trust='{glob}' if it never uses your classes"
    ))
}

fn shared_headers(program: &Program, proof: &Proof) -> Option<String> {
    let held = held_back_by(proof, Reason::SharedHeader);
    let classes = classes_keep(&held)?;
    let tables = held.iter().flat_map(|it| &it.tables);
    let gain: u64 = tables.map(|&it| program.symbols[program.tables[it].symbol].pointers()).sum();
    Some(format!(
        "{classes}: {}, so other code may include headers such as {}\n\
         >>> pass --relvt-private=GLOB for the headers that no other code includes, to save up to \
         {gain} relocations",
        proof.surroundings.open.as_deref()?,
        held[0].causes[0].witness.file.as_deref()?,
    ))
}
