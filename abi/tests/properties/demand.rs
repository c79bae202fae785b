//! On random modules, a model of the shim builds the right words, and builds them before their use.

use crate::SEEDS;
use index_vec::IndexVec;
use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use relvt_abi::demand::*;
use std::collections::{HashMap, HashSet};

const OBJECTS: usize = 40;
const FUNCTIONS: usize = 6;
const BLOCKS: usize = 8;

fn random_data(dice: &mut ChaCha8Rng) -> Global {
    let spread = dice.random_range(0..3);
    let length = if dice.random_bool(0.2) { 600 } else { dice.random_range(1..40) };
    let words = (0..length).map(|at| match dice.random_range(0..6) {
        _ if at < spread => Word::Near(GlobalId::new(dice.random_range(0..OBJECTS)), 8),
        0 => Word::Number(0),
        1 => Word::Number(dice.random::<i32>().into()),
        2 => Word::Number(dice.random()),
        3 => Word::Far(GlobalId::new(OBJECTS), dice.random_range(0..3)),
        _ => Word::Near(GlobalId::new(OBJECTS + dice.random_range(0..FUNCTIONS)), 0),
    });
    let words = words.collect_vec();
    let refers_to = words.iter().filter_map(|it| match it {
        Word::Number(_) => None,
        Word::Near(to, _) | Word::Far(to, _) => Some(*to),
    });
    let refers_to = refers_to.collect_vec();
    let data = Data {
        alignment: 8 << dice.random_range(0..4),
        pointers: refers_to.len() as u64,
        words: if dice.random_bool(0.05) { Err(Obstacle::Writable) } else { Ok(words) },
    };
    let reach = if dice.random_bool(0.05) { Reach::Anywhere } else { Reach::Module };
    Global { reach, refers_to, kind: Kind::Data(data), ..Global::default() }
}

/// Each block has two instructions. The first may use an object.
fn random_code(dice: &mut ChaCha8Rng) -> Global {
    let blocks = (0..BLOCKS).map(|at| {
        let successors =
            (0..dice.random_range(0..3)).map(|_| dice.random_range(1..BLOCKS)).collect_vec();
        let landing_pad = dice.random_bool(0.2).then(|| dice.random_range(1..BLOCKS));
        Block { last: 2 * at + 1, returns: successors.is_empty(), successors, landing_pad }
    });
    let blocks = blocks.collect();
    let sites = (0..BLOCKS).map(|at| Site {
        instruction: 2 * at,
        object: GlobalId::new(dice.random_range(0..OBJECTS)),
        ran: dice.random_bool(0.5).then(|| dice.random()),
    });
    let sites = sites.collect_vec();
    let refers_to = sites.iter().map(|it| it.object).collect();
    Global { refers_to, kind: Kind::Code(Code { blocks, sites }), ..Global::default() }
}

/// The contents, as the shim reads them.
struct Image<'a> {
    plan: &'a Plan,
    bytes: Vec<u8>,
    distances: HashMap<usize, (Target, i64)>,
}

impl<'a> Image<'a> {
    fn of(plan: &'a Plan) -> Self {
        let mut image = Self { plan, bytes: Vec::new(), distances: HashMap::new() };
        for item in &plan.contents {
            match item {
                Item::Bytes(bytes) => image.bytes.extend(bytes),
                Item::Distance(target, offset) => {
                    image.distances.insert(image.bytes.len(), (*target, *offset));
                    image.bytes.extend([0; 4]);
                }
            }
        }
        image
    }

    fn number(&self, at: usize) -> i32 {
        i32::from_le_bytes(*self.bytes[at..].first_chunk().unwrap())
    }

    fn index(&self, at: usize) -> usize {
        self.number(at).try_into().unwrap()
    }

    fn word(&self, kind: u8, at: usize) -> Word {
        match (kind, self.distances.get(&at)) {
            (0, _) => Word::Number(0),
            (1, Some(&(Target::Global(id), offset))) => Word::Near(id, offset),
            (1, Some(&(Target::Storage, offset))) => {
                let (id, _) =
                    self.plan.placed.iter().find(|it| i64::from(it.1) == offset - 8).unwrap();
                Word::Near(*id, 8)
            }
            (2, Some(&(Target::Cells, offset))) => {
                let (id, offset) = self.plan.cells[usize::try_from(offset).unwrap() / 8];
                Word::Far(id, offset)
            }
            (3, None) => Word::Number(self.number(at).into()),
            (4, None) => Word::Number(i64::from_le_bytes(*self.bytes[at..].first_chunk().unwrap())),
            other => panic!("{other:?} is no word"),
        }
    }

    fn storage(&self) -> Vec<Word> {
        let (mut words, count, mut at) = (Vec::new(), self.index(4) / 8, 0);
        while words.len() < count {
            if words.len() % 512 == 0 {
                at = self.index(8 + words.len() / 512 * 4);
            }
            let (kind, length) = (self.bytes[at] / 32, self.bytes[at] % 32 + 1);
            at += 1;
            for _ in 0..length {
                words.push(self.word(kind, at));
                at += [0, 4, 4, 4, 8][usize::from(kind)];
            }
        }
        words
    }

    /// The indices of the words that a record asks for.
    fn asked_for(&self, record: u32) -> impl Iterator<Item = usize> {
        let record = record as usize;
        (1..=self.index(record + 4)).map(move |it| record + 8 * it).flat_map(|at| {
            let start = usize::try_from(self.distances[&at].1).unwrap();
            start / 8..(start + self.index(at + 4)) / 8
        })
    }
}

#[test]
fn all_that_code_can_reach_is_right_and_ready() {
    let mut checked = 0;
    for seed in SEEDS {
        let dice = &mut ChaCha8Rng::seed_from_u64(seed);
        let globals = (0..OBJECTS + FUNCTIONS)
            .map(|it| if it < OBJECTS { random_data(dice) } else { random_code(dice) });
        let globals: IndexVec<GlobalId, Global> = globals.collect();
        let module = Module { globals, pointer_size: 8, is_alone: seed % 2 == 0 };
        let plan = plan(&module);
        let (image, mut places) = (Image::of(&plan), HashMap::new());
        let storage = image.storage();
        for &(id, offset) in &plan.placed {
            let Kind::Data(Data { words: Ok(words), alignment, .. }) = &module.globals[id].kind
            else {
                panic!("seed {seed}: {id:?} cannot wait");
            };
            let place = offset as usize / 8..offset as usize / 8 + words.len();
            assert!(storage[place.clone()] == *words && offset % alignment == 0, "seed {seed}");
            assert!(module.globals[id].reach == Reach::Module, "seed {seed}");
            places.insert(id, place);
        }

        for (function, global) in module.globals.iter_enumerated().skip(OBJECTS) {
            let Kind::Code(code) = &global.kind else { unreachable!() };
            let (mut built, mut block) = (HashSet::new(), Some(0));
            for _ in 0..BLOCKS {
                let Some(at) = block else { break };
                let run_tests = |built: &mut HashSet<usize>, instruction| {
                    let tests = plan
                        .tests
                        .iter()
                        .filter(|it| (it.function, it.instruction) == (function, instruction));
                    built.extend(tests.flat_map(|it| image.asked_for(it.record)));
                };
                run_tests(&mut built, 2 * at);
                let (mut pending, mut seen) = (vec![code.sites[at].object], HashSet::new());
                while let Some(next) = pending.pop() {
                    if next.index() < OBJECTS && seen.insert(next) {
                        let mut words = places.get(&next).cloned().into_iter().flatten();
                        assert!(words.all(|it| built.contains(&it)), "seed {seed}: {next:?}");
                        checked += usize::from(places.contains_key(&next));
                        pending.extend(&module.globals[next].refers_to);
                    }
                }
                run_tests(&mut built, 2 * at + 1);
                let Block { successors, landing_pad, .. } = &code.blocks[at];
                let ways = successors.iter().chain(landing_pad).collect_vec();
                block = (!ways.is_empty()).then(|| *ways[dice.random_range(0..ways.len())]);
            }
        }
    }
    assert!(checked > 5000, "only {checked} uses were of objects that wait");
}
