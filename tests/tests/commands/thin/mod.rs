//! ThinLTO.

mod cache;
pub mod distributed;
mod features;
mod links;
mod zoo;
