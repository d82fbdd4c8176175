//! Which budgets a report shows, under which ICANN-section groups.

use std::borrow::Cow;

use rayon::prelude::*;

use super::Job;
use crate::bulk::{BATCH, Groups, Numbered, Numbering};
use crate::engine::{BudgetId, Case, Standing};
use crate::name::group_key;

pub(crate) struct Rows<'a> {
    case: &'a Case<'a>,
    pub(crate) budgets: Vec<BudgetId>,
    groups: Groups<BudgetId>,
    group_count: usize,
}

impl<'a> Rows<'a> {
    /// An audit shows all of history, and other jobs the budgets of their valid orders.
    pub(crate) fn new(case: &'a Case<'a>, job: Job) -> Self {
        let mut shown = vec![job == Job::Audit; case.index.budget_count()];
        for standing in &case.standings {
            if let Standing::Open(set) | Standing::Held(set) = *standing {
                case.index.budgets(set).iter().for_each(|&budget| shown[budget as usize] = true);
            }
        }
        let budgets: Vec<BudgetId> = (0..).zip(&shown).filter(|(_, shown)| **shown).map(|(budget, _)| budget).collect();
        let Numbered { numbers: group_of, firsts, .. } =
            Numbering::of(budgets.len(), |place| name_of(case, budgets[place]));
        let group_count = firsts.len();
        let groups = Groups::sort(group_count, group_of.iter().copied().zip(budgets.iter().copied()));
        Self { case, budgets, groups, group_count }
    }

    /// The budgets of each group.
    pub(crate) fn groups(&self) -> impl IndexedParallelIterator<Item = &[BudgetId]> {
        (0..self.group_count as u32).into_par_iter().with_min_len(BATCH).map(|group| self.groups.of(group))
    }

    pub(crate) fn members(&self, group: u32) -> &[BudgetId] {
        self.groups.of(group)
    }

    /// The name of a budget's group.
    pub(crate) fn name(&self, budget: BudgetId) -> Cow<'a, str> {
        name_of(self.case, budget)
    }
}

fn name_of<'a>(case: &'a Case<'_>, budget: BudgetId) -> Cow<'a, str> {
    group_key(case.index.key(budget), &case.settings.suffixes)
}
