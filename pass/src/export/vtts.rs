//! Marks the uses of VTTs, so that a plan can free them of relocations. `lower/vtts.rs` says how.
//!
//! A use that is left alone reads the standard VTT, whose entries are right in either layout.

use super::reads::wrapper;
use crate::llvm::{Builder, Module, Value};
use itertools::Itertools;
use relvt_abi::fragment::Vtt;
use relvt_abi::marker::VttPiece;

fn all(module: Module) -> impl Iterator<Item = Value> {
    module.variables().filter(|it| it.name_starts_with("_ZTT"))
}

fn name(vtt: Value, suffix: &str) -> String {
    format!("{}{}", vtt.name(), if vtt.is_local() { suffix } else { "" })
}

pub fn list<'m>(module: Module<'m>, suffix: &str) -> Vec<(String, Vtt)> {
    let entry = |it| module.split_offset(it).map(|(table, at)| (table.name().into_owned(), at));
    let entries = |vtt: Value<'m>| vtt.initializer()?.elements().map(entry).collect::<Option<_>>();
    all(module)
        .filter(|it| !it.is_copy())
        .filter_map(|it| Some((name(it, suffix), entries(it)?)))
        .collect()
}

pub fn mark(module: Module, suffix: &str) {
    // MemorySanitizer would not see the stack's copy being written.
    if module.functions().any(|it| it.has_attribute("sanitize_memory")) {
        return;
    }
    let word = module.pointer_size() as usize;
    for vtt in all(module).collect_vec() {
        let Some(length) = vtt.value_type().array_length() else { continue };
        let inner = vtt.users().into_iter().filter(|it| it.is_constant());
        let inner =
            inner.filter_map(|it| Some((it, usize::try_from(module.split_offset(it)?.1).ok()?)));
        for (address, offset) in
            inner.chain([(vtt, 0)]).filter(|it| it.1 < length * word).collect_vec()
        {
            for user in address.users().into_iter().unique() {
                let first = offset / word;
                let count = match user.callee() {
                    Some(callee)
                        if !callee.name_starts_with("llvm.") && !user.must_be_tail_call() =>
                    {
                        length - first
                    }
                    None if user.is_load() => {
                        usize::try_from(module.size_of(user.ty())).map_or(0, |it| it.div_ceil(word))
                    }
                    _ => continue,
                };
                pass_piece(user, address, &VttPiece { vtt: name(vtt, suffix), first, count });
            }
        }
    }
}

fn pass_piece<'m>(user: Value<'m>, address: Value<'m>, piece: &VttPiece) {
    let (module, symbol) = (user.function().module(), piece.symbol());
    let known = module.function(&symbol).and_then(|it| it.calls().pop()).map(Value::function);
    let ty = module.ptr().function(&[module.ptr(); 2]);
    let marker = known.unwrap_or_else(|| wrapper(module, &symbol, ty, |_, arguments| arguments[1]));

    let entry = user.function().instructions().next().expect("it holds the use");
    let buffer = Builder::before(entry).reserve_stack(module.ptr().array(piece.count));
    let entries = Builder::before(user).call(marker, &[buffer, address]);
    user.operands().positions(|it| it == address).for_each(|at| user.set_operand(at, entries));
    user.forbid_tail_call();
}
