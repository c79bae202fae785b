//! The functions of the C++ files in this directory.

use llvm_sys::prelude::{LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use std::ffi::{c_char, c_void};

#[repr(C)]
pub struct Hooks {
    pub mark: extern "C" fn(LLVMModuleRef) -> bool,
    pub fold: extern "C" fn(LLVMValueRef) -> bool,
    pub finish_object: extern "C" fn(LLVMModuleRef) -> bool,
    pub finish_native: extern "C" fn(LLVMModuleRef) -> bool,
    pub hold_unused: extern "C" fn(LLVMModuleRef) -> bool,
    pub link: extern "C" fn(LLVMModuleRef) -> bool,
    pub seal: extern "C" fn(LLVMModuleRef) -> bool,
    pub thin_backend: extern "C" fn(LLVMModuleRef) -> bool,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Frequency {
    /// Runs for each call of the function, from the profile or else from LLVM's heuristics.
    pub per_entry: f64,
    pub loop_depth: u32,
    pub profiled: bool,
    pub hot_in_profile: bool,
}

pub type TextSink = extern "C" fn(state: *mut c_void, text: *const c_char, length: usize, tag: i32);

/// What `relvt_read_bitcode` gives its sink.
pub mod tag {
    pub const FAILURE: i32 = 0;
    pub const SOURCE: i32 = 1;
    pub const THIN: i32 = 2;
    pub const DEFINED: i32 = 3;
    pub const USED: i32 = 5;
}

unsafe extern "C" {
    pub fn relvt_register(builder: *mut c_void, in_clang: bool, hooks: &Hooks) -> bool;
    pub fn relvt_remove_temporary_files();
    pub fn relvt_is_dso_local(global: LLVMValueRef) -> bool;
    pub fn relvt_clear_dso_local(global: LLVMValueRef);
    pub fn relvt_remove_dead_constant_users(constant: LLVMValueRef);
    pub fn relvt_erase_named_metadata(module: LLVMModuleRef, name: *const c_char);
    pub fn relvt_add_function(
        module: LLVMModuleRef,
        name: *const c_char,
        ty: LLVMTypeRef,
    ) -> LLVMValueRef;
    pub fn relvt_split_offset(
        module: LLVMModuleRef,
        value: LLVMValueRef,
        offset: &mut i64,
    ) -> LLVMValueRef;
    pub fn relvt_fold_load(
        module: LLVMModuleRef,
        pointer: LLVMValueRef,
        offset: i64,
        ty: LLVMTypeRef,
    ) -> LLVMValueRef;
    pub fn relvt_set_memory(value: LLVMValueRef, kind: u32);
    pub fn relvt_frequencies(instructions: *mut LLVMValueRef, count: usize, out: *mut Frequency);
    pub fn relvt_guard_call(
        call: LLVMValueRef,
        vptr: LLVMValueRef,
        target: LLVMValueRef,
        points: *mut LLVMValueRef,
        count: usize,
    );
    pub fn relvt_give_line(function: LLVMValueRef, file: *const c_char);
    pub fn relvt_keep(module: LLVMModuleRef, globals: *mut LLVMValueRef, count: usize);
    pub fn relvt_retain(module: LLVMModuleRef, globals: *mut LLVMValueRef, count: usize);
    pub fn relvt_stop_keeping(module: LLVMModuleRef, globals: *mut LLVMValueRef, count: usize);
    pub fn relvt_demangle(name: *const c_char, length: usize, sink: TextSink, state: *mut c_void);
    pub fn relvt_write_thin(module: LLVMModuleRef, sink: TextSink, state: *mut c_void);
    pub fn relvt_read_constant(
        data: *const c_char,
        length: usize,
        name: *const c_char,
        sink: TextSink,
        state: *mut c_void,
    );
    pub fn relvt_read_languages(
        data: *const c_char,
        length: usize,
        sink: TextSink,
        state: *mut c_void,
    );
    pub fn relvt_read_bitcode(
        data: *const c_char,
        length: usize,
        sink: TextSink,
        state: *mut c_void,
    );
}
