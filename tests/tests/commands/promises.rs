//! Promises: the advice to make one, the warning that one does nothing, and the audit of one.

use crate::programs::shapes;
use relvt_tests::Sandbox;

const LIBRARY: &str = r#"
#include "api/meter.h"
#include "detail/cache.h"
struct Fixed : Meter { Reading *read() override { return new Reading; } };
struct Local { virtual int get() { return 1; } };
Local *volatile local = new Local;
Cache *volatile cache = new Cache;
Meter *open_meter() { return local->get() + cache->size() ? new Fixed : nullptr; }
"#;

const METER: &str = r#"
#include "values/reading.h"
struct Meter { virtual void reset() {} virtual Reading *read() = 0; };
[[gnu::visibility("default")]] Meter *open_meter();
"#;

#[test]
fn advice_leaves_out_what_a_client_can_reach() {
    let sandbox = Sandbox::with(&[
        ("src/library.cpp", LIBRARY),
        ("api/meter.h", METER),
        (
            "api/values/reading.h",
            "struct Reading { virtual void a() {} virtual int value() { return 7; } };",
        ),
        ("detail/cache.h", "struct Cache { virtual int size() { return 1; } };"),
        (
            "client.cpp",
            "#include \"api/meter.h\"\nint main() { return open_meter()->read()->value() - 7; }",
        ),
    ]);
    let link = "relvt c++ -shared library.o -o libmeter.so -Wl,--relvt-report=report.json";
    sandbox
        .warns(&format!("relvt c++ -O2 -fPIC -fvisibility=hidden -I. -c src/library.cpp; {link}"));
    let report = sandbox.ok("relvt report report.json");
    let advised =
        report.lines().filter_map(|it| it.split_once("declare ")?.1.split_once(" private"));
    let mut globs: Vec<&str> = advised.flat_map(|it| it.0.split(", ")).collect();
    globs.sort();
    assert_eq!(globs, ["detail/*", "src/*"]);
    assert!(report.contains("--relvt-audit"));

    sandbox.warns(&format!("{link} '-Wl,--relvt-private={}'", globs.join(",--relvt-private=")));
    sandbox.ok("clang++-22 client.cpp ./libmeter.so && ./a.out");
    let converted =
        sandbox.report("report.json").hierarchies.into_iter().filter(|it| it.reason.is_none());
    assert_eq!(converted.map(|it| it.name).collect::<Vec<_>>(), ["Cache", "Local"]);
}

#[test]
fn each_glob_that_matches_nothing_draws_a_warning() {
    let options = "--relvt-keep=Shape,--relvt-keep=shape,--relvt-private=*.hpp,--relvt-trust=old.o";
    insta::assert_snapshot!(
        shapes().warns(&format!("relvt c++ main.cpp measure.cpp '-Wl,{options}'"))
    );
}

const AUDITED: &str = r#"
struct Step { virtual int next() { return 1; } };
struct Last : Step { int next() override { return 0; } };
extern "C" [[gnu::visibility("default")]] int run() { Step *volatile all[] = {new Step, new Last}; return all[1]->next(); }
"#;

const HOST: &str = r#"
#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>
static void leave(int number) { _exit(number - SIGSEGV); }
int main(int count, char **words) {
  signal(SIGSEGV, leave);
  void *opened[] = {dlopen("./first.so", RTLD_NOW), dlopen("./second.so", RTLD_NOW)};
  for (char *which = words[1]; *which; ++which)
    dlclose(opened[*which - '0']);
  raise(SIGSEGV);
  return 1;
}
"#;

#[test]
fn audited_libraries_leave_the_hosts_handler_in_any_order() {
    let sandbox = Sandbox::with(&[("library.cpp", AUDITED), ("host.c", HOST)]);
    sandbox.ok("relvt c++ -O2 -fPIC -fvisibility=hidden -shared library.cpp -o first.so \
                  '-Wl,--relvt-audit,--relvt-private=*'
                cp first.so second.so; clang-22 host.c");
    assert!(sandbox.ok("relvt verify first.so").contains("slots lead into code"));
    sandbox.ok("for order in 0 1 01 10; do ./a.out $order; done");
}
