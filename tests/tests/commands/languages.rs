//! A file counts as C only if all of its code is accounted for.

use crate::programs::{assert_runs_converted, assert_runs_standard, shapes};
use relvt_abi::evidence::Language;
use relvt_lld_hook::evidence::{Dynamic, read_native};
use relvt_tests::Sandbox;

const PLAIN: &str = r#"
int puts(const char *);
static int twice(int it) { return it + puts("twice") + it; }
int plain(int it) { return it > 3 ? twice(it) : twice(it + 1) * 3; }
__attribute__((aligned(64), cold)) int seldom(void) { return puts("seldom") + 1; }
"#;

const TARGETS: [&str; 6] = [
    "--target=x86_64-linux-gnu",
    "--target=i686-linux-gnu",
    "--target=aarch64-linux-gnu",
    "--target=arm-linux-gnueabihf -marm",
    "--target=arm-linux-gnueabihf -mthumb",
    "--target=riscv64-linux-gnu",
];

/// Leaves no sign of C++ in `measure.o`.
const STRIP: &str = "llvm-strip-22 --strip-unneeded -R .comment -R .llvm_addrsig measure.o";

fn sources() -> Sandbox {
    let sandbox = shapes();
    sandbox.write("plain.c", PLAIN);
    sandbox.write("other.c", "int other(void) { return 2; }\n");
    sandbox
}

/// Runs `commands`, which make the file `out`.
#[track_caller]
fn language(sandbox: &Sandbox, commands: &str) -> Language {
    sandbox.ok(commands);
    read_native(&sandbox.path("out")).unwrap().input.language
}

fn unknown(why: &str) -> Language {
    Language::Unknown(why.to_owned())
}

#[test]
fn debug_information_accounts_for_c_and_for_nothing_beside_it_on_every_target() {
    let sandbox = sources();
    for target in TARGETS {
        let clang = format!("clang-22 {target} -O2 -fPIC -fuse-ld=lld-22 -Qunused-arguments");
        sandbox.ok(&format!("{clang} -c measure.cpp; {STRIP}"));
        let unnamed = unknown("it has no debug information, and does not name its source file");
        assert_eq!(language(&sandbox, "cp measure.o out"), unnamed, "{target}");

        for debug in ["-gdwarf-4", "-g -ffunction-sections", "-g -gsplit-dwarf"] {
            sandbox.ok(&format!("{clang} {debug} -c plain.c other.c"));
            for merge in ["ld.lld-22 -r", &format!("{clang} -shared")] {
                let merge = format!("{merge} plain.o other.o -o out");
                assert_eq!(language(&sandbox, &merge), Language::C, "{target} {debug}: {merge}");
                let mixed = language(&sandbox, &format!("{merge} measure.o"));
                assert_eq!(
                    mixed,
                    unknown("its debug information does not cover measure"),
                    "{target}"
                );
            }
        }
    }
}

#[test]
fn the_gnu_tools_make_c_too() {
    let sandbox = sources();
    sandbox.write("main.c", "int plain(int); int main(int count) { return plain(count); }");
    for flags in [
        "-c plain.c",
        "-shared -fPIC plain.c other.c",
        "main.c plain.c -gz",
        "-shared -fPIC -flto plain.c",
    ] {
        assert_eq!(
            language(&sandbox, &format!("gcc -O2 -g {flags} -o out")),
            Language::C,
            "{flags}"
        );
    }
}

#[test]
fn code_with_no_symbol_is_not_taken_for_padding_or_a_start_file() {
    let sandbox = sources();
    let hidden = "#include \"shape.h\"\nextern \"C\" Shape *current();
        [[gnu::constructor]] static void early() { current()->area(); }";
    sandbox.write("measure.cpp", hidden);
    sandbox.ok(&format!(
        "clang-22 -O2 -fPIC -c measure.cpp; {STRIP}; clang-22 -O2 -g -fPIC -c plain.c"
    ));
    for objects in ["measure.o plain.o", "plain.o measure.o"] {
        let found =
            language(&sandbox, &format!("clang-22 -fuse-ld=lld-22 -shared {objects} -o out"));
        assert_eq!(found, unknown("its debug information does not cover all of .text"));
    }
}

#[test]
fn without_debug_information_only_one_object_of_one_source_goes_by_its_name() {
    let sandbox = sources();
    sandbox.write("data.cpp", "extern const int table[] = {1, 2};");
    sandbox.ok("clang-22 -fPIC -c plain.c other.c measure.cpp");
    for (commands, expected) in [
        ("cp plain.o out", Language::NamedC),
        ("cp measure.o out", Language::Cxx),
        ("clang-22 -c data.cpp -o out", Language::Cxx),
        ("clang-22 -c data.cpp -o out; llvm-strip-22 --strip-unneeded out", Language::NamedC),
        ("clang-22 -fuse-ld=lld-22 -shared -nostdlib -s data.cpp -o out", Language::NamedC),
        ("echo > empty.cpp; clang-22 -c empty.cpp -o out", Language::C),
        ("cp measure.cpp as.c; clang-22 -g -c -x c++ as.c -o out", Language::Cxx),
        ("ld.lld-22 -r plain.o measure.o -o out", Language::Cxx),
        (
            "ld.lld-22 -r plain.o other.o -o out",
            unknown("it was merged from several files, and has no debug information for all"),
        ),
        ("clang-22 -shared plain.o -o out", unknown("it has no debug information")),
        (
            "clang-22 -g -fPIC -shared plain.c -o real; llvm-ifs-22 real --output-elf=out",
            unknown("it has no debug information"),
        ),
    ] {
        assert_eq!(language(&sandbox, commands), expected, "{commands}");
    }
}

#[test]
fn a_compilers_helper_does_not_spoil_an_object_but_hidden_code_does() {
    let sandbox = sources();
    let compile = "clang-22 -g -fsanitize=address -mretpoline -c plain.c";
    assert_eq!(language(&sandbox, &format!("{compile}; cp plain.o out")), Language::NamedC);
    let merge = format!(
        "clang-22 -fvisibility=hidden -c measure.cpp; {STRIP}
         ld.lld-22 -r plain.o measure.o -o out"
    );
    assert_eq!(language(&sandbox, &merge), unknown("its debug information does not cover measure"));
}

#[test]
fn a_file_says_what_it_needs_and_where() {
    let sandbox = sources();
    sandbox.ok("clang-22 -shared -fPIC plain.c -o out \
         -Wl,-soname,libp.so.1,-F,libq.so,-rpath,'$ORIGIN:/opt'");
    let expected = Dynamic {
        soname: Some("libp.so.1".into()),
        needed: vec!["libc.so.6".into()],
        filtees: vec!["libq.so".into()],
        run_paths: vec!["$ORIGIN".into(), "/opt".into()],
    };
    assert_eq!(read_native(&sandbox.path("out")).unwrap().dynamic, expected);
    sandbox.ok("llvm-objcopy-22 --strip-sections out");
    for file in ["out", "plain.c", "absent"] {
        assert!(read_native(&sandbox.path(file)).is_err(), "{file}");
    }
}

const LINK: &str = "relvt c++ -O2 main.cpp -o shapes";

#[test]
fn the_warning_says_why_an_object_may_be_cxx() {
    let sandbox = sources();
    assert_eq!(
        sandbox.warns(&format!("clang++-22 -c measure.cpp; {STRIP}; {LINK} measure.o")),
        "relvt: warning: 3 classes keep standard vtables: measure.o may be C++, because it has no \
         debug information, and does not name its source file\n\
         >>> if it is C or assembly, build it with -g or with 'relvt cc'; or pass \
         --relvt-trust='*/measure.o' if it never uses your classes\n"
    );
    assert_runs_standard(&sandbox, "shapes");
}

#[test]
fn the_warning_says_why_a_library_may_be_cxx_and_each_remedy_works() {
    let sandbox = sources();
    let library = "clang-22 -shared -fPIC plain.c -o libplain.so";
    let link = format!("{LINK} measure.cpp ./libplain.so");
    assert_eq!(
        sandbox.warns(&format!("{library}; {link}")),
        "relvt: warning: 3 classes keep standard vtables: ./libplain.so may be a C++ library, \
         because it has no debug information\n\
         >>> if it is C, build all of it with -g and link what it needs; or pass \
         --relvt-trust='*/libplain.so' if it never uses your classes\n"
    );
    assert_runs_standard(&sandbox, "shapes");
    for remedy in
        [format!("{link} '-Wl,--relvt-trust=*/libplain.so'"), format!("{library} -g; {link}")]
    {
        sandbox.ok(&remedy);
        assert_runs_converted(&sandbox, "shapes");
    }
}

#[test]
fn a_library_of_c_and_stripped_cxx_opens_the_link() {
    let sandbox = sources();
    sandbox.ok(&format!("clang-22 -fPIC -c measure.cpp; {STRIP}"));
    for build in ["clang-22", "clang-22 -g", "clang++-22 -g -Wl,--no-as-needed"] {
        sandbox.ok(&format!("{build} -shared -fPIC measure.o -x c plain.c -o libmixed.so"));
        sandbox.warns(&format!("{LINK} ./libmixed.so"));
        assert_runs_standard(&sandbox, "shapes");
    }
}

#[test]
fn assembly_is_known_if_relvt_built_it_or_it_has_debug_information() {
    let sandbox = sources();
    sandbox.write("quick.S", ".globl quick\nquick: ret\n.section .note.GNU-stack\n");
    let link = format!("{LINK} measure.cpp quick.o");
    for assembler in ["relvt cc", "relvt c++ -fno-lto", "clang-22 -g", "gcc -g"] {
        sandbox.ok(&format!("{assembler} -c quick.S; {link}"));
        assert_runs_converted(&sandbox, "shapes");
    }
    let messages = sandbox.warns(&format!("clang-22 -c quick.S; {link}"));
    assert!(messages.contains("quick.o may be C++"), "{messages}");
}

#[test]
fn cxx_that_went_through_relvts_assembler_is_not_assembly() {
    let sandbox = sources();
    sandbox.ok(
        "clang++-22 -S measure.cpp; relvt cc -c measure.s; llvm-strip-22 --strip-debug measure.o",
    );
    let messages = sandbox.warns(&format!("{LINK} measure.o"));
    assert!(messages.contains("measure.o may be C++"), "{messages}");
    assert_runs_standard(&sandbox, "shapes");
}

#[test]
fn bitcode_says_its_language_in_its_debug_information() {
    let sandbox = sources();
    let merged = |flags: &str, second: &str| {
        format!(
            "clang-22 -flto {flags} -c plain.c; {second} -flto -o second.o
             llvm-link-22 plain.o second.o -o both.o"
        )
    };
    sandbox.ok(&format!("{}; {LINK} measure.cpp both.o", merged("-g", "clang-22 -g -c other.c")));
    assert_runs_converted(&sandbox, "shapes");
    for (second, verdict) in [
        ("clang++-22 -c measure.cpp", "both.o may be C++"),
        ("clang++-22 -g -c measure.cpp", "both.o is C++"),
    ] {
        let messages = sandbox.warns(&format!("{}; {LINK} both.o", merged("-g", second)));
        assert!(messages.contains(verdict), "{messages}");
        assert_runs_standard(&sandbox, "shapes");
    }
}
