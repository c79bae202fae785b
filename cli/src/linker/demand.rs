//! Adds to a link what `--relvt-on-demand` needs of lld.

use super::Added;
use anyhow::Result;
use relvt_abi::demand::{self, Kernel};
use relvt_abi::evidence::Evidence;
use relvt_abi::options::Options;
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::memory::MemoryFile;

/// Turns the option off where it can do nothing.
pub(super) fn prepare(
    arguments: &mut Arguments,
    options: &mut Options,
    link: &Evidence,
    warnings: &mut Vec<String>,
) -> Result<Option<Added>> {
    // A program at a fixed address has next to no relocations, so nothing is lost there.
    options.on_demand &= link.position_independent;
    if let Some(why) = demand::obstacle_of_link(link).filter(|_| options.on_demand) {
        warnings
            .push(format!("nothing is built on demand: {why}\n>>> link without --relvt-on-demand"));
        options.on_demand = false;
    }
    if !options.on_demand {
        return Ok(None);
    }
    // A small segment that straddles two pages would cost as much as the option saves. With larger
    // pages the padding would take too much of the file.
    let has_small_pages =
        matches!(link.kernel, Some(Kernel::X86_64 | Kernel::I386 | Kernel::RiscV64));
    if has_small_pages && !link.places_sections && !arguments.places_segments() {
        arguments.add(["-z", "separate-loadable-segments"]);
    }
    let script = MemoryFile::new(demand::linker_script().as_bytes())?;
    Ok(Some(Added { path: arguments.add_input(&script.path())?, _contents: script }))
}
