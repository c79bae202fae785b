//! Puts `ld.relvt` beside `relvt`. Cargo cannot name a program so, and it is only a link.

use std::{env, io, os::unix, path::PathBuf};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    println!("cargo::rerun-if-changed=../include");
    std::fs::create_dir_all(out.join("../../../include/relvt"))?;
    std::fs::copy("../include/relvt/mapped.h", out.join("../../../include/relvt/mapped.h"))?;
    match unix::fs::symlink("relvt", out.join("../../../ld.relvt")) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}
