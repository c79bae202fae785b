//! What `ld.relvt` asks of the plugin inside lld, and what the plugin answers.
//!
//! lld rejects options that it does not know, and parses `-mllvm` before it loads a plugin. But it
//! takes any text file for a linker script. So the [`Request`] is the link's last input, a script
//! that holds only a comment:
//!
//! ```text
//! # relvt request {"options":…,"stage":…}
//! ```
//!
//! The plugin finds it on lld's command line, and writes its [`Reply`] to the file that it names.
//! Both files are in [memory](crate::memory). `--reproduce` packs the request with the other
//! inputs, so plain lld can replay the link.

use crate::arguments::{Arguments, Id};
use crate::decided::Decided;
use crate::memory::{self, MemoryFile};
use crate::survey::Survey;
use crate::{contract, schema, stored};
use anyhow::{Context, Result};
use relvt_abi::demand::Setting;
use relvt_abi::emit::Rewrite;
use relvt_abi::options::Options;
use relvt_abi::report::Report;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

const HEADING: &[u8] = b"# relvt request ";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub options: Options,
    pub schema: Option<schema::Snapshot>,
    pub contract: Option<contract::Snapshot>,
    pub wants_report: bool,
    pub stage: Stage,
    /// `None` where no `ld.relvt` waits: in a link by hand, and in a replay.
    reply_to: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
pub enum Stage {
    /// Decide, and convert the code that the link has for full LTO. Thin objects stay as they are.
    Convert(Survey),
    /// Decide for full and thin objects alike, reply with a [`Plan`], and end lld.
    Plan(Planning),
    /// The plan's files are among the inputs.
    Apply(Changes),
}

#[derive(Serialize, Deserialize)]
pub struct Planning {
    pub survey: Survey,
    /// Where lld records how it resolved each symbol.
    #[serde(with = "stored::path")]
    pub resolutions: PathBuf,
    /// Whether the real link will only write ThinLTO's indices, and so take no native object.
    pub index_only: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Outcome,
    /// If the request wants it.
    pub report: Option<Report>,
    pub warnings: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub enum Outcome {
    /// The plugin decided nothing. lld runs it only on bitcode, and not on what ThinLTO has cached.
    #[default]
    Idle,
    Converted,
    Planned(Box<Plan>),
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    /// Further inputs of the real link, in this order.
    pub files: Vec<PlanFile>,
    pub changes: Changes,
}

#[derive(Serialize, Deserialize)]
pub struct PlanFile {
    pub name: String,
    #[serde(with = "stored::bytes")]
    pub bytes: Vec<u8>,
}

/// The part of a plan that the plugin itself applies in the real link.
#[derive(Default, Serialize, Deserialize)]
pub struct Changes {
    /// A bitcode module with every read, for the code that the link has for full LTO. Empty if
    /// there is no such code.
    #[serde(with = "stored::bytes")]
    pub reads: Vec<u8>,
    /// For that code, and for ThinLTO's backends.
    pub rewrites: Vec<Rewrite>,
    pub backend_rewrites: Vec<Rewrite>,
    /// The new names of that code's internal symbols, and those of them that the plan refers to.
    pub promoted: BTreeSet<String>,
    pub needed: Vec<String>,
    /// Whether each module says in the output what it builds on demand.
    pub leaves_tally: bool,
    pub setting: Setting,
}

impl Changes {
    pub fn for_backends(decided: &Decided) -> Self {
        Self {
            backend_rewrites: decided.decisions.definitions.backend_rewrites.clone(),
            leaves_tally: decided.link().evidence.takes_summary,
            setting: Setting::for_backends(decided.link(), &decided.decisions),
            ..Self::default()
        }
    }
}

/// A request that is among lld's inputs, for as long as this lives.
pub struct Sent {
    /// The path by which lld knows it.
    pub path: PathBuf,
    _request: MemoryFile,
    reply: MemoryFile,
}

impl Sent {
    /// Call it when lld has ended.
    pub fn reply(&self) -> Result<Reply> {
        match &self.reply.read()?[..] {
            [] => Ok(Reply::default()),
            json => serde_json::from_slice(json).context("cannot read the plugin's reply"),
        }
    }
}

impl Request {
    pub fn new(
        options: Options,
        schema: Option<schema::Snapshot>,
        wants_report: bool,
        stage: Stage,
    ) -> Self {
        Self { options, schema, contract: None, wants_report, stage, reply_to: None }
    }

    pub fn with_contract(self, contract: Option<contract::Snapshot>) -> Self {
        Self { contract, ..self }
    }

    /// What the plugin does in an lld that no `ld.relvt` started.
    pub fn by_hand() -> Self {
        Self::new(Options::default(), None, false, Stage::Convert(Survey::of_this_process()))
    }

    pub fn send(mut self, arguments: &mut Arguments) -> Result<Sent> {
        let reply = MemoryFile::new(&[])?;
        self.reply_to = Some(reply.path());
        // JSON as it is written here has no line end, so the comment holds all of it.
        let request = MemoryFile::new(&[HEADING, &serde_json::to_vec(&self)?, b"\n"].concat())?;
        Ok(Sent { path: arguments.add_input(&request.path())?, _request: request, reply })
    }

    /// The request of the lld that has loaded the plugin. `None` in a link by hand.
    pub fn receive() -> Result<Option<Self>> {
        // `ld.relvt` writes a command line that can be read again.
        let Ok(arguments) = Arguments::of_this_process() else { return Ok(None) };
        // In an archive from `--reproduce`, each file has its absolute path less the first slash.
        let in_archive = Path::new(memory::DIRECTORY.trim_start_matches('/'));
        for path in arguments.all(&[Id::Input]).rev().map(|it| Path::new(it.value())) {
            if !(path.parent().is_some_and(|it| it.ends_with(in_archive)) && path.is_file()) {
                continue;
            }
            let cannot_read = || format!("cannot read the request {}", path.display());
            if let Some(json) = fs::read(path).with_context(cannot_read)?.strip_prefix(HEADING) {
                let request: Self = serde_json::from_slice(json).with_context(cannot_read)?;
                return Ok(Some(if path.starts_with(in_archive) {
                    request.replayed()
                } else {
                    request
                }));
            }
        }
        Ok(None)
    }

    /// A replay reads the archive's copies of the inputs, and changes none of the user's files.
    fn replayed(mut self) -> Self {
        match &mut self.stage {
            Stage::Convert(survey) => survey.replayed = true,
            Stage::Plan(Planning { survey, resolutions, .. }) => {
                survey.replayed = true;
                // It lies beside the output, which a replay writes in its own directory.
                *resolutions = resolutions.file_name().unwrap_or_default().into();
            }
            Stage::Apply(_) => {}
        }
        Self { schema: self.schema.map(schema::Snapshot::detached), reply_to: None, ..self }
    }

    /// Where nobody waits for the reply, its warnings are printed and the rest is dropped.
    pub fn answer(&self, reply: &Reply) -> Result<()> {
        let Some(path) = &self.reply_to else {
            reply.print_warnings();
            return Ok(());
        };
        fs::write(path, serde_json::to_vec(reply)?).context("cannot reply to ld.relvt")
    }
}

impl Reply {
    pub fn print_warnings(&self) {
        self.warnings.iter().for_each(|it| eprintln!("relvt: warning: {it}"));
    }
}
