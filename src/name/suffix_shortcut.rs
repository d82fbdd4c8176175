//! The answer for most names, without walking the trie.
//!
//! A walk costs little arithmetic, but the processor can't predict where it ends. Most names
//! are decided by a plain rule of one or two labels. This looks both up at once, asks a filter
//! whether any other rule might apply, and has only that one branch.

use std::hint::select_unpredictable;

use super::suffix_trie::{Cut, DEFAULT_RULE, Rule};
use super::window::{WINDOW_BYTES, Window};

const SLOT_BITS: u32 = 16;
const FILTER_BITS: u32 = 19;

pub(super) struct Shortcut {
    /// By hash: the place of a suffix in `entries`, or 0.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    entries: Vec<(Window, [Rule; 2])>,
    /// A bit, by hash, for each suffix of up to three labels that only the trie can answer.
    filter: Box<[u64; 1 << (FILTER_BITS - 6)]>,
}

impl Shortcut {
    pub(super) fn new() -> Self {
        let nothing = (Window::default(), [DEFAULT_RULE; 2]);
        Self { slots: Box::new([0; _]), entries: vec![nothing], filter: Box::new([0; _]) }
    }

    /// Takes in a node of the trie. `rules` are given if they hold for it and for all names below it alike.
    pub(super) fn add(&mut self, suffix: Window, bytes: usize, depth: u8, rules: Option<[Rule; 2]>) {
        let (slot, place) = (&mut self.slots[suffix.hash(SLOT_BITS)], u16::try_from(self.entries.len()));
        match (rules, place) {
            (Some(rules), Ok(place)) if depth <= 2 && bytes < WINDOW_BYTES && *slot == 0 => {
                *slot = place;
                self.entries.push((suffix, rules));
            }
            // A deeper node is reached only through one of depth 3.
            _ if depth > 3 => {}
            _ => self.filter[suffix.hash(FILTER_BITS) / 64] |= 1 << (suffix.hash(FILTER_BITS) % 64),
        }
    }

    #[inline(always)]
    pub(super) fn find(&self, name: &[u8]) -> Option<[Cut; 2]> {
        // Knowing this, the compiler drops the checks from every load below.
        name.first_chunk::<8>()?;
        let (length, near) = (name.len(), Window::before(name, name.len()));
        let dots = near.dots() | Window::before(name, length.saturating_sub(WINDOW_BYTES)).dots() << WINDOW_BYTES;
        // The bytes in the last one, two and three labels. Dots before the name's start close its first.
        let dots = dots | u64::MAX << length.min(2 * WINDOW_BYTES + 1);
        let [one, two, three] = [dots, without_lowest(dots), without_lowest(without_lowest(dots))]
            .map(|dots| dots.trailing_zeros() as usize);
        let is_filtered = |bytes: usize| {
            let bit = near.last(bytes).hash(FILTER_BITS);
            self.filter[bit / 64] >> (bit % 64) & 1 == 1
        };
        let entry = |bytes: usize| {
            let entry = &self.entries[usize::from(self.slots[near.last(bytes).hash(SLOT_BITS)])];
            (entry.0.is(near.last(bytes)), entry)
        };
        let ((has_one, of_one), (has_two, of_two)) = (entry(one), entry(two));
        if is_filtered(two) | is_filtered(three) | !has_one | (three > 2 * WINDOW_BYTES) {
            return None;
        }
        Some(select_unpredictable(has_two, of_two, of_one).1.map(|rule| {
            let (suffix, domain) = select_unpredictable(rule.labels == 1, (one, two), (two, three));
            Cut { rule, suffix: length.saturating_sub(suffix), domain: length.saturating_sub(domain) }
        }))
    }
}

fn without_lowest(bits: u64) -> u64 {
    bits & bits.wrapping_sub(1)
}
