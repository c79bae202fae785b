//! Parses the `--relvt-*` options of a link.

use anyhow::{Context, Result, anyhow, ensure};
use clap::builder::NonEmptyStringValueParser as NonEmpty;
use clap::{ArgAction, Parser, ValueEnum};
use relvt_abi::options::{CallForm, Globs, Layout, Options};
use relvt_lld_hook::protocol::{Request, Stage};
use relvt_lld_hook::schema::Snapshot;
use relvt_lld_hook::{contract, text};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub const PREFIX: &str = "--relvt-";

/// Runs lld with the relvt plugin. Give these options through the compiler, as -Wl,OPTION; all
/// others go to lld. In place of a GLOB, @FILE reads one glob from each line of FILE.
#[derive(Parser)]
#[command(
    name = "ld.relvt",
    no_binary_name = true,
    disable_help_flag = true,
    args_override_self = true
)]
struct LinkOptions {
    /// Keep the standard layout for the hierarchies of these classes
    #[arg(long, value_name = "GLOB", require_equals = true, value_parser = NonEmpty::new())]
    relvt_keep: Vec<String>,
    /// Declare that no other module uses the classes of these headers or source files
    #[arg(long, value_name = "GLOB", require_equals = true, value_parser = NonEmpty::new())]
    relvt_private: Vec<String>,
    /// Declare that other modules are meant to use the classes of these headers
    #[arg(long, value_name = "GLOB", require_equals = true, value_parser = NonEmpty::new())]
    relvt_public: Vec<String>,
    /// Declare that these objects or libraries never use your classes
    #[arg(long, value_name = "GLOB", require_equals = true, value_parser = NonEmpty::new())]
    relvt_trust: Vec<String>,
    /// Follow this contract, from 'relvt product'; a blank file stands for none
    #[arg(long, value_name = "FILE", require_equals = true)]
    relvt_product: Option<PathBuf>,

    /// Let clients of this library find the virtual functions of these classes by name
    #[arg(long, value_name = "GLOB", require_equals = true, value_parser = NonEmpty::new())]
    relvt_resilient: Vec<String>,
    /// Give the hierarchies of these classes a vptr that is the same in every program
    #[arg(long, value_name = "GLOB", require_equals = true, value_parser = NonEmpty::new())]
    relvt_mapped: Vec<String>,
    /// The file that fixes the vptrs of mapped classes; the link creates and extends it
    #[arg(long, value_name = "FILE", require_equals = true)]
    relvt_schema: Option<PathBuf>,
    /// Write what was converted, and why the rest was not, as JSON; a directory gets a file for each output
    #[arg(long, value_name = "FILE|DIR", require_equals = true)]
    relvt_report: Option<PathBuf>,
    /// Fail the link if a virtual call does not fit a vtable that it can reach
    #[arg(long)]
    relvt_strict: bool,
    /// Stop the program when outside code uses a converted vtable
    #[arg(long)]
    relvt_audit: bool,
    /// Build standard vtables and other constant pointer data when code first needs them
    #[arg(long)]
    relvt_on_demand: bool,
    /// Convert only the first N hierarchies
    #[arg(long, value_name = "N", require_equals = true)]
    relvt_limit: Option<usize>,
    /// How converted vtables are laid out
    #[arg(long, value_name = "LAYOUT", require_equals = true, default_value = "packed")]
    relvt_layout: LayoutName,
    /// How virtual calls are made
    #[arg(long, value_name = "FORM", require_equals = true, default_value = "auto")]
    relvt_calls: CallFormName,
    /// Print this help
    #[arg(long, action = ArgAction::HelpLong)]
    relvt_help: Option<bool>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LayoutName {
    /// Drop what nothing reads, and renumber the rest
    Packed,
    /// Keep every slot at its standard index
    Plain,
}

#[derive(Clone, Copy, ValueEnum)]
enum CallFormName {
    /// Hot calls inline, and the rest through a shared stub where that is smaller
    Auto,
    /// Every call reads the table itself
    Inline,
    /// Every call goes through a shared stub
    Stub,
}

pub fn command() -> clap::Command {
    <LinkOptions as clap::CommandFactory>::command()
}

pub struct Settings {
    pub options: Options,
    pub schema: Option<Snapshot>,
    pub contract: Option<contract::Snapshot>,
    pub report: Option<PathBuf>,
    /// The lists, the schema and the contract. After a change to one, the program must be linked again.
    pub files: Vec<PathBuf>,
}

impl Settings {
    pub fn request(&self, stage: Stage) -> Request {
        Request::new(self.options.clone(), self.schema.clone(), self.report.is_some(), stage)
            .with_contract(self.contract.clone())
    }
}

pub fn parse(arguments: Vec<OsString>) -> Result<Settings> {
    let given = LinkOptions::try_parse_from(arguments).map_err(|error| {
        if !error.use_stderr() {
            error.exit();
        }
        let text = error.to_string();
        let problem = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
        anyhow!("{problem}\n>>> for the options, run 'ld.relvt --relvt-help'")
    })?;
    ensure!(
        given.relvt_mapped.is_empty() == given.relvt_schema.is_none(),
        "--relvt-mapped=GLOB and --relvt-schema=FILE need each other"
    );
    ensure!(
        !given.relvt_audit || given.relvt_mapped.is_empty(),
        "--relvt-audit cannot be used with --relvt-mapped"
    );
    let mut files = Vec::new();
    let mut globs = |values| globs(values, &mut files);
    let options = Options {
        keep: globs(&given.relvt_keep).context("--relvt-keep")?,
        private: globs(&given.relvt_private).context("--relvt-private")?,
        public: globs(&given.relvt_public).context("--relvt-public")?,
        trust: globs(&given.relvt_trust).context("--relvt-trust")?,
        resilient: globs(&given.relvt_resilient).context("--relvt-resilient")?,
        mapped: globs(&given.relvt_mapped).context("--relvt-mapped")?,
        limit: given.relvt_limit,
        layout: match given.relvt_layout {
            LayoutName::Packed => Layout::Packed,
            LayoutName::Plain => Layout::Plain,
        },
        calls: match given.relvt_calls {
            CallFormName::Auto => CallForm::Auto,
            CallFormName::Inline => CallForm::Inline,
            CallFormName::Stub => CallForm::Stub,
        },
        strict: given.relvt_strict,
        audit: given.relvt_audit,
        on_demand: given.relvt_on_demand,
    };
    let schema = given.relvt_schema.as_deref().map(Snapshot::take).transpose()?;
    let contract =
        given.relvt_product.as_deref().map(contract::Snapshot::take).transpose()?.flatten();
    files.extend(given.relvt_schema.into_iter().chain(given.relvt_product));
    Ok(Settings { options, schema, contract, report: given.relvt_report, files })
}

/// Adds the lists that it reads to `files`.
pub fn globs(values: &[String], files: &mut Vec<PathBuf>) -> Result<Globs> {
    let mut patterns = Vec::new();
    for value in values {
        let Some(file) = value.strip_prefix('@') else {
            patterns.push(value.clone());
            continue;
        };
        patterns.extend(text::entries(&text::read(Path::new(file))?).map(str::to_owned));
        files.push(file.into());
    }
    Ok(patterns.try_into()?)
}
