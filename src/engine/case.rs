//! A plan and its history, made ready for the limiter.

use std::num::NonZeroU32;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashMapExt, HashSet};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::evidence::Evidence;
use super::past::Sorted;
use super::{Gates, Index, Past, SetId};
use crate::bulk::BATCH;
use crate::error::Error;
use crate::model::{Finding, History, Order, Plan};
use crate::name::NameSet;
use crate::policy::{Reason, Rejection, Settings, rejection};
use crate::time::Time;

pub(crate) type AccountId = u32;

/// A valid order in numbers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Request {
    pub(crate) at: Time,
    pub(crate) set: SetId,
    pub(crate) account: AccountId,
    pub(crate) profile: u16,
    pub(crate) ari: bool,
    /// Its place in the plan, counted from 1.
    number: Option<NonZeroU32>,
}

impl Request {
    /// Its place in the plan. A baseline order that is still to come has none: it spends, but isn't judged.
    pub(crate) fn order(&self) -> Option<u32> {
        self.number.map(|number| number.get() - 1)
    }

    pub(crate) fn for_set(self, set: SetId) -> Self {
        Self { set, ..self }
    }

    pub(crate) fn without_ari(self) -> Self {
        Self { ari: false, ..self }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Standing {
    Open(SetId),
    /// Deployed already.
    Held(SetId),
    /// Invalid, but so is its copy in the baseline.
    HeldInvalid,
    Invalid(Rejection),
}

pub(crate) struct Case<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) plan: &'a Plan,
    pub(crate) history: &'a History,
    pub(crate) index: Index<'a>,
    pub(crate) past: Past<'a>,
    pub(crate) gates: Gates,
    /// One for each order of the plan.
    pub(crate) standings: Vec<Standing>,
    /// In the order in which they are placed.
    pub(crate) requests: Vec<Request>,
    /// Logged errors that could not be applied.
    pub(crate) unapplied: Vec<Finding>,
    /// Whether the orders repeat certificates of the history, so that names which crt.sh hides are the same too.
    pub(crate) repeats_history: bool,
}

impl<'a> Case<'a> {
    pub(crate) fn new(plan: &'a Plan, history: &'a History, settings: &'a Settings) -> Result<Self, Error> {
        settings.validate()?;
        let baseline = plan.baseline.as_deref().unwrap_or_default();
        let accepted: Vec<Accepted> =
            baseline.par_iter().chain(&plan.orders).with_min_len(BATCH).map(|order| accept(order, settings)).collect();
        let sorted = Sorted::new(history, settings);

        let certificates = sorted.charged.iter().chain(&sorted.staging).chain(&sorted.others);
        let mut sets: Vec<_> = certificates.map(|certificate| &certificate.names).collect();
        let first_order = sets.len();
        sets.reserve_exact(accepted.len());
        let orders = baseline.iter().chain(&plan.orders).zip(&accepted);
        sets.extend(orders.filter(|(_, accepted)| accepted.is_ok()).map(|(order, _)| &order.names));
        let (index, ids) = Index::new(sets, settings);
        let charged = sorted.charged.len();
        let past = Past::new(sorted, &ids[..charged], &index, settings);

        let (mut accounts, mut ids) = (Accounts::default(), ids[first_order..].iter().copied());
        let mut request = |order: &'a Order, accepted: &Accepted| {
            let (profile, set) = ((*accepted)?, ids.next().unwrap_or_default());
            let (at, account) = (order.when.resolve(settings.now), accounts.id(order.account()));
            Ok(Request { at, set, account, profile, ari: order.terms().ari, number: None })
        };
        let (of_baseline, of_plan) = accepted.split_at(baseline.len());
        let deployed: Vec<Numbered> =
            baseline.iter().zip(of_baseline).map(|(order, accepted)| request(order, accepted)).collect();
        let mut done = Done::new(baseline, &deployed, history, &index, settings);
        let has_history = history.issued.is_some() || history.held.is_some();
        let mut requests = if has_history { still_to_come(deployed, &past, settings.now) } else { Vec::new() };
        requests.reserve_exact(plan.orders.len());
        let mut standings = Vec::with_capacity(plan.orders.len());
        for ((order, accepted), number) in plan.orders.iter().zip(of_plan).zip(1..) {
            let request = request(order, accepted);
            standings.push(done.standing(order, &request));
            if let (Ok(request), Some(Standing::Open(_))) = (request, standings.last()) {
                requests.push(Request { number: NonZeroU32::new(number), ..request });
            }
        }
        if !requests.is_sorted_by_key(|request| request.at) {
            requests.par_sort_by_key(|request| request.at);
        }
        if requests.last().is_some_and(|last| last.at > Time::LAST) {
            return Err(past_the_calendar());
        }

        let evidence = Evidence::new(&history.errors, &index, &past, settings);
        let gates = Gates::new(accounts.names(), &requests, &index, &past, &evidence, settings)?;
        let unapplied = evidence.unapplied;
        Ok(Self { settings, plan, history, index, past, gates, standings, requests, unapplied, repeats_history: false })
    }

    pub(crate) fn order(&self, nth: u32) -> &'a Order {
        &self.plan.orders[nth as usize]
    }

    /// The requests that are judged, with their orders.
    pub(crate) fn open(&self) -> impl Iterator<Item = (&Request, &'a Order)> + Clone {
        self.requests.iter().filter_map(|request| Some((request, self.order(request.order()?))))
    }
}

pub(super) fn past_the_calendar() -> Error {
    Error::TooLarge("the orders would run past the year 9999: plan fewer of them, or sooner".into())
}

/// The profile of a valid order.
type Accepted = Result<u16, Rejection>;

fn accept(order: &Order, settings: &Settings) -> Accepted {
    let (policy, terms) = (&settings.policy, order.terms());
    let name = terms.profile.as_ref().or(settings.profile.as_ref()).unwrap_or(&policy.default_profile);
    let profile = policy.profile(name).ok_or(Rejection { reason: Reason::UnknownProfile, name: 0 })?;
    match rejection(&order.names, &policy.profiles[profile], policy, &settings.suffixes) {
        Some(rejection) => Err(rejection),
        None if terms.defect.is_some() => Err(Rejection { reason: Reason::Request, name: 0 }),
        None => Ok(profile as u16),
    }
}

/// Accounts are labels that people type, so their case doesn't tell them apart.
#[derive(Default)]
struct Accounts<'a> {
    by_folded_name: IndexMap<String, &'a str, RandomState>,
    last: Option<(&'a str, AccountId)>,
}

impl<'a> Accounts<'a> {
    fn id(&mut self, name: &'a str) -> AccountId {
        if let Some((_, id)) = self.last.filter(|(last, _)| *last == name) {
            return id;
        }
        let entry = self.by_folded_name.entry(name.to_lowercase());
        let id = entry.index() as AccountId;
        entry.or_insert(name);
        self.last = Some((name, id));
        id
    }

    fn names(&self) -> Vec<String> {
        self.by_folded_name.values().map(|name| (*name).to_owned()).collect()
    }
}

type Numbered = Result<Request, Rejection>;

/// What is deployed already.
struct Done<'a> {
    /// Copies in the baseline that no order has matched yet. An order that a change makes invalid
    /// is judged, so validity is part of the match.
    copies: HashMap<(&'a NameSet, bool), usize>,
    held: HashSet<SetId>,
}

impl<'a> Done<'a> {
    fn new(
        baseline: &'a [Order],
        deployed: &[Numbered],
        history: &History,
        index: &Index<'_>,
        settings: &Settings,
    ) -> Self {
        let mut copies: HashMap<_, usize> = HashMap::with_capacity(baseline.len());
        for (order, request) in baseline.iter().zip(deployed) {
            *copies.entry((&order.names, request.is_ok())).or_default() += 1;
        }
        let valid = history.held.iter().flatten().filter(|certificate| certificate.is_valid_at(settings.now));
        let usable = valid.filter(|certificate| !certificate.partial && settings.charges_issuer(&certificate.issuer));
        Self { copies, held: usable.filter_map(|certificate| index.set_id(&certificate.names)).collect() }
    }

    fn standing(&mut self, order: &'a Order, request: &Numbered) -> Standing {
        let unmatched = self.copies.get_mut(&(&order.names, request.is_ok())).filter(|copies| **copies > 0);
        let is_deployed = unmatched.map(|copies| *copies -= 1).is_some();
        match *request {
            Ok(request) if is_deployed || self.held.contains(&request.set) => Standing::Held(request.set),
            Ok(request) => Standing::Open(request.set),
            Err(_) if is_deployed => Standing::HeldInvalid,
            Err(rejection) => Standing::Invalid(rejection),
        }
    }
}

/// The baseline's orders beyond the valid certificates that history has for their set.
fn still_to_come(deployed: Vec<Numbered>, past: &Past<'_>, now: Time) -> Vec<Request> {
    let mut issued: HashMap<SetId, usize> = HashMap::default();
    let is_missing = |request: &Request| {
        let valid = || past.of_set(request.set).filter(|issuance| issuance.certificate.is_valid_at(now)).count();
        let copies = issued.entry(request.set).or_insert_with(valid);
        std::mem::replace(copies, copies.saturating_sub(1)) == 0
    };
    deployed.into_iter().flatten().filter(is_missing).collect()
}
