//! Recognises the toolchain's own runtime, which touches only the classes of the C++ library.

use super::trace::Loaded;
use crate::arguments::Arguments;
use std::path::{Path, PathBuf};

/// Names that nobody else gives a library, wherever the toolchain is installed.
const ANYWHERE: &[&str] = &[
    "libstdc++",
    "libstdc++fs",
    "libstdc++exp",
    "libstdc++_nonshared",
    "libsupc++",
    "libc++",
    "libc++abi",
    "libc++experimental",
    "libclang_rt",
    "clang_rt",
    "libgcc",
    "libgcc_s",
    "libgcc_eh",
    "crtbegin",
    "crtbeginS",
    "crtbeginT",
    "crtend",
    "crtendS",
    "crtfastmath",
];

/// Names that a project might use too, and so count only in the system's directories.
const IN_SYSTEM: &[&str] = &[
    "crt1",
    "Scrt1",
    "rcrt1",
    "gcrt1",
    "grcrt1",
    "crti",
    "crtn",
    "libc",
    "libc_nonshared",
    "libm",
    "libmvec",
    "libpthread",
    "libdl",
    "librt",
    "libutil",
    "libresolv",
    "libatomic",
    "libunwind",
    "libomp",
    "libgomp",
];

pub(super) struct Toolchain {
    system_directories: Vec<PathBuf>,
}

impl Toolchain {
    pub fn of(loaded: &[Loaded], arguments: &Arguments) -> Self {
        let sysroot = arguments.value_of(&["--sysroot"]).map_or(Path::new("/"), Path::new);
        let standard =
            ["lib", "lib64", "usr/lib", "usr/lib32", "usr/lib64"].map(|it| sysroot.join(it));
        // On RISC-V, crti.o is the compiler's, and lies apart from the C library.
        let landmarks = ["crti.o", "crt1.o", "Scrt1.o", "rcrt1.o", "libc.so.6"];
        let start_files =
            loaded.iter().filter(|it| landmarks.iter().any(|name| it.path.ends_with(name)));
        let beside_start = start_files.filter_map(|it| it.path.parent().map(Path::to_owned));
        let all = standard.into_iter().chain(beside_start);
        Self { system_directories: all.filter_map(|it| it.canonicalize().ok()).collect() }
    }

    pub fn is_system(&self, path: &Path) -> bool {
        let real = path.canonicalize();
        real.is_ok_and(|path| self.system_directories.iter().any(|it| path.starts_with(it)))
    }

    pub fn is_runtime(&self, path: &Path) -> bool {
        let stem = stem(path);
        ANYWHERE.contains(&&*stem) || (has_runtime_name(&stem) && self.is_system(path))
    }
}

/// A file's name without its extension or its version: `libm` for `/lib/libm.so.6`.
pub(super) fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('.').next().unwrap_or_default().to_owned()
}

pub(super) fn has_runtime_name(stem: &str) -> bool {
    let versioned = stem.starts_with("ld-") || stem.starts_with("libm-");
    versioned || ANYWHERE.contains(&stem) || IN_SYSTEM.contains(&stem)
}

pub(super) fn is_sanitizer_list(argument: &std::ffi::OsStr) -> bool {
    let file =
        argument.to_str().and_then(|it| it.strip_prefix("--dynamic-list=")?.rsplit('/').next());
    file.is_some_and(|it| it.starts_with("libclang_rt.") && it.ends_with(".syms"))
}
