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
    /// Print a report from -Wl,--relvt-report, or the sum of a directory of them, and what would gain more
    Report {
        #[arg(value_name = "FILE|DIR")]
        file: PathBuf,
        /// List every hierarchy, not only the largest
        #[arg(long)]
        all: bool,
    },
    /// Prove the classes across a product's executables, libraries and plugins, and write a contract
    Product(Product),
    /// Explain the verdict on one class in a report, a directory of reports or a contract
    Why { file: PathBuf, class: String },
    /// Show the relocations, dirty pages and sections of an ELF file, or compare two
    Size {
        binary: PathBuf,
        other: Option<PathBuf>,
        #[arg(long)]
        json: bool,
        /// Exit with 1 if relocations, dirty-pages or bytes pass N, or with two files grow by more
        #[arg(long, value_name = "FIGURE=N[%]")]
        budget: Vec<crate::size::Budget>,
    },
    /// Check the converted vtables of linked files, and that the modules of a product agree
    Verify {
        /// Files, or directories of them
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Declare that these files never use the product's classes
        #[arg(long, value_name = "GLOB")]
        trust: Vec<String>,
    },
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
pub struct Product {
    /// The modules and any stock binaries that run with them: files, or directories of them
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Where to write the contract
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
    /// Keep the standard layout for the hierarchies of these classes
    #[arg(long, value_name = "GLOB")]
    pub keep: Vec<String>,
    /// Declare that these objects or libraries never use your classes
    #[arg(long, value_name = "GLOB")]
    pub trust: Vec<String>,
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
