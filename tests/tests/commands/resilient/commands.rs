//! `relvt abi`.

use super::{library, sources};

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
