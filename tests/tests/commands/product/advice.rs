//! `relvt size` and `relvt report` point to `relvt product` exactly where it would gain.

use super::{CONTRACT, LIBRARY, NATIVE, example};

#[test]
fn size_and_report_point_to_a_product_until_there_is_one() {
    let sandbox = example();
    let advises = |command: &str| sandbox.ok(command).contains("'relvt product'");
    let link = format!("relvt c++ {LIBRARY} -Wl,--relvt-report=report.json");
    sandbox.ok(&format!("mkdir out; relvt c++ -O1 -fPIC -c shapes.cpp; {link}"));
    assert!(advises("relvt report report.json") && advises("relvt size out/libshapes.so"));
    assert!(sandbox.ok("relvt size --json out/libshapes.so").contains("\"could_share\": true"));

    for options in ["--keep=Shape", ""] {
        sandbox.ok(&format!("relvt product out {options} -o app.relvt; {link} {CONTRACT}"));
        assert!(!advises("relvt report report.json"), "{options}");
        assert!(!advises("relvt size out/libshapes.so"), "{options}");
    }
}

#[test]
fn size_points_to_a_product_only_for_vtables_that_other_modules_can_use() {
    let sandbox = example();
    sandbox.write("plain.cpp", "int plain() { return 1; }");
    sandbox.write("main.cpp", "#include <stdio.h>\nint main() { fputs(\"\", stderr); }");
    sandbox.ok("clang++-22 -fPIC -c shapes.cpp plain.cpp main.cpp; clang++-22 -fno-pic -c main.cpp -o fixed.o");
    for (inputs, could_gain) in [
        ("-shared shapes.o -s", true),
        ("-rdynamic shapes.o main.o", true),
        ("-shared plain.o", false),
        ("shapes.o main.o", false),
        ("-no-pie shapes.o fixed.o", false),
        ("-static-pie shapes.o main.o", false),
    ] {
        let said = sandbox.ok(&format!("{NATIVE} {inputs}; relvt size a.out"));
        assert_eq!(said.contains("'relvt product'"), could_gain, "{inputs}:\n{said}");
    }
}
