//! Users keep reports and object files. The fixtures are from format 1: never regenerate them.

use relvt_tests::{Sandbox, show};

const REPORT: &str = include_str!("../../fixtures/report-1.json");
const OBJECT: &str = include_str!("../../fixtures/marked-1.ll");
const THIN_OBJECT: &str = include_str!("../../fixtures/thin-1.ll");
const LINK: &str = "llvm-as-22 marked.ll; relvt c++ marked.bc -Wl,--relvt-report=report.json";
const THIN_LINK: &str = "opt-22 --module-summary --module-hash marked.ll -o marked.o
    relvt c++ marked.o -Wl,--relvt-report=report.json";
const OUTPUT: &str = "4 4 1 1 6Square\n";

#[test]
fn a_report_of_format_1_opens() {
    let sandbox = Sandbox::with(&[("report.json", REPORT)]);
    insta::assert_snapshot!(
        sandbox.ok("relvt report report.json; echo; relvt why report.json Base1")
    );
}

#[test]
fn a_report_of_a_later_format_is_refused() {
    let sandbox = Sandbox::with(&[("later.json", r#"{"version": 99}"#)]);
    assert_eq!(
        sandbox.fails("relvt report later.json"),
        "relvt: error: later.json: the report has version 99, and this relvt reads only version 1\n"
    );
}

#[test]
fn an_object_of_format_1_converts() {
    let sandbox = Sandbox::with(&[("marked.ll", OBJECT)]);
    assert_eq!(sandbox.ok(&format!("{LINK}; ./a.out")), OUTPUT);
    assert_eq!(show::verdicts(&sandbox, "report.json"), "converted: Shape, Square\n");
}

#[test]
fn an_object_of_a_later_format_keeps_the_standard_layout() {
    let later = OBJECT.replace(r"\22format\22:1", r"\22format\22:99");
    let sandbox = Sandbox::with(&[("marked.ll", &later)]);
    assert!(sandbox.warns(LINK).contains("a relvt that writes facts in format 99"));
    assert_eq!(
        sandbox.ok("./a.out; relvt verify a.out"),
        [OUTPUT, "a.out: no converted vtables\n"].concat()
    );
}

#[test]
fn a_thin_object_of_format_1_converts() {
    let sandbox = Sandbox::with(&[("marked.ll", THIN_OBJECT)]);
    assert_eq!(sandbox.ok(&format!("{THIN_LINK}; ./a.out")), OUTPUT);
    assert_eq!(show::verdicts(&sandbox, "report.json"), "converted: Shape, Square\n");
}

#[test]
fn a_thin_object_of_a_later_format_fails_the_link() {
    let later = THIN_OBJECT.replacen(r"{\22format\22:1", r"{\22format\22:9", 1);
    let sandbox = Sandbox::with(&[("marked.ll", &later)]);
    assert!(sandbox.fails(THIN_LINK).contains("marked.o has no facts that this relvt can read"));
}
