//! Lists the libraries that a shared library has the loader bring in.

use anyhow::{Result, bail};
use object::elf::DT_NEEDED;
use object::read::elf::{Dyn, ElfFile, FileHeader};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The stem of each one's name.
pub(super) fn libraries(file: &object::File) -> Result<Vec<String>> {
    match file {
        object::File::Elf32(file) => of_class(file),
        object::File::Elf64(file) => of_class(file),
        _ => bail!("it is not an ELF file"),
    }
}

fn of_class<Elf: FileHeader>(file: &ElfFile<Elf>) -> Result<Vec<String>> {
    let (endian, data, sections) = (file.endian(), file.data(), file.elf_section_table());
    let Some((entries, strings)) = sections.dynamic(endian, data)? else {
        bail!("it has no section headers");
    };
    let strings = sections.strings(endian, data, strings)?;
    let needed = entries.iter().filter(|entry| entry.tag32(endian) == Some(DT_NEEDED));
    let stem = |name| super::toolchain::stem(Path::new(OsStr::from_bytes(name)));
    needed.map(|entry| Ok(stem(entry.string(endian, strings)?))).collect()
}
