//! What a compiler cache hands out is what the compiler would have made.

use crate::programs::shapes;
use relvt_tests::Sandbox;

const CACHE: &str = "export CCACHE_DIR=$PWD/cache";

fn hits(sandbox: &Sandbox, kind: &str) -> u32 {
    let all = sandbox.ok(&format!("{CACHE}; ccache --print-stats"));
    let line = all.lines().find_map(|it| it.strip_prefix(&format!("{kind}_cache_hit\t")));
    line.unwrap().parse().unwrap()
}

#[test]
fn another_clang_is_seen_in_either_mode() {
    let check = "export CCACHE_COMPILERCHECK='%compiler% --relvt-identity'";
    for (setting, kind) in [("true", "preprocessed"), (check, "direct")] {
        let sandbox = shapes();
        sandbox.write("cross", "#!/bin/sh\nexec clang++-22 --target=aarch64-linux-gnu \"$@\"\n");
        let compile = "ccache relvt-c++ -c measure.cpp";
        // ccache distrusts a header that has only just been written.
        let text = sandbox.ok(&format!(
            "{CACHE}; {setting}; chmod +x cross; export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime
             {compile}; {compile}; RELVT_CLANG=$PWD/cross {compile}; llvm-dis-22 measure.o -o -"
        ));
        assert!(text.contains("target triple = \"aarch64"), "{setting}");
        assert_eq!(hits(&sandbox, kind), 1, "{setting}");
    }
}

#[test]
fn plain_flags_name_the_build_of_relvt() {
    let sandbox = shapes();
    let flags = sandbox.ok("relvt flags --compile");
    let build = sandbox.ok("cat \"$(relvt prefix)/lib/relvt/build\"");
    assert!(flags.contains(&format!("-frandom-seed=relvt-{}", build.trim())), "{flags}");
}

#[test]
fn a_path_glob_means_the_checkout_of_the_link() {
    let sandbox = shapes();
    for (checkout, flags) in [("first", ""), ("second", ""), ("mapped", "-ffile-prefix-map=$PWD=.")]
    {
        sandbox.ok(&format!(
            "{CACHE}; mkdir {checkout}; cp *.h *.cpp {checkout}; cd {checkout}; export CCACHE_BASEDIR=$PWD
             ccache relvt-c++ -O2 -fPIC -fvisibility=hidden {flags} -c $PWD/main.cpp
             ccache relvt-c++ -O2 -fPIC -fvisibility=hidden {flags} -c $PWD/measure.cpp
             relvt-c++ -rdynamic main.o measure.o -Wl,--relvt-report=r.json,--relvt-private=\"$PWD/*\""
        ));
        let report = sandbox.report(&format!("{checkout}/r.json"));
        assert_eq!(report.hierarchies[0].reason, None, "{checkout}");
    }
    assert_eq!(hits(&sandbox, "preprocessed"), 2);
}
