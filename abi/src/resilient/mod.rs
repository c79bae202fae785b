//! Virtual calls that survive a library's upgrade.
//!
//! The [`library`] keeps the standard layout, and exports a description of each class. A [`client`]
//! looks its methods up there by name as it loads, and builds its subclasses' tables to match. The
//! slots are then where rebuilding everything would put them.

pub mod client;
pub mod diff;
pub mod library;
pub mod manifest;
mod records;
mod shape;
pub mod spare;

use crate::emit::Emitter;
use crate::evidence::{Evidence, Input, InputKind};
use crate::facts::ClassName;
use crate::program::{ClassId, Program};
use crate::symbols::DESCRIPTION_PREFIX;
use crate::verdict::Refusal;
use crate::warnings::FOR_BOLT;
use rustc_hash::FxHashSet;

/// How many slots a class can gain before its clients' subclasses have no room for them.
pub const GROWTH: usize = 128;

/// `provided` has the classes that the link's libraries describe.
pub fn emit(
    emitter: &mut Emitter,
    exports: &library::Exports,
    provided: &FxHashSet<ClassId>,
) -> Result<(), Refusal> {
    let bindings = client::bind(emitter, provided)?;
    if emitter.link.evidence.emits_relocations
        && !(exports.classes.is_empty() && bindings.is_empty())
    {
        return Err(Refusal(format!("resilient classes cannot be linked: {FOR_BOLT}")));
    }
    if !exports.classes.is_empty() {
        library::emit(emitter, exports);
    }
    client::emit(emitter, &bindings);
    Ok(())
}

pub(crate) fn describes_classes(input: &Input) -> bool {
    input.symbols.iter().any(|it| it.defined && it.name.starts_with(DESCRIPTION_PREFIX))
}

/// The classes that the link's libraries describe.
fn provided(program: &Program, evidence: &Evidence) -> FxHashSet<ClassId> {
    let libraries = evidence.inputs.iter().filter(|it| it.kind == InputKind::SharedLibrary);
    let symbols = libraries.flat_map(|it| &it.symbols).filter(|it| it.defined);
    let names = symbols.filter_map(|it| it.name.strip_prefix(DESCRIPTION_PREFIX));
    names.filter_map(|it| program.find_class(&ClassName::from_stored(it))).collect()
}

/// Why a class's slots cannot be told by name, if so.
fn obstacle(program: &Program, class: ClassId) -> Option<&'static str> {
    let Some(facts) = program.facts(class).filter(|it| it.size > 0) else {
        return Some("was compiled by an earlier relvt, or by none\n>>> compile its files again");
    };
    if !facts.virtual_bases.is_empty() {
        Some("has a virtual base")
    } else if facts.lto_public {
        Some("is [[clang::lto_visibility_public]], so its calls cannot be told from others")
    } else {
        None
    }
}
