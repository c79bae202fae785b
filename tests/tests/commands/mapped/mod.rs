//! Mapped classes: objects that one program writes and another uses.

mod differences;
mod objects;
mod schema;

use relvt_tests::Sandbox;

const MAPPED: &str = "-Wl,--relvt-mapped=Animal,--relvt-schema=zoo.schema";
const OUTPUT: &str = "2 legs, 4Bird, 3, 3\n4 legs, 3Dog, 21, 21, Rex, 1, 1\n";

fn sources() -> Sandbox {
    Sandbox::with(&[
        ("zoo.h", include_str!("zoo.h")),
        ("animals.cpp", include_str!("animals.cpp")),
        ("dog.cpp", include_str!("dog.cpp")),
        ("writer.cpp", include_str!("writer.cpp")),
        ("reader.cpp", include_str!("reader.cpp")),
    ])
}

fn build(program: &str, flags: &str) -> String {
    format!("relvt c++ -O2 {flags} {program}.cpp animals.cpp dog.cpp {MAPPED} -o {program}")
}

/// Also has `zoo.schema`, and the writer's file `data`.
fn written() -> Sandbox {
    let sandbox = sources();
    sandbox.ok(&format!("{}; ./writer >data", build("writer", "")));
    sandbox
}
