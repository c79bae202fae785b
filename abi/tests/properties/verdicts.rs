//! Which hierarchies convert.

use crate::model::{Inheritance, Model, index, name};
use crate::{SEEDS, Setting, program};
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use relvt_abi::decide::Decisions;
use relvt_abi::evidence::{Evidence, Input, OutsideSymbol};
use relvt_abi::options::Options;
use relvt_abi::plan::Lowering;
use relvt_abi::program::Program;

use relvt_abi::verdict::Reason;
use std::collections::BTreeSet;

/// A C++ object that refers to a function of `class`.
fn naming(class: usize) -> Input {
    let symbol = OutsideSymbol { name: format!("_Z3useP{}", name(class)), defined: false };
    Input {
        name: format!("{class}.o"),
        language: relvt_abi::evidence::Language::Cxx,
        symbols: vec![symbol],
        ..Input::default()
    }
}

fn decide_trusting(program: &Program, inputs: Vec<Input>, limit: Option<usize>) -> Decisions {
    let trust = vec!["*".to_owned()].try_into().unwrap();
    let options = Options { trust, limit, ..Options::default() };
    Setting { evidence: Evidence { inputs, ..Evidence::default() }, options, ..Setting::default() }
        .decide(program)
}

/// All that derivation joins to `class`, in either direction.
pub fn relatives(model: &Model, class: usize) -> BTreeSet<usize> {
    let mut found = BTreeSet::from([class]);
    for _ in &model.classes {
        for (derived, class) in model.classes.iter().enumerate() {
            for pair in class.bases.iter().map(|base| [derived, base.class]) {
                if pair.iter().any(|it| found.contains(it)) {
                    found.extend(pair);
                }
            }
        }
    }
    found
}

pub fn verdicts(
    program: &Program,
    Decisions { proof, .. }: &Decisions,
) -> Vec<(Vec<usize>, Option<Reason>)> {
    let verdicts = proof.hierarchies.iter().map(|hierarchy| {
        let classes = hierarchy.classes.iter().map(|&it| index(program.classes[it].name.as_str()));
        (classes.collect(), hierarchy.causes.first().map(|cause| cause.reason))
    });
    verdicts.collect()
}

#[test]
fn one_cause_keeps_a_whole_hierarchy_and_nothing_else() {
    for seed in SEEDS {
        let model = Model::random(seed, Inheritance::Any);
        let program = program::build(&model, 0..model.classes.len());
        let named = ChaCha8Rng::seed_from_u64(!seed).random_range(0..model.classes.len());
        let Decisions { proof, plan, .. } = decide_trusting(&program, vec![naming(named)], None);
        let kept = program.classes.iter_enumerated().filter(|(id, _)| !proof.converts(*id));
        let kept: BTreeSet<usize> = kept.map(|(_, class)| index(class.name.as_str())).collect();
        assert_eq!(kept, relatives(&model, named), "seed {seed}");

        for (part, place) in program.parts.iter().zip(&plan.places) {
            assert!(place.is_none() || proof.converts(part.classes[0]), "seed {seed}");
        }
        for (read, lowering) in program.reads.iter().zip(&plan.reads) {
            let standard = read.marker.class().is_some_and(|class| !proof.converts(class));
            assert!(!standard || *lowering == Lowering::Standard, "seed {seed}");
        }
    }
}

#[test]
fn the_order_of_inputs_changes_no_verdict() {
    for seed in SEEDS {
        let model = Model::random(seed, Inheritance::Any);
        let mut random = ChaCha8Rng::seed_from_u64(!seed);
        let mut order = (0..model.classes.len()).collect_vec();
        let [first, second] = [(); 2].map(|()| {
            order.shuffle(&mut random);
            let program = program::build(&model, order.iter().copied());
            let inputs = order.iter().filter(|&&class| class % 4 == 3).map(|&it| naming(it));
            verdicts(&program, &decide_trusting(&program, inputs.collect(), Some(1)))
        });
        assert_eq!(first, second, "seed {seed}");
    }
}

#[test]
fn each_step_of_the_limit_adds_one_hierarchy() {
    for seed in SEEDS {
        let model = Model::random(seed, Inheritance::Single);
        let program = program::build(&model, 0..model.classes.len());
        let all = verdicts(&program, &decide_trusting(&program, vec![], None));
        for limit in 0..=all.len() {
            let mut expected = all.clone();
            expected[limit..].iter_mut().for_each(|it| it.1 = Some(Reason::Limit));
            let found = verdicts(&program, &decide_trusting(&program, vec![], Some(limit)));
            assert_eq!(found, expected, "seed {seed}");
        }
    }
}
