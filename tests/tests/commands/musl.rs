//! musl, with no C++ library: Debian has none for it. `ci/matrix musl` builds one, and tests more.

use crate::programs::{assert_runs_converted, shapes};
use relvt_tests::Sandbox;

/// Gives Debian's musl the shape of a sysroot. GCC's start files need nothing of glibc's.
const SYSROOT: &str = "mkdir -p root/usr; ln -s /usr/lib/x86_64-linux-musl root/usr/lib
    echo \"--target=x86_64-linux-musl --sysroot=$PWD/root -nostdlib++ -static-libgcc -fno-rtti \
      -fno-exceptions --gcc-install-dir=$(dirname $(gcc -print-libgcc-file-name)) -Qunused-arguments\" >musl";

const NEW: &str = "extern \"C\" void *malloc(unsigned long);
    void *operator new(unsigned long bytes) { return malloc(bytes); }\n";

fn with_musl(sandbox: Sandbox) -> Sandbox {
    sandbox.write("new.cpp", NEW);
    sandbox.ok(SYSROOT);
    sandbox
}

#[test]
fn programs_convert() {
    let sandbox = with_musl(shapes());
    for flags in ["", "-static", "-flto=thin", "-Wl,--relvt-on-demand"] {
        sandbox.ok(&format!("relvt c++ @musl -O2 {flags} main.cpp measure.cpp new.cpp -o shapes"));
        assert_runs_converted(&sandbox, "shapes");
        assert!(!sandbox.ok("llvm-readelf-22 -dl shapes").contains("libc.so.6"));
    }
}

#[test]
fn a_product_checks_its_modules_as_they_load() {
    let sandbox = with_musl(shapes());
    let [library, program] = [
        "-fPIC -shared measure.cpp -o libmeasure.so",
        "main.cpp new.cpp -L. -lmeasure -Wl,-rpath,$PWD -o shapes",
    ]
    .map(|it| format!("relvt c++ @musl -O2 {it}"));
    let contract = "-Wl,--relvt-product=app.relvt";
    sandbox.warns(&format!(
        "{library}; {program}; relvt product shapes libmeasure.so --trust '*/libc.so' -o app.relvt"
    ));
    sandbox.ok(&format!("{library} {contract}"));
    let said = sandbox.run("./shapes").stderr;
    assert!(said.contains("./shapes was linked without the contract"), "{said}");
    sandbox.ok(&format!("{program} {contract}"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn a_client_of_resilient_classes_is_refused_by_name() {
    let shape = "struct Shape { virtual int area(); };\n";
    let sandbox = with_musl(Sandbox::with(&[
        ("shape.h", shape),
        ("library.cpp", "#include \"shape.h\"\nint Shape::area() { return 1; }"),
        (
            "main.cpp",
            "#include \"shape.h\"\nint main() { Shape *volatile it = new Shape; return it->area(); }",
        ),
    ]));
    sandbox
        .ok("relvt c++ @musl -fPIC -shared library.cpp -Wl,--relvt-resilient=Shape -o libshape.so");
    let said = sandbox.fails("relvt c++ @musl main.cpp new.cpp -L. -lshape");
    assert!(said.contains("indirect functions (STT_GNU_IFUNC), which musl's loader"), "{said}");
}
