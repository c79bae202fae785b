//! What a generated program is made of, and the rules of C++ that keep it valid. Nothing here is
//! random.

pub mod convertible;
pub mod hierarchy;
pub mod layout;
pub mod object;
pub mod program;
