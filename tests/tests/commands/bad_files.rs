//! A file that is cut short, or of another kind, gets a one-line error that names it.

use crate::programs::built_shapes;
use relvt_tests::Sandbox;

const READ_BINARIES: [&str; 4] = ["size {}", "size --json {}", "size shapes {}", "verify {}"];
const READ_REPORTS: [&str; 2] = ["report {}", "why {} Shape"];

#[track_caller]
fn assert_refused(sandbox: &Sandbox, commands: &[&str], file: &str) {
    for command in commands {
        let message = sandbox.fails(&format!("relvt {}", command.replace("{}", file)));
        let one_line = message.starts_with("relvt: error: ") && message.lines().count() == 1;
        assert!(one_line && message.contains(file), "{command}: {message}");
    }
}

#[test]
fn cut_short() {
    let sandbox = built_shapes();
    for (file, commands) in [("shapes", &READ_BINARIES[..]), ("report.json", &READ_REPORTS)] {
        let whole = sandbox.read(file);
        for length in [0, 3, 20, 64, 300, whole.len() / 2, whole.len() - 2] {
            sandbox.write("piece", &whole[..length]);
            assert_refused(&sandbox, commands, "piece");
        }
    }
}

#[test]
fn of_another_kind() {
    let sandbox = built_shapes();
    sandbox.write("other.json", r#"{"version": 1, "name": "not a report"}"#);
    sandbox.ok("mkdir folder; relvt c++ -c main.cpp; llvm-ar-22 rc main.a main.o");
    for file in ["absent", "folder", "main.cpp", "main.o", "main.a", "other.json"] {
        assert_refused(&sandbox, &READ_BINARIES, file);
        assert_refused(&sandbox, &READ_REPORTS, file);
    }
    assert_refused(&sandbox, &READ_BINARIES, "report.json");
    assert_refused(&sandbox, &READ_REPORTS, "shapes");
}

#[test]
fn a_report_that_refers_to_a_class_it_lacks() {
    let sandbox = built_shapes();
    let mut report = sandbox.report("report.json");
    report.hierarchies[0].classes[0].bases.push(99);
    sandbox.write("dangling.json", report.to_json());
    assert_refused(&sandbox, &READ_REPORTS, "dangling.json");
}
