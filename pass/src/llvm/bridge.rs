//! The functions of the C++ files in this folder, which say what each one does.

use super::parts::LOADED;
use libloading::os::unix::Library;
use llvm_sys::prelude::{LLVMModuleRef as Module, LLVMTypeRef as Type, LLVMValueRef as Value};
use std::ffi::{c_char, c_void};

/// The places in LLVM's pipelines where the plugin runs. `pipeline.cpp` has the same list.
#[derive(Clone, Copy)]
#[repr(C)]
#[allow(dead_code, reason = "only the C++ makes them")]
pub enum Step {
    /// In Clang: before the optimiser, after it, and after it for code that becomes native at once.
    StartObject,
    FinishObject,
    FinishNative,
    /// In lld under full LTO: before dead code is removed, after that, and after the optimiser.
    BeforeLink,
    StartLink,
    FinishLink,
    StartThinBackend,
    FinishThinBackend,
}

#[repr(C)]
pub struct Hooks {
    pub module: extern "C" fn(Step, Module) -> bool,
    pub peephole: extern "C" fn(Value) -> bool,
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Frequency {
    /// Runs for each call of the function, from the profile or else from LLVM's heuristics.
    pub per_entry: f64,
    pub loop_depth: u32,
    pub profiled: bool,
    pub hot_in_profile: bool,
    pub ran_in_profile: bool,
}

#[repr(C)]
pub struct Values {
    pub start: *const Value,
    pub length: usize,
}

/// What a piece of bytes is that the bridge hands back. `bitcode.cpp` has the same list.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
#[allow(dead_code, reason = "only the C++ makes them")]
pub enum Piece {
    Result,
    Failure,
    Source,
    Thin,
    Defined,
    Undefined,
    Used,
}

pub type Sink =
    extern "C" fn(state: *mut c_void, start: *const c_char, length: usize, piece: Piece);
type Text = *const c_char;
type State = *mut c_void;

/// Makes a function of each name, which calls that of the bridge for the host's version of LLVM.
macro_rules! functions {
    ($(pub fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        pub(super) struct Bridge {
            $($name: unsafe extern "C" fn($($type),*) $(-> $result)?,)*
        }

        impl Bridge {
            pub fn of(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: the C++ defines each with this type, and the library is never unloaded.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }

        $(pub unsafe fn $name($($argument: $type),*) $(-> $result)? {
            // SAFETY: the caller vouches for the arguments.
            unsafe { (LOADED.bridge.$name)($($argument),*) }
        })*
    };
}

functions! {
    pub fn relvt_register(builder: *mut c_void, in_clang: bool, hooks: &Hooks) -> bool;
    pub fn relvt_remove_temporary_files();

    pub fn relvt_finish_edit(module: Module, lists: &[Values; 6]) -> bool;
    pub fn relvt_remove_dead_constants(module: Module);
    pub fn relvt_inline_calls(module: Module, attribute: Text);
    pub fn relvt_erase_named_metadata(module: Module, name: Text);
    pub fn relvt_find_global(module: Module, name: Text, length: usize) -> Value;
    pub fn relvt_add_function(module: Module, name: Text, ty: Type) -> Value;
    pub fn relvt_split_offset(module: Module, value: Value, offset: &mut i64) -> Value;
    pub fn relvt_word_of(module: Module, whole: Value, offset: u64) -> Value;
    pub fn relvt_fold_load(module: Module, pointer: Value, offset: i64, ty: Type) -> Value;
    pub fn relvt_is_dso_local(global: Value) -> bool;
    pub fn relvt_set_dso_local(global: Value, is_local: bool);
    pub fn relvt_dso_local_equivalent(global: Value) -> Value;
    pub fn relvt_exempt_from_sanitizers(variable: Value);
    pub fn relvt_can_be_omitted(global: Value) -> bool;
    pub fn relvt_set_memory(value: Value, kind: u32);
    pub fn relvt_unlink(instruction: Value);
    pub fn relvt_frequencies(calls: *mut Value, count: usize, out: *mut Frequency);
    pub fn relvt_version_call(call: Value, condition: Value, target: Value);
    pub fn relvt_split_if_clear(before: Value, flag: Value) -> Value;
    pub fn relvt_preserve_most(value: Value);
    pub fn relvt_move_debug_info(variable: Value, whole: Value, offset: u32);
    pub fn relvt_give_line(function: Value, file: Text);

    pub fn relvt_demangle(name: Text, length: usize, sink: Sink, state: State);
    pub fn relvt_parse(beside: Module, data: Text, length: usize, only_header: bool) -> Module;
    pub fn relvt_write_thin(module: Module, sink: Sink, state: State);
    pub fn relvt_write_object(module: Module, sink: Sink, state: State);
    pub fn relvt_read_constant(data: Text, length: usize, name: Text, sink: Sink, state: State);
    pub fn relvt_read_languages(data: Text, length: usize, sink: Sink, state: State);
    pub fn relvt_read_bitcode(data: Text, length: usize, sink: Sink, state: State);
}
