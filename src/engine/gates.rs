//! Every bucket that an order can meet: its size, its key, and its level after history.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::iter::Either;
use rayon::prelude::*;

use super::case::AccountId;
use super::evidence::{Bar, Evidence, Reading};
use super::{BATCH, Bucket, BudgetId, Index, Issuance, Past, Rate, Request, SetId};
use crate::error::Error;
use crate::policy::{Limit, Quota, Settings};
use crate::time::Time;

/// Something that can refuse an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Gate {
    /// A domain's bucket, shared by all accounts.
    Domain(BudgetId),
    /// The bucket that an account with an override has for one domain.
    Own(u32),
    Account(AccountId),
    Set(SetId),
    /// A pause or a failing validation. It has no bucket.
    Bar(u32),
}

/// A bucket after history.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level {
    pub(crate) bucket: Bucket,
    /// Certificates that drew on it since it was last full.
    pub(crate) behind: u32,
    /// Those of them that found it empty, which the CA would not have issued.
    pub(crate) overdrawn: u32,
}

impl Level {
    const FULL: Self = Self { bucket: Bucket::FULL, behind: 0, overdrawn: 0 };

    fn forget_if_full(&mut self, time: Time) {
        if self.bucket.is_full(time) {
            *self = Self::FULL;
        }
    }
}

pub(crate) struct Gates {
    pub(crate) accounts: Vec<String>,
    /// The accounts with an override of the domain limit.
    has_own: Vec<bool>,
    own: IndexSet<(AccountId, BudgetId), RandomState>,
    budget_count: usize,
    /// By slot. Sets come last, and share the last rate.
    rates: Vec<Rate>,
    /// By slot.
    pub(super) levels: Vec<Level>,
    readings: HashMap<Gate, Reading>,
    bars: Vec<Bar>,
    barred: HashMap<SetId, u32>,
}

impl Gates {
    pub(super) fn new(
        accounts: Vec<String>,
        requests: &[Request],
        index: &Index<'_>,
        past: &Past<'_>,
        evidence: &Evidence,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let granted = Granted::new(&accounts, index, settings)?;
        let has_own: Vec<bool> = (0..accounts.len() as AccountId).map(|id| granted.own.contains_key(&id)).collect();
        let with_own = requests.iter().filter(|request| has_own[request.account as usize]);
        let own =
            with_own.flat_map(|request| index.budgets(request.set).iter().map(|&budget| (request.account, budget)));
        let (own, bars, barred) = (own.collect(), evidence.bars.clone(), evidence.barred.clone());
        let (budget_count, rates, levels, readings) =
            (index.budget_count(), Vec::new(), Vec::new(), HashMap::default());
        let mut gates = Self { accounts, has_own, own, budget_count, rates, levels, readings, bars, barred };

        let shared: Vec<Gate> = (0..gates.first_set()).map(|slot| gates.gate(slot)).collect();
        for gate in shared {
            let (reading, granted) = match gate {
                Gate::Domain(budget) => (evidence.domains.get(&budget), granted.domains.get(&budget)),
                Gate::Own(nth) => {
                    let (account, budget) = gates.own[nth as usize];
                    (evidence.domains.get(&budget), granted.own.get(&account))
                }
                Gate::Account(account) => (evidence.accounts.as_ref(), granted.orders.get(&account)),
                Gate::Set(_) | Gate::Bar(_) => continue,
            };
            let usual = gates.quota(gate, settings);
            // The size in an error may be that of an account's own bucket, which says nothing of the shared one.
            let logged = reading.and_then(|reading| reading.capacity).filter(|&logged| {
                !matches!(gate, Gate::Domain(_)) || !granted_to_accounts(settings).any(|count| count == logged)
            });
            gates.rates.push(Rate::new(Quota { count: granted.copied().or(logged).unwrap_or(usual.count), ..usual }));
            gates.readings.extend(reading.map(|&reading| (gate, reading)));
        }
        gates.rates.push(Rate::new(settings.policy.limits.certificates_per_set));
        gates.readings.extend(evidence.sets.iter().map(|(&set, &reading)| (Gate::Set(set), reading)));
        gates.levels = gates.replay_all(index, past, settings);
        Ok(gates)
    }

    fn replay_all(&self, index: &Index<'_>, past: &Past<'_>, settings: &Settings) -> Vec<Level> {
        let replay = |gate: Gate, rate: Rate| self.replay(gate, rate, past, settings.now, |_, _| {});
        // All of history spends from every account, so accounts of one size share a replay.
        let mut by_rate: HashMap<Rate, Level> = HashMap::default();
        for gate in (0..self.accounts.len() as AccountId).map(Gate::Account) {
            by_rate.entry(self.rate(gate)).or_insert_with(|| replay(gate, self.rate(gate)));
        }
        let level = |slot: usize| {
            let gate = self.gate(slot);
            let level =
                if let Gate::Account(_) = gate { by_rate[&self.rate(gate)] } else { replay(gate, self.rate(gate)) };
            // An account with an override may rightly have drawn on an empty shared bucket.
            let explains =
                |count| replay(gate, Rate::new(Quota { count, ..self.quota(gate, settings) })).overdrawn == 0;
            let proves_misreading = level.overdrawn > 0
                && self.limit(gate) == Limit::CertificatesPerDomain
                && !granted_to_accounts(settings).any(explains);
            Level { overdrawn: if proves_misreading { level.overdrawn } else { 0 }, ..level }
        };
        (0..self.first_set() + index.set_count()).into_par_iter().with_min_len(BATCH).map(level).collect()
    }

    /// Runs history through a gate's bucket at any rate, showing `watch` each spend.
    pub(crate) fn replay(
        &self,
        gate: Gate,
        rate: Rate,
        past: &Past<'_>,
        now: Time,
        mut watch: impl FnMut(Time, Bucket),
    ) -> Level {
        let is_new = |issuance: &&Issuance<'_>| !issuance.renewal;
        let spends = match (gate, self.budget(gate)) {
            (Gate::Set(set), _) => Either::Left(past.of_set(set)),
            (_, Some(budget)) => Either::Right(Either::Left(past.of_budget(budget).filter(is_new))),
            (_, None) => Either::Right(Either::Right(past.issuances.iter().filter(is_new))),
        };
        let mut reading = self.readings.get(&gate);
        let mut level = Level::FULL;
        let observe = |level: &mut Level, reading: &Reading| {
            level.bucket.observe(rate, reading.retry_at);
            level.overdrawn = 0;
        };
        for time in spends.map(|issuance| issuance.at) {
            if let Some(reading) = reading.take_if(|reading| reading.retry_at <= time) {
                observe(&mut level, reading);
            }
            level.forget_if_full(time);
            level.behind += 1;
            level.overdrawn += u32::from(!level.bucket.spend(rate, time));
            watch(time, level.bucket);
        }
        if let Some(reading) = reading {
            observe(&mut level, reading);
        }
        level.forget_if_full(now);
        level
    }

    pub(crate) fn first_set(&self) -> usize {
        self.budget_count + self.own.len() + self.accounts.len()
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.levels.len() + self.bars.len()
    }

    /// A dense number for tables by gate.
    pub(crate) fn slot(&self, gate: Gate) -> usize {
        match gate {
            Gate::Domain(budget) => budget as usize,
            Gate::Own(nth) => self.budget_count + nth as usize,
            Gate::Account(account) => self.budget_count + self.own.len() + account as usize,
            Gate::Set(set) => self.first_set() + set as usize,
            Gate::Bar(nth) => self.levels.len() + nth as usize,
        }
    }

    /// The gate of a slot that has a bucket.
    pub(crate) fn gate(&self, slot: usize) -> Gate {
        let past = |first: usize| slot.checked_sub(first).map(|nth| nth as u32);
        (past(self.first_set()).map(Gate::Set))
            .or(past(self.budget_count + self.own.len()).map(Gate::Account))
            .or(past(self.budget_count).map(Gate::Own))
            .unwrap_or(Gate::Domain(slot as BudgetId))
    }

    pub(crate) fn rate(&self, gate: Gate) -> Rate {
        self.rates[self.slot(gate).min(self.rates.len() - 1)]
    }

    /// The published quota of a gate's limit.
    pub(crate) fn quota(&self, gate: Gate, settings: &Settings) -> Quota {
        settings.policy.quota(self.limit(gate)).unwrap_or(settings.policy.limits.certificates_per_set)
    }

    /// Its level now, before the plan.
    pub(crate) fn level(&self, gate: Gate) -> Level {
        self.levels.get(self.slot(gate)).copied().unwrap_or(Level::FULL)
    }

    pub(crate) fn available(&self, gate: Gate, now: Time) -> u32 {
        self.level(gate).bucket.available(self.rate(gate), now)
    }

    pub(crate) fn is_logged(&self, gate: Gate) -> bool {
        self.readings.contains_key(&gate)
    }

    /// The domain bucket that an account is checked against.
    pub(crate) fn domain_gate(&self, account: AccountId, budget: BudgetId) -> Gate {
        let own = self.has_own[account as usize].then(|| self.own.get_index_of(&(account, budget))).flatten();
        own.map_or(Gate::Domain(budget), |nth| Gate::Own(nth as u32))
    }

    pub(crate) fn budget(&self, gate: Gate) -> Option<BudgetId> {
        match gate {
            Gate::Domain(budget) => Some(budget),
            Gate::Own(nth) => Some(self.own[nth as usize].1),
            Gate::Account(_) | Gate::Set(_) | Gate::Bar(_) => None,
        }
    }

    /// The account whose bucket it is.
    pub(crate) fn account(&self, gate: Gate) -> Option<&str> {
        match gate {
            Gate::Account(account) => Some(&self.accounts[account as usize]),
            Gate::Own(nth) => Some(&self.accounts[self.own[nth as usize].0 as usize]),
            Gate::Domain(_) | Gate::Set(_) | Gate::Bar(_) => None,
        }
    }

    pub(crate) fn bar(&self, set: SetId) -> Option<Gate> {
        self.barred.get(&set).map(|&nth| Gate::Bar(nth))
    }

    pub(super) fn barred_until(&self, nth: u32) -> Time {
        self.bars[nth as usize].until
    }

    pub(crate) fn limit(&self, gate: Gate) -> Limit {
        match gate {
            Gate::Domain(_) | Gate::Own(_) => Limit::CertificatesPerDomain,
            Gate::Account(_) => Limit::OrdersPerAccount,
            Gate::Set(_) => Limit::CertificatesPerSet,
            Gate::Bar(nth) => self.bars[nth as usize].limit,
        }
    }

    /// The budget, the account, the set's names joined by commas, or the barred name.
    pub(crate) fn key(&self, gate: Gate, index: &Index<'_>) -> String {
        match gate {
            Gate::Domain(budget) => index.key(budget).to_owned(),
            Gate::Own(nth) => index.key(self.own[nth as usize].1).to_owned(),
            Gate::Account(account) => self.accounts[account as usize].clone(),
            Gate::Set(set) => index.set(set).to_string(),
            Gate::Bar(nth) => self.bars[nth as usize].name.clone(),
        }
    }
}

fn granted_to_accounts(settings: &Settings) -> impl Iterator<Item = u32> {
    let for_domains = settings.overrides.iter().filter(|granted| granted.limit == Limit::CertificatesPerDomain);
    for_domains.filter(|granted| granted.account.is_some()).map(|granted| granted.count)
}

/// The counts of the overrides that apply to this case.
#[derive(Default)]
struct Granted {
    domains: HashMap<BudgetId, u32>,
    own: HashMap<AccountId, u32>,
    orders: HashMap<AccountId, u32>,
}

impl Granted {
    fn new(accounts: &[String], index: &Index<'_>, settings: &Settings) -> Result<Self, Error> {
        let mut counts = Self::default();
        let ids: HashMap<String, AccountId> = accounts.iter().map(|name| name.to_lowercase()).zip(0..).collect();
        for granted in &settings.overrides {
            let account = granted.account.as_ref().and_then(|name| ids.get(&name.to_lowercase())).copied();
            let (table, id) = match settings.override_key(granted)? {
                Some(key) => (&mut counts.domains, index.budget_id(&key)),
                None if granted.limit == Limit::OrdersPerAccount => (&mut counts.orders, account),
                None => (&mut counts.own, account),
            };
            table.extend(id.map(|id| (id, granted.count)));
        }
        Ok(counts)
    }
}
