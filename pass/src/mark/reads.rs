//! Accounts for every use of every vptr that Clang loads.
//!
//! ```text
//!   virtual call     type.test(vptr, class);  load (vptr + constant)     a marker
//!   member pointer   type.test(vptr + offset, type);  load (vptr + offset)   a marker
//!   typeid           load (vptr - 1 word)                                a marker
//!   offset-to-top    load (vptr - 2 words)                               a marker
//!   virtual base     load (vptr - 3 or more words)                       the same in every layout
//!   exact cast       vptr == constant                                    the same in every layout
//!   check of CFI     type.test(vptr, class) decides a branch             see `checks.rs`
//! ```
//!
//! Any other use keeps standard each class that the vptr could belong to. No other type test
//! survives: LLVM would devirtualise with it, and trust visibility to do so.

use super::checks::{self, TYPE_TEST};
use super::facts::TypeIds;
use super::markers;
use super::omit::is_omitted;
use crate::llvm::{Instruction, Ir, Metadata, Value};
use itertools::Itertools;
use llvm_sys::LLVMOpcode::{LLVMGetElementPtr, LLVMICmp};
use relvt_abi::facts::{Call, ClassName, Slot, UseKind};
use relvt_abi::front_end::Facts;
use relvt_abi::front_end::{ReadKind, Unattributed};
use relvt_abi::marker::Marker;
use relvt_abi::symbols::metadata::VPTR;
use rustc_hash::FxHashMap;

pub const TYPE_TESTS: [&str; 2] = [TYPE_TEST, "llvm.public.type.test"];

/// For each vptr that had a type test: the class's id, or `None` for a call of a member pointer.
pub type Tested<'m> = FxHashMap<Value<'m>, Option<Metadata<'m>>>;

pub fn remove_type_tests<'m>(ir: Ir<'m>, facts: &mut Facts) -> Tested<'m> {
    let mut tested = Tested::default();
    for test in TYPE_TESTS.iter().filter_map(|it| ir.function(it)).flat_map(|it| it.calls()) {
        let assumption =
            |it: Value<'m>| it.as_call().filter(|it| it.callee().name() == "llvm.assume");
        let assumptions: Option<Vec<_>> = test.users().into_iter().map(assumption).collect();
        let (pointer, type_id) = (test.arguments()[0], test.arguments()[1]);
        let Some(assumptions) = assumptions else {
            // Under cfi-vcall the check is all that names the class of a call.
            let is_vptr =
                |it: &Value<'m>| it.as_instruction().is_some_and(|it| ir.tag(it, VPTR).is_some());
            let base = (pointer.opcode() == Some(LLVMGetElementPtr)).then(|| pointer.operands()[0]);
            if test.callee().name() != TYPE_TEST
                || test.users().into_iter().any(|it| assumption(it).is_some())
            {
                facts.refuse("a type test of an unknown shape");
            } else if is_vptr(&pointer) && checks::names_type(test) {
                tested.insert(pointer, Some(type_id.as_metadata()));
            } else if let Some(vptr) = base.filter(is_vptr) {
                checks::note_member_type(ir, type_id.as_metadata());
                tested.insert(vptr, None);
            }
            continue;
        };
        assumptions.iter().chain([&test]).for_each(|it| ir.erase(**it));
        let sum = pointer
            .as_instruction()
            .filter(|it| it.opcode() == Some(LLVMGetElementPtr) && it.users().is_empty());
        if !assumptions.is_empty() {
            tested.insert(pointer, Some(type_id.as_metadata()));
        } else if let Some(sum) = sum {
            tested.insert(sum.operands()[0], None);
            ir.erase(sum);
        }
    }
    tested
}

pub fn mark<'m>(ir: Ir<'m>, facts: &mut Facts, type_ids: &TypeIds<'m>, mut tested: Tested<'m>) {
    let mut unknown: Vec<UseKind> = Vec::new();
    for function in ir.functions() {
        let loads = function.instructions().into_iter().filter(|it| it.is_load());
        let tagged = loads.filter_map(|it| Some((it, ir.tag(it, VPTR)?))).collect_vec();
        let Some((_, tag)) = tagged.first() else { continue };
        let (reader, mut found) = (tag.first_text().and_then(|it| it.parse().ok()), Vec::new());
        for (vptr, _) in tagged {
            ir.set_tag(vptr, VPTR, false);
            let test = tested.remove(&vptr).map(|it| it.map(|id| type_ids.class_of(id)));
            for user in vptr.users().into_iter().filter_map(Value::as_instruction) {
                found.extend(account_for(ir, *vptr, user, test.as_ref(), facts));
            }
        }
        unknown.extend(facts.attribute(&function.name(), reader, &found));
    }
    if !tested.is_empty() {
        facts.refuse("a virtual call of an unknown shape");
    }
    for kind in unknown.iter().unique_by(|it| std::mem::discriminant(*it)) {
        facts.use_any_class(kind);
    }
    let calls = std::mem::take(&mut facts.unit.calls).into_iter();
    facts.unit.calls =
        calls.unique_by(|it| (it.class.clone(), it.slot, it.signature.clone())).collect();
}

/// Marks one use of a vptr, if it needs a marker. `test` is from [`Tested`], with the id's class.
fn account_for<'m>(
    ir: Ir<'m>,
    vptr: Value<'m>,
    user: Instruction<'m>,
    test: Option<&Option<Option<ClassName>>>,
    facts: &mut Facts,
) -> Option<Unattributed> {
    if user.opcode() == Some(LLVMICmp)
        && user.operands().iter().any(|it| it.as_constant().is_some())
    {
        return None;
    }
    if checks::is_part_of_check(user) {
        return None;
    }
    let Some((load, offset)) = read_through(ir, vptr, user) else {
        return Some(Unattributed::Unknown);
    };
    let word = i64::from(ir.pointer_size());
    let (is_pointer, is_offset) = (load.ty() == ir.ptr(), load.ty() == ir.intptr());
    let replace = |marker: Marker, arguments: &[Value<'m>]| {
        markers::replace(ir, load, marker, arguments);
        if user != load {
            ir.erase(user);
        }
    };
    match (offset.as_integer(), test) {
        (Some(bytes), _) if bytes < -2 * word && is_offset => None,
        (Some(bytes), _) if bytes == -2 * word && is_offset && !is_omitted("top") => {
            replace(Marker::Top, &[vptr]);
            Some(Unattributed::Read(ReadKind::Top))
        }
        (Some(bytes), _) if bytes == -word && is_pointer && !is_omitted("type_id") => {
            replace(Marker::TypeInfo, &[vptr]);
            Some(Unattributed::Read(ReadKind::TypeId))
        }
        (Some(bytes @ 0..), Some(Some(class))) if is_pointer && !is_omitted("call") => {
            let slot = u32::try_from(bytes / word).ok().map(Slot);
            let Some((class, slot)) = class.clone().zip(slot) else {
                return Some(Unattributed::Unknown);
            };
            // The runtime's classes never convert.
            if facts.class(&class).is_none_or(|it| !it.runtime) {
                facts.mention(&class);
                facts.unit.calls.extend(load.calls().into_iter().map(|call| Call {
                    class: class.clone(),
                    slot,
                    signature: call.called_type().structure(),
                    caller: call.function().name(),
                }));
                replace(Marker::Slot(class, slot), &[vptr]);
            }
            None
        }
        (Some(0..), None) if is_pointer => Some(Unattributed::Read(ReadKind::PublicCall)),
        (None, _) | (_, Some(None)) if is_pointer && !is_omitted("member") => {
            replace(Marker::Member, &[vptr, offset]);
            None
        }
        _ => Some(Unattributed::Unknown),
    }
}

/// The one load that `user` leads to, and its offset in bytes from the vptr.
fn read_through<'m>(
    ir: Ir<'m>,
    vptr: Value<'m>,
    user: Instruction<'m>,
) -> Option<(Instruction<'m>, Value<'m>)> {
    if user.is_load() {
        return Some((user, *ir.intptr().zero()));
    }
    let load =
        user.users().into_iter().exactly_one().ok()?.as_instruction().filter(|it| it.is_load())?;
    let offset = match ir.split_offset(*user) {
        Some((_, bytes)) => *ir.intptr().integer(bytes),
        None => user.byte_offset(ir).filter(|it| it.ty() == ir.intptr())?,
    };
    (user.operands()[0] == vptr).then_some((load, offset))
}
