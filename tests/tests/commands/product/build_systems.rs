//! The example of the manual, under each build system.

use super::{AREAS, assert_has, example, text};
use relvt_tests::Sandbox;

/// Reads a vptr, which a shared class cannot allow.
const MISFIT: &str = "void *peek(Shape *shape) { return *reinterpret_cast<void **>(shape); }\n";

/// Goes from no contract to one, and then to another when the first no longer fits.
fn follows_the_contract(sandbox: &Sandbox, build: &str, write: &str, directory: &str) {
    let [app, library, plugin] =
        ["app", "libshapes.so", "libplugin.so"].map(|it| format!("{directory}/{it}"));
    let (run, verify) =
        (format!("{app} {plugin}"), format!("relvt verify {app} {library} {plugin}"));
    let times = format!("stat -c %y {app} {library} {plugin}");
    sandbox.warns(build);
    assert_eq!((&*text(sandbox, "app.relvt"), &*sandbox.ok(&run)), ("", AREAS));
    assert_has(&sandbox.ok(&verify), "no module follows a contract");

    sandbox.warns(&format!("{write}; {build}"));
    assert_has(&sandbox.ok("relvt why app.relvt Triangle"), "is shared");
    assert_has(&sandbox.ok(&verify), "ok: 3 modules follow a contract");
    assert_eq!(sandbox.ok(&run), AREAS);
    let before = sandbox.ok(&times);
    sandbox.warns(build);
    assert_eq!(sandbox.ok(&times), before, "nothing has changed");

    sandbox.write("plugin.cpp", text(sandbox, "plugin.cpp") + MISFIT);
    let failed = sandbox.run(&format!("{build} 2>&1"));
    assert!(!failed.status.success());
    assert_has(&failed.stdout, "app.relvt no longer fits");
    sandbox.warns(&format!("{write}; {build}"));
    assert_has(&sandbox.ok("relvt why app.relvt Triangle"), "keeps the standard layout");
    assert_has(&sandbox.ok(&verify), "ok: 3 modules follow a contract");
    assert_eq!(sandbox.ok(&run), AREAS);
}

#[test]
fn make() {
    follows_the_contract(&example(), "make", "make contract", ".");
}

#[test]
fn meson() {
    let sandbox = example();
    sandbox.warns("CXX='relvt c++' meson setup out");
    follows_the_contract(&sandbox, "ninja -C out", "ninja -C out contract", "out");
}

const BUILD: &str = "cmake --build out";
const WRITE: &str = "cmake --build out --target contract";

#[test]
fn cmake() {
    let sandbox = example();
    sandbox.warns("CXX=clang++-22 cmake -GNinja -B out");
    follows_the_contract(&sandbox, BUILD, WRITE, "out");

    let (contract, source) = (text(&sandbox, "app.relvt"), text(&sandbox, "plugin.cpp"));
    sandbox.write("plugin.cpp", "#error\n");
    assert_has(&sandbox.fails(WRITE), "was not written");
    assert_eq!(text(&sandbox, "app.relvt"), contract);

    sandbox.write("plugin.cpp", source);
    sandbox.warns(&format!("rm app.relvt; {BUILD}"));
    assert_eq!(text(&sandbox, "app.relvt"), "");
}

const PROJECT: &str = r#"cmake_minimum_required(VERSION 3.18)
project(app CXX)
find_package(relvt REQUIRED)
relvt_add_contract(contract "a, b/app.relvt" KEEP "Squ*" TRUST "*/libother.so" OUTSIDE libother.so)
add_subdirectory(sub)
"#;

const SUBDIRECTORY: &str = r#"add_library(parts STATIC ../shapes.cpp)
add_library(plugin MODULE ../plugin.cpp)
set_property(TARGET parts PROPERTY POSITION_INDEPENDENT_CODE ON)
target_link_libraries(plugin parts)
relvt_enable(parts THIN PRODUCT "../a, b/app.relvt")
relvt_enable(plugin THIN PRODUCT "../a, b/app.relvt")
"#;

#[test]
fn cmake_passes_options_and_finds_modules_in_other_directories() {
    let sandbox = example();
    sandbox.write("CMakeLists.txt", PROJECT);
    sandbox.write("sub/CMakeLists.txt", SUBDIRECTORY);
    sandbox.write("other.cpp", super::contracts::UNRELATED);
    sandbox.ok("clang++-22 -shared -fPIC other.cpp -o libother.so");
    sandbox.warns(&format!("CXX=clang++-22 cmake -G'Unix Makefiles' -B out; {WRITE}; {BUILD}"));
    let contract = text(&sandbox, "a, b/app.relvt");
    for part in
        ["modules = [\"libplugin.so\"]", "keep_list", "trust = [", "\"libother.so\" = \"c++\""]
    {
        assert_has(&contract, part);
    }
    assert_has(&sandbox.ok("relvt verify out/sub"), "ok: 1 module follows a contract");

    // A contract that comes out the same links nothing again.
    let time = "stat -c %y out/sub/libplugin.so";
    let before = sandbox.ok(time);
    sandbox.warns(&format!("{WRITE}; {BUILD}"));
    assert_eq!(sandbox.ok(time), before);
}
