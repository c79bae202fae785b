//! What goes into an object or a linked file comes back out.

use crate::links;
use crate::model::Inheritance;
use itertools::Itertools;
use relvt_abi::facts::{ClassName, Slot};
use relvt_abi::marker::Marker;
use relvt_abi::options::Layout;
use relvt_abi::plan::Word;
use relvt_abi::slot_map;

#[test]
fn a_markers_name_says_what_it_reads() {
    let names =
        ["5Shape", "N3art5ShapeILin1EEE", "N12_GLOBAL__N_15LocalE@0123abcd", "Z4mainE3$_0@1x"];
    let names = names.map(|it| ClassName(it.to_owned()));
    let slots =
        names.iter().zip([0, 1, 40, u32::MAX]).map(|(it, at)| Marker::Slot(it.clone(), Slot(at)));
    let casts =
        names.iter().cloned().tuple_combinations().map(|(from, to)| Marker::Cast { from, to });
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
            runs.extend(slot_map::runs(block).into_iter().map(|run| run.moved_by(start)));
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
    }
}
