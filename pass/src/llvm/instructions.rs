//! Instructions, and calls among them.

use super::{Call, Frequency, Function, Instruction, Ir, Type, Value, array, bridge};
use llvm_sys::LLVMCallConv::LLVMCCallConv;
use llvm_sys::LLVMIntPredicate::{LLVMIntEQ, LLVMIntNE};
use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMTailCallKind::{self, *};
use llvm_sys::core::*;
use relvt_abi::dispatch::Processor;

impl<'m> Instruction<'m> {
    /// Panics if it was erased.
    pub fn function(self) -> Function<'m> {
        // SAFETY: an instruction has a block or null, and every block is in a function.
        unsafe {
            let block = LLVMGetInstructionParent(self.raw());
            assert!(!block.is_null(), "the instruction was erased");
            Function::new(LLVMGetBasicBlockParent(block))
        }
    }

    pub fn is_load(self) -> bool {
        self.opcode() == Some(LLVMLoad)
    }

    /// True for `icmp eq`, and false for `icmp ne`.
    pub fn tests_equality(self) -> Option<bool> {
        // SAFETY: it is asked only of an `icmp`.
        let how = (self.opcode() == Some(LLVMICmp))
            .then(|| unsafe { LLVMGetICmpPredicate(self.raw()) })?;
        matches!(how, LLVMIntEQ | LLVMIntNE).then_some(how == LLVMIntEQ)
    }

    /// Whether a load can go with no effect.
    pub fn is_plain_load(self) -> bool {
        // SAFETY: both are asked only of a load.
        self.is_load()
            && unsafe {
                LLVMGetVolatile(self.raw()) == 0 && LLVMGetOrdering(self.raw()) as u32 == 0
            }
    }

    pub fn set_load_alignment(self, bytes: u32) {
        assert!(self.is_load() && bytes.is_power_of_two());
        // SAFETY: a load takes any such alignment.
        unsafe { LLVMSetAlignment(self.raw(), bytes) }
    }

    /// What a `getelementptr` of bytes adds.
    pub fn byte_offset(self, ir: Ir<'m>) -> Option<Value<'m>> {
        let (Some(LLVMGetElementPtr), &[_, offset]) = (self.opcode(), &self.operands()[..]) else {
            return None;
        };
        // SAFETY: it is a `getelementptr`.
        (unsafe { LLVMGetGEPSourceElementType(self.raw()) } == ir.int(8).0).then_some(offset)
    }

    /// The first instruction of each block that it can go to. `None` unless it ends its own.
    pub fn successors(self) -> Option<Vec<Self>> {
        // SAFETY: only a terminator is asked, each index is below the count, and no block is empty.
        unsafe {
            let first = |at| Self::new(LLVMGetFirstInstruction(LLVMGetSuccessor(self.raw(), at)));
            let is_last = !LLVMIsATerminatorInst(self.raw()).is_null();
            is_last.then(|| (0..LLVMGetNumSuccessors(self.raw())).map(first).collect())
        }
    }

    /// Where it reads an operand: at itself, or for a `phi` at the ends of the blocks before.
    pub fn places_of_use(self, operand: Value<'m>) -> Vec<Self> {
        if self.opcode() != Some(LLVMPHI) {
            return vec![self];
        }
        // SAFETY: a `phi` has a block for each operand, and each block has a terminator.
        let end = |at| unsafe {
            Self::new(LLVMGetBasicBlockTerminator(LLVMGetIncomingBlock(self.raw(), at)))
        };
        self.operands()
            .into_iter()
            .zip(0..)
            .filter(|(it, _)| *it == operand)
            .map(|(_, at)| end(at))
            .collect()
    }

    /// Adds a block before it that runs only while the byte at `flag` is zero, and returns its end.
    pub fn split_if_clear(self, ir: Ir<'m>, flag: Value<'m>) -> Self {
        assert!(flag.ty() == ir.ptr() && !matches!(self.opcode(), Some(LLVMPHI | LLVMLandingPad)));
        self.function();
        // SAFETY: it is still in a block, which can be split there, and the flag is a pointer.
        unsafe { Self::new(bridge::relvt_split_if_clear(self.raw(), flag.raw())) }
    }

    /// How often each of some instructions of one function runs.
    pub fn frequencies(all: &[Self]) -> Vec<Frequency> {
        let mut found = vec![Frequency::default(); all.len()];
        if let Some(first) = all.first() {
            assert!(all.iter().all(|it| it.function() == first.function()));
            // SAFETY: there is one, all are of one function, and each has its place in `found`.
            unsafe { bridge::relvt_frequencies(array(all), all.len(), found.as_mut_ptr()) }
        }
        found
    }

    pub fn replace_operand(self, old: Value<'m>, new: Value<'m>) {
        assert!(old.ty() == new.ty());
        for (_, at) in self.operands().into_iter().zip(0..).filter(|(it, _)| *it == old) {
            // SAFETY: the instruction has that operand, and the new one has its type.
            unsafe { LLVMSetOperand(self.raw(), at, new.raw()) }
        }
    }
}

impl<'m> Ir<'m> {
    /// Unlinks an instruction that nothing uses. It is freed when the edit ends.
    pub fn erase(self, instruction: Instruction<'m>) {
        assert!(instruction.users().is_empty(), "an erased instruction is still in use");
        instruction.function();
        // SAFETY: it is still in a block, as the line above has checked.
        unsafe { bridge::relvt_unlink(instruction.raw()) }
        self.queue.borrow_mut().instructions.push(instruction.raw());
    }

    /// Has a function, or a call of it, leave the caller's registers alone where the target allows.
    pub fn preserve_most(self, value: Value<'m>) {
        // SAFETY: the bridge takes any value.
        Processor::has_preserve_most(&self.triple())
            .then(|| unsafe { bridge::relvt_preserve_most(value.raw()) });
    }

    pub fn replace(self, old: Instruction<'m>, new: Value<'m>) {
        assert!(old.ty() == new.ty() && old.value() != new);
        // SAFETY: the types agree. Only instructions use an instruction, so no constant is remade.
        unsafe { LLVMReplaceAllUsesWith(old.raw(), new.raw()) }
        self.erase(old);
    }
}

impl<'m> Call<'m> {
    pub fn callee(self) -> Value<'m> {
        // SAFETY: a call has a callee, which is null once the call is erased.
        unsafe { Value::new(LLVMGetCalledValue(self.raw())) }
    }

    pub fn called_type(self) -> Type<'m> {
        // SAFETY: every call has one.
        unsafe { Type::new(LLVMGetCalledFunctionType(self.raw())) }
    }

    pub fn arguments(self) -> Vec<Value<'m>> {
        // SAFETY: this asks about any call.
        self.operands()[..unsafe { LLVMGetNumArgOperands(self.raw()) } as usize].to_vec()
    }

    /// Whether it follows the platform's usual convention, with no operand bundle.
    pub fn is_ordinary(self) -> bool {
        // SAFETY: both ask about any call.
        unsafe {
            LLVMGetInstructionCallConv(self.raw()) == LLVMCCallConv as u32
                && LLVMGetNumOperandBundles(self.raw()) == 0
        }
    }

    pub fn is_must_tail(self) -> bool {
        // SAFETY: it is asked only of a `call`, and not of an `invoke`.
        self.opcode() == Some(LLVMCall)
            && unsafe { LLVMGetTailCallKind(self.raw()) } == LLVMTailCallKindMustTail
    }

    /// Does nothing to an `invoke`.
    pub fn set_tail_call_kind(self, kind: LLVMTailCallKind) {
        // SAFETY: it is set only on a `call`.
        (self.opcode() == Some(LLVMCall)).then(|| unsafe { LLVMSetTailCallKind(self.raw(), kind) });
    }

    /// Puts a copy of this call before it, which calls `target` in its place if `condition` holds.
    pub fn version(self, ir: Ir<'m>, condition: Value<'m>, target: Value<'m>) {
        assert!(condition.ty() == ir.int(1) && target.ty() == self.callee().ty());
        // SAFETY: the call is in a block, the types fit, and the bridge frees only what it made.
        unsafe { bridge::relvt_version_call(self.raw(), condition.raw(), target.raw()) }
    }
}
