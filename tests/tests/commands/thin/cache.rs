//! A changed decision never meets a stale object, and the cache stays useful.

use super::zoo::*;
use relvt_tests::{Sandbox, show};

fn edit(sandbox: &Sandbox, file: &str, text: &str) {
    sandbox.write(file, text);
    sandbox.ok(&format!("{COMPILE} {file}"));
}

/// Returns what the program prints, and how many modules were compiled for it.
fn relink(sandbox: &Sandbox, more: &str) -> (String, usize) {
    let entries = || sandbox.ok("mkdir -p cache; ls cache").matches("llvmcache-").count();
    let before = entries();
    let options = "-Wl,--thinlto-cache-dir=cache,--relvt-report=report.json";
    sandbox.warns(&format!("{LINK} {OBJECTS} {options} {more}"));
    (sandbox.ok("./a.out"), entries() - before)
}

fn warm_zoo() -> Sandbox {
    let sandbox = zoo();
    assert_eq!(relink(&sandbox, "").0, OUTPUT);
    assert_eq!(show::verdicts(&sandbox, "report.json"), "converted: Animal, Bird\n");
    sandbox
}

#[test]
fn a_warm_cache_and_a_new_subclass() {
    let sandbox = warm_zoo();
    // `eyes` had one target, so the cached `describe` calls it directly.
    let spider = "struct Spider : Animal { int eyes() override { return 8; } };";
    let make =
        MAKE.replace("[[", &format!("{spider}\n[[")).replace("new Animal", "(Animal *)new Spider");
    edit(&sandbox, "make.cpp", &make);
    assert_eq!(relink(&sandbox, "").0, "408 202 7\n");
}

#[test]
fn a_warm_cache_and_the_first_call_of_a_dropped_slot() {
    let sandbox = warm_zoo();
    // It takes the index that the cached `describe` has for `legs`.
    let call = "#include \"zoo.h\"\n[[gnu::noinline]] int unrelated() { return make(1)->age(); }\n";
    edit(&sandbox, "other.cpp", call);
    assert_eq!(relink(&sandbox, "").0, "402 202 3\n");
    assert_eq!(sandbox.report("report.json").hierarchies[0].slots_kept, 4);
}

#[test]
fn a_warm_cache_and_a_new_foreign_object() {
    let sandbox = warm_zoo();
    let call = "#include \"zoo.h\"\nint early = printf(\"%d \", make(1)->age());\n";
    sandbox.write("foreign.cc", call);
    sandbox.ok("clang++-22 -O2 -c foreign.cc");
    assert_eq!(relink(&sandbox, "foreign.o").0, format!("3 {OUTPUT}"));
    assert!(show::verdicts(&sandbox, "report.json").starts_with("kept (foreign_code)"));
    assert_eq!(relink(&sandbox, ""), (OUTPUT.to_owned(), 0));
}

#[test]
fn a_warm_cache_and_a_changed_keep_list() {
    let sandbox = warm_zoo();
    assert_eq!(relink(&sandbox, "-Wl,--relvt-keep=Bird").0, OUTPUT);
    assert!(show::verdicts(&sandbox, "report.json").starts_with("kept (keep_list)"));
    assert_eq!(relink(&sandbox, ""), (OUTPUT.to_owned(), 0));
}

#[test]
fn an_edit_that_changes_no_decision_recompiles_one_module() {
    let sandbox = warm_zoo();
    edit(&sandbox, "other.cpp", &OTHER.replace('7', "8"));
    assert_eq!(relink(&sandbox, ""), ("402 202 8\n".to_owned(), 1));
    edit(&sandbox, "describe.cpp", &DESCRIBE.replace("100", "10"));
    assert_eq!(relink(&sandbox, ""), ("42 22 8\n".to_owned(), 1));
    // `describe` and a module of the plan import `eyes` from there, since that call is direct.
    edit(&sandbox, "animals.cpp", &ANIMALS.replace("return 4", "return 6"));
    assert_eq!(relink(&sandbox, ""), ("62 22 8\n".to_owned(), 3));
}
