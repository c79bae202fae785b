//! Adds to a link what following a contract needs of lld.

use super::Added;
use super::lld::Lld;
use anyhow::{Result, ensure};
use relvt_lld_hook::arguments::{Arguments, Id, with_path};
use relvt_lld_hook::memory::MemoryFile;
use relvt_lld_hook::product::OldNames;
use relvt_lld_hook::survey::Survey;
use std::fs::File;

/// Takes the survey again if the link may now load other files.
pub fn prepare(lld: &Lld, arguments: &mut Arguments, survey: &mut Survey) -> Result<Option<Added>> {
    // A program at a fixed address would copy a library's table, away from all that it leads to.
    if !survey.link.position_independent && survey.has_libraries() {
        arguments.add(["-mllvm", "-relocation-model=pic"]);
    }
    let OldNames { wanted, shadowed } = OldNames::of(survey);
    arguments.add(wanted.iter().map(|it| format!("--undefined={it}")));
    let stand_in =
        (!shadowed.is_empty()).then(|| stand_in(lld, arguments, &shadowed)).transpose()?;
    if !wanted.is_empty() || stand_in.is_some() {
        *survey = Survey::take(arguments, &|| lld.command())?;
        stand_in.iter().for_each(|it| survey.forget(&it.path));
    }
    Ok(stand_in)
}

/// A shared library that only has names, so that lld does not look for them in archives. Nothing
/// uses them after LTO, so the output does not need it.
fn stand_in(lld: &Lld, arguments: &mut Arguments, names: &[String]) -> Result<Added> {
    let script: String = names.iter().map(|it| format!("\"{it}\" = 0;\n")).collect();
    let (script, contents) = (MemoryFile::new(script.as_bytes())?, MemoryFile::new(&[])?);
    let mut command = lld.command();
    command.args(arguments.last(&[Id::Emulation]).into_iter().flat_map(|it| it.words()));
    command.args(["-shared", "-o", "-"]).arg(script.path()).env_remove("LLD_REPRODUCE");
    let status = command.stdout(File::create(contents.path())?).status()?;
    ensure!(status.success(), "lld cannot make a library of the names that shared tables had");

    let path = arguments.reach(&contents.path())?;
    let words =
        ["--push-state".into(), "--as-needed".into(), with_path("", &path), "--pop-state".into()];
    arguments.0.splice(..0, Arguments::parse(words).0);
    Ok(Added { path, _contents: contents })
}
