//! Carries the options from `ld.relvt` to the plugin inside lld, and word of its running back.
//!
//! lld rejects options that it does not know, and parses `-mllvm` before it loads a plugin. So they
//! go through a directory, which an environment variable names.

use anyhow::{Context, Result};
use relvt_abi::options::Options;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const VARIABLE: &str = "RELVT_HANDOVER";
const OPTIONS: &str = "options.json";
const RAN: &str = "ran";

pub struct Handover(tempfile::TempDir);

impl Handover {
    pub fn offer(options: &Options, linker: &mut Command) -> Result<Self> {
        let directory = tempfile::tempdir().context("cannot make a temporary directory")?;
        fs::write(directory.path().join(OPTIONS), serde_json::to_vec(options)?)?;
        linker.env(VARIABLE, directory.path());
        Ok(Self(directory))
    }

    pub fn directory(&self) -> &Path {
        self.0.path()
    }

    /// lld runs the plugin's link step only if the link has bitcode for full LTO.
    pub fn was_accepted(&self) -> bool {
        self.0.path().join(RAN).exists()
    }
}

/// Whether `ld.relvt` started this link.
pub fn is_offered() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// A link by hand has the default options.
pub fn accept() -> Result<Options> {
    let Some(directory) = env::var_os(VARIABLE).map(PathBuf::from) else {
        return Ok(Options::default());
    };
    let read = || -> Result<Options> {
        fs::write(directory.join(RAN), "")?;
        Ok(serde_json::from_slice(&fs::read(directory.join(OPTIONS))?)?)
    };
    read().with_context(|| format!("cannot read the options in {}", directory.display()))
}
