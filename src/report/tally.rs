//! A run, summed up by budget and by the gate that blocked it.

use std::cmp::Reverse;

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
}

impl Use {
    const NONE: Self =
        Self { planned: 0, refused: 0, refused_elsewhere: 0, lowest: u32::MAX, last_at: Time::DAWN, delayed: false };
}

/// The decisions that a gate refused, and those that left it under the reserve.
#[derive(Default)]
pub(crate) struct Blocked {
    pub(crate) refused: Vec<u32>,
    pub(crate) breached: Vec<u32>,
}

pub(crate) struct Tally {
    /// By budget, unless there was no order.
    uses: Vec<Use>,
    /// The gate that refuses most comes first.
    pub(crate) blocked: Vec<(Gate, Blocked)>,
    /// By slot: the gate's place in `blocked`, counted from 1.
    places: Vec<u32>,
}

impl Tally {
    pub(crate) fn new(case: &Case<'_>, run: &Run) -> Self {
        let gates = &case.gates;
        let budgets = if run.decisions.is_empty() { 0 } else { case.index.budget_count() };
        let mut tally =
            Self { uses: vec![Use::NONE; budgets], blocked: Vec::new(), places: vec![0; gates.slot_count()] };
        let mut buckets: Vec<Bucket> =
            (0..budgets as BudgetId).map(|budget| gates.level(Gate::Domain(budget)).bucket).collect();
        for (decision, nth) in run.decisions.iter().zip(0..) {
            let request = &case.requests[decision.request as usize];
            for &budget in case.index.budgets(request.set) {
                let used = &mut tally.uses[budget as usize];
                if decision.answer.is_ok_and(|grant| grant.pays_domains()) {
                    let (bucket, rate) = (&mut buckets[budget as usize], gates.rate(Gate::Domain(budget)));
                    bucket.spend(rate, decision.at);
                    used.lowest = used.lowest.min(bucket.available(rate, decision.at));
                }
                if request.order().is_some() {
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
            if let (Err(refusal), Some(_)) = (decision.answer, request.order()) {
                tally.entry(case, refusal.gate).refused.push(nth);
            }
        }
        run.breaches.iter().for_each(|&(gate, nth)| tally.entry(case, gate).breached.push(nth));
        tally.blocked.sort_by_key(|(_, blocked)| Reverse(blocked.refused.len()));
        tally.blocked.iter().zip(1..).for_each(|((gate, _), place)| tally.places[gates.slot(*gate)] = place);
        tally
    }

    fn entry(&mut self, case: &Case<'_>, gate: Gate) -> &mut Blocked {
        let place = &mut self.places[case.gates.slot(gate)];
        if *place == 0 {
            self.blocked.push((gate, Blocked::default()));
            *place = self.blocked.len() as u32;
        }
        &mut self.blocked[*place as usize - 1].1
    }

    /// A gate's place among the blocked ones.
    pub(crate) fn place_of(&self, case: &Case<'_>, gate: Gate) -> Option<u32> {
        self.places[case.gates.slot(gate)].checked_sub(1)
    }

    pub(crate) fn gates(&self) -> impl Iterator<Item = Gate> {
        self.blocked.iter().map(|(gate, _)| *gate)
    }

    pub(crate) fn of(&self, budget: BudgetId) -> &Use {
        self.uses.get(budget as usize).unwrap_or(&Use::NONE)
    }

    /// The fewest tokens that a budget has, now or during the plan.
    pub(crate) fn lowest(&self, case: &Case<'_>, budget: BudgetId) -> u32 {
        self.of(budget).lowest.min(case.gates.available(Gate::Domain(budget), case.settings.now))
    }
}
