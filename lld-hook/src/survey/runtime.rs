//! The toolchain's runtime: the start files and libraries that the compiler itself adds to a link.
//!
//! It touches only the classes of the C++ library, so it is no evidence against any other. Anybody
//! can call a library `libm.a`, or install one under `/usr/lib`. So each of the runtime's names is
//! looked up where the compiler would find it, and only that very file counts.

use super::compiler::{self, Directories};
use super::script;
use crate::arguments::{Arguments, Id};
use crate::files::{Format, Identity};
use anyhow::Result;
use itertools::Itertools;
use object::Architecture;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

/// Each as `NAME.o`.
const START_FILES: &str = "crt1 Scrt1 rcrt1 gcrt1 grcrt1 crti crtn crtbegin crtbeginS crtbeginT \
    crtend crtendS crtfastmath";

/// Each as `libNAME.so` and `libNAME.a`.
const LIBRARIES: &str = "c m pthread dl rt resolv gcc gcc_s gcc_eh atomic unwind omp iomp5 gomp \
    stdc++ stdc++fs stdc++exp supc++ c++ c++abi c++experimental";

/// glibc has moved these into libc. They have no `libNAME.so`, but older libraries still need them.
const LEFT_BEHIND: [&str; 3] = ["libpthread.so.0", "libdl.so.2", "librt.so.1"];

#[derive(Default)]
pub(crate) struct Runtime {
    files: HashSet<Identity>,
    /// Where the compiler has the linker look.
    libraries: Vec<PathBuf>,
    sysroot: Option<PathBuf>,
    chroot: Option<PathBuf>,
}

impl Runtime {
    pub fn find(arguments: &Arguments, linker: &Path) -> Result<Self> {
        let Directories { resources, programs, libraries } =
            compiler::directories(arguments, linker)?;
        let [sysroot, chroot] =
            [Id::Sysroot, Id::Chroot].map(|it| arguments.value(it).map(Into::into));
        let mut runtime = Self { libraries: libraries.clone(), sysroot, chroot, ..Self::default() };

        let for_start_files = [programs, libraries.clone()].concat();
        for name in START_FILES.split(' ') {
            runtime.add_first(&for_start_files, format!("{name}.o").as_ref())?;
        }
        // Clang adds its own `PREFIX/lib` for OpenMP, and a distribution's Clang may put it first.
        let own = [resources.join("../..")];
        let names =
            LIBRARIES.split(' ').flat_map(|it| [format!("lib{it}.so"), format!("lib{it}.a")]);
        for name in names.chain(LEFT_BEHIND.map(String::from)) {
            runtime.add_first(&libraries, name.as_ref())?;
            runtime.add_first(&own, name.as_ref())?;
        }
        // compiler-rt: the sanitizers, the profilers and the builtins, in a folder for each target.
        for file in entries(&resources.join("lib")).flat_map(|it| entries(&it)) {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            if name.starts_with("libclang_rt.") || name.starts_with("clang_rt.") {
                let copies = runtime.places(&file).filter_map(|it| Identity::of(&it)).collect_vec();
                runtime.files.extend(copies);
            }
        }
        Ok(runtime)
    }

    /// That of the Clang which relvt uses, for a file that no link has brought.
    pub fn of_architecture(architecture: Architecture) -> Result<Self> {
        let emulation = compiler::emulation(architecture).into_iter().flat_map(|it| ["-m", it]);
        Self::find(&Arguments::parse(emulation), Path::new("ld.lld"))
    }

    /// Any library in the compiler's directories, which are the system's.
    pub fn find_library(&self, name: &OsStr) -> Option<PathBuf> {
        self.libraries.iter().map(|it| it.join(name)).find(|it| it.is_file())
    }

    pub fn contains(&self, path: &Path) -> bool {
        Identity::of(path).is_some_and(|it| self.files.contains(&it))
    }

    /// Whether this is a name by which the loader knows one of the runtime's libraries.
    pub fn has_library(&self, name: &OsStr) -> bool {
        self.libraries.iter().any(|it| self.contains(&it.join(name)))
    }

    /// The path itself, and the one that lld opens for it under `--chroot`.
    fn places(&self, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let moved = self.chroot.as_ref().and_then(|root| under(root, &path_clean::clean(path)));
        moved.into_iter().chain([path.to_owned()])
    }

    fn add_first(&mut self, directories: &[PathBuf], name: &Path) -> Result<()> {
        self.add_first_of(directories.iter().map(|it| it.join(name)).collect())
    }

    fn add_first_of(&mut self, candidates: Vec<PathBuf>) -> Result<()> {
        let Some(path) = candidates.iter().find(|it| it.is_file()) else { return Ok(()) };
        for path in self.places(path) {
            let is_new = Identity::of(&path).is_some_and(|it| self.files.insert(it));
            if is_new && Format::of_file(&path) == Format::Other {
                self.follow(&path)?;
            }
        }
        Ok(())
    }

    /// `libc.so` and several others are linker scripts that name the real files.
    fn follow(&mut self, script: &Path) -> Result<()> {
        let libraries = self.libraries.clone();
        for input in script::read(script)?.inputs {
            if let Some(name) = input.to_str().and_then(|it| it.strip_prefix("-l")) {
                self.add_first(&libraries, format!("lib{name}.so").as_ref())?;
                self.add_first(&libraries, format!("lib{name}.a").as_ref())?;
            } else if input.is_absolute() {
                let in_sysroot = self.sysroot.as_ref().and_then(|root| under(root, &input));
                self.add_first_of(in_sysroot.into_iter().chain([input]).collect())?;
            } else {
                self.add_first(&[&[script.with_file_name("")], &libraries[..]].concat(), &input)?;
            }
        }
        Ok(())
    }
}

fn under(root: &Path, absolute: &Path) -> Option<PathBuf> {
    Some(root.join(absolute.strip_prefix("/").ok()?))
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.path())
}
