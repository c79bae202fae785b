//! Finds the shared libraries that will be in the process, though the link does not read them.
//!
//! The loader brings in whatever a library needs or filters. A library of plain C can pass objects
//! on to one of those, so it is harmless only if each is the runtime, or is judged in its own right
//! as an input of the link.

use super::runtime::Runtime;
use super::trace::Trace;
use crate::evidence::Dynamic;
use crate::files::{Format, Identity};
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;

pub(super) struct Libraries<'a> {
    /// One whose dynamic section cannot be read is not here. As evidence it is unreadable too.
    read: HashMap<&'a Path, Dynamic>,
    identities: HashSet<Identity>,
    runtime: &'a Runtime,
}

impl<'a> Libraries<'a> {
    pub fn of(trace: &'a Trace, runtime: &'a Runtime) -> Self {
        let paths = trace.loaded.iter().map(|it| it.path.as_path());
        let paths = paths.filter(|&it| trace.opened[it] == Format::SharedLibrary);
        Self {
            identities: paths.clone().filter_map(Identity::of).collect(),
            read: paths.filter_map(|it| Some((it, Dynamic::of_file(it).ok()?))).collect(),
            runtime,
        }
    }

    /// The first such library that the one at `path` brings in.
    pub fn unseen_by(&self, path: &Path) -> Option<String> {
        let library = self.read.get(path)?;
        let mut names = library.needed.iter().chain(&library.filtees);
        names.find(|name| !self.is_seen(name, library, path)).map(|it| it.display().to_string())
    }

    fn is_seen(&self, name: &OsStr, user: &Dynamic, path: &Path) -> bool {
        // The user's run path comes before the system's directories, so it can hide any name.
        if let Some(found) = user.find(name, path) {
            let is_input = Identity::of(&found).is_some_and(|it| self.identities.contains(&it));
            return is_input || self.runtime.contains(&found);
        }
        let is_named = |(path, library): (&&Path, &Dynamic)| match &library.soname {
            Some(soname) => soname == name,
            None => path.file_name() == Some(name),
        };
        self.read.iter().any(is_named) || self.runtime.has_library(name)
    }
}
