//! ThinLTO: mixed links, the cache, fat objects, and both distributed forms.

use crate::programs::{STOCK, assert_runs_converted, assert_runs_standard, shapes};
use relvt_tests::{Sandbox, show};

const COMPILE: &str = "relvt c++ -O2 -flto=thin -c";
const LINK: &str = "relvt c++ -O2 -flto=thin";

const ZOO_H: &str = r#"
extern "C" int printf(const char *, ...);
struct Animal {
  virtual int age();
  virtual int legs();
  virtual int eyes();
};
struct Bird : Animal {
  int age() override;
  int legs() override;
};
Animal *make(int kind);
int describe(Animal *animal);
int unrelated();
"#;
const ANIMALS: &str = r#"#include "zoo.h"
int Animal::age() { return 10; }
int Animal::legs() { return 4; }
int Animal::eyes() { return 2; }
int Bird::age() { return 3; }
int Bird::legs() { return 2; }
"#;
const MAKE: &str = r#"#include "zoo.h"
[[gnu::noinline]] Animal *make(int kind) { return kind ? new Bird : new Animal; }
"#;
const DESCRIBE: &str = r#"#include "zoo.h"
[[gnu::noinline]] int describe(Animal *it) { return it->legs() * 100 + it->eyes(); }
"#;
const MAIN: &str = r#"#include "zoo.h"
int main() { printf("%d %d %d\n", describe(make(0)), describe(make(1)), unrelated()); }
"#;
const OTHER: &str = "[[gnu::noinline]] int unrelated() { return 7; }\n";
const OBJECTS: &str = "animals.o make.o describe.o main.o other.o";
const OUTPUT: &str = "402 202 7\n";

fn zoo() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("zoo.h", ZOO_H),
        ("animals.cpp", ANIMALS),
        ("make.cpp", MAKE),
        ("describe.cpp", DESCRIBE),
        ("main.cpp", MAIN),
        ("other.cpp", OTHER),
    ]);
    sandbox.ok(&format!("{COMPILE} *.cpp"));
    sandbox
}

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

fn relocations(sandbox: &Sandbox, program: &str) -> u64 {
    let json = sandbox.ok(&format!("relvt size --json {program}"));
    let size: serde_json::Value = serde_json::from_str(&json).unwrap();
    size["relocations"]["total"].as_u64().unwrap()
}

#[test]
fn thin_and_full_objects_convert_in_any_mixture_and_at_any_level() {
    let sandbox = shapes();
    for (main, measure) in [("thin", "thin"), ("thin", "full"), ("full", "thin")] {
        for level in ["-O0", "-O2"] {
            sandbox.ok(&format!(
                "relvt c++ {level} -flto={main} -c main.cpp
                 relvt c++ {level} -flto={measure} -c measure.cpp
                 relvt c++ {level} main.o measure.o -o shapes"
            ));
            assert_runs_converted(&sandbox, "shapes");
        }
    }
}

#[test]
fn a_build_that_already_asks_for_whole_program_vtables_converts() {
    let sandbox = shapes();
    sandbox.ok(&format!("{LINK} -fwhole-program-vtables main.cpp measure.cpp -o shapes"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn the_ninja_example_builds() {
    let sandbox = Sandbox::with(&[]);
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/distributed");
    sandbox.ok(&format!("cp '{example}'/* .; ninja"));
    assert_eq!(sandbox.ok("./shapes"), "total area: 10\n");
    assert!(sandbox.ok("relvt verify shapes").contains("all 2 slots lead into code"));
    assert_eq!(sandbox.ok("ninja"), "ninja: no work to do.\n");
}

#[test]
fn it_packs_as_full_lto_does() {
    let sandbox = zoo();
    sandbox.ok(&format!("{LINK} {OBJECTS} -o thin -Wl,--relvt-report=thin.json"));
    sandbox.ok("relvt c++ -O2 *.cpp -o full -Wl,--relvt-report=full.json");
    let [thin, full] =
        ["thin.json", "full.json"].map(|it| sandbox.report(it).hierarchies[0].slots_kept);
    assert_eq!((thin, full), (2, 2));
    assert_eq!(relocations(&sandbox, "thin"), relocations(&sandbox, "full"));
    assert!(!sandbox.ok("llvm-nm-22 thin").contains("3age"), "a dead slot kept its function");
}

#[test]
fn the_same_inputs_give_the_same_bytes() {
    let sandbox = zoo();
    sandbox.ok(&format!("{LINK} {OBJECTS} -o first; {LINK} {OBJECTS} -o second; cmp first second"));
}

#[test]
fn objects_work_in_a_link_with_no_plan() {
    let sandbox = shapes();
    sandbox.ok(&format!("{COMPILE} main.cpp measure.cpp; {STOCK} main.o measure.o -o shapes"));
    assert_runs_standard(&sandbox, "shapes");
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
    edit(&sandbox, "animals.cpp", &ANIMALS.replace("return 4", "return 6"));
    assert_eq!(relink(&sandbox, ""), ("62 22 8\n".to_owned(), 1));
}

#[test]
fn fat_objects_count_as_what_the_link_takes_of_them() {
    for lto in ["-flto=thin", "-flto=full"] {
        let sandbox = shapes();
        sandbox.ok(&format!("relvt c++ -O2 {lto} -ffat-lto-objects -c main.cpp measure.cpp"));
        sandbox.ok(&format!("relvt c++ {lto} -ffat-lto-objects main.o measure.o -o shapes"));
        assert_runs_converted(&sandbox, "shapes");

        let messages = sandbox.warns(&format!("relvt c++ -O2 {lto} main.cpp measure.o -o shapes"));
        assert!(messages.contains("measure.o is C++ built without relvt"), "{messages}");
        assert_runs_standard(&sandbox, "shapes");
    }
}

#[test]
fn an_audit_says_that_it_needs_full_lto() {
    let sandbox = zoo();
    let messages = sandbox.warns(&format!("{LINK} {OBJECTS} -Wl,--relvt-audit"));
    assert!(messages.contains("--relvt-audit needs full LTO"), "{messages}");
    assert_eq!(sandbox.ok("./a.out"), OUTPUT);
}

/// Writes each module's index and list of imports, and the list of modules.
fn index(sandbox: &Sandbox, more: &str) {
    let options = "-Wl,--thinlto-index-only=modules,--thinlto-emit-imports-files";
    sandbox.ok(&format!("{LINK} {OBJECTS} {options} {more} -o zoo"));
}

/// Compiles one module with stock Clang, in a directory that has only the files that it is told of.
const BACKEND: &str = r#"
rm -rf remote; mkdir remote
cp --parents "$1" "$1.thinlto.bc" $(cat "$1.imports") remote
(cd remote; clang++-22 -O2 -c -x ir "$1" -fthinlto-index="$1.thinlto.bc" -o native.o)
mv remote/native.o "$1.native"
"#;

fn backends(sandbox: &Sandbox, modules: &str) {
    sandbox.write("backend", BACKEND);
    sandbox.ok(&format!("for it in {modules}; do sh -e backend $it; done"));
}

const FINAL_LINK: &str = "relvt c++ $(sed 's/$/.native/' modules) -o zoo";

#[test]
fn backends_in_other_directories_give_the_local_result() {
    let sandbox = zoo();
    index(&sandbox, "");
    backends(&sandbox, "$(cat modules)");
    assert_eq!(sandbox.ok(&format!("{FINAL_LINK}; ./zoo")), OUTPUT);
    assert!(sandbox.ok("relvt verify zoo").contains("all 2 slots lead into code"));
    sandbox.ok(&format!("{LINK} {OBJECTS} -o local"));
    assert_eq!(relocations(&sandbox, "zoo"), relocations(&sandbox, "local"));
}

#[test]
fn a_backend_without_the_plan_fails_by_name() {
    let sandbox = zoo();
    index(&sandbox, "");
    let backend = "clang++-22 -O2 -c -x ir describe.o -fthinlto-index=describe.o.thinlto.bc -o out";
    let outcome = sandbox.run(&format!("rm -r zoo.relvt; {backend}; test -s out"));
    assert!(!outcome.status.success() && outcome.stderr.contains("zoo.relvt/reads"), "{outcome:?}");
}

#[test]
fn an_object_from_another_plan_fails_the_link() {
    let sandbox = zoo();
    index(&sandbox, "");
    backends(&sandbox, "$(cat modules)");
    index(&sandbox, "-Wl,--relvt-layout=plain");
    backends(&sandbox, "$(grep -v describe modules)");
    let messages = sandbox.fails(FINAL_LINK);
    assert!(messages.contains("different versions of the plan's reads"), "{messages}");
    assert!(!sandbox.path("zoo").exists());
}

#[test]
fn a_link_without_the_plans_tables_fails() {
    let sandbox = zoo();
    index(&sandbox, "");
    backends(&sandbox, "$(cat modules)");
    sandbox.ok("sed -i /tables.o/d modules");
    let messages = sandbox.fails(FINAL_LINK);
    assert!(messages.contains("undefined"), "{messages}");
}

#[test]
fn an_object_compiled_with_no_index_cannot_mix_layouts() {
    let sandbox = zoo();
    index(&sandbox, "");
    backends(&sandbox, "$(cat modules)");
    for module in OBJECTS.split(' ') {
        sandbox.ok(&format!("clang++-22 -O2 -c -x ir {module} -o {module}.native"));
        let outcome = sandbox.run(&format!("{FINAL_LINK}; ./zoo"));
        assert!(outcome.stdout == OUTPUT || outcome.stderr.contains("error: "), "{outcome:?}");
        backends(&sandbox, module);
    }
}

/// Runs each job in a directory that has only its inputs.
const DISTRIBUTOR: &str = r#"#!/usr/bin/env python3
import json, os, shutil, subprocess, sys, tempfile
work = json.load(open(sys.argv[-1]))
for job in work["jobs"]:
    with tempfile.TemporaryDirectory() as remote:
        for name in job["inputs"] + work["common"].get("inputs", []):
            assert not os.path.isabs(name), name
            os.makedirs(os.path.dirname(f"{remote}/{name}"), exist_ok=True)
            shutil.copy(name, f"{remote}/{name}")
        subprocess.run(work["common"]["args"] + job["args"], cwd=remote, check=True)
        shutil.copy(f"{remote}/{job['outputs'][0]}", job["outputs"][0])
"#;

#[test]
fn a_distributor_gives_the_local_result() {
    let sandbox = zoo();
    sandbox.write("distributor", DISTRIBUTOR);
    sandbox.ok("chmod +x distributor");
    sandbox.ok(&format!("{LINK} {OBJECTS} -fthinlto-distributor=./distributor -o zoo"));
    assert_eq!(sandbox.ok("./zoo"), OUTPUT);
    assert!(sandbox.ok("relvt verify zoo").contains("all 2 slots lead into code"));
    sandbox.ok(&format!("{LINK} {OBJECTS} -o local"));
    assert_eq!(relocations(&sandbox, "zoo"), relocations(&sandbox, "local"));
}
