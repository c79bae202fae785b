//! The shared regime, and what passes between the links of a product.

use crate::model::{Inheritance, Model};
use crate::regimes::{function_at, programs, vptr, word_at};
use crate::{SEEDS, Setting, program};
use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use relvt_abi::decide::Decisions;
use relvt_abi::emit::{Answer, Contents, Field, Oracle};
use relvt_abi::evidence::Output;
use relvt_abi::marker::{Marker, Query};
use relvt_abi::product::contract::{Contract, Layout};
use relvt_abi::product::join::{self, Product};
use relvt_abi::product::note::{self, Note};
use relvt_abi::product::summary::{self, Summary};
use relvt_abi::program::{Linkage, Program};
use relvt_abi::regime::Regime;

/// The bytes of an ELF note before its body.
const NOTE_HEADING: usize = 20;

fn library(name: &str, contract: Option<&Contract>) -> Setting {
    let mut setting = Setting { contract: contract.cloned(), ..Setting::default() };
    let evidence = &mut setting.evidence;
    (evidence.output, evidence.module) = (Output::SharedLibrary, name.to_owned());
    (evidence.takes_summary, evidence.position_independent) = (true, true);
    setting
}

fn stored_summary(decisions: &Decisions) -> &[u8] {
    let sections = &decisions.definitions.unloaded;
    &sections.iter().find(|it| it.0 == summary::SECTION).unwrap().1
}

fn stored_note(decisions: &Decisions) -> &[u8] {
    let data = decisions.definitions.data.iter().find(|it| it.section == Some(note::SECTION));
    let Contents::Bytes(bytes) = &data.unwrap().contents else { panic!("a note is bytes") };
    bytes
}

fn summarise(name: &str, program: &Program) -> Summary {
    Summary::decode(stored_summary(&library(name, None).decide(program))).unwrap()
}

fn contract(modules: Vec<Summary>, keep: &[&str]) -> Contract {
    let keep = keep.iter().map(|&it| it.to_owned()).collect_vec().try_into().unwrap();
    join::prove(&Product { modules, keep, ..Product::default() }, &str::to_owned).contract
}

/// The link of one of two libraries that both have the whole program, so that all of it is shared.
fn sharing(program: &Program) -> Setting {
    let modules = ["a.so", "b.so"].map(|it| summarise(it, program));
    library("a.so", Some(&contract(modules.into(), &[])))
}

/// As in an executable that exports them: the tables stay, and another module can replace any function.
fn export(program: &mut Program) {
    for it in &mut program.symbols {
        if it.name.starts_with("_ZT") || it.name.starts_with("function.") {
            let is_table = it.name.starts_with("_ZTV");
            (it.linkage, it.binds_locally, it.root) = (Linkage::Exported, is_table, true);
        }
    }
}

fn as_version_1(summary: &Summary) -> Vec<u8> {
    let json = serde_json::to_string(&Summary { version: 1, ..summary.clone() }).unwrap();
    miniz_oxide::deflate::compress_to_vec_zlib(json.replace(",\"ties\":[]", "").as_bytes(), 2)
}

#[test]
fn a_shared_call_arrives_and_every_slot_has_its_standard_index() {
    let (mut made, mut checked) = (0, 0);
    for (seed, _, mut program) in programs(Inheritance::Any) {
        if seed % 2 == 1 {
            export(&mut program);
        }
        let setting = sharing(&program);
        let decisions = setting.decide(&program);
        let Decisions { proof, plan, definitions, .. } = &decisions;
        assert!(
            program.tables.iter().all(|it| proof.regime(it.class) == Regime::Shared),
            "seed {seed}"
        );

        // A call can meet a table that its module lacks, so it is never direct.
        let oracle = Oracle::new(setting.link(&program), &decisions);
        for read in program.reads.iter().filter(|it| plan.live.symbols[it.symbol]) {
            let Marker::Slot(_, slot) = read.marker else { continue };
            match oracle.answer(&Query::parse(&program.symbols[read.symbol].name).unwrap()) {
                Answer::Relative(_, index) => assert_eq!(index.0, slot.0, "seed {seed}"),
                other => panic!("seed {seed}: {other:?}"),
            }
            made += 1;
        }

        // Another module can read any word, though no code here does.
        let live = program.tables.iter().filter(|it| plan.live.symbols[it.symbol]);
        for &id in live.flat_map(|it| &it.parts) {
            let (part, point) = (&program.parts[id], vptr(&program, &oracle, id).unwrap());
            let word = |bytes: i64| word_at(definitions, &point.clone().plus(bytes));
            for (&standard, at) in part.slots.iter().zip((0..).step_by(4)) {
                assert_eq!(
                    function_at(definitions, &point.clone().plus(at)),
                    standard,
                    "seed {seed}"
                );
                assert!(standard.is_none_or(|it| plan.live.symbols[it]), "seed {seed}");
                checked += 1;
            }
            assert_eq!(*word(-8), Field::int32(2 * part.top + 1), "seed {seed}");
            for (&offset, words_back) in part.offsets.iter().rev().zip(3..) {
                assert_eq!(*word(-8 * words_back), Field::int32(offset), "seed {seed}");
            }
        }
    }
    assert!(made > 1000 && checked > 1000, "{made} calls, {checked} slots");
}

/// Three libraries, of which each has the first few classes of the one before.
fn modules(seed: u64) -> Vec<(String, Program)> {
    let mut model = Model::random(seed, Inheritance::Any);
    let count = model.classes.len();
    let modules =
        [count, count / 2, count.div_ceil(3)].into_iter().enumerate().map(|(at, count)| {
            model.classes.truncate(count);
            let all = 0..model.classes.len();
            (format!("lib{at}.so"), program::build(&model, all))
        });
    modules.collect()
}

fn summaries(modules: &[(String, Program)]) -> Vec<Summary> {
    modules.iter().map(|(name, program)| summarise(name, program)).collect()
}

#[test]
fn the_contract_does_not_depend_on_the_order_of_modules() {
    let mut layouts = Vec::new();
    for seed in SEEDS {
        let mut summaries = summaries(&modules(seed));
        let first = contract(summaries.clone(), &["*C3"]);
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        for _ in 0..3 {
            summaries.shuffle(&mut random);
            summaries.iter_mut().for_each(|it| it.hierarchies.shuffle(&mut random));
            assert_eq!(
                contract(summaries.clone(), &["*C3"]).to_text(),
                first.to_text(),
                "seed {seed}"
            );
        }
        layouts.extend(first.hierarchies.iter().map(|it| it.layout));
    }
    let counts = layouts.into_iter().counts();
    assert!([Layout::Shared, Layout::Private, Layout::Standard].iter().all(|it| counts[it] > 20));
}

#[test]
fn a_contract_a_summary_and_a_note_read_back() {
    for seed in SEEDS {
        let modules = modules(seed);
        let summaries = summaries(&modules);
        let written = contract(summaries.clone(), &["*C3"]);
        let read = Contract::parse(&written.to_text()).unwrap().unwrap();
        assert_eq!((read.to_text(), read.digest()), (written.to_text(), written.digest()));

        let mut notes = Vec::new();
        for ((name, program), summary) in modules.iter().zip(&summaries) {
            let decisions = library(name, Some(&read)).decide(program);
            // Following a contract does not change what a module says of itself.
            let stored = stored_summary(&decisions);
            assert_eq!(Summary::decode(stored).unwrap(), *summary, "seed {seed}");
            assert_eq!(summary.encode(), stored, "seed {seed}");
            assert_eq!(
                Summary::decode(&as_version_1(summary)).unwrap().hierarchies,
                summary.hierarchies
            );
            assert!(Summary::decode(&stored[..stored.len() / 2]).is_err(), "seed {seed}");

            let stored = stored_note(&decisions);
            let note = Note::decode(&stored[NOTE_HEADING..]).unwrap();
            assert_eq!(note.encode(), stored, "seed {seed}");
            assert_eq!((&note.module, &note.modules), (name, &read.modules), "seed {seed}");
            assert!(
                !note.roots.is_empty() && note.roots.is_sorted_by_key(|it| it.key),
                "seed {seed}"
            );
            assert_eq!(Note::decode(&stored[NOTE_HEADING..][..16]), None, "seed {seed}");
            notes.push(note);
        }
        for (a, b) in notes.iter().tuple_combinations() {
            assert_eq!(a.disagreement(b), None, "seed {seed}");
        }

        // A contract that keeps every class is at odds with one that shares any.
        let (name, program) = &modules[1];
        let kept = library(name, Some(&contract(summaries, &["*"]))).decide(program);
        let kept = Note::decode(&stored_note(&kept)[NOTE_HEADING..]).unwrap();
        let is_shared = notes[1].first_shared().is_some();
        assert_eq!(notes[0].disagreement(&kept).is_some(), is_shared, "seed {seed}");
    }
}
