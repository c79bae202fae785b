//! Writes instructions.

use super::{Call, Function, Instruction, Ir, Predicate, Type, Value, array, count};
use llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::LLVMTypeKind::{LLVMFunctionTypeKind, LLVMIntegerTypeKind, LLVMStructTypeKind};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMBuilderRef};
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

pub struct Builder<'m> {
    raw: LLVMBuilderRef,
    function: Function<'m>,
    /// What it writes before, unless it writes at the end of a block.
    next: Option<Instruction<'m>>,
    pub ir: Ir<'m>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        // SAFETY: the builder is ours.
        unsafe { LLVMDisposeBuilder(self.raw) }
    }
}

impl<'m> Builder<'m> {
    fn new(ir: Ir<'m>, function: Function<'m>, next: Option<Instruction<'m>>) -> Self {
        // SAFETY: the context outlives the edit, and so the builder.
        Self { raw: unsafe { LLVMCreateBuilderInContext(ir.context()) }, function, next, ir }
    }

    /// New instructions get the source location of `instruction`.
    pub fn before(ir: Ir<'m>, instruction: Instruction<'m>) -> Self {
        Self::new(ir, instruction.function(), Some(instruction))
    }

    /// Starts the body of a function that has none.
    pub fn body(ir: Ir<'m>, function: Function<'m>) -> Self {
        let builder = Self::new(ir, function, None);
        builder.enter(builder.add_block());
        builder
    }

    /// Finds its place again, since the next instruction may have moved to another block, or gone.
    fn at(&self) -> LLVMBuilderRef {
        if let Some(next) = self.next {
            next.function();
            // SAFETY: it is still in a block, as the line above has checked.
            unsafe { LLVMPositionBuilderBefore(self.raw, next.raw()) }
        }
        self.raw
    }

    fn add_block(&self) -> LLVMBasicBlockRef {
        assert!(self.next.is_none());
        // SAFETY: any function takes a further block.
        unsafe { LLVMAppendBasicBlockInContext(self.ir.context(), self.function.raw(), UNNAMED) }
    }

    fn enter(&self, block: LLVMBasicBlockRef) {
        // SAFETY: the block is from `add_block`, and nothing frees a block during an edit.
        unsafe { LLVMPositionBuilderAtEnd(self.raw, block) }
    }

    pub fn alloca(&self, ty: Type<'m>) -> Value<'m> {
        assert!(ty.is_sized());
        // SAFETY: the type has a size.
        unsafe { Value::new(LLVMBuildAlloca(self.at(), ty.0, UNNAMED)) }
    }

    /// An address `bytes` further on.
    pub fn offset(&self, base: Value<'m>, bytes: Value<'m>) -> Value<'m> {
        assert!(base.ty() == self.ir.ptr() && bytes.ty().kind() == LLVMIntegerTypeKind);
        // SAFETY: the base is a pointer, and the one index is an integer.
        unsafe {
            Value::new(LLVMBuildGEP2(
                self.at(),
                self.ir.int(8).0,
                base.raw(),
                &mut bytes.raw(),
                1,
                UNNAMED,
            ))
        }
    }

    pub fn offset_by(&self, base: Value<'m>, bytes: i64) -> Value<'m> {
        if bytes == 0 { base } else { self.offset(base, *self.ir.intptr().integer(bytes)) }
    }

    pub fn load(&self, ty: Type<'m>, address: Value<'m>) -> Instruction<'m> {
        assert!(ty.is_sized() && address.ty() == self.ir.ptr());
        // SAFETY: the address is a pointer, the type has a size, and a load is never folded.
        unsafe { Instruction::new(LLVMBuildLoad2(self.at(), ty.0, address.raw(), UNNAMED)) }
    }

    pub fn store(&self, value: Value<'m>, address: Value<'m>) {
        assert!(value.ty().is_sized() && address.ty() == self.ir.ptr());
        // SAFETY: the address is a pointer, and the value has a size.
        unsafe { LLVMBuildStore(self.at(), value.raw(), address.raw()) };
    }

    pub fn binary(&self, opcode: LLVMOpcode, left: Value<'m>, right: Value<'m>) -> Value<'m> {
        assert!(matches!(opcode, LLVMSub | LLVMMul | LLVMAnd | LLVMOr | LLVMShl | LLVMLShr));
        assert!(left.ty() == right.ty() && left.ty().kind() == LLVMIntegerTypeKind);
        // SAFETY: the operator is one for two integers of one type.
        unsafe { Value::new(LLVMBuildBinOp(self.at(), opcode, left.raw(), right.raw(), UNNAMED)) }
    }

    /// A pointer as an integer of its size, or the reverse.
    pub fn pointer_cast(&self, value: Value<'m>) -> Value<'m> {
        let (ptr, intptr) = (self.ir.ptr(), self.ir.intptr());
        assert!(value.ty() == ptr || value.ty() == intptr);
        let (opcode, to) =
            if value.ty() == ptr { (LLVMPtrToInt, intptr) } else { (LLVMIntToPtr, ptr) };
        // SAFETY: the opcode is the one between these two types.
        unsafe { Value::new(LLVMBuildCast(self.at(), opcode, value.raw(), to.0, UNNAMED)) }
    }

    pub fn compare(&self, left: Value<'m>, how: Predicate, right: Value<'m>) -> Value<'m> {
        assert!(
            left.ty() == right.ty()
                && (left.ty() == self.ir.ptr() || left.ty().kind() == LLVMIntegerTypeKind)
        );
        // SAFETY: both are integers of one type, or pointers.
        unsafe { Value::new(LLVMBuildICmp(self.at(), how, left.raw(), right.raw(), UNNAMED)) }
    }

    pub fn extract_value(&self, record: Value<'m>, index: u32) -> Value<'m> {
        assert!(
            record.ty().kind() == LLVMStructTypeKind
                && (index as usize) < record.ty().subtypes().len()
        );
        // SAFETY: the struct has that field.
        unsafe { Value::new(LLVMBuildExtractValue(self.at(), record.raw(), index, UNNAMED)) }
    }

    pub fn call(&self, ty: Type<'m>, callee: Value<'m>, arguments: &[Value<'m>]) -> Call<'m> {
        assert!(ty.kind() == LLVMFunctionTypeKind && callee.ty() == self.ir.ptr());
        assert!(ty.subtypes()[1..].iter().copied().eq(arguments.iter().map(|it| it.ty())));
        // SAFETY: the arguments are those of the function's type, and a call is never folded.
        unsafe {
            Call::new(LLVMBuildCall2(
                self.at(),
                ty.0,
                callee.raw(),
                array(arguments),
                count(arguments),
                UNNAMED,
            ))
        }
    }

    /// Declares the function, with the types of these arguments, if the module lacks it.
    pub fn call_named(&self, result: Type<'m>, name: &str, arguments: &[Value<'m>]) -> Call<'m> {
        let ty = result.function(&Vec::from_iter(arguments.iter().map(|it| it.ty())), false);
        self.call(ty, self.ir.declare(name, ty).value(), arguments)
    }

    /// Assembly with no operands. In it, `$$` stands for `$`.
    pub fn assemble(&self, text: &str) {
        let ty = self.ir.void().function(&[], false);
        // SAFETY: LLVM copies that many bytes, and no constraints suit a type with no operands.
        let code = unsafe {
            Value::new(LLVMGetInlineAsm(
                ty.0,
                text.as_ptr().cast(),
                text.len(),
                UNNAMED,
                0,
                1,
                0,
                LLVMInlineAsmDialectATT,
                0,
            ))
        };
        self.call(ty, code, &[]);
    }

    /// Ends the block, and writes each arm into a block of its own. Each arm must end its block.
    pub fn branch(&self, condition: Value<'m>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        assert!(condition.ty() == self.ir.int(1));
        let blocks = [self.add_block(), self.add_block()];
        // SAFETY: the condition is an `i1`, and both blocks are of this function.
        unsafe { LLVMBuildCondBr(self.raw, condition.raw(), blocks[0], blocks[1]) };
        self.enter(blocks[0]);
        then();
        self.enter(blocks[1]);
        otherwise();
    }

    pub fn ret(&self, value: Value<'m>) {
        assert!(self.function.value_type().subtypes()[0] == value.ty());
        let value = if value.ty() == self.ir.void() { std::ptr::null_mut() } else { value.raw() };
        // SAFETY: the value has the function's result type, and null stands for `void`.
        unsafe { LLVMBuildRet(self.at(), value) };
    }

    pub fn unreachable(&self) {
        // SAFETY: the builder has a place.
        unsafe { LLVMBuildUnreachable(self.at()) };
    }
}
