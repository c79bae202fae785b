//! Runs the fuzzer as a user would.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::process::Command;

fn fuzz(arguments: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_relvt-fuzz")).args(arguments).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{stdout}{stderr}");
    stdout
}

fn files_of(seed: u64) -> BTreeMap<OsString, String> {
    let directory = tempfile::tempdir().unwrap();
    fuzz(&["write", &seed.to_string(), directory.path().to_str().unwrap()]);
    let entries = fs::read_dir(&directory).unwrap().map(Result::unwrap);
    entries.map(|it| (it.file_name(), fs::read_to_string(it.path()).unwrap())).collect()
}

#[test]
fn a_seed_gives_the_same_program_twice() {
    for seed in 0..20 {
        assert_eq!(files_of(seed), files_of(seed));
        assert_ne!(files_of(seed), files_of(seed + 1));
    }
}

#[test]
fn an_option_makes_every_program_a_product() {
    let is_product = |seed: u64, options: &[&str]| {
        let directory = tempfile::tempdir().unwrap();
        fuzz(
            &[&["write", &seed.to_string(), directory.path().to_str().unwrap()], options].concat(),
        );
        fs::read_to_string(directory.path().join("check.sh")).unwrap().contains("--relvt-product=")
    };
    assert_eq!((0..6).filter(|&it| is_product(it, &[])).count(), 2);
    assert!((0..6).all(|it| is_product(it, &["--products"])));
}

#[test]
fn relvt_agrees_with_stock_clang() {
    let output = fuzz(&["--seeds", "24"]);
    assert_eq!(output.lines().last(), Some("24 passed, 0 failed"));
    for fate in ["converted", "mapped", "resilient", "shared", "private"] {
        let mut demands = output.lines().filter(|it| it.contains("LTO had to make: "));
        assert!(demands.any(|it| it.contains(fate)), "no class had to be {fate}:\n{output}");
    }
}
