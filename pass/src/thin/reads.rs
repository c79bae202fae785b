//! Fills the plan's modules of reads, which define the markers for the backends to import.
//!
//! A marker names only what it needs, so a changed decision recompiles only those who import it.

use super::names::{block_symbol, declare_local};
use crate::decide::Decisions;
use crate::llvm::{Builder, Linkage, Module, Type, Value};
use crate::lower::{LEAD, Reader, Shim, vtts};
use crate::standard;
use itertools::Itertools;
use relvt_abi::fragment::{Resolutions, Vtt};
use relvt_abi::marker::{Marker, VttPiece, digest};
use relvt_abi::options::Layout;
use relvt_abi::plan::Place;
use relvt_abi::program::SymbolId;
use relvt_lld_hook::thin::READ_MODULES;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Reads<'a> {
    decisions: &'a Decisions,
    /// Only those of converted hierarchies.
    vtts: FxHashMap<String, Vtt>,
    /// All that any object declares, in dead code too.
    markers: Vec<Marker>,
    pieces: Vec<VttPiece>,
}

impl<'a> Reads<'a> {
    pub fn new(
        decisions: &'a Decisions,
        mut vtts: FxHashMap<String, Vtt>,
        resolutions: &Resolutions,
    ) -> Self {
        let Decisions { program, proof, plan, .. } = decisions;
        let tables = program
            .tables
            .iter()
            .filter(|it| proof.converts(it.class) && plan.layout == Layout::Packed);
        let tables: FxHashSet<&str> =
            tables.map(|it| program.symbols[it.symbol].name.as_str()).collect();
        vtts.retain(|_, entries| entries.iter().all(|(table, _)| tables.contains(table.as_str())));
        let ours =
            resolutions.keys().filter(|it| it.starts_with(relvt_abi::marker::PREFIX)).sorted();
        let markers = ours.clone().filter_map(|it| Marker::parse(it)).collect();
        Self {
            decisions,
            vtts,
            markers,
            pieces: ours.filter_map(|it| VttPiece::parse(it)).collect(),
        }
    }

    pub fn relative_vtts(&self) -> FxHashSet<SymbolId> {
        let Decisions { program, plan, .. } = self.decisions;
        let live = program.symbols.iter_enumerated().filter(|it| plan.live.symbols[it.0]);
        live.filter(|it| self.vtts.contains_key(&it.1.name)).map(|it| it.0).collect()
    }

    /// Defines the markers of the modules that are `wanted`.
    pub fn write(&self, module: Module, wanted: impl Fn(usize) -> bool) {
        let shim = Shim::new(module);
        self.markers(module, &shim, &wanted);
        self.vtt_pieces(module, &shim, &wanted);
    }

    fn markers<'m>(&self, module: Module<'m>, shim: &Shim<'m>, wanted: impl Fn(usize) -> bool) {
        let decisions = self.decisions;
        let Decisions { program, plan, proof, .. } = decisions;
        let address = |place: Place| {
            let ty = module.int(32).array(1 + plan.blocks[place.block].words.len());
            module.address(
                module.declare_variable(&block_symbol(decisions, place.block), ty),
                LEAD + place.offset,
            )
        };
        let symbols = |id| declare_local(module, &program.symbols[id]);
        let reader = Reader {
            module,
            symbols: &symbols,
            address: &address,
            shim,
            has_records: plan.has_records(),
            audit: None,
            mapped: &program.mapped,
        };

        let known =
            program.reads.iter().zip(&plan.reads).filter(|it| plan.live.symbols[it.0.symbol]);
        let known: FxHashMap<&str, _> =
            known.map(|it| (&*program.symbols[it.0.symbol].name, it)).collect();
        for marker in self
            .markers
            .iter()
            .filter(|it| wanted(shard(it.class_name().map_or("", |it| it.as_str()))))
        {
            let name = marker.symbol();
            let function = define_marker(module, &name, standard::function_type(module, marker));
            let (builder, arguments) = (Builder::body(function), function.parameters());
            let converts = |name| program.find_class(name).is_some_and(|it| proof.converts(it));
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
    }

    fn vtt_pieces<'m>(&self, module: Module<'m>, shim: &Shim<'m>, wanted: impl Fn(usize) -> bool) {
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
}

fn define_marker<'m>(module: Module<'m>, name: &str, ty: Type<'m>) -> Value<'m> {
    let marker = module.add_function(name, ty);
    marker.share(Linkage::External);
    marker.add_attributes(&["alwaysinline", "nounwind"]);
    marker
}

/// The names of internal classes change with more edits, so they have half the modules to
/// themselves.
fn shard(class: &str) -> usize {
    let half = READ_MODULES / 2;
    let internal = class.contains('@') || class.contains(".llvm.");
    usize::from(digest([class.as_bytes()]).to_be_bytes()[0]) % half
        + if internal { half } else { 0 }
}
