//! `--relvt-report`, `relvt report` and `relvt why`.

use crate::programs::{
    STOCK, assert_last_row_is_the_sum, built_shapes, many_hierarchies, rows, shapes,
};
use relvt_abi::report::Cost;
use relvt_tests::Sandbox;
use serde_json::Value;

/// `measure.cpp` is in an archive that was built without relvt.
fn held_back() -> Sandbox {
    let sandbox = shapes();
    sandbox.warns(
        "clang++-22 -c measure.cpp; llvm-ar-22 rc libmeasure.a measure.o
         relvt c++ -O2 main.cpp libmeasure.a -Wl,--relvt-report=report.json",
    );
    sandbox
}

#[test]
fn of_a_converted_program() {
    insta::assert_snapshot!(
        built_shapes().ok("relvt report report.json; echo; relvt why report.json Cube")
    );
}

#[test]
fn says_what_to_rebuild_and_the_gain_comes_true() {
    let sandbox = held_back();
    insta::assert_snapshot!(sandbox.ok("relvt report report.json"));
    let promised = sandbox.report("report.json").to_gain.relocations;
    assert_eq!(built_shapes().report("report.json").saved.relocations, promised);
}

#[test]
fn why_follows_the_chain_to_each_witness() {
    let sandbox = shapes();
    sandbox.warns(
        "clang++-22 -c measure.cpp
         relvt c++ main.cpp measure.o -Wl,--relvt-keep=Cube,--relvt-report=report.json",
    );
    insta::assert_snapshot!(
        sandbox.ok("relvt why report.json Shape; echo; relvt why report.json 'C*'")
    );
    assert_eq!(
        sandbox.fails("relvt why report.json Circle"),
        "relvt: error: the report has no class 'Circle': it lists only hierarchies with a vtable \
         in the link\n"
    );
}

#[test]
fn rows_add_up() {
    let sandbox = many_hierarchies(25);
    sandbox.ok("relvt c++ -O2 many.cpp -Wl,--relvt-keep=Base2?,--relvt-report=report.json");
    for (option, count) in [("", 22), ("--all", 26)] {
        let text = sandbox.ok(&format!("relvt report report.json {option}"));
        let table = |header| rows(text.lines().skip_while(|it| !it.starts_with(header)).skip(1));
        assert_eq!(table("hierarchy").len(), count);
        assert_last_row_is_the_sum(&table("hierarchy"));
        assert_last_row_is_the_sum(&table("saved by"));
    }
    let report = sandbox.report("report.json");
    let saved: Cost = report.hierarchies.iter().map(|it| it.saved).sum();
    assert_eq!(saved + report.dropped_data, report.saved);
    assert_eq!(report.techniques.total(), report.saved);
}

#[test]
fn saved_relocations_agree_with_relvt_size() {
    let sandbox = many_hierarchies(10);
    sandbox.ok(&format!("{STOCK} -O2 many.cpp -o stock; relvt c++ -O2 -c many.cpp"));
    for option in ["--relvt-layout=packed", "--relvt-layout=plain", "--relvt-limit=4"] {
        sandbox.ok(&format!("relvt c++ -O2 many.o -Wl,{option},--relvt-report=report.json"));
        let size: Value = sandbox.ok("relvt size --json stock a.out").parse().unwrap();
        let saved = sandbox.report("report.json").saved.relocations;
        assert!(saved > 0);
        assert_eq!(size["difference"]["relocations"]["total"], -saved, "with {option}");
    }
}

#[test]
fn a_program_at_a_fixed_address_has_no_slot_relocations_to_save() {
    let sandbox = shapes();
    let build = "-O2 -fno-rtti -fno-pie -no-pie main.cpp measure.cpp";
    sandbox.ok(&format!("relvt c++ {build} -Wl,--relvt-report=report.json"));
    let saved = sandbox.report("report.json").saved;
    assert!(saved.relocations == 0 && saved.bytes > 0, "{saved:?}");
}

#[test]
fn a_failed_link_leaves_no_empty_report() {
    let sandbox = shapes();
    sandbox.fails("ld.relvt absent.o --relvt-report=report.json");
    assert!(!sandbox.path("report.json").exists());
}
