//! The sentences and cells that the formats for people share.

use crate::model::{Code, Verdict};
use crate::policy::Limit;
use crate::report::{Budget, Job, Outcome, Placement, Report, Status};
use crate::words::{count, excerpt, some_of, span};

/// The answer, in one sentence.
pub(super) fn headline(report: &Report) -> String {
    let mut codes: Vec<Code> = report
        .findings
        .iter()
        .filter(|finding| finding.verdict == report.verdict)
        .map(|finding| finding.code)
        .collect();
    codes.dedup();
    match (report.verdict, report.job) {
        (Verdict::Unknown, _) => format!("the inputs allow no answer ({})", some_of(codes)),
        (Verdict::Blocked, Job::Audit) => format!(
            "{} ({})",
            count(report.findings.iter().filter(|finding| finding.verdict == Verdict::Blocked).count(), "error"),
            some_of(codes)
        ),
        (Verdict::Fits, Job::Audit) => format!("{}, none exhausted", count(report.budget_count, "budget")),
        (_, Job::Due) => format!("{} due now", count(report.passing().len(), "certificate")),
        (Verdict::Blocked, _) if !codes.iter().all(|code| matches!(code, Code::Refused | Code::Invalid)) => {
            format!("{} ({})", outcomes(report), some_of(codes))
        }
        _ => outcomes(report),
    }
}

/// How many orders have each outcome, the worst first.
pub(super) fn outcome_counts(report: &Report) -> [(&'static str, usize); 5] {
    let mut counts = [("refused", 0), ("invalid", 0), ("new", 0), ("renewal", 0), ("held", 0)];
    for (_, placement) in report.orders() {
        counts[match placement.outcome {
            Outcome::Refused { .. } => 0,
            Outcome::Invalid { .. } => 1,
            Outcome::New => 2,
            Outcome::Renewal => 3,
            Outcome::Held => 4,
        }]
        .1 += 1;
    }
    counts
}

fn outcomes(report: &Report) -> String {
    let counts = outcome_counts(report).into_iter().filter(|(_, number)| *number > 0);
    let parts: Vec<String> = counts
        .map(|(name, number)| if name == "renewal" { count(number, name) } else { format!("{number} {name}") })
        .collect();
    if parts.is_empty() {
        "no order for this CA".into()
    } else {
        format!("{}: {}", count(report.orders().len(), "order"), parts.join(", "))
    }
}

/// What the job worked out beyond the verdict.
pub(super) fn results(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(schedule) = report.schedule.as_ref().filter(|_| report.orders().len() > 0) {
        let wait = schedule.finish_at - report.now;
        lines.push(match wait {
            0 => format!("{} can be placed now; none has to wait.", count(schedule.at_once, "order")),
            _ => format!(
                "{} can be placed now, and the last on {}, after {}.",
                count(schedule.at_once, "order"),
                schedule.finish_at.spelled(),
                span(wait)
            ),
        });
        if let Some((limit, key)) = schedule.limit.zip(schedule.key.as_deref()) {
            lines.push(format!(
                "The limit that binds is {}. No schedule finishes before {}.",
                bucket(limit, key),
                schedule.lower_bound.spelled()
            ));
        }
    }
    if let Some(forecast) = &report.forecast {
        let refusal = forecast
            .first_refusal_at
            .map_or("none is refused".into(), |time| format!("the first refusal is on {}", time.spelled()));
        lines.push(format!(
            "Renewing {} until {}, {refusal}.",
            count(forecast.certificates, "current certificate"),
            forecast.until.date()
        ));
    }
    if let Some(packing) = &report.packing {
        let (before, after) = (count(packing.before, "order"), count(packing.after, "certificate"));
        lines.push(format!("Packed {before} into {after}, which saves {}.", packing.before - packing.after));
        if packing.merged > 0 {
            lines.push(format!(
                "Cost: in {}, several sets have a shared key, and one name that fails validation fails them all.",
                count(packing.merged, "certificate")
            ));
        }
        if packing.brought_forward > 0 {
            lines.push(format!(
                "Cost: {} must be validated sooner than some of their names were planned.",
                count(packing.brought_forward, "certificate")
            ));
        }
        if !packing.wildcards.is_empty() {
            lines.push(format!("Cost: DNS-01 validation for {}.", some_of(&packing.wildcards)));
        }
    }
    lines
}

/// "certificates-per-domain of example.com"
pub(super) fn bucket(limit: Limit, key: &str) -> String {
    format!("{limit} of {}{}", if limit == Limit::OrdersPerAccount { "account " } else { "" }, excerpt(key))
}

/// What the answer rests on.
pub(super) fn basis(report: &Report) -> [String; 2] {
    let (history, rules) = (report.history, &report.rules);
    let kinds = [(history.staging, "staging"), (history.other_issuers, "of other issuers")];
    let uncharged =
        some_of(kinds.iter().filter(|(number, _)| *number > 0).map(|(number, kind)| format!("{number} {kind}")));
    let uncharged = if uncharged.is_empty() { uncharged } else { format!("; not charged: {uncharged}") };
    let list = rules.suffix_list_date.as_deref().unwrap_or("unknown date");
    [
        format!("History at {}: {}{uncharged}.", report.now.spelled(), count(history.certificates, "certificate")),
        format!("Rules: {} of {}; Public Suffix List of {list}.", rules.ca, rules.date),
    ]
}

pub(super) fn status(budget: &Budget) -> String {
    match budget.status {
        Status::Unknown => "unknown".into(),
        Status::Refused => format!("{} refused", budget.refused),
        Status::Exhausted => "exhausted".into(),
        Status::Reserve => "in reserve".into(),
        Status::RefusedElsewhere => "other limit".into(),
        Status::Waits => format!("by {}", budget.last_order_at.map(|time| time.date()).unwrap_or_default()),
        Status::Fits => "fits".into(),
        Status::Held => "held".into(),
    }
}

pub(super) fn outcome(placement: Placement<'_>) -> String {
    match placement.outcome {
        Outcome::Refused { limit, retry_at: Some(time), .. } => format!("refused by {limit} until {}", time.spelled()),
        Outcome::Refused { limit, retry_at: None, .. } => format!("refused: {limit}"),
        Outcome::Invalid { reason } => format!("invalid: a name {reason}"),
        outcome => outcome.name().into(),
    }
}

/// How a budget should look at a glance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tone {
    Good,
    Tight,
    Bad,
}

pub(super) fn tone(budget: &Budget) -> Tone {
    match budget.status {
        Status::Refused | Status::Exhausted | Status::Reserve | Status::RefusedElsewhere => Tone::Bad,
        Status::Unknown | Status::Waits => Tone::Tight,
        Status::Fits | Status::Held if budget.lowest <= budget.capacity / 5 => Tone::Tight,
        Status::Fits | Status::Held => Tone::Good,
    }
}

/// The most tokens that are out at any time of the plan.
pub(super) fn used(budget: &Budget) -> u32 {
    budget.capacity - budget.lowest
}

/// It is empty only for a full budget, and full only for an empty one.
pub(super) fn bar(budget: &Budget, width: usize) -> String {
    let share = (u64::from(used(budget)) * width as u64 / u64::from(budget.capacity)) as usize;
    let filled = share.max(usize::from(used(budget) > 0));
    "█".repeat(filled) + &"░".repeat(width - filled)
}
