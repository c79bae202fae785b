//! The one source of chance. ChaCha gives the same numbers on every platform.

use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::ops::RangeInclusive;

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn percent(&mut self, chance: u32) -> bool {
        self.0.random_ratio(chance, 100)
    }

    pub fn number(&mut self, range: RangeInclusive<usize>) -> usize {
        self.0.random_range(range)
    }

    pub fn any<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        items.into_iter().choose_stable(&mut self.0)
    }

    /// Favours later items: classes with more bases, and subobjects that are not at offset zero.
    pub fn late<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<T> = items.into_iter().collect();
        let last = items.len().checked_sub(1)?;
        Some(items.swap_remove(self.number(0..=last).max(self.number(0..=last))))
    }

    pub fn one_of<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.number(0..=items.len() - 1)]
    }

    pub fn weighted<T: Copy>(&mut self, items: &[(usize, T)]) -> T {
        let repeated = items.iter().flat_map(|&(weight, item)| std::iter::repeat_n(item, weight));
        self.one_of(&repeated.collect::<Vec<_>>())
    }
}
