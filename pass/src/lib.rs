//! The plugin that Clang and lld load.
//!
//! In Clang, [`mark`] records each source file's facts and turns its vtable reads into calls of
//! markers. In lld, [`link`] has [`collect`] read the merged module into plain data, lets
//! `relvt_abi` decide, and has [`lower`] apply the plan.
//!
//! Under ThinLTO no module holds the whole program. So [`export`] collects each file as its
//! compilation ends, and [`thin`] decides from those fragments before the real link starts.

mod collect;
mod decide;
mod diagnostics;
mod export;
mod link;
mod llvm;
mod lower;
mod mapped;
mod mark;
mod resilient;
mod rewrite;
mod standard;
mod thin;
