//! Properties of `prove` and `plan` on random programs. A failure names its seed.

mod casts;
mod formats;
mod lowering;
mod model;
mod program;
mod verdicts;

use model::{Inheritance, Model};
use relvt_abi::evidence::Evidence;
use relvt_abi::options::{Layout, Options};
use relvt_abi::plan::{Plan, Word, plan};
use relvt_abi::program::{PartId, Program};
use relvt_abi::prove::prove;
use std::ops::Range;

const SEEDS: Range<u64> = 0..300;

/// A closed link, in which everything converts.
struct Link {
    seed: u64,
    model: Model,
    program: Program,
    plan: Plan,
}

fn links(inheritance: Inheritance, layout: Layout) -> impl Iterator<Item = Link> {
    SEEDS.map(move |seed| {
        let model = Model::random(seed, inheritance);
        let program = program::build(&model, 0..model.classes.len());
        let proof = prove(&program, &Evidence::default(), &Options::default(), &str::to_owned);
        assert!(proof.hierarchies.iter().all(|it| it.causes.is_empty()), "seed {seed}");
        let plan = plan(&program, &proof, layout);
        Link { seed, model, program, plan }
    })
}

impl Link {
    /// The word that lies `index` words from a part's new address point.
    fn word(&self, part: PartId, index: i64) -> Word {
        let place = self.plan.places[part].expect("a live part has a place");
        let at = usize::try_from(i64::from(place.offset / 4) + index).unwrap();
        self.plan.blocks[place.block].words[at]
    }
}
