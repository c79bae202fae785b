//! Small products of a library and a program, each at one corner of symbol resolution or of the
//! language. Each must print what its stock build prints, under full and thin LTO.

use super::{CONTRACT, NATIVE, assert_has};
use relvt_tests::Sandbox;

const PRELUDE: &str = r#"
#include <typeinfo>
#define API __attribute__((visibility("default")))
extern "C" int printf(const char *, ...);
template <class T> T hide(T value) { volatile T copy = value; return copy; }
"#;

#[derive(Default)]
struct Corner<'a> {
    header: &'a str,
    library: &'a str,
    /// A second file of the library. It has the other kind of LTO.
    second: Option<&'a str>,
    /// The member of an archive that the program links after the library. The library has it too.
    common: Option<&'a str>,
    program: &'a str,
    flags: &'a str,
    /// A class, and what `relvt why` must say of it.
    expected: (&'a str, &'a str),
}

impl Corner<'_> {
    /// Leaves the ThinLTO build in `relvt`.
    fn check(&self) -> Sandbox {
        let sandbox = Sandbox::with(&[
            ("all.h", &format!("{PRELUDE}{}", self.header)),
            ("library.cpp", self.library),
            ("second.cpp", self.second.unwrap_or_default()),
            ("common.cpp", self.common.unwrap_or_default()),
            ("program.cpp", self.program),
        ]);
        let flags = self.flags;
        let compile = |compiler: &str, [own, other]: [&str; 2]| {
            let start =
                format!("{compiler} -O2 -fPIC {flags} -Qunused-arguments -include ../all.h -c");
            format!(
                "{start} {own} ../library.cpp ../common.cpp ../program.cpp
                 {start} {} ../second.cpp; llvm-ar-22 rc libcommon.a common.o",
                if self.second.is_some() { other } else { own }
            )
        };
        let link = |linker: &str| {
            format!(
                "{linker} {flags} -shared library.o second.o common.o -o library.so
                 {linker} {flags} program.o ./library.so libcommon.a -o program"
            )
        };
        let stock = [compile(NATIVE, ["", ""]), link(NATIVE)].join("\n");
        let stock = sandbox.ok(&format!("mkdir stock; cd stock; {stock}; ./program"));
        assert!(!stock.is_empty());

        for modes in [["-flto=full", "-flto=thin"], ["-flto=thin", "-flto=full"]] {
            let (compile, link) =
                (compile("relvt c++", modes), link(&format!("relvt c++ {CONTRACT}")));
            sandbox.warns(&format!(
                "rm -rf relvt; mkdir relvt; cd relvt; touch app.relvt; {compile}
                 {link}; relvt product . -o app.relvt; {link}; relvt verify ."
            ));
            assert_eq!(sandbox.ok("cd relvt; ./program"), stock, "{modes:?}");
            let (class, said) = self.expected;
            assert_has(&sandbox.ok(&format!("relvt why relvt/app.relvt {class}")), said);
        }
        sandbox
    }
}

#[test]
fn full_and_thin_code_use_each_other_s_tables() {
    Corner {
        header: "struct A { virtual int a(); }; struct B { virtual int b(); };
                 struct Both : A, B { int a() override; int b() override; };
                 B *made(); B *global();",
        library: "int A::a() { return 1; } int B::b() { return 2; }
                  int Both::a() { return 3; } int Both::b() { return 4; }",
        second: Some("Both one; B *global() { return hide(&one); } B *made() { return new Both; }"),
        program: r#"int main() { printf("%d %d\n", made()->b(), global()->b()); }"#,
        expected: ("Both", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_private_constant_with_two_vptrs_lies_beside_shared_tables() {
    Corner {
        header: "struct API Shape { virtual int sides(); }; API int sum();",
        library: "int Shape::sides() { return 1; }
                  namespace {
                  struct A { virtual int a() { return 1; } }; struct B { virtual int b() { return 2; } };
                  struct Both : A, B { int b() override { return 7; } } both;
                  }
                  int sum() { return hide<B *>(&both)->b() + hide(new B)->b(); }",
        program: r#"int main() { printf("%d %d\n", sum(), hide(new Shape)->sides()); }"#,
        flags: "-fvisibility=hidden",
        expected: ("Both", "is private"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_module_calls_a_member_pointer_of_a_class_that_it_only_declares() {
    Corner {
        header: "struct Hidden; API int call(void *object, void *member);",
        library: "int call(void *object, void *member) {
                    return (((Hidden *)object)->**(int (Hidden::**)())member)();
                  }",
        program: r#"struct Hidden { virtual int one() { return 1; } virtual int two() { return 2; } };
                    int main() { auto member = &Hidden::two; printf("%d\n", call(new Hidden, &member)); }"#,
        flags: "-fvisibility=hidden",
        expected: ("Hidden", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn the_program_s_copy_of_a_weak_table_stands_in_for_the_library_s() {
    Corner {
        header: "struct Shape { virtual int sides() { return 0; } };
                 struct Square final : Shape { int sides() override; };
                 template <int> struct Point final : Shape {};
                 template struct Point<0>; using Dot = Point<0>;
                 Shape *square(); Shape *dot(); bool isDot(Shape *);",
        library: "int Square::sides() { return 4; } Dot constant;
                  Shape *square() { return new Square; } Shape *dot() { return &constant; }
                  bool isDot(Shape *it) { return dynamic_cast<Dot *>(it); }",
        program: r#"int main() {
                      printf("%d %d %d\n", !!dynamic_cast<Square *>(square()),
                             !!dynamic_cast<Dot *>(dot()), isDot(new Dot));
                    }"#,
        expected: ("Point", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn an_archive_that_a_library_already_has_is_not_linked_again() {
    Corner {
        header: "struct Shape { virtual int sides(); };",
        common: Some(r#"int Shape::sides() { return 3; } int started = printf("started\n");"#),
        program: r#"int main() { printf("%d\n", hide(new Shape)->sides()); }"#,
        expected: ("Shape", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_library_that_is_needed_only_for_a_type_info_still_loads() {
    Corner {
        header: "struct Shape { virtual int sides(); };",
        library: r#"int Shape::sides() { return 3; } int started = printf("started\n");"#,
        program: r#"struct Square : Shape { int sides() override { return 4; } };
                    int main() { printf("%d\n", hide<Shape *>(new Square)->sides()); }"#,
        flags: "-Wl,--as-needed",
        expected: ("Shape", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_cast_of_a_standard_class_can_name_a_shared_one() {
    Corner {
        header: "#include <exception>\nstruct Shape { virtual int sides(); };",
        library: "int Shape::sides() { return 3; }",
        program: r#"int main() {
                      printf("%d %d\n", !!dynamic_cast<Shape *>(hide(new std::exception)),
                             hide(new Shape)->sides());
                    }"#,
        expected: ("Shape", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn unrelated_internal_classes_of_one_name_stay_apart() {
    Corner {
        header: "API int there();",
        library: "namespace { struct Impl { virtual int run() { return 1; } }; }
                  int there() { return hide(new Impl)->run(); }",
        program: r#"namespace { struct Impl { virtual int walk() { return 2; } }; }
                    int main() { printf("%d %d\n", there(), hide(new Impl)->walk()); }"#,
        flags: "-fvisibility=hidden",
        expected: ("Impl", "only library.so uses"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_cast_searches_a_lattice_of_virtual_bases_once() {
    let rings = (1..=9).map(|it| {
        let bases = format!("virtual L{0}, virtual R{0}", it - 1);
        format!("struct L{it} : {bases} {{}}; struct R{it} : {bases} {{}};\n")
    });
    Corner {
        header: &format!(
            "struct L0 {{ virtual void l(); }}; struct R0 {{ virtual void r(); }};\n{}
             struct Other : virtual L0 {{}}; L0 *make();",
            rings.collect::<String>()
        ),
        library: "void L0::l() {} void R0::r() {} L0 *make() { return new L9; }",
        program: r#"int main() {
                      L0 *it = make();
                      printf("%d %d %d\n", !!dynamic_cast<R0 *>(it), !!dynamic_cast<R9 *>(it),
                             !!dynamic_cast<R4 *>(it));
                    }"#,
        expected: ("L9", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_program_that_starts_through_a_link_is_still_known_to_the_contract() {
    let sandbox = super::linked_example();
    sandbox.write("tool.cpp", "int *volatile it = new int; int main() {}");
    sandbox.ok(&format!("{NATIVE} tool.cpp out/libshapes.so -o out/tool; ln -s out/tool other"));
    sandbox.ok("relvt product out --trust=tool -o app.relvt");
    super::link_example(&sandbox, CONTRACT);
    assert_has(&sandbox.ok("./other; relvt why app.relvt Square"), "is shared");
}

/// The program inlines the constructors, and the library has the VTT.
fn imported_vtt(flags: &str, said: &str) -> Sandbox {
    Corner {
        header: "struct Root { virtual int root() { return 1; } int id = 0; };
                 struct A : virtual Root { virtual int a() { return 2; } };
                 struct B : virtual Root { virtual int b() { return 3; } };
                 struct C : virtual Root { virtual int c() { return 7; } };
                 int look(A *, B *, C *);
                 struct Both : A, B, C { Both() { id = look(this, this, this); } int b() override; };
                 struct Last : Both { int a() override; int root() override; };",
        library:
            "int Both::b() { return 4; } int Last::a() { return 5; } int Last::root() { return 6; }
                  int look(A *a, B *b, C *c) { return 1000 * c->c() + 100 * a->a() + 10 * b->b() + c->root(); }",
        program: r#"int main() { Last *it = new Last; printf("%d %d\n", it->id, look(it, it, it)); }"#,
        flags,
        expected: ("Last", said),
        ..Corner::default()
    }
    .check()
}

#[test]
fn one_load_reads_two_entries_of_an_imported_vtt() {
    let sandbox = imported_vtt("", "is shared");
    assert_eq!(sandbox.ok("cd relvt; ./program"), "7241 7546\n");
    let code = sandbox.ok(
        "relvt c++ -O2 -flto=full -fPIC -include all.h -c program.cpp; llvm-dis-22 program.o -o -",
    );
    assert!(
        code.lines().any(|it| it.contains("load <2 x ptr>") && it.contains("@_ZTT4Last")),
        "{code}"
    );
}

#[test]
fn an_imported_vtt_stays_standard_under_memory_sanitizer() {
    imported_vtt("-fsanitize=memory", "standard");
}

const VIRTUAL_BASE: &str = "struct Root { virtual int root() { return 1; } int id = 0; };
    struct Middle : virtual Root { Middle() noexcept; };
    struct Last : Middle { int root() override; }; struct Other : Middle { int root() override; };
    Middle *make(bool);";
const ITS_FUNCTIONS: &str = "Middle::Middle() noexcept { id = hide<Root *>(this)->root(); }
    int Last::root() { return 3; } int Other::root() { return 4; }";
const SHOW_MADE: &str = r#"int main() {
    for (int at = 0; at < 2; at++) { Middle *it = make(hide(at)); printf("%d %d\n", it->id, it->root()); } }"#;

#[test]
fn full_and_thin_code_of_a_library_use_each_other_s_vtts() {
    Corner {
        header: VIRTUAL_BASE,
        library: ITS_FUNCTIONS,
        second: Some("Middle *make(bool) { return new Last; }"),
        program: SHOW_MADE,
        expected: ("Last", "is shared"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_choice_between_imported_vtts_keeps_them_standard() {
    let factory = "Middle *make(bool last) { if (last) return new Last; return new Other; }";
    Corner {
        header: VIRTUAL_BASE,
        library: ITS_FUNCTIONS,
        program: &format!("{factory}{SHOW_MADE}"),
        expected: ("Last", "standard"),
        ..Corner::default()
    }
    .check();
}

/// The program calls the library's objects through an interface that it has written out again.
fn taken_for_another<'a>(base: &'a str, expected: &'a str) -> Corner<'a> {
    Corner {
        header: r#"
            #include <exception>
            struct API Made { virtual int unused() { return 1; } virtual int value(); };
            struct Plain {};
            API Made *make();"#,
        library: "int Made::value() { return 2; } Made *make() { return new Made; }",
        program: r#"
            namespace {
            struct Seen { virtual int unused() { return 3; } virtual int value() { return 4; } };
            struct Own : Seen, BASE { int value() override { return 5; } };
            }
            int main() {
              Seen *all[] = {reinterpret_cast<Seen *>(make()), new Seen, new Own};
              for (Seen *it : all) printf("%d\n", hide(it)->value());
            }"#,
        flags: base,
        expected: ("Made", expected),
        ..Corner::default()
    }
}

#[test]
fn classes_that_are_cast_to_each_other_share_one_layout() {
    taken_for_another("-DBASE=Plain", "shared").check();
}

/// As for an interface that a library of C implements.
#[test]
fn a_cast_does_not_lend_a_table_to_a_class_that_has_none() {
    Corner {
        header: r#"
            struct API Stream { virtual int unused() = 0; virtual int read() = 0; };
            struct API Widget { virtual int value(); };
            API Widget *as_handle(Stream *);"#,
        library: r#"
            int Widget::value() { return 1; }
            Widget *as_handle(Stream *it) { return reinterpret_cast<Widget *>(it); }"#,
        program: r#"
            static int read(void *) { return 42; }
            static int (*const table[])(void *) = {nullptr, read};
            static const void *const by_hand = table;
            int main() {
              Stream *stream = static_cast<Stream *>(hide((void *)&by_hand));
              printf("%d %d\n", hide(new Widget)->value(), stream->read());
            }"#,
        expected: ("Widget", "library.cpp:3"),
        ..Corner::default()
    }
    .check();
}

#[test]
fn a_class_that_is_cast_to_a_standard_one_stays_standard() {
    taken_for_another("-DBASE=std::exception", "keeps the standard layout").check();
}
