//! Puts relvt's other files where Clang, build systems and debuggers can read them.
//!
//! `cargo install` copies one executable, so that carries them all, and unpacks them on first use:
//!
//! ```text
//!   bin/            relvt, and the links relvt-c++, relvt-cc, ld.relvt and those for CMake
//!   lib/relvt/      the plugin, the header, and the files for CMake, gdb and lldb
//!   lib/pkgconfig/, share/man/, and shell completions under share/
//! ```

mod files;
pub mod tools;

pub use files::build_id;

use crate::companions;
use anyhow::{Context, Result, anyhow, ensure};
use relvt_abi::digest;
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

pub const LINKER: &str = "ld.relvt";
pub const CXX: &str = "relvt-c++";
pub const CC: &str = "relvt-cc";

/// Says which build of relvt unpacked the files. It is written last.
const STAMP: &str = "lib/relvt/build";

pub struct Installation {
    pub prefix: PathBuf,
    /// The directory of the links.
    pub commands: PathBuf,
}

fn cache_directory() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("relvt"))
}

/// Clang will load code from there, so it must be this user's alone.
fn temporary_directory() -> Option<PathBuf> {
    let user = rustix::process::geteuid().as_raw();
    let path = std::path::absolute(env::temp_dir()).ok()?.join(format!("relvt-files-{user}"));
    drop(fs::DirBuilder::new().mode(0o700).create(&path)); // It may be there already.
    let found = path.symlink_metadata().ok()?;
    (found.is_dir() && found.uid() == user && found.mode() & 0o077 == 0).then_some(path)
}

impl Installation {
    /// Unpacks what is missing or stale: beside the executable, or where that is read-only, in the
    /// user's cache or else among the temporary files.
    pub fn prepare() -> Result<Self> {
        Self::prepare_with(false)
    }

    /// The same, but it compares every byte of the plugin.
    pub fn examine() -> Result<Self> {
        Self::prepare_with(true)
    }

    fn prepare_with(is_thorough: bool) -> Result<Self> {
        ensure!(!files::PLUGIN.is_empty(), "this relvt was built without its plugin");
        let program = env::current_exe()?;
        let commands = program.parent().context("relvt is in no directory")?.to_owned();
        let prefix = match commands.parent().filter(|_| commands.ends_with("bin")) {
            Some(parent) => parent.to_owned(),
            None => commands.join("relvt-files"),
        };
        let mut found = Self { prefix, commands };
        let mut outcome =
            found.complete(Path::new(program.file_name().unwrap_or_default()), is_thorough);
        let own = format!("{:016x}", digest([program.as_os_str().as_encoded_bytes()]));
        for place in [cache_directory, temporary_directory] {
            if let Some(directory) = outcome.is_err().then(place).flatten() {
                let prefix = directory.join(&own);
                found = Self { commands: prefix.join("bin"), prefix };
                outcome = found.complete(&program, is_thorough);
            }
        }
        outcome.map_err(|error| {
            anyhow!(
                "cannot unpack relvt's files into {}: {error}\n\
                 >>> set XDG_CACHE_HOME to a writable directory, or run 'relvt prefix' as the owner of {}",
                found.prefix.display(),
                program.display()
            )
        })?;
        Ok(found)
    }

    pub fn plugin(&self) -> PathBuf {
        self.prefix.join(files::PLUGIN_PATH)
    }

    pub fn linker(&self) -> PathBuf {
        self.commands.join(LINKER)
    }

    pub fn headers(&self) -> PathBuf {
        self.prefix.join("lib/relvt/include")
    }

    /// Many compilations may start at once, so each file appears whole.
    fn complete(&self, program: &Path, is_thorough: bool) -> io::Result<()> {
        let real = self.commands.join(program).canonicalize()?;
        let is_right =
            |link: &Path| link.canonicalize().is_ok_and(|it| it == real || !link.is_symlink());
        let links =
            [LINKER, CXX, CC].into_iter().chain(companions::NAMES).map(|it| self.commands.join(it));
        for link in links.filter(|it| !is_right(it)) {
            fs::create_dir_all(&self.commands)?;
            tempfile::Builder::new()
                .make_in(&self.commands, |it| symlink(program, it))?
                .persist(link)?;
        }
        let commands = if self.prefix.join("bin") == self.commands { "bin" } else { ".." };
        let stamp = format!("{:016x}\n", files::build_id());
        if fs::read_to_string(self.prefix.join(STAMP)).is_ok_and(|it| it == stamp)
            && files::look_whole(&self.prefix)
            && (!is_thorough || fs::read(self.plugin()).is_ok_and(|it| it == files::PLUGIN))
        {
            return Ok(());
        }
        for (name, contents) in files::all(commands)?.into_iter().chain([(STAMP, stamp.into())]) {
            let path = self.prefix.join(name);
            let directory = path.parent().expect("it is under the prefix");
            fs::create_dir_all(directory)?;
            let mut file = tempfile::NamedTempFile::new_in(directory)?;
            file.as_file().set_permissions(fs::Permissions::from_mode(0o644))?;
            file.write_all(&contents)?;
            file.persist(path)?;
        }
        Ok(())
    }
}
