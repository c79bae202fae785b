//! `ld.relvt`: takes the `--relvt-*` options, runs lld with the plugin, and verifies the output.
//!
//! lld runs up to three times: to survey the inputs, to plan a link that has ThinLTO objects, and
//! to link. Only the last run leaves a trace, and that is the stock link's but for relvt's tables.

mod demand;
mod dependencies;
mod lld;
mod output;
mod pipes;
mod product;
mod scratch;
mod thin;

use crate::link_options::{self, Settings};
use crate::reports;
use anyhow::{Result, bail};
use dependencies::DependencyFile;
use lld::{Lld, Run};
use pipes::Pipes;
use relvt_abi::evidence::Output;
use relvt_abi::mapped::table_symbols;
use relvt_lld_hook::arguments::{Argument, Arguments, Id};
use relvt_lld_hook::memory::MemoryFile;
use relvt_lld_hook::protocol::{Outcome, Reply, Stage};
use relvt_lld_hook::survey::{Choices, Survey};
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;

/// A file in memory that `ld.relvt` has added to the link.
struct Added {
    /// As lld knows it.
    path: PathBuf,
    _contents: MemoryFile,
}

pub fn run(given: &[OsString]) -> Result<ExitCode> {
    let is_ours = |it: &Argument| it.id == Id::Unknown && starts_with(it, link_options::PREFIX);
    let (ours, theirs): (Vec<_>, _) =
        Arguments::expand(given.to_vec())?.0.into_iter().partition(is_ours);
    let mut settings = link_options::parse(ours.iter().flat_map(Argument::words).collect())?;
    let mut arguments = Arguments(theirs);
    refuse_other_formats(&arguments)?;
    let choices = Choices::of_parent();
    if let Some(linker) = choices.other_linker {
        bail!(
            "-fuse-ld={linker} asks for another linker, and relvt needs lld\n\
             >>> remove it, or turn relvt off with 'relvt-c++ -fno-lto'"
        );
    }
    settings.report.as_deref().map(reports::prepare).transpose()?;
    let lld = Lld::find(choices.lld_version)?;
    // Resilient and mapped classes cannot do without the plugin, and say so below.
    if !arguments.links() || (choices.disables_lto && !settings.options.needs_unused_tables()) {
        return Ok(lld.run(&arguments)?.unwrap_or(ExitCode::SUCCESS));
    }

    add_implied(&mut arguments, &settings)?;
    settings.options.strict |= arguments.has_fatal_warnings();
    let pipes = Pipes::drain(&mut arguments)?;
    let mut survey = Survey::take(&arguments, &|| lld.command())?;
    let mut stand_in = None;
    if settings.contract.is_some() {
        stand_in = product::prepare(&lld, &mut arguments, &mut survey)?;
    }
    pipes.name_in(&mut survey);
    let mut warnings = Vec::new();
    let script =
        demand::prepare(&mut arguments, &mut settings.options, &survey.link, &mut warnings)?;
    let added: Vec<PathBuf> = stand_in.iter().chain(&script).map(|it| it.path.clone()).collect();

    let (failure, mut reply) = link(&lld, arguments.clone(), &settings, &survey, &pipes, &added)?;
    reply.warnings.append(&mut warnings);

    let verdict = match failure {
        Some(_) => Ok(()),
        None => output::check(&survey, &settings, &arguments, &mut reply),
    };
    if let Some(report) =
        reply.report.as_mut().filter(|_| failure.is_none() && settings.report.is_some())
    {
        output::complete_report(report, &survey.output, &arguments);
    }
    let warned = output::warn(&reply, &survey.output, &arguments);
    if let Some((path, report)) = settings.report.zip(reply.report) {
        reports::write(&path, report, &survey.output)?;
    }
    verdict.and(warned).map(|()| failure.unwrap_or(ExitCode::SUCCESS))
}

/// Returns the status of a run that failed, and the reply of the run that decided.
fn link(
    lld: &Lld,
    mut arguments: Arguments,
    settings: &Settings,
    survey: &Survey,
    pipes: &Pipes,
    added: &[PathBuf],
) -> Result<(Option<ExitCode>, Reply)> {
    let (mut stage, mut planned, mut placed) =
        (Stage::Convert(survey.clone()), None, thin::Placed::default());
    // A survey that failed has seen no thin object. Those then keep their standard tables.
    if survey.thin_objects && !survey.thin_tables && survey.link.output != Output::Relocatable {
        let Run { failure, mut reply, .. } = thin::plan(lld, &arguments, settings, survey)?;
        if failure.is_some() {
            return Ok((failure, reply));
        }
        // The plugin stays idle where lld takes each thin object as machine code.
        if let Outcome::Planned(plan) = &mut reply.outcome {
            placed =
                thin::add_plan(&mut arguments, plan, &survey.output, settings.options.on_demand)?;
            (stage, planned) = (Stage::Apply(std::mem::take(&mut plan.changes)), Some(reply));
        }
    }
    if arguments.has(&[Id::IndexOnly]) && survey.link.unlisted.is_some() {
        thin::remove_old_plan(&survey.output)?;
    }
    let dependencies = DependencyFile::of(&mut arguments)?;
    let run = lld.ask(arguments, settings.request(stage))?;
    if let Some(file) = dependencies {
        let passing = placed.paths.iter().chain(pipes.copies()).chain(added);
        file.correct(&run.request_path, passing, settings.files.iter().chain(pipes.names()))?;
    }
    Ok((run.failure, planned.unwrap_or(run.reply)))
}

/// Adds the options of lld's that resilient and mapped classes need.
fn add_implied(
    arguments: &mut Arguments,
    Settings { options, schema, .. }: &Settings,
) -> Result<()> {
    if options.needs_unused_tables() {
        arguments.add(["-mllvm", "-compute-dead=false"]);
    }
    if !options.resilient.is_empty() {
        // An old client's copy of an inline function must not stand in for the library's.
        arguments.add(["-Bsymbolic-functions"]);
    }
    if let Some(schema) = schema {
        arguments.add(table_symbols(&schema.parse()?).map(|it| format!("--undefined={it}")));
    }
    Ok(())
}

/// Clang passes each kind of linker its own options, which name the format.
fn refuse_other_formats(arguments: &Arguments) -> Result<()> {
    let emulation = arguments.value(Id::Emulation).unwrap_or_default();
    let by_emulation =
        ["wasm32", "wasm64", "i386pe", "i386pep", "thumb2pe", "arm64pe", "arm64ecpe"];
    let is_mach_o = |it: &Argument| it.words() == ["-arch"] || it.words() == ["-platform_version"];
    let is_coff = |it: &Argument| starts_with(it, "-out:");
    if by_emulation.iter().any(|&it| emulation == it)
        || arguments.all(&[Id::Unknown]).any(is_mach_o)
        || arguments.all(&[Id::Output]).any(is_coff)
    {
        bail!("relvt supports only ELF targets\n>>> link this target without it");
    }
    Ok(())
}

/// For the options of other programs, which lld's grammar does not have.
fn starts_with(argument: &Argument, text: &str) -> bool {
    argument.words()[0].as_bytes().starts_with(text.as_bytes())
}
