//! Tells the command where cargo puts the plugin and what that serves, and makes the links that cargo cannot name.

use std::path::PathBuf;
use std::{env, fs, io, os::unix};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let profile = out.ancestors().nth(3).expect("it is PROFILE/build/PACKAGE/out");

    // The plugin is a dependency, so it is linked before the command is compiled. `cargo check`
    // links nothing, and gets an empty file.
    let plugin = profile.join("deps/librelvt.so");
    println!("cargo::rustc-env=RELVT_PLUGIN={}", plugin.display());
    let versions = env::var("DEP_RELVT_VERSIONS").expect("the plugin's build.rs sets it");
    fs::write(out.join("versions.rs"), format!("[{versions}]"))?;
    let links = [
        "ld.relvt",
        "relvt-c++",
        "relvt-cc",
        "relvt-clang-scan-deps",
        "relvt-llvm-ar",
        "relvt-llvm-ranlib",
    ]
    .map(|it| unix::fs::symlink("relvt", profile.join(it)));
    for made in links.into_iter().chain([fs::File::create_new(plugin).map(drop)]) {
        made.or_else(
            |it| if it.kind() == io::ErrorKind::AlreadyExists { Ok(()) } else { Err(it) },
        )?;
    }
    Ok(())
}
