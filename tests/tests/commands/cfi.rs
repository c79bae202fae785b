//! Under control-flow integrity classes convert, and each vptr passes or traps as in the stock build.

use crate::programs::{assert_runs_converted, assert_runs_standard, section, shapes};
use relvt_abi::symbols::TABLES_SECTION;
use relvt_abi::verdict::Reason;
use relvt_abi::warnings::THIN_CFI;
use relvt_tests::Sandbox;

const CFI: &str = "-fvisibility=hidden -fno-sanitize-ignorelist -fsanitize=cfi-vcall";

/// Calls each object through each class in a child process, and prints which calls trap. `Twin` and
/// `Other` would share their tables. The `Leaf`s make a set of more than one word.
const EACH_PAIR: &str = r#"
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
struct Base { virtual int f() { return 1; } };
struct Twin : Base { virtual int g() { return 2; } };
struct Other : Base { virtual int h() { return 2; } };
struct Side { virtual int s() { return 3; } };
struct Both : Twin, Side { int s() override { return 4; } };
struct Shared : virtual Side { virtual int v() { return 5; } };
namespace { struct Local : Side { virtual int l() { return 6; } }; }
struct Kept { virtual int k() { return 7; } };
template <int N> struct Leaf : Twin { int f() override { return N; } };
template <int N> Base *leaf(int n) { return n == N ? new Leaf<N> : leaf<N - 1>(n); }
template <> Base *leaf<0>(int) { return new Base; }

void *volatile hidden;
template <class T> [[gnu::noinline]] T *as(void *object) { hidden = object; return (T *)hidden; }
#define TRY(T, call) if (!fork()) _exit(as<T>(object)->call()); wait(&status); \
  WIFEXITED(status) ? printf(" %d", WEXITSTATUS(status)) : printf(" signal%d", WTERMSIG(status));

int main(int count, char **) {
  rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  char *forged[] = {*as<char *>(new Twin) + 1, nullptr};
  void *objects[] = {new Base, new Twin, new Other, new Both, (Side *)new Both, new Shared,
                     new Local, new Kept, leaf<70>(count), leaf<70>(69 + count), forged, forged + 1};
  for (void *object : objects) {
    int status;
    TRY(Base, f) TRY(Twin, g) TRY(Other, h) TRY(Side, s) TRY(Shared, v) TRY(Local, l) TRY(Kept, k)
    puts("");
  }
}
"#;

#[test]
fn a_wrong_type_traps_as_in_the_stock_build() {
    let sandbox = Sandbox::with(&[("main.cpp", EACH_PAIR)]);
    sandbox.ok(&format!("clang++-22 -flto -fuse-ld=lld-22 -O2 {CFI} main.cpp -o stock"));
    let expected = sandbox.ok("./stock");
    assert!(expected.starts_with(" 1 signal4 signal4") && expected.contains(" 70 2 signal4"));
    for flags in ["-O2", "-O0 -g", "-O2 -Wl,--relvt-on-demand"] {
        sandbox.ok(&format!(
            "relvt c++ {flags} {CFI} main.cpp -o main -Wl,--relvt-keep=Kept,--relvt-report=r.json"
        ));
        assert_eq!(sandbox.ok("./main"), expected, "{flags}");
        let hierarchies = sandbox.report("r.json").hierarchies;
        let kept = hierarchies.iter().filter(|it| it.reason.is_some());
        assert_eq!((hierarchies.len(), kept.count()), (2, 1), "{flags}");
    }
}

#[test]
fn the_whole_group_of_checks_converts() {
    let sandbox = shapes();
    sandbox.ok(&format!("relvt c++ -O2 {CFI} -fsanitize=cfi main.cpp measure.cpp -o shapes"));
    assert_runs_converted(&sandbox, "shapes");
}

#[test]
fn a_checked_object_links_without_relvt() {
    let sandbox = shapes();
    sandbox.ok(&format!(
        "relvt c++ -O2 {CFI} -c main.cpp measure.cpp
         clang++-22 -flto -fuse-ld=lld-22 main.o measure.o -o shapes"
    ));
    assert_runs_standard(&sandbox, "shapes");
}

#[test]
fn the_diagnostic_of_a_bad_cast_does_not_read_a_converted_table() {
    let source =
        "struct A { virtual int f() { return 0; } }; struct B : A { int f() { return 1; } };
        int main() { A *volatile a = new A; return static_cast<B *>(a) == nullptr; }";
    let sandbox = Sandbox::with(&[("main.cpp", source)]);
    let flags = "-fsanitize=cfi-derived-cast -fno-sanitize-trap=cfi -fsanitize-recover=cfi";
    sandbox.ok(&format!("relvt c++ -O1 {CFI} {flags} main.cpp -o main"));
    let said = sandbox.warns("./main");
    assert!(said.contains("check for type 'B' failed during base-to-derived cast"), "{said}");
    assert!(section(&sandbox.read("main"), TABLES_SECTION).is_some());
}

#[test]
fn a_class_whose_calls_are_not_checked_stays_standard() {
    let sandbox = shapes();
    sandbox.write("list", "type:Shape\n");
    for flags in ["-fvisibility=default", "-fsanitize-ignorelist=list"] {
        sandbox.ok(&format!(
            "relvt c++ -O2 {CFI} {flags} main.cpp measure.cpp -o shapes -Wl,--relvt-report=r.json"
        ));
        assert_runs_standard(&sandbox, "shapes");
        assert_eq!(sandbox.report("r.json").hierarchies[0].reason, Some(Reason::LtoPublic));
    }
}

#[test]
fn a_class_that_adds_nothing_to_its_base_is_checked_as_that_base() {
    let source = "#include <exception>
        struct Base { virtual ~Base() {} }; struct Same : Base {};
        struct Error : std::exception {};
        int main() {
          void *volatile base = new Base, *volatile error = new std::exception;
          delete static_cast<Same *>(base);
          delete static_cast<Error *>(error);
        }";
    let sandbox = Sandbox::with(&[("main.cpp", source)]);
    sandbox.ok(&format!("relvt c++ -O2 {CFI} main.cpp -o main; ./main"));
    assert!(section(&sandbox.read("main"), TABLES_SECTION).is_some());
    for strict in ["-fwhole-program-vtables", "-fsanitize=cfi-cast-strict"] {
        sandbox.ok(&format!("relvt c++ -O2 {CFI} {strict} main.cpp -o main"));
        assert_eq!(sandbox.run("ulimit -c 0; ./main || echo $?").stdout, "132\n");
    }
}

#[test]
fn a_checked_member_pointer_keeps_only_the_classes_of_its_type() {
    let sandbox = Sandbox::with(&[
        ("call.cpp", "struct A; int call(A *a, int (A::*member)()) { return (a->*member)(); }"),
        (
            "main.cpp",
            "struct A { virtual int f() { return 1; } virtual int g() { return 7; } };
             struct B { virtual int h() { return 7; } };
             int call(A *, int (A::*)());
             int main() { B *volatile b = new B; return call(new A, &A::g) - b->h(); }",
        ),
    ]);
    sandbox.ok(&format!(
        "relvt c++ -O2 {CFI} -fsanitize=cfi call.cpp main.cpp -Wl,--relvt-report=r.json; ./a.out"
    ));
    let reasons: Vec<_> = sandbox.report("r.json").hierarchies.iter().map(|it| it.reason).collect();
    assert_eq!(reasons, [Some(Reason::UnknownRead), None]);
}

#[test]
fn a_wrong_member_pointer_of_an_internal_class_traps() {
    let source = "namespace {
          struct A { virtual int f() { return 1; } virtual long g() { return 2; } };
          struct B : A { int f() override { return 4; } long g() override { return 5; } };
        }
        int main(int count, char **) {
          A *volatile a = new A, *volatile b = new B;
          int (A::*volatile right)() = &A::f;
          int (A::*volatile wrong)() = reinterpret_cast<int (A::*)()>(&A::g);
          return count == 1 ? (b->*right)() : (a->*wrong)();
        }";
    let sandbox = Sandbox::with(&[("main.cpp", source)]);
    sandbox.ok(&format!("relvt c++ -O2 {CFI} -fsanitize=cfi main.cpp"));
    let statuses = sandbox.run("ulimit -c 0; ./a.out || echo $?; ./a.out wrong || echo $?");
    assert_eq!(statuses.stdout, "4\n132\n");
}

#[test]
fn a_call_in_a_function_that_is_not_checked_is_still_marked() {
    let sandbox = shapes();
    for entry in ["fun:measure", "[cfi-vcall]\nsrc:*measure.cpp"] {
        sandbox.write("list", format!("{entry}\n"));
        sandbox.ok(&format!(
            "relvt c++ -O2 {CFI} -fsanitize-ignorelist=list main.cpp measure.cpp -o shapes"
        ));
        assert_runs_converted(&sandbox, "shapes");
    }
}

#[test]
fn a_client_of_resilient_classes_is_refused() {
    let sandbox = Sandbox::with(&[
        ("shape.h", "struct [[gnu::visibility(\"default\")]] Shape { virtual int area(); };"),
        ("library.cpp", "#include \"shape.h\"\nint Shape::area() { return 0; }"),
        ("main.cpp", "#include \"shape.h\"\nint main() { return (new Shape)->area(); }"),
    ]);
    sandbox.ok("relvt c++ -fPIC -shared library.cpp -Wl,--relvt-resilient=Shape -o libshape.so");
    for check in ["cfi-vcall", "cfi-derived-cast"] {
        let said = sandbox.fails(&format!(
            "relvt c++ {CFI} -fno-sanitize=cfi -fsanitize={check} main.cpp ./libshape.so"
        ));
        assert!(said.contains("main.cpp was compiled with -fsanitize=cfi"), "{said}");
    }
}

#[test]
fn a_thin_link_with_no_vtable_has_the_true_cause_too() {
    let said = shapes().warns(&format!("relvt c++ {CFI} -flto=thin -fPIC -shared measure.cpp"));
    assert_eq!(said, format!("relvt: warning: {THIN_CFI}\n"));
}

#[test]
fn what_stays_standard_has_its_true_cause() {
    let sandbox = shapes();
    for (flags, cause) in [
        ("-flto=thin", THIN_CFI),
        ("-Wl,--relvt-audit", "in a link with --relvt-audit"),
        ("-fsanitize-cfi-cross-dso", "with -fsanitize-cfi-cross-dso,"),
    ] {
        let said =
            sandbox.warns(&format!("relvt c++ -O2 {CFI} {flags} main.cpp measure.cpp -o shapes"));
        assert!(said.contains(cause) && said.matches("relvt:").count() == 1, "{said}");
        assert_runs_standard(&sandbox, "shapes");
    }
}
