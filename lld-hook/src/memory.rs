//! Files that live in memory, and that a child process can open by name.
//!
//! A child inherits the descriptor, and opens it as `/proc/self/fd/N`. Such a file needs no
//! directory, and goes when the last process ends, however that happens. lld writes its inputs'
//! names into maps, so the numbers are the same in every run.

use anyhow::{Context, Result};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_dupfd_cloexec, fcntl_setfd};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

pub(crate) const DIRECTORY: &str = "/proc/self/fd";

/// Above the descriptors that shells and build tools pass on, and below the usual limit of 1024.
const FIRST_NUMBER: i32 = 800;

pub struct MemoryFile(File);

impl MemoryFile {
    pub fn new(contents: &[u8]) -> Result<Self> {
        Self::from_reader(contents).context("cannot make a file in memory")
    }

    pub fn from_reader(mut contents: impl Read) -> io::Result<Self> {
        let low = memfd_create("relvt", MemfdFlags::CLOEXEC)?;
        // Under a lower limit, any number will do.
        let mut file = File::from(fcntl_dupfd_cloexec(&low, FIRST_NUMBER).unwrap_or(low));
        fcntl_setfd(&file, FdFlags::empty())?;
        io::copy(&mut contents, &mut file)?;
        Ok(Self(file))
    }

    pub fn path(&self) -> PathBuf {
        Path::new(DIRECTORY).join(self.0.as_raw_fd().to_string())
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        std::fs::read(self.path())
    }
}
