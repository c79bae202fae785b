//! Finds an input that `--gc-sections` could break.
//!
//! Code can walk a section of its own naming without referring to what is in it. lld keeps such a
//! section only if its name is a C identifier, or if it is flagged, as relvt flags its own
//! objects'.

use super::toolchain::Toolchain;
use super::trace::Loaded;
use crate::arguments::Arguments;
use bstr::ByteSlice;
use itertools::Itertools;
use object::elf::{SHF_ALLOC, SHF_GNU_RETAIN};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, SectionFlags};

/// The starts of the names that compilers choose.
const USUAL: [&str; 19] = [
    ".text",
    ".rodata",
    ".data",
    ".bss",
    ".tdata",
    ".tbss",
    ".sdata",
    ".sbss",
    ".srodata",
    ".ldata",
    ".lbss",
    ".lrodata",
    ".ltext",
    ".init",
    ".fini",
    ".eh_frame",
    ".gcc_except_table",
    ".note",
    ".ARM.",
];

pub fn first_at_risk(loaded: &[Loaded], arguments: &Arguments) -> Option<String> {
    let toolchain = Toolchain::of(loaded, arguments);
    let is_library = |it: &&Loaded| it.path.as_os_str().as_encoded_bytes().contains_str(".so");
    let own = loaded.iter().filter(|it| !toolchain.is_runtime(&it.path));
    let own = own.filter(|it| !(toolchain.is_system(&it.path) && is_library(it)));
    let mut paths = own.map(|it| &it.path).unique();
    paths.find(|path| file_at_risk(path)).map(|it| it.display().to_string())
}

fn file_at_risk(path: &std::path::Path) -> bool {
    let Ok(data) = std::fs::read(path) else { return true };
    let Ok(archive) = ArchiveFile::parse(&*data) else { return object_at_risk(&data) };
    archive.members().flatten().any(|member| match member.is_thin() {
        true => file_at_risk(&path.with_file_name("").join(member.name().to_os_str_lossy())),
        false => member.data(&*data).is_ok_and(object_at_risk),
    })
}

fn object_at_risk(data: &[u8]) -> bool {
    if data.starts_with(b"BC\xc0\xde") {
        return data.rfind(relvt_abi::marker::STAMP_PREFIX).is_none();
    }
    let Ok(file) = object::File::parse(data) else { return false };
    let unusual = |name: &str| name.contains('.') && !USUAL.iter().any(|it| name.starts_with(it));
    let collectable = |flags| match flags {
        SectionFlags::Elf { sh_flags } => {
            sh_flags & u64::from(SHF_ALLOC | SHF_GNU_RETAIN) == u64::from(SHF_ALLOC)
        }
        _ => false,
    };
    file.kind() == ObjectKind::Relocatable
        && file.sections().any(|it| collectable(it.flags()) && it.name().is_ok_and(unusual))
}
