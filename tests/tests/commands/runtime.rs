//! The runtime is the files that the compiler itself links, and no others of those names.

use crate::programs::{assert_runs_converted, assert_runs_standard, section, shapes};
use relvt_tests::Sandbox;
use relvt_tests::targets::TARGETS;

const REPORT: &str = "-o shapes -Wl,--relvt-report=report.json";

#[track_caller]
fn assert_closed(sandbox: &Sandbox, link: &str) {
    sandbox.ok(&format!("{link} {REPORT}"));
    let report = sandbox.report("report.json");
    assert!(report.open.is_none() && report.foreign.is_empty(), "{link}");
    assert!(
        section(&sandbox.read("shapes"), relvt_abi::symbols::TABLES_SECTION).is_some(),
        "{link}"
    );
}

#[test]
fn every_library_that_the_compiler_adds() {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -O2 -c main.cpp measure.cpp");
    for flags in [
        "-static",
        "-static-pie",
        "-no-pie -pg -pthread -ffast-math",
        "-static-libstdc++ -static-libgcc -latomic -lstdc++fs",
        "-stdlib=libc++",
        "-stdlib=libc++ -static",
        "-stdlib=libc++ -L/usr/lib/llvm-22/lib -lc++abi",
        "-rtlib=compiler-rt",
        "-fsanitize=address,undefined",
        "-fsanitize=address -shared-libsan",
        "-fsanitize=thread",
        "-fprofile-generate",
        "-fopenmp",
        "-fopenmp=libgomp",
    ] {
        assert_closed(&sandbox, &format!("relvt c++ main.o measure.o {flags}"));
    }
}

#[test]
fn on_every_target_with_and_without_clang_for_a_parent() {
    let sandbox = shapes();
    // The shell stays between the two.
    sandbox.write("linker", "#!/bin/sh\nld.relvt \"$@\"\nexit $?\n");
    sandbox.ok("chmod +x linker");
    for target in TARGETS.iter().map(|it| it.flags).filter(|it| it.starts_with("--target")) {
        sandbox.ok(&format!("relvt c++ {target} -O2 -c main.cpp measure.cpp"));
        for flags in ["", "-static", "--ld-path=./linker"] {
            assert_closed(&sandbox, &format!("relvt c++ {target} main.o measure.o {flags}"));
        }
    }
}

#[test]
fn the_compilers_own_options_say_where_it_is() {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -O2 -c main.cpp measure.cpp
         mkdir -p start gcc/lib/gcc/x86_64-linux-gnu/12
         cp $(clang-22 -print-file-name=Scrt1.o) start
         for it in crtbegin.o crtbeginS.o crtendS.o libgcc.a libgcc_s.so libstdc++.so; do
           cp $(clang-22 -print-file-name=$it) gcc/lib/gcc/x86_64-linux-gnu/12
         done
         echo --gcc-toolchain=$PWD/gcc | tee own.cfg > flags");
    for flags in ["-Bstart", "--gcc-toolchain=$PWD/gcc", "--config=./own.cfg", "@flags"] {
        assert_closed(&sandbox, &format!("relvt c++ main.o measure.o {flags}"));
        assert_runs_converted(&sandbox, "shapes");
    }
    // The same copy is not the runtime when the user, and not the compiler, chooses it.
    sandbox
        .warns(&format!("relvt c++ main.o measure.o -Lgcc/lib/gcc/x86_64-linux-gnu/12 {REPORT}"));
    assert!(sandbox.report("report.json").open.is_some_and(|it| it.contains("libstdc++.so")));
}

#[test]
fn a_name_or_a_directory_makes_nothing_the_runtime() {
    let sandbox = shapes();
    sandbox
        .ok("relvt c++ -O2 -c main.cpp; clang++-22 -O2 -c measure.cpp; mkdir -p root/usr/lib/app");
    for name in
        ["libstdc++.a", "libclang_rt.own.a", "root/usr/lib/app/libm.a", "root/usr/lib/libutil.a"]
    {
        let link = format!("relvt c++ main.o {name} -Wl,--sysroot=root -o shapes");
        let messages = sandbox.warns(&format!("llvm-ar-22 rc {name} measure.o; {link}"));
        assert!(messages.contains(&format!("{name}(measure.o) is C++")), "{messages}");
        assert_runs_standard(&sandbox, "shapes");
    }
}

#[test]
fn a_library_of_the_system_is_judged_like_any_other() {
    let sandbox = shapes();
    let messages = sandbox.warns("relvt c++ main.cpp measure.cpp -l:libz.so.1 -o shapes");
    assert!(
        messages.contains("libz.so.1 may be a C++ library, because it has no debug"),
        "{messages}"
    );
    assert_runs_standard(&sandbox, "shapes");
}
