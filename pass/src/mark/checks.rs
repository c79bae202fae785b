//! Keeps the checks of `-fsanitize=cfi` in a form that the link can extend to converted tables.
//!
//! A check is a type test whose result decides a branch. It stays in the code, so that LLVM lowers it
//! as ever for the classes that stay standard, and in a link without relvt.

use crate::llvm::{Builder, Call, Instruction, Ir, Metadata, Value};
use llvm_sys::LLVMOpcode::{LLVMExtractValue, LLVMGetElementPtr, LLVMPtrToInt};
use relvt_abi::front_end::Facts;
use relvt_abi::symbols::CHECKS_MARKED;
use relvt_abi::symbols::metadata::CHECKED_MEMBERS;

pub const TYPE_TEST: &str = "llvm.type.test";

/// Clang tests against this id to learn whether its diagnostic may read the table as a standard one.
const ANY_TABLE: &str = "all-vtables";

/// Turns each `llvm.type.checked.load` into a type test and a load, which is Clang's other form.
pub fn split_checked_loads(ir: Ir, facts: &mut Facts) {
    for both in ir.function("llvm.type.checked.load").iter().flat_map(|it| it.calls()) {
        let parts = both
            .users()
            .into_iter()
            .map(|it| it.as_instruction().filter(|it| it.opcode() == Some(LLVMExtractValue)));
        let (parts, arguments) = (parts.collect::<Option<Vec<_>>>(), both.arguments());
        let (Some(parts), &[vptr, offset, type_id]) = (parts, &arguments[..]) else {
            facts.refuse("a checked load of an unknown shape");
            continue;
        };
        let builder = Builder::before(ir, *both);
        let test = builder.call_named(ir.int(1), TYPE_TEST, &[vptr, type_id]).value();
        // The front end may have dropped the check. The test still names the class of the call.
        if parts.iter().all(|it| it.ty() == ir.ptr() || it.users().is_empty()) {
            builder.call_named(ir.void(), "llvm.assume", &[test]);
        }
        // The slot is read where it is used, after the check has passed.
        for part in parts {
            let builder = Builder::before(ir, part);
            let load = || *builder.load(ir.ptr(), builder.offset(vptr, offset));
            ir.replace(part, if part.ty() == ir.ptr() { load() } else { test });
        }
        ir.erase(*both);
    }
}

/// Whether a check is for one class or one type of function.
pub fn names_type(check: Call) -> bool {
    check.arguments()[1].as_metadata().text() != Some(ANY_TABLE)
}

/// The link knows the id of a member pointer by its name, which that of an internal class lacks.
pub fn note_member_type<'m>(ir: Ir<'m>, type_id: Metadata<'m>) {
    type_id.text().is_none().then(|| ir.add_named_metadata(CHECKED_MEMBERS, type_id));
}

/// Whether this use of a vptr is a check, or hands the vptr to the handler of a failed one.
pub fn is_part_of_check(user: Instruction) -> bool {
    let calls = |it: Value, name| it.as_call().is_some_and(|it| it.callee().name_starts_with(name));
    let is_reported = || user.users().iter().all(|&it| calls(it, "__ubsan_handle_cfi_check_fail"));
    let is_test = |it: Value| it.as_call().is_some_and(|it| it.callee().name() == TYPE_TEST);
    // The check of a member pointer tests the address of the slot.
    let is_tested = || !user.users().is_empty() && user.users().into_iter().all(is_test);
    is_test(*user)
        || (user.opcode() == Some(LLVMGetElementPtr) && is_tested())
        || (user.opcode() == Some(LLVMPtrToInt) && is_reported())
}

/// To the link, any other type test is the sign of a call that was not marked. The optimiser may
/// move a check into any function of the file.
pub fn vouch_for_checks(ir: Ir) {
    if ir.function(TYPE_TEST).is_some_and(|it| !it.calls().is_empty()) {
        let defined = ir.functions().filter(|it| !it.is_declaration());
        defined.for_each(|it| it.set_text_attribute(CHECKS_MARKED, ""));
    }
}
