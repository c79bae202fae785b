//! A program that is split into objects, stored and merged again is decided as the whole one is.

use crate::model::{Inheritance, Model};
use crate::verdicts::verdicts;
use crate::{SEEDS, Setting, program};
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use relvt_abi::fragment::{Fragment, Piece, Resolution, Resolutions, merge};
use relvt_abi::plan::Lowering;
use relvt_abi::program::{Linkage, Part, Program, SymbolId};
use relvt_abi::wire;

const OBJECTS: u64 = 3;

/// The object's share of the program: it only declares the symbols that it does not `define`.
fn object(model: &Model, defines: impl Fn(SymbolId) -> bool) -> Fragment {
    let mut program = program::build(model, 0..model.classes.len());
    let (tables, parts) = (std::mem::take(&mut program.tables), std::mem::take(&mut program.parts));
    program.classes.iter_mut().for_each(|it| it.reach.clear());
    for old in tables.iter().filter(|it| defines(it.symbol)) {
        let table = program.add_table(old.symbol, old.class, old.construction);
        old.parts.iter().for_each(|&it| _ = program.add_part(Part { table, ..parts[it].clone() }));
    }
    program.type_infos.retain(|&it, _| defines(it));
    for (id, symbol) in program.symbols.iter_mut_enumerated() {
        (symbol.linkage, symbol.root) =
            (if defines(id) { Linkage::Hidden } else { Linkage::Outside }, false);
        symbol.refers_to.retain(|_| defines(id));
    }
    Fragment { program, ..Fragment::default() }
}

/// Each symbol has one object whose copy counts, and further copies in some others.
fn split(
    model: &Model,
    whole: &Program,
    random: &mut ChaCha8Rng,
) -> (Vec<(u64, Vec<u8>)>, Resolutions) {
    let owners = whole
        .symbols
        .iter()
        .map(|_| [(); 2].map(|()| random.random_range(0..OBJECTS)))
        .collect_vec();
    let resolutions = whole.symbols.iter().zip(&owners).map(|(symbol, [owner, _])| {
        let (fragment, seen_outside) = (Some(*owner), symbol.root);
        (
            symbol.name.clone(),
            Resolution {
                fragment,
                in_bitcode: true,
                binds_locally: true,
                seen_outside,
                ..Resolution::default()
            },
        )
    });
    let stored = (0..OBJECTS).map(|at| {
        (at, wire::encode_fragment(&object(model, |it| owners[it.index()].contains(&at))))
    });
    (stored.collect(), resolutions.collect())
}

/// Each live symbol, and for a marker of a call its one target.
fn outline(program: &Program) -> Vec<(&str, Option<&str>)> {
    let plan = Setting::default().decide(program).plan;
    let live = program
        .symbols
        .iter_enumerated()
        .filter(|(id, it)| plan.live.symbols[*id] && !it.is_trap());
    let outline = live.map(|(id, symbol)| {
        match program.reads.iter().position(|it| it.symbol == id).map(|it| &plan.reads[it]) {
            Some(&Lowering::Direct(target)) => {
                (&*symbol.name, Some(&*program.symbols[target].name))
            }
            _ => (&*symbol.name, None),
        }
    });
    outline.sorted().collect()
}

#[test]
fn neither_the_split_nor_the_order_of_objects_changes_a_decision() {
    for seed in SEEDS {
        let (model, setting) = (Model::random(seed, Inheritance::Any), Setting::default());
        let (whole, mut random) =
            (program::build(&model, 0..model.classes.len()), ChaCha8Rng::seed_from_u64(!seed));
        let (mut stored, resolutions) = split(&model, &whole, &mut random);
        stored.shuffle(&mut random);
        let mut classes = wire::Classes::default();
        let pieces = stored.iter().map(|(digest, bytes)| Piece {
            digest: Some(*digest),
            program: wire::decode_fragment(bytes, &mut classes).unwrap().program,
        });
        let merged = merge(pieces.collect(), &resolutions, &setting.options).unwrap();
        assert!(
            verdicts(&merged, &setting.decide(&merged)).iter().all(|it| it.1.is_none()),
            "seed {seed}"
        );
        assert_eq!(outline(&merged), outline(&whole), "seed {seed}");
    }
}

#[test]
fn a_damaged_fragment_is_refused_or_holds_together() {
    for seed in SEEDS {
        let bytes =
            wire::encode_fragment(&object(&Model::random(seed, Inheritance::Any), |_| true));
        let decode = |bytes: &[u8]| wire::decode_fragment(bytes, &mut wire::Classes::default());
        let at = ChaCha8Rng::seed_from_u64(seed).random_range(0..bytes.len());
        assert!(
            decode(&bytes[..at]).is_err() && decode(&[&*bytes, &[0]].concat()).is_err(),
            "seed {seed}"
        );
        let mut changed = bytes;
        changed[at] ^= 0x40;
        assert!(decode(&changed).ok().is_none_or(|it| it.program.is_consistent()), "seed {seed}");
    }
}
