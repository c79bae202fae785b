//! The harness of the end-to-end tests.
//!
//! A [`Sandbox`] runs shell commands as a user would type them. A [`case`] is one C++ file that
//! [`build`] makes into two programs, with relvt and with stock Clang, and of which [`show`] prints
//! one decision.
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `RELVT` | The `relvt` to test, in place of `target/release/relvt`. |
//! | `RELVT_TEST_FLAGS` | More flags for every case. Snapshots are then not compared. |
//! | `RELVT_TEST_EMULATOR` | The command that runs the cases' programs. Likewise. |
//! | `INSTA_UPDATE=always` | Rewrites the snapshots. |

pub mod build;
pub mod case;
mod sandbox;
pub mod show;
mod tables;
pub mod targets;

pub use sandbox::{Outcome, Sandbox};
