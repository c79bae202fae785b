//! The commands that build a program twice. They run in the program's directory:
//!
//! ```text
//! common/   what stock Clang makes without LTO: built once, for both
//! stock/    the oracle's bitcode and modules
//! relvt/    relvt's bitcode, modules, reports, schemas and contract
//! ```
//!
//! The modules of a product are linked twice: for `relvt product` to read, and with its contract.
//! Last, each resilient library is replaced by its next version, and its clients are not rebuilt.

use crate::model::layout::{EXECUTABLE, Kind, ModuleId};
use crate::model::program::{Fate, LATER, Link, Product, Program, Source};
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

impl Tools {
    pub fn audits(&self) -> bool {
        self.link_flags.iter().any(|it| it.contains("--relvt-audit"))
    }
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

    /// The build that makes a file which this one links.
    fn maker(self, uses_relvt: bool) -> Self {
        if uses_relvt { self } else { Self::Common }
    }

    fn object(self, source: &Source) -> String {
        format!("{}/{}.o", self.maker(source.placement.is_bitcode).directory(), source.stem)
    }
}

const CONTRACT: &str = "relvt/contract";

/// A command and its arguments.
pub type Words = Vec<String>;

pub struct Recipe<'a> {
    pub program: &'a Program,
    pub tools: &'a Tools,
}

impl Recipe<'_> {
    pub fn commands(&self, build: Build) -> Vec<Words> {
        let is_mine = |uses_relvt: bool| uses_relvt == (build != Build::Common);
        let sources = self.program.sources.iter().filter(|it| is_mine(it.placement.is_bitcode));
        let links = self.program.links.iter().filter(|it| is_mine(self.uses_relvt(it.module)));
        let mut commands = sources.map(|it| self.compile(build, it)).collect_vec();
        let links = links.map(|it| self.link(build, it));
        let Some(product) = self.program.product.as_ref().filter(|_| build == Build::Relvt) else {
            return chain(commands, links).collect();
        };
        // Nothing runs the first modules, and code is made sooner without optimisation.
        commands.extend(links.clone().map(|it| with(it, "-Wl,--lto-CGO0")));
        commands.push(self.write_contract(product, CONTRACT));
        commands.extend(links.map(|it| with(it, &format!("-Wl,--relvt-product={CONTRACT}"))));
        commands
    }

    /// The modules of a product must agree, and give the contract that they follow.
    pub fn product_checks(&self) -> Vec<Words> {
        let Some(product) = &self.program.product else { return Vec::new() };
        let again = format!("{CONTRACT}.again");
        vec![
            chain([self.tools.relvt.clone(), "verify".into()], self.modules()).collect(),
            self.write_contract(product, &again),
            vec!["cmp".into(), CONTRACT.into(), again],
        ]
    }

    fn write_contract(&self, product: &Product, path: &str) -> Words {
        let start = [&self.tools.relvt, "product", "-o", path].map(String::from);
        chain!(start, product.options.iter().cloned(), self.modules()).collect()
    }

    fn modules(&self) -> impl Iterator<Item = String> {
        self.program.links.iter().map(|it| self.output(Build::Relvt, it.module))
    }

    /// Empty if the program has no resilient library.
    pub fn upgrade(&self) -> Vec<Words> {
        let mut commands = Vec::new();
        for link in self.program.links.iter().filter(|it| it.expects(Fate::Resilient)) {
            for source in self.sources(link.module) {
                commands.push(with(self.compile(Build::Relvt, source), &format!("-D{LATER}")));
            }
            commands.push(self.link(Build::Relvt, link));
        }
        commands
    }

    pub fn run(&self, build: Build) -> Words {
        let modules = chain([EXECUTABLE], self.program.layout.of_kind(Kind::Plugin));
        chain(self.tools.exec.iter().cloned(), modules.map(|it| self.output(build, it))).collect()
    }

    pub fn relvt_links(&self) -> impl Iterator<Item = &Link> {
        self.program.links.iter().filter(|it| self.uses_relvt(it.module))
    }

    pub fn report(&self, link: &Link) -> String {
        format!("{}.json", self.output(Build::Relvt, link.module))
    }

    pub fn schema(&self, link: &Link) -> Option<String> {
        let output = self.output(Build::Relvt, link.module);
        link.expects(Fate::Mapped).then(|| format!("{output}.schema"))
    }

    /// A shell script that does the same, for reducing a failure by hand.
    pub fn script(&self) -> String {
        let directories = Build::ALL.map(Build::directory).join(" ");
        let commands = Build::ALL.into_iter().flat_map(|it| self.commands(it));
        let commands = commands.map(|it| quote(&it)).join("\n");
        let [stock, relvt] = [Build::Stock, Build::Relvt].map(|it| quote(&self.run(it)));
        let compare = format!("{relvt} >relvt/output\ndiff stock/output relvt/output\n");
        let mut upgrade = self.upgrade().iter().map(|it| quote(it) + "\n").join("");
        if !upgrade.is_empty() {
            upgrade += &compare;
        }
        let checks = self.product_checks().iter().map(|it| quote(it) + "\n").join("");
        format!(
            "set -e\ncd \"$(dirname \"$0\")\"\nmkdir -p {directories}\n{commands}\n\
             {stock} >stock/output\n{compare}{checks}{upgrade}"
        )
    }

    fn uses_relvt(&self, module: ModuleId) -> bool {
        self.program.layout.modules[module].uses_relvt
    }

    fn sources(&self, module: ModuleId) -> impl Iterator<Item = &Source> {
        self.program.sources.iter().filter(move |it| it.placement.module == module)
    }

    fn output(&self, build: Build, module: ModuleId) -> String {
        let module = &self.program.layout.modules[module];
        format!("{}/{}", build.maker(module.uses_relvt).directory(), module.file_name)
    }

    fn compiler(&self, build: Build) -> Words {
        match build {
            Build::Common | Build::Stock => vec!["clang++-22".into()],
            Build::Relvt => vec![self.tools.relvt.clone(), "c++".into()],
        }
    }

    fn compile(&self, build: Build, source: &Source) -> Words {
        let mut words = self.compiler(build);
        words.extend(source.placement.is_bitcode.then(|| "-flto".into()));
        words.extend(chain(&source.flags, &self.tools.flags).cloned());
        words.extend(["-w".into(), "-c".into(), format!("{}.cpp", source.stem)]);
        words.extend(["-o".into(), build.object(source)]);
        words
    }

    fn link(&self, build: Build, link: &Link) -> Words {
        let mut words = self.compiler(build);
        words.extend(chain(&link.flags, &self.tools.flags).cloned());
        if build == Build::Relvt {
            words.push(format!("-Wl,--relvt-report={}", self.report(link)));
            words.extend(self.schema(link).map(|it| format!("-Wl,--relvt-schema={it}")));
            words.extend(chain(&link.relvt_flags, &self.tools.link_flags).cloned());
        } else {
            words.extend(["-flto".into(), "-fuse-ld=lld-22".into()]);
        }
        // Threads only add to the cost of so small a link.
        words.push("-Wl,--threads=1".into());
        words.extend(self.sources(link.module).map(|it| build.object(it)));
        // A library has no soname, so the loader looks for it at this relative path.
        let needs = &self.program.layout.modules[link.module].needs;
        words.extend(needs.iter().map(|&it| self.output(build, it)));
        words.extend((link.module != EXECUTABLE).then(|| "-shared".into()));
        words.extend(["-o".into(), self.output(build, link.module)]);
        words
    }
}

fn with(mut words: Words, option: &str) -> Words {
    words.push(option.to_owned());
    words
}

pub fn quote(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).expect("an argument has no NUL in it")
}
