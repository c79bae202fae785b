//! Everything that relvt decides, as pure functions over plain data.
//!
//! Each object file carries [`facts`] about its classes, and reads vtables through [`marker`]s.
//! At the link these become a [`program`]. With the [`evidence`] from the link's other inputs and
//! the user's [`options`], [`prove`] gives each hierarchy a [`verdict`], and [`plan`] lays out the
//! converted ones. The [`report`] says what happened.

#![forbid(unsafe_code)]

mod class_name;
pub mod dispatch;
pub mod evidence;
pub mod facts;
pub mod fragment;
pub mod mapped;
pub mod marker;
pub mod options;
pub mod plan;
pub mod program;
pub mod prove;
pub mod report;
pub mod resilient;
pub mod rewrites;
pub mod slot_map;
pub mod subobjects;
pub mod verdict;
pub mod warnings;
pub mod wire;

/// The read-only section that holds every converted table.
pub const TABLES_SECTION: &str = "relvt_vtables";

/// The version of LLVM whose Clang and lld can load the plugin.
pub const LLVM_VERSION: u32 = if cfg!(feature = "llvm-19") { 19 } else { 22 };

/// Turns a mangled symbol into what a C++ programmer would write.
pub type Demangle<'a> = &'a dyn Fn(&str) -> String;
