//! Products: hierarchies that cross between modules which are linked with one contract.

mod advice;
mod build_systems;
mod contracts;
mod corners;
mod language;
mod refusals;

use relvt_tests::Sandbox;

const CONTRACT: &str = "-Wl,--relvt-product=app.relvt";
const NATIVE: &str = "clang++-22 -fuse-ld=lld-22";

/// The sources of the manual's example.
fn example() -> Sandbox {
    let sandbox = Sandbox::with(&[]);
    sandbox.ok(concat!("cp '", env!("CARGO_MANIFEST_DIR"), "'/../examples/product/* ."));
    sandbox
}

/// The example, with its modules in `out` and linked with no contract.
fn linked_example() -> Sandbox {
    let sandbox = example();
    sandbox.ok("mkdir out; relvt c++ -O1 -fPIC -c shapes.cpp plugin.cpp app.cpp");
    link_example(&sandbox, "");
    sandbox
}

/// The same, linked again with `app.relvt`.
fn product_example() -> Sandbox {
    let sandbox = linked_example();
    sandbox.ok("relvt product out -o app.relvt");
    link_example(&sandbox, CONTRACT);
    sandbox
}

const LIBRARY: &str = "-shared shapes.o -o out/libshapes.so";
const PLUGIN: &str = "-shared plugin.o -Lout -lshapes -o out/libplugin.so";
const APP: &str = "app.o -Lout -lshapes -Wl,-rpath,'$ORIGIN' -o out/app";
const RUN: &str = "out/app out/libplugin.so";
const AREAS: &str = "4\n6\n";

#[track_caller]
fn link_example(sandbox: &Sandbox, flags: &str) {
    for module in [LIBRARY, PLUGIN, APP] {
        sandbox.ok(&format!("relvt c++ {module} {flags}"));
    }
}

fn text(sandbox: &Sandbox, file: &str) -> String {
    String::from_utf8(sandbox.read(file)).unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "'{part}' is not in:\n{text}");
}
