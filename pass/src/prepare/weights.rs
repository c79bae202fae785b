//! Guesses how often each virtual call runs, from the loops that lead to it through the whole program.
//!
//! [`Heat`] sees a call's own function, and little more. A weight also knows of loops that are several
//! calls away. It is a much rougher guess, so it only ranks the calls that compete for spare bytes.

use super::{Heat, virtual_calls};
use crate::llvm::{Call, Function, Ir};
use relvt_abi::dispatch::WARM;
use relvt_abi::symbols::PREFIX;
use rustc_hash::FxHashMap;

/// How many calls may lie between a loop and the virtual call.
const CALL_DEPTH: usize = 5;

/// A marker, and the functions that it can give.
pub type Reach<'m> = (Function<'m>, Vec<Function<'m>>);

/// Parallel to `markers`: the calls of each that some loop leads to, with their weights.
pub fn warm_calls<'m>(
    ir: Ir<'m>,
    markers: &[Reach<'m>],
    heat: &mut Heat<'m>,
) -> Vec<Vec<(Call<'m>, f64)>> {
    let mut weigh = |calls: Vec<Call<'m>>| -> Vec<_> {
        calls.into_iter().map(|it| (it, it.function(), heat.runs_per_entry(it))).collect()
    };
    let virtuals: Vec<_> =
        markers.iter().map(|(marker, _)| weigh(virtual_calls(*marker))).collect();
    if virtuals.iter().all(Vec::is_empty) {
        return vec![Vec::new(); markers.len()];
    }
    let defined = ir.functions().filter(|it| !it.is_declaration() && !it.name_starts_with(PREFIX));
    let direct: Vec<_> = defined.map(|it| (vec![it], weigh(it.calls()))).collect();

    // How often a function is entered by way of its busiest caller, if that is more than once.
    let mut entries: FxHashMap<Function, f64> = FxHashMap::default();
    for _ in 0..CALL_DEPTH {
        let before = std::mem::take(&mut entries);
        let direct = direct.iter().map(|(callees, calls)| (callees, calls));
        for (callees, calls) in direct.chain(markers.iter().map(|(_, it)| it).zip(&virtuals)) {
            let runs =
                calls.iter().map(|(_, caller, runs)| runs * before.get(caller).unwrap_or(&1.0));
            let share = runs.fold(0.0, f64::max) / callees.len() as f64;
            for &callee in callees.iter().filter(|_| share > 1.0) {
                entries.entry(callee).and_modify(|it| *it = it.max(share)).or_insert(share);
            }
        }
    }
    let mut warm = |calls: Vec<(Call<'m>, Function<'m>, f64)>| {
        let weighed = calls.into_iter().filter_map(|(call, caller, runs)| {
            let weight = runs * entries.get(&caller).unwrap_or(&1.0);
            match heat.is_hot(call) {
                true => Some((call, weight.max(WARM))),
                false => (weight >= WARM && heat.is_guessed(call)).then_some((call, weight)),
            }
        });
        weighed.collect()
    };
    virtuals.into_iter().map(&mut warm).collect()
}
