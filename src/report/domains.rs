//! The rows of the report: ICANN-section groups, and the budgets in them.

use std::cmp::Reverse;

use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::{Job, Rows, Tally, Week, past_weeks};
use crate::engine::{BudgetId, Case, Gate, Issuance, Run};
use crate::model::Code;
use crate::name::NameSet;
use crate::time::{Time, WEEK};

/// One ICANN-section registered domain.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Domain {
    /// Its name, an IPv4 address, or an IPv6 /64.
    pub domain: String,
    /// Certificates of the last 168 hours, each once.
    pub issued_7d: u32,
    /// The renewals among them.
    pub renewals_7d: u32,
    /// Valid orders that are not held, each once.
    pub planned: u32,
    /// What the CA charges: one budget, unless a PRIVATE rule splits the group.
    pub budgets: Vec<Budget>,
}

/// One bucket of `certificates-per-domain`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Budget {
    /// What the CA charges.
    pub key: String,
    /// Every SAN and planned name under it.
    pub names: NameSet,
    /// Its size.
    pub capacity: u32,
    /// Certificates of the last 168 hours.
    pub issued_7d: u32,
    /// The renewals among them.
    pub renewals_7d: u32,
    /// Tokens now, before the plan.
    pub available: u32,
    /// When one more comes, unless it is full.
    pub next_token_at: Option<Time>,
    /// When it is full without the plan; now if it is.
    pub full_at: Time,
    /// Valid orders that are not held.
    pub planned: u32,
    /// Those that this budget refuses.
    pub refused: u32,
    /// Those that another limit refuses.
    pub refused_elsewhere: u32,
    /// The fewest tokens that it has during the plan.
    pub lowest: u32,
    /// When its last order is placed, if it has any.
    pub last_order_at: Option<Time>,
    /// How it fares.
    pub status: Status,
    /// Its use week by week, if an audit asks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub weeks: Vec<Week>,
}

/// How a budget fares, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It would block the run, but its history is provably misread.
    Unknown,
    /// It refuses orders.
    Refused,
    /// An audit found it empty.
    Exhausted,
    /// It is, or an order leaves it, under the reserve.
    Reserve,
    /// Another limit refuses some of its orders.
    RefusedElsewhere,
    /// A schedule has some of its orders wait.
    Waits,
    /// Nothing is in the way.
    Fits,
    /// All its orders are deployed already.
    Held,
}

/// Orders budgets, the worst first.
type Pressure = (Status, Reverse<u32>, u16, Reverse<u32>);

/// Makes the rows of one report.
pub(crate) struct Table<'a> {
    job: Job,
    case: &'a Case<'a>,
    run: &'a Run,
    tally: &'a Tally,
    rows: &'a Rows<'a>,
    blocked: HashMap<BudgetId, Status>,
}

impl<'a> Table<'a> {
    pub(crate) fn new(job: Job, case: &'a Case<'a>, run: &'a Run, tally: &'a Tally, rows: &'a Rows<'a>) -> Self {
        let mut blocked: HashMap<BudgetId, Status> = HashMap::default();
        for (gate, decisions) in &tally.blocked {
            let status = match decisions.refused.len() {
                _ if run.doubted.contains(gate) && case.settings.wants(Code::HistoryExceedsLimit) => Status::Unknown,
                0 => Status::Reserve,
                _ => Status::Refused,
            };
            let worst = case.gates.budget(*gate).map(|budget| blocked.entry(budget).or_insert(status));
            worst.into_iter().for_each(|worst| *worst = status.min(*worst));
        }
        Self { job, case, run, tally, rows, blocked }
    }

    /// The worst first, and at most so many. Each budget counts so many past weeks.
    pub(crate) fn domains(&self, most: Option<usize>, weeks: u32) -> Vec<Domain> {
        let rank = |(members, group): (&[BudgetId], u32)| {
            // Most names differ in their first bytes, which an integer compares without following a pointer.
            let name = self.rows.name(members[0]);
            let start = name.bytes().chain([0; 8]).take(8).fold(0u64, |start, byte| start << 8 | u64::from(byte));
            (members.iter().map(|&budget| self.pressure(budget)).min(), start, group)
        };
        let mut ranked: Vec<(Option<Pressure>, u64, u32)> =
            self.rows.groups().enumerate().map(|(group, members)| rank((members, group as u32))).collect();
        let name = |group: u32| self.rows.name(self.rows.members(group)[0]);
        let compare = |a: &(_, _, u32), b: &(_, _, u32)| {
            Ord::cmp(&(&a.0, &a.1), &(&b.0, &b.1)).then_with(|| name(a.2).cmp(&name(b.2)))
        };
        if let Some(most) = most.filter(|&most| most < ranked.len()) {
            ranked.select_nth_unstable_by(most, compare);
            ranked.truncate(most);
        }
        ranked.par_sort_unstable_by(compare);
        let groups: Vec<&[BudgetId]> = ranked.into_iter().map(|(.., group)| self.rows.members(group)).collect();
        let totals = self.totals(&groups);
        let domain = |(members, [issued_7d, renewals_7d, planned]): (&[BudgetId], [u32; 3])| {
            let mut members = members.to_vec();
            members.sort_by_cached_key(|&budget| (self.pressure(budget), self.case.index.key(budget)));
            let budgets = members.iter().map(|&budget| self.budget(budget, weeks)).collect();
            Domain { domain: self.rows.name(members[0]).into_owned(), issued_7d, renewals_7d, planned, budgets }
        };
        groups.into_par_iter().zip(totals).map(domain).collect()
    }

    /// For each group: the certificates of the last week, the renewals among them, and the orders, each once.
    fn totals(&self, groups: &[&[BudgetId]]) -> Vec<[u32; 3]> {
        let (case, mut group_of) = (self.case, vec![u32::MAX; self.case.index.budget_count()]);
        groups
            .iter()
            .zip(0..)
            .for_each(|(members, group)| members.iter().for_each(|&budget| group_of[budget as usize] = group));
        let recent = case.past.issuances.iter().rev().take_while(|issuance| issuance.at > case.settings.now - WEEK);
        let placed = self.run.decisions.iter().map(|decision| &case.requests[decision.request as usize]);
        let issued = recent.map(|issuance| (issuance.set, [1, u32::from(issuance.renewal), 0]));
        let planned = placed.filter(|request| request.order().is_some()).map(|request| (request.set, [0, 0, 1]));
        let (mut totals, mut last_counted) = (vec![[0; 3]; groups.len()], vec![0; groups.len()]);
        for ((set, counts), nth) in issued.chain(planned).zip(1u32..) {
            for group in case.index.budgets(set).iter().map(|&budget| group_of[budget as usize] as usize) {
                if last_counted.get_mut(group).is_some_and(|last| std::mem::replace(last, nth) != nth) {
                    totals[group].iter_mut().zip(counts).for_each(|(total, count)| *total += count);
                }
            }
        }
        totals
    }

    fn recent(&self, budget: BudgetId) -> impl Iterator<Item = &Issuance<'a>> + Clone {
        self.case.past.of_budget(budget).rev().take_while(|issuance| issuance.at > self.case.settings.now - WEEK)
    }

    fn pressure(&self, budget: BudgetId) -> Pressure {
        let (used, capacity) = (self.tally.of(budget), self.case.gates.rate(Gate::Domain(budget)).capacity);
        let left = u64::from(self.tally.lowest(self.case, budget)) * 1000 / u64::from(capacity);
        (
            self.status(budget),
            Reverse(used.refused),
            left as u16,
            Reverse(self.recent(budget).count() as u32 + used.planned),
        )
    }

    fn status(&self, budget: BudgetId) -> Status {
        let (gates, settings, used) = (&self.case.gates, self.case.settings, self.tally.of(budget));
        let is_misread =
            || gates.level(Gate::Domain(budget)).overdrawn > 0 && settings.wants(Code::HistoryExceedsLimit);
        match self.job {
            Job::Audit => match gates.available(Gate::Domain(budget), settings.now) {
                available if available >= settings.reserve.max(1) => Status::Fits,
                _ if is_misread() => Status::Unknown,
                0 => Status::Exhausted,
                _ => Status::Reserve,
            },
            _ if self.blocked.contains_key(&budget) => self.blocked[&budget],
            _ if used.refused_elsewhere > 0 => Status::RefusedElsewhere,
            Job::Schedule if used.delayed => Status::Waits,
            Job::Check | Job::Schedule | Job::Due | Job::Pack if used.planned == 0 => Status::Held,
            _ => Status::Fits,
        }
    }

    fn budget(&self, id: BudgetId, weeks: u32) -> Budget {
        let (case, gate, now, used) = (self.case, Gate::Domain(id), self.case.settings.now, self.tally.of(id));
        let (bucket, rate, available) =
            (case.gates.level(gate).bucket, case.gates.rate(gate), case.gates.available(gate, now));
        Budget {
            key: case.index.key(id).to_owned(),
            names: NameSet::from_sorted(case.index.members(id).iter().map(|member| member.name)),
            capacity: rate.capacity,
            issued_7d: self.recent(id).count() as u32,
            renewals_7d: self.recent(id).filter(|issuance| issuance.renewal).count() as u32,
            available,
            next_token_at: bucket.wait_for(available.saturating_add(1), rate, now),
            full_at: bucket.full_at(now),
            planned: used.planned,
            refused: used.refused,
            refused_elsewhere: used.refused_elsewhere,
            lowest: self.tally.lowest(case, id),
            last_order_at: (used.planned > 0).then_some(used.last_at),
            status: self.status(id),
            weeks: past_weeks(case.past.of_budget(id), now, weeks),
        }
    }
}
