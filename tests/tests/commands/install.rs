//! The command alone, as `cargo install` leaves it, and what it unpacks.

use crate::programs::{assert_runs_converted, shapes};
use relvt_tests::Sandbox;

const INSTALL: &str = r#"mkdir -p 'my tools/bin'; cp "$(command -v relvt)" 'my tools/bin'"#;
const WITH_PATH: &str = r#"PATH="$PWD/my tools/bin:/usr/bin:/bin""#;
/// The superuser may write anywhere.
const UNPRIVILEGED: &str =
    "$([ $(id -u) != 0 ] || echo setpriv --reuid=65534 --regid=65534 --clear-groups)";

#[test]
fn one_file_unpacks_the_rest_though_many_compilations_start_at_once() {
    let sandbox = shapes();
    sandbox.ok(&format!(
        "{INSTALL}; {WITH_PATH}
         for it in 1 2 3; do relvt c++ -c main.cpp -o $it.o & done; relvt c++ -c measure.cpp; wait
         relvt-c++ 1.o measure.o -o shapes; cmp 1.o 2.o; cmp 1.o 3.o"
    ));
    assert_runs_converted(&sandbox, "shapes");
    insta::assert_snapshot!(sandbox.ok("cd 'my tools'; find . ! -type d | sort"));
    assert!(sandbox.ok("cat 'my tools'/share/man/man1/*").contains("relvt\\-private"));
    assert!(
        sandbox
            .ok("bash -c \". 'my tools'/share/bash-completion/completions/relvt; complete -p\"")
            .contains("relvt")
    );
}

#[test]
fn the_files_of_another_build_are_replaced() {
    let sandbox = shapes();
    sandbox.ok(&format!(
        "{INSTALL}; {WITH_PATH}; cd \"$(relvt prefix)/lib/relvt\"; echo old | tee build >librelvt.so
         cd - >/dev/null; relvt c++ main.cpp measure.cpp -o shapes"
    ));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn a_read_only_place_sends_the_files_to_the_cache() {
    let sandbox = shapes();
    let prefix = sandbox.ok(&format!(
        "{INSTALL}; {WITH_PATH}; chmod 777 .; chmod 555 'my tools/bin'; export XDG_CACHE_HOME=$PWD/cache
         {UNPRIVILEGED} relvt c++ main.cpp measure.cpp -o shapes; {UNPRIVILEGED} relvt prefix; chmod 755 'my tools/bin'"
    ));
    assert!(prefix.starts_with("cache/relvt/"), "{prefix}");
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn doctor_builds_a_program() {
    let text = Sandbox::with(&[]).ok("relvt doctor");
    assert!(text.ends_with("ok      test program: builds, converts and runs\n"), "{text}");
}

#[test]
fn doctor_says_what_to_install() {
    let outcome =
        Sandbox::with(&[]).run(&format!("{INSTALL}; PATH=$PWD 'my tools/bin/relvt' doctor"));
    assert_eq!(outcome.status.code(), Some(1));
    // The versions that the plugin serves depend on the machine.
    insta::assert_snapshot!(outcome.stdout.rsplit_once(", for LLVM").unwrap().0);
}

const BUILD: &str = "c++ main.cpp measure.cpp -o shapes";

#[test]
fn a_damaged_installation_heals() {
    let sandbox = shapes();
    for damage in ["rm lib/relvt/librelvt.so", ": >lib/relvt/librelvt.so", "rm bin/ld.relvt"] {
        sandbox.ok(&format!(
            "{INSTALL}; {WITH_PATH}; (cd \"$(relvt prefix)\"; {damage}); relvt {BUILD}"
        ));
        assert_runs_converted(&sandbox, "shapes");
    }
    // Only the doctor reads all of the plugin.
    sandbox.ok(&format!(
        "{WITH_PATH}; echo damage | dd of='my tools/lib/relvt/librelvt.so' conv=notrunc status=none
         relvt doctor; mv 'my tools/bin/relvt' 'my tools/bin/relvt-2'; relvt-2 {BUILD}"
    ));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn no_home_and_no_path_are_needed() {
    let sandbox = shapes();
    let prefix = sandbox.ok(&format!(
        "{INSTALL}; mkdir -m 777 tmp; chmod 777 .; chmod 555 'my tools/bin'
         bare() {{ {UNPRIVILEGED} env -i HOME=/nonexistent TMPDIR=$PWD/tmp 'my tools/bin/relvt' \"$@\"; }}
         bare {BUILD}; bare prefix; chmod 755 'my tools/bin'"
    ));
    assert!(prefix.starts_with("tmp/relvt-files-"), "{prefix}");
    assert_runs_converted(&sandbox, "shapes");
}
