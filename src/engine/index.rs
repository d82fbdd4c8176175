//! Numbers every exact set and budget, so that the rest of the engine never compares text.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;

use super::{BATCH, Groups};
use crate::name::NameSet;
use crate::policy::Settings;

pub(crate) type SetId = u32;
pub(crate) type BudgetId = u32;

pub(crate) struct Index<'a> {
    sets: IndexSet<&'a NameSet, RandomState>,
    keys: IndexSet<Cow<'a, str>, RandomState>,
    /// By set, without repeats.
    budgets: Groups<BudgetId>,
    /// By budget: each name with each set that holds it, sorted.
    names: Groups<(&'a str, SetId)>,
}

impl<'a> Index<'a> {
    /// The index, and the number of each of `sets` in turn.
    pub(crate) fn new(all: Vec<&'a NameSet>, settings: &Settings) -> (Self, Vec<SetId>) {
        let mut sets = IndexSet::with_capacity_and_hasher(all.len(), RandomState::default());
        let ids = all.into_iter().map(|set| sets.insert_full(set).0 as SetId).collect();

        let (mut keys, mut budgets) = (IndexSet::default(), Groups::new());
        let (mut names, mut of_set) = (Vec::with_capacity(sets.len()), Vec::new());
        // A slice at a time, so that the keys are still in the cache when they are numbered.
        for first in (0..sets.len()).step_by(4 * BATCH) {
            let keyed: Vec<Vec<(SetId, &str, Cow<'_, str>)>> = (first..sets.len().min(first + 4 * BATCH))
                .into_par_iter()
                .fold_chunks(BATCH / 4, Vec::new, |mut keyed, id| {
                    let set: &'a NameSet = sets[id];
                    keyed.extend(set.iter().map(|name| (id as SetId, name, settings.budget_key(name))));
                    keyed
                })
                .collect();
            let mut keyed = keyed.into_iter().flatten().peekable();
            for id in first..sets.len().min(first + 4 * BATCH) {
                of_set.clear();
                while let Some((id, name, key)) = keyed.next_if(|(set, ..)| *set as usize == id) {
                    let budget = keys.insert_full(key).0 as BudgetId;
                    names.push((budget, (name, id)));
                    of_set.push(budget);
                }
                of_set.sort_unstable_by_key(|&budget| &keys[budget as usize]);
                of_set.dedup();
                budgets.push(&of_set);
            }
        }
        let mut names = Groups::sort(keys.len(), names.iter().copied());
        names.sort_each();
        (Self { sets, keys, budgets, names }, ids)
    }

    pub(crate) fn set_count(&self) -> usize {
        self.sets.len()
    }

    pub(crate) fn budget_count(&self) -> usize {
        self.keys.len()
    }

    pub(crate) fn set(&self, id: SetId) -> &'a NameSet {
        self.sets[id as usize]
    }

    pub(crate) fn set_id(&self, set: &NameSet) -> Option<SetId> {
        self.sets.get_index_of(&set).map(|id| id as SetId)
    }

    pub(crate) fn key(&self, id: BudgetId) -> &str {
        &self.keys[id as usize]
    }

    pub(crate) fn budget_id(&self, key: &str) -> Option<BudgetId> {
        self.keys.get_index_of(key).map(|id| id as BudgetId)
    }

    /// In the order of their keys.
    pub(crate) fn budgets(&self, set: SetId) -> &[BudgetId] {
        self.budgets.of(set)
    }

    pub(crate) fn names(&self, budget: BudgetId) -> &[(&'a str, SetId)] {
        self.names.of(budget)
    }

    /// The entries of [`Self::names`] for one name.
    pub(crate) fn holders(&self, name: &str, settings: &Settings) -> &[(&'a str, SetId)] {
        let names = self.budget_id(&settings.budget_key(name)).map_or(&[][..], |budget| self.names(budget));
        let rest = &names[names.partition_point(|entry| entry.0 < name)..];
        &rest[..rest.partition_point(|entry| entry.0 == name)]
    }
}
