//! Finds the split units that a file's skeletons stand for.
//!
//! One is in the object itself (`-gsplit-dwarf=single`), in the `.dwo` file that its skeleton
//! names, or in a package `FILE.dwp`. It has its skeleton's id, so one from an older build does not
//! count.

use super::sections::Sections;
use super::{DebugInfo, Skeleton, Unit, is_c};
use anyhow::{Context, Result, bail};
use std::path::Path;

impl DebugInfo {
    /// Fails if one is missing: it could have named any class.
    pub(super) fn read_split(
        &mut self,
        file: &object::File,
        path: &Path,
        skeletons: Vec<Skeleton>,
    ) -> Result<()> {
        if skeletons.is_empty() {
            return Ok(());
        }
        self.read_split_units(file).context("its DWARF is damaged")?;
        let mut package = path.as_os_str().to_owned();
        package.push(".dwp");
        let mut package = Some(package.into());
        let mut missing = None;
        for skeleton in skeletons {
            // A build tree may have moved since it was compiled.
            let beside = path.with_file_name(skeleton.path.file_name().unwrap_or_default());
            for candidate in package.take().into_iter().chain([skeleton.path.clone(), beside]) {
                if !self.split.contains_key(&skeleton.id) && candidate.is_file() {
                    let read = self.read_split_file(&candidate);
                    read.with_context(|| {
                        format!("its DWARF in {} is damaged", candidate.display())
                    })?;
                }
            }
            match self.split.get(&skeleton.id) {
                Some(language) if language.is_some_and(is_c) => self.c_code.extend(skeleton.code),
                Some(_) => {}
                None => missing = missing.or(Some(skeleton.path)),
            }
        }
        match missing {
            Some(path) => bail!("its DWARF in {} is missing or stale", path.display()),
            None => Ok(()),
        }
    }

    fn read_split_file(&mut self, path: &Path) -> Result<()> {
        self.read_split_units(&object::File::parse(&*std::fs::read(path)?)?)
    }

    fn read_split_units(&mut self, file: &object::File) -> Result<()> {
        Sections::split(file).for_each_unit(|unit: Unit| {
            let language = self.read_unit(unit)?;
            self.split.extend(unit.dwo_id.map(|id| (id, language)));
            Ok(())
        })
    }
}
