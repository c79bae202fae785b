//! Makes a test of each `cases/TOPIC/NAME.cpp`. Its snapshot is `NAME.snap`, beside it.
//!
//! Each case is built with full LTO and with ThinLTO, and relvt must say the same of both.

use itertools::Itertools;

use libtest_mimic::{Arguments, Trial};
use relvt_abi::verdict::Reason;
use relvt_tests::build::{Said, Variation, check};
use relvt_tests::case::Case;
use relvt_tests::targets::{TARGETS, Target};
use relvt_tests::{Sandbox, show};
use std::fs;
use std::path::{Path, PathBuf};

/// The cases that depend most on the processor. There, only their behaviour is compared.
const ON_EVERY_TARGET: [&str; 10] = [
    "audit/outside_call",
    "calls/guard_for_the_usual_target",
    "calls/guarded_call",
    "calls/result_too_large_for_registers",
    "calls/stub_and_unwinding",
    "calls/stub_arguments",
    "language/construction_vtables",
    "language/member_pointers",
    "rtti/column_cast",
    "rtti/made_on_many_threads",
];

fn main() {
    let mut trials: Vec<Trial> = files("cpp").into_iter().map(trial).collect();
    for target in &TARGETS {
        // Stock Clang's own program cannot catch an exception under the large code model.
        let possible =
            |case: &&str| !(case.ends_with("unwinding") && target.flags.contains("-mcmodel=large"));
        trials.extend(ON_EVERY_TARGET.into_iter().filter(possible).map(|it| trial_on(target, it)));
    }
    trials.push(test("every_reason_has_a_case", every_reason_has_a_case));
    trials.push(test("every_snapshot_has_a_case", every_snapshot_has_a_case));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn test(name: &str, body: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, move || {
        body();
        Ok(())
    })
}

fn files(extension: &str) -> Vec<PathBuf> {
    let list = |directory: PathBuf| fs::read_dir(directory).unwrap().map(|it| it.unwrap().path());
    let topics = list(Path::new(env!("CARGO_MANIFEST_DIR")).join("cases")).filter(|it| it.is_dir());
    let files = topics.flat_map(list).filter(|it| it.extension().is_some_and(|it| it == extension));
    let mut files: Vec<PathBuf> = files.collect();
    files.sort();
    files
}

fn trial(path: PathBuf) -> Trial {
    let directory = path.parent().unwrap().to_owned();
    let name = path.file_stem().unwrap().display().to_string();
    test(&format!("{}::{name}", directory.file_name().unwrap().display()), move || {
        let case = Case::parse(&fs::read_to_string(&path).unwrap());
        let (sandbox, variation) = (Sandbox::with(&[]), Variation::from_environment());
        let said = check(&sandbox, &case, &variation);
        if variation != Variation::default() {
            return;
        }
        let thin_sandbox = Sandbox::with(&[]);
        let thin =
            check(&thin_sandbox, &case, &Variation { flags: "-flto=thin".to_owned(), ..variation });
        assert_eq!(
            said != thin,
            case.differs_under_thin,
            "\nfull LTO: {said:?}\nThinLTO:  {thin:?}"
        );

        let shown = case.shows.iter().map(|request| show::show(&sandbox, "relvt/linked", request));
        let Said { messages, verdicts } = thin;
        let thin = case.differs_under_thin.then(|| format!("under ThinLTO:\n{messages}{verdicts}"));
        let sections = [said.messages, said.verdicts].into_iter().chain(shown).chain(thin);
        let shown = sections.filter(|it| !it.is_empty()).join("\n");
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path(directory);
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(name, shown));
    })
}

fn trial_on(target: &Target, case: &str) -> Trial {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("cases/{case}.cpp"));
    let variation = Variation { flags: target.flags.into(), emulator: target.emulator.into() };
    test(&format!("targets::{}::{case}", target.flags.replace(' ', "")), move || {
        let (sandbox, case) = (Sandbox::with(&[]), Case::parse(&fs::read_to_string(path).unwrap()));
        check(&sandbox, &case, &variation);
        assert!(sandbox.report("report.json").hierarchies.iter().any(|it| it.reason.is_none()));
    })
}

fn every_reason_has_a_case() {
    // Serde lists the variants when it meets an unknown one, so this list cannot go stale.
    let error = serde_json::from_str::<Reason>("\"?\"").unwrap_err().to_string();
    let reasons: Vec<&str> = error.split('`').skip(3).step_by(2).collect();
    assert!(reasons.contains(&"keep_list"), "cannot find the variants in: {error}");

    let snapshots: String =
        files("snap").iter().map(|it| fs::read_to_string(it).unwrap()).collect();
    let mut missing = reasons;
    missing.retain(|reason| !snapshots.contains(&format!("kept ({reason})")));
    assert!(missing.is_empty(), "no case keeps a hierarchy for {missing:?}");
}

fn every_snapshot_has_a_case() {
    let mut orphans = files("snap");
    orphans.retain(|snapshot| !snapshot.with_extension("cpp").exists());
    assert!(orphans.is_empty(), "these have no case: {orphans:?}");
}
