//! The files that travel inside the command.

use super::tools::SERVED;
use crate::commands::Cli;
use crate::driver::plugin_options;
use crate::link_options;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;
use itertools::Itertools;
use relvt_abi::digest;
use relvt_lld_hook::toolchain::list;
use std::io;
use std::path::Path;

pub const PLUGIN: &[u8] = include_bytes!(env!("RELVT_PLUGIN"));
pub const PLUGIN_PATH: &str = "lib/relvt/librelvt.so";

const TEXTS: [(&str, &str); 7] = [
    ("lib/relvt/identity.h", include_str!("../../files/identity.h")),
    ("lib/relvt/include/relvt/on_demand.h", include_str!("../../files/on_demand.h")),
    ("lib/relvt/include/relvt/mapped.h", include_str!("../../files/mapped.h")),
    ("lib/relvt/relvt-config.cmake", include_str!("../../files/relvt-config.cmake")),
    ("lib/relvt/relvt_debug.py", include_str!("../../files/relvt_debug.py")),
    ("lib/pkgconfig/relvt.pc", include_str!("../../files/relvt.pc")),
    ("share/doc/relvt/copyright", include_str!("../../../LICENSE")),
];

const COMPLETIONS: [(&str, Shell); 3] = [
    ("share/bash-completion/completions/relvt", Shell::Bash),
    ("share/fish/vendor_completions.d/relvt.fish", Shell::Fish),
    ("share/zsh/vendor-completions/_relvt", Shell::Zsh),
];

/// Every compilation asks, so of the plugin it covers only the first page, which has its build ID.
pub fn build_id() -> u64 {
    let texts = TEXTS.iter().map(|it| it.1.as_bytes());
    digest(texts.chain(PLUGIN.chunks(4096).next()).chain([env!("CARGO_PKG_VERSION").as_bytes()]))
}

/// Whether the files that builds read are there. Reading all of the plugin would slow each one.
pub fn look_whole(prefix: &Path) -> bool {
    let size = |name| prefix.join(name).metadata().map_or(0, |it| it.len());
    size(PLUGIN_PATH) == PLUGIN.len() as u64
        && TEXTS.iter().all(|(name, _)| !name.starts_with("lib/") || size(name) > 0)
}

/// Each with its path in the prefix. `commands` is the path there of the directory with `ld.relvt`.
pub fn all(commands: &str) -> io::Result<Vec<(&'static str, Vec<u8>)>> {
    let fill = |text: &str| {
        let flags = plugin_options(SERVED[0]).iter().map(|it| format!("{it}${{plugin}}")).join(" ");
        text.replace("@COMMANDS@", commands)
            .replace("@LLVM@", &list(SERVED))
            .replace("@LLVM_PATTERN@", &SERVED.iter().join("|"))
            .replace("@CACHE_SALT@", &crate::driver::cache_salt())
            .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
            .replace("@PLUGIN_FLAGS@", &flags)
    };
    let mut all = vec![(PLUGIN_PATH, PLUGIN.to_vec())];
    all.extend(TEXTS.map(|(path, text)| (path, fill(text).into_bytes())));
    for (path, shell) in COMPLETIONS {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut Cli::command(), "relvt", &mut script);
        all.push((path, script));
    }
    for (path, command) in [
        ("share/man/man1/relvt.1", Cli::command()),
        ("share/man/man1/ld.relvt.1", link_options::command()),
    ] {
        let mut page = Vec::new();
        Man::new(command.disable_help_subcommand(true)).render(&mut page)?;
        all.push((path, page));
    }
    Ok(all)
}
