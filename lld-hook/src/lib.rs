//! What happens around lld: reading the link's inputs before it, and the linked file after it.

pub mod arguments;
pub mod elf;
pub mod evidence;
pub mod handover;
pub mod schema;
pub mod text;
pub mod thin;
pub mod verify;
