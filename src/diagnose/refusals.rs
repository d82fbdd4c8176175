//! Orders that the CA would reject or refuse, or that break the reserve.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Scene;
use crate::engine::{Gate, Standing};
use crate::model::{Code, Finding, Order, WayOut};
use crate::policy::{Limit, Reason};
use crate::report::{Blocked, Job};
use crate::time::Time;
use crate::words::{count, excerpt, some_of, span};

pub(super) fn invalid(scene: &Scene<'_>) -> Vec<Finding> {
    let mut by_reason: BTreeMap<Reason, Vec<(&Order, usize)>> = BTreeMap::new();
    for (standing, order) in scene.case.standings.iter().zip(&scene.case.plan.orders) {
        if let Standing::Invalid(rejection) = standing {
            by_reason.entry(rejection.reason).or_default().push((order, rejection.name as usize));
        }
    }
    let finding = |(reason, orders): (Reason, Vec<(&Order, usize)>)| {
        let name =
            |&(order, nth): &(&Order, usize)| format!("`{}`", excerpt(order.names.iter().nth(nth).unwrap_or_default()));
        let ((fault, help), (first, nth)) = (reason.wording(), orders[0]);
        let particulars = match reason {
            Reason::TooManyNames => format!(" ({} names, at most {nth})", first.names.len()),
            Reason::Request => format!(" ({})", first.terms().defect.unwrap_or_default()),
            Reason::UnknownProfile => {
                let profile = excerpt(first.terms().profile.as_deref().unwrap_or_default());
                format!(" (`{profile}` is none of {})", scene.case.settings.policy.profile_names())
            }
            _ => String::new(),
        };
        let mut message =
            format!("{} would be rejected: {} {fault}{particulars}", count(orders.len(), "order"), name(&orders[0]));
        if orders.len() > 1 {
            message += &format!("; likewise {}", some_of(orders[1..].iter().map(name)));
        }
        Finding::new(Code::Invalid, message, help).at(orders.iter().map(|(order, nth)| order.source_of_name(*nth)))
    };
    by_reason.into_iter().map(finding).collect()
}

pub(super) fn blockages(scene: &Scene<'_>, mut ways_out: Vec<Vec<WayOut>>) -> Vec<Finding> {
    ways_out.resize(scene.tally.blocked.len(), Vec::new());
    let gates = scene.tally.blocked.par_iter().zip(ways_out);
    gates.flat_map_iter(|((gate, blocked), ways)| of_gate(scene, *gate, blocked, &ways)).collect()
}

fn of_gate(scene: &Scene<'_>, gate: Gate, blocked: &Blocked, ways: &[WayOut]) -> Vec<Finding> {
    let (case, decision) = (scene.case, |nth: &u32| scene.run.decisions[*nth as usize]);
    let key = case.gates.key(gate, &case.index);
    let finding = |code: Code, message: String, decisions: &[u32]| {
        let mut sources = Vec::with_capacity(decisions.len());
        sources.extend(decisions.iter().filter_map(|nth| scene.source_of(decision(nth).request)).cloned());
        let mut finding = Finding::new(code, message, "").about(case.gates.limit(gate), &key).at(sources);
        finding.help = ways.iter().map(way_out).chain(standing_advice(scene, gate, ways)).collect();
        Finding { ways_out: ways.to_vec(), ..finding }
    };
    let refused = blocked.refused.first().map(decision).and_then(|first| {
        let retry_at = first.answer.err()?.retry_at.unless_never();
        let mut message = format!(
            "{} would be refused: {}",
            count(blocked.refused.len(), "order"),
            shortage(scene, gate, &key, first.at)
        );
        message.extend(retry_at.map(|time| format!("; the first can retry at {}", time.spelled())));
        message.push_str(&provenance(scene, gate));
        Some(Finding { retry_at, ..finding(Code::Refused, message, &blocked.refused) })
    });
    let breached = (!blocked.breached.is_empty()).then(|| {
        let (orders, reserve) = (count(blocked.breached.len(), "order"), case.settings.reserve);
        finding(
            Code::Reserve,
            format!("{orders} would leave {key} with fewer than its reserve of {reserve}"),
            &blocked.breached,
        )
    });
    refused.into_iter().chain(breached).collect()
}

fn shortage(scene: &Scene<'_>, gate: Gate, key: &str, first_at: Time) -> String {
    let (case, gates) = (scene.case, &scene.case.gates);
    let (holder, tokens) = match gate {
        Gate::Domain(_) => (key.to_owned(), "certificates"),
        Gate::Own(_) => (format!("account {} on {key}", gates.account(gate).unwrap_or_default()), "certificates"),
        Gate::Account(_) => (format!("account {key}"), "new orders"),
        Gate::Set(nth) => {
            (format!("the exact set {}", case.index.set(gates.sets[nth as usize]).brief()), "certificates")
        }
        Gate::Bar(_) if gates.limit(gate) == Limit::Paused => return format!("the account is paused for {key}"),
        Gate::Bar(_) => return format!("validation of {key} has failed too often"),
    };
    let (rate, available) = (gates.rate(gate), gates.available(gate, case.settings.now));
    let runs_out =
        if first_at > case.settings.now { format!(", but runs out on {}", first_at.spelled()) } else { String::new() };
    format!(
        "{holder} has {available} of its {} {tokens} left and gets one back every {}{runs_out}",
        rate.capacity,
        span(rate.refill(1))
    )
}

/// A renewal whose predecessor is gone looks new, so say how much of a level rests on such.
pub(super) fn provenance(scene: &Scene<'_>, gate: Gate) -> String {
    match scene.case.gates.level(gate).behind {
        _ if scene.case.gates.is_logged(gate) => " (the level is from the CA's logged error)".into(),
        behind if behind == 0 || matches!(gate, Gate::Set(_)) => String::new(),
        behind => format!(" ({} behind it had no predecessor in the history)", count(behind as usize, "certificate")),
    }
}

fn way_out(way: &WayOut) -> String {
    match way {
        WayOut::Wait { until } => format!("wait: spaced by `certbudget schedule`, all pass by {}", until.spelled()),
        WayOut::Pack { certificates } => {
            format!(
                "pack: `certbudget pack` fits them into {}, whose names share a key",
                count(*certificates, "certificate")
            )
        }
        WayOut::Wildcard { name, covers, misses, enough } => {
            let missed = match misses.len() {
                0 => String::new(),
                missed => format!(" and misses {} ({})", count(missed, "name"), some_of(misses)),
            };
            let rest = if *enough { "" } else { ", which alone is not enough" };
            format!(
                "wildcard: one certificate for {name} (needs DNS-01) covers {}{missed}{rest}",
                count(*covers, "order")
            )
        }
        WayOut::Override { overrides, sustains } => {
            let mut counts = overrides
                .iter()
                .map(|granted| format!("{} = {} for {}", granted.limit, granted.count, granted.holder()));
            let mut text = format!("override: the smallest that passes is {}", counts.next().unwrap_or_default());
            text.extend(sustains.map(|count| format!(" ({count} would sustain this pace)")));
            text.extend((overrides.len() > 1).then(|| format!(", together with {}", some_of(counts))));
            text
        }
    }
}

/// What holds for a kind of gate whatever the numbers.
fn standing_advice(scene: &Scene<'_>, gate: Gate, ways: &[WayOut]) -> Option<String> {
    let advice = match scene.case.gates.limit(gate) {
        Limit::CertificatesPerSet if scene.job == Job::Forecast => {
            "renew less often, or share one certificate between servers"
        }
        Limit::CertificatesPerSet => {
            "keep one certificate and share it, and test against staging: this limit can't be raised"
        }
        Limit::Paused => {
            "waiting doesn't help: fix validation, open the unpause link in the client's log, then drop that log"
        }
        Limit::FailedAuthorizations => "fix the name's DNS or challenge, and test against staging",
        _ if ways.is_empty() => "order fewer new certificates, or later",
        _ => return None,
    };
    Some(advice.to_owned())
}
