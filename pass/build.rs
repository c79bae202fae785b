//! Builds the plugin's C++ once for each version of LLVM that it is to serve.
//!
//! LLVM's C API is the same in all of them, so the Rust is built once. It embeds each version's
//! bridge, front end and shim as bytes.

#[path = "build/toolchains.rs"]
mod toolchains;

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};
use toolchains::{Toolchain, run};

const SHIM: [&str; 8] =
    ["audit", "demand", "product", "resilient", "shared", "stop", "tables", "type_info"];
const SHIM_TARGETS: [&str; 2] = ["x86_64-linux-gnu", "i686-linux-gnu"];
const LIBRARY_FLAGS: &str = "-shared -s -O2 -std=c++17 -fPIC -DNDEBUG -fno-rtti -fno-exceptions \
    -fvisibility-inlines-hidden -Wall -Wextra -Werror";
const SHIM_FLAGS: &str =
    "-c -emit-llvm -O2 -std=c++17 -fPIC -fno-exceptions -Wall -Werror -fno-ident";

/// The compilations that are still to run, each with its output.
struct Jobs {
    directory: PathBuf,
    pending: Vec<(Command, PathBuf)>,
}

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    // Cargo has another OUT_DIR for clippy and for each set of features. These files take minutes.
    let profile = out.ancestors().nth(3).expect("it is PROFILE/build/PACKAGE/out");
    let mut jobs = Jobs { directory: profile.join("relvt-parts"), pending: Vec::new() };
    let toolchains = toolchains::find();
    let parts: String = toolchains.iter().map(|it| jobs.add_parts(it)).collect();
    jobs.run();
    fs::write(out.join("parts.rs"), format!("&[{parts}]")).expect("OUT_DIR is writable");

    let versions: Vec<_> = toolchains.iter().map(|it| it.version.to_string()).collect();
    println!("cargo::metadata=versions={}", versions.join(","));
    // The command tells its builds apart by this.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id");
}

/// The C++ files of a directory, which cargo is told to watch.
fn sources(directory: &str) -> Vec<PathBuf> {
    println!("cargo::rerun-if-changed={directory}");
    let entries = fs::read_dir(directory).expect("it is part of the source");
    let mut all: Vec<_> = entries.flatten().map(|it| it.path()).collect();
    all.retain(|it| it.extension().is_some_and(|it| it == "cpp" || it == "h"));
    all.sort();
    all
}

impl Jobs {
    /// Returns a `Parts` of `src/llvm/parts.rs`.
    fn add_parts(&mut self, llvm: &Toolchain) -> String {
        let [bridge, front_end] = ["src/llvm", "src/frontend"].map(|it| self.add_library(llvm, it));
        let (inputs, mut shim) = (sources("../runtime"), String::new());
        for name in SHIM {
            let [wide, narrow] = SHIM_TARGETS.map(|target| {
                let mut clang = Command::new(&llvm.clang);
                clang.args(SHIM_FLAGS.split(' ')).args(["-target", target]);
                clang.arg(format!("../runtime/{name}.cpp"));
                self.add(llvm, clang, &inputs)
            });
            write!(shim, "({name:?}, [{wide}, {narrow}]),").expect("it is a string");
        }
        let version = llvm.version;
        format!(
            "Parts {{ version: {version}, bridge: {bridge}, front_end: {front_end}, shim: &[{shim}] }},"
        )
    }

    /// LLVM's headers take most of the time, so all of a directory's files are compiled as one.
    fn add_library(&mut self, llvm: &Toolchain, directory: &str) -> String {
        let (inputs, mut clang) = (sources(directory), Command::new(&llvm.clang));
        clang.args(LIBRARY_FLAGS.split(' ')).arg("-isystem").arg(&llvm.headers);
        for source in inputs.iter().filter(|it| it.extension() == Some("cpp".as_ref())) {
            clang.arg("-include").arg(source);
        }
        clang.args(["-x", "c++", "/dev/null"]);
        self.add(llvm, clang, &inputs)
    }

    /// Returns an expression for the output's bytes. Its name is a digest of all that goes into it.
    fn add(&mut self, llvm: &Toolchain, command: Command, inputs: &[PathBuf]) -> String {
        let mut digest = DefaultHasher::new();
        (&llvm.banner, format!("{command:?}")).hash(&mut digest);
        inputs.iter().for_each(|it| fs::read(it).expect("it is readable").hash(&mut digest));
        let output = self.directory.join(format!("{}-{:016x}", llvm.version, digest.finish()));
        let expression = format!("include_bytes!({output:?})");
        if !output.exists() {
            self.pending.push((command, output));
        }
        expression
    }

    fn run(self) {
        fs::create_dir_all(&self.directory).expect("the target directory is writable");
        let threads = env::var("NUM_JOBS").ok().and_then(|it| it.parse().ok()).unwrap_or(1);
        let pending = Mutex::new(self.pending.into_iter());
        let next = || pending.lock().expect("no thread panics with the lock").next();
        thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| std::iter::from_fn(next).for_each(|(it, to)| compile(it, &to)));
            }
        });
    }
}

/// A build that is interrupted must not leave a part of a file under its name.
fn compile(mut command: Command, output: &Path) {
    let partial = output.with_extension("partial");
    run(command.arg("-o").arg(&partial));
    fs::rename(partial, output).expect("Clang has written it");
}
