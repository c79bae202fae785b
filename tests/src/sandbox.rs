//! A temporary directory, and a shell in it that finds the relvt under test.

use relvt_abi::report::Report;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, fs, thread};
use tempfile::TempDir;

/// The shell's status for a command that it cannot find.
const NOT_FOUND: i32 = 127;

/// Every LTO link for RISC-V prints this, with or without relvt.
const RISCV_NOISE: &str = "Hard-float 'd' ABI can't be used for a target that doesn't support the D \
    instruction set extension (ignoring target-abi)\n";

/// Where `relvt`, `ld.relvt` and `librelvt.so` are.
fn relvt_directory() -> PathBuf {
    let built = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/release/relvt");
    let relvt = env::var_os("RELVT").map_or_else(built, PathBuf::from);
    let advice = "run 'cargo build --release', or set RELVT to an absolute path";
    assert!(relvt.is_file(), "{} is missing: {advice}", relvt.display());
    assert!(relvt.ends_with("relvt"), "RELVT must name a program called relvt");
    relvt.canonicalize().unwrap().with_file_name("").components().collect()
}

#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// Its files stay if the test fails.
pub struct Sandbox {
    directory: TempDir,
}

impl Sandbox {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let parent = env::temp_dir().canonicalize().unwrap();
        let sandbox = Self { directory: TempDir::with_prefix_in("relvt-test-", parent).unwrap() };
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    pub fn report(&self, name: &str) -> Report {
        Report::parse(&String::from_utf8(self.read(name)).unwrap()).unwrap()
    }

    /// `$PLUGIN` is the path of `librelvt.so`. The sandbox's own path is taken out of the output.
    #[track_caller]
    pub fn run(&self, line: &str) -> Outcome {
        let relvt = relvt_directory();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([relvt.clone()].into_iter().chain(env::split_paths(&inherited)));
        let mut shell = Command::new("sh");
        shell.args(["-ec", line]).current_dir(&self.directory).env("PATH", path.unwrap());
        shell.env("PLUGIN", relvt.join("librelvt.so")).env("LC_ALL", "C");
        let output = shell.env_remove("RELVT_CLANG").env_remove("RELVT_LLD").output().unwrap();
        let text = |bytes| self.relative(&String::from_utf8_lossy(bytes)).replace(RISCV_NOISE, "");
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert!(
            output.status.code() != Some(NOT_FOUND),
            "a tool is missing; ci/test installs them all\n$ {line}\n{stderr}"
        );
        Outcome { status: output.status, stdout, stderr }
    }

    /// The command must succeed with no message. Returns its output.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let Outcome { status, stdout, stderr } = self.run(line);
        assert!(status.success() && stderr.is_empty(), "$ {line}\n{stderr}{status}");
        stdout
    }

    /// The command must succeed. Returns its messages.
    #[track_caller]
    pub fn warns(&self, line: &str) -> String {
        let Outcome { status, stderr, .. } = self.run(line);
        assert!(status.success(), "$ {line}\n{stderr}{status}");
        stderr
    }

    /// The command must fail without crashing. Returns its messages, less Clang's closing line.
    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        let Outcome { status, stderr, .. } = self.run(line);
        assert!(status.code() == Some(1), "expected an error\n$ {line}\n{stderr}{status}");
        let lines = stderr.split_inclusive('\n');
        lines.filter(|it| !it.contains("linker command failed with exit code 1 ")).collect()
    }

    pub fn relative(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.directory.path().display()), "")
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if thread::panicking() {
            self.directory.disable_cleanup(true);
            eprintln!("the test's files are in {}", self.directory.path().display());
        }
    }
}
