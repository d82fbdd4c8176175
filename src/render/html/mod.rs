//! One self-contained page. It needs no network, and only its filter needs JavaScript.

mod charts;

use std::io::{self, Write};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::inert::visible;
use super::phrases::{self, Tone};
use crate::model::{Finding, Severity};
use crate::report::{Budget, Domain, Job, Outcome, Report};
use crate::words::{count, shortened, some_of};

/// With these and the length of [`text`], the page stays under 2 MB whatever the report.
pub(super) const BUDGETS: usize = 500;
const ORDERS: usize = 500;
const FINDINGS: usize = 40;
/// Errors that stand open above the charts.
const LEADING_ERRORS: usize = 5;

fn text(raw: &str, chars: usize) -> String {
    shortened(&visible(raw), chars)
}

/// Messages put commands and names between backticks.
fn prose(raw: &str, chars: usize) -> Markup {
    html! { @for (nth, part) in text(raw, chars).splitn(21, '`').enumerate() { @if nth % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn cut(total: usize, shown: usize, what: &str) -> Markup {
    html! { @if total > shown { p.cut { "Showing " (shown) " of " (total) " " (what) "; " (total - shown) " more are in the JSON report." } } }
}

pub(super) fn report(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let verdict = report.verdict.name();
    let (errors, others) =
        report.findings.split_at(report.findings.partition_point(|finding| finding.severity == Severity::Error));
    let (leading, further) = errors.split_at(errors.len().min(LEADING_ERRORS));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
                link rel="icon" href="data:,";
                title { "certbudget: " (verdict) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body { main {
                header.verdict.(verdict) {
                    p.brand { "certbudget · " (text(&report.rules.ca, 80)) " · " (report.now.spelled()) }
                    h1 { (verdict) }
                    p.headline { (phrases::headline(report)) }
                    @for line in phrases::results(report) { p { (text(&line, 500)) } }
                }
                @if !errors.is_empty() {
                    section { h2 { "What is in the way" }
                        @for error in leading { (finding(error)) }
                        @if !further.is_empty() {
                            details { summary { (count(further.len(), "more error")) } (findings(further, "errors")) }
                        }
                    }
                }
                (charts::timelines(report))
                (budgets(report))
                (charts::weeks(report))
                (orders(report))
                @if !others.is_empty() { section { h2 { "Collisions and notes" } (findings(others, "findings")) } }
                footer { @for line in phrases::basis(report) { p { (text(&line, 300)) } } }
            }
            script { (PreEscaped(include_str!("filter.js"))) } }
        }
    };
    writeln!(out, "{}", page.into_string())
}

fn findings(all: &[Finding], what: &str) -> Markup {
    html! { @for one in all.iter().take(FINDINGS) { (finding(one)) } (cut(all.len(), FINDINGS, what)) }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        article.finding.(finding.severity.name()) {
            p { span.tag { (finding.severity.name()) " · " (finding.code) } " " (prose(&finding.message, 500)) }
            ul { @for help in &finding.help { li { (prose(help, 400)) } } }
            @if !finding.sources.is_empty() { p.places { (text(&some_of(&finding.sources), 400)) } }
        }
    }
}

/// The script shows it, so that a page without JavaScript has no dead control.
fn filter(rows: usize, what: &str) -> Markup {
    html! { @if rows > 8 { input.filter type="search" hidden placeholder={ "Filter " (what) } aria-label={ "Filter " (what) }; } }
}

fn budgets(report: &Report) -> Markup {
    let all = report.domains.iter().flat_map(|domain| domain.budgets.iter().map(move |budget| (domain, budget)));
    let (total, has_plan) = (report.budget_count, report.job != Job::Audit);
    html! { @if total > 0 {
        section {
            div.title { h2 { "Budgets" } (filter(total, "budgets")) }
            p.legend { span.swatch.before {} "spent already" @if has_plan { span.swatch.plan {} "taken by the plan, at its peak" } }
            div.scroll { table.budgets {
                thead { tr {
                    th { "Budget" } th.usage { "Used" } th.number { "Left" }
                    @if has_plan { th.number.minor { "Planned" } }
                    th.number.minor { "New, 7 d" } th.number.minor { "Renewed, 7 d" } th.minor { @if has_plan { "Full, without the plan" } @else { "Full again" } } th { "Status" }
                } }
                tbody { @for (domain, budget) in all.take(BUDGETS) { (budget_row(domain, budget, report)) } }
            } }
            (cut(total, BUDGETS, "budgets, the worst first"))
        }
    } }
}

fn budget_row(domain: &Domain, budget: &Budget, report: &Report) -> Markup {
    let width = |tokens: u32| format!("width:{:.1}%", f64::from(tokens) * 100.0 / f64::from(budget.capacity));
    let tone = match phrases::tone(budget) {
        Tone::Good => "good",
        Tone::Tight => "tight",
        Tone::Bad => "bad",
    };
    html! {
        tr.(tone) {
            td.name { (text(&budget.key, 100)) @if budget.key != domain.domain { small { "in " (text(&domain.domain, 60)) } } }
            td.usage { div.meter {
                div.bar { i.before style=(width(budget.capacity - budget.available)) {} i.plan style=(width(budget.available - budget.lowest)) {} }
                span { (phrases::used(budget)) "/" (budget.capacity) }
            } }
            td.number { (budget.available) }
            @if report.job != Job::Audit { td.number.minor { (budget.planned) } }
            td.number.minor { (budget.issued_7d - budget.renewals_7d) }
            td.number.minor { (budget.renewals_7d) }
            td.minor { @if budget.full_at > report.now { (budget.full_at.short()) } @else { "now" } }
            td { span.status { (phrases::status(budget)) } }
        }
    }
}

/// In order of time; where there are too many, those that fail come first.
fn orders(report: &Report) -> Markup {
    let fails = |outcome: &Outcome<'_>| matches!(outcome, Outcome::Refused { .. } | Outcome::Invalid { .. });
    let mut open: Vec<_> = report.orders().filter(|(_, placement)| placement.outcome != Outcome::Held).collect();
    let total = open.len();
    open.sort_by_key(|(_, placement)| (!fails(&placement.outcome), placement.at));
    open.truncate(ORDERS);
    html! { @if total > 0 {
        section {
            div.title { h2 { "Schedule" } (filter(total, "orders")) }
            div.scroll { table.orders {
                thead { tr { th { "At (UTC)" } th { "Names" } th { "Outcome" } th.minor { "Source" } } }
                tbody { @for (order, placement) in open {
                    tr.bad[fails(&placement.outcome)] {
                        td.time { (placement.at.spelled().trim_end_matches(" UTC")) }
                        td.name { (text(&order.names.brief(), 160)) }
                        td.outcome { (phrases::outcome(placement)) }
                        td.minor.places { (text(&order.source.to_string(), 120)) }
                    }
                } }
            } }
            (cut(total, ORDERS, "orders, those that fail first"))
        }
    } }
}
