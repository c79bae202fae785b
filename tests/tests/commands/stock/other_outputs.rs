//! Dependency files, maps, and the archive of `--reproduce`.

use super::{LINK, in_both_modes};
use crate::programs::{STOCK, assert_runs, assert_runs_converted, assert_runs_standard};
use relvt_tests::Sandbox;

#[test]
fn the_dependency_file_is_the_stock_one() {
    for sandbox in in_both_modes() {
        let stock = format!("{STOCK} main.o measure.o -o shapes -Wl,--dependency-file=-");
        let stock = sandbox.ok(&stock);
        sandbox.ok("mkdir 'a#b'");
        for options in ["", "-Wl,--thinlto-emit-index-files"] {
            let link = format!("TMPDIR=\"$PWD//a#b/.\" {LINK} {options} -Wl,--dependency-file");
            assert_eq!(sandbox.ok(&format!("{link}=deps; cat deps")), stock);
            assert_eq!(sandbox.ok(&format!("{link}=-")), stock);
        }
    }
}

#[test]
fn an_edit_of_a_list_or_of_the_schema_links_again() {
    for sandbox in in_both_modes() {
        let options = "'-Wl,--relvt-keep=@my #1 list,--relvt-mapped=Shape,--relvt-schema=schema'";
        let link = format!("{LINK} {options} -Wl,--dependency-file=deps");
        sandbox.write(
            "build.ninja",
            format!("rule link\n command = {link}\n depfile = deps\nbuild shapes: link\n"),
        );
        sandbox.write("my #1 list", "# none\n");
        sandbox.ok("ninja");
        for file in ["'my #1 list'", "schema"] {
            // The first link wrote the schema after it had started.
            assert!(sandbox.ok("ninja > /dev/null; ninja").contains("no work to do"));
            assert!(sandbox.ok(&format!("sleep 0.1; touch {file}; ninja")).contains("[1/1]"));
        }
    }
}

#[test]
fn the_map_is_the_same_each_time() {
    for sandbox in in_both_modes() {
        sandbox.ok(&format!(
            "{LINK} -Wl,-Map=first; {LINK} -Wl,-Map=second 7< shape.h; cmp first second"
        ));
    }
}

#[test]
fn plain_lld_replays_the_link_to_the_same_bytes() {
    for sandbox in in_both_modes() {
        sandbox.write("other.cpp", "int other() { return 1; }\n");
        sandbox.ok("mkdir lib; clang++-22 -c other.cpp -o lib/other.o; mv measure.o lib
             llvm-ar-22 rc --thin lib/thin.a lib/measure.o");
        let (converted, standard): (fn(&Sandbox, &str), _) =
            (assert_runs_converted, assert_runs_standard);
        for (options, check) in [
            ("", converted),
            ("-Wl,--relvt-layout=plain,--relvt-report=report.json", converted),
            ("-Wl,--relvt-keep=@list", standard),
            ("lib/other.o", standard),
            ("lib/other.o -Wl,--relvt-trust=$PWD/lib/other.o", converted),
            ("-Wl,--relvt-mapped=Shape,--relvt-schema=schema", assert_runs),
        ] {
            let link =
                format!("relvt c++ main.o lib/thin.a -o shapes {options} -Wl,--reproduce=link.tar");
            sandbox.ok("rm -rf link; echo Cube > list");
            let messages = sandbox.warns(&link);
            // The archive must be enough, and a replay must leave the user's files alone.
            let replayed = sandbox.warns(
                "rm -f list schema report.json; mv lib away; tar xf link.tar
                 (cd link; ld.lld-22 @response.txt); mv away lib
                 cmp shapes link/shapes; test ! -e schema; test ! -e report.json",
            );
            assert!(replayed.is_empty() || replayed == messages, "{replayed}");
            check(&sandbox, "link/shapes");
        }
    }
}

#[test]
fn a_link_that_fails_in_the_plugin_can_be_replayed() {
    for sandbox in in_both_modes() {
        let messages =
            sandbox.fails(&format!("RELVT_DEBUG_PANIC=1 {LINK} -Wl,--reproduce=link.tar"));
        let replay = "tar xf link.tar; cd link; RELVT_DEBUG_PANIC=1 ld.lld-22 @response.txt";
        assert_eq!(sandbox.fails(replay), messages);
    }
}
