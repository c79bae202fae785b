//! The program that the ThinLTO tests build.

use relvt_tests::Sandbox;

pub const COMPILE: &str = "relvt c++ -O2 -flto=thin -c";
pub const LINK: &str = "relvt c++ -O2 -flto=thin";

pub const ZOO_H: &str = r#"
extern "C" int printf(const char *, ...);
struct Animal {
  virtual int age();
  virtual int legs();
  virtual int eyes();
};
struct Bird : Animal {
  int age() override;
  int legs() override;
};
Animal *make(int kind);
int describe(Animal *animal);
int unrelated();
"#;
pub const ANIMALS: &str = r#"#include "zoo.h"
int Animal::age() { return 10; }
int Animal::legs() { return 4; }
int Animal::eyes() { return 2; }
int Bird::age() { return 3; }
int Bird::legs() { return 2; }
"#;
pub const MAKE: &str = r#"#include "zoo.h"
[[gnu::noinline]] Animal *make(int kind) { return kind ? new Bird : new Animal; }
"#;
pub const DESCRIBE: &str = r#"#include "zoo.h"
[[gnu::noinline]] int describe(Animal *it) { return it->legs() * 100 + it->eyes(); }
"#;
pub const MAIN: &str = r#"#include "zoo.h"
int main() { printf("%d %d %d\n", describe(make(0)), describe(make(1)), unrelated()); }
"#;
pub const OTHER: &str = "[[gnu::noinline]] int unrelated() { return 7; }\n";
pub const OBJECTS: &str = "animals.o make.o describe.o main.o other.o";
pub const OUTPUT: &str = "402 202 7\n";

pub fn zoo() -> Sandbox {
    let sandbox = Sandbox::with(&[
        ("zoo.h", ZOO_H),
        ("animals.cpp", ANIMALS),
        ("make.cpp", MAKE),
        ("describe.cpp", DESCRIBE),
        ("main.cpp", MAIN),
        ("other.cpp", OTHER),
    ]);
    sandbox.ok(&format!("{COMPILE} *.cpp"));
    sandbox
}

pub fn relocations(sandbox: &Sandbox, program: &str) -> u64 {
    let json = sandbox.ok(&format!("relvt size --json {program}"));
    let size: serde_json::Value = serde_json::from_str(&json).unwrap();
    size["relocations"]["total"].as_u64().unwrap()
}
