//! The schema file, and the check of its identity.

use super::{MAPPED, OUTPUT, build, sources, written};
use itertools::Itertools;

/// Version 1. Never change it.
const SCHEMA: &str = "relvt-schema 1\n1 3Dog key  # Dog\n2 3Dog@16  # Dog, at offset 16\n\
    3 4Bird key  # Bird\n4 5Named key  # Named\n5 6Animal key  # Animal\n";

#[test]
fn an_old_file_opens_after_a_class_and_a_virtual_are_added() {
    let sandbox = written();
    assert_eq!(sandbox.ok("cat zoo.schema"), SCHEMA);
    assert_eq!(sandbox.ok(&format!("{}; ./reader <data", build("reader", "-DLATER"))), OUTPUT);
    assert_eq!(sandbox.ok("cat zoo.schema"), format!("{SCHEMA}6 3Ant key  # Ant\n"));
}

#[test]
fn a_newer_or_foreign_file_is_refused_before_any_call() {
    let sandbox = written();
    let read =
        |flags| sandbox.ok(&format!("{}; ./writer >data; ./reader <data", build("writer", flags)));
    sandbox.ok(&build("reader", ""));
    assert_eq!(read("-DLATER"), "written with a newer schema than this program's\n");
    sandbox.write("zoo.schema", "relvt-schema 1\n1 4Bird\n");
    assert_eq!(read(""), "written with a foreign schema\n");
}

#[test]
fn a_schema_as_an_editor_saves_it_means_the_same_and_loses_nothing() {
    let sandbox = written();
    sandbox.ok("relvt c++ -O2 -DLATER -c reader.cpp animals.cpp dog.cpp
         ln -sf 'my files/real.schema' zoo.schema");
    let forms = [
        ("", "\n", false),
        ("", "\r", false),
        ("\u{feff}", "\r\n", false),
        ("\u{feff}", "\n", true),
    ];
    for (mark, line_end, is_utf16) in forms {
        let encode = |text: &str| match is_utf16 {
            true => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            false => text.as_bytes().to_vec(),
        };
        let saved = |text: &str| encode(&format!("{mark}# ours\n\n{text}").replace('\n', line_end));
        sandbox.write("my files/real.schema", saved(SCHEMA.trim_end()));
        let link = format!("relvt c++ reader.o animals.o dog.o {MAPPED}; ./a.out <data");
        assert_eq!(sandbox.ok(&link), OUTPUT);
        let extended = saved(&format!("{SCHEMA}6 3Ant key  # Ant\n"));
        assert_eq!(sandbox.read("my files/real.schema"), extended);
    }
}

#[test]
fn a_schema_that_was_typed_in_needs_no_last_line_end() {
    let sandbox = sources();
    sandbox.write("zoo.schema", "relvt-schema 1\n1 4Bird\n2 3Dog");
    sandbox.ok(&build("writer", ""));
    let schema = sandbox.ok("cat zoo.schema");
    assert!(schema.starts_with("relvt-schema 1\n1 4Bird\n2 3Dog\n3 3Dog@16 "), "{schema}");
}

#[test]
fn a_damaged_schema_fails_the_link_and_stays_as_it_is() {
    let sandbox = sources();
    sandbox.ok("relvt c++ -c writer.cpp animals.cpp dog.cpp");
    let texts = [
        "hello",
        "relvt-schema 2",
        "relvt-schema 1\n1 3Dog\n1 3Cat",
        "relvt-schema 1\n1 3Dog\n2 3Dog",
        "relvt-schema 1\n<<<<<<< HEAD",
        "relvt-schema 1\n1 3Dog\n2 4Bi",
        "relvt-schema 1\n1 Dog\n",
        "relvt-schema 1\n1 3Dog\n2 3Dog@1",
        "relvt-schema 1\n1 3Dog key  # Dog\n2 4Bird",
        "relvt-schema 1\n1 3Dog key  # D",
        "# our sch",
        "relvt-schema 1\n1 3Dog  # Dog\u{85}2 4Bird\n",
        "relvt-schema 1\n1 3Dog  # Dog\0\0\0\0\0\0\0\0",
    ];
    let messages = texts.map(|text| {
        sandbox.write("zoo.schema", text);
        let messages = sandbox.fails(&format!("relvt c++ *.o {MAPPED}"));
        assert_eq!(sandbox.read("zoo.schema"), text.as_bytes());
        messages
    });
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn parallel_links_each_get_their_own_numbers() {
    let sandbox = sources();
    let main = "struct Animal { virtual int legs() = 0; }; struct NAME : Animal { int legs(); } it; int NAME::legs() { return 0; }
        int main() { char vptr; __builtin_memcpy(&vptr, (void *)&it, 1); return vptr; }";
    sandbox.write("main.cpp", main);
    let names = ["A", "B", "C", "D", "E", "F"];
    let each = |command: &str| {
        sandbox.ok(&format!("for it in {}; do {command} done; wait", names.join(" ")))
    };
    each("relvt c++ -O2 -DNAME=$it -c main.cpp -o $it.o;");
    each(&format!("relvt c++ $it.o {MAPPED} -o $it &"));
    let stored = each("./$it || echo \"$? 1$it key  # $it\";");
    let schema = sandbox.ok("tail -n +2 zoo.schema | grep -v Animal");
    assert_eq!(stored.lines().sorted().collect_vec(), schema.lines().collect_vec());
    assert_eq!(schema.lines().count(), names.len());
}
