//! Reads an optimised module for [`relvt_abi::demand`]: the words of its constants, and where its
//! code uses their addresses.

use super::symbols::count_pointers;
use crate::llvm::{Function, GlobalValue, GlobalVariable, Instruction, Ir, Linkage, Value};
use index_vec::IndexVec;
use itertools::Itertools;
use llvm_sys::LLVMOpcode::{LLVMICmp, LLVMInvoke, LLVMLandingPad, LLVMRet};
use relvt_abi::demand::*;
use rustc_hash::FxHashMap;

type Ids<'m> = FxHashMap<GlobalValue<'m>, GlobalId>;

/// The ids follow [`Ir::globals`]. `across` is `None` for a link's only module.
pub fn module(ir: Ir, across: Option<&Across>) -> Module {
    let ids: Ids = ir.globals().zip((0..).map(GlobalId::new)).collect();
    let mut all: IndexVec<GlobalId, Global> =
        ir.globals().map(|it| describe(ir, it, &ids, across)).collect();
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
    Module { globals: all, pointer_size: ir.pointer_size(), is_alone: across.is_none() }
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
    callee?.as_assembly().map(|_| Obstacle::NotUnderstood)
}

fn describe<'m>(
    ir: Ir<'m>,
    global: GlobalValue<'m>,
    ids: &Ids<'m>,
    across: Option<&Across>,
) -> Global {
    let name = global.name();
    let reach = match across.is_some_and(|it| global.as_variable().is_some() && it.contains(&name))
    {
        _ if global.is_local() => Reach::Module,
        true if global.is_declaration() => Reach::Imported,
        true => Reach::Exported,
        false => Reach::Anywhere,
    };
    let kind = match global.as_variable().and_then(|it| Some((it, it.initializer()?))) {
        Some((variable, value)) => {
            let pointers = count_pointers(value);
            let words = if pointers > 0 { words(ir, variable, reach, ids) } else { Ok(Vec::new()) };
            Kind::Data(Data { alignment: ir.alignment_of(variable), pointers, words })
        }
        None if reach == Reach::Imported => {
            Kind::Data(Data { alignment: 1, pointers: 1, words: Ok(Vec::new()) })
        }
        None if global.as_ifunc().is_some() => Kind::Resolved,
        None if global.as_function().is_some() && global.is_defined() => {
            Kind::Code(Code::default())
        }
        None => Kind::Other,
    };
    Global { name, reach, kind, ..Global::default() }
}

fn words<'m>(
    ir: Ir<'m>,
    variable: GlobalVariable<'m>,
    reach: Reach,
    ids: &Ids<'m>,
) -> Result<Vec<Word>, Obstacle> {
    variable.is_constant().then_some(()).ok_or(Obstacle::Writable)?;
    (!variable.has_section()).then_some(()).ok_or(Obstacle::InSection)?;
    let word = |at| {
        let value = ir.fold_load(**variable, at, ir.ptr())?;
        let (base, offset) = ir.split_offset(value).unwrap_or((value, 0));
        let Some(global) = base.as_global() else {
            return value.as_integer().or(value.as_undefined().map(|_| 0)).map(Word::Number);
        };
        let is_fixed =
            global.as_ifunc().is_none() && global.linkage() != Linkage::LLVMExternalWeakLinkage;
        let is_near = is_fixed && global.is_dso_local() && offset >= 0;
        Some(if is_near { Word::Near } else { Word::Far }(ids[&global], offset))
    };
    // LLVM does not read what another definition may replace.
    let bytes =
        if reach == Reach::Anywhere { 0 } else { ir.size_of(variable.value_type()).cast_signed() };
    let words = (0..bytes).step_by(ir.pointer_size() as usize).map(word);
    words.collect::<Option<_>>().ok_or(Obstacle::NotUnderstood)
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
