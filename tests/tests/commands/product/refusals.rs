//! No mixture of layouts is silent: it fails at the link or as it loads, and `relvt verify` finds it
//! in a stripped tree.

use super::contracts::UNRELATED;
use super::{
    APP, AREAS, CONTRACT, LIBRARY, NATIVE, PLUGIN, RUN, assert_has, link_example, linked_example,
    product_example,
};
use relvt_tests::Sandbox;
use std::os::unix::process::ExitStatusExt;

const SIGABRT: i32 = 6;

/// Verifies a stripped copy of `out`, as `tree`.
const VERIFY: &str = "rm -rf tree; cp -r out tree; strip tree/*; relvt verify tree";

/// The messages of a program that must abort before the mixture can give a wrong answer.
#[track_caller]
fn stops(sandbox: &Sandbox, command: &str) -> String {
    let outcome = sandbox.run(&format!("ulimit -c 0; exec {command}"));
    assert_eq!(outcome.status.signal(), Some(SIGABRT), "{outcome:?}");
    assert!(!outcome.stdout.contains('6'), "{outcome:?}");
    outcome.stderr
}

#[test]
fn a_link_that_does_not_fit_fails() {
    let sandbox = product_example();
    sandbox.write("other.cpp", UNRELATED);
    sandbox.ok("clang++-22 -fPIC -c other.cpp");
    let link = |options: &str| format!("relvt c++ {PLUGIN} {options}");
    let shown = [
        ("a kept class", format!("{CONTRACT} -Wl,--relvt-keep=Triangle")),
        ("a stock object", format!("{CONTRACT} other.o")),
        ("no contract", String::new()),
    ]
    .map(|(label, options)| format!("{label}:\n{}", sandbox.fails(&link(&options))));
    insta::assert_snapshot!(shown.join("\n"));

    sandbox.ok(&link(&format!("{CONTRACT} other.o -Wl,--relvt-trust='*other.o'")));
    assert_eq!(sandbox.ok(RUN), AREAS);
}

#[test]
fn modules_with_another_contract_or_none_stop_as_they_load() {
    let sandbox = linked_example();
    sandbox.ok(
        "relvt product out -o app.relvt; relvt product out --keep=Shape -o other.relvt; cp -r out none",
    );
    link_example(&sandbox, "-Wl,--relvt-product=other.relvt");
    sandbox.ok("cp -r out other");
    link_example(&sandbox, CONTRACT);
    sandbox.ok("cp -r out good");
    assert_has(&sandbox.ok(VERIFY), "ok: 3 modules follow a contract, and they agree");
    assert_eq!(sandbox.ok("tree/app tree/libplugin.so"), AREAS);

    let mut shown = Vec::new();
    for stray in ["other/app", "other/libshapes.so", "none/app", "none/libshapes.so"] {
        sandbox.ok(&format!("cp good/* out; cp {stray} out"));
        let found = sandbox.fails(VERIFY);
        shown.push(format!(
            "with {stray}:\n{}{found}",
            stops(&sandbox, "tree/app tree/libplugin.so")
        ));
    }
    sandbox.ok("cp good/* out");
    let link = format!("relvt c++ {APP} -Wl,--relvt-product=other.relvt");
    shown.push(format!("linked with another contract:\n{}", sandbox.fails(&link)));
    insta::assert_snapshot!(shown.join("\n"));
}

/// It names no symbol of the library's, so that only its name or its needs can give it away.
const CALLER: &str = r#"
#include "shape.h"
extern "C" int measure(Shape *shape) { delete new int; return shape->area(); }
"#;

const INLINE_H: &str = "struct Square { virtual int area(); };\n";

#[test]
fn stock_clients_and_plugins_are_found() {
    let sandbox = product_example();
    sandbox.write("caller.cpp", CALLER);
    sandbox.ok("clang++-22 -fPIC -c app.cpp plugin.cpp caller.cpp; cp -r out good");
    let mut shown = Vec::new();

    sandbox.ok(&format!("{NATIVE} {}", APP.replace("out/app", "out/client")));
    let found = sandbox.fails(VERIFY);
    shown.push(format!("a client that only calls:\n{}{found}", stops(&sandbox, "tree/client")));

    sandbox.ok(&format!("rm out/client; {NATIVE} {PLUGIN}"));
    let refused = sandbox.run(RUN);
    assert_eq!((refused.status.code(), &*refused.stdout), (Some(1), "4\n"), "{refused:?}");
    assert_has(&refused.stderr, "undefined symbol: _ZT");
    shown.push(format!("a plugin that derives:\n{}", sandbox.fails(VERIFY)));

    sandbox.ok(&format!("cp good/* out; {NATIVE} -shared caller.o -o out/libcaller.so"));
    shown.push(format!("a plugin that only calls:\n{}", sandbox.fails(VERIFY)));
    assert_has(&sandbox.ok("relvt verify tree --trust='*/libcaller.so'"), "and they agree");
    insta::assert_snapshot!(shown.join("\n"));

    // A client with an inline constructor needs the standard table, which no module has.
    sandbox.write("shapes.cpp", format!("{INLINE_H}int Square::area() {{ return 4; }}"));
    sandbox.write("maker.cpp", format!("{INLINE_H}int main() {{ return (new Square)->area(); }}"));
    sandbox.ok(&format!(
        "relvt c++ -fPIC -c shapes.cpp; relvt c++ {LIBRARY}
         relvt product out/libshapes.so -o app.relvt; relvt c++ {LIBRARY} {CONTRACT}"
    ));
    let message = sandbox.fails(&format!("{NATIVE} maker.cpp -Lout -lshapes"));
    assert_has(&message, "undefined symbol: vtable for Square");
}
