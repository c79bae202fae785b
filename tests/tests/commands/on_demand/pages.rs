//! Which pages are built, how they are protected, and what happens if the kernel refuses.

use super::{OPTION, compiled};
use object::{Object, ObjectSegment};
use relvt_tests::Sandbox;
use std::os::unix::process::ExitStatusExt;

const SIGILL: i32 = 4;
const SIGSEGV: i32 = 11;

/// Each letter of its argument is one step.
const STEPS: &str = r#"
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <relvt/on_demand.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
const char *early(int), *late(int), *signalled(int), *raced(int), *forked(int), *unused(int);
const void *first_step(int);
static volatile int zero;

static void refuse(int call) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog program = {4, code};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
    perror("seccomp");
}

// In the loop of main, their tests would come before it.
__attribute__((noinline)) static void use(void) { puts(raced(zero)), puts(unused(zero)); }

int main(int count, char **words) {
  setbuf(stdout, 0);
  for (char *step = words[1]; *step; ++step) {
    if (*step == 'a') printf("%d\n", relvt_build_all());
    if (*step == 'm') refuse(SYS_mremap);
    if (*step == 'p') refuse(SYS_mprotect);
    if (*step == 'r') use();
    if (*step == 'w') *(const char *volatile *)first_step(zero) = 0;
  }
}
"#;

fn steps(flags: &str, option: &str) -> Sandbox {
    let sandbox = compiled(flags);
    sandbox.write("steps.c", STEPS);
    sandbox.ok(&format!("relvt cc -O2 -Wall {flags} steps.c tables.o {option}"));
    sandbox
}

#[test]
fn segments_start_pages_unless_the_user_has_placed_them() {
    let sandbox = compiled("");
    for (flags, expected) in [("", true), ("-Wl,-z,noseparate-code", false)] {
        sandbox.ok(&format!("{} {OPTION} {flags}", super::link("")));
        let program = sandbox.read("program");
        let file = object::File::parse(&*program).unwrap();
        assert_eq!(file.segments().all(|it| it.address() % 4096 == 0), expected);
    }
}

#[test]
fn a_built_page_is_read_only() {
    assert_eq!(steps("", OPTION).run("ulimit -c 0; exec ./a.out w").status.signal(), Some(SIGSEGV));
}

#[test]
fn a_refused_call_stops_the_program_unless_all_was_built_before() {
    for flags in ["", "-flto=thin"] {
        let sandbox = steps(flags, OPTION);
        for (step, call) in [("m", "mremap"), ("p", "mprotect")] {
            let stopped = sandbox.run(&format!("ulimit -c 0; exec ./a.out {step}r"));
            assert_eq!(stopped.status.signal(), Some(SIGILL));
            let expected =
                format!("relvt: cannot build a page of constant data: the kernel refused {call}\n");
            assert!(stopped.stderr.starts_with(&expected), "{stopped:?}");
        }
        assert_eq!(sandbox.ok("./a.out ampr"), "1\nraced\nunused\n");
    }
    assert_eq!(steps("", "").ok("./a.out ampr"), "0\nraced\nunused\n");
}

/// Uses every 16th of 256 small tables.
fn scattered() -> String {
    let each = |text: &dyn Fn(usize) -> String| (0..256).map(text).collect::<String>();
    let tables = each(&|it| {
        format!(
            "static const char *const t{it}[16] = {{[0 ... 15] = \"{it}\"}};
             __attribute__((noinline)) int f{it}(int at) {{ return *t{it}[at] + !t{it}[at + 1]; }}\n"
        )
        .replace("[0 ... 15] = ", "\"first\", [1 ... 15] = ")
    });
    format!(
        "{tables}
         static volatile int zero, sum;
         int main() {{
           for (int it = zero; it < 256; it += 16 + zero) switch (it) {{ {} }}
         }}",
        each(&|it| format!("case {it}: sum += f{it}(zero); break;\n"))
    )
}

#[test]
fn a_profile_puts_together_what_ran() {
    let sandbox = Sandbox::with(&[("main.c", &scattered())]);
    let build = "relvt cc -O2 main.c";
    let pages = |flags: &str| {
        let calls =
            sandbox.warns(&format!("{build} {flags} {OPTION}; qemu-x86_64 -strace ./a.out"));
        calls.matches(" mremap(").count()
    };
    assert_eq!(pages(""), 8);
    sandbox.ok(&format!(
        "{build} -fprofile-generate=raw; ./a.out; llvm-profdata-22 merge raw -o profile"
    ));
    assert_eq!(pages("-fprofile-use=profile"), 1);
}
