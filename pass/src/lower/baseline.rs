//! The processor features for the functions that relvt adds.
//!
//! lld compiles a function that names none for a bare processor, which on RISC-V has no atomics.
//! A feature that every function of the program has is safe to use, and lets any of them inline.

use crate::llvm::{Module, Value};
use itertools::Itertools;

const FEATURES: &str = "target-features";
const LANDING_PADS: &str = "branch-target-enforcement";

pub struct Baseline {
    features: String,
    landing_pads: bool,
}

impl Baseline {
    pub fn of(module: Module) -> Self {
        let defined = module.functions().filter(|it| !it.is_declaration());
        let lists = defined.filter_map(|it| it.text_attribute(FEATURES)).dedup().unique();
        let common = lists.map(|it| it.split(',').collect_vec()).reduce(|mut common, list| {
            common.retain(|feature| list.contains(feature));
            common
        });
        let landing_pads = module.flag(LANDING_PADS).is_some_and(|it| it != 0);
        Self { features: common.unwrap_or_default().join(","), landing_pads }
    }

    pub fn apply(&self, function: Value) {
        if !self.features.is_empty() {
            function.add_text_attribute(FEATURES, &self.features);
        }
        if self.landing_pads {
            function.add_text_attribute(LANDING_PADS, "");
        }
    }
}
