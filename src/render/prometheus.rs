//! The text exposition format, for node_exporter's textfile collector, which takes no timestamps.

use std::io::{self, Write};

use super::inert::visible;
use crate::model::Verdict;
use crate::report::{Budget, Report};

type Metric = (&'static str, &'static str, fn(&Budget, &Report) -> i64);

const PER_BUDGET: [Metric; 7] = [
    ("tokens_available", "New certificates that the budget allows now.", |budget, _| budget.available.into()),
    ("tokens_capacity", "The size of the budget.", |budget, _| budget.capacity.into()),
    ("full_timestamp_seconds", "When the budget is full again.", |budget, _| budget.full_at.unix()),
    ("next_token_timestamp_seconds", "When the budget gets its next token; now if it is full.", |budget, report| {
        budget.next_token_at.unwrap_or(report.now).unix()
    }),
    ("certificates_last_week", "Certificates of the last 168 hours, renewals included.", |budget, _| {
        budget.issued_7d.into()
    }),
    ("orders_planned", "Planned orders that name the budget.", |budget, _| budget.planned.into()),
    ("orders_refused", "Planned orders that the budget refuses.", |budget, _| budget.refused.into()),
];

fn label(value: &str) -> String {
    visible(value).replace('\\', "\\\\").replace('"', "\\\"")
}

fn family(name: &str, help: &str, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "# HELP certbudget_{name} {help}\n# TYPE certbudget_{name} gauge")
}

pub(super) fn report(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let budgets = report.domains.iter().flat_map(|domain| domain.budgets.iter().map(move |budget| (domain, budget)));
    let labelled: Vec<(String, &Budget)> = budgets
        .map(|(domain, budget)| {
            (format!("budget=\"{}\",domain=\"{}\"", label(&budget.key), label(&domain.domain)), budget)
        })
        .collect();
    for (name, help, value) in PER_BUDGET {
        family(name, help, out)?;
        labelled.iter().try_for_each(|(labels, budget)| {
            writeln!(out, "certbudget_{name}{{{labels}}} {}", value(budget, report))
        })?;
    }
    family("verdict", "1 for the verdict of the run.", out)?;
    for verdict in [Verdict::Fits, Verdict::Blocked, Verdict::Unknown] {
        writeln!(out, "certbudget_verdict{{verdict=\"{}\"}} {}", verdict.name(), u8::from(verdict == report.verdict))?;
    }
    family("findings", "Findings of the run.", out)?;
    for alike in report.findings.chunk_by(|a, b| (a.severity, a.code) == (b.severity, b.code)) {
        writeln!(
            out,
            "certbudget_findings{{code=\"{}\",severity=\"{}\"}} {}",
            alike[0].code,
            alike[0].severity.name(),
            alike.len()
        )?;
    }
    family("run_timestamp_seconds", "When the run was made.", out)?;
    writeln!(out, "certbudget_run_timestamp_seconds {}", report.now.unix())?;
    family("rules_info", "The CA, and the dates of its rules and of the Public Suffix List.", out)?;
    let (rules, list) = (&report.rules, report.rules.suffix_list_date.as_deref().unwrap_or_default());
    writeln!(
        out,
        "certbudget_rules_info{{ca=\"{}\",date=\"{}\",suffix_list_date=\"{list}\"}} 1",
        label(&rules.ca),
        rules.date
    )
}
