//! Giving equal items one number, in the order in which they first appear.
//!
//! A hash table of millions of entries misses the cache at every step, and fills on one core.
//! Sorting the hashes does neither.

use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use rayon::prelude::*;

use super::BATCH;

/// It holds no item: the caller says what stands at each place.
pub(crate) struct Numbering {
    hasher: RandomState,
    /// A hash above each number, sorted.
    by_hash: Vec<u64>,
}

/// A [`Numbering`], and how it came out.
pub(crate) struct Numbered {
    pub(crate) numbering: Numbering,
    /// By place: its item's number.
    pub(crate) numbers: Vec<u32>,
    /// By number: the place at which it first appears.
    pub(crate) firsts: Vec<u32>,
}

fn hash_of(entry: &u64) -> u64 {
    entry >> 32
}

/// The lower halves of the entries with this hash.
fn run(sorted: &[u64], hash: u64) -> impl Iterator<Item = u32> {
    let rest = &sorted[sorted.partition_point(|entry| hash_of(entry) < hash)..];
    rest.iter().take_while(move |entry| hash_of(entry) == hash).map(|&entry| entry as u32)
}

impl Numbering {
    pub(crate) fn of<T: Hash + Eq>(places: usize, item: impl Fn(usize) -> T + Sync) -> Numbered {
        let hasher = RandomState::default();
        let hash = |place: usize| hasher.hash_one(item(place)) >> 32;
        let mut by_hash: Vec<u64> =
            (0..places).into_par_iter().with_min_len(BATCH).map(|place| hash(place) << 32 | place as u64).collect();
        by_hash.par_sort_unstable();

        // First, the place of each item's first copy. Equal hashes are nearly always equal items.
        let mut numbers: Vec<u32> = (0..places as u32).collect();
        for alike in by_hash.chunk_by(|a, b| hash_of(a) == hash_of(b)) {
            alike[1..].iter().for_each(|&later| numbers[later as u32 as usize] = alike[0] as u32);
        }
        numbers.par_iter_mut().enumerate().with_min_len(BATCH).for_each(|(place, first)| {
            let is_copy = |other: u32| other as usize == place || item(other as usize) == item(place);
            if !is_copy(*first) {
                *first = run(&by_hash, hash(place)).find(|&other| is_copy(other)).unwrap_or(place as u32);
            }
        });

        let mut firsts = Vec::new();
        for place in 0..places {
            let first = numbers[place] as usize;
            numbers[place] = if first == place { firsts.len() as u32 } else { numbers[first] };
            firsts.extend((first == place).then_some(place as u32));
        }
        by_hash
            .par_iter_mut()
            .with_min_len(BATCH)
            .for_each(|entry| *entry = hash_of(entry) << 32 | u64::from(numbers[*entry as u32 as usize]));
        by_hash.dedup();
        by_hash.shrink_to_fit();
        Numbered { numbering: Self { hasher, by_hash }, numbers, firsts }
    }

    /// The number of an item, given a test of whether a number is its.
    pub(crate) fn find(&self, item: impl Hash, is_its: impl Fn(u32) -> bool) -> Option<u32> {
        run(&self.by_hash, self.hasher.hash_one(item) >> 32).find(|&number| is_its(number))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every value has the same hash.
    #[derive(PartialEq, Eq)]
    struct Colliding(u8);

    impl Hash for Colliding {
        fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
    }

    #[test]
    fn equal_hashes_do_not_make_equal_items() {
        let items = [7, 3, 7, 9, 3, 9];
        let Numbered { numbering, numbers, firsts } = Numbering::of(items.len(), |place| Colliding(items[place]));
        assert_eq!(numbers, [0, 1, 0, 2, 1, 2]);
        assert_eq!(firsts, [0, 1, 3]);
        assert_eq!(numbering.find(Colliding(9), |number| items[firsts[number as usize] as usize] == 9), Some(2));
    }
}
