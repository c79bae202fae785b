//! Each planned `dynamic_cast` gives what the standard's wording gives, taken path by path.

use crate::model::{Inheritance, Model, Path, index};
use crate::{Link, links};
use itertools::Itertools;
use relvt_abi::marker::Marker;
use relvt_abi::options::Layout;
use relvt_abi::plan::{Answer, Cast, Lowering, NO_ANSWER, Word};
use relvt_abi::program::{ClassId, PartId};
use std::collections::HashSet;
use std::mem::discriminant;

/// The offset of the result within an object of class `whole`.
fn reference(model: &Model, whole: usize, (from, at): (usize, i64), to: usize) -> Option<i64> {
    let is_source = |it: &Path| it.class == from && it.offset == at;
    let all = model.paths(whole, whole, 0);
    let targets = all.iter().filter(|it| it.class == to).map(|it| it.offset).unique().collect_vec();
    let below = |target: i64| model.paths(whole, to, target).into_iter().filter(is_source);
    if let Ok(&target) = targets.iter().filter(|&&it| below(it).count() > 0).exactly_one()
        && below(target).any(|it| it.public)
    {
        return Some(target);
    }
    let [target] = targets[..] else { return None };
    let public = || all.iter().filter(|it| it.public);
    (public().any(is_source) && public().any(|it| it.class == to)).then_some(target)
}

/// What the lowered cast adds to the address of an object whose vptr points at `part`.
fn execute(link: &Link, cast: &Cast, part: PartId) -> Option<i32> {
    let place = link.plan.places[part].unwrap();
    let answer = match cast {
        Cast::Always(answer) => *answer,
        Cast::Ranges(block, runs) => {
            let run = runs.iter().find(|run| (run.first..=run.last).contains(&place.offset));
            run.filter(|_| *block == place.block).map(|run| run.answer)
        }
        Cast::Column(index) => match link.word(part, index.0.into()) {
            Word::Answer(NO_ANSWER) => None,
            Word::Answer(sum) => Some(Answer::Add(sum)),
            other => panic!("seed {}: the column holds {other:?}", link.seed),
        },
    };
    match answer? {
        Answer::Add(sum) => Some(sum),
        Answer::ThroughVirtualBase { .. } => unreachable!("the model has no construction vtables"),
    }
}

#[test]
fn casts_agree_with_the_reference() {
    let mut forms = HashSet::new();
    for link in
        [Layout::Packed, Layout::Plain].into_iter().flat_map(|it| links(Inheritance::Any, it))
    {
        let Link { seed, model, program, plan } = &link;
        let index = |class: ClassId| index(program.classes[class].name.as_str());
        for (read, lowering) in program.reads.iter().zip(&plan.reads) {
            let Marker::Cast { from, to } = read.marker else { continue };
            for id in plan.live.reach(program, from) {
                let Lowering::Cast(cast) = lowering else {
                    assert!(!plan.live.symbols[read.symbol], "seed {seed}");
                    continue;
                };
                let part = &program.parts[id];
                let whole = index(program.tables[part.table].class);
                let expected = reference(model, whole, (index(from), -part.top), index(to));
                let found = execute(&link, cast, id).map(|sum| i64::from(sum) - part.top);
                assert_eq!(found, expected, "seed {seed}: {cast:?} on {part:?}");
                forms.insert((discriminant(cast), found.is_some()));
            }
        }
    }
    assert_eq!(forms.len(), 6, "each form must both succeed and fail");
}
