//! Messages in lld's form, and the guard that keeps a panic out of LLVM.

use crate::llvm;
use anyhow::Result;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

pub fn warn(message: &str) {
    eprintln!("relvt: warning: {message}");
}

pub fn error(message: &str) {
    eprintln!("relvt: error: {message}");
}

pub fn fail(message: &str) -> ! {
    error(message);
    llvm::exit(1)
}

/// Runs one step. A module that a failed step has left half changed must not become a program.
pub fn guard(step: impl FnOnce() -> Result<bool>) -> bool {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        panic::set_hook(Box::new(|info| {
            let what = info.to_string().replace('\n', " ");
            error(&format!("internal error: {what}\n>>> this is a bug in relvt; please report it"));
        }));
    });
    match panic::catch_unwind(AssertUnwindSafe(step)) {
        Ok(Ok(changed)) => changed,
        Ok(Err(error)) => fail(&format!("{error:#}")),
        Err(_) => llvm::exit(1),
    }
}
