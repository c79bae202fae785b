//! Writes instructions.

use super::{Module, Type, Value, array, count};
use llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
use llvm_sys::LLVMIntPredicate::{LLVMIntEQ, LLVMIntULE, LLVMIntULT};
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMBuilderRef};
use std::ffi::c_char;

const UNNAMED: *const c_char = c"".as_ptr();

handle!(Block, LLVMBasicBlockRef);

/// Unsigned.
#[derive(Clone, Copy)]
pub enum Compare {
    Equal,
    Below,
    AtMost,
}

pub struct Builder<'m> {
    raw: LLVMBuilderRef,
    function: Value<'m>,
    pub module: Module<'m>,
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.raw));
    }
}

impl<'m> Builder<'m> {
    fn new(function: Value<'m>) -> Self {
        let module = function.module();
        Self { raw: ffi!(LLVMCreateBuilderInContext(module.context())), function, module }
    }

    /// New instructions get the source location of `instruction`.
    pub fn before(instruction: Value<'m>) -> Self {
        let builder = Self::new(instruction.function());
        ffi!(LLVMPositionBuilderBefore(builder.raw, instruction.0));
        builder
    }

    /// Starts the body of a function that has none.
    pub fn body(function: Value<'m>) -> Self {
        let builder = Self::new(function);
        builder.enter(builder.add_block());
        builder
    }

    fn add_block(&self) -> Block<'m> {
        let context = self.module.context();
        Block::of(ffi!(LLVMAppendBasicBlockInContext(context, self.function.0, UNNAMED)))
    }

    fn enter(&self, block: Block<'m>) {
        ffi!(LLVMPositionBuilderAtEnd(self.raw, block.0));
    }

    pub fn reserve_stack(&self, ty: Type<'m>) -> Value<'m> {
        Value::of(ffi!(LLVMBuildAlloca(self.raw, ty.0, UNNAMED)))
    }

    /// An address within the same object, `bytes` further on.
    pub fn offset(&self, base: Value<'m>, mut bytes: Value<'m>) -> Value<'m> {
        let byte = self.module.int(8).0;
        Value::of(ffi!(LLVMBuildInBoundsGEP2(self.raw, byte, base.0, &mut bytes.0, 1, UNNAMED)))
    }

    pub fn offset_by(&self, base: Value<'m>, bytes: i64) -> Value<'m> {
        match bytes {
            0 => base,
            _ => self.offset(base, self.module.intptr().constant(bytes)),
        }
    }

    pub fn load(&self, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        Value::of(ffi!(LLVMBuildLoad2(self.raw, ty.0, address.0, UNNAMED)))
    }

    /// A load of memory that never changes while the program's own code runs.
    pub fn load_fixed(&self, ty: Type<'m>, address: Value<'m>) -> Value<'m> {
        let load = self.load(ty, address);
        self.module.flag_instruction(load, "invariant.load");
        load
    }

    /// `(address & mask) + bytes`, which may lie in any object.
    pub fn mask_and_add(
        &self,
        address: Value<'m>,
        mask: Value<'m>,
        mut bytes: Value<'m>,
    ) -> Value<'m> {
        let masked = ffi!(LLVMBuildAnd(self.raw, self.number_in(address).0, mask.0, UNNAMED));
        let masked = ffi!(LLVMBuildIntToPtr(self.raw, masked, self.module.ptr().0, UNNAMED));
        Value::of(ffi!(LLVMBuildGEP2(
            self.raw,
            self.module.int(8).0,
            masked,
            &mut bytes.0,
            1,
            UNNAMED
        )))
    }

    pub fn times(&self, value: Value<'m>, factor: i64) -> Value<'m> {
        Value::of(ffi!(LLVMBuildMul(self.raw, value.0, value.ty().constant(factor).0, UNNAMED)))
    }

    pub fn number_in(&self, address: Value<'m>) -> Value<'m> {
        Value::of(ffi!(LLVMBuildPtrToInt(self.raw, address.0, self.module.intptr().0, UNNAMED)))
    }

    pub fn call(&self, function: Value<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        self.call_as(function.value_type(), function, arguments)
    }

    pub fn call_as(&self, ty: Type<'m>, callee: Value<'m>, arguments: &[Value<'m>]) -> Value<'m> {
        let length = count(arguments);
        Value::of(ffi!(LLVMBuildCall2(self.raw, ty.0, callee.0, array(arguments), length, UNNAMED)))
    }

    /// Assembly with no operands, for the body of a naked function.
    pub fn assemble(&self, text: &str) {
        let (ty, dialect) = (self.module.void().function(&[]), LLVMInlineAsmDialectATT);
        let (start, length) = (text.as_ptr().cast(), text.len());
        let code = ffi!(LLVMGetInlineAsm(ty.0, start, length, UNNAMED, 0, 1, 0, dialect, 0));
        self.call_as(ty, Value::of(code), &[]);
    }

    /// How many bytes `to` lies past `from`.
    pub fn distance(&self, from: Value<'m>, to: Value<'m>) -> Value<'m> {
        let [from, to] = [from, to].map(|it| self.number_in(it).0);
        Value::of(ffi!(LLVMBuildSub(self.raw, to, from, UNNAMED)))
    }

    pub fn compare(&self, left: Value<'m>, how: Compare, right: Value<'m>) -> Value<'m> {
        let predicate = match how {
            Compare::Equal => LLVMIntEQ,
            Compare::Below => LLVMIntULT,
            Compare::AtMost => LLVMIntULE,
        };
        Value::of(ffi!(LLVMBuildICmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    /// Ends the block, and writes each arm into a block of its own. Each arm must end its block.
    pub fn branch(&self, condition: Value<'m>, then: impl FnOnce(), otherwise: impl FnOnce()) {
        let blocks = [self.add_block(), self.add_block()];
        ffi!(LLVMBuildCondBr(self.raw, condition.0, blocks[0].0, blocks[1].0));
        self.enter(blocks[0]);
        then();
        self.enter(blocks[1]);
        otherwise();
    }

    pub fn ret(&self, value: Value<'m>) {
        ffi!(LLVMBuildRet(self.raw, value.0));
    }

    pub fn ret_void(&self) {
        ffi!(LLVMBuildRetVoid(self.raw));
    }

    pub fn trap(&self) {
        self.call(self.module.declare("llvm.trap", self.module.void().function(&[])), &[]);
        self.unreachable();
    }

    pub fn unreachable(&self) {
        ffi!(LLVMBuildUnreachable(self.raw));
    }
}
