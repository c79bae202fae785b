//! Chooses the files of `runtime/` that a link needs whole. The readers of `tables.cpp` are not
//! among them: each module that calls one gets a copy to inline.

use super::Function;
use crate::decide::{Decisions, Link};
use crate::marker::Marker;
use crate::plan::Lowering;
use crate::symbols::shim;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShimFile {
    TypeInfo,
    Stop,
    Audit,
    Resilient,
    Shared,
    Product,
    Demand,
}

impl ShimFile {
    pub fn needed(link: Link, Decisions { plan, definitions, .. }: &Decisions) -> Vec<Self> {
        let has = |name: &str| definitions.data.iter().any(|it| it.name == name);
        let reads_records =
            link.program.reads.iter().zip(&plan.reads).any(|(read, lowering)| match lowering {
                Lowering::MaybeShared { .. } => read.marker == Marker::TypeInfo,
                other => matches!(other, Lowering::SharedCast { .. }),
            });
        let all = [
            (Self::TypeInfo, plan.has_records()),
            (Self::Stop, definitions.functions.values().any(|it| matches!(it, Function::Stop(_)))),
            (Self::Audit, has(shim::AUDIT)),
            (Self::Resilient, has(shim::BINDINGS)),
            (Self::Shared, reads_records),
            (Self::Product, has(shim::NOTE)),
            (Self::Demand, has(shim::KERNEL)),
        ];
        all.into_iter().filter_map(|(file, is_needed)| is_needed.then_some(file)).collect()
    }
}
