//! `relvt verify`.

use anyhow::{Context, Result};
use relvt_abi::slot_map;
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::verify::{Tables, verify};
use std::path::Path;

pub fn render(binary: &Path) -> Result<String> {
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
