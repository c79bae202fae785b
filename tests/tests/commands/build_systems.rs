//! A program with a static library, under each build system, with old archivers.

use crate::programs::{assert_runs_converted, assert_runs_standard, shapes};

const CMAKE: &str = "cmake_minimum_required(VERSION 3.18)
project(shapes C CXX)
add_library(measure STATIC measure.cpp)
add_executable(shapes main.cpp)
target_link_libraries(shapes measure)
";

const MAKE: &str =
    "shapes: main.o libmeasure.a\n\t$(CXX) $^ -o $@\nlibmeasure.a: measure.o\n\t$(AR) rcs $@ $^\n";

/// Puts archivers first on the `PATH` that cannot read the compiler's bitcode. GNU's reads it through
/// a plugin of LLVM's.
const OLD_ARCHIVERS: &str = r#"mkdir old; PATH=$PWD/old:$PATH
for it in ar ranlib; do
  ln -s /usr/lib/llvm-14/bin/llvm-$it old
  printf '#!/bin/sh\nexec /usr/bin/%s "$@" --plugin /usr/lib/llvm-14/lib/LLVMgold.so' $it >old/$it
  chmod +x old/$it
done"#;

/// No step may print a message of relvt's, even into a log.
#[track_caller]
fn builds(files: &[(&str, &str)], commands: &str, program: &str) {
    let sandbox = shapes();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    let messages = sandbox.warns(&format!("{OLD_ARCHIVERS}\n{commands}"))
        + &sandbox.run("grep -rIE 'relvt: (warning|error)' .").stdout;
    assert!(!messages.contains("relvt: "), "{messages}");
    assert_runs_converted(&sandbox, program);
}

const COMPILERS: &str = "export CXX='relvt c++' CC='relvt cc'";

#[test]
fn make() {
    builds(&[("Makefile", MAKE)], &format!("{COMPILERS}; make"), "shapes");
}

#[test]
fn make_under_ccache() {
    for compiler in ["relvt c++", "relvt-c++"] {
        let commands = format!(
            "export CCACHE_DIR=$PWD/cache CXX='ccache {compiler}'; make; rm *.o *.a shapes; make
             ccache --print-stats | grep -qx 'preprocessed_cache_hit.2'"
        );
        builds(&[("Makefile", MAKE)], &commands, "shapes");
    }
}

#[test]
fn cmake_with_relvt_as_the_compiler() {
    builds(
        &[("CMakeLists.txt", CMAKE)],
        &format!("{COMPILERS}; cmake -GNinja -B out; ninja -C out"),
        "out/shapes",
    );
}

const ENABLE: &str = "find_package(relvt REQUIRED)
relvt_enable(measure THIN)
relvt_enable(shapes OPTIONS --relvt-report=report.json)
";

#[test]
fn cmake_with_the_package() {
    let commands = "CXX=clang++-22 cmake -GNinja -B out; ninja -C out; test -s out/report.json";
    builds(&[("CMakeLists.txt", &[CMAKE, ENABLE].concat())], commands, "out/shapes");
}

#[test]
fn cmake_with_the_package_and_a_compiler_with_a_plain_name() {
    let commands = "ln -s /usr/bin/clang-19 old/clang; ln -s /usr/bin/clang++-19 old/clang++
        CC=clang CXX=clang++ cmake -GNinja -B out; ninja -C out";
    builds(&[("CMakeLists.txt", &[CMAKE, ENABLE].concat())], commands, "out/shapes");
}

#[test]
fn the_package_refuses_another_compiler() {
    let sandbox = shapes();
    sandbox.write("CMakeLists.txt", [CMAKE, ENABLE].concat());
    assert!(sandbox.fails("CXX=g++ cmake -GNinja -B out").contains("relvt needs Clang "));
}

#[test]
fn meson() {
    let project = "project('shapes', 'c', 'cpp')
assert(meson.get_compiler('c').has_function('puts'))
executable('shapes', 'main.cpp', link_with: static_library('measure', 'measure.cpp'))
";
    builds(
        &[("meson.build", project)],
        &format!("{COMPILERS}; meson setup out; ninja -C out"),
        "out/shapes",
    );
}

#[test]
fn autotools_with_libtool() {
    let configure = "AC_INIT([shapes], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CXX\nLT_INIT\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n";
    let make = "noinst_LTLIBRARIES = libmeasure.la\nlibmeasure_la_SOURCES = measure.cpp\nbin_PROGRAMS = shapes\nshapes_SOURCES = main.cpp\nshapes_LDADD = libmeasure.la\n";
    let commands = format!("{COMPILERS}; autoreconf -i; ./configure; make");
    builds(&[("configure.ac", configure), ("Makefile.am", make)], &commands, "shapes");
}

#[test]
fn pkg_config() {
    let commands = r#"export PKG_CONFIG_PATH="$(relvt prefix)/lib/pkgconfig"
        clang++-22 $(pkg-config --cflags relvt) -Werror -c main.cpp measure.cpp
        clang++-22 main.o measure.o $(pkg-config --libs relvt) -Werror -o shapes"#;
    builds(&[], commands, "shapes");
}

#[test]
fn the_package_leaves_debug_alone_unless_asked() {
    let sandbox = shapes();
    sandbox.write("CMakeLists.txt", [CMAKE, ENABLE].concat());
    let build = "CXX=clang++-22 cmake -GNinja -B out -DCMAKE_BUILD_TYPE=Debug";
    let commands = sandbox.ok(&format!("{build} >/dev/null; ninja -C out -v"));
    assert!(!commands.contains("-flto") && !commands.contains("ld.relvt"), "{commands}");
    assert_runs_standard(&sandbox, "out/shapes");
    sandbox.ok(&format!("{build} -DRELVT_DEBUG=ON; ninja -C out"));
    assert_runs_converted(&sandbox, "out/shapes");
}

#[test]
fn clangs_own_tools_read_the_commands() {
    let sandbox = shapes();
    sandbox.write("CMakeLists.txt", [CMAKE, ENABLE].concat());
    sandbox.write(
        "own/CMakeLists.txt",
        CMAKE.replace(" m", " ../m").replace("shapes ../measure", "shapes measure"),
    );
    for (compiler, source) in [("clang++-22", "."), ("relvt-c++", "own")] {
        let said = sandbox.warns(&format!(
            "rm -rf out; CXX={compiler} cmake -GNinja -S {source} -B out -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
             clang-tidy-22 -p out --checks='-*,bugprone-use-after-move' main.cpp
             clangd-22 --compile-commands-dir=out --check=main.cpp"
        ));
        assert!(said.contains("0 errors") && !said.contains("error:"), "{said}");
    }
    let scanned =
        sandbox.ok("relvt-clang-scan-deps -format=p1689 -- relvt-c++ -c main.cpp -o main.o");
    assert!(scanned.contains("\"primary-output\": \"main.o\""), "{scanned}");
}
