//! The CA's decision on one order, as in Boulder's `wfe2/wfe.go` and `ra/ra.go`.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::case::AccountId;
use super::past::{NO_CERTIFICATE, renews};
use super::{Bucket, Case, Gate, Request, SetId};
use crate::time::{Seconds, Time};

/// Open windows that one order looks through. They end in nearly the order in which their
/// certificates were issued, so the oldest is among the first.
const WINDOWS_SEARCHED: usize = 64;

/// The terms on which an order would be issued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Grant {
    New,
    Renewal,
    /// Exempt from all checks through ARI. It still pays its domains if it is no renewal.
    Replacement {
        renewal: bool,
    },
}

impl Grant {
    pub(crate) fn pays_domains(self) -> bool {
        matches!(self, Self::New | Self::Replacement { renewal: false })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Refusal {
    /// The gate with the latest retry time.
    pub(crate) gate: Gate,
    pub(crate) retry_at: Time,
}

/// A certificate that an ARI order may replace. The order of the fields is the order of the search.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Window {
    set: SetId,
    /// History doesn't tell its account, so any may replace it.
    account: Option<AccountId>,
    end: Time,
    start: Time,
    not_before: Time,
    copy: usize,
}

/// The state of the CA. Times must not go backwards from one call to the next.
pub(crate) struct Limiter<'a> {
    case: &'a Case<'a>,
    /// By slot.
    buckets: Vec<Bucket>,
    /// The latest notBefore of each set that has a gate.
    latest: Vec<Time>,
    /// Whether any level rests on a misread history.
    has_doubts: bool,
    /// Domain buckets that have been full again, so that their history no longer matters.
    refilled: HashSet<Gate>,
    ari_sets: HashSet<SetId>,
    windows: BTreeSet<Window>,
    issued: usize,
}

impl<'a> Limiter<'a> {
    /// The CA now, after history.
    pub(crate) fn new(case: &'a Case<'a>) -> Self {
        let mut limiter = Self {
            case,
            buckets: case.gates.levels.iter().map(|level| level.bucket).collect(),
            latest: vec![NO_CERTIFICATE; case.gates.sets.len()],
            has_doubts: case.gates.levels.iter().any(|level| level.overdrawn > 0),
            refilled: HashSet::default(),
            ari_sets: case.requests.iter().filter(|request| request.ari).map(|request| request.set).collect(),
            windows: BTreeSet::new(),
            issued: 0,
        };
        // A certificate that may have more names than we see earns no exemption.
        for issuance in case.gates.sets.iter().flat_map(|&set| case.past.of_set(set)) {
            let certificate = issuance.certificate;
            if case.repeats_history || !certificate.partial {
                limiter.remember(issuance.set, None, certificate.not_before, certificate.lifetime());
            }
        }
        limiter
    }

    /// Makes later orders of a set renewals of a certificate.
    fn remember(&mut self, set: SetId, account: Option<AccountId>, not_before: Time, lifetime: Seconds) {
        let Some(place) = self.case.gates.place_of_set(set) else { return };
        self.latest[place] = self.latest[place].max(not_before);
        if self.ari_sets.contains(&set) {
            let window = self.case.settings.policy.renewal_window(not_before, lifetime);
            self.issued += 1;
            self.windows.insert(Window {
                set,
                account,
                end: window.end,
                start: window.start,
                not_before,
                copy: self.issued,
            });
        }
    }

    pub(crate) fn grant(&self, request: &Request, time: Time) -> Grant {
        let Some(place) = self.case.gates.place_of_set(request.set) else { return Grant::New };
        let renewal = renews(self.latest[place], time, &self.case.settings.policy);
        match self.replaced(request, time) {
            Some(_) => Grant::Replacement { renewal },
            None if renewal => Grant::Renewal,
            None => Grant::New,
        }
    }

    fn replaced(&self, request: &Request, time: Time) -> Option<Window> {
        let open = |account: Option<AccountId>| {
            let first =
                Window { set: request.set, account, end: time + 1, start: Time::DAWN, not_before: Time::DAWN, copy: 0 };
            let unended = self.windows.range(first..Window { end: Time::NEVER, ..first });
            unended.take(WINDOWS_SEARCHED).filter(move |window| window.start <= time)
        };
        request
            .ari
            .then(|| open(None).chain(open(Some(request.account))).min_by_key(|window| window.not_before))?
            .copied()
    }

    /// Calls `visit` with each gate that must have a token.
    pub(crate) fn checked(case: &Case<'_>, request: &Request, grant: Grant, mut visit: impl FnMut(Gate)) {
        if grant == Grant::New {
            for &budget in case.index.budgets(request.set) {
                visit(case.gates.domain_gate(request.account, budget));
            }
            visit(Gate::Account(request.account));
        }
        if let (Grant::New | Grant::Renewal, Some(gate)) = (grant, case.gates.set_gate(request.set)) {
            visit(gate);
        }
        case.gates.bar(request.set).into_iter().for_each(visit);
    }

    /// Calls `visit` with each gate that an issued order takes a token from, if there is one.
    pub(crate) fn charged(case: &Case<'_>, request: &Request, grant: Grant, mut visit: impl FnMut(Gate)) {
        for &budget in case.index.budgets(request.set).iter().take_while(|_| grant.pays_domains()) {
            visit(Gate::Domain(budget));
            if let own @ Gate::Own(_) = case.gates.domain_gate(request.account, budget) {
                visit(own);
            }
        }
        if grant == Grant::New {
            visit(Gate::Account(request.account));
        }
        case.gates.set_gate(request.set).into_iter().for_each(visit);
    }

    /// When a gate lets an order through, if not at `time`. A domain must keep `reserve` tokens.
    pub(crate) fn wait(&self, gate: Gate, time: Time, reserve: u32) -> Option<Time> {
        wait(self.case, gate, self.bucket(gate), time, reserve)
    }

    pub(crate) fn ask(&self, request: &Request, time: Time, reserve: u32) -> Result<Grant, Refusal> {
        let (grant, mut longest) = (self.grant(request, time), None::<Refusal>);
        Self::checked(self.case, request, grant, |gate| {
            if let Some(retry_at) = self.wait(gate, time, reserve)
                && longest.is_none_or(|refusal| refusal.retry_at < retry_at)
            {
                longest = Some(Refusal { gate, retry_at });
            }
        });
        longest.map_or(Ok(grant), Err)
    }

    pub(crate) fn issue(&mut self, request: &Request, time: Time, grant: Grant) {
        let case = self.case;
        Self::charged(case, request, grant, |gate| {
            if self.has_doubts && self.bucket(gate).is_full(time) && self.is_misread(gate) {
                self.refilled.insert(gate);
            }
            self.buckets[case.gates.slot(gate)].spend(case.gates.rate(gate), time);
        });
        self.record(request, time);
    }

    /// Notes the certificate that an order gets, and the one that it replaces.
    pub(super) fn record(&mut self, request: &Request, time: Time) {
        if self.case.gates.place_of_set(request.set).is_none() {
            return;
        }
        if let Some(window) = self.replaced(request, time) {
            self.windows.remove(&window);
        }
        let policy = &self.case.settings.policy;
        let lifetime = policy.profiles[usize::from(request.profile)].lifetime_at(time);
        self.remember(request.set, Some(request.account), time - policy.backdate, lifetime);
    }

    /// Asks and, if the CA agrees, issues.
    pub(crate) fn order(&mut self, request: &Request, time: Time, reserve: u32) -> Result<Grant, Refusal> {
        self.ask(request, time, reserve).inspect(|&grant| self.issue(request, time, grant))
    }

    pub(crate) fn bucket(&self, gate: Gate) -> Bucket {
        self.buckets.get(self.case.gates.slot(gate)).copied().unwrap_or(Bucket::FULL)
    }

    /// Whether its level rests on a history that the CA can't have issued.
    pub(crate) fn is_misread(&self, gate: Gate) -> bool {
        self.has_doubts && self.case.gates.level(gate).overdrawn > 0 && !self.refilled.contains(&gate)
    }
}

pub(super) fn wait(case: &Case<'_>, gate: Gate, bucket: Bucket, time: Time, reserve: u32) -> Option<Time> {
    match gate {
        Gate::Bar(nth) => Some(case.gates.barred_until(nth)).filter(|&until| until > time),
        Gate::Domain(_) | Gate::Own(_) => bucket.wait_for(reserve.saturating_add(1), case.gates.rate(gate), time),
        Gate::Account(_) | Gate::Set(_) => bucket.wait_for(1, case.gates.rate(gate), time),
    }
}
