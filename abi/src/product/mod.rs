//! Hierarchies that cross between the executables, libraries and plugins of one product.
//!
//! One link cannot know who else uses a class that it exports. But a team that rebuilds all of its
//! modules can know that for all of them together:
//!
//! 1. Each link leaves a [`summary`] of its hierarchies in its output.
//! 2. `relvt product` [`join`]s the summaries, and writes the [`contract`].
//! 3. Each link follows the contract. A shared hierarchy gets tables in a layout that depends on
//!    the class alone, so no link needs another's decisions.
//! 4. Each output carries a [`note`], by which modules that disagree stop as they load.

pub mod contract;
mod describe;
mod follow;
pub mod join;
pub mod note;
mod outsiders;
mod records;
pub mod summary;
mod tables;
mod type_infos;

pub use records::class_id;

use crate::decide::Link;
use crate::emit::{Contents, Emitter};
use crate::evidence::InputKind;
use crate::options::Globs;
use crate::program::ClassId;
use crate::prove::{Proof, within_product};
use crate::regime::Claims;
use crate::symbols::shim;
use crate::verdict::Refusal;
use contract::Contract;
use note::Note;
use rustc_hash::FxHashSet;
use summary::Summary;

/// The part that one link has in a product.
#[derive(Default)]
pub struct Part {
    /// `None` where relvt cannot vouch for the module's code, which then counts as outside code.
    summary: Option<Summary>,
    /// Set if the link follows a contract.
    note: Option<Note>,
    /// The shared classes whose type_info other modules may import.
    listed: FxHashSet<ClassId>,
    /// The classes that this link, by itself, gives a product no reason to keep standard.
    pub candidates: FxHashSet<ClassId>,
}

/// The name by which a product knows the module with this path or soname. It leaves out the
/// version, so that `libfoo.so.1.2` is `libfoo.so`.
pub fn module_name(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    file.find(".so.").map_or(file, |at| &file[..at + ".so".len()])
}

/// Describes the link for `relvt product`, and gives the classes of a contract their regimes.
pub fn claim(link: Link, claims: &mut Claims, proof: &mut Proof) -> Result<Part, Refusal> {
    let Link { evidence, contract, .. } = link;
    if !proof.surroundings.vetoes.is_empty() {
        return follow::refuse_vetoed(link, proof).map(|()| Part::default());
    }
    if proof.surroundings.open.is_none() && evidence.inputs.iter().all(|it| it.note.is_none()) {
        return Ok(Part { summary: Some(Summary::closed()), ..Part::default() });
    }
    let hierarchies = within_product(link, claims, proof);
    let summary = describe::summary(link, proof, &hierarchies);
    let mut part = Part::default();
    match contract {
        Some(contract) => {
            let followed = follow::follow(link, contract, &summary, hierarchies, proof)?;
            (part.note, part.listed) = (Some(followed.note), followed.listed);
            claims.is_in_product = true;
            claims.released = type_infos::released(link, proof, &part.listed);
        }
        None => {
            follow::refuse_stray_client(link, &summary)?;
            let free = hierarchies.iter().filter(|it| it.causes.is_empty());
            let free = free.filter(|_| proof.surroundings.foreign.is_empty());
            part.candidates = free.flat_map(|it| it.classes.iter().copied()).collect();
        }
    }
    Ok(Part { summary: Some(summary), ..part })
}

/// The contract that this link would get if its libraries that relvt has linked, and its clients, had
/// nothing against any class. `None` if no class could gain by one.
pub fn contract_for(link: Link, part: &Part, trust: Globs) -> Option<Contract> {
    let summary = part.summary.clone().filter(|_| !part.candidates.is_empty())?;
    let libraries = link.evidence.inputs.iter().filter(|it| it.kind == InputKind::SharedLibrary);
    let (members, outsiders): (Vec<_>, _) = libraries.cloned().partition(|it| it.has_summary);
    let product =
        join::Product { modules: vec![summary], outsiders, trust, ..join::Product::default() };
    let mut contract = join::prove(&product, link.demangle).contract;
    contract.modules.extend(members.into_iter().map(|it| it.module));
    Some(contract)
}

/// Its blocks must be the last, because they lie beyond the bounds of the private ones.
pub fn emit(emitter: &mut Emitter, claims: &Claims, part: &Part) -> Result<(), Refusal> {
    if let Some(summary) = part.summary.as_ref().filter(|_| emitter.link.evidence.takes_summary) {
        emitter.add_unloaded(summary::SECTION, summary.encode());
    }
    let Some(note) = &part.note else { return Ok(()) };
    emitter.add_in_section(shim::NOTE, note::SECTION, 4, Contents::Bytes(note.encode()));
    let type_infos = type_infos::settle(emitter, claims, &part.listed)?;
    tables::emit(emitter, &mut records::Records::new(type_infos));
    Ok(())
}
