//! Lists what a client must look up as it loads: the slots that it calls, the library's virtual
//! functions that it calls directly, and the tables that it must build.
//!
//! The slots that a subclass adds follow the library's, however many those are by then.

mod tables;

pub use tables::{BuiltPart, BuiltTable, Entry};

use super::shape::{self, Named};
use super::{obstacle, provided, type_info_symbol};
use crate::Demangle;
use crate::evidence::Evidence;
use crate::facts::UseKind;
use crate::marker::Marker;
use crate::plan::{Lowering, Plan};
use crate::program::{ClassId, Linkage, Program, SymbolId};
use crate::prove::Proof;
use crate::rewrites::Rewrites;
use crate::verdict::{Reason, Refusal};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Bindings {
    pub methods: Vec<Binding>,
    pub tables: Vec<BuiltTable>,
}

impl Bindings {
    pub fn is_empty(&self) -> bool {
        self.methods.is_empty() && self.tables.is_empty()
    }
}

pub enum Position {
    Key(String),
    /// This many slots past the library's.
    After(usize),
}

pub struct Binding {
    /// The variable to fill.
    pub entry: String,
    pub class: ClassId,
    pub position: Position,
    /// The class and the method, for a message.
    pub label: String,
}

/// Keeps standard the classes that the link's libraries describe.
pub fn pin(program: &mut Program, evidence: &Evidence) {
    let classes = provided(program, evidence);
    program.resilient.extend(classes.into_iter().sorted());
}

/// Changes the plan's reads, and adds to `rewrites`.
pub fn bind(
    program: &Program,
    evidence: &Evidence,
    proof: &Proof,
    plan: &mut Plan,
    demangle: Demangle,
    rewrites: &mut Rewrites,
) -> Result<Bindings, Refusal> {
    let provided = provided(program, evidence);
    check_marked(program, evidence)?;
    if provided.is_empty() {
        return Ok(Bindings::default());
    }
    let mut symbols = program.symbols_by_name();
    symbols.retain(|_, id| plan.live.symbols[*id]);
    let client = Client { program, evidence, demangle, provided, symbols };
    client.check(proof)?;
    let mut methods = client.calls(plan)?;
    methods.extend(client.direct_calls(plan, rewrites));
    client.import_type_infos(rewrites)?;
    Ok(Bindings { methods, tables: client.tables(rewrites)? })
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
    provided: FxHashSet<ClassId>,
    /// The live ones.
    symbols: FxHashMap<&'a str, SymbolId>,
}

impl<'a> Client<'a> {
    fn name(&self, class: ClassId) -> String {
        self.program.classes[class].name.display(self.demangle)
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
        if let Some(class) = odd.filter_map(|it| it.class).find(|&it| self.is_affected(it)) {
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

    fn calls(&self, plan: &mut Plan) -> Result<Vec<Binding>, Refusal> {
        let program = self.program;
        let mut bindings = Vec::new();
        let mut known: FxHashMap<ClassId, Vec<Named>> = FxHashMap::default();
        for (read, lowering) in program.reads.iter().zip(&mut plan.reads) {
            let Marker::Slot(class, slot) = read.marker else { continue };
            if !plan.live.symbols[read.symbol] || !self.is_affected(class) {
                continue;
            }
            self.require_plain(class)?;
            let Some(anchor) = self.anchor(class) else { continue };
            let named =
                &known.entry(class).or_insert_with(|| shape::slots(program, class))[slot.index()];
            let entry = format!("relvt.offset.{}", program.symbols[read.symbol].name);
            *lowering = Lowering::Resolved(entry.clone());
            bindings.push(Binding {
                entry,
                class: anchor,
                position: position(named, slot.index(), self.slot_count(anchor)),
                label: format!("{}::{}", self.name(class), named.display(self.demangle)),
            });
        }
        Ok(bindings)
    }

    fn slot_count(&self, class: ClassId) -> usize {
        shape::facts(self.program, class).map_or(0, |it| it.slots as usize)
    }

    /// The function's symbol goes when the method moves to a base, so the client must not import
    /// it.
    fn direct_calls(&self, plan: &Plan, rewrites: &mut Rewrites) -> Vec<Binding> {
        let program = self.program;
        let code = program
            .symbols
            .iter_enumerated()
            .filter(|(id, it)| plan.live.symbols[*id] && it.is_function());
        let called: FxHashSet<SymbolId> = code.flat_map(|it| &it.1.refers_to).copied().collect();
        let mut bindings = Vec::new();
        for &class in self.provided.iter().sorted() {
            let slots = shape::slots(program, class);
            for function in shape::facts(program, class).iter().flat_map(|it| &it.functions) {
                let symbol =
                    function.symbol.as_deref().and_then(|it| self.symbols.get_key_value(it));
                let Some((name, _)) =
                    symbol.filter(|it| self.is_outside(*it.1) && called.contains(it.1))
                else {
                    continue;
                };
                let (named, entry) =
                    (&slots[function.slot.index()], format!("relvt.direct.{name}"));
                rewrites.calls.insert((*name).to_owned(), entry.clone());
                bindings.push(Binding {
                    entry,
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

    /// The client's own copy would list the old bases.
    fn import_type_infos(&self, rewrites: &mut Rewrites) -> Result<(), Refusal> {
        for &class in self.provided.iter().sorted() {
            let Some(symbol) = self.symbol("_ZTI", class) else { continue };
            self.require_pie(class)?;
            if !self.is_outside(symbol) {
                let name = self.program.symbols[symbol].name.clone();
                rewrites.imports.insert(name, type_info_symbol(self.program, class));
            }
        }
        Ok(())
    }
}

fn position(named: &Named, index: usize, keyed: usize) -> Position {
    index.checked_sub(keyed).map_or_else(|| Position::Key(named.key.clone()), Position::After)
}
