//! Applies the plan. Everything is decided by now, so nothing here can fail.
//!
//! [`run`] comes before the optimiser: it writes the tables as separate blocks, and replaces every
//! marker. [`Unsealed::seal`] comes after it, and joins the blocks that are left.

mod audit;
mod baseline;
mod blocks;
mod casts;
mod direct;
mod heat;
mod image;
mod reads;
mod seal;
mod shim;
mod stubs;
mod type_infos;
pub mod vtts;

pub use baseline::{Baseline, shapes_code};
pub use blocks::{Blocks, Symbols, trap_thunk};
pub use image::{Image, LEAD, outlines};
pub use reads::Reader;
pub use seal::Unsealed;
pub use shim::{Shim, Stops, TABLES_END, TABLES_START, largest_page, link_resilient};

use crate::collect::Handles;
use crate::decide::Decisions;
use crate::llvm::{Linkage, Module, Value};
use crate::mark::UNITS;
use crate::{mapped, resilient, rewrite};
use audit::Audit;
use relvt_abi::marker::Marker;
use relvt_abi::options::{CallForm, Options};
use relvt_abi::plan::Plan;
use relvt_abi::program::Program;
use rustc_hash::FxHashSet;

/// What each step of lowering looks at.
#[derive(Clone, Copy)]
struct Context<'a, 'm> {
    module: Module<'m>,
    program: &'a Program,
    handles: &'a Handles<'m>,
    plan: &'a Plan,
}

pub fn run<'m>(
    module: Module<'m>,
    handles: &Handles<'m>,
    decisions: &Decisions,
    options: &Options,
) -> Unsealed {
    let Decisions { program, proof, plan, .. } = decisions;
    let context = Context { module, program, handles, plan };
    module.erase_named_metadata(UNITS);
    let symbols = |id| handles.symbols[id];
    let mut blocks = Blocks::write(module, program, plan, &symbols);
    blocks.hide_large(plan);
    let audit = (options.audit && !plan.blocks.is_empty()).then(|| Audit::write(context, &blocks));

    rewrite::apply(module, &decisions.rewrites);
    for &(table, load, value) in &handles.table_uses.loads {
        if proof.converts(program.tables[table].class) {
            load.give_way_to(value);
        }
    }
    for &(part, old) in &handles.table_uses.points {
        if let Some(place) = plan.places[part] {
            old.replace_uses(audit.as_ref().map_or(blocks.address(place), |it| it.decoy(part)));
        }
    }
    // In audit mode a vptr holds a decoy, which neither a guard nor a stub would know.
    let form = if options.audit { CallForm::Inline } else { options.calls };
    let guarded = if form == CallForm::Auto { direct::shape(context, &blocks) } else { 0 };
    let shim = Shim::new(module);
    let (address, has_records) = (|place| blocks.address(place), plan.has_records());
    Reader {
        module,
        symbols: &symbols,
        address: &address,
        shim: &shim,
        has_records,
        audit: audit.as_ref(),
        mapped: &program.mapped,
    }
    .replace_calls(program, plan);
    let vtts = vtts::candidates(context, proof, &shim);
    let baseline = Baseline::of(module);

    // Only the old tables hold on to the dead now, and a live neighbour must not.
    for (id, global) in handles.symbols.iter_enumerated() {
        if !plan.live.symbols[id] && global.is_local() {
            global.leave_comdat();
        }
    }
    for table in program.tables.iter().filter(|table| proof.converts(table.class)) {
        handles.symbols[table.symbol].leave_comdat();
        handles.symbols[table.symbol].set_linkage(Linkage::Internal);
        handles.symbols[table.symbol].rename(seal::REPLACED);
    }
    mapped::write(module, decisions, &symbols, &address);
    // Last, because this erases globals that the handles stand for.
    resilient::write(module, decisions, &symbols);
    rewrite::export(module, &decisions.rewrites);
    let added = module.functions().filter(|it| !it.is_declaration() && !handles.knows(*it));
    added.for_each(|function| baseline.apply(function));
    Unsealed {
        has_tables: true,
        blocks: image::outlines(program, plan),
        vtts,
        form,
        guarded_sites: guarded,
    }
}

/// In a link that ThinLTO shares, gives the code for full LTO its own copy of the plan's `reads`.
pub fn adopt(module: Module, reads: &[u8], options: &Options) -> Unsealed {
    module.erase_named_metadata(UNITS);
    let known: FxHashSet<Value> = module.functions().filter(|it| !it.is_declaration()).collect();
    let baseline = Baseline::of(module);
    module.link_portable(reads);
    let added = module.functions().filter(|it| !it.is_declaration() && !known.contains(it));
    added.for_each(|function| baseline.apply(function));
    let type_id = module.function(&Marker::TypeInfo.symbol());
    reads::allow_writes(Vec::from_iter(type_id));
    Unsealed { form: options.calls, ..Unsealed::default() }
}
