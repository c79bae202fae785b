//! What `relvt product` decides, what a module may change under its contract, and the file itself.

use super::{
    APP, AREAS, CONTRACT, LIBRARY, NATIVE, RUN, assert_has, link_example, linked_example,
    product_example, text,
};
use itertools::Itertools;
use relvt_abi::regime::Regime;
use relvt_tests::Sandbox;

/// Users commit contracts. Never regenerate it.
const VERSION_1: &str = include_str!("../../../fixtures/contract-1.relvt");

/// The regime of each hierarchy in a report, by the name of its first class.
fn regimes(sandbox: &Sandbox, report: &str) -> String {
    let hierarchies = sandbox.report(report).hierarchies.into_iter();
    hierarchies.map(|it| format!("{}: {:?}", it.name, it.regime.unwrap())).sorted().join(", ")
}

const COMMON: &str = "
namespace {
struct Counter { virtual int step() { return 1; } };
struct Double : Counter { int step() override { return 2; } };
}
void *makeCounter(bool twice) { return twice ? new Double : new Counter; }
int step(void *counter) { return static_cast<Counter *>(counter)->step(); }
";

const PARTS_H: &str = r#"
void *makeCounter(bool twice);
int step(void *counter);
[[gnu::visibility("default")]] void *theirs();
[[gnu::visibility("default")]] int stepThere(void *counter);
"#;

const ENGINE_H: &str = "
struct Engine { virtual int power() { return 10; } };
struct Turbo : Engine { int power() override { return 20; } };
";

const PARTS: &str = r#"
#include "engine.h"
#include "parts.h"
Engine *volatile engines[] = {new Engine, new Turbo};
void *theirs() { return makeCounter(true); }
int stepThere(void *counter) { return step(counter) + engines[0]->power() + engines[1]->power(); }
"#;

const USER: &str = r#"
#include "parts.h"
extern "C" int printf(const char *, ...);
int main() { printf("%d %d\n", step(theirs()), stepThere(makeCounter(false))); }
"#;

#[test]
fn a_static_library_in_two_modules_is_shared_and_a_hidden_hierarchy_is_private() {
    let sandbox = Sandbox::with(&[
        ("common.cpp", COMMON),
        ("parts.h", PARTS_H),
        ("engine.h", ENGINE_H),
        ("parts.cpp", PARTS),
        ("user.cpp", USER),
        ("app.relvt", ""),
    ]);
    let build = |compiler: &str| {
        format!(
            "{compiler} -O1 -fPIC -fvisibility=hidden -c common.cpp parts.cpp user.cpp
             rm -f libcommon.a; llvm-ar-22 rc libcommon.a common.o"
        )
    };
    let run = |linker: &str| {
        sandbox.ok(&format!("{linker} user.o libcommon.a -o user ./libparts.so; ./user",))
    };
    let library = "-shared parts.o libcommon.a -o libparts.so";
    sandbox.ok(&format!("{}; {NATIVE} {library}", build("clang++-22")));
    let stock = run(NATIVE);
    assert_eq!(stock, "2 31\n");

    sandbox.ok(&build("relvt c++"));
    let linker = format!("relvt c++ {CONTRACT}");
    for engine in [Regime::Standard, Regime::Private] {
        let said = sandbox.warns(&format!("{linker} {library} -Wl,--relvt-report=parts.json"));
        assert_eq!(said.is_empty(), engine == Regime::Private, "{said}");
        assert_eq!(run(&linker), stock);
        assert_has(&regimes(&sandbox, "parts.json"), &format!("Engine: {engine:?}"));
        sandbox.ok("relvt product user libparts.so -o app.relvt");
    }
    assert_has(&regimes(&sandbox, "parts.json"), "Counter: Shared");

    sandbox.write("user.cpp", format!("{USER}{ENGINE_H}Engine *volatile mine = new Turbo;"));
    assert_has(
        &sandbox.fails(&format!("{linker} user.cpp libcommon.a ./libparts.so -o user")),
        "no longer fits: class 'Engine' is private to libparts.so, and user uses it",
    );
}

const NEXT_LIBRARY: &str = r#"
#include "shape.h"
Shape::~Shape() = default;
struct Scaled { virtual int scale() const { return 10; } };
struct Square : Shape { int area() const override { return 4; } };
struct Cube : Scaled, Square { int area() const override { return scale() * Square::area(); } };
Shape *makeSquare(int) {
  Shape *volatile cube = new Cube;
  return dynamic_cast<Scaled *>(cube)->scale() == 10 && cube->area() == 40 ? cube : nullptr;
}
"#;

const NEXT_APP: &str = r#"
#include "shape.h"
#include <typeinfo>
extern "C" int printf(const char *, ...);
struct Dot : Shape { int area() const override { return 1; } };
int main() {
  int (Shape::*volatile area)() const = &Shape::area;
  Shape *volatile shapes[] = {makeSquare(2), new Dot};
  for (Shape *it : shapes)
    printf("%s %d %d\n", typeid(*it).name(), (it->*area)(), !!dynamic_cast<Dot *>(it));
}
"#;

#[test]
fn each_module_can_be_rebuilt_alone() {
    let sandbox = product_example();
    assert_eq!(sandbox.ok(RUN), AREAS);
    sandbox.write("shapes.cpp", NEXT_LIBRARY);
    sandbox.ok(&format!(
        "relvt c++ -O1 -fPIC -flto=thin -c shapes.cpp; relvt c++ {LIBRARY} {CONTRACT}"
    ));
    assert_eq!(sandbox.ok(RUN), "40\n6\n");

    sandbox.write("app.cpp", NEXT_APP);
    sandbox.ok(&format!("relvt c++ -O1 -c app.cpp; relvt c++ {APP} {CONTRACT}"));
    assert_eq!(sandbox.ok("out/app"), sandbox.ok(&format!("{NATIVE} app.cpp shapes.cpp; ./a.out")));
    assert_has(&sandbox.ok("relvt verify out"), "ok: 3 modules follow a contract, and they agree");
}

/// C++ that has no sign of the example's classes.
pub const UNRELATED: &str = "int *unrelated() { return new int; }\n";

#[test]
fn outside_code_and_options_decide_what_stays_standard() {
    let sandbox = linked_example();
    sandbox.write("other.cpp", UNRELATED);
    sandbox.ok(&format!(
        "{NATIVE} -shared -fPIC other.cpp -o libother.so
         {NATIVE} -shared -fPIC plugin.cpp -o libstock.so; llvm-strip-22 libstock.so"
    ));
    let runs = [
        "--keep=Triangle",
        "libother.so",
        "libother.so --trust='*/libother.so'",
        "libstock.so --trust='*/libstock.so'",
        "--keep=Circle --trust='*/libnone.so'",
    ];
    let shown = runs.map(|arguments| {
        let line = format!("relvt product out {arguments} -o app.relvt");
        let said = sandbox.ok(&format!("{line} 2>&1; relvt why app.relvt Square"));
        format!("$ {line}; relvt why app.relvt Square\n{said}")
    });
    insta::assert_snapshot!(shown.join("\n"));

    // The stock plugin runs, because the contract has kept its classes standard.
    sandbox.ok("relvt product out libstock.so -o app.relvt");
    link_example(&sandbox, CONTRACT);
    assert_eq!(sandbox.ok("out/app ./libstock.so"), AREAS);
    sandbox.ok("relvt verify out libstock.so");

    sandbox.ok("llvm-strip-22 out/*");
    assert_has(
        &sandbox.fails("relvt product out -o app.relvt"),
        "none of these files has a summary",
    );
}

#[test]
fn a_contract_of_version_1_opens_however_an_editor_saved_it() {
    let sandbox = linked_example();
    sandbox.write("app.relvt", VERSION_1);
    link_example(&sandbox, CONTRACT);
    assert_eq!(sandbox.ok(RUN), AREAS);
    assert_has(&sandbox.ok("relvt verify out"), "ok: 3 modules follow a contract");
    let why = "for it in Square Engine Failure; do relvt why app.relvt $it; done";
    let explained = sandbox.ok(why);
    insta::assert_snapshot!(explained);

    let (library, crlf) = (sandbox.read("out/libshapes.so"), VERSION_1.replace('\n', "\r\n"));
    let marked = format!("\u{feff}{crlf}");
    let wide = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [crlf.into_bytes(), marked.into_bytes(), wide] {
        sandbox.write("app.relvt", saved);
        sandbox.ok(&format!("relvt c++ {LIBRARY} {CONTRACT}"));
        assert!(sandbox.read("out/libshapes.so") == library);
        assert_eq!(sandbox.ok(why), explained);
    }

    // Rewriting a contract that is right would link every module again.
    sandbox.ok("relvt product out -o app.relvt");
    let saved = format!("\u{feff}{}", text(&sandbox, "app.relvt").replace('\n', "\r\n"));
    sandbox.write("app.relvt", &saved);
    assert_has(&sandbox.ok("relvt product out -o app.relvt"), "has not changed");
    assert_eq!(text(&sandbox, "app.relvt"), saved);
    assert_has(&sandbox.fails("relvt product out -o shape.h"), "shape.h is not a contract");
}

#[test]
fn a_damaged_or_newer_contract_fails_the_link() {
    let sandbox = super::example();
    sandbox.ok("mkdir out; relvt c++ -fPIC -c shapes.cpp");
    let link = format!("relvt c++ {LIBRARY} {CONTRACT}");
    let mut shown = vec![format!("missing:\n{}", sandbox.fails(&link))];
    let shared = "[[hierarchy]]\nlayout = \"shared\"\nroots = [\"5Shape\"]\nclasses = []\n";
    for (label, contract) in [
        ("newer", VERSION_1.replace("version = 1", "version = 2\nnovelty = true")),
        ("truncated", VERSION_1.split_once("5Shape").unwrap().0.to_owned()),
        ("in conflict", VERSION_1.replace("modules =", "<<<<<<< HEAD\nmodules =")),
        ("merged", format!("{VERSION_1}{shared}")),
        ("misspelt", VERSION_1.replace("\"shared\"", "\"shraed\"")),
        ("ownerless", VERSION_1.replace("module = \"libengine.so\"\n", "")),
        ("binary", "version = 1\n\0".to_owned()),
    ] {
        sandbox.write("app.relvt", contract);
        // The rest of a syntax error is the TOML parser's excerpt.
        let message = sandbox.fails(&link);
        let own = message.lines().filter(|it| it.starts_with("relvt") || it.starts_with(">>>"));
        shown.push(format!("{label}:\n{}\n", { own }.join("\n")));
        assert!(!sandbox.path("out/libshapes.so").exists(), "{label}");
        assert_has(&sandbox.fails("relvt why app.relvt Shape"), "app.relvt");
    }
    insta::assert_snapshot!(shown.join("\n"));
}

#[test]
fn a_syntax_error_is_reported_once() {
    let sandbox = Sandbox::with(&[("app.relvt", "version = 1\nmodules = [\n"), ("main.cpp", "")]);
    let message = sandbox.fails(&format!("relvt c++ -shared main.cpp {CONTRACT}"));
    assert_eq!(message.matches("TOML parse error").count(), 1, "{message}");
}

/// A product whose executable has the key function of `Host`, and whose library makes a `made`.
fn with_class_in_the_executable(made: &str) -> Sandbox {
    let header = "struct Host { virtual int id(); };\nint viaLibrary();\n";
    let library = format!(
        "{header}struct Guest : Host {{}};
         int viaLibrary() {{ Host *volatile it = new {made}; return it->id(); }}"
    );
    let app = format!(
        "{header}int Host::id() {{ return 7; }}\nint main() {{ return viaLibrary() - 7; }}"
    );
    let sandbox = Sandbox::with(&[("lib.cpp", &library), ("app.cpp", &app), ("app.relvt", "")]);
    let link = format!(
        "relvt c++ -shared lib.o -o out/lib.so {CONTRACT}; relvt c++ app.o out/lib.so -o out/app {CONTRACT}"
    );
    sandbox.ok(&format!(
        "mkdir out; relvt c++ -O2 -fPIC -c lib.cpp app.cpp
         {link}; relvt product out -o app.relvt; {link}; out/app"
    ));
    assert_has(&sandbox.ok("relvt why app.relvt Host"), "is shared");
    sandbox
}

#[test]
fn a_library_can_import_a_table_from_the_executable() {
    let sandbox = with_class_in_the_executable("Host");
    assert_has(&sandbox.ok("relvt verify out"), "and they agree");
}

#[test]
fn a_base_in_the_executable_stays_shared_when_the_contract_is_written_again() {
    let sandbox = with_class_in_the_executable("Guest");
    assert_has(&sandbox.ok("relvt product out -o app.relvt"), "has not changed");
}

/// As a system has `libpng.so` for `libpng16.so.16`.
#[test]
fn trust_in_a_library_holds_for_a_link_that_has_it_by_another_name() {
    let sandbox = linked_example();
    sandbox.write("other.cpp", UNRELATED);
    let app = format!("relvt c++ {APP} -L. -lother -Wl,-rpath,$PWD");
    sandbox.ok(&format!(
        "{NATIVE} -shared -fPIC other.cpp -o libother2.so.7 -Wl,-soname,libother2.so.7
         ln -s libother2.so.7 libother.so; {app} 2>/dev/null
         relvt product out -o app.relvt --trust libother2.so.7"
    ));
    link_example(&sandbox, CONTRACT);
    assert_eq!(sandbox.ok(&format!("{app} {CONTRACT}; {RUN}")), AREAS);
    assert_has(&sandbox.ok("relvt why app.relvt Square"), "shared");
}

#[test]
fn a_new_cast_from_a_shared_class_needs_a_new_contract() {
    let sandbox = product_example();
    let late = "#include \"shape.h\"
        struct Other { virtual int first() = 0; };
        int call(Shape *it) { return reinterpret_cast<Other *>(it)->first(); }";
    sandbox.write("late.cpp", late);
    let told = sandbox
        .fails(&format!("relvt c++ -fPIC -shared late.cpp -Lout -lshapes -o late.so {CONTRACT}"));
    assert_has(&told, "'Shape' is shared and 'Other' is not, and late.cpp:3 casts between them");
}
