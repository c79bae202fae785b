//! What happens around lld: reading the link's inputs before it, and the linked file after it.
//!
//! `ld.relvt` parses lld's [`arguments`], takes a [`survey`] of the files that the link loads, and
//! sends that to the plugin inside lld by the [`protocol`]. The plugin reads those files as
//! [`evidence`]. When lld has ended, [`verify`] checks what it wrote.

pub mod arguments;
mod checkout;
pub mod contract;
pub mod decided;
pub mod elf;
pub mod evidence;
pub mod files;
pub mod fragments;
pub mod memory;
pub mod product;
pub mod protocol;
pub mod schema;
mod stored;
pub mod survey;
pub mod text;
pub mod thin;
pub mod toolchain;
pub mod verify;
