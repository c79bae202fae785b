//! The three ways in, and the driver as a stand-in for Clang.

use crate::programs::{
    STOCK, assert_runs_converted, assert_runs_standard, built_shapes, many_hierarchies, shapes,
};
use relvt_tests::Sandbox;

#[test]
fn the_three_ways_in_give_the_same_bytes() {
    let sandbox = built_shapes();
    sandbox.ok("clang++-22 -O2 $(relvt flags --compile) -c main.cpp measure.cpp
         clang++-22 -O2 $(relvt flags --link) main.o measure.o -o flags");
    sandbox.ok("clang++-22 -O2 -flto -fpass-plugin=$PLUGIN -c main.cpp measure.cpp
         clang++-22 -O2 -flto -fuse-ld=lld-22 -Wl,--load-pass-plugin=$PLUGIN \
           main.o measure.o -o hand");
    assert_runs_converted(&sandbox, "shapes");
    sandbox.ok("cmp shapes flags; cmp shapes hand");
}

#[test]
fn the_same_inputs_give_the_same_bytes() {
    let sandbox = many_hierarchies(20);
    sandbox.ok("for n in 1 2; do
           relvt c++ -O2 -c many.cpp -o $n.o
           relvt c++ -O2 $n.o -o $n -Wl,--relvt-report=$n.json -Wl,--threads=$n
         done
         cmp 1.o 2.o; cmp 1 2; cmp 1.json 2.json; ./1");
}

#[test]
fn a_prefix_map_makes_objects_independent_of_their_directory() {
    let build = "relvt c++ -O2 -g -ffile-prefix-map=$PWD=. -c main.cpp";
    let [here, there] = [shapes(), shapes()].map(|sandbox| {
        sandbox.ok(build);
        sandbox.read("main.o")
    });
    assert!(here == there);
}

#[test]
fn no_step_draws_a_warning() {
    let sandbox = shapes();
    sandbox.write("plain.c", "int plain(void) { return 1; }\n");
    sandbox.write("empty.s", "");
    for step in ["-c", "-E", "-S", "-M", "-fsyntax-only"] {
        sandbox.ok(&format!("relvt c++ -Werror -Wall {step} main.cpp measure.cpp"));
        sandbox.ok(&format!("relvt cc -Werror -Wall {step} plain.c"));
    }
    sandbox.ok("relvt cc -Werror -c empty.s");
    sandbox.ok("relvt c++ -Werror -Wl,--fatal-warnings main.o measure.o plain.o -o shapes");
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn configure_scripts_get_quiet_answers() {
    let sandbox = shapes();
    sandbox.write("probe.c", "int main(void) { return 0; }\n");
    sandbox.ok("relvt cc probe.c -o /dev/null; relvt cc probe.c; ./a.out");
    assert!(sandbox.ok("relvt c++ --version").contains("clang version 22."));
    assert!(sandbox.ok("relvt cc -Wl,--version probe.c").contains("LLD 22."));
    assert!(sandbox.ok("ld.relvt -v").contains("LLD 22."));
}

#[test]
fn errors_of_the_compiler_and_linker_come_through() {
    let sandbox = shapes();
    assert!(sandbox.fails("relvt c++ absent.cpp").contains("no such file or directory"));
    let messages = sandbox.fails("relvt c++ main.cpp");
    assert!(messages.contains("error: undefined symbol: measure"), "{messages}");
    assert!(!messages.contains("relvt: "), "{messages}");
}

#[test]
fn relvt_clang_picks_the_compiler() {
    let sandbox = shapes();
    sandbox.write("mine", "#!/bin/sh\necho \"$@\" >> calls\nexec clang-22 \"$@\"\n");
    sandbox.ok("chmod +x mine; RELVT_CLANG=./mine relvt c++ main.cpp measure.cpp -o shapes");
    assert!(sandbox.ok("cat calls").contains("main.cpp measure.cpp"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn marked_objects_link_without_the_plugin() {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -O2 -c main.cpp measure.cpp");
    sandbox.ok(&format!("{STOCK} -O2 main.o measure.o -o shapes"));
    assert_runs_standard(&sandbox, "shapes");
}

#[test]
fn classes_of_a_precompiled_header_convert() {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -x c++-header shape.h -o shape.pch; sed -i /include/d *.cpp
         relvt c++ -include-pch shape.pch main.cpp measure.cpp -o shapes");
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn a_copy_works_under_a_path_with_spaces() {
    let sandbox = shapes();
    sandbox.ok(r#"mkdir 'my tools'; cp "$(command -v relvt)" "$PLUGIN" 'my tools'"#);
    sandbox.ok(r#"'my tools/relvt' c++ -c main.cpp
         eval "clang++-22 $('my tools/relvt' flags --compile) -c measure.cpp"
         eval "clang++-22 $('my tools/relvt' flags --link) main.o measure.o -o shapes""#);
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn a_precompiled_header_with_pending_instantiations() {
    let sandbox = shapes();
    sandbox.write("all.h", "#include <functional>\n");
    sandbox.ok("relvt c++ -std=c++20 -x c++-header all.h -o all.pch");
    sandbox.ok("relvt c++ -std=c++20 -include-pch all.pch main.cpp measure.cpp -o shapes");
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn no_warning_about_a_class_that_only_relvt_lays_out() {
    let sandbox =
        Sandbox::with(&[("a.cpp", "struct Unused { virtual void f(); char c; long l; };")]);
    assert_eq!(sandbox.run("relvt c++ -Wpadded -Werror -c a.cpp").stderr, "");
}

/// The cast makes all the tables one block, of which the optimiser sees only a declaration.
#[test]
fn a_cast_over_very_many_classes() {
    let make: String = (0..600).map(|it| format!("new Leaf<{it}>, ")).collect();
    let main = format!(
        "struct Root {{ virtual int a() {{ return 0; }} virtual int b() {{ return 0; }} }};
         struct Middle : Root {{}};
         template <int N> struct Leaf : Middle {{ int a() {{ return N; }} int b() {{ return 2 * N; }} }};
         extern \"C\" int printf(const char *, ...);
         int main() {{
           Root *volatile all[] = {{{make} new Root}};
           int sum = 0;
           for (Root *it : all) sum += dynamic_cast<Middle *>(it) ? it->a() + it->b() : 7;
           printf(\"%d\", sum);
         }}"
    );
    let sandbox = Sandbox::with(&[("main.cpp", &main)]);
    sandbox.ok("relvt c++ -O1 main.cpp -o main -Wl,--relvt-report=report.json");
    assert_eq!(sandbox.ok("./main"), (3 * 599 * 600 / 2 + 7).to_string());
    assert_eq!(sandbox.report("report.json").hierarchies[0].slots_kept, 2 * 601);
}

#[test]
fn no_lto_turns_relvt_off_in_silence() {
    let sandbox = shapes();
    for linker in ["", "-fuse-ld=bfd"] {
        sandbox.ok(&format!("relvt c++ -fno-lto {linker} main.cpp measure.cpp -o shapes"));
        assert_runs_standard(&sandbox, "shapes");
        let comment = sandbox.ok("llvm-readelf-22 -p .comment shapes");
        assert_eq!(comment.contains("LLD"), linker.is_empty());
    }
}

#[test]
fn another_linker_is_refused_where_lto_needs_lld() {
    let sandbox = shapes();
    sandbox.ok("relvt c++ -fuse-ld=gold -Qunused-arguments -c main.cpp measure.cpp");
    for linker in ["bfd", "nosuch"] {
        let said = sandbox.fails(&format!("relvt c++ -fuse-ld={linker} main.o measure.o"));
        assert!(said.contains(&format!("-fuse-ld={linker}")), "{said}");
    }
    sandbox.ok("relvt c++ -fuse-ld=bfd -fuse-ld=lld-22 main.o measure.o -o shapes");
    assert_runs_converted(&sandbox, "shapes");
}
