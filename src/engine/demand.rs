//! What a plan would ask of each bucket if no other bucket stood in its way.

use super::limiter::wait;
use super::{Bucket, Case, Gate, Grant, Limiter};
use crate::time::Time;

pub(crate) struct Demand {
    /// For each request, its terms if every order were issued at its own time.
    pub(crate) grants: Vec<Grant>,
    /// By slot: the tokens that the plan takes.
    spends: Vec<u32>,
    /// By slot: whether the bucket alone would make an order wait.
    overdrawn: Vec<bool>,
    /// No schedule finishes sooner than the slowest bucket taken alone, or than the last `at`.
    pub(crate) lower_bound: Time,
    /// That bucket, unless the plan's own times set the bound.
    pub(crate) binding: Option<Gate>,
}

impl Demand {
    pub(crate) fn new(case: &Case<'_>) -> Self {
        let (gates, now) = (&case.gates, case.settings.now);
        let mut unchecked = Limiter::new(case);
        let issue = |request: &super::Request| {
            let grant = unchecked.grant(request, request.at);
            unchecked.record(request, request.at);
            grant
        };
        let grants: Vec<Grant> = case.requests.iter().map(issue).collect();
        drop(unchecked);

        let (mut spends, mut overdrawn) = (vec![0u32; gates.slot_count()], vec![false; gates.slot_count()]);
        let mut alone: Vec<Bucket> = gates.levels.iter().map(|level| level.bucket).collect();
        alone.resize(gates.slot_count(), Bucket::FULL);
        let last_at = case.open().map(|(request, _)| request.at).max().unwrap_or(now);
        let (mut lower_bound, mut binding) = (last_at, None);
        for (request, &grant) in case.requests.iter().zip(&grants) {
            Limiter::charged(case, request, grant, |gate| spends[gates.slot(gate)] += 1);
            Limiter::checked(case, request, grant, |gate| {
                let (slot, is_judged) = (gates.slot(gate), request.order().is_some());
                // A bucket serves in turn, so the wait for a token already includes the queue ahead.
                let delayed = wait(case, gate, alone[slot], request.at, case.settings.reserve).filter(|_| is_judged);
                if let Some(time) = delayed {
                    overdrawn[slot] = true;
                    if time > lower_bound && time < Time::NEVER {
                        (lower_bound, binding) = (time, Some(gate));
                    }
                }
                alone[slot].spend(gates.rate(gate), delayed.unwrap_or(request.at));
            });
        }
        Self { grants, spends, overdrawn, lower_bound, binding }
    }

    pub(crate) fn spends(&self, case: &Case<'_>, gate: Gate) -> u32 {
        self.spends[case.gates.slot(gate)]
    }

    pub(crate) fn overdraws(&self, case: &Case<'_>, gate: Gate) -> bool {
        self.overdrawn[case.gates.slot(gate)]
    }
}
