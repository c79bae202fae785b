//! Builds a case with relvt and with stock Clang, and holds the two programs against each other.

use crate::case::{Case, Expect, File, Placement};
use crate::{Outcome, Sandbox, show};
use itertools::Itertools;
use std::env;
use std::os::unix::process::ExitStatusExt;

const CLANG: &str = "clang++-22 -fuse-ld=lld-22 -Qunused-arguments";
const PRELUDE: &str = include_str!("../cases/prelude.h");
const SIGABRT: i32 = 6;

/// Another target or mode to run the cases in.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variation {
    pub flags: String,
    pub emulator: String,
}

impl Variation {
    pub fn from_environment() -> Self {
        let [flags, emulator] =
            ["RELVT_TEST_FLAGS", "RELVT_TEST_EMULATOR"].map(|it| env::var(it).unwrap_or_default());
        Self { flags, emulator }
    }
}

/// Also the name of the directory that a build's files go to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Stock,
    Relvt,
}

impl Side {
    fn directory(self) -> &'static str {
        match self {
            Self::Stock => "stock",
            Self::Relvt => "relvt",
        }
    }

    fn driver(self) -> String {
        match self {
            Self::Stock => format!("{CLANG} -flto"),
            Self::Relvt => "relvt c++".to_owned(),
        }
    }
}

/// What relvt said of a case.
#[derive(Debug, PartialEq, Eq)]
pub struct Said {
    pub messages: String,
    /// Empty if the link failed.
    pub verdicts: String,
}

/// Leaves relvt's program in `relvt/linked`.
pub fn check(sandbox: &Sandbox, case: &Case, variation: &Variation) -> Said {
    let builder = Builder { sandbox, case, variation };
    sandbox.write("prelude.h", PRELUDE);
    sandbox.ok("mkdir stock relvt");
    let files = case.files.iter().enumerate();
    // main.cpp is compiled last and linked first, so that archives follow it.
    let mut inputs = files.filter_map(|(index, file)| builder.compile(index, file)).collect_vec();
    inputs.rotate_right(1);

    sandbox.ok(&builder.link(Side::Stock, &inputs));
    let stock = builder.execute(Side::Stock);
    let aborts = |it: &Outcome| it.status.signal() == Some(SIGABRT);
    match case.expect {
        Expect::Abort => assert!(aborts(&stock), "the stock program must abort: {stock:?}"),
        _ => assert!(stock.status.success(), "the stock program fails: {stock:?}"),
    }
    assert!(!stock.stdout.is_empty(), "the program prints nothing to compare");

    let link = builder.link(Side::Relvt, &inputs);
    if case.expect == Expect::LinkError {
        let messages = sandbox.fails(&link);
        assert!(!sandbox.path("relvt/linked").exists(), "a failed link left its output");
        return Said { messages, verdicts: String::new() };
    }
    let mut messages = sandbox.warns(&link);
    let converted = builder.execute(Side::Relvt);
    if case.expect == Expect::Audit {
        assert!(aborts(&converted), "the audit must stop the program: {converted:?}");
        messages += &converted.stderr;
    } else {
        assert_eq!(stock, converted, "the stock program (left) and relvt's differ");
    }
    Said { messages, verdicts: show::verdicts(sandbox, "report.json") }
}

struct Builder<'a> {
    sandbox: &'a Sandbox,
    case: &'a Case,
    variation: &'a Variation,
}

impl Builder<'_> {
    fn flags(&self) -> String {
        format!("-O2 {} {}", self.case.flags.join(" "), self.variation.flags)
    }

    fn flags_for(&self, file: &File) -> String {
        let language = match file.name.rsplit('.').next() {
            Some("c") => "-x c",
            Some("s" | "ll") => "",
            _ => "-std=c++20 -include prelude.h",
        };
        let lto = match file.placement {
            Placement::Lto => "",
            Placement::Bitcode => "-flto",
            _ => "-fno-lto",
        };
        format!("{language} -fPIC {} {lto} {} {}", self.flags(), file.flags, file.name)
    }

    /// Returns what to give the link. `{side}` in it stands for the side's directory.
    fn compile(&self, index: usize, file: &File) -> Option<String> {
        if !file.text.trim().is_empty() {
            self.sandbox.write(&file.name, &file.text);
        }
        let stem = file.name.split('.').next().unwrap_or_default();
        let flags = self.flags_for(file);
        let stock = |options: &str, output: String| {
            self.sandbox.ok(&format!("{CLANG} {flags} {options} -o {output}"));
            output
        };
        match file.placement {
            Placement::Header | Placement::Client => None,
            Placement::Lto => {
                for side in [Side::Stock, Side::Relvt] {
                    let (driver, directory) = (side.driver(), side.directory());
                    self.sandbox.ok(&format!("{driver} {flags} -c -o {directory}/{index}.o"));
                }
                Some(format!("{{side}}/{index}.o"))
            }
            Placement::Native | Placement::Bitcode => Some(stock("-c", format!("{stem}.o"))),
            Placement::Archive => {
                let member = stock("-c", format!("{stem}.o"));
                self.sandbox.ok(&format!("llvm-ar-22 rc lib{stem}.a {member}"));
                Some(format!("lib{stem}.a"))
            }
            Placement::Shared => Some(stock("-shared", format!("./lib{stem}.so"))),
            Placement::Module => {
                stock("-shared", format!("{stem}.so"));
                None
            }
        }
    }

    fn client(&self) -> Option<&File> {
        self.case.files.iter().find(|file| file.placement == Placement::Client)
    }

    fn link(&self, side: Side, inputs: &[String]) -> String {
        let report = "-Wl,--relvt-report=report.json".to_owned();
        let options = self.case.link.iter().chain([&report]);
        let options =
            options.filter(|it| side == Side::Relvt || !it.contains("--relvt-")).join(" ");
        let kind = if self.client().is_some() { "-shared" } else { "" };
        let line = format!("{} {} {kind} {}", side.driver(), self.flags(), inputs.join(" "));
        format!("{line} {options} -o {{side}}/linked").replace("{side}", side.directory())
    }

    fn execute(&self, side: Side) -> Outcome {
        let mut program = format!("{}/linked", side.directory());
        if let Some(client) = self.client() {
            let flags = self.flags_for(client);
            self.sandbox.ok(&format!("{CLANG} {flags} ./{program} -o {program}-client"));
            program += "-client";
        }
        self.sandbox.run(&format!("ulimit -c 0; exec {} ./{program}", self.variation.emulator))
    }
}
