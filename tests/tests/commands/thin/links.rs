//! Links that have thin objects.

use super::zoo::*;
use crate::programs::{STOCK, assert_runs_converted, assert_runs_standard, shapes};
use relvt_abi::warnings::{NOT_LAST, all_kept};
use relvt_tests::Sandbox;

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
fn thin_and_full_objects_use_each_other_s_vtts() {
    let header = r#"extern "C" int printf(const char *, ...);
        struct Root { virtual int root() { return 1; } int id = 0; };
        struct Middle : virtual Root { Middle(); };
        struct Keyed : Middle { int root() override; };
        struct Inline : Middle { int root() override { return 4; } };
        inline void show(Root *volatile it) { printf("%d", it->root()); }"#;
    let one = "Middle::Middle() { show(this); } int Keyed::root() { return 3; }
        void make() { show(new Inline); }";
    let two = "void make(); int main() { show(new Keyed); show(new Inline); make(); }";
    let sandbox = Sandbox::with(&[("all.h", header), ("one.cpp", one), ("two.cpp", two)]);
    for (one, two) in [("thin", "full"), ("full", "thin")] {
        for level in ["-O0", "-O2"] {
            let compile = format!("relvt c++ {level} -include all.h -c");
            sandbox.ok(&format!("{compile} -flto={one} one.cpp; {compile} -flto={two} two.cpp"));
            for objects in ["one.o two.o", "two.o one.o"] {
                assert_eq!(sandbox.ok(&format!("relvt c++ {level} {objects}; ./a.out")), "131414");
                assert!(sandbox.ok("relvt verify a.out").contains("slots lead into code"));
            }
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
    sandbox.ok(&format!("{LINK} {OBJECTS} -o thin -Wl,--gc-sections,--relvt-report=thin.json"));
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

const MAKER: &str = "struct A { virtual int f() { return 0; } };\nA *make();\n";

#[test]
fn a_table_comes_from_the_archive_member_that_was_loaded() {
    let sandbox = Sandbox::with(&[
        (
            "impl.cpp",
            &format!(
                "{MAKER} struct B : A {{ virtual int f() {{ return N; }} virtual int g() {{ return 9; }} }};\n#if N == 3\nA *make() {{ return new B; }}\n#else\nstruct C : B {{ int f() {{ return 1; }} }};\nA *other() {{ return new C; }}\n#endif"
            ),
        ),
        ("main.cpp", &format!("{MAKER} int main() {{ return make()->f() - 3; }}")),
    ]);
    sandbox.ok(&format!(
        "mkdir x y; {COMPILE} -DN=1 impl.cpp -o x/impl.o; {COMPILE} -DN=3 impl.cpp -o y/impl.o
         llvm-ar-22 qc lib.a x/impl.o y/impl.o
         {LINK} main.cpp lib.a -Wl,--relvt-report=report.json; ./a.out"
    ));
    assert_eq!(relvt_tests::show::verdicts(&sandbox, "report.json"), "converted: A, B\n");
}

#[test]
fn a_table_comes_from_the_copy_that_prevails() {
    let class = "struct B { virtual int f() { return 1; } };\n";
    let sandbox = Sandbox::with(&[
        ("main.cpp", "int first(), name(); int main() { return first() + name(); }"),
        ("first.cpp", "int first() { return 0; }"),
        ("late.cpp", &format!("{class} B *late() {{ return new B; }}")),
        (
            "name.cpp",
            &format!(
                "#include <typeinfo>\n{class} B *late(); int name() {{ B *volatile it = new B; return typeid(*it).name()[1] - 'B' + !late(); }}"
            ),
        ),
    ]);
    sandbox.ok(&format!(
        "{COMPILE} -w main.cpp name.cpp; {COMPILE} -fno-rtti first.cpp late.cpp
         llvm-ar-22 qc lib.a first.o late.o; {LINK} main.o lib.a name.o; ./a.out"
    ));
}

#[test]
fn two_files_of_one_name_with_no_external_symbol_keep_their_own_classes() {
    let base = "struct A { virtual int f() = 0; }; void add(A *);\n";
    let plugin = |value| {
        format!(
            "{base} namespace {{ struct Impl : A {{ int f() {{ return {value}; }} }}; int added = (add(new Impl), 0); }}"
        )
    };
    let main = format!(
        "{base} int sum; void add(A *it) {{ sum += it->f(); }} int main() {{ return sum - 3; }}"
    );
    let sandbox = Sandbox::with(&[
        ("x/plugin.cpp", &plugin(1)),
        ("y/plugin.cpp", &plugin(2)),
        ("main.cpp", &main),
    ]);
    sandbox.ok(&format!(
        "for it in x y; do (cd $it; {COMPILE} -fno-rtti -ffile-prefix-map=$PWD=. plugin.cpp); done
         {LINK} -fno-rtti main.cpp x/plugin.o y/plugin.o; ./a.out"
    ));
}

#[test]
fn a_callback_that_only_instrumentation_calls_is_live() {
    let sandbox = zoo();
    sandbox.write("hook.cc", r#"#include "zoo.h"
        static Bird bird;
        static Animal *volatile seen = &bird;
        extern "C" void __sanitizer_cov_trace_pc() { static int once = printf("%d ", seen->age()); }"#);
    let coverage = "-fsanitize-coverage=trace-pc -fno-sanitize-link-runtime";
    sandbox
        .ok(&format!("{COMPILE} hook.cc; {COMPILE} {coverage} other.cpp; {LINK} {OBJECTS} hook.o"));
    assert_eq!(sandbox.ok("./a.out"), format!("3 {OUTPUT}"));
}

#[test]
fn sections_that_nothing_refers_to_stay() {
    let entry = |name: &str, value| {
        format!("[[gnu::used, gnu::section(\".list\")]] int {name} = {value};\n")
    };
    let main =
        "extern int last; int main() { int *volatile at = &first; return at[1] - 42 + last; }";
    let sandbox = Sandbox::with(&[
        ("first.cpp", &(entry("first", 0) + main)),
        ("middle.c", &entry("middle", 42)),
        ("last.cpp", &entry("last", 0)),
    ]);
    sandbox.ok(&format!("{COMPILE} first.cpp last.cpp; relvt cc -flto=thin -c middle.c"));
    let link = format!("{LINK} first.o middle.o last.o; ./a.out");
    sandbox.ok(&link);
    sandbox.ok("clang-22 -c first.cpp middle.c last.cpp");
    sandbox.write("class.cpp", "struct A { virtual void f(); }; void A::f() {}");
    sandbox.warns(&link.replace("first.o", "class.cpp first.o"));
}

#[test]
fn a_section_that_only_asm_fills_or_a_script_walks_stays() {
    let sandbox = zoo();
    sandbox.write(
        "note.cc",
        r#"asm(".pushsection .licence,\"a\"; .asciz \"licence-7\"; .popsection");"#,
    );
    sandbox.write("entry.c", r#"__attribute__((section("entries"))) char entry[] = "entry-7";"#);
    sandbox.write(
        "entries.ld",
        "SECTIONS { .entries : { begin = .; *(entries) } } INSERT AFTER .data;",
    );
    sandbox.ok(&format!("{COMPILE} note.cc; clang-22 -c entry.c"));
    for script in ["entries.ld", "-Wl,-dT,entries.ld"] {
        sandbox.ok(&format!(
            "{LINK} {OBJECTS} note.o entry.o {script}
             grep -q licence-7 a.out; grep -q entry-7 a.out"
        ));
        assert_eq!(sandbox.ok("./a.out"), OUTPUT);
    }
}

#[test]
fn an_empty_object_for_full_lto_needs_no_plan() {
    let sandbox = zoo();
    assert_eq!(sandbox.ok(&format!("{LINK} {OBJECTS} -Wl,--lto-obj-path=full; ./a.out")), OUTPUT);
}

#[test]
fn a_relocatable_link_says_that_it_is_not_the_last() {
    let sandbox = zoo();
    let messages = sandbox.warns(&format!("{LINK} -r {OBJECTS} -o all.o"));
    assert_eq!(messages, format!("relvt: warning: {}\n", all_kept(NOT_LAST)));
}

#[test]
fn what_lld_writes_beside_the_plan_goes_beside_the_output() {
    let sandbox = zoo();
    for (option, file) in [
        ("--save-temps", "tables.o.4.opt.bc"),
        ("--thinlto-emit-index-files", "tables.o.thinlto.bc"),
        ("--lto-emit-asm", "zoo.lto.tables.s"),
    ] {
        sandbox.ok(&format!(
            "rm -rf zoo.relvt; {LINK} {OBJECTS} -Wl,{option} -o zoo; test -s zoo.relvt/{file}"
        ));
    }
    sandbox.ok(&format!("rm -r zoo.relvt; {LINK} {OBJECTS} -o zoo; test ! -e zoo.relvt"));
}

#[test]
fn an_object_whose_facts_cannot_be_read_fails_the_link_whatever_is_trusted() {
    let sandbox = zoo();
    sandbox.ok(
        r#"llvm-dis-22 make.o -o - | sed '/llvm.metadata/s/c"\\../c"\\7F/' | llvm-as-22 -o make.o"#,
    );
    assert_eq!(
        sandbox.fails(&format!("{LINK} {OBJECTS} '-Wl,--relvt-trust=*'")),
        "relvt: error: make.o has no facts that this relvt can read\n\
         >>> compile it again with this relvt\n"
    );
}

#[test]
fn thin_objects_that_are_all_machine_code_by_now_still_link() {
    let sandbox = shapes();
    sandbox.ok(&format!("{COMPILE} -ffat-lto-objects main.cpp measure.cpp"));
    sandbox.warns(&format!("{LINK} main.o measure.o -o shapes"));
    assert_runs_standard(&sandbox, "shapes");
    sandbox.warns(&format!("{LINK} -r main.cpp measure.cpp -o all.o; {LINK} all.o -o shapes"));
    assert_runs_standard(&sandbox, "shapes");
}

#[test]
fn the_linkers_other_outputs_know_nothing_of_the_plan() {
    let sandbox = zoo();
    let options = "-Wl,--dependency-file=deps,--time-trace=trace,--time-trace-granularity,500";
    sandbox.ok(&format!("{LINK} {OBJECTS} {options}"));
    let listed = sandbox.ok("cat deps");
    assert!(
        listed.contains("\ndescribe.o:") && !listed.contains("reads") && !listed.contains("tables"),
        "{listed}"
    );
}
