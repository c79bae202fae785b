//! Copies each input that can be read only once.
//!
//! lld reads a pipe like any file, as in `-T <(script)` or `/dev/stdin`. But here it runs more than
//! once, and the plugin reads the inputs too. So all of them get a copy in memory.

use anyhow::{Context, Result};
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::files::is_read_once;
use relvt_lld_hook::memory::MemoryFile;
use relvt_lld_hook::survey::Survey;
use std::fs::File;
use std::path::PathBuf;

pub struct Pipes(Vec<Drained>);

struct Drained {
    name: PathBuf,
    /// The path by which lld knows the copy.
    copy: PathBuf,
    _contents: MemoryFile,
}

impl Pipes {
    /// Puts the copies in place of the pipes among `arguments`.
    pub fn drain(arguments: &mut Arguments) -> Result<Self> {
        let mut all: Vec<Drained> = Vec::new();
        let names = arguments.files_mut().map(|it| PathBuf::from(it.value()));
        for name in names.filter(|it| is_read_once(it)).collect::<Vec<_>>() {
            if all.iter().any(|it| it.name == name) {
                continue;
            }
            let contents = File::open(&name).and_then(MemoryFile::from_reader);
            let contents = contents.with_context(|| format!("cannot read {}", name.display()))?;
            let copy = arguments.reach(&contents.path())?;
            for argument in arguments.files_mut().filter(|it| it.value() == name) {
                argument.set_value(&copy);
            }
            all.push(Drained { name, copy, _contents: contents });
        }
        Ok(Self(all))
    }

    pub fn name_in(&self, survey: &mut Survey) {
        self.0.iter().for_each(|it| survey.rename(&it.copy, &it.name));
    }

    pub fn names(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|it| &it.name)
    }

    pub fn copies(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|it| &it.copy)
    }
}
