//! Everything that relvt decides, as pure functions over plain data.
//!
//! Each object file carries [`facts`] about its classes, and reads vtables through [`marker`]s.
//! At the link these become a [`program`]. With the [`evidence`] from the link's other inputs and
//! the user's [`options`], [`decide`] runs three steps:
//!
//! 1. [`prove`] joins classes into hierarchies, and gives each a [`regime`] and a [`verdict`].
//! 2. [`plan`] finds what is live, lays out the tables and chooses the form of each read.
//! 3. [`emit`] lists the data, symbols and markers that the link must define.
//!
//! The [`report`] says what happened.

#![forbid(unsafe_code)]

mod class_name;
pub mod decide;
pub mod demand;
pub mod dispatch;
pub mod emit;
pub mod evidence;
pub mod facts;
pub mod fragment;
pub mod front_end;
pub mod mapped;
pub mod marker;
pub mod options;
pub mod plan;
pub mod product;
pub mod program;
pub mod prove;
pub mod regime;
pub mod report;
pub mod resilient;
pub mod slot_map;
pub mod subobjects;
pub mod symbols;
pub mod verdict;
pub mod warnings;
pub mod wire;

/// FNV-1a, which unlike the standard library's hash is the same in every release.
pub fn digest<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> u64 {
    let bytes = pieces.into_iter().flat_map(|piece| piece.iter().chain(&[0]));
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

/// Turns a mangled symbol into what a C++ programmer would write.
pub type Demangle<'a> = &'a dyn Fn(&str) -> String;
