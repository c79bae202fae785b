//! Values: globals, constants and instructions.

use super::{Module, Type, bridge, bytes, c_string, chain};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use llvm_sys::{LLVMAtomicOrdering, LLVMOpcode};
use std::borrow::Cow;

handle!(Value, LLVMValueRef);

macro_rules! kinds {
    ($($method:ident: $test:ident,)*) => {$(
        pub fn $method(self) -> bool {
            !ffi!($test(self.0)).is_null()
        }
    )*};
}

/// Any value.
impl<'m> Value<'m> {
    pub(super) fn maybe(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then(|| Self::of(raw))
    }

    kinds! {
        is_global: LLVMIsAGlobalValue,
        is_variable: LLVMIsAGlobalVariable,
        is_function: LLVMIsAFunction,
        is_alias: LLVMIsAGlobalAlias,
        is_constant: LLVMIsAConstant,
        is_instruction: LLVMIsAInstruction,
        is_plain_call: LLVMIsACallInst,
        is_invoke: LLVMIsAInvokeInst,
        is_comparison: LLVMIsAICmpInst,
        is_load: LLVMIsALoadInst,
        is_address_arithmetic: LLVMIsAGetElementPtrInst,
    }

    pub fn name(self) -> Cow<'m, str> {
        String::from_utf8_lossy(self.name_bytes())
    }

    pub fn name_starts_with(self, prefix: &str) -> bool {
        self.name_bytes().starts_with(prefix.as_bytes())
    }

    pub fn name_bytes(self) -> &'m [u8] {
        let mut length = 0;
        let start = ffi!(LLVMGetValueName2(self.0, &mut length));
        bytes(start, length)
    }

    pub fn rename(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn ty(self) -> Type<'m> {
        Type::of(ffi!(LLVMTypeOf(self.0)))
    }

    /// One for each use, so a user can appear twice.
    pub fn users(self) -> Vec<Self> {
        let uses = chain(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse);
        uses.map(|it| Self::of(ffi!(LLVMGetUser(it)))).collect()
    }

    pub fn is_used(self) -> bool {
        !ffi!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn operand(self, index: u32) -> Self {
        Self::of(ffi!(LLVMGetOperand(self.0, index)))
    }

    pub fn operands(self) -> impl Iterator<Item = Self> {
        let length = u32::try_from(ffi!(LLVMGetNumOperands(self.0))).unwrap_or(0);
        (0..length).map(move |index| self.operand(index))
    }

    pub fn replace_uses(self, with: Self) {
        ffi!(LLVMReplaceAllUsesWith(self.0, with.0));
    }
}

/// Constants.
impl Value<'_> {
    /// The number in an integer constant, a null pointer or a number cast to a pointer.
    pub fn integer(self) -> Option<i64> {
        if !ffi!(LLVMIsAConstantInt(self.0)).is_null() {
            Some(ffi!(LLVMConstIntGetSExtValue(self.0)))
        } else if self.constant_opcode() == Some(LLVMOpcode::LLVMIntToPtr) {
            self.operand(0).integer()
        } else {
            (!ffi!(LLVMIsAConstantPointerNull(self.0)).is_null()).then_some(0)
        }
    }

    pub fn is_difference(self) -> bool {
        self.constant_opcode() == Some(LLVMOpcode::LLVMSub)
    }

    fn constant_opcode(self) -> Option<LLVMOpcode> {
        (!ffi!(LLVMIsAConstantExpr(self.0)).is_null()).then(|| ffi!(LLVMGetConstOpcode(self.0)))
    }

    /// The elements of an array or a struct.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        (0..).map_while(move |at| Self::maybe(ffi!(LLVMGetAggregateElement(self.0, at))))
    }

    /// Constants stay in a value's list of users after their own last user has gone.
    pub fn remove_dead_users(self) {
        ffi!(bridge::relvt_remove_dead_constant_users(self.0));
    }
}

/// Globals.
impl<'m> Value<'m> {
    pub fn module(self) -> Module<'m> {
        Module::of(ffi!(LLVMGetGlobalParent(self.0)))
    }

    pub fn value_type(self) -> Type<'m> {
        Type::of(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn has_section(self) -> bool {
        let name = ffi!(LLVMGetSection(self.0));
        !name.is_null() && ffi!(*name) != 0
    }

    pub fn set_section(self, name: &str) {
        ffi!(LLVMSetSection(self.0, c_string(name).as_ptr()));
    }

    pub fn set_alignment(self, bytes: u32) {
        ffi!(LLVMSetAlignment(self.0, bytes));
    }

    pub fn initializer(self) -> Option<Self> {
        self.is_variable().then(|| Self::maybe(ffi!(LLVMGetInitializer(self.0))))?
    }

    /// Makes a variable read-only, with this value.
    pub fn set_constant(self, value: Self) {
        ffi!(LLVMSetInitializer(self.0, value.0));
        ffi!(LLVMSetGlobalConstant(self.0, 1));
    }

    /// Leaves only a declaration of a variable.
    pub fn drop_initializer(self) {
        ffi!(LLVMSetInitializer(self.0, std::ptr::null_mut()));
        self.set_linkage(super::Linkage::External);
        self.leave_comdat();
    }

    pub fn erase_variable(self) {
        self.remove_dead_users();
        assert!(!self.is_used(), "{} is still in use", self.name());
        ffi!(LLVMDeleteGlobal(self.0));
    }
}

/// Functions.
impl Value<'_> {
    pub fn parameters(self) -> Vec<Self> {
        let length = ffi!(LLVMCountParams(self.0));
        (0..length).map(|index| Self::of(ffi!(LLVMGetParam(self.0, index)))).collect()
    }

    pub fn instructions(self) -> impl Iterator<Item = Self> {
        let blocks = chain(ffi!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock);
        let within = |block| chain(ffi!(LLVMGetFirstInstruction(block)), LLVMGetNextInstruction);
        blocks.flat_map(within).map(Self::of)
    }

    /// In a module with debug information, makes it line 1 of a file that need not exist.
    pub fn give_line(self, file: &str) {
        ffi!(bridge::relvt_give_line(self.0, c_string(file).as_ptr()));
    }

    pub fn erase_function(self) {
        assert!(!self.is_used(), "{} is still in use", self.name());
        ffi!(LLVMDeleteFunction(self.0));
    }

    /// Whether it has at most this many instructions.
    pub fn is_within(self, instructions: usize) -> bool {
        self.instructions().nth(instructions).is_none()
    }

    /// The instructions that call this function.
    pub fn calls(self) -> Vec<Self> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }
}

/// Instructions.
impl Value<'_> {
    pub fn function(self) -> Self {
        Self::of(ffi!(LLVMGetBasicBlockParent(LLVMGetInstructionParent(self.0))))
    }

    /// What a `getelementptr` of bytes adds.
    pub fn byte_offset(self) -> Option<Self> {
        let element = self
            .is_address_arithmetic()
            .then(|| Type::of(ffi!(LLVMGetGEPSourceElementType(self.0))))?;
        (element == self.function().module().int(8) && self.operands().count() == 2)
            .then(|| self.operand(1))
    }

    /// Whether a load is neither volatile nor atomic, and has at least this alignment.
    pub fn is_simple_load(self, alignment: u32) -> bool {
        self.is_load()
            && ffi!(LLVMGetVolatile(self.0)) == 0
            && ffi!(LLVMGetOrdering(self.0)) == LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic
            && ffi!(LLVMGetAlignment(self.0)) >= alignment
    }

    pub fn erase(self) {
        assert!(!self.is_used(), "an erased instruction is still in use");
        ffi!(LLVMInstructionEraseFromParent(self.0));
    }

    /// Replaces an instruction, and erases it.
    pub fn give_way_to(self, value: Self) {
        self.replace_uses(value);
        self.erase();
    }
}
