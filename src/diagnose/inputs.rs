//! What the inputs lack, and what was left out of them.

use foldhash::HashSet;

use super::Scene;
use crate::model::{Code, Finding, LeftOut, Severity};
use crate::report::Job;
use crate::time::{DAY, Seconds};
use crate::words::{count, some_of};

const STALE_LEDGER: Seconds = 2 * DAY;
const OLD_LIST: Seconds = 180 * DAY;

pub(super) fn findings(scene: &Scene<'_>) -> Vec<Finding> {
    let case = scene.case;
    let read = case.plan.findings.iter().chain(&case.history.findings).chain(&case.unapplied).cloned();
    let checks = [empty_plan, no_history, none_charged, left_out, ahead, partial_names, unused_overrides, old_list];
    read.chain(checks.iter().filter_map(|check| check(scene))).chain(stale_ledgers(scene)).collect()
}

fn takes_plan(scene: &Scene<'_>) -> bool {
    !matches!(scene.job, Job::Audit | Job::Forecast | Job::Reissue)
}

fn empty_plan(scene: &Scene<'_>) -> Option<Finding> {
    let (plan, past) = (scene.case.plan, &scene.case.past);
    if scene.job == Job::Audit || !plan.orders.is_empty() {
        None
    } else if takes_plan(scene) {
        let is_explained = plan.left_out != LeftOut::default() || plan.findings.iter().any(Finding::is_read_failure);
        let help = "give a file with one certificate's names on each line, or --cert example.com,www.example.com";
        (!is_explained).then(|| Finding::new(Code::EmptyPlan, "the plan holds no order", help))
    } else {
        let message =
            format!("none of the {} is valid now, so nothing renews", count(past.issuances.len(), "certificate"));
        let help = "point at the current certificates, or pass --now to look at the past";
        (!past.issuances.is_empty()).then(|| Finding::new(Code::EmptyPlan, message, help))
    }
}

fn no_history(scene: &Scene<'_>) -> Option<Finding> {
    let history = scene.case.history;
    if history.issued.is_some() || history.held.is_some() || scene.case.requests.is_empty() {
        return None;
    }
    let message = "no history was given: budgets are taken to be full, and no order renews an earlier certificate";
    let mut finding =
        Finding::new(Code::NoHistory, message, "add --issued PATH (a client's store or a ledger), or --ct DOMAIN");
    if scene.case.plan.baseline.is_some() {
        finding.severity = Severity::Warning;
    }
    Some(finding)
}

fn uncharged(staging: usize, others: usize) -> String {
    let parts = [
        (staging, count(staging, "staging certificate")),
        (others, format!("{} of other issuers", count(others, "certificate"))),
    ];
    parts.into_iter().filter(|(number, _)| *number > 0).map(|(_, part)| part).collect::<Vec<_>>().join(" and ")
}

/// History that holds certificates, but none of this CA.
fn none_charged(scene: &Scene<'_>) -> Option<Finding> {
    let (case, sorted) = (scene.case, &scene.case.past.certificates);
    let issued = case.history.issued.as_deref().unwrap_or_default();
    if scene.job == Job::Audit && issued.is_empty() && case.history.findings.is_empty() {
        return Some(Finding::new(
            Code::EmptyHistory,
            "the history holds no certificate",
            "give a client's store or a ledger",
        ));
    }
    if issued.is_empty() || issued.iter().any(|certificate| case.settings.charges_issuer(&certificate.issuer)) {
        return None;
    }
    let ca = case.settings.policy.name();
    let message = match uncharged(sorted.staging.len(), sorted.others.len()) {
        only if only.is_empty() => format!("the history holds no certificate of {ca}"),
        only => format!("the history holds no certificate of {ca}, only {only}"),
    };
    Some(match scene.job {
        Job::Audit => {
            Finding::new(Code::OtherIssuers, message, "--any-issuer counts them all, to show what a move would cost")
        }
        _ => {
            let help = "give the production store; or pass --any-issuer to count them, or --allow empty-history for a first deployment";
            Finding::new(Code::EmptyHistory, message, help).at([issued[0].source.clone()])
        }
    })
}

fn left_out(scene: &Scene<'_>) -> Option<Finding> {
    let LeftOut { staging, other_issuers } = scene.case.plan.left_out;
    let message = format!("left out of the plan: {}", uncharged(staging, other_issuers));
    (staging + other_issuers > 0)
        .then(|| Finding::new(Code::OtherIssuers, message, "--any-issuer counts them as this CA's"))
}

fn ahead(scene: &Scene<'_>) -> Option<Finding> {
    let (ahead, now) = (&scene.case.past.certificates.ahead, scene.case.settings.now);
    let message = format!("left out: {} not yet valid at {}", count(ahead.len(), "certificate"), now.spelled());
    let finding = Finding::new(
        Code::FutureCertificates,
        message,
        "unless you meant to look at the past, check --now and the clock",
    );
    (!ahead.is_empty()).then(|| finding.at(ahead.iter().map(|certificate| certificate.source.clone())))
}

fn partial_names(scene: &Scene<'_>) -> Option<Finding> {
    let case = scene.case;
    if !takes_plan(scene) || !case.past.issuances.iter().any(|issuance| issuance.certificate.partial) {
        return None;
    }
    let mut seen = HashSet::default();
    let firsts = case.open().filter(|(request, _)| seen.insert(request.set));
    let unproven: Vec<_> = firsts
        .filter(|(request, _)| {
            case.past.predecessor(request.set, request.at, &case.settings.policy).is_some_and(|old| old.partial)
        })
        .map(|(_, order)| order.source.clone())
        .collect();
    let message = format!(
        "{} counted as new though crt.sh shows the same names: it lists only those that matched its query",
        count(unproven.len(), "order")
    );
    let help = "add the certificates themselves (--issued, or --ct through Cert Spotter) to prove the renewals";
    (!unproven.is_empty()).then(|| Finding::new(Code::PartialNames, message, help).at(unproven))
}

fn unused_overrides(scene: &Scene<'_>) -> Option<Finding> {
    let (case, accounts) = (scene.case, &scene.case.gates.accounts);
    let used: HashSet<String> = accounts.iter().map(|account| account.to_lowercase()).collect();
    let granted = case.settings.overrides.iter().filter_map(|granted| granted.account.as_deref());
    let unused: Vec<&str> = granted.filter(|account| !used.contains(&account.to_lowercase())).collect();
    let message = format!("no order uses the override for account {}", some_of(&unused));
    let help = format!("the plan's accounts are: {}", some_of(accounts));
    (takes_plan(scene) && !unused.is_empty() && !accounts.is_empty())
        .then(|| Finding::new(Code::UnusedOverride, message, help))
}

fn old_list(scene: &Scene<'_>) -> Option<Finding> {
    let settings = scene.case.settings;
    let date = settings.suffixes.date().filter(|&date| settings.now - date > OLD_LIST)?;
    let message = format!("the Public Suffix List of {} is {} days old", date.date(), (settings.now - date) / DAY);
    let help = "download https://publicsuffix.org/list/public_suffix_list.dat and pass it with --psl";
    Some(Finding::new(Code::OldSuffixList, message, help))
}

fn stale_ledgers(scene: &Scene<'_>) -> impl Iterator<Item = Finding> {
    let now = scene.case.settings.now;
    let stale = scene
        .case
        .history
        .ledgers
        .iter()
        .filter(move |(_, recorded)| recorded.is_none_or(|time| now - time > STALE_LEDGER));
    stale.map(|(source, recorded)| {
        let when =
            recorded.map_or("never recorded in full".into(), |time| format!("last recorded on {}", time.spelled()));
        let message = format!("the ledger was {when}: later certificates are not counted");
        Finding::new(Code::StaleHistory, message, "run `certbudget record` daily, or add --ct DOMAIN")
            .at([source.clone()])
    })
}
