//! One dense program of a library, an executable and a plugin, which must print what its stock
//! build prints.

use super::{CONTRACT, NATIVE, assert_has, text};
use itertools::Itertools;
use relvt_abi::regime::Regime;
use relvt_lld_hook::elf::{Linked, Value};
use relvt_tests::Sandbox;
use relvt_tests::targets::TARGETS;

/// The stem of each module's source, and the rest of its link. They run in a build's directory.
const MODULES: [(&str, &str); 3] = [
    ("zoo", "-shared -o libzoo.so"),
    ("app", "-rdynamic -L. -lzoo -Wl,-rpath,'$ORIGIN' -o app"),
    ("plugin", "-shared -L. -lzoo -o plugin.so"),
];
const LATER: (&str, &str) = ("later", "-shared -L. -lzoo -o later.so");

#[derive(Clone, Copy, Default)]
struct Mode<'a> {
    flags: &'a str,
    /// For the executable, in place of `-fPIC`.
    fixed_address: bool,
    emulator: &'a str,
}

struct Zoo<'a> {
    sandbox: Sandbox,
    mode: Mode<'a>,
}

impl<'a> Zoo<'a> {
    /// Builds it in `stock` and, with a contract, in `relvt`, and compares the two.
    fn build(mode: Mode<'a>) -> Self {
        let sandbox = Sandbox::with(&[
            ("zoo.h", include_str!("zoo.h")),
            ("host.h", include_str!("host.h")),
            ("zoo.cpp", include_str!("zoo.cpp")),
            ("app.cpp", include_str!("app.cpp")),
            ("plugin.cpp", include_str!("plugin.cpp")),
            ("later.cpp", include_str!("later.cpp")),
        ]);
        sandbox.ok("mkdir stock relvt");
        let zoo = Self { sandbox, mode };
        for module in MODULES {
            zoo.compile(module);
            zoo.link(module, "-Wl,--lto-CGO0");
        }
        zoo.sandbox.write("said", zoo.sandbox.ok("cd relvt; relvt product . -o app.relvt"));
        MODULES.into_iter().for_each(|it| zoo.link(it, CONTRACT));
        zoo.compare("./plugin.so");
        assert_eq!(zoo.regime("zoo", "Cage"), Regime::Private);
        for (module, class) in
            [("zoo", "Animal"), ("zoo", "Quiet"), ("app", "Keeper"), ("plugin", "Flood")]
        {
            assert_eq!(zoo.regime(module, class), Regime::Shared, "{class} in {module}");
        }
        zoo
    }

    /// The flags of a module's compilation, and those of its link.
    fn flags(&self, stem: &str) -> [String; 2] {
        let is_fixed = self.mode.fixed_address && stem == "app";
        let own = if is_fixed { ["-fno-pic", "-no-pie"] } else { ["-fPIC", ""] };
        own.map(|it| format!("{} {it}", self.mode.flags))
    }

    /// Also links the stock module. That needs no optimisation to say what is right.
    fn compile(&self, (stem, rest): (&str, &str)) {
        let [compile, link] = self.flags(stem);
        self.sandbox.ok(&format!(
            "cd stock; {NATIVE} {compile} {link} -fno-lto ../{stem}.cpp {rest}
             cd ../relvt; relvt c++ -O2 {compile} -c ../{stem}.cpp"
        ));
    }

    fn link(&self, (stem, rest): (&str, &str), options: &str) {
        let [_, flags] = self.flags(stem);
        self.sandbox.ok(&format!(
            "cd relvt; relvt c++ {flags} {stem}.o {rest} {options} -Wl,--relvt-report={stem}.json"
        ));
    }

    #[track_caller]
    fn compare(&self, plugins: &str) -> String {
        let run =
            |side| self.sandbox.ok(&format!("cd {side}; {} ./app {plugins}", self.mode.emulator));
        let (stock, relvt) = (run("stock"), run("relvt"));
        assert_has(&stock, "~Keeper");
        assert_eq!(stock.lines().collect_vec(), relvt.lines().collect_vec());
        assert_has(&self.sandbox.ok("relvt verify relvt"), "follow a contract, and they agree");
        relvt
    }

    fn regime(&self, stem: &str, class: &str) -> Regime {
        let report = self.sandbox.report(&format!("relvt/{stem}.json"));
        let mut hierarchies = report.hierarchies.iter();
        let found = hierarchies.find(|it| it.classes.iter().any(|it| it.name.ends_with(class)));
        found.unwrap_or_else(|| panic!("{stem} has no {class}")).regime.unwrap()
    }

    fn add_later_plugin(&self) {
        self.compile(LATER);
        self.link(LATER, CONTRACT);
        assert_has(&self.compare("./later.so ./plugin.so"), "7Quieter 1 0\nit.volume() = 23\n");
        assert_eq!(self.regime("later", "Wolf"), Regime::Shared);
    }

    /// The classes whose type_info the library holds. Each such object needs relocations.
    fn type_infos(&self, side: &str) -> Vec<String> {
        let path = format!("{side}/libzoo.so");
        let file = Linked::open(&self.sandbox.path(&path)).unwrap();
        let symbols = self.sandbox.ok(&format!("llvm-nm-22 -C --defined-only {path}"));
        let named = symbols.lines().filter_map(|it| it.split_once(" typeinfo for "));
        let named = named.map(|it| it.1.to_owned()).sorted().collect_vec();
        let vptrs = file.relocations.iter().filter(|it| it.value == Value::TypeInfoVptr);
        assert_eq!(vptrs.count(), named.len(), "{named:?}");
        named
    }
}

#[test]
fn full_lto() {
    let zoo = Zoo::build(Mode::default());
    let sandbox = &zoo.sandbox;
    let why = "for it in Mallard 'Crawler<8>' Cage; do relvt why relvt/app.relvt $it; done";
    let shown = [text(sandbox, "said"), text(sandbox, "relvt/app.relvt"), sandbox.ok(why)];
    insta::assert_snapshot!(shown.join("\n"));

    for module in ["libzoo.so", "app", "plugin.so"] {
        let file = Linked::open(&sandbox.path(&format!("relvt/{module}"))).unwrap();
        let tables = file.section(relvt_abi::symbols::TABLES_SECTION).unwrap();
        assert!(!tables.writable && !tables.addresses.is_empty(), "{module}");
        assert!(
            file.relocations.iter().all(|it| !tables.addresses.contains(&it.place)),
            "{module}"
        );
        let exports = file.exports().unwrap().into_iter().map(|it| it.name);
        let mut tables = exports.filter(|it| it.starts_with("_ZTV") || it.starts_with("_ZTT"));
        assert_eq!(tables.find(|it| !it.ends_with(".relvt")), None, "{module}");
    }
    let [stock, relvt] = ["stock", "relvt"].map(|it| zoo.type_infos(it));
    let has = |all: &[String], class: &str| all.iter().any(|it| it.ends_with(class));
    assert!(has(&relvt, "Escape"), "it is thrown: {relvt:?}");
    for class in ["Quiet", "Quieter", "Duck", "Swimmer", "Stray", "Cage"] {
        assert!(has(&stock, class) && !has(&relvt, class), "{class} in {relvt:?}");
    }

    assert_has(&sandbox.ok("cd relvt; relvt product . -o app.relvt"), "has not changed");
    zoo.add_later_plugin();
}

#[test]
fn thin_lto_with_hidden_visibility() {
    Zoo::build(Mode { flags: "-flto=thin -fvisibility=hidden", ..Mode::default() })
        .add_later_plugin();
}

#[test]
fn libcxx() {
    Zoo::build(Mode { flags: "-stdlib=libc++", ..Mode::default() }).add_later_plugin();
}

#[test]
fn an_executable_at_a_fixed_address() {
    Zoo::build(Mode { fixed_address: true, ..Mode::default() });
}

fn on_target(flags: &str) {
    let target = TARGETS.iter().find(|it| it.flags == flags).unwrap();
    Zoo::build(Mode { flags, emulator: target.emulator, ..Mode::default() });
}

#[test]
fn on_aarch64() {
    on_target("--target=aarch64-linux-gnu");
}

#[test]
fn on_arm() {
    on_target("-flto=thin --target=arm-linux-gnueabihf -mthumb");
}

#[test]
fn on_i686() {
    on_target("--target=i686-linux-gnu");
}

#[test]
fn on_riscv() {
    on_target("-flto=thin --target=riscv64-linux-gnu");
}
