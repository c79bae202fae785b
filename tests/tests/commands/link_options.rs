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
fn a_line_may_end_in_a_comment_and_in_any_line_end() {
    let sandbox = compiled();
    for text in [
        "Base0  # called from C\nBase2\t#too\n",
        "# old\rBase0\rBase2 # Base1\r",
        "\u{feff}Base0\r\n\u{feff}Base2\r\n",
    ] {
        sandbox.write("keep", text);
        assert_eq!(kept(&sandbox, "-Wl,--relvt-keep=@keep"), ["Base0", "Base2"], "{text:?}");
    }
}

#[test]
fn a_hash_inside_a_word_belongs_to_the_glob() {
    let sandbox = compiled();
    sandbox.write("other.cpp", "int other() { return 1; }\n");
    sandbox.write("trust", "other#2.o # ours\n");
    sandbox.ok("clang++-22 -c other.cpp -o 'other#2.o'");
    assert_eq!(kept(&sandbox, "'other#2.o' -Wl,--relvt-trust=@trust").len(), 0);
}

#[test]
fn a_list_in_utf_16_without_a_mark_is_refused_by_name() {
    let sandbox = compiled();
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        sandbox.write("keep", "Base0\n".encode_utf16().flat_map(order).collect::<Vec<_>>());
        assert_eq!(
            sandbox.fails("relvt c++ many.o -Wl,--relvt-keep=@keep"),
            "relvt: error: --relvt-keep: keep: not a text file: it has NUL bytes \
             (save it as UTF-8)\n"
        );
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
