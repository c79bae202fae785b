//! Types, and the constants that need nothing but a type.

use super::{Value, array, count};
use itertools::Itertools;
use llvm_sys::LLVMTypeKind::{LLVMArrayTypeKind, LLVMFunctionTypeKind, LLVMStructTypeKind};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;
use std::ffi::CStr;

handle!(Type, LLVMTypeRef);

impl<'m> Type<'m> {
    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self::of(ffi!(LLVMFunctionType(self.0, array(parameters), count(parameters), 0)))
    }

    pub fn variadic_function(self, parameters: &[Self]) -> Self {
        Self::of(ffi!(LLVMFunctionType(self.0, array(parameters), count(parameters), 1)))
    }

    pub fn array(self, length: usize) -> Self {
        Self::of(ffi!(LLVMArrayType2(self.0, length as u64)))
    }

    pub fn array_length(self) -> Option<usize> {
        let is_array = ffi!(LLVMGetTypeKind(self.0)) == LLVMArrayTypeKind;
        is_array.then(|| ffi!(LLVMGetArrayLength2(self.0)).try_into().ok())?
    }

    pub fn is_void(self) -> bool {
        ffi!(LLVMGetTypeKind(self.0)) == llvm_sys::LLVMTypeKind::LLVMVoidTypeKind
    }

    pub fn is_struct(self) -> bool {
        ffi!(LLVMGetTypeKind(self.0)) == LLVMStructTypeKind
    }

    /// A struct's fields, an array's element, or a function's result and parameters.
    pub fn inner(self) -> Vec<Self> {
        let mut raw = vec![std::ptr::null_mut(); ffi!(LLVMGetNumContainedTypes(self.0)) as usize];
        ffi!(LLVMGetSubtypes(self.0, raw.as_mut_ptr()));
        raw.into_iter().map(Self::of).collect()
    }

    /// As LLVM prints it, but without the names of structs, which differ from module to module.
    pub fn structure(self) -> String {
        let inner = || self.inner().into_iter().map(Self::structure).collect_vec();
        match ffi!(LLVMGetTypeKind(self.0)) {
            LLVMFunctionTypeKind => {
                let mut inner = inner();
                inner.extend((ffi!(LLVMIsFunctionVarArg(self.0)) != 0).then(|| "...".to_owned()));
                format!("{} ({})", inner[0], inner[1..].join(", "))
            }
            LLVMStructTypeKind => format!("{{ {} }}", inner().join(", ")),
            LLVMArrayTypeKind => format!("[{} x {}]", self.array_length().unwrap_or(0), inner()[0]),
            _ => {
                let text = ffi!(LLVMPrintTypeToString(self.0));
                let owned = ffi!(CStr::from_ptr(text)).to_string_lossy().into_owned();
                ffi!(LLVMDisposeMessage(text));
                owned
            }
        }
    }

    pub fn zero(self) -> Value<'m> {
        Value::of(ffi!(LLVMConstNull(self.0)))
    }

    pub fn constant(self, value: impl TryInto<i64>) -> Value<'m> {
        let value = value.try_into().ok().expect("the constant fits 64 bits");
        Value::of(ffi!(LLVMConstInt(self.0, value.cast_unsigned(), 1)))
    }

    pub fn constant_array(self, elements: &[Value<'m>]) -> Value<'m> {
        Value::of(ffi!(LLVMConstArray2(self.0, array(elements), elements.len() as u64)))
    }
}
