//! `--relvt-on-demand`: constant data that is built when code first needs it.

mod corners;
mod pages;
mod tools;

use relvt_abi::demand::{Obstacle, Tally};
use relvt_tests::Sandbox;
use relvt_tests::targets::TARGETS;

const OPTION: &str = "-Wl,--relvt-on-demand";
const OUTPUT: &str = "early\nsignalled 1\nraced\nraced\nraced\nraced\nf forked\n\
    twice -3 1099511627776 -8\nnext 7 -5 -3\nabs 0 0 4\nboth 4Both 2\nrefused\nleft\nlate\n";

/// With `tables.o` and `program.o`.
fn compiled(flags: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("tables.c", include_str!("tables.c")),
        ("program.cpp", include_str!("program.cpp")),
    ]);
    sandbox.ok(&format!("relvt cc -O2 {flags} -c tables.c; relvt c++ -O2 {flags} -c program.cpp"));
    sandbox
}

fn link(flags: &str) -> String {
    format!("relvt c++ -O2 {flags} program.o tables.o -o program -Wl,--relvt-report=report.json")
}

fn tally(sandbox: &Sandbox) -> Tally {
    sandbox.report("report.json").on_demand.unwrap()
}

fn runs_with(flags: &str, emulator: &str) {
    let sandbox = compiled(flags);
    sandbox.ok(&format!("{} {OPTION}", link(flags)));
    assert_eq!(sandbox.ok(&format!("{emulator} ./program")), OUTPUT, "{flags}");
    assert!(tally(&sandbox).relocations > 2000, "{flags}: {:?}", tally(&sandbox));
}

#[test]
fn at_every_level_and_kind_of_link() {
    for flags in [
        "",
        "-O0 -g",
        "-flto=thin",
        "-flto=thin -O0",
        "-static-pie -Qunused-arguments",
        "-Os -Wl,--gc-sections,--icf=all -Qunused-arguments",
    ] {
        runs_with(flags, "");
    }
}

#[test]
fn on_every_target() {
    // Stock Clang's own program cannot catch an exception under the large code model.
    TARGETS
        .iter()
        .filter(|it| !it.flags.contains("large"))
        .for_each(|it| runs_with(it.flags, it.emulator));
}

#[test]
fn full_and_thin_objects_share_the_pages() {
    let sandbox = compiled("-flto=thin");
    sandbox.ok(&format!("relvt c++ -O2 -c program.cpp; {} {OPTION}", link("")));
    assert_eq!(sandbox.ok("./program"), OUTPUT);
    assert!(tally(&sandbox).relocations > 6000);
}

#[test]
fn the_thin_cache_follows_the_option() {
    let sandbox = compiled("-flto=thin");
    for option in ["", OPTION, OPTION, ""] {
        sandbox.ok(&format!("{} {option} -Wl,--thinlto-cache-dir=cache", link("")));
        assert_eq!(sandbox.ok("./program"), OUTPUT);
        let report = sandbox.report("report.json");
        assert_eq!(report.on_demand.is_some(), !option.is_empty());
        assert_eq!(report.relocations.unwrap().total() > 6000, option.is_empty());
    }
}

#[test]
fn the_gain_is_foretold_and_every_relocation_that_is_left_has_a_reason() {
    let sandbox = compiled("");
    sandbox.ok(&link(""));
    let before = sandbox.report("report.json");
    let advice = &before.advice.unwrap()[0];
    assert_eq!(advice.options, ["--relvt-on-demand"]);
    assert!(
        sandbox
            .ok("relvt size program")
            .contains("--relvt-on-demand could spare the loader at most 6,")
    );

    sandbox.ok(&format!("{} {OPTION}", link("")));
    let [before, after] = [before.relocations, sandbox.report("report.json").relocations]
        .map(|it| it.unwrap().total() - it.unwrap().plt);
    // The shim brings a few of its own.
    assert!((before - after).abs_diff(advice.gain.relocations.unsigned_abs()) < 4, "{advice:?}");
    assert_eq!(tally(&sandbox).left.values().map(|it| it.relocations).sum::<u64>(), after);
    assert!(sandbox.ok("relvt report report.json").contains("Built on demand: "));
    assert!(!sandbox.ok("relvt size program").contains("on-demand"));
}

const EAGER: &str = r#"
#include <stdio.h>
struct Caught {};
extern const char *const exported[] = {"a", "b"};
static const char *const held[] = {"c", "d"};
const char *const *volatile holder = held;
[[gnu::section("listed"), gnu::used]] static const char *const listed[] = {"e"};
int main(int count, char **) {
  try { if (count) throw Caught(); } catch (Caught &) { puts(holder[count]); }
}
"#;

#[test]
fn data_that_can_be_reached_with_no_test_stays_eager() {
    let sandbox = Sandbox::with(&[("main.cpp", EAGER)]);
    sandbox.ok(&format!(
        "relvt c++ -O2 main.cpp {OPTION},--export-dynamic-symbol=exported,--relvt-report=report.json"
    ));
    assert_eq!(sandbox.ok("./a.out"), "d\n");
    let left = tally(&sandbox).left;
    for (obstacle, symbol) in [
        (Obstacle::Exported, "exported"),
        (Obstacle::PointedTo, "_ZL4held"),
        (Obstacle::Writable, "holder"),
        (Obstacle::InSection, "_ZL6listed"),
        (Obstacle::Caught, "_ZTI6Caught"),
    ] {
        assert_eq!(left[&obstacle].largest.as_ref().unwrap().1, symbol);
    }
}

#[test]
fn a_link_that_cannot_have_it_says_so() {
    let sandbox = compiled("");
    let said = sandbox.warns(&format!("{} {OPTION},--emit-relocs", link("")));
    assert!(said.contains("nothing is built on demand: with --emit-relocs"), "{said}");
    assert_eq!(sandbox.ok("./program"), OUTPUT);

    sandbox.ok(&format!("{} {OPTION} -no-pie", link("")));
    assert_eq!(sandbox.ok("./program"), OUTPUT);
    assert!(sandbox.report("report.json").on_demand.is_none());
}
