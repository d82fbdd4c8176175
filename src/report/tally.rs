//! A run, summed up by budget and by the gate that blocked it.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::engine::{Bucket, BudgetId, Case, Gate, Run};
use crate::time::Time;

#[derive(Clone, Copy)]
pub(crate) struct Use {
    pub(crate) planned: u32,
    pub(crate) refused: u32,
    pub(crate) refused_elsewhere: u32,
    /// The fewest tokens that any order leaves.
    pub(crate) lowest: u32,
    pub(crate) last_at: Time,
    pub(crate) delayed: bool,
    bucket: Bucket,
}

/// The decisions that a gate refused, and those that left it under the reserve.
#[derive(Default)]
pub(crate) struct Blocked {
    pub(crate) refused: Vec<u32>,
    pub(crate) breached: Vec<u32>,
}

pub(crate) struct Tally {
    /// By budget.
    pub(crate) uses: Vec<Use>,
    /// The gate that refuses most comes first.
    pub(crate) blocked: IndexMap<Gate, Blocked, RandomState>,
}

impl Tally {
    pub(crate) fn new(case: &Case<'_>, run: &Run) -> Self {
        let (gates, now) = (&case.gates, case.settings.now);
        let unused = |budget: BudgetId| {
            let (bucket, lowest) =
                (gates.level(Gate::Domain(budget)).bucket, gates.available(Gate::Domain(budget), now));
            Use { planned: 0, refused: 0, refused_elsewhere: 0, lowest, last_at: now, delayed: false, bucket }
        };
        let mut uses: Vec<Use> = (0..case.index.budget_count() as BudgetId).map(unused).collect();
        let mut blocked: IndexMap<Gate, Blocked, RandomState> = IndexMap::default();
        for (decision, nth) in run.decisions.iter().zip(0..) {
            let request = &case.requests[decision.request as usize];
            for &budget in case.index.budgets(request.set) {
                let (used, rate) = (&mut uses[budget as usize], gates.rate(Gate::Domain(budget)));
                if decision.answer.is_ok_and(|grant| grant.pays_domains()) {
                    used.bucket.spend(rate, decision.at);
                    used.lowest = used.lowest.min(used.bucket.available(rate, decision.at));
                }
                if request.order.is_some() {
                    used.planned += 1;
                    used.last_at = decision.at;
                    used.delayed |= decision.at > request.at;
                    match decision.answer {
                        Err(refusal) if gates.budget(refusal.gate) == Some(budget) => used.refused += 1,
                        Err(_) => used.refused_elsewhere += 1,
                        Ok(_) => {}
                    }
                }
            }
            if let (Err(refusal), Some(_)) = (decision.answer, request.order) {
                blocked.entry(refusal.gate).or_default().refused.push(nth);
            }
        }
        for &(gate, nth) in &run.breaches {
            blocked.entry(gate).or_default().breached.push(nth);
        }
        blocked.sort_by_cached_key(|_, blocked| std::cmp::Reverse(blocked.refused.len()));
        Self { uses, blocked }
    }

    pub(crate) fn touches(&self, budget: BudgetId) -> bool {
        self.uses[budget as usize].planned > 0
    }
}
