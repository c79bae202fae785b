//! Checks a range of seeds, and says how it went.

use crate::check::{self, NoOracle, Passed, Tools, quote};
use crate::generate;
use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;

pub struct Campaign {
    pub seeds: Range<u64>,
    pub jobs: usize,
    /// Whether every seed gives a product.
    pub products: bool,
    /// Gets a directory for each seed.
    pub keep: Option<PathBuf>,
    pub tools: Tools,
}

impl Campaign {
    /// Returns whether relvt passed every seed, and stock Clang all but one in a hundred.
    pub fn run(&self) -> Result<bool> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.jobs).build()?;
        let outcomes: Vec<Result<Passed>> = pool.install(|| {
            self.seeds.clone().par_bridge().map(|seed| self.check_and_print(seed)).collect()
        });
        let passed = outcomes.iter().flatten().collect_vec();
        print_totals(&passed);
        let errors = outcomes.iter().filter_map(|it| it.as_ref().err());
        let (uncompared, failed): (Vec<_>, Vec<_>) = errors.partition(|it| it.is::<NoOracle>());
        if !uncompared.is_empty() {
            println!("{} not compared: {NoOracle}", uncompared.len());
        }
        println!("{} passed, {} failed", passed.len(), failed.len());
        Ok(failed.is_empty() && 100 * uncompared.len() <= outcomes.len())
    }

    fn check_and_print(&self, seed: u64) -> Result<Passed> {
        let outcome = self.check(seed);
        match &outcome {
            Ok(passed) if passed.overruled.is_empty() => {}
            Ok(passed) => {
                let casts = passed.overruled.iter().join(", ");
                println!("seed {seed}: note: only relvt follows the standard in {casts}");
            }
            Err(error) => {
                let verdict = if error.is::<NoOracle>() { "not compared" } else { "FAILED" };
                let error = format!("{error:#}").lines().join("\n    ");
                println!("seed {seed}: {verdict}: {error}\n>>> {}", self.reproduction(seed));
            }
        }
        outcome
    }

    fn check(&self, seed: u64) -> Result<Passed> {
        let program = generate::program(seed, self.tools.audits(), self.products);
        let Some(keep) = &self.keep else {
            return check::check(&program, &self.tools, tempfile::tempdir()?.path());
        };
        let directory = keep.join(format!("seed-{seed}"));
        // An earlier run's report must not stand in for one that this run fails to write.
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        check::check(&program, &self.tools, &directory)
    }

    fn reproduction(&self, seed: u64) -> String {
        let Tools { relvt, flags, link_flags, exec } = &self.tools;
        let seeds = format!("{seed}..{}", seed + 1);
        let mut words = ["ci/fuzz", "--seeds", &seeds, "--keep", "target/fuzz", "--relvt", relvt]
            .map(String::from)
            .to_vec();
        words.extend(self.products.then(|| "--products".into()));
        for (option, value) in [("--flags", flags), ("--link-flags", link_flags), ("--exec", exec)]
        {
            if !value.is_empty() {
                words.extend([option.into(), quote(value)]);
            }
        }
        format!(
            "reproduce with {}; then edit and rerun target/fuzz/seed-{seed}/check.sh",
            quote(&words)
        )
    }
}

fn print_totals(passed: &[&Passed]) {
    let hierarchies = passed.iter().flat_map(|it| &it.hierarchies).collect_vec();
    let reasons = hierarchies.iter().filter_map(|it| it.reason.as_deref()).counts();
    let (total, kept) = (hierarchies.len(), reasons.values().sum::<usize>());
    if kept > 0 {
        let reasons = reasons.iter().sorted().map(|(reason, count)| format!("{count} {reason}"));
        println!("kept: {}", reasons.format(", "));
    }
    let fates = passed.iter().flat_map(|it| &it.fates).counts();
    for (lto, fates) in &fates.iter().sorted().chunk_by(|((lto, _), _)| lto) {
        let fates = fates.map(|((_, fate), count)| format!("{count} {fate}"));
        println!("programs with classes that {lto} LTO had to make: {}", fates.format(", "));
    }
    let share = 100 * (total - kept) / total.max(1);
    println!("{} of {total} hierarchies converted ({share}%)", total - kept);
}
