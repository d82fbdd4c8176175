//! The rows of the report: ICANN-section groups, and the budgets in them.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Serialize;

use super::{Job, Tally, Week, past_weeks};
use crate::engine::{BATCH, BudgetId, Case, Gate, Groups, Run, SetId, Standing};
use crate::model::Code;
use crate::name::{NameSet, group_key};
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

/// The budgets that a report shows.
pub(crate) struct Rows<'a> {
    pub(crate) budgets: Vec<BudgetId>,
    keys: IndexSet<Cow<'a, str>, RandomState>,
    /// By budget, for those that are shown.
    group_of: Vec<u32>,
    members: Groups<BudgetId>,
}

impl<'a> Rows<'a> {
    /// An audit shows all of history, and other jobs the budgets of their valid orders.
    pub(crate) fn new(case: &'a Case<'_>, job: Job) -> Self {
        let mut shown = vec![job == Job::Audit; case.index.budget_count()];
        for standing in &case.standings {
            if let Standing::Open(set) | Standing::Held(Some(set)) = *standing {
                case.index.budgets(set).iter().for_each(|&budget| shown[budget as usize] = true);
            }
        }
        let budgets: Vec<BudgetId> = (0..).zip(&shown).filter(|(_, shown)| **shown).map(|(budget, _)| budget).collect();
        let mut keys = IndexSet::with_capacity_and_hasher(budgets.len(), RandomState::default());
        let mut group_of = vec![0; shown.len()];
        for &budget in &budgets {
            group_of[budget as usize] =
                keys.insert_full(group_key(case.index.key(budget), &case.settings.suffixes)).0 as u32;
        }
        let members = Groups::sort(keys.len(), budgets.iter().map(|&budget| (group_of[budget as usize], budget)));
        Self { budgets, keys, group_of, members }
    }

    pub(crate) fn groups(&self) -> impl IndexedParallelIterator<Item = (&str, &[BudgetId])> {
        (0..self.keys.len())
            .into_par_iter()
            .with_min_len(BATCH)
            .map(|group| (&*self.keys[group], self.members.of(group as u32)))
    }

    /// For each group, how many of these sets have a name in it.
    fn count(&self, case: &Case<'_>, sets: impl Iterator<Item = SetId>) -> Vec<u32> {
        let (mut counts, mut last_counted) = (vec![0; self.keys.len()], vec![0; self.keys.len()]);
        for (set, nth) in sets.zip(1u32..) {
            for &budget in case.index.budgets(set) {
                let group = self.group_of[budget as usize];
                if !counts.is_empty() && self.members.of(group).binary_search(&budget).is_ok() {
                    counts[group as usize] +=
                        u32::from(std::mem::replace(&mut last_counted[group as usize], nth) != nth);
                }
            }
        }
        counts
    }
}

pub(crate) fn domains(case: &Case<'_>, run: &Run, tally: &Tally, rows: &Rows<'_>, job: Job, weeks: u32) -> Vec<Domain> {
    let week_ago = case.settings.now - WEEK;
    let recent = case.past.issuances.iter().rev().take_while(|issuance| issuance.at > week_ago);
    let renewals = rows.count(case, recent.clone().filter(|issuance| issuance.renewal).map(|issuance| issuance.set));
    let issued = rows.count(case, recent.map(|issuance| issuance.set));
    let placed = run.decisions.iter().map(|decision| &case.requests[decision.request as usize]);
    let planned = rows.count(case, placed.filter(|request| request.order.is_some()).map(|request| request.set));

    let mut blocked: HashMap<BudgetId, Status> = HashMap::default();
    for (&gate, decisions) in &tally.blocked {
        let status = match decisions.refused.len() {
            _ if run.doubted.contains(&gate) && case.settings.wants(Code::HistoryExceedsLimit) => Status::Unknown,
            0 => Status::Reserve,
            _ => Status::Refused,
        };
        let worst = case.gates.budget(gate).map(|budget| blocked.entry(budget).or_insert(status));
        worst.into_iter().for_each(|worst| *worst = status.min(*worst));
    }
    let domain = |(group, (name, members)): (usize, (&str, &[BudgetId]))| {
        let row = |&id: &BudgetId| budget(case, tally, id, blocked.get(&id).copied(), job, weeks);
        let mut budgets: Vec<Budget> = members.iter().map(row).collect();
        budgets.sort_unstable_by(|a, b| (a.pressure(), &a.key).cmp(&(b.pressure(), &b.key)));
        Domain {
            domain: name.to_owned(),
            issued_7d: issued[group],
            renewals_7d: renewals[group],
            planned: planned[group],
            budgets,
        }
    };
    let mut domains: Vec<Domain> = rows.groups().enumerate().map(domain).collect();
    domains.par_sort_by_cached_key(|domain| {
        // Most names differ in their first bytes, which an integer compares without following a pointer.
        let start = domain.domain.bytes().chain([0; 8]).take(8).fold(0u64, |start, byte| start << 8 | u64::from(byte));
        (domain.budgets.first().map(Budget::pressure), start, domain.domain.clone())
    });
    domains
}

fn budget(case: &Case<'_>, tally: &Tally, id: BudgetId, blocked: Option<Status>, job: Job, weeks: u32) -> Budget {
    let (gate, now, used) = (Gate::Domain(id), case.settings.now, &tally.uses[id as usize]);
    let (level, rate, available) = (case.gates.level(gate), case.gates.rate(gate), case.gates.available(gate, now));
    let recent = case.past.of_budget(id).rev().take_while(|issuance| issuance.at > now - WEEK);
    let status = match job {
        Job::Audit if available >= case.settings.reserve.max(1) => Status::Fits,
        Job::Audit if level.overdrawn > 0 && case.settings.wants(Code::HistoryExceedsLimit) => Status::Unknown,
        Job::Audit if available == 0 => Status::Exhausted,
        Job::Audit => Status::Reserve,
        _ if used.refused_elsewhere > 0 => Status::RefusedElsewhere,
        Job::Schedule if used.delayed => Status::Waits,
        Job::Check | Job::Schedule | Job::Due | Job::Pack if used.planned == 0 => Status::Held,
        _ => Status::Fits,
    };
    Budget {
        key: case.index.key(id).to_owned(),
        names: NameSet::from_sorted(case.index.names(id).iter().map(|entry| entry.0)),
        capacity: rate.capacity,
        issued_7d: recent.clone().count() as u32,
        renewals_7d: recent.filter(|issuance| issuance.renewal).count() as u32,
        available,
        next_token_at: level.bucket.wait_for(available.saturating_add(1), rate, now),
        full_at: level.bucket.full_at(now),
        planned: used.planned,
        refused: used.refused,
        refused_elsewhere: used.refused_elsewhere,
        lowest: used.lowest,
        last_order_at: (used.planned > 0).then_some(used.last_at),
        status: blocked.unwrap_or(status),
        weeks: past_weeks(case.past.of_budget(id), now, weeks),
    }
}

impl Budget {
    /// Orders budgets, the worst first.
    fn pressure(&self) -> (Status, Reverse<u32>, u32, Reverse<u32>) {
        let left = u64::from(self.lowest) * 1000 / u64::from(self.capacity);
        (self.status, Reverse(self.refused), left as u32, Reverse(self.issued_7d + self.planned))
    }
}
