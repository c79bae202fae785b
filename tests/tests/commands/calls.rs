//! Which calls go through stubs, and whether the cost model knows their sizes.

use object::{Object, ObjectSymbol};
use relvt_abi::report::Dispatch;
use relvt_tests::Sandbox;
use relvt_tests::targets::{TARGETS, Target};

/// Eight calls that run once each, and one in a loop. Four targets are too many for a guard.
const PROGRAM: &str = r#"
struct Shape { virtual void pad() {} virtual void grow() {} };
template <int N> struct Sized : Shape { void grow() override { size += N; } int size = 0; };
extern "C" {
[[gnu::noinline, gnu::used]] void after() { asm volatile(""); }
[[gnu::noinline, gnu::used]] void frame(Shape *) { after(); asm volatile(""); }
#define ONCE(name) [[gnu::noinline, gnu::used]] void name(Shape *it) { it->grow(); after(); asm volatile(""); }
ONCE(once) ONCE(b) ONCE(c) ONCE(d) ONCE(e) ONCE(f) ONCE(g) ONCE(h)
[[gnu::noinline]] void loop(Shape *it, int count) {
#pragma nounroll
  do it->grow(); while (--count);
}
}
int main(int count, char **) {
  Shape *volatile shapes[] = {new Shape, new Sized<1>, new Sized<2>, new Sized<3>};
  for (int left = 1000; left--;) once(shapes[left % 4]);
  loop(shapes[count], count);
  auto volatile pinned = &Shape::pad;
  (shapes[0]->*pinned)();
}
"#;

fn build(flags: &str) -> (Sandbox, Dispatch) {
    let sandbox = Sandbox::with(&[("main.cpp", PROGRAM)]);
    let dispatch = rebuild(&sandbox, flags);
    (sandbox, dispatch)
}

fn rebuild(sandbox: &Sandbox, flags: &str) -> Dispatch {
    sandbox
        .warns(&format!("relvt c++ -O2 {flags} main.cpp -o main -Wl,--relvt-report=report.json"));
    sandbox.report("report.json").dispatch
}

fn sites(dispatch: Dispatch) -> (u64, u64) {
    (dispatch.inline_sites, dispatch.stub_sites)
}

#[test]
fn calls_in_and_under_loops_stay_inline() {
    let (_, dispatch) = build("");
    assert_eq!((sites(dispatch), dispatch.stubs), ((2, 7), 1));
}

/// ThinLTO supposes that a loop in another file calls any small function that it can reach. So here
/// those of the eight calls are internal.
#[test]
fn thin_lto_gives_each_call_the_form_that_full_lto_does() {
    let program = PROGRAM
        .replace(", gnu::used]] void name", "]] static void name")
        .replace("  loop(", "  #define CALL(name) name(shapes[count]);\n  CALL(b) CALL(c) CALL(d) CALL(e) CALL(f) CALL(g) CALL(h) loop(");
    let sandbox = Sandbox::with(&[("main.cpp", &program)]);
    for (flags, stub_sites) in
        [("", 7), ("-Os", 9), ("-Wl,--relvt-calls=inline", 0), ("-Wl,--relvt-calls=stub", 9)]
    {
        for lto in ["-flto=full", "-flto=thin"] {
            let reported = sites(rebuild(&sandbox, &format!("{lto} {flags}")));
            assert_eq!(reported, (9 - stub_sites, stub_sites), "{lto} {flags}");
            let code = sandbox.ok("./main; llvm-objdump-22 -d main");
            let calls = code.lines().filter(|it| it.ends_with(" <relvt.dispatch.1>")).count();
            assert_eq!(calls as u64, stub_sites, "{lto} {flags}");
        }
    }
}

/// `far` is a large function, three calls away from the loop. `unused` is dropped with its slot.
#[test]
fn dropped_code_pays_for_a_call_that_a_loop_leads_to_from_afar() {
    let far = r#"
        #define TEN(it) it it it it it it it it it it
        [[gnu::noinline]] static void far(Shape *it) { TEN(TEN(after();)) it->grow(); after(); }
        [[gnu::noinline]] static void middle(Shape *it) { far(it); after(); }
        [[gnu::noinline]] static void near(Shape *it) { middle(it); after(); }
        void Shape::unused() { UNUSED }
        int main"#;
    let program = PROGRAM
        .replace("virtual void pad", "virtual void unused(); virtual void pad")
        .replace("int main", far)
        .replace("once(shapes[left % 4]);", "near(shapes[left % 4]);");
    let sandbox = Sandbox::with(&[("main.cpp", &program)]);
    assert_eq!(sites(rebuild(&sandbox, "-DUNUSED=")), (1, 9));
    assert_eq!(sites(rebuild(&sandbox, "'-DUNUSED=TEN(TEN(after();))'")), (2, 8));
    sandbox.ok("./main");
}

#[test]
fn a_wide_slot_leads_backwards_too() {
    let program =
        PROGRAM.replace("void grow() override", "[[gnu::section(\"early\")]] void grow() override");
    let sandbox = Sandbox::with(&[("main.cpp", &program)]);
    sandbox.write("early.ld", "SECTIONS { early : { *(early) } } INSERT BEFORE .rodata;");
    for lto in ["-flto=full", "-flto=thin"] {
        rebuild(&sandbox, &format!("{lto} -Wl,-T,early.ld"));
        let code = sandbox.ok("./main; llvm-objdump-22 --disassemble-symbols=loop main");
        assert!(code.contains("addq") && !code.contains("movslq"), "{lto}: {code}");
    }
}

#[test]
fn the_option_forces_either_form() {
    assert_eq!(sites(build("-Wl,--relvt-calls=inline").1), (9, 0));
    assert_eq!(sites(build("-Wl,--relvt-calls=stub").1), (0, 9));
}

#[test]
fn size_alone_decides_when_optimising_for_size() {
    assert_eq!(sites(build("-Os").1), (0, 9));
    assert_eq!(sites(build("-Oz").1), (0, 9));
}

#[test]
fn a_profile_overrules_the_loops() {
    let (sandbox, _) = build("-fprofile-generate");
    sandbox.ok("LLVM_PROFILE_FILE=raw ./main; llvm-profdata-22 merge raw -o profile");
    // The loop ran once, and `once` a thousand times.
    let dispatch = rebuild(&sandbox, "-fprofile-use=profile -Wl,-mllvm,-disable-icp");
    assert_eq!(sites(dispatch), (1, 8));
    assert!(!sandbox.ok("llvm-objdump-22 --disassemble-symbols=once main").contains("dispatch"));
}

#[test]
fn no_stub_where_calling_one_is_longer() {
    assert_eq!(sites(build("-mcmodel=large").1), (9, 0));
}

fn symbol_size(sandbox: &Sandbox, name: &str) -> u64 {
    let data = sandbox.read("main");
    let symbol_size = object::File::parse(&*data).unwrap().symbol_by_name(name).map(|it| it.size());
    symbol_size.unwrap_or_else(|| panic!("no symbol {name}"))
}

#[test]
fn estimates_hold_in_the_linked_file_on_every_target() {
    for Target { flags, emulator } in &TARGETS {
        let near = |what: &str, actual: u64, estimate: u64, slop: u64| {
            assert!(actual.abs_diff(estimate) <= slop, "{flags}: {what}: {actual}, not {estimate}");
        };
        let site = |sandbox: &Sandbox| symbol_size(sandbox, "once") - symbol_size(sandbox, "frame");
        let (sandbox, dispatch) = build(&format!("{flags} -Wl,--relvt-calls=stub"));
        let sizes = dispatch.sizes.unwrap();
        sandbox.ok(&format!("{emulator} ./main"));
        near("a stub's site", site(&sandbox), sizes.stub_site, sizes.slop);
        assert_eq!(symbol_size(&sandbox, "relvt.dispatch.1"), sizes.stub, "{flags}");

        rebuild(&sandbox, &format!("{flags} -Wl,--relvt-calls=inline"));
        near("an inline site", site(&sandbox), sizes.relative_site, sizes.slop);
    }
}

#[test]
fn a_distance_past_32_bits_is_refused() {
    for flags in ["", "--target=aarch64-linux-gnu", "--target=riscv64-linux-gnu"] {
        let sandbox = Sandbox::with(&[(
            "main.cpp",
            &PROGRAM
                .replace("void grow() override", "[[gnu::section(\"far\")]] void grow() override"),
        )]);
        let far = "-fno-asynchronous-unwind-tables -fno-exceptions -Wl,-T,far.ld";
        sandbox.write("far.ld", "SECTIONS { far 0x200000000 : { *(far) } } INSERT AFTER .bss;");
        let message = sandbox.fails(&format!("relvt c++ -O2 {flags} {far} main.cpp -o main"));
        assert!(
            message.contains("relvt_vtables") || message.contains("2 GiB from"),
            "{flags}: {message}"
        );
        assert!(!sandbox.path("main").exists());
    }
}

/// Here the low half of the slot's distance leads into `.text`, and so looks right.
#[test]
fn a_wide_slot_past_32_bits_is_refused_wherever_its_low_half_leads() {
    let program =
        PROGRAM.replace("void grow() override", "[[gnu::section(\"far\")]] void grow() override");
    let sandbox = Sandbox::with(&[("main.cpp", &program)]);
    let script = "SECTIONS { far ADDR(.text) + 0x200000000 : { *(far) } } INSERT AFTER .bss;";
    sandbox.write("far.ld", script);
    let flags = "-fno-asynchronous-unwind-tables -fno-exceptions -Wl,-T,far.ld";
    let message = sandbox.fails(&format!("relvt c++ -O2 {flags} main.cpp -o main"));
    assert!(message.contains("leads to code more than 2 GiB from"), "{message}");
}
