//! Reads and makes constants.

use super::{Constant, Ir, Type, Value, array, bridge, count};
use llvm_sys::LLVMOpcode::{self, *};
use llvm_sys::core::*;

impl<'m> Value<'m> {
    /// That of an instruction or a constant expression.
    pub fn opcode(self) -> Option<LLVMOpcode> {
        // SAFETY: each opcode is asked of the class that has it. Those that this LLVM has and
        // llvm-sys lacks would be no valid enum, so the version check at loading covers that.
        unsafe {
            let of_instruction = self.as_instruction().map(|it| LLVMGetInstructionOpcode(it.raw()));
            of_instruction.or((!LLVMIsAConstantExpr(self.raw()).is_null())
                .then(|| LLVMGetConstOpcode(self.raw())))
        }
    }

    /// The number in an integer of up to 64 bits, a null pointer or a number cast to a pointer.
    pub fn as_integer(self) -> Option<i64> {
        if self.as_constant()?.opcode() == Some(LLVMIntToPtr) {
            return self.operands()[0].as_integer();
        }
        // SAFETY: the value is asked only of an integer constant that fits.
        unsafe {
            let fits =
                !LLVMIsAConstantInt(self.raw()).is_null() && LLVMGetIntTypeWidth(self.ty().0) <= 64;
            let null = (!LLVMIsAConstantPointerNull(self.raw()).is_null()).then_some(0);
            fits.then(|| LLVMConstIntGetSExtValue(self.raw())).or(null)
        }
    }
}

impl<'m> Constant<'m> {
    /// Those of an array or a struct.
    pub fn elements(self) -> impl Iterator<Item = Self> {
        let is_aggregate = !self.ty().subtypes().is_empty();
        (0..).take_while(move |_| is_aggregate).map_while(move |at| {
            // SAFETY: it is an aggregate, and LLVM gives null past its last element.
            unsafe { Value::maybe(LLVMGetAggregateElement(self.raw(), at)) }?.as_constant()
        })
    }
}

impl<'m> Ir<'m> {
    /// The base and the offset of a `getelementptr` with a constant offset.
    pub fn split_offset(self, value: Value<'m>) -> Option<(Value<'m>, i64)> {
        let mut offset = 0;
        // SAFETY: the bridge takes any value that has its operands, and gives one of them or null.
        let base = (!value.operands().is_empty()).then(|| unsafe {
            Value::maybe(bridge::relvt_split_offset(self.raw, value.raw(), &mut offset))
        })??;
        Some((base, offset))
    }

    /// What a load from a constant address must give, if that is known.
    pub fn fold_load(self, base: Constant<'m>, offset: i64, ty: Type<'m>) -> Option<Value<'m>> {
        assert!(base.ty() == self.ptr() && ty.is_sized());
        // SAFETY: the base is a pointer, and the type can be loaded.
        unsafe { Value::maybe(bridge::relvt_fold_load(self.raw, base.raw(), offset, ty.0)) }
    }

    /// The pointer or the number that lies `offset` bytes into a constant, if that is one value.
    pub fn word_of(self, whole: Constant<'m>, offset: u64) -> Option<Value<'m>> {
        // SAFETY: any constant can be read, and at any offset.
        unsafe { Value::maybe(bridge::relvt_word_of(self.raw, whole.raw(), offset)) }
    }

    /// `offset` bytes from `base`, or with no base that number as a pointer.
    pub fn address(self, base: Option<Constant<'m>>, offset: i64) -> Constant<'m> {
        assert!(base.is_none_or(|it| it.ty() == self.ptr()));
        let mut index = self.intptr().integer(offset).raw();
        // SAFETY: the base is a pointer, and the one index is an integer of a pointer's size.
        unsafe {
            Constant::new(match base {
                // LLVM takes a distance to need no relocation only if both ends are `inbounds`.
                Some(base) if offset >= 0 => {
                    LLVMConstInBoundsGEP2(self.int(8).0, base.raw(), &mut index, 1)
                }
                Some(base) => LLVMConstGEP2(self.int(8).0, base.raw(), &mut index, 1),
                None => LLVMConstIntToPtr(index, self.ptr().0),
            })
        }
    }

    /// The 32-bit distance between two addresses.
    pub fn distance(self, from: Constant<'m>, to: Constant<'m>) -> Constant<'m> {
        assert!(from.ty() == self.ptr() && to.ty() == self.ptr());
        // SAFETY: both are pointers, and their difference is an integer of at least 32 bits.
        unsafe {
            let [from, to] = [from, to].map(|it| LLVMConstPtrToInt(it.raw(), self.intptr().0));
            Constant::new(LLVMConstTruncOrBitCast(LLVMConstSub(to, from), self.int(32).0))
        }
    }

    /// A struct with no padding.
    pub fn packed(self, fields: &[Constant<'m>]) -> Constant<'m> {
        // SAFETY: the array has that many constants.
        unsafe {
            Constant::new(LLVMConstStructInContext(self.context(), array(fields), count(fields), 1))
        }
    }

    #[allow(deprecated, reason = "its successor would keep an older LLVM from loading the plugin")]
    pub fn byte_array(self, bytes: &[u8]) -> Constant<'m> {
        // SAFETY: LLVM copies that many bytes.
        unsafe {
            Constant::new(LLVMConstStringInContext(
                self.context(),
                bytes.as_ptr().cast(),
                count(bytes),
                1,
            ))
        }
    }
}
