//! When will it pass?

use super::assemble::{Extras, assemble};
use crate::engine::{Case, Demand, Run, timetable};
use crate::error::Error;
use crate::model::{History, Plan};
use crate::policy::Settings;
use crate::report::{Job, Report, Schedule};

/// Gives each order the earliest time, not before its own, at which none is refused and the reserve holds.
pub fn schedule(plan: Plan, history: &History, settings: &Settings) -> Result<Report, Error> {
    let case = Case::new(&plan, history, settings)?;
    let (run, schedule) = spread(&case)?;
    let report = assemble(Job::Schedule, &case, &run, Extras::default())?;
    drop(case);
    Ok(Report { schedule: Some(schedule), orders: plan.orders, ..report })
}

pub(super) fn spread(case: &Case<'_>) -> Result<(Run, Schedule), Error> {
    let (demand, now) = (Demand::new(case), case.settings.now);
    let mut run = Run { decisions: Vec::with_capacity(case.requests.len()), ..Run::default() };
    timetable(case, &demand, |decision| run.decisions.push(decision))?;
    let judged = run.decisions.iter().filter(|decision| case.requests[decision.request as usize].order().is_some());
    let times = judged.filter(|decision| decision.answer.is_ok()).map(|decision| decision.at);
    let finish_at = times.clone().max().unwrap_or(now);
    let schedule = Schedule {
        finish_at,
        // Waiting can turn an order into a renewal, which the bound doesn't foresee.
        lower_bound: demand.lower_bound.min(finish_at),
        limit: demand.binding.map(|gate| case.gates.limit(gate)),
        key: demand.binding.map(|gate| case.gates.key(gate, &case.index)),
        at_once: times.filter(|&time| time == now).count(),
    };
    Ok((run, schedule))
}
