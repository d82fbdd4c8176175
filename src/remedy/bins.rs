//! Best-fit decreasing: whole sets into as few acceptable certificates as it finds.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use crate::name::parent;

/// Bins that a set tries before it opens another. Only bytes and wildcards make a try fail.
const TRIES: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) names: usize,
    pub(super) bytes: usize,
}

#[derive(Default)]
pub(super) struct Bin<'a> {
    /// Sorted.
    pub(super) names: Vec<&'a str>,
    /// The places of its sets in the input.
    pub(super) members: Vec<usize>,
    bytes: usize,
}

impl<'a> Bin<'a> {
    fn lacks(&self, name: &str) -> bool {
        self.names.binary_search(&name).is_err()
    }

    fn takes(&self, set: &[&'a str], room: Room, has_wildcards: bool) -> bool {
        let added = set.iter().filter(|name| self.lacks(name));
        let (names, bytes) =
            added.fold((self.names.len(), self.bytes), |(names, bytes), name| (names + 1, bytes + name.len()));
        names <= room.names
            && bytes < room.bytes
            && !(has_wildcards && (covers(&self.names, set) || covers(set, &self.names)))
    }

    fn add(&mut self, set: &[&'a str], member: usize) {
        for &name in set {
            if let Err(place) = self.names.binary_search(&name) {
                self.names.insert(place, name);
                self.bytes += name.len();
            }
        }
        self.members.push(member);
    }
}

/// Whether a wildcard of one sorted set covers a name of the other, which the CA rejects.
fn covers(wildcards: &[&str], names: &[&str]) -> bool {
    let wildcards = &wildcards[..wildcards.partition_point(|name| name.starts_with('*'))];
    let is_covered = |under: &str| wildcards.binary_search_by(|wildcard| wildcard[2..].cmp(under)).is_ok();
    !wildcards.is_empty()
        && names.iter().filter(|name| !name.starts_with('*')).filter_map(|name| parent(name)).any(is_covered)
}

/// Each set is sorted and acceptable.
pub(super) fn fill<'a>(sets: &[&[&'a str]], room: Room) -> Vec<Bin<'a>> {
    let has_wildcards = sets.iter().any(|set| set.first().is_some_and(|name| name.starts_with('*')));
    let mut largest_first: Vec<usize> = (0..sets.len()).collect();
    largest_first.sort_by_key(|&member| Reverse(sets[member].len()));
    let mut bins: Vec<Bin<'a>> = Vec::new();
    // All but the newest bin, by the names that they have room for.
    let mut by_space: BTreeSet<(usize, usize)> = BTreeSet::new();
    for member in largest_first {
        let set = sets[member];
        let takes = |bin: usize| bins[bin].takes(set, room, has_wildcards);
        let older = by_space.range((set.len(), 0)..).take(TRIES).find(|&&(_, bin)| takes(bin)).copied();
        let newest = bins.len().checked_sub(1);
        if let Some((space, bin)) = older {
            by_space.remove(&(space, bin));
            bins[bin].add(set, member);
            by_space.insert((room.names - bins[bin].names.len(), bin));
        } else if let Some(bin) = newest.filter(|&bin| takes(bin)) {
            bins[bin].add(set, member);
        } else {
            // A bin that is out of bytes would use up the tries of every later set.
            let roomy = newest.filter(|&bin| bins[bin].bytes + crate::name::MAX_NAME_BYTES < room.bytes);
            by_space.extend(roomy.map(|bin| (room.names - bins[bin].names.len(), bin)));
            let mut bin = Bin::default();
            bin.add(set, member);
            bins.push(bin);
        }
    }
    bins
}
