//! Constant data that is built when code first needs it, in place of being relocated at start-up.
//!
//! The loader writes every pointer in constant data, and so dirties its page, though most of that
//! data is never read. Here such an object moves to zeroed storage, and its contents are kept as
//! read-only distances. Its address stays a link-time constant, and its layout stays standard, so
//! no proof about other code is needed: whoever has its address got it from code that tested first.
//!
//! This runs on an LLVM module once the optimiser has finished with it. Under ThinLTO each backend
//! does it for the objects that its module defines, and [`Setting`] says which of them others may use.
//!
//! 1. [`choose`] finds the objects that can wait.
//! 2. [`sites`] finds where each function must test.
//! 3. [`order`] puts together the objects that are used together.
//! 4. [`encode`] writes what `runtime/demand.cpp` builds the pages from.

mod choose;
mod encode;
mod kernel;
mod order;
mod setting;
mod sites;
pub mod tally;

pub use choose::is_sparse;
use encode::Unit;
pub use encode::{Item, Target};
pub use kernel::Kernel;
pub use setting::Setting;
pub use tally::{Obstacle, Tally};

use crate::decide::Link;
use crate::emit::{Base, Contents, Emitter, Field, Function, Scope};
use crate::evidence::{Backends, Evidence, Output};
use crate::symbols::shim;
use index_vec::{IndexVec, define_index_type, index_vec};
use itertools::Itertools;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

define_index_type! { pub struct GlobalId = u32; }

/// The smallest page of any target.
pub const PAGE: u32 = 4096;

/// How finely a ThinLTO module says what it needs. It does not know where pages will start.
const THIN_UNIT: u32 = 256;

pub struct Module {
    pub globals: IndexVec<GlobalId, Global>,
    pub pointer_size: u32,
    /// Whether it is the link's only module, so that its storage can start a page.
    pub is_alone: bool,
}

#[derive(Default)]
pub struct Global {
    pub name: String,
    pub reach: Reach,
    pub refers_to: Vec<GlobalId>,
    /// Whether code uses its address other than to call it.
    pub is_taken: bool,
    /// Whether it is an ifunc, or the resolver of one in another module can reach it.
    pub is_early: bool,
    pub kind: Kind,
}

/// What else can refer to a global.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reach {
    Module,
    /// Other ThinLTO modules, which test before they use it.
    Exported,
    /// The same, and one of those defines it.
    Imported,
    #[default]
    Anywhere,
}

#[derive(Default)]
pub enum Kind {
    Data(Data),
    Code(Code),
    /// An alias, an ifunc or a declaration.
    #[default]
    Other,
}

pub struct Data {
    pub alignment: u32,
    /// How many relocations it costs as it is.
    pub pointers: u64,
    /// Empty if it has no pointer.
    pub words: Result<Vec<Word>, Obstacle>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Word {
    Number(i64),
    /// An address at a fixed distance.
    Near(GlobalId, i64),
    /// One that only the loader knows.
    Far(GlobalId, i64),
}

/// A function with no site has no blocks either. Its instructions are numbered from 0.
#[derive(Default)]
pub struct Code {
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
}

pub struct Block {
    /// The number of the instruction that ends it.
    pub last: usize,
    pub successors: Vec<usize>,
    /// Where an exception goes. It is not among the successors.
    pub landing_pad: Option<usize>,
    pub returns: bool,
}

/// An instruction before which an object must be ready.
pub struct Site {
    pub instruction: usize,
    pub object: GlobalId,
    /// `None` without a profile.
    pub ran: Option<bool>,
}

#[derive(Default)]
pub struct Plan {
    /// Each object that moves, and its offset in the storage.
    pub placed: Vec<(GlobalId, u32)>,
    pub storage_bytes: u32,
    pub storage_alignment: u32,
    /// One byte for each set of pages that some test asks for.
    pub flags: u32,
    /// Pointers that the loader fills, for the words that only it knows.
    pub cells: Vec<(GlobalId, i64)>,
    pub contents: Vec<Item>,
    pub tests: Vec<Test>,
    /// The offset in the contents of the record for each exported object.
    pub exports: Vec<(GlobalId, u32)>,
    /// The record for the imported objects that cannot wait here, as when a backend has worked out a
    /// static constructor's result. A constructor builds those.
    pub at_start: Option<u32>,
    pub tally: Tally,
}

/// Before this instruction: unless the flag is set, pass the shim this offset into the contents.
pub struct Test {
    pub function: GlobalId,
    pub instruction: usize,
    pub flag: u32,
    pub record: u32,
}

impl Plan {
    pub fn is_idle(&self) -> bool {
        self.flags == 0 && self.placed.is_empty()
    }
}

impl Module {
    fn data(&self) -> impl Iterator<Item = (GlobalId, &Data)> {
        self.globals.iter_enumerated().filter_map(|(id, it)| match &it.kind {
            Kind::Data(data) => Some((id, data)),
            _ => None,
        })
    }

    fn code(&self, id: GlobalId) -> Option<&Code> {
        match &self.globals[id].kind {
            Kind::Code(code) => Some(code),
            _ => None,
        }
    }

    /// `main`, and the static constructors.
    fn entry_points(&self) -> Vec<GlobalId> {
        let named = |name: &'static str| {
            self.globals.iter_enumerated().filter(move |(_, it)| it.name == name)
        };
        let constructors =
            named("llvm.global_ctors").flat_map(|(_, it)| it.refers_to.iter().copied());
        constructors
            .chain(named("main").map(|(id, _)| id))
            .filter(|&it| self.code(it).is_some())
            .collect()
    }
}

pub fn plan(module: &Module) -> Plan {
    let chosen = choose::choose(module);
    let is_waiting = |it: GlobalId| chosen.waiting[it];
    let functions = module.globals.indices().filter(|&it| !chosen.implied[it]);
    let needs = functions.filter_map(|it| Some((it, sites::place(module.code(it)?, is_waiting))));
    let needs: FxHashMap<GlobalId, Vec<sites::Need>> =
        needs.filter(|(_, it)| !it.is_empty()).collect();

    let mut encoder = encode::Encoder::new(module, &order::order(module, &chosen, &needs));
    let unit = if module.is_alone { PAGE } else { THIN_UNIT };
    let closures = closures(module, &chosen, |it| match module.globals[it].reach {
        Reach::Imported => vec![Unit::Imported(it)],
        _ => encoder.units(it, unit),
    });
    let mut tests = Vec::new();
    for (&function, needs) in needs.iter().sorted_by_key(|(function, _)| **function) {
        let units = needs.iter().map(|it| {
            it.objects.iter().flat_map(|&it| &closures[it]).copied().sorted().dedup().collect_vec()
        });
        let units = units.collect_vec();
        for (need, own) in needs.iter().zip(&units) {
            let earlier = std::iter::successors(need.after, |&it| needs[it].after)
                .take(sites::FARTHEST)
                .collect_vec();
            if !own
                .iter()
                .all(|unit| earlier.iter().any(|&it| units[it].binary_search(unit).is_ok()))
            {
                let (flag, record) = encoder.group(own, unit);
                tests.push(Test { function, instruction: need.instruction, flag, record });
            }
        }
    }
    let with =
        |reach| module.globals.indices().filter(move |&it| module.globals[it].reach == reach);
    let exports =
        with(Reach::Exported).map(|it| (it, encoder.group(&closures[it], unit).1)).collect();
    let urgent =
        with(Reach::Imported).filter(|&it| !chosen.waiting[it]).map(Unit::Imported).collect_vec();
    let at_start = (!urgent.is_empty()).then(|| encoder.group(&urgent, unit).1);
    let mut plan = Plan { tests, exports, at_start, ..encoder.finish() };
    plan.tally = Tally::of(module, &chosen.obstacles, &plan);
    plan
}

/// For each object, the units of storage that must be built before its address gets out: its own,
/// and those of all that can be reached from it with no further test.
fn closures(
    module: &Module,
    chosen: &choose::Chosen,
    own: impl Fn(GlobalId) -> Vec<Unit>,
) -> IndexVec<GlobalId, Vec<Unit>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(module.globals.len(), 0);
    module.globals.iter().for_each(|_| _ = graph.add_node(()));
    for from in module.globals.indices() {
        graph.extend_with_edges(chosen.leads_to(module, from).map(|to| (from.raw(), to.raw())));
    }
    let mut all = index_vec![Vec::new(); module.globals.len()];
    // Each cycle comes after all that it leads to.
    for cycle in petgraph::algo::kosaraju_scc(&graph) {
        let ids = || cycle.iter().map(|it: &NodeIndex| GlobalId::new(it.index()));
        let further =
            ids().flat_map(|it| chosen.leads_to(module, it)).flat_map(|it| &all[it]).copied();
        let units = ids().flat_map(&own).chain(further).sorted().dedup().collect_vec();
        ids().for_each(|it| all[it].clone_from(&units));
    }
    all
}

/// The least alignment of a module's storage. The units of a module that is alone are pages.
pub(super) fn least_alignment(module: &Module) -> u32 {
    if module.is_alone { PAGE } else { module.pointer_size }
}

/// Defines what the shim needs besides the modules' contents, and the note by which
/// `relvt/on_demand.h` finds it in each loaded file.
pub fn emit(emitter: &mut Emitter) {
    let Link { evidence, options, .. } = emitter.link;
    let Some(kernel) = evidence.kernel.filter(|_| options.on_demand) else { return };
    let numbers = Contents::Fields(kernel.numbers().map(Field::Int32).into());
    emitter.add(shim::KERNEL, Scope::Link, 4, numbers);
    emitter.function(shim::SYSTEM_CALL.to_owned(), Function::Assembly(kernel.call()));
    let owner =
        b"relvt-pages\0".as_chunks().0.iter().map(|&it| Field::Int32(i32::from_le_bytes(it)));
    let build = Field::Distance { from: 24, to: Base::Code(shim::BUILD_ALL.to_owned()).into() };
    let fields = [12, 4, 1].map(Field::Int32).into_iter().chain(owner).chain([build]).collect();
    emitter.add_in_section(&emitter.fresh_name("note"), NOTE_SECTION, 4, Contents::Fields(fields));
}

const NOTE_SECTION: &str = ".note.relvt.pages";

/// Lists each module's contents, for the shim to find through the section's bounds.
pub const LIST_SECTION: &str = "relvt_chunks";

/// Runs before the constructors of the program, whose least priority is 101.
pub const FIRST_CONSTRUCTORS: &str = ".init_array.00050";
/// The storage of all modules.
pub const STORAGE_SECTION: &str = ".bss.relvt_pages";
/// Every run writes some flags. Among the zeroed data they would lie past the type_infos that are
/// seldom made, and could make a page private by themselves.
pub const FLAGS_SECTION: &str = ".data.relvt_flags";

/// The shim replaces whole pages, so no other data may share one with the storage. The user's own
/// script need not know these sections.
pub fn linker_script() -> String {
    let page = format!("ALIGN(MAX({PAGE}, CONSTANT(MAXPAGESIZE)))");
    format!(
        "OVERWRITE_SECTIONS {{
  {STORAGE_SECTION} : {page} {{ *({STORAGE_SECTION}) . = {page}; }}
  {LIST_SECTION} : {{ KEEP(*({LIST_SECTION})) }}
  {NOTE_SECTION} : {{ KEEP(*({NOTE_SECTION})) }}
}}\n"
    )
}

/// Why a link can build nothing on demand, though it has relocations.
pub fn obstacle_of_link(evidence: &Evidence) -> Option<&'static str> {
    let all = [
        (evidence.output == Output::Relocatable, "a link with -r is not the last one"),
        (evidence.emits_relocations, "with --emit-relocs, BOLT would move the functions"),
        (evidence.backends == Backends::Elsewhere, "these LTO backends cannot run the plugin"),
        (evidence.kernel.is_none(), "relvt does not know this processor's system calls"),
    ];
    all.into_iter().find_map(|(holds, why)| holds.then_some(why))
}
