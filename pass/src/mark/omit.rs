//! Leaves out one step of marking or one fact of the front end's, as a fault in either would.
//!
//! The tests set `RELVT_DEBUG_OMIT` to each in turn, to show that the program still comes out right.

use serde_json::Value;
use std::env;
use std::sync::LazyLock;

static OMITTED: LazyLock<String> =
    LazyLock::new(|| env::var("RELVT_DEBUG_OMIT").unwrap_or_default());

/// `RELVT_DEBUG_OMIT=mark:KIND`
pub fn is_omitted(kind: &str) -> bool {
    OMITTED.strip_prefix("mark:") == Some(kind)
}

/// `RELVT_DEBUG_OMIT=fact:FIELD`
pub fn omit_fact(facts: &mut Value) {
    let Some(field) = OMITTED.strip_prefix("fact:") else { return };
    match facts {
        Value::Array(items) => items.iter_mut().for_each(omit_fact),
        Value::Object(fields) => {
            fields.remove(field);
            fields.values_mut().for_each(omit_fact);
        }
        _ => {}
    }
}
