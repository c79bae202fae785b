//! Each bad set-up gets one clear message, and never a crash or a wrong program.

use crate::programs::{STOCK, assert_runs_converted, assert_runs_standard, shapes};
use relvt_abi::warnings::{NOTHING_MARKED, THIN_LTO};

const BUILD: &str = "relvt c++ -O2 main.cpp measure.cpp -o shapes";

fn warning(text: &str) -> String {
    format!("relvt: warning: {text}\n")
}

fn unsupported(file: &str, option: &str) -> String {
    warning(&format!(
        "all classes keep standard vtables: {file} was compiled with {option}, which relvt does \
         not support\n>>> build without it to convert vtables"
    ))
}

#[track_caller]
fn assert_only_warns(commands: &str, expected: &str) {
    let sandbox = shapes();
    assert_eq!(sandbox.warns(commands), expected);
    assert_runs_standard(&sandbox, "shapes");
}

#[test]
fn thin_lto_with_split_or_unified_units() {
    for option in ["-fsplit-lto-unit", "-funified-lto"] {
        assert_only_warns(&format!("{BUILD} -flto=thin {option}"), &warning(THIN_LTO));
    }
}

#[test]
fn thin_lto_by_hand() {
    let flags = "-flto=thin -fpass-plugin=$PLUGIN -Wl,--load-pass-plugin=$PLUGIN";
    assert_only_warns(
        &format!("{STOCK} -O2 {flags} main.cpp measure.cpp -o shapes"),
        &warning(THIN_LTO),
    );
}

#[test]
fn the_vptr_sanitizer() {
    assert_only_warns(
        &format!("{BUILD} -fsanitize=vptr"),
        &unsupported("main.cpp", "-fsanitize=vptr"),
    );
}

#[test]
fn clangs_own_relative_abi() {
    let option = "-fexperimental-relative-c++-abi-vtables";
    assert_only_warns(&format!("{BUILD} -fno-rtti {option}"), &unsupported("main.cpp", option));
}

#[test]
fn virtual_function_elimination() {
    let option = "-fvirtual-function-elimination";
    assert_only_warns(&format!("{BUILD} {option}"), &unsupported("main.cpp", option));
}

#[test]
fn virtual_function_elimination_in_one_file() {
    let option = "-fvirtual-function-elimination";
    assert_only_warns(
        &format!("echo 'int other;' > other.cpp; relvt c++ -c {option} other.cpp; {BUILD} other.o"),
        &unsupported("other.cpp", option),
    );
}

#[test]
fn a_relocatable_link() {
    assert_only_warns(
        &format!("relvt c++ -r main.cpp -o part.o; {STOCK} part.o measure.cpp -o shapes"),
        &warning(
            "all classes keep standard vtables: a link with -r is not the last one\n\
             >>> pass the objects, or an archive of them, to the final link",
        ),
    );
}

#[test]
fn a_target_that_is_not_elf() {
    let sandbox = shapes();
    for target in ["x86_64-w64-mingw32", "x86_64-pc-windows-msvc", "arm64-apple-macos", "wasm32"] {
        let messages = sandbox.fails(&format!("relvt c++ --target={target} -c main.cpp"));
        assert_eq!(messages.matches("relvt supports only ELF targets").count(), 1, "{messages}");
    }
}

#[test]
fn a_link_that_is_not_for_elf() {
    let sandbox = shapes();
    for options in ["-m i386pep", "-m wasm32", "-arch arm64", "-out:a.exe"] {
        assert_eq!(
            sandbox.fails(&format!("ld.relvt {options} main.o")),
            "relvt: error: relvt supports only ELF targets\n>>> link this target without it\n"
        );
    }
}

#[test]
fn the_plugin_loaded_twice() {
    let twice = "the plugin is loaded twice, and runs once\n>>> pass relvt's flags only one way";
    let sandbox = shapes();
    sandbox.ok("cp $PLUGIN copy.so; relvt c++ -c main.cpp");
    for plugin in ["$PLUGIN", "./copy.so"] {
        let compile = format!("relvt c++ -fpass-plugin={plugin} -c measure.cpp");
        assert_eq!(sandbox.warns(&compile), warning(twice));
        let link = format!("relvt c++ -Wl,--load-pass-plugin={plugin} main.o measure.o -o shapes");
        assert_eq!(sandbox.warns(&link), warning(twice));
        assert_runs_converted(&sandbox, "shapes");
    }
}

#[test]
fn nothing_marked() {
    for lto in ["-fno-lto", "-flto"] {
        let sandbox = shapes();
        sandbox.ok(&format!("clang++-22 {lto} -c main.cpp measure.cpp"));
        let link = "relvt c++ main.o measure.o -o shapes -Wl,--relvt-report=report.json";
        assert_eq!(sandbox.warns(link), warning(NOTHING_MARKED));
        assert_runs_standard(&sandbox, "shapes");
        assert!(sandbox.report("report.json").hierarchies.is_empty());
    }
}

#[test]
fn a_panic_is_a_linker_error() {
    let sandbox = shapes();
    let messages = sandbox.fails(&format!("RELVT_DEBUG_PANIC=1 {BUILD}"));
    let [first, advice] = messages.lines().collect::<Vec<_>>()[..] else { panic!("{messages}") };
    assert!(first.starts_with("relvt: error: internal error: "), "{first}");
    assert_eq!(advice, ">>> this is a bug in relvt; please report it");
    assert_eq!(sandbox.ok("ls"), "main.cpp\nmeasure.cpp\nshape.h\n");
}
