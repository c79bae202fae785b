//! Puts a proof and its plan into the report's terms.

use super::savings::{Ledger, Outcome};
use super::{Cause, Class, Hierarchy, Report, Verdict};
use crate::Demangle;
use crate::decide::{Decisions, Link};
use crate::marker::Marker;
use crate::plan::Lowering;
use crate::program::{ClassId, Program};
use crate::prove;
use crate::regime::Regime;
use crate::verdict::{Reason, Witness};
use itertools::Itertools;
use rustc_hash::FxHashMap;

pub fn build(link: Link, decisions: &Decisions, outcome: &Outcome) -> Report {
    let (Link { program, demangle, .. }, Decisions { proof, plan, .. }) = (link, decisions);
    let mut ledger = Ledger::new(link, decisions, outcome);
    let mut hierarchies = Vec::new();
    let mut hierarchy_of = FxHashMap::default();
    for proved in &proof.hierarchies {
        let mut hierarchy = describe(program, proved, demangle);
        let mut tables = proved.tables.iter().map(|&it| program.tables[it].class);
        hierarchy.could_share = proved.regime == Regime::Standard
            && tables.all(|it| decisions.product.candidates.contains(&it));
        match hierarchy.verdict {
            Verdict::Converted => {
                (hierarchy.saved, hierarchy.slots_kept) = ledger.saved(&proved.tables)
            }
            Verdict::Kept => hierarchy.to_gain = ledger.still_to_gain(&proved.tables),
        }
        hierarchy_of.extend(proved.classes.iter().map(|&class| (class, hierarchies.len())));
        hierarchies.push(hierarchy);
    }
    for (read, lowering) in program.reads.iter().zip(&plan.reads) {
        let Some(&at) = read.marker.class().and_then(|it| hierarchy_of.get(&it)) else { continue };
        let hierarchy = &mut hierarchies[at];
        match read.marker {
            Marker::Cast { .. } => hierarchy.cast_sites += read.sites,
            _ => hierarchy.call_sites += read.sites,
        }
        if let Lowering::Direct(_) = lowering {
            hierarchy.direct_call_sites += read.sites;
        }
    }
    let (techniques, dropped_data, dropped_functions) = ledger.close();
    let report = Report {
        on_demand: outcome.on_demand.clone().filter(|_| link.options.on_demand),
        open: proof.surroundings.open.clone(),
        foreign: proof.surroundings.foreign.iter().map(|(_, name)| name.clone()).collect(),
        saved: techniques.total(),
        to_gain: hierarchies.iter().map(|it| it.to_gain).sum(),
        techniques,
        dropped_data,
        dropped_functions,
        dispatch: outcome.dispatch,
        hierarchies,
        faults: proof.faults.iter().map(|fault| fault.message.clone()).collect(),
        ..Report::empty()
    };
    Report { advice: Some(super::advice::work_out(link, decisions, outcome, &report)), ..report }
}

fn describe(program: &Program, proved: &prove::Hierarchy, demangle: Demangle) -> Hierarchy {
    let index: FxHashMap<ClassId, usize> = proved.classes.iter().copied().zip(0..).collect();
    let classes = proved.classes.iter().map(|&class| Class {
        name: program.class_name(class, demangle),
        file: program.definition(class).map(|it| it.facts.file.clone()),
        bases: program.bases(class).filter_map(|base| index.get(&base).copied()).unique().collect(),
    });
    let classes = classes.collect_vec();
    let distinct = proved.causes.iter().unique_by(|cause| {
        let by_file = matches!(cause.reason, Reason::SharedHeader | Reason::SharedSource);
        (cause.reason, cause.witness.file.as_ref().filter(|_| by_file))
    });
    let causes = distinct.map(|cause| Cause {
        reason: cause.reason,
        class: index[&cause.class],
        witness: Witness {
            file: cause.witness.file.clone(),
            symbol: cause.witness.symbol.as_deref().map(demangle),
        },
    });
    let causes = causes.collect_vec();
    let parts = proved.tables.iter().flat_map(|&table| &program.tables[table].parts);
    let slots = parts.map(|&part| program.parts[part].slots.len() as u64).sum();
    Hierarchy {
        name: classes[0].name.clone(),
        verdict: if causes.is_empty() { Verdict::Converted } else { Verdict::Kept },
        regime: Some(proved.regime),
        could_share: false,
        reason: causes.first().map(|cause| cause.reason),
        witness: causes.first().map(|cause| cause.witness.clone()),
        causes,
        classes,
        tables: proved.tables.len() as u64,
        slots,
        slots_kept: slots,
        call_sites: 0,
        direct_call_sites: 0,
        cast_sites: 0,
        saved: Default::default(),
        to_gain: Default::default(),
    }
}
