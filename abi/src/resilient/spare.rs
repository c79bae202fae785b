//! Admits the spare code that a library takes from its units into the proof.
//!
//! That code is not marked, so it is like a client's: it uses the standard layout of every class
//! that its source file saw, and nothing shows which symbols it needs.

use crate::evidence::OutsideSymbol;
use crate::program::{Program, UnitId};
use rustc_hash::FxHashSet;

/// The symbol table of each unit's spare code.
pub type Spares = Vec<(UnitId, Vec<OutsideSymbol>)>;

pub(super) fn defines(symbols: &[OutsideSymbol], name: &str) -> bool {
    symbols.iter().any(|it| it.defined && it.name == name)
}

pub(super) fn admit(program: &mut Program, unit: UnitId, symbols: &[OutsideSymbol]) {
    let named: FxHashSet<&str> = symbols.iter().map(|it| &*it.name).collect();
    for symbol in &mut program.symbols {
        symbol.root |= named.contains(&*symbol.name);
    }
    let classes = program.classes.iter_enumerated();
    let seen = classes.filter(|it| {
        it.1.definitions.iter().any(|it| it.facts.dynamic && it.units.contains(&unit))
    });
    program.resilient.extend(seen.map(|it| it.0));
}
