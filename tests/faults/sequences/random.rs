//! Random choices that a seed determines.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

pub struct Random(TestRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::ChaCha, &seed.to_le_bytes().repeat(4)))
    }

    pub fn seed(&mut self) -> u64 {
        self.0.next_u64()
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.0.next_u64() % limit as u64) as usize
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }

    /// `None` if there is nothing to pick from.
    pub fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<_> = items.into_iter().collect();
        let index = self.below(items.len().max(1));
        (!items.is_empty()).then(|| items.swap_remove(index))
    }

    pub fn weighted<T: Copy>(&mut self, choices: &[(usize, T)]) -> T {
        self.pick(choices.iter().flat_map(|(weight, choice)| std::iter::repeat_n(*choice, *weight))).unwrap()
    }
}
