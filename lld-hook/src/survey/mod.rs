//! Finds out which files a link loads, and which of them are the toolchain's own runtime.
//!
//! The first depends on search paths, linker scripts and the order in which symbols resolve. The
//! second depends on the compiler's target, sysroot and configuration. Any imitation would differ
//! somewhere, so lld is asked for the one ([`trace`]) and Clang for the other ([`compiler`]).
//!
//! A survey that fails is still a survey: it says why, and that keeps every class standard.

mod choices;
mod compiler;
mod needed;
mod runtime;
mod script;
mod trace;

use crate::arguments::{Arguments, Id};
use crate::files::Format;
use crate::stored;
use anyhow::{Context, Result};
pub use choices::Choices;
pub use compiler::parent_compiler;
use itertools::Itertools;
use relvt_abi::evidence::{Evidence, Output};
use relvt_abi::product::module_name;
pub(crate) use runtime::Runtime;
use serde::{Deserialize, Serialize};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};
use trace::{Failure, Trace};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Survey {
    /// All but the inputs, which only the plugin can read.
    pub link: Evidence,
    /// Those that may have code, without the runtime.
    pub(crate) files: Vec<Loaded>,
    /// Whether lld takes the bitcode of a fat object, and not its machine code.
    pub(crate) takes_fat_bitcode: bool,
    /// Whether some input was marked for ThinLTO.
    pub thin_objects: bool,
    /// Whether some input holds the tables that an earlier, distributed ThinLTO link planned.
    pub thin_tables: bool,
    /// Whether some input was compiled with ThinLTO and control-flow integrity.
    #[serde(default)]
    pub thin_cfi: bool,
    #[serde(with = "stored::path")]
    pub output: PathBuf,
    /// Where the link runs.
    #[serde(with = "stored::path")]
    pub(crate) directory: PathBuf,
    /// Whether this lld runs in an archive that `--reproduce` made of that link.
    #[serde(skip)]
    pub(crate) replayed: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Loaded {
    /// The file that lld opened, after `--chroot` and `--remap-inputs`.
    #[serde(with = "stored::path")]
    pub path: PathBuf,
    /// What the user calls it.
    pub name: String,
    /// For an archive, the members that were pulled in.
    pub members: Vec<String>,
    /// For a shared library, one that it brings in, and that is neither in the link nor the
    /// runtime.
    pub unseen_library: Option<String>,
}

impl Survey {
    /// `lld` makes a command that starts the linker. This fails only if the link must not go on,
    /// because the survey has begun to empty a pipe that it needs.
    pub fn take(arguments: &Arguments, lld: &dyn Fn() -> Command) -> Result<Self> {
        let linker = PathBuf::from(lld().get_program());
        let (trace, runtime) = thread::scope(|scope| {
            let runtime = scope.spawn(|| Runtime::find(arguments, &linker));
            (trace::run(arguments, lld), runtime.join().expect("it does not panic"))
        });
        let output = arguments.output_kind();
        let refuses_orphans = arguments.value(Id::OrphanHandling).is_some_and(|it| it != "place");
        let mut survey = Self {
            link: Evidence {
                output,
                position_independent: output != Output::Executable
                    || arguments.enabled(Id::Pie, Id::NoPie).is_some(),
                packed_relocations: arguments.packs_relocations(),
                emits_relocations: arguments.has(&[Id::EmitRelocs]),
                backends: arguments.backends(),
                kernel: arguments.value(Id::Emulation).and_then(compiler::kernel),
                export_option: export_option(arguments, runtime.as_ref().ok()),
                exports_all: output == Output::SharedLibrary
                    || arguments.enabled(Id::ExportDynamic, Id::NoExportDynamic).is_some(),
                hides_symbols: arguments.has(&[Id::VersionScript, Id::ExcludeLibs]),
                only_exports: script::only_exports(
                    arguments
                        .all(&[Id::VersionScript])
                        .map(|it| it.value().as_ref())
                        .filter(|it: &&Path| it.is_file()),
                ),
                places_sections: refuses_orphans,
                takes_summary: !refuses_orphans && !arguments.has(&[Id::StripAll]),
                ..Evidence::default()
            },
            takes_fat_bitcode: arguments.enabled(Id::FatLto, Id::NoFatLto).is_some(),
            output: arguments.value(Id::Output).unwrap_or("a.out".as_ref()).into(),
            ..Self::default()
        };
        let listed = match trace {
            Err(Failure::Pipe(path)) => anyhow::bail!(
                "{} can be read only once, and relvt needs it again\n\
                 >>> name it on the command line, or use a regular file",
                path.display()
            ),
            Err(Failure::Other(error)) => Err(error),
            Ok(trace) => runtime.and_then(|it| survey.list(arguments, trace, &it)),
        };
        let soname = arguments.value(Id::Soname).filter(|_| output == Output::SharedLibrary);
        survey.link.module =
            module_name(&soname.unwrap_or(survey.output.as_os_str()).to_string_lossy()).to_owned();
        survey.link.exports_by_name = output == Output::Executable
            && survey.link.export_option.is_some()
            && arguments.enabled(Id::ExportDynamic, Id::NoExportDynamic).is_none();
        survey.link.unlisted = listed.err().map(|error| format!("{error:#}"));
        Ok(survey)
    }

    /// For the plugin, in a link by hand. lld has read its inputs by then, pipes included.
    pub(crate) fn of_this_process() -> Self {
        let take = || {
            let program = env::current_exe()?;
            Self::take(&Arguments::of_this_process()?, &|| {
                let mut lld = Command::new(&program);
                // One program holds all of LLVM's linkers, and goes by its name.
                lld.arg0("ld.lld");
                lld
            })
        };
        take().unwrap_or_else(|error| {
            let why = format!("{error:#}").lines().next().map(str::to_owned);
            Self { link: Evidence { unlisted: why, ..Evidence::default() }, ..Self::default() }
        })
    }

    fn list(&mut self, arguments: &Arguments, trace: Trace, runtime: &Runtime) -> Result<()> {
        self.directory = env::current_dir().context("the current directory is gone")?;
        let mut embeds = arguments.all(&[Id::Format]).any(|it| it.value() == "binary");
        let mut outputs = Vec::new();
        for path in trace.unloaded_texts() {
            let script = script::read(path)?;
            self.link.places_sections |= script.places_sections;
            embeds |= script.sets_format;
            outputs.extend(script.output);
        }
        if let Some(output) = outputs.into_iter().next().filter(|_| !arguments.has(&[Id::Output])) {
            self.output = output;
        }

        let is_named = |path: &Path, start| {
            path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(start))
        };
        let has = |start| {
            trace.loaded.iter().any(|it| is_named(&it.path, start) && runtime.contains(&it.path))
        };
        self.link.compares_type_names = has("libstdc++.") && !has("libc++");

        let libraries = needed::Libraries::of(&trace, runtime);
        let own = trace.loaded.iter().filter(|it| !runtime.contains(&it.path));
        let members = own.clone().unique().into_group_map_by(|it| &it.path);
        for path in own.map(|it| &it.path).unique() {
            let members = members[path].iter().filter_map(|it| it.member.clone()).collect_vec();
            let has_code = match trace.opened[path] {
                Format::Other => false,
                Format::Archive => !members.is_empty(),
                Format::SharedLibrary | Format::Object | Format::Bitcode => true,
            };
            if has_code || !embeds {
                let (name, unseen_library) =
                    (path.display().to_string(), libraries.unseen_by(path));
                self.files.push(Loaded { path: path.clone(), name, members, unseen_library });
            }
        }
        (self.thin_objects, self.thin_tables) = (trace.thin_objects, trace.thin_tables);
        self.thin_cfi = trace.thin_cfi;
        Ok(())
    }

    pub fn has_libraries(&self) -> bool {
        self.files.iter().any(|it| Format::of_file(&it.path) == Format::SharedLibrary)
    }

    /// Leaves out a file of relvt's own, which has no code.
    pub fn forget(&mut self, path: &Path) {
        self.files.retain(|it| it.path != path);
    }

    /// Has messages and globs know the copy of a pipe by the pipe's name.
    pub fn rename(&mut self, copy: &Path, name: &Path) {
        for file in self.files.iter_mut().filter(|it| it.path == copy) {
            file.name = name.display().to_string();
        }
    }

    /// Where a file of the surveyed link is now.
    pub(crate) fn locate(&self, path: &Path) -> PathBuf {
        match self.replayed {
            true => path_clean::clean(self.directory.join(path)).iter().skip(1).collect(),
            false => path.to_owned(),
        }
    }
}

fn export_option(arguments: &Arguments, runtime: Option<&Runtime>) -> Option<String> {
    // A sanitizer's list exports only its own runtime's functions.
    let is_runtime = |path: &Path| runtime.is_some_and(|it| it.contains(path));
    let mut some = arguments.all(&[Id::ExportSymbol, Id::ExportList]);
    let some = some.rfind(|it| !(it.id == Id::ExportList && is_runtime(it.value().as_ref())));
    arguments.enabled(Id::ExportDynamic, Id::NoExportDynamic).or(some).map(|it| it.name())
}
