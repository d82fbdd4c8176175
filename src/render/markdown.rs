//! GitHub Markdown, short enough for a comment (65,536 characters) and so for a step summary.

use std::io::{self, Write};

use super::inert::visible;
use super::phrases;
use crate::model::{Finding, Verdict};
use crate::report::{Budget, Report};
use crate::words::{shortened, some_of};

/// Bytes that the table may take, and the findings as well.
const SECTION_BYTES: usize = 25_000;
const ITEMS: usize = 30;

fn text(raw: &str) -> String {
    let mut safe = String::new();
    for character in visible(&shortened(raw, 600)).chars() {
        match character {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // A space of no width keeps it from notifying anyone.
            '@' => safe.push_str("@&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '#' | '~' | '$' | '!' => safe.extend(['\\', character]),
            _ => safe.push(character),
        }
    }
    safe
}

/// Writes items while there is room, then counts the rest.
fn section(items: impl Iterator<Item = String>, total: usize, what: &str, out: &mut impl Write) -> io::Result<()> {
    let (mut bytes, mut shown) = (0, 0);
    for item in items.take(ITEMS) {
        bytes += item.len();
        if bytes > SECTION_BYTES {
            break;
        }
        writeln!(out, "{item}")?;
        shown += 1;
    }
    if total > shown {
        writeln!(out, "\n... and {} more {what}; the JSON report has them all.", total - shown)
    } else {
        Ok(())
    }
}

fn row(budget: &Budget) -> String {
    let Budget { issued_7d, available, planned, capacity, .. } = budget;
    let (key, names, usage) = (
        text(&budget.key),
        budget.names.len(),
        format!("{} {}/{capacity}", phrases::bar(budget, 10), phrases::used(budget)),
    );
    format!("| {key} | {names} | {issued_7d} | {available} | {planned} | {usage} | {} |", phrases::status(budget))
}

fn item(finding: &Finding) -> String {
    let places =
        if finding.sources.is_empty() { String::new() } else { format!(" ({})", text(&some_of(&finding.sources))) };
    let help: String = finding.help.iter().map(|help| format!("\n  - {}", text(help))).collect();
    format!("- **{}** `{}`: {}{places}{help}", finding.severity.name(), finding.code, text(&finding.message))
}

pub(super) fn report(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mark = match report.verdict {
        Verdict::Fits => "✅",
        Verdict::Blocked => "❌",
        Verdict::Unknown => "❓",
    };
    writeln!(out, "## {mark} certbudget: {}\n\n{}", report.verdict.name(), text(&phrases::headline(report)))?;
    phrases::results(report).iter().try_for_each(|line| writeln!(out, "\n{}", text(line)))?;
    if !report.domains.is_empty() {
        writeln!(out, "\n| Budget | Names | 7 days | Left | Planned | Used | Status |\n|---|--:|--:|--:|--:|---|---|")?;
        section(report.budgets().map(row), report.budget_count, "budgets", out)?;
    }
    if !report.findings.is_empty() {
        writeln!(out, "\n### Findings\n")?;
        section(report.findings.iter().map(item), report.findings.len(), "findings", out)?;
    }
    writeln!(out, "\n{}", text(&phrases::basis(report).join(" ")))
}
