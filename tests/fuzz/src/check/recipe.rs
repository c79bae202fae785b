//! The commands that build a program twice. They run in the program's directory:
//!
//! ```text
//! common/   what stock Clang makes without LTO: built once, for both
//! stock/    the oracle's bitcode and outputs
//! relvt/    relvt's bitcode, outputs and reports
//! ```

use crate::model::program::{Link, Output, Program, Source};
use itertools::{Itertools, chain};

pub struct Tools {
    pub relvt: String,
    /// For every compilation and every link.
    pub flags: Vec<String>,
    /// For relvt's links.
    pub link_flags: Vec<String>,
    /// Goes before the program's name.
    pub exec: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Build {
    Common,
    Stock,
    Relvt,
}

impl Build {
    pub const ALL: [Self; 3] = [Self::Common, Self::Stock, Self::Relvt];

    pub fn directory(self) -> &'static str {
        match self {
            Self::Common => "common",
            Self::Stock => "stock",
            Self::Relvt => "relvt",
        }
    }

    fn object(self, source: &Source) -> String {
        format!("{}/{}.o", self.for_source(source).directory(), source.stem)
    }

    fn output(self, output: Output) -> String {
        format!("{}/{}", self.for_output(output).directory(), output.file_name())
    }

    /// The build that makes the object which this one links.
    fn for_source(self, source: &Source) -> Self {
        if source.placement.lto_flag().is_some() { self } else { Self::Common }
    }

    fn for_output(self, output: Output) -> Self {
        if output == Output::StockLibrary { Self::Common } else { self }
    }
}

/// A command and its arguments.
pub type Words = Vec<String>;

pub struct Recipe<'a> {
    pub program: &'a Program,
    pub tools: &'a Tools,
}

impl Recipe<'_> {
    pub fn commands(&self, build: Build) -> Vec<Words> {
        let is_mine = |owner: Build| (owner == Build::Common) == (build == Build::Common);
        let sources = self.program.sources.iter().filter(|it| is_mine(Build::Stock.for_source(it)));
        let links = self.program.links.iter();
        let links = links.filter(|it| is_mine(Build::Stock.for_output(it.output)));
        chain(sources.map(|it| self.compile(build, it)), links.map(|it| self.link(build, it)))
            .collect()
    }

    pub fn run(&self, build: Build) -> Words {
        chain(self.tools.exec.iter().cloned(), [build.output(Output::Executable)]).collect()
    }

    pub fn reports(&self) -> impl Iterator<Item = String> {
        let outputs = self.program.links.iter().map(|it| it.output);
        outputs.filter(|&it| Build::Relvt.for_output(it) == Build::Relvt).map(report)
    }

    /// A shell script that does the same, for reducing a failure by hand.
    pub fn script(&self) -> String {
        let directories = Build::ALL.map(Build::directory).join(" ");
        let commands = Build::ALL.into_iter().flat_map(|it| self.commands(it));
        let commands = commands.map(|it| quote(&it)).join("\n");
        let [stock, relvt] = [Build::Stock, Build::Relvt].map(|it| quote(&self.run(it)));
        format!(
            "set -e\ncd \"$(dirname \"$0\")\"\nmkdir -p {directories}\n{commands}\n\
             {stock} >stock/output\n{relvt} >relvt/output\ndiff stock/output relvt/output\n"
        )
    }

    fn compiler(&self, build: Build) -> Words {
        match build {
            Build::Common | Build::Stock => vec!["clang++-22".into()],
            Build::Relvt => vec![self.tools.relvt.clone(), "c++".into()],
        }
    }

    fn compile(&self, build: Build, source: &Source) -> Words {
        let mut words = self.compiler(build);
        words.extend(source.placement.lto_flag().map(String::from));
        words.extend(chain(&source.flags, &self.tools.flags).cloned());
        words.extend(["-w".into(), "-c".into(), format!("{}.cpp", source.stem)]);
        words.extend(["-o".into(), build.object(source)]);
        words
    }

    fn link(&self, build: Build, link: &Link) -> Words {
        let mut words = self.compiler(build);
        words.extend(chain(&link.flags, &self.tools.flags).cloned());
        if build == Build::Relvt {
            words.push(format!("-Wl,--relvt-report={}", report(link.output)));
            words.extend(chain(&link.relvt_flags, &self.tools.link_flags).cloned());
        } else {
            words.extend(["-flto".into(), "-fuse-ld=lld-22".into()]);
        }
        // Threads only add to the cost of so small a link.
        words.push("-Wl,--threads=1".into());
        let sources = self.program.sources.iter().filter(|it| it.placement.output() == link.output);
        words.extend(sources.map(|it| build.object(it)));
        if link.output == Output::Executable {
            // A library has no soname, so the loader looks for it at this relative path.
            let outputs = self.program.links.iter().map(|it| it.output);
            words.extend(outputs.filter(|&it| it != link.output).map(|it| build.output(it)));
        } else {
            words.push("-shared".into());
        }
        words.extend(["-o".into(), build.output(link.output)]);
        words
    }
}

fn report(output: Output) -> String {
    format!("{}.json", Build::Relvt.output(output))
}

pub fn quote(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).expect("an argument has no NUL in it")
}
