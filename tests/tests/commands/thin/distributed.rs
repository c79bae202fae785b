//! Both forms of distributed ThinLTO.

use super::zoo::*;
use relvt_tests::Sandbox;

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

/// Links thin `objects` by an index, a stock backend for each module, and a final link. Both links
/// get `options`.
fn link_in_steps(sandbox: &Sandbox, objects: &str, options: &str, output: &str) {
    let index = "-Wl,--thinlto-index-only=modules,--thinlto-emit-imports-files";
    sandbox.ok(&format!("{LINK} {objects} {index} {options} -o {output}"));
    backends(sandbox, "$(cat modules)");
    sandbox.ok(&format!("relvt c++ $(sed 's/$/.native/' modules) {options} -o {output}"));
}

/// Links thin `objects` in one command, which has a distributor run the backends.
fn link_by_distributor(sandbox: &Sandbox, objects: &str, options: &str, output: &str) {
    sandbox.write("distributor", DISTRIBUTOR);
    sandbox.ok(&format!(
        "chmod +x distributor
         {LINK} {objects} -fthinlto-distributor=./distributor {options} -o {output}"
    ));
}

/// Takes the objects, the options and the output.
pub type Linker = fn(&Sandbox, &str, &str, &str);

pub const DISTRIBUTED: [Linker; 2] = [link_in_steps, link_by_distributor];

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
fn an_index_from_summaries_has_the_plan_of_the_whole_objects() {
    let sandbox = zoo();
    sandbox.ok(&format!(
        "for it in {OBJECTS}; do
           {COMPILE} ${{it%.o}}.cpp -fthin-link-bitcode=${{it%.o}}.summary
         done"
    ));
    index(&sandbox, "");
    let options = "'-Wl,--thinlto-index-only,--thinlto-object-suffix-replace=.summary;.o'";
    let summaries = OBJECTS.replace(".o", ".summary");
    sandbox.ok(&format!(
        "{LINK} {summaries} {options} -o brief; cmp zoo.relvt/tables.o brief.relvt/tables.o"
    ));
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
fn a_failed_survey_mixes_no_plans() {
    let sandbox = zoo();
    sandbox.write("lld", "#!/bin/sh\ncase $* in *--trace*) exit 3;; esac\nexec ld.lld-22 \"$@\"\n");
    index(&sandbox, "");
    backends(&sandbox, "$(cat modules)");
    index(&sandbox, "-Wl,--relvt-layout=plain");
    backends(&sandbox, "$(grep -v describe modules)");
    let messages = sandbox.fails(&format!("chmod +x lld; RELVT_LLD=./lld {FINAL_LINK}"));
    assert!(messages.contains("different versions of the plan's reads"), "{messages}");

    let options = "-Wl,--thinlto-index-only=modules,--thinlto-emit-imports-files";
    let messages = sandbox.warns(&format!("RELVT_LLD=./lld {LINK} {OBJECTS} {options} -o zoo"));
    assert!(messages.contains("inputs cannot be listed"), "{messages}");
    assert!(!sandbox.path("zoo.relvt").exists());
    backends(&sandbox, "$(cat modules)");
    sandbox.warns(FINAL_LINK);
    assert_eq!(sandbox.ok("./zoo"), OUTPUT);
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
    link_by_distributor(&sandbox, OBJECTS, "", "zoo");
    assert_eq!(sandbox.ok("./zoo"), OUTPUT);
    assert!(sandbox.ok("relvt verify zoo").contains("all 2 slots lead into code"));
    sandbox.ok(&format!("{LINK} {OBJECTS} -o local"));
    assert_eq!(relocations(&sandbox, "zoo"), relocations(&sandbox, "local"));
}

#[test]
fn a_stale_object_that_only_constructs_cannot_mix_layouts() {
    let sandbox = zoo();
    sandbox.write(
        "make.cpp",
        MAKE.replace("[[", "struct Crow : Bird {};\n[[").replace("new Bird", "new Crow"),
    );
    sandbox.ok(&format!("{COMPILE} -fno-rtti *.cpp"));
    index(&sandbox, "-Wl,--relvt-keep=Bird");
    backends(&sandbox, "make.o");
    index(&sandbox, "");
    backends(&sandbox, "$(grep -v make modules)");
    let outcome = sandbox.run(&format!("{FINAL_LINK}; ./zoo"));
    assert!(outcome.stdout == OUTPUT || outcome.stderr.contains("error: "), "{outcome:?}");
}

#[test]
fn a_link_without_the_plans_reads_fails() {
    let sandbox = zoo();
    index(&sandbox, "");
    backends(&sandbox, "$(cat modules)");
    sandbox.ok("sed -i /reads3.o/d modules");
    let messages = sandbox.fails(FINAL_LINK);
    assert!(messages.contains("undefined hidden symbol: relvt.plan.reads3.o"), "{messages}");
}
