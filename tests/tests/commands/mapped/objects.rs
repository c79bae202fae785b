//! What a reader can do with the objects, and what is refused.

use super::{MAPPED, OUTPUT, build, sources, written};
use crate::programs::{damaged, symbol};
use crate::thin::distributed::DISTRIBUTED;
use relvt_tests::Sandbox;
use std::os::unix::process::ExitStatusExt;

#[test]
fn another_executable_uses_the_objects_however_it_is_built() {
    let sandbox = written();
    let modes = [
        "",
        "-O0",
        "-flto=thin",
        "-flto=thin -O0",
        "-no-pie -fno-PIE",
        "-fvisibility=hidden -stdlib=libc++",
        "-Wl,--relvt-layout=plain",
    ];
    for flags in modes {
        assert_eq!(
            sandbox.ok(&format!("{}; ./reader <data", build("reader", flags))),
            OUTPUT,
            "{flags}"
        );
    }
}

#[test]
fn on_aarch64_with_either_kind_of_lto() {
    let (sandbox, run) = (sources(), "qemu-aarch64 -L /usr/aarch64-linux-gnu");
    for (first, second) in [("thin", "full"), ("full", "thin")] {
        let [writer, reader] = [("writer", first), ("reader", second)]
            .map(|(it, lto)| build(it, &format!("--target=aarch64-linux-gnu -flto={lto}")));
        assert_eq!(
            sandbox.ok(&format!("{writer}; {reader}; {run} ./writer >data; {run} ./reader <data")),
            OUTPUT
        );
    }
}

#[test]
fn distributed_builds_share_objects_with_local_ones() {
    let sandbox = written();
    sandbox.ok(&format!("{}; relvt c++ -O2 -flto=thin -c *.cpp", build("reader", "")));
    for (link, prefix) in DISTRIBUTED.into_iter().zip(["steps", "distributor"]) {
        for program in ["writer", "reader"] {
            let objects = format!("{program}.o animals.o dog.o");
            link(&sandbox, &objects, MAPPED, &format!("{prefix}-{program}"));
        }
        assert_eq!(sandbox.ok(&format!("./{prefix}-reader <data")), OUTPUT);
        assert_eq!(sandbox.ok(&format!("./{prefix}-writer >theirs; ./reader <theirs")), OUTPUT);
    }
}

#[test]
fn verify_catches_damage_to_each_entry_of_a_column() {
    let sandbox = written();
    sandbox.ok(&format!("{}; relvt verify reader", build("reader", "-flto=thin")));
    let binary = sandbox.read("reader");
    let schema = String::from_utf8(sandbox.read("zoo.schema")).unwrap();
    let numbers = schema.lines().filter(|it| it.starts_with(char::is_numeric)).count();
    // Number 0 is no class, and has an entry too.
    for number in 0..=numbers as u64 {
        let entry = symbol(&binary, "relvt.column.") + 4 * number;
        sandbox.write("damaged", damaged(&binary, entry, 1 << 24));
        let message = sandbox.fails("relvt verify damaged");
        assert!(message.ends_with(", which is not code\n"), "{number}: {message}");
    }
}

#[test]
fn a_changed_schema_never_meets_a_cached_object() {
    let sandbox = written();
    let writer = format!(
        "relvt c++ -O2 writer.o animals.o dog.o {MAPPED} -o writer -Wl,--thinlto-cache-dir=cache"
    );
    sandbox.ok(&format!(
        "relvt c++ -O2 -flto=thin -c writer.cpp animals.cpp; relvt c++ -O2 -c dog.cpp; {writer}"
    ));
    sandbox.write("zoo.schema", "relvt-schema 1\n1 5Other\n");
    assert_eq!(
        sandbox.ok(&format!("{writer}; ./writer >data; {}; ./reader <data", build("reader", ""))),
        OUTPUT
    );
}

#[test]
fn a_class_comes_from_an_archive_though_nothing_names_it() {
    let sandbox = written();
    sandbox.write(
        "legs.cpp",
        include_str!("reader.cpp").replace("dynamic_cast<const Dog *>(named)", "animal"),
    );
    for lto in ["-flto=full", "-flto=thin"] {
        sandbox.ok(&format!(
            "relvt c++ {lto} -O2 -c animals.cpp dog.cpp; llvm-ar-22 rc zoo.a animals.o dog.o"
        ));
        assert_eq!(
            sandbox.ok(&format!("relvt c++ {lto} -O2 -w legs.cpp zoo.a {MAPPED}; ./a.out <data")),
            OUTPUT
        );
    }
}

#[test]
fn an_object_of_a_class_that_is_not_linked_stops_at_the_call() {
    let sandbox = written();
    let main = "#include \"zoo.h\"\n#include <cstdio>\n#include <typeinfo>
        int main() { alignas(8) static char bytes[sizeof(File)]; fread(bytes, 1, sizeof bytes, stdin);
        const Animal *volatile it = &((File *)bytes)->dog; const Animal &dog = *it; return USE; }";
    sandbox.write("use.cpp", main);
    let stop = "relvt: an object of class 'Dog' is in the schema, but not in this program\n>>> link the file that has its key function\n";
    for (uses, classes) in
        [("dog.legs()", "animals.cpp"), ("dog.legs()", ""), ("*typeid(dog).name()", "animals.cpp")]
    {
        let outcome = sandbox.run(&format!("relvt c++ -O2 '-DUSE={uses}' use.cpp {classes} {MAPPED}; ulimit -c 0; exec ./a.out <data"));
        assert_eq!((outcome.status.signal(), &*outcome.stderr), (Some(6), stop));
    }
}

#[test]
fn a_constant_object_needs_no_relocation() {
    let sandbox = sources();
    sandbox.write("main.cpp", "#include \"zoo.h\"\nextern const Dog dogs[9] = {};\nint main(int count, char **) { const Animal *volatile it = dogs + count; return it->legs() - 4; }");
    for lto in ["-flto=full", "-flto=thin"] {
        let symbols = sandbox.ok(&format!("{}; ./main; llvm-nm-22 main", build("main", lto)));
        assert!(symbols.to_lowercase().contains(" r dogs"), "{symbols}");
    }
}

#[test]
fn a_call_takes_at_most_two_more_instructions_than_a_relative_one() {
    let sandbox = sources();
    let source = "#include \"zoo.h\"\nextern \"C\" [[gnu::noinline]] int call(Animal *it) { return it->legs(); }
        int main(int count, char **) { return call(count > 1 ? (Animal *)new Dog : new Bird); }";
    sandbox.write("main.cpp", source);
    let count = |target: &str, options: &str| {
        sandbox.ok(&format!(
            "relvt c++ --target={target}-linux-gnu -O2 main.cpp animals.cpp dog.cpp {options}"
        ));
        let code =
            sandbox.ok("llvm-objdump-22 --disassemble-symbols=call --no-show-raw-insn a.out");
        code.lines().filter(|it| it.contains(":  ") && !it.contains("int3")).count()
    };
    let counts =
        ["x86_64", "aarch64"].map(|it| (count(it, "-Wl,--relvt-calls=inline"), count(it, MAPPED)));
    assert_eq!(counts, [(4, 5), (4, 6)]);
}

#[test]
fn what_cannot_be_mapped_fails_the_link() {
    let animal = "struct Animal { virtual int legs() { return 1; } };";
    let cases = [
        ("struct Cat : virtual Animal {};", MAPPED),
        ("namespace { struct Cat : Animal {}; }", MAPPED),
        ("struct Cat : Animal {};", &format!("{MAPPED},--relvt-keep=Cat")),
        ("struct Cat : Animal {};", &format!("{MAPPED},--relvt-audit")),
        (
            "struct Pet { virtual void sit() {} }; struct Cat : Animal, Pet {} constant; void *kept = &constant;",
            &format!("{MAPPED},--thinlto-index-only,-u,kept -flto=thin"),
        ),
        ("struct Cat : Animal {};", "-Wl,--relvt-mapped=Animal"),
        ("struct Cat : Animal {};", "-Wl,--relvt-mapped=Plant,--relvt-schema=zoo.schema"),
    ];
    let messages = cases.map(|(cat, options)| {
        let main = "int main() { Animal *volatile it = new Cat; return it->legs(); }";
        Sandbox::with(&[("main.cpp", &format!("{animal} {cat} {main}"))])
            .fails(&format!("relvt c++ main.cpp {options}"))
    });
    insta::assert_snapshot!(messages.concat());
}

#[test]
fn two_processes_share_objects_through_boost() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/mapped/run");
    assert_eq!(
        Sandbox::with(&[]).ok(&format!("'{example}'")),
        "square of area 9\nbox of area 10\n"
    );
}
