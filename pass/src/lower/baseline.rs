//! The processor features for the functions that relvt adds.
//!
//! lld compiles a function that names none for a bare processor, which on RISC-V has no atomics.
//! A feature that every function of the program has is safe to use, and lets any of them inline.

use crate::llvm::{Module, Value};
use itertools::Itertools;

const FEATURES: &str = "target-features";
const LANDING_PADS: &str = "branch-target-enforcement";

/// Whether a module flag affects the code of a function, and so belongs in relvt's own modules.
pub fn shapes_code(flag: &str) -> bool {
    let starts =
        ["cf-protection", "branch-", "sign-return", "guarded-control", "indirect_branch", "riscv-"];
    let whole = ["PIC Level", "PIE Level", "Code Model", "target-abi", "uwtable", "frame-pointer"];
    whole.contains(&flag) || starts.iter().any(|it| flag.starts_with(it))
}

/// A list with commas; `None` if there is no function to judge by.
pub struct Baseline(pub Option<String>);

impl Baseline {
    pub fn of(module: Module) -> Self {
        let defined = module.functions().filter(|it| !it.is_declaration());
        Self::common_to(defined.filter_map(|it| it.text_attribute(FEATURES)))
    }

    pub fn common_to<'a>(lists: impl Iterator<Item = &'a str>) -> Self {
        let lists = lists.dedup().unique().map(|it| it.split(',').collect_vec());
        let common = lists.reduce(|mut common, list| {
            common.retain(|feature| list.contains(feature));
            common
        });
        Self(common.map(|it| it.join(",")))
    }

    pub fn apply(&self, function: Value) {
        if let Some(features) = self
            .0
            .as_deref()
            .filter(|it| !it.is_empty() && function.text_attribute(FEATURES).is_none())
        {
            function.add_text_attribute(FEATURES, features);
        }
        if function.module().flag(LANDING_PADS).is_some_and(|it| it != 0) {
            function.add_text_attribute(LANDING_PADS, "");
        }
    }
}
