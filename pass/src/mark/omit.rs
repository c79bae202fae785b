//! Leaves out one step of marking or one fact of the front end's, as a fault in either would.
//!
//! The tests set `RELVT_DEBUG_OMIT` to each in turn, to show that the program still comes out right.

use std::env;
use std::sync::LazyLock;

static OMITTED: LazyLock<String> =
    LazyLock::new(|| env::var("RELVT_DEBUG_OMIT").unwrap_or_default());

/// `RELVT_DEBUG_OMIT=mark:KIND`
pub fn is_omitted(kind: &str) -> bool {
    OMITTED.strip_prefix("mark:") == Some(kind)
}

/// `RELVT_DEBUG_OMIT=fact:FIELD`
pub fn fact() -> Option<&'static str> {
    OMITTED.strip_prefix("fact:")
}
