//! The `--relvt-*` options: their files of globs, and their mistakes.

use crate::programs::many_hierarchies;
use relvt_tests::Sandbox;

fn compiled() -> Sandbox {
    let sandbox = many_hierarchies(3);
    sandbox.ok("relvt c++ -O2 -c many.cpp");
    sandbox
}

#[track_caller]
fn kept(sandbox: &Sandbox, options: &str) -> Vec<String> {
    sandbox.warns(&format!("relvt c++ many.o -Wl,--relvt-report=report.json {options}; ./a.out"));
    let hierarchies = sandbox.report("report.json").hierarchies.into_iter();
    hierarchies.filter(|it| it.reason.is_some()).map(|it| it.name).collect()
}

#[test]
fn a_file_of_globs_may_come_from_any_editor() {
    let sandbox = compiled();
    let text = "\u{feff}Base0\r\n\r\n# Base1\r\n  D*2  ";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.as_bytes().to_vec(), utf16] {
        sandbox.write("keep list", bytes);
        assert_eq!(kept(&sandbox, "'-Wl,--relvt-keep=@keep list'"), ["Base0", "Base2"]);
    }
}

#[test]
fn private_and_trust_take_files_too() {
    let sandbox = compiled();
    sandbox.write("other.cpp", "int other() { return 1; }\n");
    sandbox.write("private", "*/many.h\r\n");
    sandbox.write("trust", "\nother.o\n");
    sandbox.ok("mv many.cpp many.h; echo '#include \"many.h\"' > many.cpp
         relvt c++ -fvisibility=hidden -c many.cpp; clang++-22 -c other.cpp");
    let [private, trust] = ["-Wl,--relvt-private=@private", "-Wl,--relvt-trust=@trust"];
    assert_eq!(kept(&sandbox, &format!("other.o -rdynamic {private}")).len(), 3);
    assert_eq!(kept(&sandbox, &format!("other.o -rdynamic {trust}")).len(), 3);
    assert_eq!(kept(&sandbox, &format!("other.o -rdynamic {private} {trust}")).len(), 0);
}

#[test]
fn globs_add_up_and_the_last_limit_wins() {
    let sandbox = compiled();
    sandbox.write("options", "--relvt-keep=Base2\n");
    assert_eq!(kept(&sandbox, "-Wl,--relvt-keep=Base0,@options"), ["Base0", "Base2"]);
    assert_eq!(kept(&sandbox, "-Wl,--relvt-limit=0"), ["Base0", "Base1", "Base2"]);
    assert_eq!(kept(&sandbox, "-Wl,--relvt-limit=0,--relvt-limit=2"), ["Base2"]);
}

#[test]
fn mistakes_are_named() {
    let sandbox = Sandbox::with(&[("loop", "@loop")]);
    let mistakes = [
        "--relvt-kep=Shape",
        "--relvt-keep Shape",
        "--relvt-keep=",
        "--relvt-keep=[",
        "--relvt-trust=@absent",
        "--relvt-limit=few",
        "--relvt-layout=dense",
        "--relvt-report=absent/report.json",
        "@loop",
    ];
    let answers =
        mistakes.map(|it| format!("$ {it}\n{}", sandbox.fails(&format!("ld.relvt {it}"))));
    insta::assert_snapshot!(answers.join("\n"));
}

#[test]
fn help_lists_every_option() {
    let help = Sandbox::with(&[]).ok("ld.relvt --relvt-help");
    for option in
        ["keep", "private", "trust", "report", "strict", "audit", "limit", "layout", "calls"]
    {
        assert!(help.contains(&format!("--relvt-{option}")), "{help}");
    }
}
