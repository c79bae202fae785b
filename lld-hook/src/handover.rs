//! Carries a job from `ld.relvt` to the plugin inside lld, and word of its running back.
//!
//! lld rejects options that it does not know, and parses `-mllvm` before it loads a plugin. So they
//! go through a directory, which an environment variable names.

use anyhow::{Context, Result};
use relvt_abi::options::Options;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const VARIABLE: &str = "RELVT_HANDOVER";
const JOB: &str = "job.json";
const RAN: &str = "ran";

#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub options: Options,
    pub stage: Stage,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Stage {
    /// Full LTO: decide and convert.
    #[default]
    Whole,
    /// ThinLTO: decide, write the plan's modules into `directory`, and end lld.
    Plan { resolutions: PathBuf, directory: PathBuf },
    /// ThinLTO: the plan's modules are among the inputs.
    Planned { directory: PathBuf },
}

pub struct Handover(tempfile::TempDir);

impl Handover {
    pub fn new() -> Result<Self> {
        Ok(Self(tempfile::tempdir().context("cannot make a temporary directory")?))
    }

    pub fn offer(&self, job: &Job, linker: &mut Command) -> Result<()> {
        fs::write(self.directory().join(JOB), serde_json::to_vec(job)?)?;
        linker.env(VARIABLE, self.directory());
        Ok(())
    }

    pub fn directory(&self) -> &Path {
        self.0.path()
    }

    /// lld runs the plugin only if the link has bitcode.
    pub fn was_accepted(&self) -> bool {
        self.0.path().join(RAN).exists()
    }
}

/// `None` in a link by hand.
pub fn offered() -> Result<Option<Job>> {
    let read = |path: PathBuf| {
        let read = || anyhow::Ok(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    };
    env::var_os(VARIABLE).map(|it| read(Path::new(&it).join(JOB))).transpose()
}

/// Tells `ld.relvt` that the plugin has taken the job.
pub fn accept() -> Result<()> {
    env::var_os(VARIABLE).map(|it| fs::write(Path::new(&it).join(RAN), "")).transpose()?;
    Ok(())
}
