//! `relvt verify`.

use anyhow::{Context, Result};
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::verify::{Verified, verify};
use std::path::Path;

pub fn render(binary: &Path) -> Result<String> {
    let name = binary.display();
    let checked = "are read-only and need no relocation";
    Ok(match verify(&Linked::open(binary)?).with_context(|| name.to_string())? {
        Verified::NoTables => format!("{name}: no converted vtables\n"),
        Verified::Tables { bytes, slots: Some(slots) } => {
            format!(
                "{name}: ok: {bytes} bytes of vtables {checked}; all {slots} slots lead into code\n"
            )
        }
        Verified::Tables { bytes, slots: None } => format!(
            "{name}: ok: {bytes} bytes of vtables {checked}; slots not checked: \
             the file is stripped of {}\n",
            relvt_abi::slot_map::SECTION
        ),
    })
}
