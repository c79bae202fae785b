//! `relvt size`.

use crate::programs::{
    STOCK, assert_last_row_is_the_sum, built_shapes, many_hierarchies, rows, scripted_shapes,
};
use relvt_tests::Sandbox;
use serde_json::{Value, json};

fn size(sandbox: &Sandbox, files: &str) -> Value {
    sandbox.ok(&format!("relvt size --json {files}")).parse().unwrap()
}

/// A library with nothing in it but 1,024 pointers, which fill whole pages.
fn pointers() -> Sandbox {
    let source = "static char target;
         _Alignas(4096) void *pointers[1024] = {[0 ... 1023] = &target};\n";
    Sandbox::with(&[("pointers.c", source)])
}

#[test]
fn counts_each_encoding() {
    let sandbox = pointers();
    let forms = [
        ("", "rela", 2),
        ("-Wl,-z,pack-relative-relocs", "relr", 2),
        ("-Wl,--pack-dyn-relocs=android", "rela", 2),
        ("-Wl,--pack-dyn-relocs=relr,--use-android-relr-tags", "relr", 2),
        ("--target=i686-linux-gnu", "rel", 1),
        ("--target=i686-linux-gnu -Wl,--pack-dyn-relocs=android", "rel", 1),
        ("--target=i686-linux-gnu -Wl,-z,pack-relative-relocs", "relr", 1),
        ("--target=powerpc64-linux-gnu -mabi=elfv2", "rela", 2),
    ];
    for (options, encoding, pages) in forms {
        sandbox.ok(&format!("clang-22 -fuse-ld=lld-22 -shared -nostdlib {options} pointers.c"));
        let mut expected = json!({ "rela": 0, "rel": 0, "relr": 0, "total": 1024, "plt": 0 });
        expected[encoding] = json!(1024);
        let size = size(&sandbox, "a.out");
        assert_eq!(size["relocations"], expected, "with {options}");
        assert_eq!(size["dirty_pages"], pages, "with {options}");
        assert_eq!(size["could_save"]["relocations"], 0, "with {options}");
    }
}

#[test]
fn rows_add_up_and_differences_are_signed() {
    let sandbox = built_shapes();
    sandbox.ok(&format!("{STOCK} -O2 main.cpp measure.cpp -o stock"));
    let text = sandbox.ok("relvt size stock shapes");
    let (above, below) = text.split_once("\n\n").unwrap();
    let (relocations, sections) = (rows(above.lines().skip(1)), rows(below.lines()));
    assert_last_row_is_the_sum(&relocations[..4]);
    assert_last_row_is_the_sum(&sections);
    for (label, figures) in relocations.iter().chain(&sections) {
        assert_eq!(figures[2], figures[1] - figures[0], "{label}");
    }
    let row = |label| text.lines().find(|line| line.starts_with(label)).unwrap();
    assert!(row("relvt_vtables").contains(" +") && row("total relocations").contains(" -"));
}

#[test]
fn json_accounts_for_every_byte() {
    let sandbox = built_shapes();
    let size = size(&sandbox, "shapes");
    let sections = size["sections"].as_object().unwrap().values();
    assert_eq!(size["file_bytes"], sections.filter_map(Value::as_u64).sum::<u64>());
    assert_eq!(size["file_bytes"], sandbox.read("shapes").len());
    assert_eq!((&size["version"], &size["could_save"]), (&json!(1), &Value::Null));
}

#[test]
fn tables_that_a_script_has_placed_count_as_converted() {
    let sandbox = scripted_shapes("");
    sandbox.ok(&format!("{STOCK} -O2 main.cpp measure.cpp -T script.ld -o stock"));
    let both = size(&sandbox, "stock shapes");
    assert!(both["before"]["could_save"]["relocations"].as_i64().unwrap() > 0, "{both}");
    assert_eq!(both["after"]["could_save"], Value::Null);
    assert!(both["difference"]["relocations"]["total"].as_i64().unwrap() < 0, "{both}");
}

#[test]
fn the_estimate_is_a_close_upper_bound_stripped_or_not() {
    let sandbox = many_hierarchies(10);
    for packing in ["", "-Wl,-z,pack-relative-relocs"] {
        sandbox.ok(&format!(
            "{STOCK} -O2 {packing} many.cpp -o stock; relvt c++ -O2 {packing} many.cpp
             llvm-strip-22 stock -o stripped; llvm-strip-22 --strip-sections stock -o bare"
        ));
        let change = &size(&sandbox, "stock a.out")["difference"]["relocations"]["total"];
        let saved = -change.as_i64().unwrap();
        for file in ["stock", "stripped", "bare"] {
            // A pointer to a function that follows two zeros looks like a slot.
            let most = size(&sandbox, file)["could_save"]["relocations"].as_i64().unwrap();
            assert!((saved..=saved + 2).contains(&most), "{file} {packing}: {most} for {saved}");
        }
    }
    assert!(sandbox.ok("relvt size stock").contains("relvt could save at most 11"));
}

#[test]
fn a_change_is_laid_to_its_class_and_can_pass_a_budget() {
    let old = "#include <stdexcept>\nint main(int count, char **) { if (count > 5) throw count; }";
    let new = old.replace("throw count;", "throw Late(\"\");").replace(
        "int main",
        "struct Late : std::runtime_error { using runtime_error::runtime_error; };\nint main",
    );
    let sandbox = Sandbox::with(&[("old.cpp", old), ("new.cpp", &new)]);
    let text = sandbox.ok("relvt c++ old.cpp -o old; relvt c++ new.cpp -o new; relvt size old new");
    let first = text.lines().skip_while(|it| !it.starts_with("what changed")).nth(1).unwrap();
    assert_eq!(first.split_whitespace().take(3).collect::<Vec<_>>(), ["class", "Late", "+7"]);

    sandbox.ok("relvt size old new --budget relocations=20 --budget bytes=100%");
    sandbox.ok("relvt size new old --budget relocations=0");
    for budget in [
        "old new --budget relocations=2",
        "old new --budget bytes=1%",
        "new --budget dirty-pages=0",
    ] {
        assert!(
            sandbox.fails(&format!("relvt size {budget}")).contains("over the budget"),
            "{budget}"
        );
    }
    assert!(sandbox.fails("relvt size new --budget bytes=1%").contains("needs two files"));
    assert!(sandbox.run("relvt size new --budget pages=1").stderr.contains("the figures are"));
}
