//! Runs lld, so that it never outlives `ld.relvt`.
//!
//! A build tool that gives up on a link signals the process that it started. Stock, that is lld.
//! Here the kernel passes the end of `ld.relvt` on, whatever signal caused it.

use crate::install::Installation;
use crate::install::tools::{self, Tool};
use anyhow::{Context, Result, bail};
use relvt_lld_hook::arguments::{Arguments, with_path};
use relvt_lld_hook::files::Format;
use relvt_lld_hook::protocol::{Outcome, Reply, Request};
use rustix::process::{Signal, getpid, getppid, set_parent_process_death_signal};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};

pub struct Lld {
    tool: Tool,
    plugin: PathBuf,
}

pub struct Run {
    /// The status, if it failed.
    pub failure: Option<ExitCode>,
    pub reply: Reply,
    /// The path by which lld knew the request.
    pub request_path: PathBuf,
}

impl Lld {
    /// `version` is the one that the user has asked Clang for.
    pub fn find(version: Option<u32>) -> Result<Self> {
        Ok(Self { tool: tools::lld(version)?, plugin: Installation::prepare()?.plugin() })
    }

    /// Start it from the main thread: the kernel signals it when the thread that started it ends.
    #[allow(unsafe_code)]
    pub fn command(&self) -> Command {
        let (mut command, parent) = (Command::new(&self.tool.path), getpid());
        let follow_parent = move || {
            // On SIGTERM lld removes its partial output.
            set_parent_process_death_signal(Some(Signal::TERM))?;
            match getppid() == Some(parent) {
                true => Ok(()),
                false => Err(io::ErrorKind::Interrupted.into()),
            }
        };
        // SAFETY: between fork and exec the closure only makes two system calls. It takes no lock
        // and allocates nothing.
        unsafe { command.pre_exec(follow_parent) };
        command
    }

    /// Returns the status of a run that failed.
    pub fn run(&self, arguments: &Arguments) -> Result<Option<ExitCode>> {
        let (mut command, name) = (self.command(), self.tool.path.display());
        let _response = arguments.pass_to(&mut command)?;
        let status = command.status().with_context(|| format!("cannot run {name}"))?;
        match status.code() {
            Some(0) => Ok(None),
            Some(code) => Ok(Some(ExitCode::from(u8::try_from(code).unwrap_or(1)))),
            None => bail!("{name} ended with {status}"),
        }
    }

    /// Runs it with the plugin.
    pub fn ask(&self, mut arguments: Arguments, request: Request) -> Result<Run> {
        // A script may do more than start lld, so it gets no extra run without a reason.
        let is_script = Format::of_file(&self.tool.path) == Format::Other;
        if !self.tool.is_shared && !is_script {
            tools::try_plugin_in_lld(&self.tool, &self.plugin)?;
        }
        arguments.add([with_path("--load-pass-plugin=", &self.plugin)]);
        let sent = request.send(&mut arguments)?;
        let failure = self.run(&arguments)?;
        let reply = sent.reply()?;
        if is_script && matches!(reply.outcome, Outcome::Idle) {
            tools::try_plugin_in_lld(&self.tool, &self.plugin)?;
        }
        Ok(Run { failure, reply, request_path: sent.path })
    }
}
