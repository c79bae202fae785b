//! Random class graphs, with a simple object layout: each class has 16 bytes of its own, its first
//! non-virtual base is its primary base, and virtual bases come last.

use itertools::Itertools;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Inheritance {
    /// Also no casts, member pointers or reads of the prefix: only calls.
    Single,
    Any,
}

pub struct Model {
    pub seed: u64,
    pub inheritance: Inheritance,
    /// A class comes after its bases.
    pub classes: Vec<Class>,
}

pub struct Class {
    pub bases: Vec<Base>,
    pub new_slots: u32,
}

#[derive(Clone, Copy)]
pub struct Base {
    pub class: usize,
    pub public: bool,
    pub is_virtual: bool,
}

/// A subobject, as one path of derivation reaches it.
#[derive(Clone, Copy)]
pub struct Path {
    pub class: usize,
    pub offset: i64,
    pub public: bool,
}

impl Model {
    pub fn random(seed: u64, inheritance: Inheritance) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let general = inheritance == Inheritance::Any;
        let classes = (0..random.random_range(2..10)).map(|index| {
            let count = random.random_range(0..=if general { 2 } else { 1 }).min(index);
            let bases = (0..count).map(|_| Base {
                class: random.random_range(0..index),
                public: random.random_bool(0.85),
                is_virtual: general && random.random_bool(0.3),
            });
            let bases = bases.unique_by(|base| base.class).collect();
            Class { bases, new_slots: random.random_range(0..4) }
        });
        Self { seed, inheritance, classes: classes.collect() }
    }

    fn fixed_bases(&self, class: usize) -> impl Iterator<Item = usize> {
        self.classes[class].bases.iter().filter(|it| !it.is_virtual).map(|it| it.class)
    }

    /// Without its virtual bases.
    fn size(&self, class: usize) -> i64 {
        16 + self.fixed_bases(class).map(|base| self.size(base)).sum::<i64>()
    }

    pub fn slots(&self, class: usize) -> u32 {
        self.classes[class].new_slots
            + self.fixed_bases(class).next().map_or(0, |it| self.slots(it))
    }

    pub fn virtual_bases(&self, class: usize) -> Vec<usize> {
        let through = |base: &Base| {
            self.virtual_bases(base.class).into_iter().chain(base.is_virtual.then_some(base.class))
        };
        self.classes[class].bases.iter().flat_map(through).unique().collect()
    }

    pub fn base_offset(&self, class: usize, base: usize) -> i64 {
        self.fixed_bases(class).take_while(|&it| it != base).map(|it| self.size(it)).sum()
    }

    pub fn virtual_offset(&self, whole: usize, base: usize) -> i64 {
        let earlier = self.virtual_bases(whole).into_iter().take_while(|&it| it != base);
        self.size(whole) + earlier.map(|it| self.size(it)).sum::<i64>()
    }

    /// Every path from the subobject `class` at `offset` within an object of class `whole`.
    pub fn paths(&self, whole: usize, class: usize, offset: i64) -> Vec<Path> {
        let mut paths = vec![Path { class, offset, public: true }];
        for base in &self.classes[class].bases {
            let offset = match base.is_virtual {
                true => self.virtual_offset(whole, base.class),
                false => offset + self.base_offset(class, base.class),
            };
            let further = self.paths(whole, base.class, offset).into_iter();
            paths.extend(further.map(|it| Path { public: it.public && base.public, ..it }));
        }
        paths
    }
}

pub fn name(class: usize) -> String {
    format!("2C{class}")
}

/// The inverse of [`name`].
pub fn index(name: &str) -> usize {
    name["2C".len()..].parse().unwrap()
}
