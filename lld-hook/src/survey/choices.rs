//! What the user has told Clang about LTO and the linker. Neither reaches the linker's arguments.

use std::ffi::OsString;
use std::path::Path;

#[derive(Default)]
pub struct Choices {
    /// The last word on LTO is `-fno-lto`.
    pub disables_lto: bool,
    /// The last `-fuse-ld`, if that is for another linker than lld.
    pub other_linker: Option<String>,
    /// The version in that option, if it is `-fuse-ld=lld-N`.
    pub lld_version: Option<u32>,
}

impl Choices {
    /// Those of the Clang that has started this process, if one has.
    pub fn of_parent() -> Self {
        super::compiler::parent_arguments().map_or_else(Self::default, |it| Self::of(&it))
    }

    pub fn of(arguments: &[OsString]) -> Self {
        let words = || arguments.iter().rev().filter_map(|it| it.to_str());
        let lto = words().find(|it| ["-flto", "-fno-lto"].contains(it) || it.starts_with("-flto="));
        let linker = words().find_map(|it| it.strip_prefix("-fuse-ld="));
        let name = linker.and_then(|it| Path::new(it).file_name()?.to_str()).unwrap_or("lld");
        let name = name.trim_start_matches("ld.");
        let lld_version = name.strip_prefix("lld-").and_then(|it| it.parse().ok());
        Self {
            disables_lto: lto == Some("-fno-lto"),
            other_linker: linker
                .filter(|_| name != "lld" && lld_version.is_none())
                .map(str::to_owned),
            lld_version,
        }
    }
}
