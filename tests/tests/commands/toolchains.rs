//! Which Clang and lld relvt picks, and what it says of those that it cannot use.

use crate::programs::{assert_runs_converted, shapes};
use relvt_tests::Sandbox;

const BUILD: &str = "relvt c++ -O2 main.cpp measure.cpp -o shapes";

/// Leaves only `bin` and relvt itself on the `PATH`.
const BARE_PATH: &str = r#"PATH=$PWD/bin:$(dirname "$(command -v relvt)")"#;

#[track_caller]
fn assert_built_by(sandbox: &Sandbox, version: u32) {
    assert_runs_converted(sandbox, "shapes");
    let tools = sandbox.ok("llvm-readelf-22 -p .comment shapes");
    for tool in ["clang version", "LLD"] {
        assert!(tools.contains(&format!("{tool} {version}.")), "{tools}");
    }
}

/// The message has one error, and its advice.
#[track_caller]
fn assert_one_error(message: &str, cause: &str, advice: &str) {
    let [first, second] = message.lines().collect::<Vec<_>>()[..] else { panic!("{message}") };
    assert!(first.starts_with("relvt: error: ") && first.contains(cause), "{message}");
    assert!(second.starts_with(">>> ") && second.contains(advice), "{message}");
}

#[test]
fn one_installation_serves_several_versions() {
    let sandbox = shapes();
    for (choice, version) in
        [("", 22), ("RELVT_CLANG=clang++-19", 19), ("PATH=/usr/lib/llvm-19/bin:$PATH", 19)]
    {
        for lto in ["full", "thin"] {
            sandbox.ok(&format!("{choice} {BUILD} -flto={lto}"));
            assert_built_by(&sandbox, version);
        }
    }
}

#[test]
fn one_set_of_flags_suits_each_version_and_the_link_follows_its_compiler() {
    let sandbox = shapes();
    for version in [19, 22] {
        sandbox.ok(&format!(
            "clang++-{version} $(relvt flags --compile --link) main.cpp measure.cpp -o shapes"
        ));
        assert_built_by(&sandbox, version);
    }
}

#[test]
fn llvm_config_leads_to_a_toolchain_that_is_not_on_the_path() {
    let sandbox = shapes();
    sandbox.ok(&format!(
        "mkdir bin; ln -s /usr/bin/llvm-config-19 bin/llvm-config; {BARE_PATH} {BUILD}"
    ));
    assert_built_by(&sandbox, 19);
}

#[test]
fn a_clang_that_relvt_cannot_use_is_passed_over() {
    let sandbox = shapes();
    for script in ["echo clang version 14.0.6", "exec relvt c++ \"$@\""] {
        sandbox.write("bin/clang++", format!("#!/bin/sh\n{script}\n"));
        sandbox.ok(&format!("chmod +x bin/*; PATH=$PWD/bin:$PATH {BUILD}"));
        assert_built_by(&sandbox, 22);
    }
}

#[test]
fn a_version_with_no_plugin() {
    let sandbox = shapes();
    sandbox.write("bin/clang++", "#!/bin/sh\necho 'Debian clang version 17.0.6'\n");
    for choice in ["RELVT_CLANG=bin/clang++", BARE_PATH] {
        let message = sandbox.fails(&format!("chmod +x bin/*; {choice} {BUILD}"));
        let cause = "bin/clang++ is from LLVM 17, and this relvt has a plugin only for LLVM ";
        assert_one_error(&message, cause, "use Clang and lld ");
    }
}

#[test]
fn the_plugin_in_another_llvm() {
    let sandbox = shapes();
    sandbox.write("new.c", "void LLVMGetVersion(int *major, int *b, int *c) { *major = 99; }\n");
    sandbox.ok("clang-22 -shared -fPIC new.c -o new.so");
    let message =
        sandbox.fails("LD_PRELOAD=./new.so clang++-22 -flto -fpass-plugin=$PLUGIN -c main.cpp");
    assert_one_error(&message, "but was loaded into LLVM 99", "use Clang and lld ");
}

#[test]
fn a_linker_that_is_older_than_the_compiler() {
    let message = shapes().fails(&format!("RELVT_LLD=ld.lld-19 {BUILD}"));
    assert_one_error(&message, "is from LLVM 19, and this link needs lld 22", "apt install lld-22");
}

#[test]
fn a_compiler_that_is_missing_or_not_clang() {
    let sandbox = shapes();
    assert_eq!(
        sandbox.fails(&format!("RELVT_CLANG=./absent {BUILD}")),
        "relvt: error: RELVT_CLANG names ./absent, which cannot be run\n"
    );
    assert!(sandbox.fails(&format!("RELVT_CLANG=true {BUILD}")).contains("true is not clang++"));
}

/// Like a tool that is linked statically, it has none of LLVM's symbols for a plugin.
const SEALED: &str = r#"
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
int main(int count, char **words) {
  for (int it = 1; it < count; ++it)
    if (strstr(words[it], "plugin=") && !dlopen(strchr(words[it], '=') + 1, RTLD_LAZY))
      return fprintf(stderr, "%s\n", dlerror()), 1;
  return execvp(REAL, words);
}
"#;

#[test]
fn a_tool_that_cannot_load_plugins() {
    let sandbox = shapes();
    sandbox.write("sealed.c", SEALED);
    for (variable, name) in [("RELVT_CLANG", "clang++"), ("RELVT_LLD", "ld.lld")] {
        sandbox.ok(&format!("clang-22 sealed.c -DREAL='\"{name}-22\"' -o {name}"));
        let message = sandbox.fails(&format!("{variable}=./{name} {BUILD}"));
        assert_one_error(&message, &format!("{name} cannot load plugins"), variable);
    }
}

#[test]
fn a_private_symbol_that_clang_lacks_is_named_at_the_start() {
    let (sandbox, name) = (shapes(), "libclang-cpp.so.22.1");
    let mut library = std::fs::read(format!("/usr/lib/llvm-22/lib/{name}")).unwrap();
    let symbol = "_ZN5clang15BackendConsumer16getCodeGeneratorEv";
    let at = library.windows(symbol.len()).position(|it| it == symbol.as_bytes()).unwrap();
    library[at] = b'X';
    sandbox.write(name, library);
    let message =
        sandbox.fails(&format!("LD_LIBRARY_PATH=$PWD {BUILD} 2>&1 | head -2 >&2; exit 1"));
    assert_one_error(&message, &format!("undefined symbol: {symbol}"), "shared libraries");
}
