//! What cannot be resilient fails the link, by name.

use super::{RESILIENT, library, sources};
use relvt_tests::Sandbox;

#[test]
fn in_a_library() {
    let cases = [
        (
            "struct A { virtual void f(); }; struct B : virtual A { void f(); };",
            "void A::f() {} void B::f() {}",
        ),
        ("struct [[clang::lto_visibility_public]] A { virtual void f(); };", "void A::f() {}"),
        ("struct A final { virtual void f() {} };", "void call(A *it) { it->f(); }"),
        ("struct A { void f(); };", "void A::f() {}"),
    ];
    let messages = cases.map(|(header, source)| {
        let sandbox =
            Sandbox::with(&[("a.h", header), ("a.cpp", &format!("#include \"a.h\"\n{source}"))]);
        sandbox.fails(&format!("relvt c++ -fPIC -shared a.cpp {RESILIENT}"))
    });
    let executable =
        sources().fails(&format!("relvt c++ main.cpp caller.cpp library.cpp {RESILIENT}"));
    insta::assert_snapshot!(messages.concat() + &executable);
}

#[test]
fn in_a_client() {
    let sandbox = sources();
    library(&sandbox, "old", "");
    let cases = [
        ("return (makeSquare()->*(int (Shape::*volatile)() const)&Shape::area)();", ""),
        ("struct Mine : virtual Shape {}; inspect(new Mine);", ""),
        ("struct Mine : Shape {}; inspect(new Mine);", "-no-pie -fno-PIE"),
        ("return makeSquare()->area();", "-fsanitize=vptr"),
    ];
    let messages = cases.map(|(body, flags)| {
        sandbox.write("client.cpp", format!("#include \"shape.h\"\nint main() {{ {body} }}"));
        sandbox.fails(&format!("relvt c++ {flags} client.cpp -Lold -lshape"))
    });
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn foreign_code_in_a_client_gets_a_warning() {
    let sandbox = sources();
    library(&sandbox, "old", "");
    let messages =
        sandbox.warns("clang++-22 -c caller.cpp; relvt c++ main.cpp caller.o -Lold -lshape");
    assert!(
        messages.contains("caller.o is C++ built without relvt, so its calls of resilient"),
        "{messages}"
    );
}

#[test]
fn a_client_may_name_the_type_of_a_member_pointer() {
    let sandbox = sources();
    library(&sandbox, "old", "");
    let client = "using Query = int (Shape::*)() const;\nint main() { makeSquare()->area(); }";
    sandbox.write("client.cpp", format!("#include \"shape.h\"\n{client}"));
    sandbox.ok("relvt c++ client.cpp -Lold -lshape; LD_LIBRARY_PATH=old ./a.out");
}
