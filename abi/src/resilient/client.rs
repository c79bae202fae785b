//! Lists what a client must look up as it loads: the slots that it calls, the library's virtual
//! functions that it calls directly, and the tables that it must build.
//!
//! The slots that a subclass adds follow the library's, however many those are by then.

use super::shape::{self, Named};
use super::{TABLE_SYMBOL, library, obstacle, provided};
use crate::Demangle;
use crate::evidence::Evidence;
use crate::facts::UseKind;
use crate::marker::Marker;
use crate::plan::{Lowering, Plan};
use crate::program::{ClassId, Linkage, Part, Program, SymbolId, TableId};
use crate::prove::Proof;
use crate::rewrites::{Point, Rewrites};
use crate::verdict::{Reason, Refusal};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Bindings {
    pub methods: Vec<Binding>,
    pub tables: Vec<BuiltTable>,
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

pub struct BuiltTable {
    /// The `_ZTV` symbol that it takes over, and whether other programs see that.
    pub symbol: Option<(String, bool)>,
    pub type_info: Option<String>,
    pub parts: Vec<BuiltPart>,
}

pub struct BuiltPart {
    /// The symbol of its address point.
    pub point: String,
    pub offset: i64,
    /// The library's class that holds this vptr, and the vptr's offset there.
    pub provider: Option<(ClassId, i64)>,
    /// How many slots it has in the headers that the client saw.
    pub slots: usize,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub position: Position,
    pub function: SymbolId,
    /// If not, it is the client's copy of an inherited function, for a library that has none.
    pub overrides: bool,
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
        self.symbols.get(&*format!("{prefix}{}", self.program.classes[class].name.0)).copied()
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
                        "{} takes a pointer to its virtual member '{method}'\n>>> call it from a lambda instead",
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

    /// The function's symbol goes when the method moves to a base, so the client must not import it.
    fn direct_calls(&self, plan: &Plan, rewrites: &mut Rewrites) -> Vec<Binding> {
        let program = self.program;
        let code = program
            .symbols
            .iter_enumerated()
            .filter(|(id, it)| plan.live.symbols[*id] && it.data_bytes == 0);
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
            false => self.refuse(class, "only position-independent code can use its vtable or type_info\n>>> build with -fPIE -pie"),
        }
    }

    /// The client's own copy would list the old bases.
    fn import_type_infos(&self, rewrites: &mut Rewrites) -> Result<(), Refusal> {
        for &class in self.provided.iter().sorted() {
            let Some(symbol) = self.symbol("_ZTI", class) else { continue };
            self.require_pie(class)?;
            if !self.is_outside(symbol) {
                let name = self.program.symbols[symbol].name.clone();
                rewrites.imports.insert(name, library::type_info_symbol(self.program, class));
            }
        }
        Ok(())
    }

    fn tables(&self, rewrites: &mut Rewrites) -> Result<Vec<BuiltTable>, Refusal> {
        let program = self.program;
        let own = program.tables.iter_enumerated().map(|(id, it)| (it.class, it.symbol, Some(id)));
        let own = own.filter(|it| self.symbols.contains_key(&*program.symbols[it.1].name));
        let declared =
            program.classes.indices().filter_map(|it| Some((it, self.symbol("_ZTV", it)?, None)));
        let all = own.chain(declared.filter(|it| self.is_outside(it.1)));

        let mut built = Vec::new();
        for (class, symbol, table) in all.filter(|it| self.is_affected(it.0)) {
            self.require_plain(class)?;
            let (name, is_provided) =
                (&program.symbols[symbol].name, self.provided.contains(&class));
            let is_final = shape::facts(program, class).is_some_and(|it| it.is_final);
            let exported = program.symbols[symbol].linkage == Linkage::Exported && !is_provided;
            // Code knows a second address point as the first plus the old size.
            let several = shape::parts(program, class).len() > 1;
            // A cast to a final class compares vptrs, so everyone must use one table.
            if several && ((is_final && is_provided) || (table.is_none() && !is_provided)) {
                return self.refuse(class, "its vtable has several parts, and is another library's\n>>> define its constructors and destructor in that library");
            }
            if (is_final && is_provided) || (table.is_none() && !several) {
                self.require_pie(class)?;
                let import = format!("{TABLE_SYMBOL}{}", program.classes[class].name.0);
                rewrites.imports.extend(table.map(|_| (name.clone(), import)));
                continue;
            }
            let parts = self.parts(class, name, table);
            let mut end = 0;
            let points = parts.iter().map(|part| {
                let point = end + 2;
                end = point + i64::try_from(part.slots).expect("slots are counted in 32 bits");
                (point * i64::from(program.pointer_size), Point::Symbol(part.point.clone()))
            });
            // The first stays with the symbol, which the loader may bind to another module's table.
            let points = points.skip(usize::from(table.is_some())).collect_vec();
            rewrites.points.extend((!points.is_empty()).then(|| (name.clone(), points)));
            let type_info = match table {
                _ if is_provided => Some(library::type_info_symbol(program, class)),
                Some(it) => self.part(it, 0).type_info.map(|it| program.symbols[it].name.clone()),
                None => None,
            };
            built.push(BuiltTable {
                symbol: table.map(|_| (name.clone(), exported)),
                type_info,
                parts,
            });
        }
        Ok(built)
    }

    fn part(&self, table: TableId, index: usize) -> &'a Part {
        &self.program.parts[self.program.tables[table].parts[index]]
    }

    fn parts(&self, class: ClassId, name: &str, table: Option<TableId>) -> Vec<BuiltPart> {
        let program = self.program;
        let all = shape::subobjects(program, class);
        let parts =
            shape::parts(program, class).into_iter().enumerate().map(|(index, (offset, view))| {
                let holds = |&&(at, it): &&(i64, ClassId)| {
                    self.provided.contains(&it)
                        && shape::parts(program, it).iter().any(|part| at + part.0 == offset)
                };
                let provider = all.iter().find(holds).map(|&(at, it)| (it, offset - at));
                let slots = shape::slots(program, view);
                let keyed = provider
                    .map_or(0, |(it, at)| if at == 0 { self.slot_count(it) } else { slots.len() });
                let inherited = provider.map(|it| self.functions_of(it.0)).unwrap_or_default();
                let targets =
                    table.into_iter().flat_map(|it| self.part(it, index).slots.iter().zip(&slots));
                let entries = targets.enumerate().filter_map(|(index, (&function, named))| {
                    let symbol = &program.symbols[function?];
                    let name = without_thunk(&symbol.name);
                    // The runtime's functions have no facts. Its destructors can stand in for a class's own.
                    let of_runtime = ["_ZNSt", "_ZNKSt"].iter().any(|it| name.starts_with(it))
                        && !["D0Ev", "D1Ev", "D2Ev"].iter().any(|it| name.ends_with(it));
                    let owner = inherited.get(&*name);
                    let from_library = owner.is_some_and(|it| self.provided.contains(it))
                        && symbol.linkage == Linkage::Outside;
                    let wanted = index >= keyed || !(symbol.is_trap() || from_library);
                    let overrides = owner.is_none() && !of_runtime;
                    wanted.then_some(Entry {
                        position: position(named, index, keyed),
                        function: function?,
                        overrides,
                    })
                });
                let (point, entries) = (format!("relvt.point.{index}.{name}"), entries.collect());
                BuiltPart { point, offset, provider, slots: slots.len(), entries }
            });
        parts.collect()
    }

    /// The virtual functions of a class and its bases, each with the class that declares it.
    fn functions_of(&self, class: ClassId) -> FxHashMap<&'a str, ClassId> {
        let all = shape::subobjects(self.program, class).into_iter().flat_map(|(_, class)| {
            let functions =
                shape::facts(self.program, class).into_iter().flat_map(|it| &it.functions);
            functions.filter_map(move |it| Some((it.symbol.as_deref()?, class)))
        });
        all.collect()
    }
}

fn position(named: &Named, index: usize, keyed: usize) -> Position {
    index.checked_sub(keyed).map_or_else(|| Position::Key(named.key.clone()), Position::After)
}

/// A thunk's name is `_ZT`, its adjustments, each ending in `_`, and the function's name less `_Z`.
fn without_thunk(symbol: &str) -> String {
    let adjustments = if symbol.starts_with("_ZTc") { 2 } else { 1 };
    match symbol.strip_prefix("_ZT").and_then(|it| it.splitn(adjustments + 1, '_').last()) {
        Some(rest) => format!("_Z{rest}"),
        None => symbol.to_owned(),
    }
}
