//! Typed handles over LLVM's C API. This is the only module with `unsafe`.
//!
//! A handle borrows from the hook call that it came from, so none outlives its module. Within that
//! call, LLVM's own rule holds: a handle must not be used once its value is erased, and a method
//! must be given the kind of value that its name says.

#![allow(unsafe_code)]

/// Calls a function of LLVM or of the bridge.
macro_rules! ffi {
    ($call:expr) => {{
        // SAFETY: handles are valid by the rule above, and each other pointer comes from a borrow
        // that lasts for the call.
        unsafe { $call }
    }};
}

macro_rules! handle {
    ($name:ident, $raw:ty) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name<'m>(pub(super) $raw, std::marker::PhantomData<&'m ()>);

        impl $name<'_> {
            pub(super) fn of(raw: $raw) -> Self {
                assert!(!raw.is_null(), concat!("LLVM gave no ", stringify!($name)));
                Self(raw, std::marker::PhantomData)
            }
        }
    };
}

mod attributes;
mod bitcode;
mod bridge;
mod builder;
mod calls;
mod emit;
mod host;
mod linkage;
mod metadata;
mod module;
mod symbols;
mod types;
mod value;

pub use attributes::Memory;
pub use bitcode::{demangle, read_bitcode, read_constant};
pub use bridge::Frequency;
pub use builder::{Builder, Compare};
pub use calls::frequencies;
pub use host::exit;
pub use linkage::Linkage;
pub use metadata::Metadata;
pub use module::Module;
pub use types::Type;
pub use value::Value;

use std::ffi::{CString, c_char};

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names have no NUL")
}

/// The bytes that LLVM owns at `start`.
fn bytes<'m>(start: *const c_char, length: usize) -> &'m [u8] {
    match length {
        0 => &[],
        _ => ffi!(std::slice::from_raw_parts(start.cast(), length)),
    }
}

fn take_buffer(buffer: llvm_sys::prelude::LLVMMemoryBufferRef) -> Vec<u8> {
    use llvm_sys::core::{LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart};
    let copy = bytes(ffi!(LLVMGetBufferStart(buffer)), ffi!(LLVMGetBufferSize(buffer))).to_vec();
    ffi!(LLVMDisposeMemoryBuffer(buffer));
    copy
}

/// A slice of handles as the array that LLVM takes.
fn array<Handle, Raw>(handles: &[Handle]) -> *mut Raw {
    const { assert!(size_of::<Handle>() == size_of::<Raw>()) };
    handles.as_ptr().cast_mut().cast()
}

fn count<T>(items: &[T]) -> u32 {
    u32::try_from(items.len()).expect("LLVM counts operands in 32 bits")
}

/// Walks one of LLVM's linked lists.
fn chain<T>(
    first: *mut T,
    next: unsafe extern "C" fn(*mut T) -> *mut T,
) -> impl Iterator<Item = *mut T> {
    let present = |raw: *mut T| (!raw.is_null()).then_some(raw);
    std::iter::successors(present(first), move |&raw| present(ffi!(next(raw))))
}
