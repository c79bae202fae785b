//! Each change to the library, with each kind of client, beside the stock build.

use super::{LIBRARY, RESILIENT, library, sources};
use crate::programs::STOCK;
use crate::thin::distributed::DISTRIBUTED;
use itertools::Itertools;
use relvt_tests::targets::TARGETS;
use relvt_tests::{Outcome, Sandbox};
use std::os::unix::process::ExitStatusExt;

const CHANGES: [&str; 5] = ["INSERT", "APPEND", "REORDER", "MOVE", "REMOVE"];
const CLIENTS: [&str; 2] = ["caller", "subclass"];

fn run(sandbox: &Sandbox, version: &str, program: &str) -> Outcome {
    sandbox.run(&format!("ulimit -c 0; export LD_LIBRARY_PATH={version}:.; exec {program}"))
}

/// Returns what each stock client prints with the version that it was built for.
fn expected(sandbox: &Sandbox, flags: &str) -> [Outcome; 2] {
    sandbox.ok(&format!("mkdir stock-old; {STOCK} {LIBRARY} {flags} -o stock-old/libshape.so"));
    CLIENTS.map(|client| {
        sandbox.ok(&format!(
            "{STOCK} -O2 {flags} main.cpp {client}.cpp -Lstock-old -lshape -o stock-{client}"
        ));
        let outcome = run(sandbox, "stock-old", &format!("./stock-{client}"));
        assert!(outcome.status.success() && !outcome.stdout.is_empty(), "{outcome:?}");
        outcome
    })
}

fn clients(sandbox: &Sandbox, flags: &str) {
    library(sandbox, "old", flags);
    for client in CLIENTS {
        sandbox
            .ok(&format!("relvt c++ -O2 {flags} main.cpp {client}.cpp -Lold -lshape -o {client}"));
    }
}

fn matrix(flags: &str) -> String {
    let sandbox = sources();
    let expected = expected(&sandbox, flags);
    clients(&sandbox, flags);
    let mut rows = CHANGES.iter().map(|change| {
        library(&sandbox, "new", &format!("{flags} -D{change}"));
        sandbox.ok(&format!(
            "mkdir -p stock; {STOCK} {LIBRARY} {flags} -D{change} -o stock/libshape.so"
        ));
        let mut cells = CLIENTS.iter().zip(&expected).map(|(client, expected)| {
            assert_eq!(&run(&sandbox, "old", &format!("./{client}")), expected);
            assert_eq!(&run(&sandbox, "new", &format!("./{client}")), expected, "{change}");
            let stock =
                run(&sandbox, "stock", &format!("sh -c 'timeout 5 ./stock-{client} || exit 1'"));
            format!("{client}: stock {}", if stock == *expected { "right" } else { "wrong" })
        });
        format!("{change:8} {}", cells.join(", "))
    });
    rows.join("\n")
}

#[test]
fn classes_with_key_functions() {
    insta::assert_snapshot!(matrix(""));
}

#[test]
fn classes_that_are_all_inline() {
    insta::assert_snapshot!(matrix("-DKEYLESS"));
}

const ALL: &str = "-DINSERT -DREORDER -DMOVE -DREMOVE";

#[test]
fn every_change_at_once_in_other_modes() {
    for flags in ["-O0 -g", "-flto=thin", "-flto=thin -O0 -DKEYLESS", "-stdlib=libc++ -DKEYLESS"] {
        let sandbox = sources();
        let expected = expected(&sandbox, flags);
        clients(&sandbox, flags);
        library(&sandbox, "new", &format!("{flags} {ALL}"));
        for (client, expected) in CLIENTS.iter().zip(expected) {
            assert_eq!(run(&sandbox, "new", &format!("./{client}")), expected, "{flags}");
        }
    }
}

/// A stock backend cannot change the vptrs of a constant object, so the client has none.
#[test]
fn every_change_at_once_in_distributed_builds() {
    let shared = format!("-shared -Wl,-soname,libshape.so {RESILIENT}");
    for (link, flags) in DISTRIBUTED.into_iter().zip(["-DNO_CONSTANT", "-DNO_CONSTANT -DKEYLESS"]) {
        let sandbox = sources();
        let expected = expected(&sandbox, flags);
        let compile = format!("relvt c++ -O2 -flto=thin {flags} -c");
        for (version, changes) in [("old", ""), ("new", ALL)] {
            sandbox.ok(&format!("mkdir {version}; {compile} -fPIC {changes} library.cpp"));
            link(&sandbox, "library.o", &shared, &format!("{version}/libshape.so"));
        }
        sandbox.ok(&format!("{compile} main.cpp caller.cpp subclass.cpp"));
        for (client, expected) in CLIENTS.iter().zip(expected) {
            link(&sandbox, &format!("main.o {client}.o"), "-Lold -lshape", client);
            for version in ["old", "new"] {
                let outcome = run(&sandbox, version, &format!("./{client}"));
                assert_eq!(outcome, expected, "{client} {flags} with the {version} library");
            }
        }
    }
}

#[test]
fn every_change_at_once_on_other_processors() {
    let sandbox = sources();
    let [_, expected] = expected(&sandbox, "-DKEYLESS");
    let wanted = ["-mbranch-protection=standard", "-mthumb", "riscv64-linux-gnu", "i686-linux-gnu"];
    for target in TARGETS.iter().filter(|it| wanted.iter().any(|end| it.flags.ends_with(end))) {
        let flags = format!("{} -DKEYLESS", target.flags);
        library(&sandbox, "new", &flags);
        sandbox.ok(&format!(
            "relvt c++ -O2 {flags} main.cpp subclass.cpp -Lnew -lshape -Wl,-rpath,new"
        ));
        library(&sandbox, "new", &format!("{flags} {ALL}"));
        assert_eq!(sandbox.run(&format!("{} ./a.out", target.emulator)), expected, "{flags}");
    }
}

#[test]
fn a_library_and_a_plugin_as_clients() {
    let sandbox = sources();
    let [_, expected] = expected(&sandbox, "-DKEYLESS");
    library(&sandbox, "old", "-DKEYLESS");
    library(&sandbox, "new", &format!("-DKEYLESS {ALL}"));
    sandbox.write(
        "host.c",
        "#include <dlfcn.h>\nint main() { ((void (*)(void))dlsym(dlopen(\"libclient.so\", RTLD_NOW), \"run\"))(); }",
    );
    sandbox.ok(&format!(
        "relvt c++ -O2 -fPIC -shared -DKEYLESS subclass.cpp -Lold -lshape -o libclient.so
         clang-22 host.c -o host; {STOCK} main.cpp -L. -lclient -o user"
    ));
    assert_eq!(run(&sandbox, "new", "./host"), expected);
    assert_eq!(run(&sandbox, "new", "./user"), expected);
    let exported = sandbox.ok("llvm-nm-22 -D --defined-only libclient.so");
    assert!(
        exported.contains("_ZTI6Circle")
            && !exported.contains("_ZTV5Shape")
            && !exported.contains("_ZTI5Shape"),
        "{exported}"
    );
}

#[track_caller]
fn assert_stops(outcome: Outcome, printed: &str, message: &str) {
    assert_eq!((outcome.status.signal(), &*outcome.stderr), (Some(6), message));
    assert!(outcome.stdout.ends_with(printed), "{outcome:?}");
}

#[test]
fn a_call_with_no_function_stops_there_by_name() {
    let sandbox = sources();
    clients(&sandbox, "");
    library(&sandbox, "removed", "-DREMOVE_CALLED");
    let gone = "relvt: 'Shape::area() const -> int' is no longer in its library\n";
    assert_stops(run(&sandbox, "removed", "./caller"), "4 4 square\n", gone);
    library(&sandbox, "pure", "-DPURE");
    let pure = "relvt: 'Shape::added() const -> int' is pure virtual, and this object's class does not override it\n";
    assert_stops(run(&sandbox, "pure", "./subclass"), "area 31\n", pure);
}

/// A library that never makes a Handler, so that it has no table for one.
fn handler(members: &str, call: &str) -> Sandbox {
    let header = format!(
        "struct Handler {{\n#ifdef NEW\n{members}\n#endif\nvirtual int on() = 0; }};\nint send(Handler &);"
    );
    let source = format!(
        "#include \"handler.h\"\nint send(Handler &it) {{\n#ifdef NEW\n{call}\n#endif\nreturn it.on(); }}"
    );
    let client = "#include \"handler.h\"\nstruct Mine : Handler { int on() override { return 4; } } mine;
        int main(int count, char **) { if (count > 1) **(char *volatile *)(void *)&mine = 0; return send(mine); }";
    let sandbox =
        Sandbox::with(&[("handler.h", &header), ("library.cpp", &source), ("main.cpp", client)]);
    library(&sandbox, "old", "");
    library(&sandbox, "new", "-DNEW");
    sandbox.ok("relvt c++ -O2 main.cpp -Lold -lshape");
    sandbox
}

#[test]
fn a_new_inline_function_is_inherited_though_the_library_has_no_table() {
    let members = "template <class T> static T twice(T it) { return 2 * it; }\nvirtual int added() { return twice(on()); }";
    let sandbox = handler(members, "return it.added() + 1;");
    assert_eq!(run(&sandbox, "new", "./a.out").status.code(), Some(9));
}

#[test]
fn a_built_table_is_read_only() {
    let sandbox = handler("", "");
    assert_eq!(run(&sandbox, "new", "./a.out").status.code(), Some(4));
    assert_eq!(run(&sandbox, "new", "./a.out write").status.signal(), Some(11));
}

#[test]
fn growth_past_the_limit_is_refused_at_load() {
    let members = |count| (0..count).map(|it| format!("virtual void added{it}() = 0;")).join("\n");
    assert_eq!(run(&handler(&members(128), ""), "new", "./a.out").status.code(), Some(4));
    assert_stops(
        run(&handler(&members(129), ""), "new", "./a.out"),
        "",
        "relvt: class 'Handler' has gained too many virtual functions since this client was built\n>>> rebuild the client\n",
    );
}

#[test]
fn a_client_built_without_relvt_sees_the_standard_layout() {
    let sandbox = sources();
    let expected = expected(&sandbox, "");
    library(&sandbox, "old", "");
    for (client, expected) in CLIENTS.iter().zip(expected) {
        assert_eq!(run(&sandbox, "old", &format!("./stock-{client}")), expected);
    }
}

#[test]
fn a_call_takes_two_more_instructions() {
    let sandbox = sources();
    library(&sandbox, "old", "");
    sandbox.write(
        "call.cpp",
        "#include \"shape.h\"\nextern \"C\" int call(Shape *it) { return it->area(); }",
    );
    let count = |driver: &str| {
        sandbox.ok(&format!("{driver} -O2 -fPIC -shared call.cpp -Lold -lshape -o call.so"));
        sandbox
            .ok("llvm-objdump-22 --disassemble-symbols=call --no-show-raw-insn call.so")
            .lines()
            .filter(|it| it.contains(":  ") && !it.contains("int3"))
            .count()
    };
    assert_eq!((count(STOCK), count("relvt c++")), (2, 4));
}
