//! Adds the markers that depend on optimised code: for address points, for VTTs and for guards.
//!
//! For ThinLTO this runs as the compilation ends, and must allow for any plan. For full LTO it runs
//! at the link, and only where the plan has an answer.

mod addresses;
mod calls;
mod heat;
mod weights;

pub use addresses::{has_other_uses, mark_addresses, mark_vtts};
pub use calls::{guard, judge_load, limit_inlining, mark_stub_calls, slot_markers, virtual_calls};
pub use heat::Heat;
pub use weights::{Reach, warm_calls};

use crate::llvm::{Builder, Value};
use crate::standard;
use relvt_abi::marker::Query;

/// Calls a marker that is only declared so far.
fn ask<'m>(builder: &Builder<'m>, query: &Query, arguments: &[Value<'m>]) -> Value<'m> {
    let ty = standard::function_type(builder.ir, query);
    builder.call(ty, builder.ir.declare(&query.symbol(), ty).value(), arguments).value()
}
