//! Everything that can refuse an order, numbered densely, with its key and its size.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use super::case::AccountId;
use super::evidence::{Bar, Evidence, Reading};
use super::levels::Level;
use super::{BudgetId, Index, Past, Rate, Request, SetId};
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
    /// An exact set's bucket, by its place among the sets that have one.
    Set(u32),
    /// A pause or a failing validation. It has no bucket.
    Bar(u32),
}

const NO_GATE: u32 = u32::MAX;

#[derive(Default)]
pub(crate) struct Gates {
    pub(crate) accounts: Vec<String>,
    budget_count: usize,
    /// By account: whether it has an override of the domain limit.
    has_own: Vec<bool>,
    own: IndexSet<(AccountId, BudgetId), RandomState>,
    /// The sets that have a gate. Most are ordered once and never before, and need none.
    pub(crate) sets: Vec<SetId>,
    /// By set: its place in `sets`.
    set_gates: Vec<u32>,
    /// The few distinct rates, that of sets first, and by slot the place of each other gate's.
    rates: IndexSet<Rate, RandomState>,
    rate_of: Vec<u32>,
    /// By slot.
    pub(super) levels: Vec<Level>,
    pub(super) readings: HashMap<Gate, Reading>,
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
        let mut own = IndexSet::default();
        for request in requests.iter().filter(|request| has_own[request.account as usize]) {
            own.extend(index.budgets(request.set).iter().map(|&budget| (request.account, budget)));
        }
        let (budget_count, bars, barred) = (index.budget_count(), evidence.bars.clone(), evidence.barred.clone());
        let mut gates = Self { accounts, budget_count, has_own, own, bars, barred, ..Self::default() };
        gates.choose_sets(requests, index, past, evidence, settings);
        gates.choose_rates(&granted, evidence, settings);
        gates.levels = gates.replay_all(past, settings);
        Ok(gates)
    }

    fn choose_sets(
        &mut self,
        requests: &[Request],
        index: &Index<'_>,
        past: &Past<'_>,
        evidence: &Evidence,
        settings: &Settings,
    ) {
        let mut ordered = vec![0u32; index.set_count()];
        requests.iter().for_each(|request| ordered[request.set as usize] += 1);
        let capacity = settings.policy.limits.certificates_per_set.count as usize;
        for (set, entry) in (0..).zip(&mut ordered) {
            let issued = past.of_set(set).len();
            let matters =
                *entry > 0 && *entry as usize + issued > 1 || issued >= capacity || evidence.sets.contains_key(&set);
            *entry = if matters { self.sets.len() as u32 } else { NO_GATE };
            self.sets.extend(matters.then_some(set));
        }
        self.set_gates = ordered;
        for (&set, &reading) in &evidence.sets {
            self.readings.extend(self.set_gate(set).map(|gate| (gate, reading)));
        }
    }

    /// An override sets a bucket's size, or else a logged error does.
    fn choose_rates(&mut self, granted: &Granted, evidence: &Evidence, settings: &Settings) {
        let limits = &settings.policy.limits;
        self.rates.insert(Rate::new(limits.certificates_per_set));
        let usual_for_domains = self.rates.insert_full(Rate::new(limits.certificates_per_domain)).0 as u32;
        self.rate_of = vec![usual_for_domains; self.first_set()];
        for slot in 0..self.first_set() {
            let gate = self.gate(slot);
            let (reading, granted) = match gate {
                Gate::Domain(budget) => (evidence.domains.get(&budget), granted.domains.get(&budget)),
                Gate::Own(nth) => {
                    let (account, budget) = self.own[nth as usize];
                    (evidence.domains.get(&budget), granted.own.get(&account))
                }
                Gate::Account(account) => (evidence.accounts.as_ref(), granted.orders.get(&account)),
                Gate::Set(_) | Gate::Bar(_) => continue,
            };
            // The size in an error may be that of an account's own bucket, which says nothing of the shared one.
            let is_an_accounts = |logged: u32| {
                matches!(gate, Gate::Domain(_)) && settings.account_overrides().any(|count| count == logged)
            };
            let logged = reading.and_then(|reading| reading.capacity).filter(|&logged| !is_an_accounts(logged));
            let count = granted.copied().or(logged);
            if count.is_some() || self.budget(gate).is_none() {
                let usual = self.quota(gate, settings);
                let rate = Rate::new(Quota { count: count.unwrap_or(usual.count), ..usual });
                self.rate_of[slot] = self.rates.insert_full(rate).0 as u32;
            }
            self.readings.extend(reading.map(|&reading| (gate, reading)));
        }
    }

    fn first_set(&self) -> usize {
        self.budget_count + self.own.len() + self.accounts.len()
    }

    /// The slots below this one have a bucket.
    pub(crate) fn bucket_count(&self) -> usize {
        self.first_set() + self.sets.len()
    }

    pub(crate) fn slot_count(&self) -> usize {
        self.bucket_count() + self.bars.len()
    }

    /// A dense number for tables by gate.
    #[inline]
    pub(crate) fn slot(&self, gate: Gate) -> usize {
        match gate {
            Gate::Domain(budget) => budget as usize,
            Gate::Own(nth) => self.budget_count + nth as usize,
            Gate::Account(account) => self.budget_count + self.own.len() + account as usize,
            Gate::Set(nth) => self.first_set() + nth as usize,
            Gate::Bar(nth) => self.bucket_count() + nth as usize,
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

    /// The gates of domains and accounts, whose sizes the CA can raise.
    pub(crate) fn overridable(&self) -> impl Iterator<Item = Gate> {
        (0..self.first_set()).map(|slot| self.gate(slot))
    }

    #[inline]
    pub(crate) fn rate(&self, gate: Gate) -> Rate {
        self.rates[self.rate_of.get(self.slot(gate)).map_or(0, |&place| place as usize)]
    }

    /// The published quota of a gate's limit.
    pub(crate) fn quota(&self, gate: Gate, settings: &Settings) -> Quota {
        settings.policy.quota(self.limit(gate)).unwrap_or(settings.policy.limits.certificates_per_set)
    }

    /// The domain bucket that an account is checked against.
    #[inline]
    pub(crate) fn domain_gate(&self, account: AccountId, budget: BudgetId) -> Gate {
        let own = self.has_own[account as usize].then(|| self.own.get_index_of(&(account, budget))).flatten();
        own.map_or(Gate::Domain(budget), |nth| Gate::Own(nth as u32))
    }

    /// A set's place among those that have a gate.
    #[inline]
    pub(super) fn place_of_set(&self, set: SetId) -> Option<usize> {
        Some(self.set_gates[set as usize]).filter(|&nth| nth != NO_GATE).map(|nth| nth as usize)
    }

    #[inline]
    pub(crate) fn set_gate(&self, set: SetId) -> Option<Gate> {
        self.place_of_set(set).map(|nth| Gate::Set(nth as u32))
    }

    #[inline]
    pub(crate) fn bar(&self, set: SetId) -> Option<Gate> {
        self.barred.get(&set).map(|&nth| Gate::Bar(nth))
    }

    pub(super) fn barred_until(&self, nth: u32) -> Time {
        self.bars[nth as usize].until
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
            Gate::Set(nth) => index.set(self.sets[nth as usize]).to_string(),
            Gate::Bar(nth) => self.bars[nth as usize].name.clone(),
        }
    }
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
