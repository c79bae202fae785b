//! Writes the modules of a plan: one with the converted tables, and several that define the markers.
//!
//! No backend imports the tables, and the markers name only what they need. So a change of one
//! decision recompiles only the modules that import it.

use crate::decide::Decisions;
use crate::llvm::{Builder, Linkage, Module, Value};
use crate::lower::{
    Baseline, Blocks, Image, Reader, Shim, TABLES_END, TABLES_START, outlines, shapes_code, vtts,
};
use crate::{mapped, resilient, standard};
use anyhow::{Context, Result};
use itertools::Itertools;
use relvt_abi::fragment::Vtt;
use relvt_abi::marker::{Marker, THIN_TABLES, VttPiece, digest};
use relvt_abi::options::Layout;
use relvt_abi::plan::{BlockId, Place, Plan};
use relvt_abi::program::{self, Program, SymbolId};
use relvt_abi::prove::Proof;
use relvt_lld_hook::thin::{ALL_READS, PLAN_STAMP, READ_MODULES, TABLES_MODULE, read_module};
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;

/// ThinLTO copies this list into each module that imports, and it ends up in `.comment`.
const COMMENTS: &str = "llvm.ident";

/// A block's symbol lies this far before it, so that a debugger never takes it for a table's.
const BLOCK_LEAD: u32 = 4;

pub struct Writer<'a, 'm> {
    host: Module<'m>,
    decisions: &'a Decisions,
    program: &'a Program,
    proof: &'a Proof,
    plan: &'a Plan,
    baseline: Baseline,
    /// Only those of converted hierarchies.
    vtts: FxHashMap<String, Vtt>,
    /// All that any object declares, in dead code too.
    markers: Vec<Marker>,
    pieces: Vec<VttPiece>,
}

impl<'a, 'm> Writer<'a, 'm> {
    pub fn new(
        host: Module<'m>,
        decisions: &'a Decisions,
        baseline: Baseline,
        mut vtts: FxHashMap<String, Vtt>,
        (mut markers, mut pieces): (Vec<Marker>, Vec<VttPiece>),
    ) -> Self {
        let Decisions { program, proof, plan, .. } = decisions;
        let tables = program
            .tables
            .iter()
            .filter(|it| proof.converts(it.class) && plan.layout == Layout::Packed);
        let tables: FxHashSet<&str> =
            tables.map(|it| program.symbols[it.symbol].name.as_str()).collect();
        vtts.retain(|_, entries| entries.iter().all(|(table, _)| tables.contains(table.as_str())));
        markers.sort_by_cached_key(Marker::symbol);
        pieces.sort_by_cached_key(VttPiece::symbol);
        Self { host, decisions, program, proof, plan, baseline, vtts, markers, pieces }
    }

    pub fn relative_vtts(&self) -> FxHashSet<SymbolId> {
        let symbols = self.program.symbols.iter_enumerated();
        symbols
            .filter(|(id, it)| self.plan.live.symbols[*id] && self.vtts.contains_key(&it.name))
            .map(|it| it.0)
            .collect()
    }

    pub fn write(&self, directory: &Path, for_full_lto: bool) -> Result<()> {
        let (mut stamps, mut anchors) = (Vec::new(), Vec::new());
        for index in 0..READ_MODULES {
            let name = read_module(index);
            self.save(directory, &name, |module| {
                self.reads(module, |it| it == index);
                let version = format!("{:016x}", digest([&*module.to_bitcode()]));
                anchors.push(format!("{THIN_TABLES}.{name}.{version}"));
                module.add_variable(&anchors[index], module.int(8), 1).share(Linkage::External);
                let stamp = format!("{PLAN_STAMP}{name} {version}");
                stamps.push(stamp.clone());
                vec![stamp]
            })?;
        }
        if for_full_lto {
            self.save(directory, ALL_READS, |module| {
                self.reads(module, |_| true);
                stamps.clone()
            })?;
        }
        self.save(directory, TABLES_MODULE, |module| {
            self.tables(module);
            self.tie(module, &anchors);
            resilient::write(module, self.decisions, &|id| self.declare_unbound(module, id));
            // Only the rewrites refer to some of these, and ThinLTO cannot see that coming.
            let added =
                module.globals().filter(|it| it.is_alias() && it.name_starts_with("relvt."));
            module.keep(&added.collect_vec());
            stamps
        })
    }

    /// `fill` returns the module's stamps. A file that is right already keeps its time.
    fn save(
        &self,
        directory: &Path,
        name: &str,
        fill: impl FnOnce(Module<'m>) -> Vec<String>,
    ) -> Result<()> {
        let bitcode = self.host.with_sibling(&format!("relvt-{name}"), |module| {
            module.set_flags(self.host.flags_where(shapes_code));
            for stamp in fill(module) {
                module.add_named_metadata(COMMENTS, &[stamp]);
            }
            module
                .functions()
                .filter(|it| !it.is_declaration())
                .for_each(|it| self.baseline.apply(it));
            module.to_thin_bitcode()
        });
        let path = directory.join(name);
        if std::fs::read(&path).is_ok_and(|old| old == bitcode) {
            return Ok(());
        }
        std::fs::write(&path, bitcode).with_context(|| format!("cannot write {}", path.display()))
    }

    /// Makes a link fail, or come out right, if its native objects are from different plans.
    fn tie(&self, module: Module<'m>, anchors: &[String]) {
        // A marker that nothing defines would fall back to the standard read.
        let word = module.int(32);
        let list = module.add_variable("relvt.plan.modules", word.array(anchors.len()), 4);
        let anchors = anchors
            .iter()
            .map(|it| module.distance(list, module.declare_variable(it, module.int(8))));
        list.set_constant(word.constant_array(&anchors.collect_vec()));
        module.retain(&[list]);
        // No later plan could replace a standard table that a backend had made internal.
        let Self { program, plan, proof, .. } = self;
        let kept = program
            .tables
            .iter()
            .filter(|it| !proof.converts(it.class) && plan.live.symbols[it.symbol]);
        // And what a backend must export by a second name has to reach that backend alive.
        let exported = self.decisions.exports.type_infos.values().copied().sorted();
        let kept = kept.map(|it| it.symbol).chain(exported);
        module.keep(&kept.map(|it| self.declare_unbound(module, it)).collect_vec());
    }

    /// Every symbol of a converted table is defined, since dead code may still refer to it.
    fn tables(&self, module: Module<'m>) {
        let Self { program, plan, .. } = self;
        Blocks::write(module, program, plan, &|id| self.declare(module, id));
        let image = Image::join(module, &outlines(program, plan));
        let flag = module.add_constant(THIN_TABLES, module.int(8).zero(), module.pointer_size());
        flag.share(Linkage::External);
        module.keep(&[flag].into_iter().chain(image.as_ref().map(|it| it.global)).collect_vec());
        let define = |name: &str, bytes, address| {
            module.add_alias(name, module.int(8).array(bytes), address).share(Linkage::External);
        };
        let bounds = image.as_ref().map_or([flag; 2], Image::bounds);
        [TABLES_START, TABLES_END]
            .into_iter()
            .zip(bounds)
            .for_each(|(name, it)| define(name, 0, it));

        for table in program.tables.iter().filter(|it| self.proof.converts(it.class)) {
            if plan.places[table.parts[0]].is_none() {
                define(&program.symbols[table.symbol].name, 0, flag);
            }
        }
        let address = |it: Place| {
            image.as_ref().expect("it has the block").address(it.block, it.offset.into())
        };
        for column in
            mapped::write(module, self.decisions, &|id| self.declare(module, id), &address)
        {
            column.share(Linkage::External);
        }
        let Some(image) = image else { return };
        let signed = |it: usize| i64::try_from(it).expect("it is in memory");
        for (id, block) in plan.blocks.iter_enumerated() {
            define(&self.block_symbol(id), 0, image.address(id, -i64::from(BLOCK_LEAD)));
            for (table, words) in &block.tables {
                let first = plan.places[program.tables[*table].parts[0]].expect("it is in a block");
                let (point, before) = (first.offset as usize, program.standard_points(*table)[0]);
                let start = image.address(id, signed(point) - signed(before));
                define(
                    &program.symbols[program.tables[*table].symbol].name,
                    4 * words.end + before - point,
                    start,
                );
            }
        }
    }

    fn reads(&self, module: Module<'m>, wanted: impl Fn(usize) -> bool) {
        let Self { program, plan, .. } = self;
        let shim = Shim::new(module);
        let address = |place: Place| {
            let ty = module.int(32).array(1 + plan.blocks[place.block].words.len());
            module.address(
                module.declare_variable(&self.block_symbol(place.block), ty),
                BLOCK_LEAD + place.offset,
            )
        };
        let symbols = |id| self.declare(module, id);
        let reader = Reader {
            module,
            symbols: &symbols,
            address: &address,
            shim: &shim,
            has_records: plan.has_records(),
            audit: None,
            mapped: &program.mapped,
        };

        let known =
            program.reads.iter().zip(&plan.reads).filter(|it| plan.live.symbols[it.0.symbol]);
        let known: FxHashMap<&str, _> =
            known.map(|it| (&*program.symbols[it.0.symbol].name, it)).collect();
        for marker in
            self.markers.iter().filter(|it| wanted(shard(it.class_name().map_or("", |it| &it.0))))
        {
            let name = marker.symbol();
            let function = define_marker(module, &name, standard::function_type(module, marker));
            let (builder, arguments) = (Builder::body(function), function.parameters());
            let converts =
                |name| program.find_class(name).is_some_and(|it| self.proof.converts(it));
            match known.get(&*name) {
                Some((read, lowering)) => {
                    builder.ret(reader.prepare(&read.marker, lowering)(&builder, arguments))
                }
                // Should code that was found dead run after all, it must not read the wrong word.
                None if marker.class_name().map_or(!plan.blocks.is_empty(), converts) => {
                    builder.trap()
                }
                None => builder.ret(standard::read(&builder, marker, &arguments)),
            }
        }
        for piece in self.pieces.iter().filter(|it| wanted(shard(&it.vtt))) {
            let marker =
                define_marker(module, &piece.symbol(), module.ptr().function(&[module.ptr(); 2]));
            let (builder, arguments) = (Builder::body(marker), marker.parameters());
            match self.vtts.get(&piece.vtt).filter(|it| piece.first + piece.count <= it.len()) {
                Some(entries) => {
                    let entries = entries.iter().map(|(table, at)| {
                        module.address(module.declare_variable(table, module.int(8).array(0)), *at)
                    });
                    let name = format!("relvt.relative.{}", piece.vtt);
                    let stored = module
                        .variable(&name)
                        .unwrap_or_else(|| vtts::store(module, &name, &entries.collect_vec()));
                    let count = module.intptr().constant(piece.count);
                    builder.call(
                        shim.function(vtts::EXPAND),
                        &[arguments[0], module.address(stored, 4 * piece.first), count],
                    );
                    builder.ret(arguments[0]);
                }
                None => builder.ret(arguments[1]),
            }
        }
    }

    /// Named after a table, so that it stays the same while other blocks come and go.
    fn block_symbol(&self, block: BlockId) -> String {
        let first = &self.program.tables[self.plan.blocks[block].tables[0].0];
        format!("relvt.block.{}", self.program.symbols[first.symbol].name)
    }

    /// A declaration that leaves the symbol's visibility as it is.
    fn declare_unbound(&self, module: Module<'m>, id: SymbolId) -> Value<'m> {
        let symbol = &self.program.symbols[id];
        match symbol.data_bytes {
            0 => module.declare(&symbol.name, module.void().function(&[])),
            _ => module.import_variable(&symbol.name, module.int(8).array(0)),
        }
    }

    fn declare(&self, module: Module<'m>, id: SymbolId) -> Value<'m> {
        let (symbol, global) = (&self.program.symbols[id], self.declare_unbound(module, id));
        match symbol.linkage {
            _ if symbol.is_trap() => {}
            program::Linkage::Local | program::Linkage::Hidden => global.share(Linkage::External),
            program::Linkage::Exported | program::Linkage::Outside => global.protect(),
        }
        global
    }
}

fn define_marker<'m>(module: Module<'m>, name: &str, ty: crate::llvm::Type<'m>) -> Value<'m> {
    let marker = module.add_function(name, ty);
    marker.share(Linkage::External);
    marker.add_attributes(&["alwaysinline", "nounwind"]);
    marker
}

/// The names of internal classes change with more edits, so they have half the modules to themselves.
fn shard(class: &str) -> usize {
    let half = READ_MODULES / 2;
    let internal = class.contains('@') || class.contains(".llvm.");
    usize::from(digest([class.as_bytes()]).to_be_bytes()[0]) % half
        + if internal { half } else { 0 }
}
