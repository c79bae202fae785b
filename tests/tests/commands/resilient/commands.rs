//! `relvt abi`, and `relvt verify` on a library.

use super::{library, sources};
use crate::programs::{damaged, symbol, word};

#[test]
fn show_lists_a_stripped_library() {
    let sandbox = sources();
    library(&sandbox, "old", "");
    insta::assert_snapshot!(
        sandbox.ok("llvm-strip-22 old/libshape.so; relvt abi show old/libshape.so")
    );
}

#[test]
fn diff_says_which_changes_are_safe() {
    let sandbox = sources();
    library(&sandbox, "old", "");
    let shown = ["-O1", "-DINSERT -DMOVE", "-DPURE -DREMOVE"].map(|flags| {
        library(&sandbox, "new", flags);
        let outcome = sandbox.run("relvt abi diff old/libshape.so new/libshape.so");
        format!("{flags}: {}\n{}", outcome.status, outcome.stdout)
    });
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn a_file_with_no_manifest_is_an_error() {
    let sandbox = sources();
    sandbox.ok("clang++-22 -shared -fPIC library.cpp -o plain.so");
    let message =
        "relvt: error: plain.so has no manifest: it was not linked with --relvt-resilient\n";
    assert_eq!(sandbox.fails("relvt abi show plain.so"), message);
    let outcome = sandbox.run("relvt abi diff plain.so plain.so");
    assert_eq!((outcome.status.code(), &*outcome.stderr), (Some(2), message));
}

#[test]
fn verify_catches_a_damaged_description() {
    for lto in ["-flto=full", "-flto=thin"] {
        let sandbox = sources();
        library(&sandbox, "old", lto);
        let intact = sandbox.ok("relvt verify old/libshape.so");
        assert!(intact.ends_with("of 4 resilient classes match the manifest\n"), "{intact}");

        // The records are those of `runtime/resilient.cpp`.
        let binary = sandbox.read("old/libshape.so");
        let follow = |at: u64| at.wrapping_add_signed(word(&binary, at).0.into());
        let class = symbol(&binary, "relvt.class.5Shape");
        let part = follow(class + 8);
        let (keys, functions) = (follow(part + 8), follow(part + 12));
        for (at, amount, fault) in [
            (class, 1, "it has format 2, and this relvt knows only 1"),
            (class + 4, 1, "it has 2 vptrs, and the manifest 1"),
            (class + 8, 1 << 24, "is not in the file"),
            (part, 8, "it has no vptr at offset 0"),
            (keys + 4, 100, "a key leads past the last slot"),
            (keys, 1 << 24, "a key is not in the file"),
            (keys + 8 * 4, 1, "its keys are not in order"),
            (functions, 1 << 24, "which is not code"),
        ] {
            sandbox.write("damaged", damaged(&binary, at, amount));
            let message = sandbox.fails("relvt verify damaged");
            let start = "relvt: error: damaged: the description of 'Shape' is wrong: ";
            assert!(message.starts_with(start) && message.contains(fault), "{fault}: {message}");
        }
    }
}
