//! History in order of issue, with each certificate told new or a renewal.

use rayon::prelude::*;

use super::{BudgetId, Index, SetId};
use crate::bulk::{BATCH, Groups};
use crate::model::{Certificate, History};
use crate::policy::{Environment, Policy, Settings};
use crate::time::Time;

#[derive(Clone, Copy)]
pub(crate) struct Issuance<'a> {
    pub(crate) certificate: &'a Certificate,
    pub(crate) set: SetId,
    pub(crate) at: Time,
    pub(crate) renewal: bool,
}

/// Distinct certificates in order of issue, by whether the limits see them.
#[derive(Default)]
pub(crate) struct Sorted<'a> {
    pub(crate) charged: Vec<&'a Certificate>,
    pub(crate) staging: Vec<&'a Certificate>,
    pub(crate) others: Vec<&'a Certificate>,
    /// Not yet valid, so that `now` can look at the past.
    pub(crate) ahead: Vec<&'a Certificate>,
}

impl<'a> Sorted<'a> {
    pub(super) fn new(history: &'a History, settings: &Settings) -> Self {
        let mut sorted = Self::default();
        let mut last_issuer = None;
        for certificate in history.certificates() {
            let environment = match last_issuer {
                Some((issuer, environment)) if issuer == &certificate.issuer => environment,
                _ => settings.policy.environment_of_issuer(&certificate.issuer),
            };
            last_issuer = Some((&certificate.issuer, environment));
            match environment {
                _ if certificate.not_before > settings.now => sorted.ahead.push(certificate),
                _ if settings.charges(environment) => sorted.charged.push(certificate),
                Some(Environment::Staging) => sorted.staging.push(certificate),
                _ => sorted.others.push(certificate),
            }
        }
        for certificates in [&mut sorted.charged, &mut sorted.staging, &mut sorted.others, &mut sorted.ahead] {
            sort_by_issue(certificates);
        }
        sorted
    }
}

/// Ties go by content, so that the order of the inputs never shows.
fn sort_by_issue<'a>(certificates: &mut [&'a Certificate]) {
    let mut timed: Vec<(Time, &Certificate)> =
        certificates.iter().map(|&certificate| (certificate.not_before, certificate)).collect();
    let content = |certificate: &'a Certificate| (&certificate.serial, &certificate.issuer);
    timed.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| content(a.1).cmp(&content(b.1))));
    certificates.iter_mut().zip(timed).for_each(|(place, (_, certificate))| *place = certificate);
}

pub(crate) struct Past<'a> {
    pub(crate) certificates: Sorted<'a>,
    /// One for each charged certificate, in order of issue.
    pub(crate) issuances: Vec<Issuance<'a>>,
    by_set: Groups<u32>,
    by_budget: Groups<u32>,
}

/// Whether a certificate of the same set with this notBefore makes an order at `time` a renewal.
pub(super) fn renews(not_before: Time, time: Time, policy: &Policy) -> bool {
    not_before > time - policy.renewal_period
}

pub(super) const NO_CERTIFICATE: Time = Time::DAWN;

impl<'a> Past<'a> {
    pub(super) fn new(certificates: Sorted<'a>, sets: &[SetId], index: &Index<'_>, settings: &Settings) -> Self {
        let pairs = certificates.charged.par_iter().zip(sets).with_min_len(BATCH);
        let mut issuances: Vec<Issuance<'a>> = pairs
            .map(|(&certificate, &set)| Issuance { certificate, set, at: certificate.not_before, renewal: false })
            .collect();
        let mut latest = vec![NO_CERTIFICATE; sets.iter().max().map_or(0, |&last| last as usize + 1)];
        for issuance in &mut issuances {
            let predecessor = std::mem::replace(&mut latest[issuance.set as usize], issuance.at);
            issuance.at = (issuance.at + settings.policy.backdate).min(settings.now);
            issuance.renewal = renews(predecessor, issuance.at, &settings.policy)
                || settings.renewals_before.is_some_and(|end| issuance.at < end);
        }
        let numbered = || issuances.iter().map(|issuance| issuance.set).zip(0..);
        let spread = numbered().flat_map(|(set, nth)| index.budgets(set).iter().map(move |&budget| (budget, nth)));
        let (by_set, by_budget) =
            rayon::join(|| Groups::sort(index.set_count(), numbered()), || Groups::sort(index.budget_count(), spread));
        Self { certificates, issuances, by_set, by_budget }
    }

    pub(crate) fn of_set(
        &self,
        set: SetId,
    ) -> impl DoubleEndedIterator<Item = &Issuance<'a>> + ExactSizeIterator + Clone {
        self.by_set.of(set).iter().map(|&nth| &self.issuances[nth as usize])
    }

    pub(crate) fn of_budget(&self, budget: BudgetId) -> impl DoubleEndedIterator<Item = &Issuance<'a>> + Clone {
        self.by_budget.of(budget).iter().map(|&nth| &self.issuances[nth as usize])
    }

    /// The newest certificate that an order at `time` would renew, a fully known one if there is any.
    pub(crate) fn predecessor(&self, set: SetId, time: Time, policy: &Policy) -> Option<&'a Certificate> {
        let certificates = self.of_set(set).rev().map(|issuance| issuance.certificate);
        let mut recent = certificates.take_while(|certificate| renews(certificate.not_before, time, policy));
        recent.clone().find(|certificate| !certificate.partial).or_else(|| recent.next())
    }

    /// The newest valid certificate that is known to have exactly this set.
    pub(crate) fn valid(&self, set: SetId, now: Time) -> Option<&'a Certificate> {
        let mut certificates = self.of_set(set).rev().map(|issuance| issuance.certificate);
        certificates.find(|certificate| !certificate.partial && certificate.is_valid_at(now))
    }
}
