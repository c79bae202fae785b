//! Single changes that once broke an old client. `NEW` is defined in the second version.

use super::RESILIENT;
use relvt_tests::Sandbox;

fn sources(header: &str, library: &str, client: &str) -> Sandbox {
    let source = |text| format!("#include \"a.h\"\n{text}\n");
    Sandbox::with(&[("a.h", header), ("a.cpp", &source(library)), ("main.cpp", &source(client))])
}

fn library(flags: &str) -> String {
    format!("relvt c++ -O2 -fPIC -shared a.cpp {RESILIENT} {flags}")
}

/// Returns the status of the old client with the new library, under each kind of LTO.
fn upgrade(sandbox: &Sandbox, flags: &str) -> [Option<i32>; 2] {
    ["-flto=full", "-flto=thin"].map(|lto| {
        let library = library(&format!("{lto} {flags} -o liba.so"));
        sandbox
            .warns(&format!("{library}; relvt c++ -O1 {lto} main.cpp ./liba.so; {library} -DNEW"));
        sandbox.run("ulimit -c 0; exec ./a.out").status.code()
    })
}

#[test]
fn the_library_comes_to_override_what_a_subclass_overrides_in_a_second_base() {
    let header = "struct A { virtual void a(); }; struct B { virtual int f(); };
        struct D : A, B { virtual void d();\n#ifdef NEW\nint f() override;\n#endif\n}; int call(D &);";
    let library =
        "void A::a() {} int B::f() { return 1; } void D::d() {} int call(D &it) { return it.f(); }
        \n#ifdef NEW\nint D::f() { return 2; }\n#endif";
    let client =
        "struct X : D { int f() override { return 42; } } x; int main() { return call(x); }";
    assert_eq!(upgrade(&sources(header, library, client), ""), [Some(42); 2]);
    // With D second, X has no thunk to give it.
    let second =
        client.replace("struct X : D", "struct O { virtual void o() {} }; struct X : O, D");
    assert_eq!(upgrade(&sources(header, library, &second), ""), [None; 2]);
}

#[test]
fn a_new_inline_function_uses_the_librarys_hidden_classes_functions_and_statics() {
    let header =
        "struct P { virtual int unused() = 0; virtual int c() = 0; }; P *impl(); int helper();
        inline int &count() { static int it; return it; }
        struct [[gnu::visibility(\"default\")]] S {\n#ifdef NEW
        virtual int added() { return impl()->c() + helper() + count(); }\n#endif
        virtual int f() = 0; }; [[gnu::visibility(\"default\")]] int call(S &);";
    let library = "struct Q : P { int unused() { return 0; } int c() { return 10; } } q; P *volatile p = &q;
        P *impl() { return p; } int helper() { return 20; }
        int call(S &it) { count() = impl()->c() - 7;\n#ifdef NEW\nreturn it.added();\n#endif\nreturn it.f(); }";
    let client = "struct X : S { int f() { return 1; } } x; int main() { return call(x); }";
    let flags = "-fvisibility=hidden -Wl,--relvt-private='*'";
    assert_eq!(upgrade(&sources(header, library, client), flags), [Some(33); 2]);
}

const INSERTED: &str = "struct S {\n#ifdef NEW\nvirtual int added() { return 66; }\n#endif\nvirtual int f(); };\nS *make();";
const MAKE: &str = "int S::f() { return 7; } S *make() { return new S; }";

#[test]
fn a_version_script_hides_no_description() {
    let sandbox = sources(INSERTED, MAKE, "int main() { return make()->f(); }");
    sandbox.write("exports", "{ global: _Z4makev; local: *; };");
    assert_eq!(upgrade(&sandbox, "-Wl,--version-script=exports"), [Some(7); 2]);
}

#[test]
fn a_class_loses_its_key_function_to_a_new_base() {
    let header = "#ifdef NEW\nstruct B { virtual int f(); }; struct S : B {};\n#define OWNER B
        #else\nstruct S { virtual int f(); };\n#define OWNER S\n#endif\nS *make();";
    let client = "int main() { S *volatile it = new S; return it->f(); }";
    assert_eq!(
        upgrade(&sources(header, &MAKE.replace("S::", "OWNER::"), client), ""),
        [Some(7); 2]
    );
}

#[test]
fn a_constructor_runs_an_inline_function_of_a_client_that_has_not_started() {
    let client = "[[gnu::noinline]] inline int get() { return make()->f(); } int NAME = get();";
    let sandbox = sources(INSERTED, MAKE, client);
    sandbox.write("sum.c", "extern int one, two; int main() { return one + two - 14; }");
    sandbox.ok(&format!(
        "{} -o liba.so
         for it in one two; do relvt c++ -DNAME=$it -fPIC -shared main.cpp ./liba.so -o $it.so; done
         clang-22 sum.c ./one.so ./two.so ./liba.so; ./a.out",
        library("")
    ));
}

const TWO_VPTRS: &str =
    "struct A { virtual int a(); }; struct B { virtual int b(); }; struct K : A, B { int b(); };";
const BODIES: &str = "int A::a() { return 1; } int B::b() { return 2; } int K::b() { return 3; }";

#[test]
fn an_object_outlives_the_plugin_that_constructed_it() {
    let host = "#include <dlfcn.h>\nint main() { void *plugin = dlopen(\"./plugin.so\", RTLD_NOW);
        B *made = ((B *(*)())dlsym(plugin, \"make\"))(); dlclose(plugin); return made->b() - 3; }";
    let sandbox = sources(TWO_VPTRS, BODIES, host);
    sandbox.write("plugin.cpp", "#include \"a.h\"\nextern \"C\" B *make() { return new K; }");
    sandbox.ok(&format!(
        "{} -o liba.so; relvt c++ -fPIC -shared plugin.cpp ./liba.so -o plugin.so; relvt c++ main.cpp ./liba.so; ./a.out",
        library("")
    ));
}

#[test]
fn no_module_shares_a_built_table_that_has_several_parts() {
    let header = format!("{TWO_VPTRS} struct M FINAL : A, B {{ int b(); }};");
    let sandbox =
        sources(&header, BODIES, "int main() { B *volatile it = new M; return it->b(); }");
    sandbox.write("m.cpp", "#include \"a.h\"\nint M::b() { return 0; }");
    let middle = "relvt c++ -fPIC -shared m.cpp ./liba.so -o libm.so";
    sandbox.ok(&format!("{} -o liba.so; {middle} -DFINAL=", library("-DFINAL=")));
    assert!(
        sandbox.fails("clang++-22 -DFINAL= main.cpp ./libm.so ./liba.so").contains("vtable for M")
    );
    assert!(sandbox.fails(&format!("{middle} -DFINAL=final")).contains("class 'M' is or derives"));
}

#[test]
fn diff_sees_what_the_slots_do_not_show() {
    let versions = [
        (
            "struct S { virtual void f(); ~S(); };",
            "struct S { virtual void f(); virtual ~S(); };",
            "S::~S() {}",
            "S::~S() {}",
        ),
        ("struct S { virtual void f(); };", "struct S { virtual void f() final; };", "", ""),
        ("struct S final { virtual void f(); };", "struct S { virtual void f(); };", "", ""),
        (
            "struct S { virtual void f(); void g(); };",
            "struct S { virtual void f(); };",
            "void S::g() {}",
            "",
        ),
        (
            "struct S { virtual void f(); }; struct C : S { virtual void g(); };",
            "struct S { virtual void f(); }; struct C : S { void f(); virtual void g(); };",
            "void C::g() {}",
            "void C::g() {} void C::f() {}",
        ),
        (
            "struct S { virtual void f(); }; template <class> struct T { virtual void g() = 0; };",
            "struct S { virtual void f(); }; template <class> struct T { virtual void g() = 0; virtual void h() {} };",
            "void call(T<int> &it) { it.g(); }",
            "void call(T<int> &it) { it.h(); }",
        ),
    ];
    let shown = versions.map(|(old, new, before, after)| {
        let either = |old, new| format!("#ifdef NEW\n{new}\n#else\n{old}\n#endif\n");
        let sandbox = sources(&either(old, new), &(either(before, after) + "void S::f() {}"), "");
        sandbox.ok(&format!("{}; {}", library("-w -o old"), library("-w -DNEW -o new")));
        sandbox.run("relvt abi diff old new").stdout
    });
    insta::assert_snapshot!(shown.join("\n"));
}
