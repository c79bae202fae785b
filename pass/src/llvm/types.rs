//! Types. The context owns them, and never frees one.

use super::{Constant, array, count};
use itertools::Itertools;
use llvm_sys::LLVMTypeKind::{self, *};
use llvm_sys::core::*;
use llvm_sys::prelude::LLVMTypeRef;
use std::ffi::CStr;
use std::marker::PhantomData;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type<'m>(pub(super) LLVMTypeRef, PhantomData<&'m ()>);

impl<'m> Type<'m> {
    /// # Safety
    /// `raw` must be a type of the module's context.
    pub(super) unsafe fn new(raw: LLVMTypeRef) -> Self {
        Self(raw, PhantomData)
    }

    pub fn kind(self) -> LLVMTypeKind {
        // SAFETY: every type has a kind.
        unsafe { LLVMGetTypeKind(self.0) }
    }

    pub(super) fn is_sized(self) -> bool {
        // SAFETY: this asks about any type.
        unsafe { LLVMTypeIsSized(self.0) != 0 }
    }

    /// The type of a function that returns `self`.
    pub fn function(self, parameters: &[Self], variadic: bool) -> Self {
        assert!(
            parameters
                .iter()
                .all(|it| it.is_sized() || it.kind() == LLVMTypeKind::LLVMMetadataTypeKind)
        );
        // SAFETY: the array has that many types, and each can be a parameter.
        unsafe {
            Self::new(LLVMFunctionType(
                self.0,
                array(parameters),
                count(parameters),
                variadic.into(),
            ))
        }
    }

    pub fn array(self, length: usize) -> Self {
        assert!(self.is_sized());
        // SAFETY: a sized type can be an element.
        unsafe { Self::new(LLVMArrayType2(self.0, length as u64)) }
    }

    pub fn array_length(self) -> Option<usize> {
        // SAFETY: it is asked only of an array.
        let length = || unsafe { LLVMGetArrayLength2(self.0) };
        (self.kind() == LLVMArrayTypeKind).then(length)?.try_into().ok()
    }

    /// A struct's fields, an array's element, or a function's result and parameters.
    pub fn subtypes(self) -> Vec<Self> {
        // SAFETY: the vector has room for as many types as LLVM says that it will write.
        unsafe {
            let mut all = vec![self; LLVMGetNumContainedTypes(self.0) as usize];
            LLVMGetSubtypes(self.0, all.as_mut_ptr().cast());
            all
        }
    }

    /// As LLVM prints it, but without the names of structs, which differ from module to module.
    pub fn structure(self) -> String {
        let mut inner = self.subtypes().into_iter().map(Self::structure).collect_vec();
        match self.kind() {
            LLVMFunctionTypeKind => {
                // SAFETY: it is a function's type.
                inner.extend(
                    (unsafe { LLVMIsFunctionVarArg(self.0) } != 0).then(|| "...".to_owned()),
                );
                format!("{} ({})", inner[0], inner[1..].join(", "))
            }
            LLVMStructTypeKind => format!("{{ {} }}", inner.join(", ")),
            LLVMArrayTypeKind => format!("[{} x {}]", self.array_length().unwrap_or(0), inner[0]),
            // SAFETY: the text ends in NUL and is ours, and it is copied before it is freed.
            _ => unsafe {
                let text = LLVMPrintTypeToString(self.0);
                let copy = CStr::from_ptr(text).to_string_lossy().into_owned();
                LLVMDisposeMessage(text);
                copy
            },
        }
    }

    pub fn zero(self) -> Constant<'m> {
        assert!(self.is_sized());
        // SAFETY: every sized type has a null value.
        unsafe { Constant::new(LLVMConstNull(self.0)) }
    }

    pub fn integer(self, value: impl TryInto<i64>) -> Constant<'m> {
        assert!(self.kind() == LLVMIntegerTypeKind);
        let value = value.try_into().ok().expect("the constant fits 64 bits");
        // SAFETY: it is an integer type.
        unsafe { Constant::new(LLVMConstInt(self.0, value.cast_unsigned(), (value < 0).into())) }
    }
}
