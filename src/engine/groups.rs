//! Many short lists in one allocation.

use rayon::prelude::*;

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

    pub(crate) fn sort_each(&mut self)
    where
        T: Ord + Send,
    {
        let mut rest = self.items.as_mut_slice();
        let lengths = self.starts.windows(2).map(|ends| (ends[1] - ends[0]) as usize);
        let groups: Vec<&mut [T]> =
            lengths.filter_map(|length| rest.split_off_mut(..length).filter(|_| length > 1)).collect();
        groups.into_par_iter().for_each(|group| group.par_sort_unstable());
    }
}
