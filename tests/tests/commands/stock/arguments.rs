//! Arguments mean to relvt what they mean to lld.

use super::{LINK, in_both_modes};
use crate::programs::{STOCK, assert_runs_converted, shapes};
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::survey::Survey;
use std::process::Command;

#[test]
fn an_empty_or_odd_value_reaches_lld() {
    for sandbox in in_both_modes() {
        for value in ["", r#"a\"b c\\"#, "--relvt-keep=Shape", "-shared"] {
            let link = format!("main.o -Xlinker -rpath -Xlinker '{value}' measure.o");
            sandbox.ok(&format!("relvt c++ {link} -o shapes; {STOCK} {link} -o stock"));
            let run_path = |it| sandbox.ok(&format!("llvm-readelf-22 -d {it} | sed -n /RUNPATH/p"));
            assert_eq!(run_path("shapes"), run_path("stock"));
            assert_runs_converted(&sandbox, "shapes");
        }
    }
}

#[test]
fn the_output_is_found_in_any_spelling() {
    for sandbox in in_both_modes() {
        sandbox.ok("head -c 100 /bin/sh > a.out");
        for option in ["-oshapes", "--output,shapes", "-o,a.out,--output=shapes"] {
            sandbox.ok(&format!("rm -f shapes; relvt c++ main.o measure.o -Wl,{option}"));
            assert_runs_converted(&sandbox, "shapes");
        }
        sandbox.ok("echo 'OUTPUT(named.so)' > script; ld.relvt -shared main.o measure.o script");
        assert_eq!(sandbox.read("a.out").len(), 100);
    }
}

#[test]
fn lld_prints_what_it_is_asked_for_once() {
    for sandbox in in_both_modes() {
        for option in ["-trace-symbol=main", "-trace-symbol,main", "-ymain", "-v", "-t"] {
            let printed = sandbox.ok(&format!("{LINK} -Wl,{option}"));
            let stock =
                sandbox.ok(&format!("{STOCK} main.o measure.o -o shapes.stock -Wl,{option}"));
            let count =
                |text: &str| text.lines().filter(|it| !it.starts_with("/proc/self/fd/")).count();
            assert_eq!(count(&printed), count(&stock), "{printed}");
            assert_runs_converted(&sandbox, "shapes");
        }
    }
}

#[test]
fn a_response_file_is_split_by_the_rules_that_are_asked_for() {
    for sandbox in in_both_modes() {
        sandbox.ok(r#"mv measure.o "it's a\b.o""#);
        sandbox.write("windows", r#""it's a\b.o" -rpath "" --relvt-report=report.json"#);
        sandbox.write("posix", r#"it\'s' a\\b'.o"#);
        for options in
            ["--rsp-quoting=windows,@windows", "@windows,--rsp-quoting,windows", "@posix"]
        {
            sandbox.ok(&format!("relvt c++ main.o -o shapes -Wl,{options}"));
            assert_runs_converted(&sandbox, "shapes");
        }
    }
}

#[test]
fn a_state_that_the_last_argument_leaves_does_not_reach_relvts_inputs() {
    for sandbox in in_both_modes() {
        for last in ["--start-lib", "-b binary shape.h", "--whole-archive"] {
            let link = "ld.relvt -e main --unresolved-symbols=ignore-all main.o measure.o";
            let verdict = sandbox.ok(&format!("{link} {last}; relvt verify a.out"));
            assert!(verdict.contains("slots lead into code"), "{last}: {verdict}");
        }
    }
}

#[test]
fn a_command_line_that_links_nothing_gets_llds_own_answer() {
    let sandbox = in_both_modes().next().unwrap();
    for arguments in ["", "-v", "-v -lc", "main.o -o", "main.o --nothing", "absent.o", "-labsent"] {
        let stock = sandbox.run(&format!("ld.lld-22 {arguments}"));
        assert_eq!(sandbox.run(&format!("ld.relvt {arguments}")), stock, "{arguments}");
    }
}

#[test]
fn a_name_need_not_be_utf_8() {
    for sandbox in in_both_modes() {
        sandbox.ok(r#"it=$(printf 'gr\374n'); mkdir $it; cd $it; cp ../measure.o $it.o
            relvt c++ ../main.o $it.o -o $it -Wl,--relvt-report=$it.json
            test -s $it.json; cp $it ../shapes"#);
        assert_runs_converted(&sandbox, "shapes");
    }
}

#[test]
fn the_survey_sees_what_places_sections_by_any_route() {
    let sandbox = shapes();
    sandbox.write("places.ld", "SECTIONS { .text : { *(.text) } }");
    sandbox.write("includes.ld", "INCLUDE places.ld");
    sandbox.write("libplaces.so", "INPUT(places.ld)");
    sandbox.write("assigns.ld", "/* no SECTIONS { } */ answer = 42;");
    sandbox.ok("clang++-22 -c measure.cpp");
    for (options, expected) in [
        ("-T places.ld", true),
        ("places.ld", true),
        ("-dT places.ld", true),
        ("--script=includes.ld", true),
        ("-L. -lplaces", true),
        ("--orphan-handling=warn", true),
        ("--orphan-handling=error --orphan-handling place", false),
        ("-Tassigns.ld -L/usr/lib/x86_64-linux-gnu -lc", false),
    ] {
        // The survey runs in this process, whose directory is not the sandbox.
        let line = format!("-L. measure.o {options}");
        let here = sandbox.path("").display().to_string();
        let absolute = |it: &str| match it {
            "-L." => format!("-L{here}"),
            "measure.o" | "places.ld" => format!("{here}{it}"),
            _ => it.to_owned(),
        };
        let arguments = Arguments::parse(line.split(' ').map(absolute));
        let link = Survey::take(&arguments, &|| Command::new("ld.lld-22")).unwrap().link;
        assert_eq!((link.places_sections, link.unlisted), (expected, None), "{options}");
    }
}
