//! Many short lists in one allocation.

use std::ops::Range;

use rayon::prelude::*;

use super::BATCH;

/// A list of items for each number below a bound.
pub(crate) struct Groups<T> {
    /// Group n is `items[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Groups<T> {
    pub(crate) fn new() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }

    /// A counting sort: items keep their order within a group.
    pub(crate) fn sort(groups: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut starts = vec![0u32; groups + 2];
        pairs.clone().for_each(|(group, _)| starts[group as usize + 2] += 1);
        for group in 2..starts.len() {
            starts[group] += starts[group - 1];
        }
        let total = starts.pop().unwrap_or(0) as usize;
        let mut items = pairs.clone().next().map_or_else(Vec::new, |(_, first)| vec![first; total]);
        // Filling moves each cursor from its group's start to its end, which is the next one's start.
        pairs.for_each(|(group, item)| {
            let cursor = &mut starts[group as usize + 1];
            items[*cursor as usize] = item;
            *cursor += 1;
        });
        Self { starts, items }
    }

    pub(crate) fn push(&mut self, group: &[T]) {
        self.items.extend_from_slice(group);
        self.starts.push(self.items.len() as u32);
    }

    pub(crate) fn of(&self, group: u32) -> &[T] {
        &self.items[self.starts[group as usize] as usize..self.starts[group as usize + 1] as usize]
    }

    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }
}

impl<T: Copy + Send + Sync> Groups<T> {
    /// Groups of these sizes, for [`Self::update`] to fill.
    pub(crate) fn with_sizes(sizes: Vec<u32>) -> Self
    where
        T: Default,
    {
        let mut total = 0;
        let starts = sizes.into_iter().chain([0]).map(|size| {
            total += size;
            total - size
        });
        let starts = starts.collect();
        Self { starts, items: rayon::iter::repeat_n(T::default(), total as usize).with_min_len(BATCH).collect() }
    }

    /// Calls `change` with each group and its number, on all cores.
    pub(crate) fn update(&mut self, change: impl Fn(u32, &mut [T]) + Sync) {
        let (starts, mut rest) = (&self.starts, self.items.as_mut_slice());
        let size = |groups: &Range<usize>| (starts[groups.end] - starts[groups.start]) as usize;
        let batches =
            (0..starts.len() - 1).step_by(BATCH / 4).map(|first| first..(first + BATCH / 4).min(starts.len() - 1));
        let batches: Vec<_> =
            batches.map(|groups| (rest.split_off_mut(..size(&groups)).unwrap_or_default(), groups)).collect();
        batches.into_par_iter().for_each(|(mut items, groups)| {
            groups.for_each(|group| {
                change(group as u32, items.split_off_mut(..size(&(group..group + 1))).unwrap_or_default())
            });
        });
    }
}
