//! Reads an optimised module for [`relvt_abi::demand`]: the words of its constants, and where its
//! code uses their addresses.

use super::symbols::count_pointers;
use crate::llvm::{Function, GlobalValue, Instruction, Ir, Linkage, Value};
use index_vec::IndexVec;
use itertools::Itertools;
use llvm_sys::LLVMOpcode::{LLVMCallBr, LLVMICmp, LLVMInvoke, LLVMLandingPad, LLVMRet};
use relvt_abi::demand::*;
use rustc_hash::FxHashMap;

type Ids<'m> = FxHashMap<GlobalValue<'m>, GlobalId>;

/// No code model puts so small an object out of a distance's reach.
const MOST_NEAR_BYTES: u64 = 1 << 16;

/// The ids follow [`Ir::globals`].
pub fn module(ir: Ir, setting: &Setting) -> Module {
    let ids: Ids = ir.globals().zip((0..).map(GlobalId::new)).collect();
    let mut all: IndexVec<GlobalId, Global> =
        ir.globals().map(|it| describe(ir, it, &ids, setting)).collect();
    let mut sites: FxHashMap<Function, Vec<_>> = FxHashMap::default();
    for (id, global) in all.indices().zip(ir.globals()) {
        let mut pending = global.users().into_iter().map(|it| (it, global.value())).collect_vec();
        while let Some((user, used)) = pending.pop() {
            let Some(owner) = user.as_global().or(user.as_instruction().map(|it| *it.function()))
            else {
                pending.extend(user.users().into_iter().map(|it| (it, user)));
                continue;
            };
            all[ids[&owner]].refers_to.push(id);
            let (Global { kind, is_taken, .. }, call) = (&mut all[id], user.as_call());
            *is_taken |= owner.as_function().is_some()
                && call.is_none_or(|it| it.arguments().contains(&used));
            let Kind::Data(Data { words: words @ Ok(_), pointers: 1.., .. }) = kind else {
                continue;
            };
            if let Some(obstacle) = let_out_by(user) {
                *words = Err(obstacle);
                continue;
            }
            match (user.as_instruction(), owner.as_function()) {
                // A comparison reads nothing, and gives the address to nobody.
                (Some(it), Some(_)) if it.opcode() == Some(LLVMICmp) => {}
                (Some(it), Some(function)) if !function.has_attribute("naked") => {
                    let places = it.places_of_use(used).into_iter().map(|it| (it, id));
                    sites.entry(function).or_default().extend(places);
                }
                (_, Some(_)) => *words = Err(Obstacle::NotUnderstood),
                (_, None) => {}
            }
        }
    }
    sites.into_iter().for_each(|(it, sites)| all[ids[&*it]].kind = Kind::Code(code(it, &sites)));
    Module { globals: all, pointer_size: ir.pointer_size(), is_alone: setting.is_alone }
}

/// Why no test can stand before a use: the unwinder reads what a `catch` names, and assembly can put
/// an address anywhere.
pub(super) fn let_out_by(user: Value) -> Option<Obstacle> {
    let callee = user.as_call().map(|it| it.callee());
    if user.opcode() == Some(LLVMLandingPad)
        || callee.is_some_and(|it| it.name_starts_with("llvm.eh.typeid"))
    {
        return Some(Obstacle::Caught);
    }
    let is_assembly = callee.is_some_and(|it| it.as_assembly().is_some());
    (is_assembly || user.opcode() == Some(LLVMCallBr)).then_some(Obstacle::NotUnderstood)
}

fn describe<'m>(ir: Ir<'m>, global: GlobalValue<'m>, ids: &Ids<'m>, setting: &Setting) -> Global {
    let name = global.name();
    let reach = match global.as_variable().is_some() && setting.is_shared(&name) {
        _ if global.is_local() => Reach::Module,
        true if global.is_declaration() => Reach::Imported,
        true => Reach::Exported,
        false => Reach::Anywhere,
    };
    let word = |(target, offset): (Option<GlobalValue<'m>>, i64)| {
        let Some(it) = target else { return Word::Number(offset) };
        let bytes = it.as_variable().and_then(|it| it.initializer()).map(|it| ir.size_of(it.ty()));
        let is_near = it.is_dso_local()
            && it.linkage() != Linkage::LLVMExternalWeakLinkage
            && bytes.unwrap_or(0).max(offset.cast_unsigned()) <= MOST_NEAR_BYTES
            && !setting.is_far(&it.name());
        (if is_near { Word::Near } else { Word::Far })(ids[&it], offset)
    };
    let kind = match global.as_variable().and_then(|it| Some((it, it.initializer()?))) {
        Some((variable, value)) => {
            let words = words(ir, global).map(|it| it.into_iter().map(word).collect());
            let (alignment, pointers) = (ir.alignment_of(variable), count_pointers(value));
            Kind::Data(Data { alignment, pointers, words })
        }
        None if reach == Reach::Imported => {
            Kind::Data(Data { alignment: 1, pointers: 1, words: Ok(Vec::new()) })
        }
        None if global.as_function().is_some() && global.is_defined() => {
            Kind::Code(Code::default())
        }
        None => Kind::Other,
    };
    let is_early = global.as_ifunc().is_some() || setting.is_early(&name);
    Global { name, reach, kind, is_early, ..Global::default() }
}

/// Each as an offset from a global, or from nothing. Empty unless the global is data with pointers.
pub fn words<'m>(
    ir: Ir<'m>,
    global: GlobalValue<'m>,
) -> Result<Vec<(Option<GlobalValue<'m>>, i64)>, Obstacle> {
    let data = global.as_variable().and_then(|it| Some((it, it.initializer()?)));
    let Some((variable, whole)) = data else { return Ok(Vec::new()) };
    let word = |at| {
        let value = ir.word_of(whole, at).ok_or(Obstacle::NotUnderstood)?;
        let (base, offset) = ir.split_offset(value).unwrap_or((value, 0));
        let number = || value.as_integer().or(value.as_undefined().map(|_| 0));
        match base.as_global() {
            Some(it) if it.as_ifunc().is_some() => Err(Obstacle::UsedEarly),
            Some(it) => Ok((Some(it), offset)),
            None => Ok((None, number().ok_or(Obstacle::NotUnderstood)?)),
        }
    };
    match (ir.size_of(whole.ty()), count_pointers(whole)) {
        (_, 0) => Ok(Vec::new()),
        _ if !variable.is_constant() => Err(Obstacle::Writable),
        _ if variable.has_section() => Err(Obstacle::InSection),
        _ if ir.alignment_of(variable) > PAGE => Err(Obstacle::NotUnderstood),
        (bytes, pointers) if is_sparse(bytes, pointers) => Err(Obstacle::Sparse),
        (bytes, _) => (0..bytes).step_by(ir.pointer_size() as usize).map(word).collect(),
    }
}

fn code<'m>(function: Function<'m>, sites: &[(Instruction<'m>, GlobalId)]) -> Code {
    let instructions = function.instructions();
    let numbers: FxHashMap<Value, usize> =
        instructions.iter().map(|it| it.value()).zip(0..).collect();
    let ends = instructions
        .iter()
        .filter_map(|it| Some((numbers[&it.value()], it, it.successors()?)))
        .collect_vec();
    let blocks = ends.iter().map(|(last, end, next)| {
        let block =
            |it: &Instruction<'m>| ends.partition_point(|(last, ..)| *last < numbers[&it.value()]);
        let mut successors = next.iter().map(block).collect_vec();
        let landing_pad = successors.pop_if(|_| end.opcode() == Some(LLVMInvoke));
        Block { last: *last, successors, landing_pad, returns: end.opcode() == Some(LLVMRet) }
    });
    let runs = Instruction::frequencies(&sites.iter().map(|(it, _)| *it).collect_vec());
    let sites = sites.iter().zip(runs).map(|(&(it, object), runs)| Site {
        instruction: numbers[&it.value()],
        object,
        ran: runs.profiled.then_some(runs.ran_in_profile),
    });
    Code { blocks: blocks.collect(), sites: sites.collect() }
}
