//! `relvt verify`.

use crate::link_options::globs;
use crate::table::printable;
use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use relvt_abi::slot_map;
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::product;
use relvt_lld_hook::verify::{Tables, verify};
use std::path::{Path, PathBuf};

pub fn render(paths: &[PathBuf], trust: &[String]) -> Result<String> {
    let trust = globs(trust, &mut Vec::new()).context("--trust")?;
    if let [file] = paths
        && !file.is_dir()
    {
        return one_file(file);
    }
    let binaries = product::find(paths)?;
    ensure!(
        !binaries.is_empty(),
        "there is no executable or shared library in {}",
        paths.iter().map(|it| it.display()).join(", ")
    );
    let checked: String = binaries.iter().map(|it| one_file(&it.path)).try_collect()?;
    let problems = product::check_tree(&binaries, &trust)?;
    let problems =
        problems.iter().map(|it| it.lines().map(printable).join("\n")).join("\nrelvt: error: ");
    ensure!(problems.is_empty(), problems);
    Ok(match binaries.iter().filter(|it| it.note.is_some()).count() {
        0 => checked + "no module follows a contract\n",
        1 => checked + "ok: 1 module follows a contract, and no other file is at odds with it\n",
        count => format!("{checked}ok: {count} modules follow a contract, and they agree\n"),
    })
}

fn one_file(binary: &Path) -> Result<String> {
    let name = binary.display();
    let verified = verify(&Linked::open(binary)?).with_context(|| name.to_string())?;
    let tables =
        verified.tables.map_or("no converted vtables".to_owned(), |Tables { bytes, slots }| {
            let slots = match slots {
                Some(slots) => format!("all {slots} slots lead into code"),
                None => format!("slots not checked: the file is stripped of {}", slot_map::SECTION),
            };
            format!("ok: {bytes} bytes of vtables are read-only and need no relocation; {slots}")
        });
    Ok(match verified.described {
        0 => format!("{name}: {tables}\n"),
        count => format!(
            "{name}: {tables}\n{name}: ok: the descriptions of {count} resilient classes match the manifest\n"
        ),
    })
}
