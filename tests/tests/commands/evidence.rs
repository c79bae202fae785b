//! However a native object gets into the link, relvt finds it.

use crate::programs::{STOCK, assert_runs, assert_runs_converted, assert_runs_standard, shapes};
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
fn an_object_that_is_embedded_and_linked_too_is_code() {
    let embedded = "-Wl,-b,binary,measure.o,-b,elf";
    assert_found("echo 'INPUT(measure.o)' > script", &format!("{embedded} script"), "measure.o");
}

#[test]
fn data_that_a_script_embeds_is_not_code() {
    let sandbox = objects();
    sandbox.write("script", "TARGET(binary) INPUT(shape.h) TARGET(elf64-x86-64)");
    sandbox.ok(&format!("relvt c++ -c measure.cpp; {LINK} measure.o script"));
    assert_runs_converted(&sandbox, "shapes");
}

/// `marked/` and `native/` each get `measure.o`, and an archive `lib.a` of it.
const TWO_BUILDS: &str = "mkdir marked native; mv measure.o native
    relvt c++ -c measure.cpp -o marked/measure.o
    for it in marked native; do llvm-ar-22 rc $it/lib.a $it/measure.o; done";

#[test]
fn in_place_of_another_file() {
    let sandbox = objects();
    sandbox.ok(TWO_BUILDS);
    sandbox.write("swap", "marked/lib.a=native/lib.a\nnative/lib.a=marked/lib.a\n");
    for (arguments, file) in [
        (
            "marked/measure.o -Wl,--remap-inputs=marked/measure.o=native/measure.o",
            "native/measure.o",
        ),
        ("marked/lib.a '-Wl,--remap-inputs=mark*.a=native/lib.a'", "native/lib.a(measure.o)"),
        ("'-Wl,no(ne).a,--remap-inputs=no(ne).a=native/lib.a'", "native/lib.a(measure.o)"),
        ("marked/lib.a native/lib.a -Wl,--remap-inputs-file=swap", "native/lib.a(measure.o)"),
    ] {
        assert_kept(&sandbox, arguments, Reason::ForeignCode, file);
    }
    sandbox.ok(&format!("{LINK} native/lib.a -Wl,--remap-inputs-file=swap"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn under_another_root() {
    let sandbox = objects();
    sandbox.ok(TWO_BUILDS);
    sandbox.ok("mkdir -p \"root$PWD\"; ln -s /usr /lib /lib64 root
         cp -r native \"root$PWD/marked\"; cp -r marked \"root$PWD/native\"");
    let root = "-Wl,--chroot,root";
    let file = "rootmarked/lib.a(measure.o)"; // Less the sandbox's path.
    assert_kept(&sandbox, &format!("{root} \"$PWD/marked/lib.a\""), Reason::ForeignCode, file);
    for lto in ["full", "thin"] {
        sandbox
            .ok(&format!("relvt c++ -flto={lto} -c main.cpp; {LINK} {root} \"$PWD/native/lib.a\""));
        assert_runs_converted(&sandbox, "shapes");
    }
}

#[test]
fn on_standard_input() {
    let sandbox = objects();
    for lto in ["full", "thin"] {
        sandbox.ok(&format!("relvt c++ -flto={lto} -c main.cpp"));
        assert_kept(&sandbox, "/dev/stdin < measure.o", Reason::ForeignCode, "/dev/stdin");
        let messages = sandbox.warns(&format!("cat measure.o | {LINK} /dev/stdin"));
        assert!(messages.contains(": /dev/stdin is C++ built without relvt"), "{messages}");
        assert_runs_standard(&sandbox, "shapes");
    }
}

#[test]
fn split_dwarf_names_the_class_even_in_a_trusted_file() {
    let sandbox = objects();
    let trusted = "measure.o -Wl,--relvt-trust=measure.o";
    let types = "-fstandalone-debug -fdebug-types-section";
    for version in [4, 5] {
        let compile = format!("rm -f *.dw?; clang++-22 -O2 -gdwarf-{version} -c measure.cpp");
        for form in [
            "-gsplit-dwarf=single",
            "-gsplit-dwarf",
            &format!("-gsplit-dwarf {types}"),
            "-gsplit-dwarf -fdebug-compilation-dir=/moved",
            &format!("-gsplit-dwarf {types}; llvm-dwp-22 *.dwo -o measure.o.dwp; rm *.dwo"),
        ] {
            sandbox.ok(&format!("{compile} {form}"));
            assert_kept(&sandbox, trusted, Reason::NamedOutside, "measure.o");
        }
    }
}

#[test]
fn split_dwarf_that_is_missing_or_stale_keeps_everything_until_it_is_trusted() {
    let sandbox = objects();
    sandbox.write("plain.c", "int NAME(void) { return 1; }\n");
    let compile = "clang-22 -g -gsplit-dwarf -c plain.c";
    sandbox.ok(&format!(
        "relvt c++ -c measure.cpp; {compile} -DNAME=old; mv plain.dwo old; {compile}"
    ));
    let link = format!("{LINK} measure.o plain.o");
    sandbox.ok(&link);
    assert_runs_converted(&sandbox, "shapes");
    for change in ["mv old plain.dwo", "rm plain.dwo"] {
        assert_eq!(
            sandbox.warns(&format!("{change}; {link}")),
            "relvt: warning: all classes keep standard vtables: cannot read plain.o: its DWARF in \
             plain.dwo is missing or stale\n\
             >>> rebuild it, or pass --relvt-trust='*/plain.o' if it never uses your classes\n"
        );
        assert_runs_standard(&sandbox, "shapes");
    }
    sandbox.ok(&format!("{link} -Wl,--relvt-trust=plain.o"));
    assert_runs_converted(&sandbox, "shapes");
}

/// `libfront.so` is all C, and gets `flags`. The library `back` is C++, and defines `function`.
#[track_caller]
fn assert_leads_to(back: &str, function: &str, flags: &str) {
    let sandbox = shapes();
    sandbox.write("front.c", "int back(void *); int measure(void *it) { return BODY; }");
    let body = if function == "back" { "'back(it)'" } else { "0" };
    sandbox.ok(&format!(
        "relvt c++ -O2 -c main.cpp
         clang++-22 -O2 -shared -fPIC -Dmeasure={function} measure.cpp -o {back}
         clang-22 -g -shared -fPIC -DBODY={body} front.c {flags} \
           -Wl,-rpath,'$ORIGIN' -o libfront.so"
    ));
    let messages = sandbox.warns(&format!("{LINK} ./libfront.so"));
    assert!(messages.contains(&format!("because it needs {back}, which is not in")), "{messages}");
    assert_runs_standard(&sandbox, "shapes");
    let open = sandbox.report("report.json").open;
    assert_eq!(open.as_deref(), Some("./libfront.so may be a C++ library"));
}

#[test]
fn a_c_library_can_need_a_cxx_one_of_any_name() {
    for back in ["libback.so", "libutil.so", "libatomic.so.1"] {
        assert_leads_to(back, "back", &format!("-L. -l:{back}"));
    }
}

#[test]
fn a_c_library_can_be_a_filter_for_a_cxx_one() {
    for option in ["--filter", "--auxiliary"] {
        assert_leads_to("libback.so", "measure", &format!("-Wl,{option}=libback.so"));
    }
}

#[test]
fn a_c_library_can_need_the_runtime_and_the_links_other_c_libraries() {
    let sandbox = shapes();
    sandbox.write("first.c", "int second(void); int first(void) { return second(); }");
    sandbox.write("second.c", "int second(void) { return 2; }");
    sandbox.ok("relvt c++ -O2 -c main.cpp measure.cpp
         clang-22 -g -shared -fPIC second.c -Wl,-soname,libsecond.so.2 -o libsecond.so.2
         clang-22 -g -shared -fPIC first.c libsecond.so.2 \
           -lresolv -l:libdl.so.2 -lstdc++ -o libfirst.so");
    sandbox.ok(&format!("{LINK} measure.o ./libfirst.so libsecond.so.2 -Wl,-rpath,'$ORIGIN'"));
    assert_runs_converted(&sandbox, "shapes");
}

const UNLISTED: &str =
    "relvt: warning: all classes keep standard vtables: the link's inputs cannot be listed: ";

#[test]
fn a_failed_survey_keeps_everything_whatever_is_trusted() {
    let sandbox = shapes();
    sandbox.write("lld", "#!/bin/sh\ncase $* in *--trace*) exit 3;; esac\nexec ld.lld-22 \"$@\"\n");
    sandbox.ok("chmod +x lld");
    for (main, measure) in [("full", "full"), ("thin", "thin"), ("thin", "full"), ("full", "thin")]
    {
        sandbox.ok(&format!(
            "relvt c++ -O2 -flto={main} -c main.cpp; relvt c++ -O2 -flto={measure} -c measure.cpp"
        ));
        let link = format!("RELVT_LLD=./lld {LINK} measure.o '-Wl,--relvt-trust=*'");
        let messages = sandbox.warns(&link);
        let why = "lld, asked for them, ended with exit status: 3\n";
        assert!(messages.starts_with(&format!("{UNLISTED}{why}")), "{messages}");
        assert_runs_standard(&sandbox, "shapes");

        let messages =
            sandbox.fails(&format!("{link} -Wl,--relvt-mapped=Shape,--relvt-schema=schema"));
        assert!(
            messages.contains("mapped classes cannot be linked: the link's inputs"),
            "{messages}"
        );
    }
}

#[test]
fn a_name_that_breaks_the_list_of_inputs_keeps_everything() {
    let sandbox = objects();
    let messages =
        sandbox.warns(&format!("mv measure.o 'main.o\nmain.o'; {LINK} 'main.o\nmain.o'"));
    assert!(messages.starts_with(UNLISTED), "{messages}");
    assert_runs_standard(&sandbox, "shapes");
}

#[test]
fn a_link_by_hand_cannot_read_a_pipe_again() {
    let sandbox = objects();
    let link = format!("{STOCK} -Wl,--load-pass-plugin=$PLUGIN main.o -o shapes");
    for (feed, input) in [("cat measure.o", "fifo"), ("echo measure.o", "-Wl,@fifo")] {
        let messages = sandbox
            .warns(&format!("rm -f fifo; mkfifo fifo; {feed} > fifo & timeout 60 {link} {input}"));
        assert!(
            messages.starts_with(&format!("{UNLISTED}fifo can be read only once")),
            "{messages}"
        );
        assert_runs_standard(&sandbox, "shapes");
    }
}
