//! What goes into an object or a linked file comes back out.

use crate::links;
use crate::model::Inheritance;
use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;
use relvt_abi::facts::{ClassName, Slot};
use relvt_abi::marker::Marker;
use relvt_abi::options::Layout;
use relvt_abi::plan::Word;
use relvt_abi::slot_map;

/// Mangled names whose ABI tags hold each character that means something in a name of relvt's.
fn hostile_names() -> Vec<ClassName> {
    let pieces = [
        "5Shape", "B3", ".", "-", "@", "%", "%2E", "%40", "2E", "\n", " ", ",", "#", "$_0", "é",
        "1",
    ];
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut names = Vec::new();
    for length in (1..6).cycle().take(150) {
        let mangled: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
        for name in [
            ClassName::external(&mangled),
            ClassName::internal(&mangled, "1"),
            ClassName::internal(&mangled, "1x"),
        ] {
            assert_eq!(name.mangled(), mangled);
            names.push(name);
        }
    }
    names
}

#[test]
fn two_classes_never_share_a_name() {
    for (a, b) in hostile_names().iter().tuple_combinations() {
        let object = |it: &ClassName| it.as_str().split_once('@').map(|it| it.1.to_owned());
        assert_eq!(a == b, (a.mangled(), object(a)) == (b.mangled(), object(b)), "{a} and {b}");
    }
}

#[test]
fn a_name_is_one_word_that_reads_back() {
    for name in hostile_names() {
        assert!(
            name.is_well_formed() && !name.as_str().contains([' ', '\n', '#', ',', '.']),
            "{name}"
        );
        assert_eq!(ClassName::from_stored(name.as_str()), name);
    }
    assert!(!ClassName::from_stored("5ShapeB4v1.2").is_well_formed());
}

#[test]
fn a_markers_name_says_what_it_reads() {
    let names = hostile_names();
    let slots = names
        .iter()
        .zip([0, 1, 40, u32::MAX].into_iter().cycle())
        .map(|(it, at)| Marker::Slot(it.clone(), Slot(at)));
    let casts = names.iter().cloned().tuple_windows().map(|(from, to)| Marker::Cast { from, to });
    for marker in slots.chain(casts).chain([Marker::Member, Marker::TypeInfo, Marker::Top]) {
        let symbol = marker.symbol();
        assert!(!symbol.contains('@'), "{symbol} would have a version");
        assert_eq!(Marker::parse(&symbol), Some(marker));
    }
    for other in ["main", "relvt.", "relvt.slot.5Shape", "relvt.slot.5Shape.x", "relvt.unit.00"] {
        assert_eq!(Marker::parse(other), None);
    }
}

#[test]
fn the_slot_map_lists_exactly_the_slots() {
    for link in links(Inheritance::Any, Layout::Packed) {
        let (mut runs, mut expected, mut start) = (Vec::new(), Vec::new(), 4);
        for block in &link.plan.blocks {
            let points = block.words.iter().map(|word| match *word {
                Word::Function { point, .. } => Some(point),
                _ => None,
            });
            runs.extend(slot_map::runs(points).into_iter().map(|run| run.moved_by(start)));
            for (word, at) in block.words.iter().zip((start..).step_by(4)) {
                if let Word::Function { point, .. } = word {
                    expected.push((start + point, at));
                }
            }
            start += 4 * u32::try_from(block.words.len()).unwrap();
        }
        let bytes = slot_map::encode(&runs);
        let decoded = slot_map::decode(&bytes).unwrap().into_iter();
        let slots =
            decoded.flat_map(|run| (0..run.count).map(move |it| (run.point, run.first + 4 * it)));
        assert_eq!(slots.collect_vec(), expected, "seed {}", link.seed);
        assert!(slot_map::decode(&bytes[..bytes.len() - 1]).is_err(), "seed {}", link.seed);

        let mut section =
            [vec![7; 5 + start as usize], slot_map::trailer(start, &runs), vec![7; 3]].concat();
        assert_eq!(slot_map::find_trailer(&section), Some((5..5 + start as usize, &*bytes)));
        section[5 + start as usize + 8] ^= 1;
        assert_eq!(slot_map::find_trailer(&section), None, "seed {}", link.seed);
    }
}
