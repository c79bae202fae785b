//! Stubs, guarded calls, audits and packed tables, in each kind of thin link.
//!
//! A program prints the same without any of these, so the tests read the linked file. The classes,
//! their constructors and their callers are in different modules.

use super::distributed::{DISTRIBUTED, Linker};
use super::zoo::*;
use crate::programs::section;
use object::{Object, ObjectSymbol};
use relvt_abi::symbols::TABLES_SECTION;
use relvt_tests::Sandbox;
use std::os::unix::process::ExitStatusExt;

fn link_locally(sandbox: &Sandbox, objects: &str, options: &str, output: &str) {
    sandbox.ok(&format!("{LINK} {objects} {options} -o {output}"));
}

const LINKERS: [(&str, Linker); 3] =
    [("local", link_locally), ("in-steps", DISTRIBUTED[0]), ("distributed", DISTRIBUTED[1])];

fn code(sandbox: &Sandbox, program: &str, function: &str) -> String {
    sandbox.ok(&format!("llvm-objdump-22 -C '--disassemble-symbols={function}' {program}"))
}

#[test]
fn a_call_goes_through_a_stub() {
    let sandbox = zoo();
    for (name, link) in LINKERS {
        link(&sandbox, OBJECTS, "-Wl,--relvt-calls=stub", name);
        assert_eq!(sandbox.ok(&format!("./{name}")), OUTPUT);
        let code = code(&sandbox, name, "describe(Animal*)");
        let binary = sandbox.read(name);
        let file = object::File::parse(&*binary).unwrap();
        let stub = file.symbol_by_name("relvt.dispatch.0").unwrap().address();
        assert!(code.contains(&format!("callq\t{stub:#x} ")) && !code.contains("*%"), "{code}");
    }
}

#[test]
fn a_hot_call_with_two_small_targets_is_guarded_and_inlined() {
    let sandbox = zoo();
    let hot = "#include \"zoo.h\"
        [[gnu::noinline]] int describe(Animal *it) {
          Animal *volatile hidden = it;
          int sum = it->eyes();
          for (int left = 100; left--;) sum += hidden->legs();
          return sum;
        }";
    sandbox.write("describe.cpp", hot);
    sandbox.ok(&format!("{COMPILE} describe.cpp"));
    for (name, link) in LINKERS {
        link(&sandbox, OBJECTS, "", name);
        assert_eq!(sandbox.ok(&format!("./{name}")), OUTPUT);
        let code = code(&sandbox, name, "describe(Animal*)");
        assert!(code.contains("cmpb") && !code.contains("call"), "{code}");
    }
}

#[test]
fn an_audit_stops_only_a_call_from_outside() {
    let sandbox = zoo();
    let outside = "#include \"zoo.h\"
        extern \"C\" int outside(Animal *it) { return it->legs(); }";
    let other = "#include \"zoo.h\"
        extern \"C\" int outside(Animal *);
        extern \"C\" char *getenv(const char *);
        int unrelated() { return getenv(\"OUTSIDE\") ? outside(make(1)) : 7; }";
    sandbox.write("outside.cpp", outside);
    sandbox.write("other.cpp", other);
    sandbox.ok(&format!("clang++-22 -O2 -c outside.cpp; {COMPILE} other.cpp"));
    for (name, link) in LINKERS {
        link(&sandbox, OBJECTS, "outside.o -Wl,--relvt-audit,--relvt-trust=outside.o", name);
        assert_eq!(sandbox.ok(&format!("./{name}")), OUTPUT);
        let outcome = sandbox.run(&format!("ulimit -c 0; OUTSIDE=1 exec ./{name}"));
        let told = "relvt: audit: outside code used the converted vtable of 'Bird'";
        assert!(
            outcome.status.signal() == Some(6) && outcome.stderr.starts_with(told),
            "{outcome:?}"
        );
    }
}

/// Of the three slots of each base, only the last is called.
const SEVERAL_H: &str = r#"
struct Left { virtual int a(); virtual int b(); virtual int left(); };
struct Middle { virtual int c(); virtual int d(); virtual int middle(); };
struct Right { virtual int e(); virtual int f(); virtual int right(); };
struct All : Left, Middle, Right {
  int left() override; int middle() override; int right() override;
  int own = 100;
};
int sum(Left *, Middle *, Right *);
"#;
const SEVERAL_CLASSES: &str = r#"#include "several.h"
int Left::a() { return 0; } int Left::b() { return 0; } int Left::left() { return 1; }
int Middle::c() { return 0; } int Middle::d() { return 0; } int Middle::middle() { return 2; }
int Right::e() { return 0; } int Right::f() { return 0; } int Right::right() { return 4; }
int All::left() { return own; } int All::middle() { return 2 * own; } int All::right() { return 4 * own; }
"#;
const SEVERAL_SUM: &str = r#"#include "several.h"
[[gnu::noinline]] int sum(Left *l, Middle *m, Right *r) { return l->left() + m->middle() + r->right(); }
"#;
const SEVERAL_MAIN: &str = r#"#include "several.h"
int main() {
#ifdef CONSTANT
  static All constant;
  All *volatile all = &constant;
#else
  All *volatile all = new All;
#endif
  return sum(all, all, all) + sum(new Left, new Middle, new Right) != 707;
}
"#;

#[test]
fn a_table_with_several_vptrs_is_as_tight_as_under_full_lto() {
    let sandbox = Sandbox::with(&[
        ("several.h", SEVERAL_H),
        ("classes.cpp", SEVERAL_CLASSES),
        ("sum.cpp", SEVERAL_SUM),
        ("main.cpp", SEVERAL_MAIN),
    ]);
    let bytes = |program: &str| {
        let told = sandbox.ok(&format!("./{program}; relvt verify {program}"));
        assert!(told.ends_with("all 6 slots lead into code\n"), "{told}");
        section(&sandbox.read(program), TABLES_SECTION).unwrap().len()
    };
    let thin = |flags: &str| {
        sandbox.ok(&format!("{COMPILE} {flags} *.cpp"));
        LINKERS.map(|(name, link)| {
            link(&sandbox, "classes.o sum.o main.o", "", name);
            bytes(name)
        })
    };
    // Each of the six address points has one slot, after the 16 bytes that start every image.
    let tight = 16 + 6 * 4;
    sandbox.ok("relvt c++ -O2 *.cpp -o full");
    assert_eq!((bytes("full"), thin("")), (tight, [tight; 3]));

    // The three address points that a constant holds stay aligned as pointers are. A stock backend
    // cannot change the constant, so there they also keep their standard distances.
    let [local, distributed @ ..] = thin("-DCONSTANT");
    assert!(local <= tight + 3 * 4, "{local}");
    assert!(distributed.iter().all(|&it| it > local), "{distributed:?}");
}
