//! One exact set, ordered or issued more often than its renewals explain.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::Scene;
use crate::bulk::BATCH;
use crate::engine::SetId;
use crate::model::{Code, Finding, KeyType, Source};
use crate::policy::Limit;
use crate::report::Job;
use crate::time::{Time, WEEK};
use crate::words::span;

/// An order or a certificate.
struct Copy<'a> {
    at: Time,
    /// From when a later copy is its renewal.
    due: Time,
    key_type: Option<KeyType>,
    source: &'a Source,
}

pub(super) fn findings(scene: &Scene<'_>) -> Vec<Finding> {
    let sets = (0..scene.case.index.set_count() as SetId).into_par_iter().with_min_len(BATCH);
    let sets = sets.filter(|&set| scene.requests.of(set).len() > 1 || scene.case.past.of_set(set).len() > 1);
    sets.flat_map_iter(|set| planned(scene, set).into_iter().chain(issued(scene, set))).collect()
}

fn planned(scene: &Scene<'_>, set: SetId) -> Option<Finding> {
    let (case, policy) = (scene.case, &scene.case.settings.policy);
    let requests = Some(scene.requests.of(set)).filter(|requests| requests.len() > 1)?;
    let copies = requests.iter().map(|&nth| &case.requests[nth as usize]).filter_map(|request| {
        let (order, lifetime) =
            (case.order(request.order()?), policy.profiles[usize::from(request.profile)].lifetime_at(request.at));
        let due = policy.renewal_window(request.at - policy.backdate, lifetime).start;
        Some(Copy { at: request.at, due, key_type: order.terms().key_type, source: &order.source })
    });
    let sources = surplus(copies, Time::DAWN)?;
    Some(finding(scene, set, format!("is planned {} times", requests.len()), sources))
}

fn issued(scene: &Scene<'_>, set: SetId) -> Option<Finding> {
    let (case, week_ago) = (scene.case, scene.case.settings.now - WEEK);
    let recent = case.past.of_set(set).rev().take_while(|issuance| issuance.at > week_ago).count();
    if recent < 2 || scene.job != Job::Audit && scene.planned(set).is_none() {
        return None;
    }
    let copies = case.past.of_set(set).map(|issuance| {
        let certificate = issuance.certificate;
        let due = case.settings.policy.renewal_window(certificate.not_before, certificate.lifetime()).start;
        Copy { at: issuance.at, due, key_type: certificate.key_type, source: &certificate.source }
    });
    let sources = scene.planned(set).cloned().into_iter().chain(surplus(copies, week_ago)?).collect();
    Some(finding(scene, set, format!("was issued {recent} times in the last 7 days"), sources))
}

/// The copies after `since`, unless renewals that were due and one pair of key types explain them all.
fn surplus<'a>(copies: impl Iterator<Item = Copy<'a>> + Clone, since: Time) -> Option<Vec<Source>> {
    let mut live: VecDeque<Copy<'a>> = VecDeque::new();
    let mut is_explained = true;
    for copy in copies.clone() {
        let renews = live.front().is_some_and(|oldest| oldest.due <= copy.at);
        if renews {
            live.pop_front();
        }
        let mut others = live.iter().rev().take_while(|other| other.at > since);
        is_explained &= match (others.next(), others.next()) {
            _ if renews => true,
            (None, _) => true,
            (Some(other), None) => other.key_type.zip(copy.key_type).is_none_or(|(one, another)| one != another),
            (Some(_), Some(_)) => false,
        };
        live.push_back(copy);
    }
    (!is_explained).then(|| copies.filter(|copy| copy.at > since).map(|copy| copy.source.clone()).collect())
}

fn finding(scene: &Scene<'_>, set: SetId, what: String, sources: Vec<Source>) -> Finding {
    let (names, quota) = (scene.case.index.set(set), scene.case.settings.policy.limits.certificates_per_set);
    let help = format!(
        "a set gets {} certificates per {}: order it once, keep it and share it",
        quota.count,
        span(quota.period)
    );
    let finding = Finding::new(Code::DuplicateSet, format!("the exact set {} {what}", names.brief()), help);
    finding.about(Limit::CertificatesPerSet, names.to_string()).at(sources)
}
