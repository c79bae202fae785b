//! Advice gains what it says, and the report explains every relocation.

use crate::programs::{assert_last_row_is_the_sum, rows};
use relvt_abi::report::Advice;
use relvt_tests::Sandbox;

const SHAPE_H: &str = "struct Shape { virtual int sides(); virtual int corners(); };
struct Square : Shape { int sides() override; };
";

const LIBRARY: &str = r#"
#include "inside/shape.h"
int Shape::sides() { return 0; }
int Shape::corners() { return sides(); }
int Square::sides() { return 4; }
[[gnu::noinline]] Shape *make(int it) { return it ? new Shape : new Square; }
extern "C" [[gnu::visibility("default")]] int shape_corners(int it) { return make(it)->corners(); }
"#;

const CLIENT: &str = "int shape_corners(int); int main() { return shape_corners(0) - 4; }";
const LINK: &str = "relvt c++ -O2 -fPIC -shared shape.cpp -o libshape.so -Wl,--relvt-report=r.json";
const HIDDEN: &str = "-fvisibility=hidden";

fn library() -> Sandbox {
    Sandbox::with(&[("inside/shape.h", SHAPE_H), ("shape.cpp", LIBRARY), ("client.c", CLIENT)])
}

fn advice(sandbox: &Sandbox, start: &str) -> Advice {
    let all = sandbox.report("r.json").advice.unwrap();
    let found = all.iter().find(|it| it.change.starts_with(start));
    found.unwrap_or_else(|| panic!("no advice starts with '{start}': {all:#?}")).clone()
}

fn options(advice: &Advice) -> String {
    advice.options.iter().map(|it| format!(" -Xlinker '{it}'")).collect()
}

/// Outside the PLT.
fn relocations(sandbox: &Sandbox) -> i64 {
    let all = sandbox.report("r.json").relocations.unwrap();
    (all.total() - all.plt).cast_signed()
}

fn is_converted(sandbox: &Sandbox, class: &str) -> bool {
    sandbox.ok(&format!("relvt why r.json '{class}'")).contains("is converted")
}

#[test]
fn a_promise_gains_what_the_warning_and_the_report_both_say() {
    for lto in ["-flto=full", "-flto=thin"] {
        let sandbox = library();
        let warning = sandbox.warns(&format!("{LINK} {HIDDEN} {lto}"));
        let (promise, before) = (advice(&sandbox, "declare "), relocations(&sandbox));
        let figure = format!("up to {} relocations", promise.gain.relocations);
        assert!(warning.contains(&figure), "{warning}");
        sandbox.ok(&format!("{LINK} {HIDDEN} {lto} {}", options(&promise)));
        assert_eq!(before - relocations(&sandbox), promise.gain.relocations, "{lto}");
        sandbox.ok("clang-22 client.c ./libshape.so; ./a.out");
    }
}

#[test]
fn a_library_of_default_visibility_is_told_to_hide_its_classes() {
    let sandbox = library();
    sandbox.warns(LINK);
    let hide = advice(&sandbox, "compile with -fvisibility=hidden, and declare ");
    sandbox.ok(&format!("{LINK} {HIDDEN} {}", options(&hide)));
    assert!(is_converted(&sandbox, "Square"));
}

#[test]
fn what_the_link_hides_counts_as_hidden() {
    let sandbox = library();
    sandbox.write("exports.map", "{ global: shape_*; local: *; };");
    sandbox.write("all.map", "{ global: *; };");
    sandbox.write(
        "door.cpp",
        "extern \"C\" int shape_corners(int); int door() { return shape_corners(0); }",
    );
    sandbox.ok("relvt c++ -O2 -fPIC -c shape.cpp; llvm-ar-22 rc inner.a shape.o");
    for (inputs, converts) in [
        ("shape.o -Wl,--version-script=exports.map", true),
        ("shape.o -Wl,--version-script=all.map", false),
        ("door.cpp inner.a -Wl,--exclude-libs=inner.a", true),
        ("door.cpp inner.a -Wl,--exclude-libs=other.a", false),
    ] {
        sandbox.ok(&format!(
            "relvt c++ -fPIC -shared {inputs} -Wl,--relvt-report=r.json,--relvt-private='*'"
        ));
        assert_eq!(is_converted(&sandbox, "Square"), converts, "{inputs}");
    }
}

const TOOLKIT_H: &str = r#"struct [[gnu::visibility("default")]] Widget { virtual ~Widget(); };"#;

const VIEW: &str = r#"
#include "toolkit.h"
struct Observer { virtual int changed() { return 0; } };
struct Logger : Observer { int changed() override { return 1; } };
struct Counter : Observer { int changed() override { return 2; } };
struct View : Widget, Observer { int changed() override { return 3; } };
int main() {
  Observer *volatile all[] = {new Logger, new Counter, new View};
  return all[0]->changed() + all[1]->changed() - all[2]->changed();
}
"#;

#[test]
fn the_class_that_ties_a_hierarchy_to_a_toolkit_is_named() {
    let toolkit = "#include \"toolkit.h\"\nWidget::~Widget() {}";
    let sandbox =
        Sandbox::with(&[("toolkit.h", TOOLKIT_H), ("toolkit.cpp", toolkit), ("view.cpp", VIEW)]);
    sandbox.ok(&format!(
        "clang++-22 -fPIC -shared toolkit.cpp -o libtoolkit.so
         relvt c++ -O2 {HIDDEN} view.cpp ./libtoolkit.so -Wl,--relvt-report=r.json,--relvt-private='*.cpp'"
    ));
    let untie = advice(&sandbox, "give View a member that derives from Observer");
    assert!(untie.change.ends_with("Widget") && untie.gain.relocations > 0, "{untie:?}");
}

#[test]
fn evidence_names_a_class_by_its_whole_name() {
    let main = "struct Shape { virtual int sides() { return 1; } };
        int main() { Shape *volatile it = new Shape; return it->sides() - 1; }";
    for (outside, converts) in [
        ("struct Band { enum Shape {}; }; void set(Band::Shape) {}", true),
        ("namespace ui { struct Shape; void set(Shape *) {} }", true),
        ("struct Shape; namespace ui { void set(Shape *) {} }", false),
        ("struct Shape; template <class> struct Box {}; void set(Box<Shape>) {}", false),
    ] {
        let sandbox = Sandbox::with(&[("main.cpp", main), ("outside.cpp", outside)]);
        sandbox.ok(&format!(
            "clang++-22 -fPIC -shared outside.cpp -o outside.so
             relvt c++ -O2 {HIDDEN} main.cpp ./outside.so -Wl,--relvt-report=r.json,--relvt-private='*'"
        ));
        assert_eq!(is_converted(&sandbox, "Shape"), converts, "{outside}");
    }
}

#[test]
fn the_warning_is_fatal_if_asked_and_ends_once_headers_are_declared_public() {
    let sandbox = library();
    let strict = format!("{LINK} {HIDDEN} -Wl,--fatal-warnings");
    assert!(sandbox.fails(&strict).contains("--relvt-public=GLOB"));
    assert!(!sandbox.path("libshape.so").exists());
    sandbox.warns(&format!("{strict},--no-fatal-warnings"));
    sandbox.ok(&format!("{strict},--relvt-public='inside/*'"));
    assert!(!is_converted(&sandbox, "Square"));
    assert!(!sandbox.ok("relvt report r.json").contains("--relvt-private"));
}

#[test]
fn the_counts_add_up_to_the_relocations_of_the_file() {
    let sandbox = library();
    for flags in ["", "-flto=thin", "-s", "-fvisibility=hidden -Wl,--relvt-on-demand"] {
        sandbox.warns(&format!("{LINK} {flags}"));
        let counted = sandbox.report("r.json").relocations.unwrap();
        let listed = sandbox.ok("llvm-readelf-22 -r libshape.so").matches(" R_X86_64_").count();
        assert_eq!(counted.total(), listed as u64, "{flags}");
        // Two vtables of three pointers; a type_info of two, and one of three. On demand, only
        // the address of each type_info's own vtable is left.
        let expected = if flags.contains("on-demand") { (0, 2) } else { (6, 5) };
        assert_eq!((counted.tables, counted.type_info), expected, "{flags}");
    }
}

#[test]
fn a_directory_gets_a_report_for_each_output_and_their_sum() {
    let sandbox = library();
    sandbox.write(
        "box.cpp",
        "template <class T> struct Box { virtual T get() { return 0; } };
         int main() { Box<int> *volatile it = new Box<int>; return it->get(); }",
    );
    let link = "relvt c++ -O2 -Wl,--relvt-report=reports/";
    sandbox.warns(&format!(
        "mkdir a b; for it in a a b; do {link} box.cpp -o $it/test; done
         {link} -fPIC -shared shape.cpp -o libshape.so"
    ));
    let text = sandbox.ok("relvt report reports");
    let rows = rows(text.lines().skip(1));
    assert_eq!(
        rows.iter().map(|it| &*it.0).collect::<Vec<_>>(),
        ["libshape.so", "a/test", "b/test", "total"]
    );
    assert_last_row_is_the_sum(&rows);
    assert_eq!(sandbox.ok("relvt why reports Box").matches("Box<int> is converted").count(), 2);
    assert!(sandbox.fails("relvt report a").contains("a has no reports"));
}
