//! gdb and lldb on a converted program.

use crate::programs::{SCRIPT, section};
use itertools::Itertools;
use relvt_abi::symbols::TABLES_SECTION;
use relvt_tests::Sandbox;
use std::env::consts::ARCH;

/// Square and Twin differ only in their names, and Named is not at the start of a Square.
const PROGRAM: &str = "struct Shape { virtual int unused() { return 66; } virtual int area() { return 1; } int id = 5; };
struct Named { virtual int name() { return 2; } virtual int other() { return 66; } };
volatile int sink;
struct Square : Shape, Named {
  int area() override { return sink = 4; }
  int name() override { return 3; }
  int side = 7;
};
struct Twin : Square {};
[[gnu::noinline]] int measure(Shape *shape, Named *named) {
  return shape->area() + named->name();
}
int main() {
  Square *volatile twin = new Twin, *volatile square = new Square;
  Shape *volatile shape = new Shape;
  Named *volatile named = new Named;
  return measure(twin, square) + measure(shape, named) - 10;
}
";

/// With how many steps lead into a virtual call.
const MODES: [(&str, usize); 3] =
    [("-O0", 1), ("-O0 -flto=thin", 1), ("-O1 -Wl,--relvt-calls=stub", 2)];

fn built(flags: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("main.cpp", PROGRAM)]);
    sandbox.ok(&format!(
        "relvt c++ -g {flags} main.cpp; ./a.out; cp \"$(relvt prefix)\"/lib/relvt/*.py ."
    ));
    assert!(sandbox.ok("relvt verify a.out").contains("slots lead into code"));
    sandbox
}

#[track_caller]
fn assert_in_order(output: &str, pieces: &[&str]) {
    let mut rest = output;
    for piece in pieces {
        rest = rest.split_once(piece).unwrap_or_else(|| panic!("no '{piece}' in:\n{output}")).1;
    }
}

/// Returns all that the debugger prints. `STEP` stands for the steps into a virtual call.
fn debug(flags: &str, steps: usize, debugger: &str, option: &str, commands: &str) -> String {
    let commands = commands.replace("STEP", &["step"].repeat(steps).join("; "));
    session(&built(flags), debugger, option, &commands)
}

fn session(sandbox: &Sandbox, debugger: &str, option: &str, commands: &str) -> String {
    let commands = commands.split("; ").map(|it| format!("{option} '{it}'")).join(" ");
    sandbox.run(&format!("{debugger} {commands} a.out 2>&1")).stdout
}

/// Runs gdb's `commands` at the start of `measure`, with the program under QEMU. To call a function,
/// gdb writes all registers, which gdb 13 cannot do on a processor with more than it knows.
fn call_from_gdb(flags: &str, commands: &str) -> String {
    let start = format!(
        "qemu-{ARCH} -g socket a.out & until [ -S socket ]; do kill -0 $!; sleep 0.1; done
         gdb -nx -batch -ex 'set sysroot /' -ex 'target remote socket'"
    );
    let commands = format!("set unwindonsignal on; break main.cpp:11; continue; {commands}; kill");
    session(&built(flags), &start, "-ex", &commands)
}

#[test]
fn gdb() {
    let commands = "source relvt_debug.py; set print object on; \
        break main.cpp:11; run; p shape; p *named; relvt-slots shape; STEP; bt";
    let types = ["$1 = (Twin *)", "$2 = (Square)", "side = 7", "[0] Square::area()\n"];
    for (flags, steps) in MODES {
        let output = debug(flags, steps, "gdb -nx -batch", "-ex", commands);
        assert_in_order(&output, &types);
        assert_in_order(&output, &["#0  Square::area", "in measure", "in main"]);
    }
}

#[test]
fn a_virtual_call_from_the_prompt_of_gdb_faults_and_runs_no_other_function() {
    for (flags, _) in MODES {
        for call in ["p shape->unused()", "p named->other()"] {
            let output = call_from_gdb(flags, call);
            assert!(output.contains("SIGSEGV") && !output.contains("$1"), "{output}");
        }
    }
}

#[test]
fn lldb() {
    let start =
        "settings set target.disable-aslr false; command script import relvt_debug.py; b 11; run";
    let look = format!("{start}; v -d no-run-target shape *named; relvt-slots shape; STEP; bt");
    let pieces = [
        "(Twin *) shape",
        "side = 7",
        "[0] Square::area()\n",
        "(lldb) bt",
        "Square::area",
        "measure",
        "main",
    ];
    for (flags, steps) in MODES {
        assert_in_order(&debug(flags, steps, "lldb-22 -x -b", "-o", &look), &pieces);
    }
    let call = format!("{start}; expr shape->unused()");
    assert_in_order(&debug("-O0", 0, "lldb-22 -x -b", "-o", &call), &["(lldb) expr", "SIGSEGV"]);
}

/// With no PIE, the standard tables of the kept hierarchy lie in `.rodata` too.
#[test]
fn tables_that_a_script_has_placed_are_told_from_standard_ones() {
    let kept = "struct Kept { virtual int get() { return 0; } } kept;";
    let look = "relvt-slots shape; relvt-slots named; relvt-slots kept";
    let gdb = format!("source relvt_debug.py; break main.cpp:11; run; {look}");
    let lldb = format!(
        "settings set target.disable-aslr false; command script import relvt_debug.py; b 11; run; {look}"
    );
    let pieces = ["[0] Square::area()\n", "to Square::name()\n", "has no converted vtable"];
    for flags in ["-flto=thin", "-no-pie -fno-PIE"] {
        let sandbox =
            Sandbox::with(&[("main.cpp", &format!("{PROGRAM}{kept}")), ("script.ld", SCRIPT)]);
        sandbox.ok(&format!(
            "relvt c++ -g {flags} main.cpp -T script.ld -Wl,--relvt-keep=Kept,-u,kept
             cp \"$(relvt prefix)\"/lib/relvt/*.py ."
        ));
        assert_eq!(section(&sandbox.read("a.out"), TABLES_SECTION), None);
        assert_in_order(&session(&sandbox, "gdb -nx -batch", "-ex", &gdb), &pieces);
        assert_in_order(&session(&sandbox, "lldb-22 -x -b", "-o", &lldb), &pieces);
    }
}

#[test]
fn a_function_can_be_called_by_name() {
    let output = call_from_gdb("-O0", r"p '\''Square::area'\''((Square *)shape)");
    assert!(output.contains("$1 = 4\n"), "{output}");
}

#[test]
fn debug_information_keeps_no_class_standard_where_tables_are_tight() {
    let sandbox = Sandbox::with(&[("main.cpp", PROGRAM)]);
    sandbox.ok("relvt c++ --target=i686-linux-gnu -g -flto=thin main.cpp -Wl,--relvt-layout=plain");
    assert!(sandbox.ok("relvt verify a.out").contains("slots lead into code"));
}
