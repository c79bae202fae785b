//! Picks a Clang and an lld that can load the plugin.

use super::Installation;
use anyhow::{Context, Result, anyhow, bail, ensure};
use relvt_lld_hook::arguments::with_path;
use relvt_lld_hook::memory::MemoryFile;
use relvt_lld_hook::survey::parent_compiler;
use relvt_lld_hook::toolchain::{self, PROBE, PROBE_ANSWER, list, remedy};
use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// The versions of LLVM that the plugin was built for, oldest first.
pub const SERVED: &[u32] = &include!(concat!(env!("OUT_DIR"), "/versions.rs"));
const NEWEST: u32 = SERVED[SERVED.len() - 1];

const NEEDS_SHARED_LLVM: &str =
    "one that is linked to a shared libLLVM, as Debian's and conda-forge's are";

struct Kind {
    variable: &'static str,
    debian_package: &'static str,
    conda_package: &'static str,
    /// What comes just before the version in the answer to `--version`.
    banner: &'static str,
}

const CLANG: Kind = Kind {
    variable: "RELVT_CLANG",
    debian_package: "clang",
    conda_package: "clangxx",
    banner: "clang version ",
};
const LLD: Kind =
    Kind { variable: "RELVT_LLD", debian_package: "lld", conda_package: "lld", banner: "LLD " };

pub struct Tool {
    pub path: PathBuf,
    pub version: u32,
    /// Whether it runs on a shared libLLVM. Only a trial shows whether another can load plugins.
    pub is_shared: bool,
}

/// `name` is `clang` or `clang++`.
pub fn clang(name: &str, installation: &Installation) -> Result<Tool> {
    let accept = |path| {
        let tool = CLANG.identify(path, name)?;
        if !tool.is_shared {
            let load = with_path("-fplugin=", &installation.plugin());
            tool.try_plugin(
                &CLANG,
                &[&load, "-fsyntax-only".as_ref(), "-xc".as_ref(), "-".as_ref()],
            )?;
        }
        Ok(tool)
    };
    CLANG.pick(toolchain::candidates(name), name, NEWEST, accept)
}

/// The lld that goes with the Clang which has started this link, or else with the one that relvt
/// would pick. `asked` is the version in `-fuse-ld=lld-N`.
pub fn lld(asked: Option<u32>) -> Result<Tool> {
    let clang = parent_compiler()
        .and_then(|it| CLANG.identify(it, "clang").ok())
        .or_else(|| untried_clang().ok());
    let wanted = asked.or(clang.as_ref().map(|it| it.version));
    let beside = clang.and_then(|it| {
        let own = toolchain::beside(&it.path, "ld.lld")?;
        // lld starts each message with the name that it was run by, and users know this one.
        let named = which::which(format!("ld.lld-{}", it.version)).ok();
        Some(named.filter(|it| it.canonicalize().ok() == own.canonicalize().ok()).unwrap_or(own))
    });
    let is_chosen = LLD.chosen().is_some();
    let accept = |path| {
        let tool = LLD.identify(path, "ld.lld")?;
        // A later lld reads the objects too, but only the user may choose that.
        let misfit = wanted.filter(|&it| tool.version < it || (tool.version > it && !is_chosen));
        if let Some(wanted) = misfit {
            let (path, version, advice) = (tool.path.display(), tool.version, LLD.advice(wanted));
            bail!("{path} is from LLVM {version}, and this link needs lld {wanted}\n>>> {advice}");
        }
        Ok(tool)
    };
    let candidates = beside.into_iter().chain(toolchain::candidates("ld.lld"));
    LLD.pick(candidates, "ld.lld", wanted.unwrap_or(NEWEST), accept)
}

/// lld loads a plugin only for a link that has bitcode.
pub fn try_plugin_in_lld(lld: &Tool, plugin: &Path) -> Result<()> {
    let clang = untried_clang().ok().context("cannot find a Clang to try lld with")?;
    let bitcode = ask(&clang.path, &["-c", "-flto", "-xc", "-", "-o", "-"].map(OsStr::new))?.stdout;
    let (input, load) = (MemoryFile::new(&bitcode)?, with_path("--load-pass-plugin=", plugin));
    lld.try_plugin(&LLD, &[&load, "-r".as_ref(), "-o/dev/null".as_ref(), input.path().as_ref()])
}

/// Another tool of Clang's own LLVM, such as `llvm-ar`.
pub fn companion(name: &str) -> Result<PathBuf> {
    let Tool { path, version, .. } = untried_clang()?;
    let versioned = format!("{name}-{version}");
    let fits =
        |it: &PathBuf| it.ends_with(&versioned) || toolchain::shared_version(it) == Some(version);
    let found = [name, &versioned].into_iter().find_map(|it| toolchain::beside(&path, it));
    let (debian, conda) = match name.starts_with("clang") {
        true => ("clang-tools", "clang-tools"),
        false => ("llvm", "llvm-tools"),
    };
    found.or_else(|| toolchain::candidates(name).find(fits)).with_context(|| {
        format!(
            "cannot find {versioned}\n\
             >>> install it (apt install {debian}-{version}, or conda install {conda}={version})"
        )
    })
}

fn untried_clang() -> Result<Tool> {
    CLANG.pick(toolchain::candidates("clang"), "clang", NEWEST, |it| CLANG.identify(it, "clang"))
}

/// Any tool of LLVM's, or `None` if it shows no version. `banner` is as in [`Kind`].
pub fn examine(path: &Path, banner: &str) -> Result<Option<Tool>> {
    let shared = toolchain::shared_version(path);
    let version = match shared {
        Some(_) => shared,
        None => number_after(&ask(path, &["--version".as_ref()])?.stdout, banner),
    };
    Ok(version.map(|version| Tool { path: path.to_owned(), version, is_shared: shared.is_some() }))
}

fn number_after(text: &[u8], banner: &str) -> Option<u32> {
    String::from_utf8_lossy(text).split_once(banner)?.1.split('.').next()?.parse().ok()
}

fn ask(path: &Path, arguments: &[&OsStr]) -> Result<Output> {
    let output = Command::new(path).args(arguments).env(PROBE, "1").stdin(Stdio::null()).output();
    output.with_context(|| format!("cannot run {}", path.display()))
}

impl Kind {
    fn chosen(&self) -> Option<std::ffi::OsString> {
        env::var_os(self.variable).filter(|it| !it.is_empty())
    }

    fn advice(&self, version: u32) -> String {
        let Self { variable, debian_package, conda_package, .. } = self;
        format!(
            "install it (apt install {debian_package}-{version}, or conda install \
             {conda_package}={version}), or set {variable} to it"
        )
    }

    /// The tool that the variable names, or the first candidate that is accepted. If none is, the
    /// error is that of the first.
    fn pick(
        &self,
        candidates: impl Iterator<Item = PathBuf>,
        name: &str,
        version: u32,
        accept: impl Fn(PathBuf) -> Result<Tool>,
    ) -> Result<Tool> {
        if let Some(chosen) = self.chosen() {
            let path = toolchain::search_path();
            let found =
                which::which_in(&chosen, Some(path), env::current_dir().unwrap_or_default());
            let (variable, chosen) = (self.variable, chosen.display());
            return accept(
                found.map_err(|_| anyhow!("{variable} names {chosen}, which cannot be run"))?,
            );
        }
        let mut first_error = None;
        for outcome in candidates.map(accept) {
            match outcome {
                Ok(tool) => return Ok(tool),
                Err(error) => _ = first_error.get_or_insert(error),
            }
        }
        let missing = || anyhow!("cannot find {name}-{version}\n>>> {}", self.advice(version));
        Err(first_error.unwrap_or_else(missing))
    }

    fn identify(&self, path: PathBuf, name: &str) -> Result<Tool> {
        let (shown, variable) = (path.display(), self.variable);
        let tool = examine(&path, self.banner)?
            .with_context(|| format!("{shown} is not {name}\n>>> {}", self.advice(NEWEST)))?;
        let version = tool.version;
        ensure!(
            SERVED.contains(&version),
            "{shown} is from LLVM {version}, and this relvt has a plugin only for LLVM {}\n\
             >>> {}; {variable} names the one to use",
            list(SERVED),
            remedy(version, SERVED)
        );
        Ok(tool)
    }
}

impl Tool {
    fn try_plugin(&self, kind: &Kind, arguments: &[&OsStr]) -> Result<()> {
        let Output { stdout, stderr, .. } = ask(&self.path, arguments)?;
        if number_after(&stdout, PROBE_ANSWER).is_some() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&stderr);
        let cause = said.lines().next().unwrap_or("it ignores the option");
        bail!(
            "{} cannot load plugins: {}\n>>> set {} to {NEEDS_SHARED_LLVM}",
            self.path.display(),
            cause.trim_start_matches("relvt: error: "),
            kind.variable
        )
    }
}
