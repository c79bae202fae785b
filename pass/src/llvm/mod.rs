//! A wrapper of LLVM's C API that safe code cannot misuse. No other folder calls that API.
//!
//! LLVM frees a value when it is erased, and frees and remakes constants when one that they hold is
//! replaced. So a handle exists only inside [`Module::edit`], and nothing is freed until that ends:
//! an erased instruction is only unlinked, and changes to constants and globals wait in a queue.
//! What frees values at once, such as linking, takes `&mut Module`. Names are always copies.
//!
//! The comments on `unsafe` blocks call a handle *live* for this reason. Its type says which class
//! of LLVM's it points to, and only a checked cast makes a narrower one.

#![allow(unsafe_code)]

mod attributes;
mod bitcode;
mod bridge;
mod builder;
mod constants;
mod globals;
mod host;
mod instructions;
mod ir;
mod metadata;
mod module;
mod parts;
mod types;
mod value;

pub use attributes::Memory;
pub use bitcode::{demangle, read_bitcode, read_constant};
pub use bridge::{Frequency, Step};
pub use builder::Builder;
pub use host::{Plugin, PluginInfo, exit};
pub use ir::Ir;
pub use llvm_sys::{
    LLVMIntPredicate as Predicate, LLVMLinkage as Linkage, LLVMVisibility as Visibility,
};
pub use metadata::Metadata;
pub use module::Module;
pub use parts::{shim, version};
pub use types::Type;
pub use value::{Call, Constant, Function, GlobalValue, GlobalVariable, Instruction, Value};

use std::ffi::{CString, c_char};

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names have no NUL")
}

/// # Safety
/// `length` bytes at `start` must stay as they are for `'a`.
unsafe fn bytes<'a>(start: *const c_char, length: usize) -> &'a [u8] {
    // SAFETY: the caller vouches for the bytes, and LLVM gives a null pointer only for none.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start.cast(), length) } }
}

/// A slice of handles as the array that LLVM takes, and does not write to.
fn array<Handle, Raw>(handles: &[Handle]) -> *mut Raw {
    const { assert!(size_of::<Handle>() == size_of::<Raw>()) };
    handles.as_ptr().cast_mut().cast()
}

fn count<T>(items: &[T]) -> u32 {
    u32::try_from(items.len()).expect("LLVM counts in 32 bits")
}

/// Copies one of LLVM's linked lists, so that the caller may change it.
///
/// # Safety
/// `first` must be null, or an element of a list that `next` walks.
unsafe fn list<T>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T) -> Vec<*mut T> {
    let present = |raw: *mut T| (!raw.is_null()).then_some(raw);
    // SAFETY: each element comes from the one before, and nothing changes the list meanwhile.
    std::iter::successors(present(first), |&raw| present(unsafe { next(raw) })).collect()
}
