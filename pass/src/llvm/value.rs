//! The handles. Each dereferences to that of its base class in LLVM.

use super::{Type, bytes, list};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMValueRef;
use std::marker::PhantomData;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value<'m>(LLVMValueRef, PhantomData<fn(&'m ()) -> &'m ()>);

macro_rules! subclasses {
    ($($name:ident: $base:ident, $cast:ident, $($test:ident)|+;)*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name<'m>($base<'m>);

        impl<'m> std::ops::Deref for $name<'m> {
            type Target = $base<'m>;
            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }

        impl $name<'_> {
            /// # Safety
            /// `raw` must be null, or live and of this class.
            pub(super) unsafe fn new(raw: LLVMValueRef) -> Self {
                // SAFETY: what is of this class is of its base class too.
                Self(unsafe { $base::new(raw) })
            }
        }

        impl<'m> Value<'m> {
            pub fn $cast(self) -> Option<$name<'m>> {
                // SAFETY: the tests take any live value, and one has just found it to be of the class.
                unsafe { ($(!$test(self.0).is_null())||+).then(|| $name::new(self.0)) }
            }
        }
    )*};
}

subclasses! {
    Constant: Value, as_constant, LLVMIsAConstant;
    GlobalValue: Constant, as_global, LLVMIsAGlobalValue;
    GlobalVariable: GlobalValue, as_variable, LLVMIsAGlobalVariable;
    Function: GlobalValue, as_function, LLVMIsAFunction;
    IFunc: GlobalValue, as_ifunc, LLVMIsAGlobalIFunc;
    Undefined: Constant, as_undefined, LLVMIsAUndefValue;
    Assembly: Value, as_assembly, LLVMIsAInlineAsm;
    Instruction: Value, as_instruction, LLVMIsAInstruction;
    Call: Instruction, as_call, LLVMIsACallInst | LLVMIsAInvokeInst;
}

impl<'m> Value<'m> {
    /// # Safety
    /// `raw` must be null, which panics, or live for `'m`.
    pub(super) unsafe fn new(raw: LLVMValueRef) -> Self {
        assert!(!raw.is_null(), "LLVM gave no value");
        Self(raw, PhantomData)
    }

    /// # Safety
    /// `raw` must be null, or live for `'m`.
    pub(super) unsafe fn maybe(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub(super) fn raw(self) -> LLVMValueRef {
        self.0
    }

    /// Any handle as a plain value.
    pub fn value(self) -> Self {
        self
    }

    fn with_name<T>(self, read: fn(&[u8], &str) -> T, argument: &str) -> T {
        let mut length = 0;
        // SAFETY: the name is read before anything can rename the value, since `read` has no handle.
        read(unsafe { bytes(LLVMGetValueName2(self.0, &mut length), length) }, argument)
    }

    pub fn name(self) -> String {
        self.with_name(|name, _| String::from_utf8_lossy(name).into_owned(), "")
    }

    pub fn name_starts_with(self, prefix: &str) -> bool {
        self.with_name(|name, prefix| name.starts_with(prefix.as_bytes()), prefix)
    }

    pub fn name_is_utf8(self) -> bool {
        self.with_name(|name, _| str::from_utf8(name).is_ok(), "")
    }

    pub fn ty(self) -> Type<'m> {
        // SAFETY: every value has a type, which lives as long as the context.
        unsafe { Type::new(LLVMTypeOf(self.0)) }
    }

    /// One for each use, so a user can appear twice. A plain number or null has none.
    pub fn users(self) -> Vec<Self> {
        if self.as_constant().is_some_and(|it| it.as_global().is_none() && it.operands().is_empty())
        {
            return Vec::new();
        }
        // SAFETY: any other value has a list of uses, and each use has a live user.
        unsafe {
            list(LLVMGetFirstUse(self.0), LLVMGetNextUse)
                .into_iter()
                .map(|it| Self::new(LLVMGetUser(it)))
                .collect()
        }
    }

    /// The calls that have this value as their callee.
    pub fn calls(self) -> Vec<Call<'m>> {
        self.users()
            .into_iter()
            .filter_map(Value::as_call)
            .filter(|it| it.callee() == self)
            .collect()
    }

    /// Those of a constant or an instruction. An erased instruction has none.
    pub fn operands(self) -> Vec<Self> {
        if self.as_constant().is_none() && self.as_instruction().is_none() {
            return Vec::new();
        }
        // SAFETY: both are users, and each index is below the count.
        unsafe {
            (0..LLVMGetNumOperands(self.0).cast_unsigned())
                .filter_map(|at| Self::maybe(LLVMGetOperand(self.0, at)))
                .collect()
        }
    }
}
