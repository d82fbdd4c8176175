//! Series over time: use per week, and the tokens of the buckets under pressure.

use super::{Domain, Tally, Week};
use crate::engine::{Bucket, Case, Gate, Issuance, Limiter, Run};
use crate::policy::Limit;
use crate::time::{Time, WEEK};

const TIMELINES: usize = 8;
const PAST_WEEKS: u32 = 8;
const COMING_WEEKS: usize = 530;
/// Samples of a timeline before now, and after.
const SAMPLES: i64 = 120;

#[derive(Debug, Default)]
pub(crate) struct Charts {
    pub(crate) past_weeks: Vec<Week>,
    pub(crate) coming_weeks: Vec<Week>,
    pub(crate) timelines: Vec<Timeline>,
    /// Whether more buckets are under pressure than have a timeline.
    pub(crate) has_more: bool,
}

#[derive(Debug)]
pub(crate) struct Timeline {
    pub(crate) limit: Limit,
    pub(crate) key: String,
    pub(crate) capacity: u32,
    /// Tokens from history up to now.
    pub(crate) past: Vec<(Time, u32)>,
    /// Tokens through the plan, until the bucket is full again.
    pub(crate) future: Vec<(Time, u32)>,
    pub(crate) last_order_at: Time,
    pub(crate) refused: usize,
    /// The distinct times of those refusals.
    pub(crate) refusals: Vec<Time>,
}

fn empty_week(start: Time) -> Week {
    Week { start, new: 0, renewals: 0, refused: 0 }
}

/// The last one ends now, and includes it.
pub(crate) fn past_weeks<'a>(
    issuances: impl DoubleEndedIterator<Item = &'a Issuance<'a>>,
    now: Time,
    count: u32,
) -> Vec<Week> {
    let mut weeks: Vec<Week> = (1..=i64::from(count)).map(|back| empty_week(now - back * WEEK)).collect();
    for issuance in issuances.rev() {
        let Some(week) = weeks.get_mut(((now - issuance.at) / WEEK) as usize) else { break };
        *(if issuance.renewal { &mut week.renewals } else { &mut week.new }) += 1;
    }
    weeks.reverse();
    weeks
}

fn coming_weeks(case: &Case<'_>, run: &Run, until: Time) -> Vec<Week> {
    let now = case.settings.now;
    let starts = (0..).map(|nth| now + nth * WEEK).take(COMING_WEEKS);
    let mut weeks: Vec<Week> = starts.take_while(|&start| start <= until).map(empty_week).collect();
    for decision in &run.decisions {
        if let Some(week) = weeks.get_mut(((decision.at - now) / WEEK) as usize) {
            *match decision.answer {
                Ok(grant) if grant.pays_domains() => &mut week.new,
                Ok(_) => &mut week.renewals,
                Err(_) => &mut week.refused,
            } += 1;
        }
    }
    weeks
}

impl Charts {
    pub(crate) fn new(case: &Case<'_>, run: &Run, tally: &Tally, domains: &[Domain], horizon: Option<Time>) -> Self {
        let budgets =
            domains.iter().flat_map(|domain| &domain.budgets).filter(|budget| budget.lowest <= budget.capacity / 2);
        let half_spent = budgets.filter_map(|budget| case.index.budget_id(&budget.key)).map(Gate::Domain);
        let blocked = tally.gates().filter(|gate| !matches!(gate, Gate::Bar(_)));
        let pressed = blocked.chain(half_spent.filter(|&gate| tally.place_of(case, gate).is_none()));
        let gates: Vec<Gate> = pressed.take(TIMELINES + 1).collect();
        let (has_more, gates) = (gates.len() > TIMELINES, &gates[..gates.len().min(TIMELINES)]);

        let mut spends = vec![Vec::new(); gates.len()];
        for (decision, grant) in run
            .decisions
            .iter()
            .take_while(|_| !gates.is_empty())
            .filter_map(|decision| Some((decision, decision.answer.ok()?)))
        {
            Limiter::charged(case, &case.requests[decision.request as usize], grant, |gate| {
                gates
                    .iter()
                    .zip(&mut spends)
                    .filter(|(shown, _)| **shown == gate)
                    .for_each(|(_, times)| times.push(decision.at));
            });
        }
        let last = horizon.or(run.decisions.iter().map(|decision| decision.at).max());
        Self {
            past_weeks: past_weeks(case.past.issuances.iter(), case.settings.now, PAST_WEEKS),
            coming_weeks: last.map_or_else(Vec::new, |last| coming_weeks(case, run, last)),
            timelines: gates
                .iter()
                .zip(&spends)
                .map(|(&gate, spends)| timeline(case, run, tally, gate, spends))
                .collect(),
            has_more,
        }
    }
}

fn timeline(case: &Case<'_>, run: &Run, tally: &Tally, gate: Gate, spends: &[Time]) -> Timeline {
    let (gates, now, rate) = (&case.gates, case.settings.now, case.gates.rate(gate));
    let sample = |mut bucket: Bucket, states: &[(Time, Bucket)], from: Time, to: Time| {
        let mut states = states.iter().peekable();
        let mut points = Vec::new();
        for time in (0..=SAMPLES).map(|nth| from + (to - from) * nth / SAMPLES) {
            // Of the spends since the last sample, show where the first began and the deepest ended.
            let first = states.peek().filter(|(at, _)| (from..=time).contains(at));
            points.extend(first.map(|&&(at, _)| (at, bucket.available(rate, at))));
            let due = std::iter::from_fn(|| states.next_if(|(at, _)| *at <= time)).inspect(|state| bucket = state.1);
            let shown = due.filter(|(at, _)| *at >= from).map(|&(at, after)| (at, after.available(rate, at)));
            points.extend(shown.min_by_key(|point| point.1));
            points.push((time, bucket.available(rate, time)));
        }
        points
    };
    let mut history = Vec::new();
    let mut bucket = gates.replay(gate, rate, &case.past, now, |time, after| history.push((time, after))).bucket;
    let before_plan = bucket;
    let spend = |&time: &Time| {
        bucket.spend(rate, time);
        (time, bucket)
    };
    let plan: Vec<(Time, Bucket)> = spends.iter().map(spend).collect();
    let refused = tally.place_of(case, gate).into_iter().flat_map(|nth| &tally.blocked[nth as usize].1.refused);
    let mut refusals: Vec<Time> = Vec::new();
    let refused = refused
        .map(|&nth| run.decisions[nth as usize].at)
        .inspect(|&at| refusals.extend((refusals.last() != Some(&at)).then_some(at)))
        .count();
    let last_order_at = spends.last().max(refusals.last()).copied().unwrap_or(now);
    Timeline {
        limit: gates.limit(gate),
        key: gates.key(gate, &case.index),
        capacity: rate.capacity,
        past: sample(Bucket::FULL, &history, now - rate.refill(rate.capacity), now),
        future: sample(before_plan, &plan, now, bucket.full_at(last_order_at).min(Time::LAST)),
        last_order_at,
        refused,
        refusals,
    }
}
