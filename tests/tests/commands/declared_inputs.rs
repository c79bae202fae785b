//! The examples for Bazel and GN, in which a change to the plugin builds everything again.

use crate::programs::section;
use relvt_abi::symbols::TABLES_SECTION;
use relvt_tests::Sandbox;

const WITH_PATH: &str = "PATH=$PWD/tools/bin:$PATH; cd project";

/// The example is in `project`, and has a relvt of its own.
fn example(name: &str) -> Sandbox {
    let (sandbox, tests) = (Sandbox::with(&[]), env!("CARGO_MANIFEST_DIR"));
    sandbox.ok(&format!(
        "cp -rL '{tests}/../examples/{name}' project
         mkdir -p tools/bin; cp \"$(command -v relvt)\" tools/bin"
    ));
    sandbox
}

/// `build` prints the commands that it runs.
fn follows_the_plugin(sandbox: &Sandbox, build: &str, program: &str) {
    let compilations = || {
        let log =
            sandbox.ok(&format!("{WITH_PATH}; {{ {build}; }} >log 2>&1 || cat log >&2; cat log"));
        assert!(!log.contains("relvt: "), "{log}");
        log.matches("-fpass-plugin=").count()
    };
    assert_eq!(compilations(), 2);
    assert_eq!(sandbox.ok(program), "total area: 10\n");
    assert!(section(&sandbox.read(program), TABLES_SECTION).is_some());
    assert_eq!(compilations(), 0);
    // The last byte is padding, and relvt would replace a plugin of another size.
    let plugin = "tools/lib/relvt/librelvt.so";
    let mut bytes = sandbox.read(plugin);
    *bytes.last_mut().unwrap() ^= 1;
    sandbox.write(plugin, bytes);
    assert_eq!(compilations(), 2);
}

/// Nothing is downloaded. Debian has the rules for C++, and those for Python need only exist.
#[test]
#[ignore = "Bazel comes from conda-forge: .ci/run installs it and runs this"]
fn bazel() {
    let build = "JAVA_HOME=$BAZEL_PREFIX/lib/jvm $BAZEL_PREFIX/bin/bazel --batch --nohome_rc \
        --nosystem_rc --output_base=$PWD/../cache build -s //:app \
        --experimental_repository_disable_download \
        --override_repository=rules_cc=/usr/share/bazel/rules/cc \
        --override_repository=bazel_skylib=/usr/share/bazel/tools/skylib \
        --override_repository=rules_python=$PWD/../rules";
    let sandbox = example("bazel");
    sandbox.write("rules/python/defs.bzl", "def py_binary(**_): pass\npy_test = py_binary\n");
    sandbox.ok("touch rules/WORKSPACE rules/python/BUILD");
    follows_the_plugin(&sandbox, build, "project/bazel-bin/app");
    sandbox.ok("chmod -R u+w cache");
}

#[test]
fn gn() {
    follows_the_plugin(&example("gn"), "gn gen out && ninja -v -C out", "project/out/app");
}
