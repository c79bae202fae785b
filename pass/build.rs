//! Builds the plugin's C++: the bridge, which is linked in, and the front end and the shim, which
//! are embedded as bytes.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const FRONTEND: [&str; 9] = [
    "classes",
    "codegen",
    "crossings",
    "member_pointers",
    "plugin",
    "raw_access",
    "reads",
    "spare",
    "walk",
];
const BRIDGE: [&str; 4] = ["bitcode", "bridge", "demangle", "pipeline"];
const SHIM: [&str; 8] =
    ["audit", "demand", "product", "resilient", "shared", "stop", "tables", "type_info"];
const SHIM_TARGETS: [(&str, &str); 2] = [("64", "x86_64-linux-gnu"), ("32", "i686-linux-gnu")];

fn main() {
    let bridge = BRIDGE.map(|name| format!("src/llvm/{name}.cpp"));
    for input in ["src/frontend", "src/llvm/sink.h", "../runtime"]
        .into_iter()
        .chain(bridge.iter().map(String::as_str))
    {
        println!("cargo::rerun-if-changed={input}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let clang = Path::new(&llvm_config("--bindir")).join("clang++");

    let mut build = cc::Build::new();
    build.cpp(true).compiler(&clang).std("c++17").debug(false).define("NDEBUG", None);
    build.flags(["-fno-rtti", "-fno-exceptions", "-fvisibility-inlines-hidden", "-Werror"]);
    build.flag("-isystem").flag(llvm_config("--includedir"));

    let sources = FRONTEND.map(|name| format!("src/frontend/{name}.cpp"));
    let objects = build.clone().files(sources).compile_intermediates();
    run(Command::new(&clang).arg("-shared").args(objects).arg("-o").arg(out.join("frontend.so")));
    build.files(bridge).compile("bridge");
    // Bound lazily, the plugin loads into another version of LLVM far enough to name the mismatch.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,lazy");
    // The command tells its builds apart by this.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id");

    for name in SHIM {
        for (bits, target) in SHIM_TARGETS {
            run(Command::new(&clang)
                .args(["-c", "-emit-llvm", "-O2", "-std=c++17", "-fPIC", "-fno-exceptions"])
                .args(["-Wall", "-Werror", "-fno-ident", "-target", target])
                .arg(format!("../runtime/{name}.cpp"))
                .arg("-o")
                .arg(out.join(format!("{name}{bits}.bc"))));
        }
    }
}

fn llvm_config(option: &str) -> String {
    let (version, variable) = match cfg!(feature = "llvm-19") {
        true => (19, "LLVM_SYS_191_PREFIX"),
        false => (22, "LLVM_SYS_221_PREFIX"),
    };
    println!("cargo::rerun-if-env-changed={variable}");
    let program = match env::var_os(variable) {
        Some(prefix) => Path::new(&prefix).join("bin/llvm-config"),
        None => PathBuf::from(format!("llvm-config-{version}")),
    };
    assert!(
        Command::new(&program).arg("--version").output().is_ok(),
        "cannot run {}\n>>> apt install clang-{version} lld-{version} llvm-{version}-dev \
         libclang-{version}-dev g++, or set {variable} to LLVM's directory",
        program.display()
    );
    run(Command::new(program).arg(option))
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
