//! Other tools of the trade, on a program that uses every kind of read.

use relvt_tests::{Sandbox, show};

const PROGRAM: &str = r#"#include <cstdio>
#include <typeinfo>
struct Shape { virtual ~Shape() {} virtual int area() { return 1; } virtual int unused() { return 0; } };
template <int N> struct Sized : virtual Shape { int area() override { return N; } };
struct Cube : Sized<2> { int area() override { throw 24; } };
namespace { struct Local : Shape { int area() override { return 5; } }; }
int (Shape::*volatile member)() = &Shape::area;
[[gnu::noinline]] int sum(Shape *shape) {
  int total = 0;
  for (int turn = 0; turn < 2000; ++turn) total += shape->area();
  return total;
}
int main() {
  Shape *volatile shapes[] = {new Cube, new Shape, new Sized<3>, new Sized<4>, new Local};
  for (Shape *shape : shapes) {
    try { printf("%d ", sum(shape) + (shape->*member)()); } catch (int thrown) { printf("%d ", thrown); }
    printf("%d %c\n", dynamic_cast<Sized<2> *>(shape) != nullptr, *typeid(*shape).name());
    delete shape;
  }
}
"#;
const OUTPUT: &str = "24 1 4\n2001 0 5\n6003 0 5\n8004 0 5\n10005 0 N\n";

#[track_caller]
fn converted(flags: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("main.cpp", PROGRAM)]);
    assert_eq!(
        sandbox.ok(&format!(
            "relvt c++ -O2 {flags} main.cpp -Wl,--relvt-report=report.json; setarch -R ./a.out"
        )),
        OUTPUT,
        "{flags}"
    );
    assert!(show::verdicts(&sandbox, "report.json").starts_with("converted: Shape"), "{flags}");
    sandbox
}

#[test]
fn sanitizers() {
    for sanitizer in ["address", "undefined", "thread"] {
        for lto in ["full", "thin"] {
            converted(&format!("-g -fsanitize={sanitizer} -flto={lto}"));
        }
    }
}

#[test]
fn coverage() {
    let sandbox = converted("-fprofile-instr-generate -fcoverage-mapping");
    let lines = sandbox.ok("llvm-profdata-22 merge default.profraw -o data; llvm-cov-22 show a.out -instr-profile=data");
    assert!(lines.lines().any(|it| it.contains("2.00k|namespace")), "{lines}");
    assert!(converted("--coverage").ok("ls").contains(".gcda"));
}

#[test]
fn a_profile_still_promotes_indirect_calls() {
    for lto in ["full", "thin"] {
        let sandbox = converted(&format!("-fprofile-generate=profiles -flto={lto}"));
        sandbox.ok("llvm-profdata-22 merge profiles -o data");
        let lenient = "-mllvm -icp-remaining-percent-threshold=20 -Wl,-mllvm,-icp-remaining-percent-threshold=20";
        let remarks = sandbox.warns(&format!(
            "relvt c++ -O2 -flto={lto} -fprofile-use=data {lenient} -Rpass=pgo-icall-prom main.cpp"
        ));
        assert!(
            remarks.contains("Promote indirect call to _ZN5SizedILi3EE4areaEv")
                || remarks.contains("Promote indirect call to _ZTv"),
            "{remarks}"
        );
        assert_eq!(sandbox.ok("./a.out"), OUTPUT);
    }
}

#[test]
fn folding_collecting_and_stripping() {
    for lto in ["full", "thin"] {
        let sandbox =
            converted(&format!("-flto={lto} -ffunction-sections -Wl,--icf=all,--gc-sections"));
        for strip in ["strip", "llvm-strip-22"] {
            assert_eq!(sandbox.ok(&format!("{strip} a.out -o stripped; ./stripped")), OUTPUT);
        }
    }
}

#[test]
fn valgrind() {
    assert_eq!(converted("-gdwarf-4").ok("valgrind -q --error-exitcode=1 ./a.out"), OUTPUT);
}

#[test]
fn bolt() {
    let bolt = "llvm-bolt-22 a.out -o bolted --lite=0 --reorder-blocks=reverse >log 2>&1; ./bolted";
    let sandbox = converted("");
    assert_eq!(sandbox.ok(bolt), OUTPUT);
    let messages = sandbox.warns("relvt c++ -O2 main.cpp -Wl,--emit-relocs");
    assert!(messages.contains(relvt_abi::warnings::FOR_BOLT), "{messages}");
    assert_eq!(sandbox.ok(bolt), OUTPUT);
}

#[test]
fn modules() {
    let interface = "export module shapes;
        export struct Shape { virtual int area(); virtual int unused() { return 0; } };
        int Shape::area() { return 1; }
        export int measure(Shape *shape) { return shape->area(); }";
    let main = "import shapes;
        struct Square : Shape { int area() override { return 4; } };
        int main() { Shape *volatile shapes[] = {new Shape, new Square}; return measure(shapes[0]) + measure(shapes[1]) - 5; }";
    let sandbox = Sandbox::with(&[("shapes.cppm", interface), ("main.cpp", main)]);
    let cxx = "relvt c++ -O2 -std=c++20 -fprebuilt-module-path=.";
    let in_one_step = format!("{cxx} -c -fmodule-output=shapes.pcm shapes.cppm");
    let in_two = format!("{cxx} --precompile shapes.cppm; {cxx} -c shapes.pcm");
    for compile in [in_one_step, in_two] {
        sandbox.ok(&format!(
            "{compile}; {cxx} main.cpp shapes.o -Wl,--relvt-report=report.json; ./a.out"
        ));
        assert_eq!(show::verdicts(&sandbox, "report.json"), "converted: Shape@shapes, Square\n");
    }
}
