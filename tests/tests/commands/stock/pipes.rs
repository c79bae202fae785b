//! What can be read or written only once.

use super::{LINK, in_both_modes};
use crate::programs::assert_runs_converted;

/// A link that opens a FIFO twice would wait for ever.
const BOUNDED: &str = "rm -f fifo; mkfifo fifo; timeout 60";

#[test]
fn any_input_can_come_through_a_fifo() {
    for sandbox in in_both_modes() {
        sandbox.ok("llvm-ar-22 rc lib.a measure.o");
        for (feed, arguments) in [
            ("cat measure.o", "fifo"),
            ("cat lib.a", "fifo"),
            ("echo measure.o", "-Wl,@fifo"),
            ("echo 'INPUT(measure.o)'", "-Wl,-T,fifo"),
            ("echo main", "measure.o -Wl,--symbol-ordering-file=fifo"),
        ] {
            let link = format!("timeout 60 relvt c++ main.o {arguments} -o shapes");
            sandbox.ok(&format!("rm -f fifo; mkfifo fifo; {feed} > fifo & {link}"));
            assert_runs_converted(&sandbox, "shapes");
        }
    }
}

#[test]
fn a_version_script_and_a_keep_list_can_come_through_a_pipe() {
    for sandbox in in_both_modes() {
        let link = "relvt c++ -shared main.o measure.o -Wl,--version-script=/dev/stdin";
        sandbox.warns(&format!("echo '{{ global: main; local: *; }};' | {link}"));
        assert_eq!(sandbox.ok("llvm-nm-22 -DUj a.out"), "main\n");
        sandbox.ok(&format!(
            "echo Cube | {LINK} -Wl,--relvt-keep=@/dev/stdin,--relvt-report=report.json"
        ));
        assert!(
            relvt_tests::show::verdicts(&sandbox, "report.json").starts_with("kept (keep_list)")
        );
    }
}

#[test]
fn a_fifo_that_only_lld_finds_is_refused_by_name() {
    let sandbox = in_both_modes().next().unwrap();
    sandbox.write("script", "INCLUDE fifo");
    for (arguments, name) in [("script", "fifo"), ("-L. -l:fifo", "./fifo")] {
        assert_eq!(
            sandbox.fails(&format!("{BOUNDED} {LINK} {arguments}")),
            format!(
                "relvt: error: {name} can be read only once, and relvt needs it again\n\
                 >>> name it on the command line, or use a regular file\n"
            )
        );
    }
}

#[test]
fn each_output_can_go_to_a_fifo() {
    for sandbox in in_both_modes() {
        for (option, word) in [
            ("--relvt-report", "hierarchies"),
            ("--dependency-file", "\nmeasure.o:"),
            ("-Map", "main"),
        ] {
            let got = sandbox.ok(&format!(
                "rm -f fifo; mkfifo fifo; cat fifo & timeout 60 {LINK} -Wl,{option}=fifo; wait"
            ));
            assert!(got.contains(word), "{option}: {got}");
            assert!(option == "-Map" || !got.contains("/proc/"), "{option}: {got}");
        }
    }
}
