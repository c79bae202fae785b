//! Decides `dynamic_cast` at link time.
//!
//! A vptr fixes the whole object's layout, so each part has one answer to each cast: null, or a
//! number to add. Tables are ordered so that a class is followed by its subclasses. The parts that
//! succeed are then mostly one range of addresses. If not, each part holds its answer in a column.

use super::layout::{BlockId, Place};
use super::pack::{Entry, Slots};
use super::{Live, WordIndex};
use crate::marker::Marker;
use crate::program::{ClassId, PartId, Program, TableId};
use crate::prove::Proof;
use crate::regime::Regime;
use crate::subobjects::Subobjects;
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::RangeInclusive;

/// What a column holds for a cast that fails.
pub const NO_ANSWER: i32 = i32::MIN;

/// A column costs a word in every part that the cast can meet. Past this many parts for each range,
/// a search of the ranges is used instead, so that size stays linear in the program.
const PARTS_PER_RANGE: usize = 128;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cast {
    /// The same for every object; `None` is null.
    Always(Option<Answer>),
    /// Null outside these ranges of address points, which ascend.
    Ranges(BlockId, Vec<Run<u32>>),
    /// Each part holds the number to add, or [`NO_ANSWER`].
    Column(WordIndex),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run<Point> {
    pub first: Point,
    pub last: Point,
    pub answer: Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Add(i32),
    /// Add `top`, then the virtual-base offset that the vtable there has at `offset_at`, then
    /// `rest`.
    ///
    /// While a class is built as a base, its secondary vptrs can point into its ordinary vtable,
    /// though its virtual bases lie elsewhere. Only the primary vptr knows where.
    ThroughVirtualBase {
        top: i64,
        offset_at: i64,
        rest: i64,
    },
}

/// The live converted tables, each class's before those of its subclasses.
pub(super) fn order_tables(program: &Program, live: &Live) -> Vec<TableId> {
    let mut children: IndexVec<ClassId, Vec<ClassId>> = index_vec![vec![]; program.classes.len()];
    let mut pending = Vec::new();
    for class in program.classes.indices().rev() {
        match program.bases(class).find(|&base| program.is_dynamic(base)) {
            Some(parent) => children[parent].push(class),
            None => pending.push(class),
        }
    }
    let mut rank = index_vec![0; program.classes.len()];
    let mut next = 0;
    while let Some(class) = pending.pop() {
        (rank[class], next) = (next, next + 1);
        pending.append(&mut children[class]);
    }
    let tables = program.tables.indices().filter(|&table| live.has_table(program, table));
    tables.sorted_by_key(|&table| rank[program.tables[table].class]).collect()
}

/// A cast whose answers are known, but not yet the addresses of its tables.
pub(super) struct Decided {
    from: ClassId,
    /// How many parts it can meet.
    parts: usize,
    /// Each with the position of its table in the order.
    successes: Vec<(usize, PartId, Answer)>,
    runs: Vec<Run<PartId>>,
    column: Option<WordIndex>,
}

/// Returns each live converted cast with its index in [`Program::reads`].
pub(super) fn decide(
    program: &Program,
    proof: &Proof,
    live: &Live,
    order: &[TableId],
) -> Vec<(usize, Decided)> {
    let casts = program.reads.iter().enumerate().filter_map(|(index, read)| match read.marker {
        Marker::Cast { from, to } if proof.converts(from) && live.symbols[read.symbol] => {
            Some((index, from, to))
        }
        _ => None,
    });
    let casts = casts.collect_vec();
    let by_target = casts.iter().enumerate().map(|(at, &(_, _, to))| (to, at)).into_group_map();
    let constructed = program.tables.iter().filter(|table| table.construction);
    let built_as_base: FxHashSet<ClassId> = constructed.map(|table| table.class).collect();

    // The parts that a cast can meet are numbered in order, so that a gap shows a failure.
    let mut met: FxHashMap<ClassId, usize> = casts.iter().map(|&(_, from, _)| (from, 0)).collect();
    let mut last_success = vec![0; casts.len()];
    let empty = |from| Decided { from, parts: 0, successes: vec![], runs: vec![], column: None };
    let mut decided = casts.iter().map(|&(index, from, _)| (index, empty(from))).collect_vec();
    for (position, &id) in order.iter().enumerate().filter(|_| !casts.is_empty()) {
        let table = &program.tables[id];
        let object = Subobjects::of(program, id).expect("the proof checked each table");
        let targets = object.0.iter().map(|it| it.class).unique();
        let candidates = targets.filter_map(|to| by_target.get(&to)).flatten().collect_vec();
        for &part_id in table.parts.iter().filter(|&&part| live.parts[part].is_some()) {
            let part = &program.parts[part_id];
            for class in &part.classes {
                met.entry(*class).and_modify(|count| *count += 1);
            }
            // Many casts start from one class, and one search answers them all.
            let mut results: FxHashMap<ClassId, FxHashMap<ClassId, usize>> = FxHashMap::default();
            let sources = object.at(-part.top);
            for &&at in &candidates {
                let (_, from, to) = casts[at];
                let Some(&source) = sources.get(&from) else { continue };
                let found =
                    results.entry(from).or_insert_with(|| object.casts_from(source)).get(&to);
                let Some(found) = found.map(|&it| &object.0[it]) else { continue };
                let borrowed = !table.construction && built_as_base.contains(&table.class);
                let borrowed = borrowed && part.top != 0 && part.offsets.is_empty();
                let answer = match found.virtual_base.filter(|_| borrowed) {
                    Some((offset_at, base)) => Answer::ThroughVirtualBase {
                        top: part.top,
                        offset_at,
                        rest: found.offset - base,
                    },
                    None => Answer::Add(
                        i32::try_from(found.offset + part.top).expect("the proof bounds offsets"),
                    ),
                };
                let cast = &mut decided[at].1;
                let adjacent =
                    std::mem::replace(&mut last_success[at], met[&from]) + 1 == met[&from];
                match cast.runs.last_mut().filter(|run| adjacent && run.answer == answer) {
                    Some(run) => run.last = part_id,
                    None => cast.runs.push(Run { first: part_id, last: part_id, answer }),
                }
                cast.successes.push((position, part_id, answer));
            }
        }
    }
    for (_, cast) in &mut decided {
        cast.parts = met[&cast.from];
    }
    decided
}

impl Decided {
    fn constant(&self) -> Option<Option<Answer>> {
        match self.runs[..] {
            [] => Some(None),
            [run] if self.successes.len() == self.parts => Some(Some(run.answer)),
            _ => None,
        }
    }

    pub fn claim_column(
        &mut self,
        program: &Program,
        proof: &Proof,
        live: &Live,
        slots: &mut Slots,
    ) {
        // A mapped object may be of a class that is not here. Only a read of its table finds that
        // out.
        let simple = self.runs.len() < 2 || self.parts > self.runs.len() * PARTS_PER_RANGE;
        if simple && proof.regime(self.from) != Regime::Mapped {
            return;
        }
        let sums = self.successes.iter().map(|&(_, part, answer)| match answer {
            Answer::Add(sum) => Some((part, sum)),
            Answer::ThroughVirtualBase { .. } => None,
        });
        if let Some(sums) = sums.collect::<Option<FxHashMap<PartId, i32>>>() {
            let reach = live.reach(program, self.from).into_iter();
            let values = reach.map(|it| (it, sums.get(&it).copied().unwrap_or(NO_ANSWER)));
            self.column = slots.place_column(&values.collect_vec(), Entry::Answer);
        }
    }

    /// The positions in the order of the tables that must lie together.
    pub fn span(&self) -> Option<RangeInclusive<usize>> {
        let span = self.successes.first()?.0..=self.successes.last()?.0;
        (self.column.is_none() && self.constant().is_none()).then_some(span)
    }

    pub fn place(self, places: &IndexVec<PartId, Option<Place>>) -> Cast {
        if let Some(index) = self.column {
            return Cast::Column(index);
        }
        if let Some(answer) = self.constant() {
            return Cast::Always(answer);
        }
        let place = |part: PartId| places[part].expect("every live part has a place");
        let runs = self.runs.iter().map(|run| Run {
            first: place(run.first).offset,
            last: place(run.last).offset,
            answer: run.answer,
        });
        Cast::Ranges(place(self.runs[0].first).block, runs.collect())
    }
}
