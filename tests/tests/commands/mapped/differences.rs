//! Readers that have other classes than the writer.

use super::MAPPED;
use relvt_tests::Sandbox;

/// `WRITER` is defined in the writer, which stores a `File`. Returns the reader's status, if it
/// exits.
fn status(classes: &str, members: &str, reader: &str) -> Option<i32> {
    let source = format!(
        "#include <cstdio>\n{classes}\nstruct File {{ {members} }};
         #ifdef WRITER
         int main() {{ File file; fwrite(&file, sizeof file, 1, stdout); }}
         #else
         [[gnu::noinline]] int use(File &file) {{ {reader} }}
         int main() {{ alignas(8) static char it[64]; return fread(it, 1, 64, stdin) ? use(*(File *)it) : -1; }}
         #endif"
    );
    let sandbox = Sandbox::with(&[("main.cpp", &source)]);
    sandbox.ok(&format!("relvt c++ -O2 -DWRITER main.cpp {MAPPED}; ./a.out >data"));
    let [full, thin] = ["full", "thin"].map(|lto| {
        sandbox.ok(&format!("relvt c++ -O2 -flto={lto} main.cpp {MAPPED}"));
        let outcome = sandbox.run("ulimit -c 0; exec ./a.out <data");
        assert!(
            outcome.status.code().is_some() || outcome.stderr.contains("is in the schema"),
            "{outcome:?}"
        );
        outcome.status.code()
    });
    assert_eq!(full, thin);
    full
}

const ANIMAL: &str = "struct Animal { virtual int legs() = 0; };\n";

#[test]
fn a_cast_stops_on_an_absent_class_though_every_class_here_has_one_answer() {
    let classes = "struct Dog : Animal { int legs(); }; int Dog::legs() { return 4; } struct Bird : Animal { int legs() { return 2; } };";
    let reader =
        "Animal *volatile it = &file.bird; return dynamic_cast<Dog *>((Animal *)it) != nullptr;";
    assert_eq!(status(&[ANIMAL, classes].concat(), "Bird bird;", reader), None);
}

#[test]
fn a_hierarchy_that_only_the_writer_joins_to_the_glob() {
    let classes = "struct Named { virtual int id() = 0; }; struct Tag : Named { int id(); }; int Tag::id() { return 7; }
        #ifdef WRITER\nstruct Dog : Animal, Named { int legs(); int id() { return 1; } }; int Dog::legs() { return 4; }\n#endif";
    let reader = "Named *volatile it = &file.tag; return it->id();";
    assert_eq!(status(&[ANIMAL, classes].concat(), "Tag tag;", reader), Some(7));
}

#[test]
fn a_class_is_inserted_above_a_second_base() {
    let classes = "struct Named { virtual int id() { return 7; } };
        #ifdef WRITER\nusing Pet = Named;\n#else\nstruct Pet : Named {};\n#endif
        struct Dog final : Animal, Pet { int legs(); }; int Dog::legs() { return 4; }";
    let reader = "Named *volatile it = &file.dog; return it->id() + dynamic_cast<Dog *>((Named *)it)->legs();";
    assert_eq!(status(&[ANIMAL, classes].concat(), "Dog dog;", reader), Some(11));
}

#[test]
fn a_member_pointer_that_only_the_file_holds() {
    let classes = "struct Dog : Animal { int legs(); virtual int age() { return 9; } virtual int other() { return 1; } };
        int Dog::legs() { return 4; }\n#ifdef WRITER\n#define VALUE = &Dog::age\n#else\n#define VALUE\n#endif";
    let reader = "return file.get == &Dog::other ? 0 : (file.dog.*file.get)();";
    assert_eq!(
        status(&[ANIMAL, classes].concat(), "Dog dog; int (Dog::*get)() VALUE;", reader),
        Some(9)
    );
}

#[test]
fn an_archive_member_with_a_mere_copy_of_a_table_stays_out() {
    let import = format!(
        "{ANIMAL} struct Bird : Animal {{ int legs() {{ return 2; }} }} bird; int absent(), used = absent();"
    );
    let main = format!("{ANIMAL} int main() {{}}");
    let schema = "relvt-schema 1\n1 4Bird\n";
    let sandbox =
        Sandbox::with(&[("import.cpp", &import), ("main.cpp", &main), ("zoo.schema", schema)]);
    sandbox.ok(&format!("relvt c++ -c import.cpp; llvm-ar-22 rc lib.a import.o; relvt c++ main.cpp lib.a {MAPPED}; ./a.out"));
}
