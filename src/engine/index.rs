//! Numbers every exact set and budget, so that the rest of the engine never compares text.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::bulk::{BATCH, Groups, Numbered, Numbering};
use crate::name::NameSet;
use crate::policy::Settings;

pub(crate) type SetId = u32;
pub(crate) type BudgetId = u32;

/// One name of one set. They sort by name.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Member<'a> {
    pub(crate) name: &'a str,
    pub(crate) set: SetId,
    /// The length of its budget key, which is the end of the name; 0 for IPv6, where it isn't.
    key_bytes: u32,
}

impl<'a> Member<'a> {
    fn new(name: &'a str, set: SetId, settings: &Settings) -> Self {
        let key_bytes = if let Cow::Borrowed(key) = settings.budget_key(name) { key.len() as u32 } else { 0 };
        Self { name, set, key_bytes }
    }

    fn key(&self, settings: &Settings) -> Cow<'a, str> {
        match self.key_bytes as usize {
            0 => settings.budget_key(self.name),
            bytes => Cow::Borrowed(&self.name[self.name.len() - bytes..]),
        }
    }
}

pub(crate) struct Index<'a> {
    sets: Vec<&'a NameSet>,
    set_numbers: Numbering,
    keys: Vec<Cow<'a, str>>,
    key_numbers: Numbering,
    /// By set, without repeats.
    budgets: Groups<BudgetId>,
    /// By budget, sorted.
    members: Groups<Member<'a>>,
}

impl<'a> Index<'a> {
    /// The index, and the number of each of `all` in turn.
    pub(crate) fn new(all: Vec<&'a NameSet>, settings: &Settings) -> (Self, Vec<SetId>) {
        let Numbered { numbering: set_numbers, numbers: ids, firsts } = Numbering::of(all.len(), |place| all[place]);
        let sets: Vec<&NameSet> = firsts.into_iter().map(|first| all[first as usize]).collect();
        drop(all);

        let sizes: Vec<u32> = sets.par_iter().with_min_len(BATCH).map(|set| set.len() as u32).collect();
        let mut by_set: Groups<Member<'a>> = Groups::with_sizes(sizes);
        by_set.update(|set, members| {
            members
                .iter_mut()
                .zip(sets[set as usize].iter())
                .for_each(|(member, name)| *member = Member::new(name, set, settings));
        });
        let members = by_set.items();
        let Numbered { numbering: key_numbers, numbers: budget_of, firsts } =
            Numbering::of(members.len(), |place| members[place].key(settings));
        let keys: Vec<Cow<'a, str>> =
            firsts.into_par_iter().with_min_len(BATCH).map(|first| members[first as usize].key(settings)).collect();

        let list_budgets = || {
            let (mut budgets, mut of_set, mut rest) = (Groups::new(), Vec::new(), budget_of.as_slice());
            for set in 0..sets.len() as SetId {
                of_set.clear();
                of_set.extend(rest.split_off(..by_set.of(set).len()).unwrap_or_default());
                of_set.dedup();
                of_set.sort_unstable_by_key(|&budget: &BudgetId| &keys[budget as usize]);
                of_set.dedup();
                budgets.push(&of_set);
            }
            budgets
        };
        let regroup = || Groups::sort(keys.len(), budget_of.iter().copied().zip(members.iter().copied()));
        let (budgets, mut members) = rayon::join(list_budgets, regroup);
        drop(by_set);
        members.update(
            |_, members| if members.len() < BATCH { members.sort_unstable() } else { members.par_sort_unstable() },
        );
        (Self { sets, set_numbers, keys, key_numbers, budgets, members }, ids)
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
        self.set_numbers.find(set, |id| self.set(id) == set)
    }

    pub(crate) fn key(&self, id: BudgetId) -> &str {
        &self.keys[id as usize]
    }

    pub(crate) fn budget_id(&self, key: &str) -> Option<BudgetId> {
        self.key_numbers.find(key, |id| self.key(id) == key)
    }

    /// In the order of their keys.
    pub(crate) fn budgets(&self, set: SetId) -> &[BudgetId] {
        self.budgets.of(set)
    }

    pub(crate) fn members(&self, budget: BudgetId) -> &[Member<'a>] {
        self.members.of(budget)
    }

    /// The members that have one name.
    pub(crate) fn holders(&self, name: &str, settings: &Settings) -> &[Member<'a>] {
        let members = self.budget_id(&settings.budget_key(name)).map_or(&[][..], |budget| self.members(budget));
        let rest = &members[members.partition_point(|member| member.name < name)..];
        &rest[..rest.partition_point(|member| member.name == name)]
    }
}
