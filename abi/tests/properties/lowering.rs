//! A lowered read finds what the standard table has, in every part that it can reach. As all reads
//! hold at once, packing has no collisions.

use crate::model::Inheritance;
use crate::{Link, links};
use itertools::Itertools;
use relvt_abi::facts::{Slot, UseKind};
use relvt_abi::marker::Marker;
use relvt_abi::options::Layout;
use relvt_abi::plan::{Lowering, Test, Word};
use relvt_abi::program::{PartId, Program, SymbolId};
use std::collections::BTreeSet;

fn all_links() -> impl Iterator<Item = Link> {
    links(Inheritance::Any, Layout::Packed).chain(links(Inheritance::Any, Layout::Plain))
}

#[track_caller]
fn assert_leads_to_slot(link: &Link, part: PartId, index: u32, slot: Slot) {
    let target = link.program.parts[part].target(slot).unwrap();
    let point = link.plan.places[part].unwrap().offset;
    assert_eq!(
        link.word(part, index.into()),
        Word::Function { target, point },
        "seed {}",
        link.seed
    );
}

#[test]
fn a_call_finds_the_standard_target() {
    let (mut direct, mut relative) = (0, 0);
    for link in all_links() {
        let Link { seed, program, plan, .. } = &link;
        for (read, lowering) in program.reads.iter().zip(&plan.reads) {
            let Marker::Slot(class, slot) = read.marker else { continue };
            for part in plan.live.reach(program, class) {
                let standard = program.parts[part].target(slot).unwrap();
                match *lowering {
                    Lowering::Relative(index) => {
                        assert_leads_to_slot(&link, part, index.0, slot);
                        relative += 1;
                    }
                    Lowering::Direct(target) => {
                        let undefined = program.symbols[standard].is_trap();
                        assert!(target == standard || undefined, "seed {seed}");
                        direct += 1;
                    }
                    _ => assert!(!plan.live.symbols[read.symbol], "seed {seed}"),
                }
            }
        }
    }
    assert!(direct > 100 && relative > 100);
}

#[test]
fn a_wide_slot_has_its_high_half_in_every_table() {
    let mut checked = 0;
    for link in all_links() {
        for &read in &link.plan.wide {
            let (Marker::Slot(class, _), Lowering::Relative(index)) =
                (&link.program.reads[read].marker, &link.plan.reads[read])
            else {
                panic!("seed {}: only a relative call is wide", link.seed)
            };
            for part in link.plan.live.reach(&link.program, *class) {
                assert_eq!(
                    link.word(part, i64::from(index.0) + 1),
                    Word::High,
                    "seed {}",
                    link.seed
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}

#[test]
fn a_guard_picks_the_standard_target() {
    let (mut by_points, mut by_flags) = (0, 0);
    for link in all_links() {
        let Link { seed, program, plan, .. } = &link;
        for (read, guard) in program.reads.iter().zip(&plan.guards) {
            let (Marker::Slot(class, slot), Some(guard)) = (&read.marker, guard) else { continue };
            for part in plan.live.reach(program, *class) {
                let standard = program.parts[part].target(*slot).unwrap();
                let hit = guard.tests.iter().find(|(_, test)| match test {
                    Test::Points(points) => {
                        by_points += 1;
                        points.contains(&plan.places[part].unwrap())
                    }
                    Test::Flag(offset) => {
                        by_flags += 1;
                        let Word::Value(flags) = link.word(part, offset / 4) else {
                            panic!("{seed}")
                        };
                        flags.to_le_bytes()[usize::try_from(offset % 4).unwrap()] != 0
                    }
                });
                let picked = hit.map(|it| it.0).or(guard.otherwise).unwrap_or(standard);
                assert!(picked == standard || program.symbols[standard].is_trap(), "seed {seed}");
            }
        }
    }
    assert!(by_points > 100 && by_flags > 100);
}

#[test]
fn a_read_of_unknown_class_finds_its_word_where_it_always_is() {
    let mut checked = 0;
    for link in all_links() {
        let Link { seed, program, plan, .. } = &link;
        for (class, kind, _) in program.uses() {
            let marker = match kind {
                UseKind::MemberPointer(_) => Marker::Member,
                UseKind::TypeId => Marker::TypeInfo,
                UseKind::Top => Marker::Top,
                _ => continue,
            };
            let read = program.reads.iter().position(|it| it.marker == marker).unwrap();
            if !plan.live.symbols[program.reads[read].symbol] {
                continue;
            }
            for id in plan.live.reach(program, class) {
                assert_eq!(plan.reads[read], Lowering::Either, "seed {seed}");
                let (part, point) = (&program.parts[id], plan.places[id].unwrap().offset);
                let symbol = part.type_info.unwrap();
                let type_info = Word::TypeInfo { symbol, point };
                assert!(
                    plan.live.symbols[symbol] != plan.live.made.contains(&symbol)
                        || *kind != UseKind::TypeId
                );
                let top = Word::Value(part.top.try_into().unwrap());
                match *kind {
                    UseKind::MemberPointer(slot) => assert_leads_to_slot(&link, id, slot.0, slot),
                    UseKind::Top => assert_eq!(link.word(id, -2), top, "seed {seed}"),
                    _ => assert_eq!(link.word(id, -1), type_info, "seed {seed}"),
                }
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}

#[test]
fn virtual_base_offsets_keep_their_place_and_alignment() {
    let mut checked = 0;
    for link in all_links() {
        let Link { seed, program, plan, .. } = &link;
        for (id, place) in plan.places.iter_enumerated().filter_map(|(id, it)| Some((id, (*it)?))) {
            for (&offset, words_back) in program.parts[id].offsets.iter().rev().zip(3..) {
                let halves = [offset, offset >> 32].map(|it| Word::Value(it.try_into().unwrap()));
                assert_eq!(
                    [0, 1].map(|it| link.word(id, it - 2 * words_back)),
                    halves,
                    "seed {seed}"
                );
                assert!(plan.blocks[place.block].wide && place.offset % 8 == 0, "seed {seed}");
                checked += 1;
            }
        }
    }
    assert!(checked > 100);
}

#[test]
fn single_inheritance_packs_without_holes_or_repeats() {
    for Link { seed, program, plan, .. } in links(Inheritance::Single, Layout::Packed) {
        for words in plan.blocks.iter().map(|it| &it.words).filter(|&it| *it != [Word::Value(0)]) {
            let targets = words.iter().map(|word| match *word {
                Word::Function { target, .. } => target,
                _ => panic!("seed {seed}: a hole in {words:?}"),
            });
            // Only the trap fills more than one of the model's slots.
            assert!(targets.duplicates().all(|it| program.symbols[it].is_trap()), "seed {seed}");
        }
    }
}

#[test]
fn the_plain_layout_keeps_every_index() {
    for link in links(Inheritance::Any, Layout::Plain) {
        let live =
            link.program.parts.iter_enumerated().filter(|it| link.plan.places[it.0].is_some());
        for (id, part) in live {
            for slot in (0..).take(part.slots.len()) {
                assert_leads_to_slot(&link, id, slot, Slot(slot));
            }
        }
    }
}

#[test]
fn a_table_that_code_compares_has_its_address_to_itself() {
    for Link { seed, program, plan, .. } in links(Inheritance::Any, Layout::Packed) {
        for (class, ..) in program.uses().filter(|it| *it.1 == UseKind::Compared) {
            let table = program.tables.iter().find(|it| it.class == class).unwrap();
            for place in table.parts.iter().filter_map(|&part| plan.places[part]) {
                let sharers = plan.places.iter().filter(|&&it| it == Some(place));
                assert_eq!(sharers.count(), 1, "seed {seed}");
            }
        }
    }
}

#[test]
fn exactly_what_calls_can_reach_stays_alive() {
    for Link { seed, program, plan, .. } in links(Inheritance::Single, Layout::Packed) {
        let live: BTreeSet<_> =
            program.symbols.indices().filter(|&it| plan.live.symbols[it]).collect();
        assert_eq!(live, reachable(&program), "seed {seed}");
    }
}

/// Repeats until nothing changes.
fn reachable(program: &Program) -> BTreeSet<SymbolId> {
    let roots = program.symbols.indices().filter(|&it| program.symbols[it].root);
    let mut live: BTreeSet<SymbolId> = roots.collect();
    loop {
        let mut next = live.clone();
        let code = live.iter().map(|&it| &program.symbols[it]).filter(|it| it.is_function());
        next.extend(code.flat_map(|it| &it.refers_to));
        for (read, part) in program.reads.iter().cartesian_product(&program.parts) {
            let Marker::Slot(class, slot) = read.marker else { continue };
            let both = [read.symbol, program.tables[part.table].symbol];
            if part.classes.contains(&class) && both.iter().all(|it| live.contains(it)) {
                next.extend(part.target(slot));
            }
        }
        if next == live {
            return live;
        }
        live = next;
    }
}
