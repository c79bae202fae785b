//! Properties of `decide` on random programs. A failure names its seed.

mod casts;
mod demand;
mod formats;
mod lowering;
mod merging;
mod model;
mod product;
mod program;
mod regimes;
mod verdicts;

use model::{Inheritance, Model};
use relvt_abi::decide::{self, Decisions};
use relvt_abi::evidence::Evidence;
use relvt_abi::mapped::schema::Schema;
use relvt_abi::options::{Layout, Options};
use relvt_abi::plan::{Plan, Word};
use relvt_abi::product::contract::Contract;
use relvt_abi::program::{PartId, Program};
use relvt_abi::resilient::spare::Spares;

use std::ops::Range;

const SEEDS: Range<u64> = 0..300;

/// All that a link has besides its program.
#[derive(Default)]
struct Setting {
    evidence: Evidence,
    options: Options,
    schema: Option<Schema>,
    contract: Option<Contract>,
    spares: Spares,
}

impl Setting {
    fn link<'a>(&'a self, program: &'a Program) -> decide::Link<'a> {
        let Self { evidence, options, schema, contract, spares } = self;
        decide::Link {
            program,
            evidence,
            options,
            schema: schema.as_ref(),
            contract: contract.as_ref(),
            spares,
            demangle: &str::to_owned,
        }
    }

    fn decide(&self, program: &Program) -> Decisions {
        decide::decide(self.link(program)).unwrap()
    }
}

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
        let mut program = program::build(&model, 0..model.classes.len());
        // Hot and cold calls of one slot then meet in a table. Extra words would leave holes.
        let hot = program.reads.iter().step_by(2).filter(|_| inheritance != Inheritance::Single);
        program.weights = hot.map(|it| (it.symbol, 4.0)).collect();
        program.has_wide_slots = seed % 2 == 0;
        let setting =
            Setting { options: Options { layout, ..Options::default() }, ..Setting::default() };
        let Decisions { proof, plan, .. } = setting.decide(&program);
        assert!(proof.hierarchies.iter().all(|it| it.causes.is_empty()), "seed {seed}");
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
