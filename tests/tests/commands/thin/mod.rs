//! ThinLTO.

mod cache;
mod distributed;
mod links;
mod zoo;
