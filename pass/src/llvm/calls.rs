//! Call and invoke instructions.

use super::{Frequency, Type, Value, array, bridge};
use llvm_sys::LLVMCallConv::LLVMCCallConv;
use llvm_sys::LLVMTailCallKind::LLVMTailCallKindMustTail;
use llvm_sys::core::*;

impl<'m> Value<'m> {
    /// `None` unless this is a call.
    pub fn callee(self) -> Option<Self> {
        let is_call = self.is_plain_call() || self.is_invoke();
        is_call.then(|| Self::of(ffi!(LLVMGetCalledValue(self.0))))
    }

    /// The call keeps its own function type.
    pub fn set_callee(self, callee: Self) {
        self.set_operand(self.operands().count() - 1, callee);
    }

    pub fn called_type(self) -> Type<'m> {
        Type::of(ffi!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn arguments(self) -> Vec<Self> {
        (0..ffi!(LLVMGetNumArgOperands(self.0))).map(|index| self.operand(index)).collect()
    }

    pub fn set_operand(self, index: usize, value: Self) {
        ffi!(LLVMSetOperand(self.0, u32::try_from(index).expect("operands are few"), value.0));
    }

    /// Whether it follows the platform's usual convention, with no operand bundle.
    pub fn is_ordinary_call(self) -> bool {
        ffi!(LLVMGetInstructionCallConv(self.0)) == LLVMCCallConv as u32
            && self.operands().count()
                == self.arguments().len() + if self.is_invoke() { 3 } else { 1 }
    }

    pub fn must_be_tail_call(self) -> bool {
        self.is_plain_call() && ffi!(LLVMGetTailCallKind(self.0)) == LLVMTailCallKindMustTail
    }

    pub fn require_tail_call(self) {
        ffi!(LLVMSetTailCallKind(self.0, LLVMTailCallKindMustTail));
    }

    /// Lets the callee use the caller's stack.
    pub fn forbid_tail_call(self) {
        if self.is_plain_call() {
            ffi!(LLVMSetTailCall(self.0, 0));
        }
    }

    /// Adds a direct call of `target`, which runs in this call's place if `vptr` is among `points`.
    pub fn guard(self, vptr: Self, target: Self, points: &[Self]) {
        ffi!(bridge::relvt_guard_call(self.0, vptr.0, target.0, array(points), points.len()));
    }
}

/// The instructions must be of one function.
pub fn frequencies(instructions: &[Value]) -> Vec<Frequency> {
    let mut found = vec![Frequency::default(); instructions.len()];
    if !found.is_empty() {
        ffi!(bridge::relvt_frequencies(array(instructions), found.len(), found.as_mut_ptr()));
    }
    found
}
