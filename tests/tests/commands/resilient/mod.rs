//! Resilient classes: an old client with a new library.

mod changes;
mod commands;
mod matrix;
mod refusals;

use relvt_tests::Sandbox;

const RESILIENT: &str = "-Wl,--relvt-resilient='*'";
const LIBRARY: &str = "-O2 -fPIC -shared -Wl,-soname,libshape.so library.cpp";

fn sources() -> Sandbox {
    Sandbox::with(&[
        ("shape.h", include_str!("shape.h")),
        ("library.cpp", include_str!("library.cpp")),
        ("caller.cpp", include_str!("caller.cpp")),
        ("subclass.cpp", include_str!("subclass.cpp")),
        ("main.cpp", "extern \"C\" void run();\nint main() { run(); }\n"),
    ])
}

/// Builds `DIRECTORY/libshape.so`.
fn library(sandbox: &Sandbox, directory: &str, flags: &str) {
    sandbox.ok(&format!(
        "mkdir -p {directory}; relvt c++ {LIBRARY} {RESILIENT} {flags} -o {directory}/libshape.so"
    ));
}
