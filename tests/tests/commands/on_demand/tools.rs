//! Debuggers, sanitizers, Valgrind and `dlclose` with pages that are built on demand.

use super::{OPTION, OUTPUT, compiled, link};

#[test]
fn a_debugger_shows_built_tables_live_and_in_a_core_file() {
    let sandbox = compiled("-g -O0 -fstandalone-debug");
    sandbox.ok(&format!("{} {OPTION}", link("-g -O0")));
    let questions =
        "-ex 'set print object on' -ex 'p *it' -ex 'info vtbl it' -ex 'p steps[1].name'";
    let live = format!("-ex 'break program.cpp:69' -ex run {questions} -ex 'gcore core' program");
    for arguments in [live, format!("{questions} program core")] {
        let said =
            sandbox.run(&format!("gdb -nx -batch -ex 'handle SIGUSR1 nostop' {arguments}")).stdout;
        for part in ["= (Both) {", "Both::what() const>", "\"next\""] {
            assert!(said.contains(part), "'{part}' is not in:\n{said}");
        }
    }
}

#[test]
fn sanitizers_and_valgrind_find_nothing() {
    for (flags, runner) in [
        ("-fsanitize=address,undefined", ""),
        ("-fsanitize=thread", "setarch -R"),
        ("", "valgrind -q --error-exitcode=9"),
    ] {
        let sandbox = compiled(flags);
        sandbox.ok(&format!("{} {OPTION}", link(flags)));
        assert_eq!(sandbox.ok(&format!("{runner} ./program")), OUTPUT, "{flags}");
    }
}

const HOST: &str = r#"
#include <dlfcn.h>
#include <relvt/on_demand.h>
#include <stdio.h>
static int mappings(void) {
  FILE *maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (int it; (it = getc(maps)) != EOF;) count += it == '\n';
  return fclose(maps), count;
}
int main(void) {
  int after[3];
  for (int round = 0; round < 3; ++round) {
    void *library = dlopen("./tables.so", RTLD_NOW);
    printf("%s ", ((const char *(*)(int))dlsym(library, "late"))(0));
    printf("%d\n", relvt_build_all());
    dlclose(library);
    after[round] = mappings();
  }
  return after[2] - after[0];
}
"#;

#[test]
fn a_library_takes_its_pages_with_it_when_it_is_closed() {
    let sandbox = compiled("-fPIC");
    sandbox.write("host.c", HOST);
    let said = sandbox
        .ok(&format!("relvt cc -shared tables.o -o tables.so {OPTION}; relvt cc host.c; ./a.out"));
    assert_eq!(said, "late 1\n".repeat(3));
}
