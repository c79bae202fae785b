//! However a native object gets into the link, relvt finds it.

use crate::programs::{assert_runs, assert_runs_converted, shapes};
use relvt_abi::verdict::Reason;
use relvt_tests::Sandbox;

const LINK: &str = "relvt c++ main.o -o shapes -Wl,--relvt-report=report.json";

/// `main.o` is marked, and `measure.o` is native.
fn objects() -> Sandbox {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -O2 -c main.cpp; clang++-22 -O2 -c measure.cpp");
    sandbox
}

#[track_caller]
fn assert_kept(sandbox: &Sandbox, arguments: &str, reason: Reason, file: &str) {
    sandbox.warns(&format!("{LINK} {arguments}"));
    assert_runs(sandbox, "shapes");
    let hierarchy = sandbox.report("report.json").hierarchies.remove(0);
    let witness = hierarchy.witness.and_then(|it| it.file).map(|it| sandbox.relative(&it));
    assert_eq!((hierarchy.reason, witness.as_deref()), (Some(reason), Some(file)));
}

#[track_caller]
fn assert_found(preparation: &str, arguments: &str, file: &str) {
    let sandbox = objects();
    sandbox.ok(preparation);
    assert_kept(&sandbox, arguments, Reason::ForeignCode, file);
}

#[test]
fn in_nested_response_files() {
    assert_found("echo @inner > outer; echo measure.o > inner", "-Wl,@outer", "measure.o");
}

#[test]
fn on_the_library_path() {
    let archive = "mkdir lib; llvm-ar-22 rc lib/libmeasure.a measure.o";
    assert_found(archive, "-Llib -lmeasure", "lib/libmeasure.a(measure.o)");
}

#[test]
fn in_a_sysroot() {
    assert_found(
        "mkdir -p root/usr/lib; llvm-ar-22 rc root/usr/lib/libmeasure.a measure.o",
        "-Wl,--sysroot=root,-L=/usr/lib -lmeasure",
        "root/usr/lib/libmeasure.a(measure.o)",
    );
}

#[test]
fn in_a_linker_script() {
    assert_found("echo 'GROUP(measure.o)' > libscript.so", "-L. -lscript", "./measure.o");
}

#[test]
fn in_a_thin_archive() {
    assert_found(
        "mkdir lib; llvm-ar-22 rc --thin lib/libthin.a measure.o",
        "lib/libthin.a",
        "lib/libthin.a(../measure.o)",
    );
}

#[test]
fn between_start_lib_and_end_lib() {
    assert_found("", "-Wl,--start-lib measure.o -Wl,--end-lib", "measure.o");
}

#[test]
fn under_a_path_with_spaces_and_parentheses() {
    assert_found(
        "mkdir 'my (old) libs'; mv measure.o 'a (1).o'; llvm-ar-22 rc 'my (old) libs/a b.a' a*.o",
        "'my (old) libs/a b.a'",
        "my (old) libs/a b.a(a (1).o)",
    );
}

#[test]
fn under_the_name_of_a_system_library() {
    assert_found("llvm-ar-22 rc libutil.a measure.o", "libutil.a", "libutil.a(measure.o)");
}

#[test]
fn stripped_of_its_file_name() {
    assert_found("llvm-strip-22 --strip-unneeded measure.o", "measure.o", "measure.o");
}

#[test]
fn among_the_linkers_own_tracing() {
    assert_found("", "measure.o -Wl,-v,--trace,-y,measure,--why-extract=-,-Map=-", "measure.o");
}

#[test]
fn a_member_that_is_not_pulled_in_is_no_evidence() {
    let sandbox = objects();
    sandbox
        .ok("mv measure.o native.o; llvm-ar-22 rc libnative.a native.o; relvt c++ -c measure.cpp");
    sandbox.ok(&format!("{LINK} measure.o libnative.a -Wl,--start-lib native.o -Wl,--end-lib"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn marked_members_of_an_archive_convert() {
    let sandbox = objects();
    sandbox.ok("relvt c++ -c measure.cpp; llvm-ar-22 rc libmeasure.a measure.o");
    sandbox.ok(&format!("{LINK} libmeasure.a"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn each_form_of_dwarf_names_the_class() {
    let sandbox = objects();
    let types = "-fstandalone-debug -fdebug-types-section";
    for form in
        ["-gdwarf-4", "-gdwarf-5 -gz", &format!("-gdwarf-4 {types}"), &format!("-g {types}")]
    {
        sandbox.ok(&format!("clang++-22 -O2 {form} -c measure.cpp"));
        assert_kept(&sandbox, "measure.o", Reason::NamedOutside, "measure.o");
    }
}

#[test]
fn an_input_that_cannot_be_read_keeps_everything_until_it_is_trusted() {
    let sandbox = objects();
    sandbox.write("damaged.s", ".section .debug_info\n.long 4, 99\n");
    sandbox.ok("clang-22 -c damaged.s; relvt c++ -c measure.cpp");
    assert_kept(&sandbox, "measure.o damaged.o", Reason::Unreadable, "damaged.o");
    sandbox.ok(&format!("{LINK} measure.o damaged.o -Wl,--relvt-trust=damaged.o"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn embedded_data_is_not_code() {
    let sandbox = objects();
    sandbox.ok("echo text > notes.txt");
    let between = "-Wl,-b,binary,notes.txt,--format=elf measure.o";
    assert_kept(&sandbox, between, Reason::ForeignCode, "measure.o");
    sandbox.ok("relvt c++ -c measure.cpp");
    sandbox.ok(&format!("{LINK} measure.o -Wl,-b,binary,notes.txt,-b,elf"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn a_c_library_can_lead_to_a_cxx_one() {
    let sandbox = shapes();
    sandbox.write("front.c", "int back(void *); int measure(void *it) { return back(it); }");
    sandbox.ok("relvt c++ -O2 -c main.cpp
         clang++-22 -O2 -shared -fPIC -Dmeasure=back measure.cpp -o libback.so
         clang-22 -O2 -shared -fPIC front.c -L. -lback -Wl,-rpath,\"$PWD\" -o libfront.so");
    sandbox.ok(&format!("{LINK} ./libfront.so"));
    assert_runs(&sandbox, "shapes");
    let open = sandbox.report("report.json").open;
    assert_eq!(open.as_deref(), Some("./libfront.so may be a C++ library"));
}
