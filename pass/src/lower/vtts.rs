//! Frees VTTs of relocations.
//!
//! A VTT lists the address points that the bases of a class with virtual bases hold while they are
//! built. The complete constructor or destructor passes a piece of it to each base's, which reads
//! it with plain loads and never keeps it. So a VTT can be stored as distances, and the caller can
//! expand the piece on its stack. This waits until the optimiser has inlined most such calls away.

use super::Context;
use super::shim::Shim;
use crate::llvm::{Builder, Module, Value};
use itertools::Itertools;
use relvt_abi::options::Layout;
use relvt_abi::program::{Linkage, SymbolId};
use relvt_abi::prove::Proof;
use rustc_hash::{FxHashMap, FxHashSet};

pub const EXPAND: &str = "relvt_expand_vtt";

/// How deep a chain of constructors is followed to learn how much of a VTT it reads.
const DEPTH: u32 = 64;

/// The VTTs of converted hierarchies, with their names.
pub(super) fn candidates(context: Context, proof: &Proof, shim: &Shim) -> Vec<(SymbolId, String)> {
    let Context { module, program, plan, .. } = context;
    // MemorySanitizer would not see the stack's copy being written.
    if plan.layout == Layout::Plain
        || module.functions().any(|it| it.has_attribute("sanitize_memory"))
    {
        return Vec::new();
    }
    let tables = program.tables.iter().filter(|table| proof.converts(table.class));
    let tables: FxHashSet<SymbolId> = tables.map(|table| table.symbol).collect();
    let vtts = program.symbols.iter_enumerated().filter(|(id, it)| {
        it.name.starts_with("_ZTT")
            && plan.live.symbols[*id]
            && it.linkage == Linkage::Local
            && it.refers_to.iter().all(|table| tables.contains(table))
    });
    let vtts = vtts.map(|(id, it)| (id, it.name.clone())).collect_vec();
    if !vtts.is_empty() {
        shim.keep(EXPAND);
    }
    vtts
}

/// A VTT in the form that [`EXPAND`] reads.
pub fn store<'m>(module: Module<'m>, name: &str, entries: &[Value<'m>]) -> Value<'m> {
    let vtt = module.add_variable(name, module.int(32).array(entries.len()), 4);
    let distances = entries
        .iter()
        .zip((0..).step_by(4))
        .map(|(&it, at)| module.distance(module.address(vtt, at), it));
    vtt.set_constant(module.int(32).constant_array(&distances.collect_vec()));
    vtt
}

/// A call that passes the entries from `first` on.
struct Passing<'m> {
    call: Value<'m>,
    argument: usize,
    first: usize,
}

/// Returns those that it converted. A VTT with any other use than being passed stays as it is.
pub fn convert(module: Module, candidates: &[(SymbolId, String)]) -> FxHashSet<SymbolId> {
    let Some(expand) = module.function(EXPAND) else { return FxHashSet::default() };
    module.stop_keeping(&[expand]);
    let mut converted = FxHashSet::default();
    let mut extents = Extents { module, known: FxHashMap::default() };
    let mut expansions = Vec::new();
    for (id, name) in candidates {
        let Some(old) = module.variable(name) else { continue };
        let Some(passings) = passings(module, old) else { continue };
        let entries = old.initializer().into_iter().flat_map(Value::elements).collect_vec();
        old.rename("");
        let new = store(module, name, &entries);
        for passing in passings {
            let rest = entries.len().saturating_sub(passing.first);
            let read = extents.of_argument(passing.call, passing.argument, DEPTH);
            let count = read.map_or(rest, |it| it.min(rest));
            expansions.push((module.address(new, 4 * passing.first), count, passing));
        }
        converted.insert(*id);
    }

    let mut sizes: FxHashMap<Value, usize> = FxHashMap::default();
    for (_, count, passing) in &expansions {
        let size = sizes.entry(passing.call.function()).or_default();
        *size = *count.max(size);
    }
    let mut buffers: FxHashMap<Value, Value> = FxHashMap::default();
    for (entries, count, Passing { call, argument, .. }) in expansions {
        let buffer = *buffers.entry(call.function()).or_insert_with_key(|function| {
            let entry = function.instructions().next().expect("it holds the call");
            Builder::before(entry).reserve_stack(module.ptr().array(sizes[function].max(1)))
        });
        if count > 0 {
            Builder::before(call).call(expand, &[buffer, entries, module.intptr().constant(count)]);
        }
        call.set_operand(argument, buffer);
        call.forbid_tail_call();
    }
    converted
}

fn passings<'m>(module: Module<'m>, vtt: Value<'m>) -> Option<Vec<Passing<'m>>> {
    vtt.remove_dead_users();
    let mut found = Vec::new();
    let mut pending = vec![(vtt, 0)];
    while let Some((address, offset)) = pending.pop() {
        for user in address.users() {
            if let Some((_, step)) = module.split_offset(user) {
                pending.push((user, offset + step));
                continue;
            }
            user.callee()
                .filter(|it| !it.name_starts_with("llvm.") && !user.must_be_tail_call())?;
            let arguments = user.arguments();
            // One buffer serves a whole function, so a call may take only one piece.
            let is_piece = |it: &Value<'m>| base_of(module, *it).name_starts_with("_ZTT");
            let argument = arguments.iter().positions(is_piece).exactly_one().ok()?;
            let first = usize::try_from(offset).ok()? / module.pointer_size() as usize;
            found.push((arguments[argument] == address).then_some(Passing {
                call: user,
                argument,
                first,
            })?);
        }
    }
    (!found.is_empty()).then_some(found)
}

fn base_of<'m>(module: Module<'m>, address: Value<'m>) -> Value<'m> {
    module.split_offset(address).map_or(address, |(base, _)| base_of(module, base))
}

/// How many entries each parameter is read for. `None` is unknown.
struct Extents<'m> {
    module: Module<'m>,
    known: FxHashMap<Value<'m>, Option<usize>>,
}

impl<'m> Extents<'m> {
    fn of_argument(&mut self, call: Value<'m>, argument: usize, depth: u32) -> Option<usize> {
        let callee = call.callee().filter(|it| it.is_function() && it.is_local())?;
        let parameter = *callee.parameters().get(argument)?;
        if !self.known.contains_key(&parameter) {
            let extent = self.of_address(parameter, depth.checked_sub(1)?);
            self.known.insert(parameter, extent);
        }
        self.known[&parameter]
    }

    fn of_address(&mut self, address: Value<'m>, depth: u32) -> Option<usize> {
        let word = u64::from(self.module.pointer_size());
        let mut extent = 0;
        for user in address.users() {
            extent = extent.max(if let Some((_, step)) = self.module.split_offset(user) {
                usize::try_from(u64::try_from(step).ok()?.div_ceil(word)).ok()?
                    + self.of_address(user, depth)?
            } else if user.is_load() {
                usize::try_from(self.module.size_of(user.ty()).div_ceil(word)).ok()?
            } else {
                user.callee()?;
                let argument =
                    user.arguments().iter().positions(|&it| it == address).exactly_one().ok()?;
                self.of_argument(user, argument, depth)?
            });
        }
        Some(extent)
    }
}
