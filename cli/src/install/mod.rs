//! Puts relvt's other files where Clang, build systems and debuggers can read them.
//!
//! `cargo install` copies one executable, so that carries them all, and unpacks them on first use:
//!
//! ```text
//!   bin/            relvt, and the links relvt-c++, relvt-cc and ld.relvt
//!   lib/relvt/      the plugin, the header, and the files for CMake, gdb and lldb
//!   lib/pkgconfig/, share/man/, and shell completions under share/
//! ```

mod files;
pub mod tools;

use anyhow::{Context, Result, ensure};
use relvt_abi::digest;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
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

impl Installation {
    /// Unpacks what is missing or stale: beside the executable, or in the user's cache if that
    /// place is read-only.
    pub fn prepare() -> Result<Self> {
        ensure!(!files::PLUGIN.is_empty(), "this relvt was built without its plugin");
        let program = env::current_exe()?;
        let commands = program.parent().context("relvt is in no directory")?.to_owned();
        let prefix = match commands.parent().filter(|_| commands.ends_with("bin")) {
            Some(parent) => parent.to_owned(),
            None => commands.join("relvt-files"),
        };
        let mut found = Self { prefix, commands };
        let mut outcome = found.complete(Path::new(program.file_name().unwrap_or_default()));
        let read_only = [ErrorKind::PermissionDenied, ErrorKind::ReadOnlyFilesystem];
        if outcome.as_ref().is_err_and(|it| read_only.contains(&it.kind())) {
            let cache =
                dirs::cache_dir().context("there is no home directory to unpack relvt in")?;
            let prefix = cache
                .join(format!("relvt/{:016x}", digest([program.as_os_str().as_encoded_bytes()])));
            found = Self { commands: prefix.join("bin"), prefix };
            outcome = found.complete(&program);
        }
        outcome.with_context(|| {
            format!("cannot unpack relvt's files into {}", found.prefix.display())
        })?;
        tools::shadow_archiver(&found.commands);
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
    fn complete(&self, program: &Path) -> io::Result<()> {
        for link in
            [LINKER, CXX, CC].map(|it| self.commands.join(it)).iter().filter(|it| !it.exists())
        {
            fs::create_dir_all(&self.commands)?;
            symlink(program, link).or_else(|it| if link.exists() { Ok(()) } else { Err(it) })?;
        }
        let commands = if self.prefix.join("bin") == self.commands { "bin" } else { ".." };
        let stamp = format!("{:016x}\n", files::build_id());
        if fs::read_to_string(self.prefix.join(STAMP)).is_ok_and(|it| it == stamp) {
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
