//! Admits the spare code that a library takes from its units into the proof.
//!
//! That code is not marked, so it is like a client's: it uses the standard layout of every class
//! that its source file saw, and nothing shows which symbols it needs.

use crate::evidence::OutsideSymbol;
use crate::program::{ClassId, Definition, Program, UnitId};
use crate::regime::{Claims, Regime};
use rustc_hash::FxHashSet;

/// The symbol table of each unit's spare code.
pub type Spares = Vec<(UnitId, Vec<OutsideSymbol>)>;

pub(super) fn defines(symbols: &[OutsideSymbol], name: &str) -> bool {
    symbols.iter().any(|it| it.defined && it.name == name)
}

pub(super) fn admit(
    program: &Program,
    unit: UnitId,
    symbols: &[OutsideSymbol],
    claims: &mut Claims,
) {
    let named: FxHashSet<&str> = symbols.iter().map(|it| &*it.name).collect();
    claims
        .roots
        .extend(program.symbols.indices().filter(|&it| named.contains(&*program.symbols[it].name)));
    let is_seen = |&class: &ClassId| {
        let mut definitions = program.classes[class].definitions.iter();
        definitions.any(|it: &Definition| it.facts.dynamic && it.units.contains(&unit))
    };
    claims.claim(program.classes.indices().filter(is_seen), Regime::Resilient);
}
