//! The plugin that Clang and lld load.
//!
//! In Clang, [`mark`] records each source file's facts and turns its vtable reads into calls of
//! markers. In lld, [`link`] has [`collect`] read the merged module into plain data, lets
//! `relvt_abi` decide, and has [`lower`] apply the plan.

mod collect;
mod diagnostics;
mod link;
mod llvm;
mod lower;
mod mark;
mod standard;
