//! The command line of `relvt`.

use clap::{Args, Parser, Subcommand};
use std::path::PathBuf;

/// Relative, relocation-free vtables for C++ programs built with Clang and lld.
#[derive(Parser)]
#[command(
    name = "relvt",
    version,
    after_help = "For the link options, run 'ld.relvt --relvt-help'."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile or link C++: takes the arguments of clang++
    #[command(name = "c++")]
    Cxx,
    /// Compile or link C: takes the arguments of clang
    Cc,
    /// Print the flags for a build system that keeps its own compiler
    Flags(Flags),
    /// Check the compiler, the linker and the plugin by building a small program
    Doctor,
    /// Print the directory that has relvt's files for CMake, pkg-config, debuggers and shells
    Prefix,
    /// Print a report from -Wl,--relvt-report=FILE, and what to change to gain more
    Report {
        file: PathBuf,
        /// List every hierarchy, not only the largest
        #[arg(long)]
        all: bool,
    },
    /// Explain the verdict on one class in a report
    Why { file: PathBuf, class: String },
    /// Show the relocations, dirty pages and sections of an ELF file, or compare two
    Size {
        binary: PathBuf,
        other: Option<PathBuf>,
        #[arg(long)]
        json: bool,
    },
    /// Check the converted vtables of a linked file
    Verify { binary: PathBuf },
    /// Inspect libraries that were linked with -Wl,--relvt-resilient
    #[command(subcommand)]
    Abi(Abi),
}

#[derive(Subcommand)]
pub enum Abi {
    /// List a library's resilient classes and their virtual functions
    Show { library: PathBuf },
    /// List the changes between two versions; exits with 0 if all are safe, 1 if not, 2 on an error
    Diff { old: PathBuf, new: PathBuf },
}

#[derive(Args)]
#[group(required = true)]
pub struct Flags {
    /// The flags for compiling
    #[arg(long)]
    pub compile: bool,
    /// The flags for linking
    #[arg(long)]
    pub link: bool,
}
