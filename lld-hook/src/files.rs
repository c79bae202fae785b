//! What a file is. Its name proves nothing, so lld goes by its first bytes, and so does relvt.

use object::{archive, elf};
use std::fs::{File, Metadata, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    SharedLibrary,
    /// Any other ELF file.
    Object,
    Bitcode,
    Archive,
    /// lld takes such an input for a linker script.
    Other,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Self {
        let starts = |magic: &[u8]| bytes.starts_with(magic);
        let (little, big) = (elf::ET_DYN.to_le_bytes(), elf::ET_DYN.to_be_bytes());
        match bytes.get(16..18) {
            Some(kind) if starts(&elf::ELFMAG) && (kind == little || kind == big) => {
                Self::SharedLibrary
            }
            _ if starts(&elf::ELFMAG) => Self::Object,
            _ if starts(b"BC\xc0\xde") || starts(b"\xde\xc0\x17\x0b") => Self::Bitcode,
            _ if starts(&archive::MAGIC) || starts(&archive::THIN_MAGIC) => Self::Archive,
            _ => Self::Other,
        }
    }

    /// Never opens a pipe. What cannot be read is `Other`.
    pub fn of_file(path: &Path) -> Self {
        let mut start = Vec::with_capacity(32);
        let read = path.is_file()
            && File::open(path).and_then(|it| it.take(32).read_to_end(&mut start)).is_ok();
        if read { Self::of(&start) } else { Self::Other }
    }
}

/// The same for every path that leads to one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    /// `None` unless the path leads to a regular file.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|it| it.is_file())?;
        Some(Self { device: metadata.dev(), inode: metadata.ino() })
    }
}

/// Writes a file so that a reader sees the old one or the new one, never a part.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    let real = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(real.with_file_name(""))?;
    if let Ok(old) = real.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(real)?;
    Ok(())
}

/// Whether what is read from it is gone: a pipe, a FIFO or a terminal.
pub fn is_read_once(path: &Path) -> bool {
    let is_null = |it: &Metadata| {
        Path::new("/dev/null").metadata().is_ok_and(|null| null.rdev() == it.rdev())
    };
    path.metadata().is_ok_and(|it| {
        it.file_type().is_fifo() || (it.file_type().is_char_device() && !is_null(&it))
    })
}
