//! `relvt c++` and `relvt cc`: Clang with relvt's flags in front, so that the user's own win.

use crate::install::{Installation, build_id, tools};
use crate::{archiver, caches};
use anyhow::{Context, Result};
use relvt_abi::evidence::ASSEMBLED;
use relvt_lld_hook::arguments::with_path;
use relvt_lld_hook::survey::Choices;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Before 22, Clang loads a pass plugin only after it has parsed, too late for the front end.
pub fn plugin_options(version: u32) -> &'static [&'static str] {
    if version < 22 { &["-fplugin=", "-fpass-plugin="] } else { &["-fpass-plugin="] }
}

pub enum Language {
    C,
    Cxx,
}

pub fn run(language: Language, arguments: &[OsString]) -> Result<ExitCode> {
    let (name, mode) = match language {
        Language::C => ("clang", "--driver-mode=gcc"),
        Language::Cxx => ("clang++", "--driver-mode=g++"),
    };
    let installation = Installation::prepare()?;
    let tools::Tool { path: clang, version, .. } = tools::clang(name, &installation)?;
    if arguments.first().is_some_and(|it| it == caches::QUESTION) {
        println!("{}", caches::identity(&clang)?);
        return Ok(ExitCode::SUCCESS);
    }
    let mut command = Command::new(&clang);
    // With no LTO there is nothing to mark, and the user may have any linker.
    let Choices { disables_lto, other_linker, .. } = Choices::of(arguments);
    let has_lto =
        !disables_lto || arguments.iter().any(|it| it.as_encoded_bytes().starts_with(b"@"));
    let steps = Steps { compile: has_lto, link: has_lto || other_linker.is_none() };
    // Clang knows which of its steps it will run; the flags of the others must not draw a warning.
    command.args([mode, "--start-no-unused-arguments"]).args(flags(&installation, steps, version));
    command.args((!steps.compile).then(|| with_path("-idirafter", &installation.headers())));
    command.args(caches::flags(&installation, &clang, arguments)?);
    command.args(if has_lto { archiver::flags(version, arguments) } else { &[] });
    // Early versions of Clang do not pass this on by themselves.
    if version < 22 && arguments.iter().any(|it| it == "-ffat-lto-objects") {
        command.arg("-Wl,--fat-lto-objects");
    }
    // Only the assembler gets these. Before 21 Clang has no such option, and would give them to
    // the compiler too.
    if version >= 21 {
        command.args(["-Xclangas=--defsym".to_owned(), format!("-Xclangas={ASSEMBLED}=1")]);
    }
    command.arg("--end-no-unused-arguments").args(arguments);
    Err(command.exec()).with_context(|| format!("cannot run {}", clang.display()))
}

/// One line, quoted for a shell.
pub fn flags_text(compile: bool, link: bool) -> Result<String> {
    let mut words = Vec::new();
    // The compiler is unknown, and the flags for the oldest suit them all.
    let flags = flags(&Installation::prepare()?, Steps { compile, link }, tools::SERVED[0]);
    for flag in flags.into_iter().chain(compile.then(|| cache_salt().into())) {
        let flag = flag.to_str().context("relvt is installed under a path that is not UTF-8")?;
        // A plain word stays plain, because `$(relvt flags ...)` does not remove quotes.
        let plain = flag.chars().all(|it| it.is_alphanumeric() || "-+=_./@:,".contains(it));
        words.push(if plain { flag.to_owned() } else { shlex::try_quote(flag)?.into_owned() });
    }
    Ok(words.join(" ") + "\n")
}

/// A flag that Clang ignores. A compiler cache hashes it, as it does not the plugin's file.
pub fn cache_salt() -> String {
    format!("-frandom-seed=relvt-{:016x}", build_id())
}

#[derive(Clone, Copy)]
struct Steps {
    compile: bool,
    link: bool,
}

fn flags(
    installation: &Installation,
    Steps { compile, link }: Steps,
    version: u32,
) -> Vec<OsString> {
    let mut flags = vec![OsString::from("-flto")];
    if compile {
        flags
            .extend(plugin_options(version).iter().map(|it| with_path(it, &installation.plugin())));
        flags.push(with_path("-idirafter", &installation.headers()));
    }
    if link {
        // The first flag says what kind of linker the second names.
        flags.extend(["-fuse-ld=lld".into(), with_path("--ld-path=", &installation.linker())]);
    }
    flags
}
