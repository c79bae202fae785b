//! What `ld.relvt` does once lld has written the output.

use super::thin;
use anyhow::{Result, bail};
use relvt_abi::options::Options;
use relvt_abi::report::Report;
use relvt_abi::warnings;
use relvt_lld_hook::arguments::Arguments;
use relvt_lld_hook::elf::Linked;
use relvt_lld_hook::verify::verify;
use std::fs;
use std::path::Path;

pub fn check(output: &Path, arguments: &Arguments) -> Result<()> {
    // Configure scripts link to /dev/null, and some options make lld write no ELF file.
    let not_elf = ["--oformat", "--lto-emit-llvm", "--lto-emit-asm"];
    if !output.is_file()
        || thin::is_index_only(arguments)
        || arguments.last_of(&not_elf).is_some()
        || arguments.contains("=emit-llvm")
    {
        return Ok(());
    }
    let unverifiable = arguments.last_of(&["-N", "--omagic"]);
    let unverifiable =
        unverifiable.or(arguments.contains("nosectionheader").then_some("-z nosectionheader"));
    if let Some(option) = unverifiable {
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

/// lld never ran the plugin's link step, because no input was marked bitcode.
pub fn explain_idle_plugin(output: &Path, options: &Options, arguments: &Arguments) -> Result<()> {
    if options.needs_unused_tables() {
        if output.is_file() {
            fs::remove_file(output)?;
        }
        bail!("resilient and mapped classes need objects that were compiled with relvt and LTO");
    }
    let thin = arguments.0.iter().any(|it| it == "-plugin-opt=thinlto");
    eprintln!(
        "relvt: warning: {}",
        if thin { warnings::THIN_LTO } else { warnings::NOTHING_MARKED }
    );
    if let Some(path) = &options.report {
        fs::write(path, Report::empty().to_json())?;
    }
    Ok(())
}
