//! What the user has told Clang about LTO and the linker. Neither reaches the linker's arguments.

use relvt_abi::LLVM_VERSION;
use std::ffi::OsString;
use std::path::Path;

#[derive(Default)]
pub struct Choices {
    /// The last word on LTO is `-fno-lto`.
    pub disables_lto: bool,
    /// The last `-fuse-ld`, if that is for another linker than this LLVM's lld.
    pub other_linker: Option<String>,
}

impl Choices {
    /// Those of the Clang that has started this process, if one has.
    pub fn of_parent() -> Self {
        super::compiler::parent_arguments().map_or_else(Self::default, |it| Self::of(&it))
    }

    pub fn of(arguments: &[OsString]) -> Self {
        let words = || arguments.iter().rev().filter_map(|it| it.to_str());
        let lto = words().find(|it| ["-flto", "-fno-lto"].contains(it) || it.starts_with("-flto="));
        let is_lld = |linker: &str| {
            let name = Path::new(linker).file_name().and_then(|it| it.to_str()).unwrap_or("lld");
            ["lld", &format!("lld-{LLVM_VERSION}")].contains(&name.trim_start_matches("ld."))
        };
        let linker = words().find_map(|it| it.strip_prefix("-fuse-ld="));
        Self {
            disables_lto: lto == Some("-fno-lto"),
            other_linker: linker.filter(|it| !is_lld(it)).map(str::to_owned),
        }
    }
}
