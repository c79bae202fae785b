//! A link needs no temporary directory, and leaves no file and no process behind.

use super::{LINK, in_both_modes};
use crate::programs::assert_runs_converted;

#[test]
fn any_temporary_directory_will_do() {
    for sandbox in in_both_modes() {
        for directory in ["gone", "shape.h", r"$(printf 't\374')"] {
            sandbox.ok(&format!(
                "mkdir -p $(printf 't\\374'); TMPDIR=$PWD/{directory} {LINK}; rmdir t?"
            ));
            assert_runs_converted(&sandbox, "shapes");
        }
    }
}

/// An lld that stops in the run that loads the plugin. It leaves the ids of `ld.relvt` and itself.
const SLOW_LLD: &str = r#"#!/bin/sh
for it; do
  case $it in @*) grep -q load-pass-plugin "${it#@}" && echo $PPID $$ > ids && exec sleep 100;; esac
done
exec ld.lld-22 "$@"
"#;

/// Sends the signal `$1` to `ld.relvt` alone, and waits until lld has ended too.
const INTERRUPT: &str = r#"
read linker lld < ids
kill -$1 $linker
for it in $(seq 200); do
  grep -qs '^State:.[^Z]' /proc/$lld/status || exit 0
  sleep 0.1
done
kill $lld
echo lld is still running >&2
"#;

#[test]
fn a_signal_ends_lld_and_leaves_no_file() {
    for sandbox in in_both_modes() {
        sandbox.write("lld", SLOW_LLD);
        sandbox.write("interrupt", INTERRUPT);
        sandbox.ok("chmod +x lld; mkfifo ids; mkdir temporary");
        // Nothing can act on SIGKILL, so that may leave the planning run's directory.
        for signal in ["INT", "TERM", "HUP", "KILL"] {
            assert_eq!(sandbox.ok("ls -A temporary"), "");
            let link = format!("TMPDIR=$PWD/temporary RELVT_LLD=./lld env --default-signal {LINK}");
            let outcome =
                sandbox.run(&format!("sh interrupt {signal} & {link} 2> messages || wait $!"));
            assert_eq!(outcome.stderr, "", "{signal}");
            assert!(!sandbox.path("shapes").exists());
        }
    }
}
