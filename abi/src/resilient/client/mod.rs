//! Lists what a client must look up as it loads: the slots that it calls, the library's virtual
//! functions that it calls directly, and the tables that it must build.
//!
//! The slots that a subclass adds follow the library's, however many those are by then.

mod emit;
mod tables;

pub use emit::emit;

pub use tables::{BuiltPart, BuiltTable, Entry};

use super::shape::{self, Named};
use super::{obstacle, provided};
use crate::Demangle;
use crate::decide::Link;
use crate::emit::Emitter;
use crate::evidence::Evidence;
use crate::facts::UseKind;
use crate::marker::Marker;
use crate::plan::Plan;
use crate::program::{ClassId, Linkage, Program, SymbolId};
use crate::prove::Proof;
use crate::regime::{Claims, Regime};

use crate::verdict::{Reason, Refusal};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Bindings {
    pub methods: Vec<Binding>,
    pub tables: Vec<BuiltTable>,
    /// The client's copies of a library's type_info, which would list the old bases.
    pub type_infos: Vec<(ClassId, SymbolId)>,
    /// The tables for which it uses the library's, under that one's exported name.
    pub imported_tables: Vec<(ClassId, SymbolId)>,
}

impl Bindings {
    pub fn is_empty(&self) -> bool {
        self.methods.is_empty() && self.tables.is_empty() && self.type_infos.is_empty()
    }
}

pub enum Position {
    Key(String),
    /// This many slots past the library's.
    After(usize),
}

pub enum Through {
    /// A virtual call, by its marker.
    Slot(SymbolId),
    /// A direct call of the library's function.
    Symbol(SymbolId),
}

pub struct Binding {
    pub through: Through,
    pub class: ClassId,
    pub position: Position,
    /// The class and the method, for a message.
    pub label: String,
}

/// Keeps standard the classes that the link's libraries describe, and returns them.
pub fn claim(link: Link, claims: &mut Claims) -> FxHashSet<ClassId> {
    let classes = provided(link.program, link.evidence);
    claims.claim(classes.iter().copied(), Regime::Resilient);
    classes
}

pub fn bind(emitter: &Emitter, provided: &FxHashSet<ClassId>) -> Result<Bindings, Refusal> {
    let &Emitter { link: Link { program, evidence, demangle, .. }, proof, plan, .. } = emitter;
    check_marked(program, evidence)?;
    if provided.is_empty() {
        return Ok(Bindings::default());
    }
    let mut symbols = program.symbols_by_name();
    symbols.retain(|_, id| plan.live.symbols[*id]);
    let client = Client { program, evidence, demangle, provided, symbols };
    client.check(proof)?;
    let mut methods = client.calls(plan)?;
    methods.extend(client.direct_calls(plan));
    let mut bindings =
        Bindings { methods, type_infos: client.type_infos()?, ..Bindings::default() };
    client.tables(&mut bindings)?;
    Ok(bindings)
}

/// A file that could not be marked has no facts, so any resilient library may be one that it calls.
fn check_marked(program: &Program, evidence: &Evidence) -> Result<(), Refusal> {
    let unit = program.units.iter().find_map(|it| Some((&it.source, it.unsupported.as_ref()?)));
    match unit.zip(evidence.inputs.iter().find(|it| super::describes_classes(it))) {
        Some(((source, option), library)) => Err(Refusal(format!(
            "{source} was compiled with {option}, so its calls into {} cannot be made resilient",
            library.name
        ))),
        None => Ok(()),
    }
}

struct Client<'a> {
    program: &'a Program,
    evidence: &'a Evidence,
    demangle: Demangle<'a>,
    provided: &'a FxHashSet<ClassId>,
    /// The live ones.
    symbols: FxHashMap<&'a str, SymbolId>,
}

impl<'a> Client<'a> {
    fn name(&self, class: ClassId) -> String {
        self.program.class_name(class, self.demangle)
    }

    fn refuse<T>(&self, class: ClassId, why: &str) -> Result<T, Refusal> {
        let name = self.name(class);
        Err(Refusal(format!("class '{name}' is or derives from a resilient class, and {why}")))
    }

    fn symbol(&self, prefix: &str, class: ClassId) -> Option<SymbolId> {
        self.symbols.get(&*self.program.classes[class].name.symbol(prefix)).copied()
    }

    fn is_outside(&self, symbol: SymbolId) -> bool {
        self.program.symbols[symbol].linkage == Linkage::Outside
    }

    /// Whether it has a resilient class anywhere among its bases, or is one.
    fn is_affected(&self, class: ClassId) -> bool {
        self.provided.contains(&class) || self.program.bases(class).any(|it| self.is_affected(it))
    }

    fn require_plain(&self, class: ClassId) -> Result<(), Refusal> {
        obstacle(self.program, class).map_or(Ok(()), |why| self.refuse(class, why))
    }

    /// The most derived resilient class that shares a class's first vptr.
    fn anchor(&self, class: ClassId) -> Option<ClassId> {
        shape::chain(self.program, class).find(|it| self.provided.contains(it))
    }

    fn check(&self, proof: &Proof) -> Result<(), Refusal> {
        let program = self.program;
        if let Some(fault) = proof.faults.iter().find(|it| self.is_affected(it.class)) {
            return self.refuse(fault.class, "differs between source files");
        }
        let odd = program.doubts.iter().filter(|it| it.reason == Reason::NotUnderstood);
        let unknown =
            program.uses().filter(|(_, kind, _)| matches!(kind, UseKind::UnknownRead { .. }));
        if let Some(class) = odd
            .filter_map(|it| it.class)
            .chain(unknown.map(|(class, ..)| class))
            .find(|&it| self.is_affected(it))
        {
            return self.refuse(class, "has a use that relvt does not understand");
        }
        for (class, kind, unit) in program.uses() {
            if let UseKind::MemberPointer(slot) = kind
                && self.is_affected(class)
            {
                self.require_plain(class)?;
                if self.anchor(class).is_some() {
                    let method = shape::slots(program, class)[slot.index()].display(self.demangle);
                    let why = format!(
                        "{} takes a pointer to its virtual member '{method}'\n\
                         >>> call it from a lambda instead",
                        unit.source
                    );
                    return self.refuse(class, &why);
                }
            }
        }
        Ok(())
    }

    fn calls(&self, plan: &Plan) -> Result<Vec<Binding>, Refusal> {
        let program = self.program;
        let mut bindings = Vec::new();
        let mut known: FxHashMap<ClassId, Vec<Named>> = FxHashMap::default();
        for read in &program.reads {
            let Marker::Slot(class, slot) = read.marker else { continue };
            if !plan.live.symbols[read.symbol] || !self.is_affected(class) {
                continue;
            }
            self.require_plain(class)?;
            let Some(anchor) = self.anchor(class) else { continue };
            let named =
                &known.entry(class).or_insert_with(|| shape::slots(program, class))[slot.index()];
            bindings.push(Binding {
                through: Through::Slot(read.symbol),
                class: anchor,
                position: position(named, slot.index(), self.slot_count(anchor)),
                label: format!("{}::{}", self.name(class), named.display(self.demangle)),
            });
        }
        Ok(bindings)
    }

    fn slot_count(&self, class: ClassId) -> usize {
        self.program.facts(class).map_or(0, |it| it.slots as usize)
    }

    /// The function's symbol goes when the method moves to a base, so the client must not import
    /// it.
    fn direct_calls(&self, plan: &Plan) -> Vec<Binding> {
        let program = self.program;
        let code = program
            .symbols
            .iter_enumerated()
            .filter(|(id, it)| plan.live.symbols[*id] && it.is_function());
        let called: FxHashSet<SymbolId> = code.flat_map(|it| &it.1.refers_to).copied().collect();
        let mut bindings = Vec::new();
        for &class in self.provided.iter().sorted() {
            let slots = shape::slots(program, class);
            for function in program.facts(class).iter().flat_map(|it| &it.functions) {
                let symbol =
                    function.symbol.as_deref().and_then(|it| self.symbols.get_key_value(it));
                let Some((_, &symbol)) =
                    symbol.filter(|it| self.is_outside(*it.1) && called.contains(it.1))
                else {
                    continue;
                };
                let named = &slots[function.slot.index()];
                bindings.push(Binding {
                    through: Through::Symbol(symbol),
                    class,
                    position: Position::Key(named.key.clone()),
                    label: format!("{}::{}", self.name(class), named.display(self.demangle)),
                });
            }
        }
        bindings
    }

    /// A fixed-address executable would get a copy of the library's constant, at its old size.
    fn require_pie(&self, class: ClassId) -> Result<(), Refusal> {
        match self.evidence.position_independent {
            true => Ok(()),
            false => self.refuse(
                class,
                "only position-independent code can use its vtable or type_info\n\
             >>> build with -fPIE -pie",
            ),
        }
    }

    fn type_infos(&self) -> Result<Vec<(ClassId, SymbolId)>, Refusal> {
        let named =
            self.provided.iter().sorted().filter_map(|&it| Some((it, self.symbol("_ZTI", it)?)));
        let mut copies = Vec::new();
        for (class, symbol) in named {
            self.require_pie(class)?;
            copies.extend((!self.is_outside(symbol)).then_some((class, symbol)));
        }
        Ok(copies)
    }
}

fn position(named: &Named, index: usize, keyed: usize) -> Position {
    index.checked_sub(keyed).map_or_else(|| Position::Key(named.key.clone()), Position::After)
}
