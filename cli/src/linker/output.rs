//! What a link leaves for the user: a verified output, a report, and a word if relvt did nothing.

use crate::link_options::Settings;
use anyhow::{Result, bail};
use relvt_abi::demand::{Tally, tally};
use relvt_abi::evidence::Output;
use relvt_abi::product::contract::Contract;
use relvt_abi::report::Report;
use relvt_abi::warnings;
use relvt_lld_hook::arguments::{Arguments, Id};
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::files::Format;
use relvt_lld_hook::protocol::{Outcome, Reply};
use relvt_lld_hook::survey::Survey;
use relvt_lld_hook::verify::verify;
use std::fs;
use std::path::Path;

/// For a link that lld has finished.
pub fn check(
    survey: &Survey,
    settings: &Settings,
    arguments: &Arguments,
    reply: &mut Reply,
) -> Result<()> {
    let is_idle = matches!(reply.outcome, Outcome::Idle) && !survey.thin_tables;
    if is_idle {
        explain_idle_plugin(survey, settings, arguments, reply)?;
    }
    // A survey that failed may have missed the tables of a distributed plan.
    if !is_idle || survey.link.unlisted.is_some() {
        verify_output(&survey.output, arguments)?;
    }
    Ok(())
}

/// Whether `output` is a file that this link wrote. Configure scripts link to `/dev/null`.
fn is_written(output: &Path, arguments: &Arguments) -> bool {
    arguments.writes_output() && output != Path::new("-") && output.is_file()
}

fn verify_output(output: &Path, arguments: &Arguments) -> Result<()> {
    // `--oformat` or a linker script can ask for a bare image.
    if !is_written(output, arguments) || Format::of_file(output) == Format::Other {
        return Ok(());
    }
    let no_headers = arguments.has_keyword("nosectionheader", "sectionheader");
    let unverifiable = arguments.enabled(Id::Omagic, Id::NoOmagic).map(|it| it.name());
    if let Some(option) = unverifiable.or(no_headers.then(|| "-z nosectionheader".to_owned())) {
        eprintln!(
            "relvt: warning: {} was linked with {option}, and so is not verified",
            output.display()
        );
        return Ok(());
    }
    let Err(error) = verify(&Linked::open(output)?) else { return Ok(()) };
    fs::remove_file(output)?;
    Err(error.context(format!("{} failed verification, and was removed", output.display())))
}

/// Gives `reply` what the plugin would have, had lld run it.
fn explain_idle_plugin(
    survey: &Survey,
    settings: &Settings,
    arguments: &Arguments,
    reply: &mut Reply,
) -> Result<()> {
    let unlisted = survey.link.unlisted.as_deref();
    if settings.options.needs_unused_tables() {
        if is_written(&survey.output, arguments) {
            fs::remove_file(&survey.output)?;
        }
        match unlisted {
            Some(why) => bail!(warnings::unlisted_for_special_classes(why)),
            None => bail!(
                "resilient and mapped classes need objects that were compiled with relvt and LTO"
            ),
        }
    }
    let contract = settings.contract.as_ref().map(|it| it.parse()).transpose()?;
    if let Some(Contract { name, .. }) =
        contract.filter(|it| it.modules.contains(&survey.link.module))
    {
        if is_written(&survey.output, arguments) {
            fs::remove_file(&survey.output)?;
        }
        let why = unlisted.map_or(
            "none of its inputs was compiled with relvt and LTO".to_owned(),
            warnings::unlisted,
        );
        bail!("{} cannot follow the contract {name}: {why}", survey.link.module);
    }
    reply.warnings.push(match unlisted {
        Some(why) => warnings::all_kept(&warnings::unlisted(why)),
        None if survey.thin_objects && survey.link.output == Output::Relocatable => {
            warnings::all_kept(warnings::NOT_LAST)
        }
        None if survey.thin_cfi => warnings::THIN_CFI.to_owned(),
        None if arguments.has(&[Id::ThinLto]) => warnings::THIN_LTO.to_owned(),
        None => warnings::NOTHING_MARKED.to_owned(),
    });
    reply.report = Some(Report::empty());
    Ok(())
}

/// As lld does with its own, after the link. Under `--fatal-warnings` it leaves no output.
pub fn warn(reply: &Reply, output: &Path, arguments: &Arguments) -> Result<()> {
    if !arguments.has_fatal_warnings() || reply.warnings.is_empty() {
        (!arguments.has(&[Id::NoWarnings])).then(|| reply.print_warnings());
        return Ok(());
    }
    if is_written(output, arguments) {
        fs::remove_file(output)?;
    }
    bail!(reply.warnings.join("\nrelvt: error: "))
}

/// Adds what only the linked file can tell.
pub fn complete_report(report: &mut Report, output: &Path, arguments: &Arguments) {
    let Some(file) = is_written(output, arguments).then(|| Linked::open(output).ok()).flatten()
    else {
        return;
    };
    let counts = *report.relocations.insert(file.count_relocations());
    if let Some(section) = file.section(tally::SECTION) {
        report.on_demand = Tally::sum(file.contents(section)).ok();
    }
    if let Some(tally) = &mut report.on_demand {
        tally.complete(counts.total() - counts.plt);
    }
}
