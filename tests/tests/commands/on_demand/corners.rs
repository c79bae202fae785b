//! Ways in which an address could get out before its table is built, or lie at no fixed distance.

use super::OPTION;
use relvt_tests::Sandbox;

/// A table fills pages of its own, so that no neighbour's test builds it.
const TABLE_H: &str = r#"
#include <stdio.h>
struct Table { const char *words[1024]; long number; };
#define TABLE {{[0 ... 1023] = "word"}, 1}
static volatile int at = 600;
"#;

/// `commands` can use `$CC`, which has the option.
#[track_caller]
fn prints(files: &[(&str, &str)], commands: &str, expected: &str) {
    let sandbox = Sandbox::with(files);
    sandbox.write("table.h", TABLE_H);
    for lto in ["full", "thin"] {
        let compiler = format!("CC='relvt cc -O2 -include table.h -flto={lto} {OPTION}'");
        assert_eq!(sandbox.ok(&format!("{compiler}; {commands}; ./a.out")), expected, "{lto}");
    }
}

#[test]
fn an_export_that_the_compiler_takes_to_bind_locally() {
    let library = "int one(void) { return 1; } int three = 3;
        static const struct { int (*call)(void), *value; long n; } all[] = {{one, &three, 1}, {0, 0, 2}};
        int sum(int at) { return all[at].call() + *all[at].value; }";
    prints(
        &[
            ("library.c", library),
            ("main.c", r#"int sum(int); int main() { printf("%d", sum(0)); }"#),
        ],
        "$CC -fPIC -fno-semantic-interposition -shared library.c -o library.so; $CC main.c ./library.so",
        "4",
    );
}

#[test]
fn an_absolute_symbol_and_the_end_of_a_huge_array() {
    let main = r#"
        extern char limit[] __attribute__((visibility("hidden")));
        static char huge[3ul << 30];
        static const struct { char *ends[3]; long n; } all = {{huge, huge + sizeof huge, limit}, 1};
        int main() { printf("%td %p", all.ends[at - 599] - all.ends[at - 600], all.ends[at - 598]); }"#;
    let commands = "$CC -mcmodel=medium main.c -Wl,--defsym=limit=0x1234";
    prints(&[("main.c", main)], commands, "3221225472 0x1234");
}

#[test]
fn the_shim_needs_no_c_library() {
    let main = r#"
        static const struct Table table = TABLE;
        void _start(void) { __asm__ volatile("syscall" :: "a"(60), "D"(!table.words[at])); }"#;
    prints(&[("main.c", main)], "$CC -nostdlib -static-pie -ffreestanding main.c", "");
}

#[test]
fn a_resolver_reads_a_table_of_another_file() {
    let main = r#"
        int pick(void);
        static int one(void) { return 1; }
        static void *resolve(void) { return pick() == 'w' ? one : 0; }
        int chosen(void) __attribute__((ifunc("resolve")));
        int main() { printf("%d", chosen()); }"#;
    let pick = "static const struct Table table = TABLE;
        __attribute__((noinline)) int pick(void) { return *table.words[at]; }";
    for commands in
        ["$CC main.c pick.c", "clang-22 -include table.h -g -c main.c; $CC main.o pick.c"]
    {
        prints(&[("main.c", main), ("pick.c", pick)], commands, "1");
    }
}

#[test]
fn a_packed_constant_is_read_before_the_programs_constructors() {
    let main = r#"
        extern const struct Table table;
        static const struct __attribute__((packed)) { char tag; const struct Table *to; } list[2] = {{1, &table}};
        void hook(void) { puts(list[at - 600].to->words[at] ?: "null"); }
        int main() {}"#;
    let library =
        "void hook(void); __attribute__((constructor)) static void start(void) { hook(); }";
    prints(
        &[
            ("main.c", main),
            ("table.c", "const struct Table table = TABLE;"),
            ("library.c", library),
        ],
        "$CC -g -fPIC -shared library.c -o library.so; $CC main.c table.c ./library.so",
        "word\n",
    );
}

#[test]
fn an_asm_goto_stores_the_address() {
    let main = r#"
        static const struct Table table = TABLE;
        extern const int __start_probes[];
        __attribute__((noinline)) int probe(void) {
          __asm__ goto(".pushsection probes,\"aR\"\n.long %c0-.\n.popsection" :: "i"(&table) :: on);
          return 0;
          on: return 1;
        }
        int main() {
          const struct Table *it = (const void *)((const char *)__start_probes + *__start_probes);
          puts(it->words[at] ?: "null");
          return probe();
        }"#;
    prints(&[("main.c", main)], "$CC main.c", "word\n");
}

#[test]
fn a_computed_goto_reads_its_labels_from_a_table() {
    let main = r#"
        int main() {
          static void *const labels[] = {&&first, &&second, &&done};
          int step = at - 600;
          goto *labels[step];
          first: puts("first"); goto *labels[at - 599];
          second: puts("second"); goto *labels[at - 598];
          done:;
        }"#;
    prints(&[("main.c", main)], "$CC main.c", "first\nsecond\n");
}
