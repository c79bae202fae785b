//! What Clang compiles, and compiles quickly, it does with relvt too.

use itertools::Itertools;
use relvt_tests::Sandbox;

/// The limit is far above the time of any walk that is linear, and far below one that doubles.
#[track_caller]
fn assert_compiles(source: &str) {
    let sandbox = Sandbox::with(&[("main.cpp", source)]);
    sandbox.ok("timeout 60 relvt c++ -std=c++23 -O1 -fbracket-depth=1000 main.cpp && ./a.out");
}

#[test]
fn nested_braces() {
    let braces = format!("{}{{0}}{}", "{argc, ".repeat(60), "}".repeat(60));
    assert_compiles(&format!(
        "template <int N> struct Chain {{ int first; Chain<N - 1> rest; }};
         template <> struct Chain<0> {{ int first; }};
         int main(int argc, char **) {{ Chain<60> chain = {braces}; return chain.first - 1; }}"
    ));
}

#[test]
fn expressions_that_share_their_operands() {
    let nested = (0..60).fold("argc".to_owned(), |inner, _| format!("({inner} ?: 2)"));
    assert_compiles(&format!("int main(int argc, char **) {{ return {nested} - 1; }}"));
}

#[test]
fn a_type_whose_name_doubles_at_each_level() {
    let aliases = (1..40).map(|it| format!("using T{it} = Two<T{0}, T{0}>;", it - 1)).join("\n");
    assert_compiles(&format!(
        "template <class, class> struct Two {{}}; using T0 = int; {aliases}
         struct Source {{ virtual operator T39() {{ return {{}}; }} }};
         T39 convert(Source &source) {{ return source; }}
         int main() {{ Source source; convert(source); }}"
    ));
}

#[test]
fn a_class_that_clang_cannot_mangle() {
    assert_compiles(
        "struct Header { char kind, size; };
         template <class T> consteval auto place() -> decltype(__builtin_offsetof(T, size)) {
           struct Asker { consteval virtual int ask() const { return 1; } };
           return Asker{}.ask();
         }
         int main() { return place<Header>() - 1; }",
    );
}

#[test]
fn the_two_steps_of_save_temps_convert() {
    let sandbox = crate::programs::shapes();
    sandbox.ok("relvt c++ -O2 -save-temps main.cpp measure.cpp -o shapes");
    crate::programs::assert_runs_converted(&sandbox, "shapes");
}

/// To Clang the class is internal, so each file has a name of its own for it.
#[test]
fn a_local_class_that_a_module_returns_stays_standard() {
    let module = "export module m;
        export auto make() {
          struct Local { virtual int first() { return 1; } virtual int second() { return 2; } };
          return new Local;
        }";
    let main = "import m;\nint main() { return make()->second() - 2; }";
    let sandbox = Sandbox::with(&[("m.cppm", module), ("main.cpp", main)]);
    sandbox.ok("relvt c++ -std=c++20 -O2 -c m.cppm -fmodule-output=m.pcm");
    for compiler in ["relvt c++", "clang++-22"] {
        sandbox.ok(&format!("{compiler} -std=c++20 -O2 -fmodule-file=m=m.pcm -c main.cpp"));
        sandbox.warns("relvt c++ main.o m.o && ./a.out");
    }
}
