//! Finds the objects that can wait until code needs them.
//!
//! Only code can test. So an object waits only if its address is in nothing but code and other
//! objects that wait.

use super::{GlobalId, Kind, Module, Obstacle, PAGE, Reach, sites};
use index_vec::{IndexVec, index_vec};
use itertools::Itertools;

/// The loader leaves clean the pages of a large object that hold no pointer, and the shim would not.
const MOST_BYTES_FOR_A_POINTER: u64 = 1024;

/// An object that every run uses stays as it is if it has this many sites, and at most this many
/// pointers for each. Its tests would cost more than its relocations.
const MANY_SITES: u64 = 8;

pub(super) struct Chosen {
    pub waiting: IndexVec<GlobalId, bool>,
    /// Why each other object with pointers does not.
    pub obstacles: IndexVec<GlobalId, Option<Obstacle>>,
    /// The destructors that can only be reached through objects that wait. They need no test,
    /// because those objects are not ready until all that the destructors use is.
    pub implied: IndexVec<GlobalId, bool>,
}

impl Chosen {
    /// What must be ready for an object to be, or for an implied destructor to run.
    pub fn leads_to<'a>(
        &'a self,
        module: &'a Module,
        from: GlobalId,
    ) -> impl Iterator<Item = GlobalId> + 'a {
        let is_node = move |it: GlobalId| self.waiting[it] || self.implied[it];
        let all = if is_node(from) { &module.globals[from].refers_to[..] } else { &[] };
        all.iter().copied().filter(move |&it| is_node(it))
    }
}

pub fn is_sparse(bytes: u64, pointers: u64) -> bool {
    bytes > PAGE.into() && bytes > pointers * MOST_BYTES_FOR_A_POINTER
}

pub(super) fn choose(module: &Module) -> Chosen {
    let is_seen = |it: GlobalId| module.globals[it].reach == Reach::Anywhere;
    let count = module.globals.len();
    let (mut waiting, mut obstacles) = (index_vec![false; count], index_vec![None; count]);
    for (id, data) in module.data().filter(|(_, it)| it.pointers > 0) {
        obstacles[id] = match data.words {
            Err(obstacle) => Some(obstacle),
            _ if is_seen(id) && module.is_alone => Some(Obstacle::Exported),
            _ if is_seen(id) => Some(Obstacle::OtherModule),
            _ => None,
        };
        waiting[id] = obstacles[id].is_none();
    }
    let own = used_early(module).map(|it| (it, Obstacle::UsedEarly));
    let always = module.is_alone.then(|| always_used(module)).into_iter().flatten();
    for (id, obstacle) in own.chain(always.map(|it| (it, Obstacle::AlwaysUsed))) {
        if std::mem::take(&mut waiting[id]) {
            obstacles[id] = Some(obstacle);
        }
    }
    let mut pending = module
        .globals
        .indices()
        .filter(|&it| !waiting[it] && module.code(it).is_none())
        .collect_vec();
    while let Some(holder) = pending.pop() {
        for &held in
            module.globals[holder].refers_to.iter().filter(|&&it| std::mem::take(&mut waiting[it]))
        {
            obstacles[held] = Some(Obstacle::PointedTo);
            pending.push(held);
        }
    }
    Chosen { implied: implied(module, &waiting), waiting, obstacles }
}

/// What an ifunc's resolver can use. It may run before the loader has filled the cells.
fn used_early(module: &Module) -> impl Iterator<Item = GlobalId> {
    let mut pending =
        module.globals.indices().filter(|&it| module.globals[it].is_early).collect_vec();
    let mut seen = index_vec![false; module.globals.len()];
    std::iter::from_fn(move || {
        let next = pending.pop()?;
        pending.extend(
            module.globals[next]
                .refers_to
                .iter()
                .filter(|&&it| !std::mem::replace(&mut seen[it], true)),
        );
        Some(next)
    })
}

fn always_used(module: &Module) -> impl Iterator<Item = GlobalId> {
    let all = module.globals.indices().filter_map(|it| module.code(it));
    let users = all.flat_map(|it| it.sites.iter().map(|site| site.object).unique()).counts();
    let needs = module
        .entry_points()
        .into_iter()
        .filter_map(|it| module.code(it))
        .flat_map(|it| sites::place(it, |_| true));
    needs.filter(|it| it.is_certain).flat_map(|it| it.objects).filter(move |it| {
        let count = users[it] as u64;
        matches!(&module.globals[*it].kind, Kind::Data(data) if count >= MANY_SITES && data.pointers <= MANY_SITES * count)
    })
}

/// A destructor stores the vptr of its class and of each base. Nearly every class has one or two, so
/// they would have most of the tests.
fn implied(module: &Module, waiting: &IndexVec<GlobalId, bool>) -> IndexVec<GlobalId, bool> {
    let is_destructor = |name: &str| {
        ["D0Ev", "D1Ev", "D2Ev"]
            .iter()
            .any(|it| name.split('.').next().is_some_and(|name| name.ends_with(it)))
    };
    let all = module.globals.iter().map(|it| {
        // Under ThinLTO they could lead the records of several modules in a circle.
        let is_own = module.is_alone && it.reach == Reach::Module && !it.is_taken;
        is_own && matches!(it.kind, Kind::Code(_)) && is_destructor(&it.name)
    });
    let mut implied: IndexVec<GlobalId, bool> = all.collect();
    let mut pending =
        module.globals.indices().filter(|&it| !implied[it] && !waiting[it]).collect_vec();
    while let Some(user) = pending.pop() {
        pending.extend(
            module.globals[user].refers_to.iter().filter(|&&it| std::mem::take(&mut implied[it])),
        );
    }
    implied
}
