//! The report for a terminal: budgets, what the job adds, findings, and the verdict last.

mod page;
mod tables;

use std::io::{self, Write};

use page::{BLUE, DIM, GREEN, RED, YELLOW};
pub(super) use page::{BOLD, Page, Row};

use super::{Style, phrases};
use crate::model::{Finding, Severity, Verdict};
use crate::report::{Job, Report};

const FINDINGS_PER_CODE: usize = 3;
const SOURCES: usize = 3;

pub(super) fn report(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let mut page = Page { style, out };
    tables::budgets(report, &mut page)?;
    tables::weeks(report, &mut page)?;
    tables::detail(report, &mut page)?;
    tables::orders(report, &mut page)?;
    findings(&report.findings, &mut page)?;
    phrases::basis(report).iter().try_for_each(|line| page.paragraph("", DIM, line, DIM))?;
    conclusion(report, &mut page)
}

pub(super) fn summary(report: &Report, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    let mut page = Page { style, out };
    let serious = report.findings.partition_point(|finding| finding.severity < Severity::Note);
    findings(&report.findings[..serious], &mut page)?;
    // cron mails whatever a job prints.
    if report.job == Job::Due && report.verdict == Verdict::Fits { Ok(()) } else { conclusion(report, &mut page) }
}

fn conclusion(report: &Report, page: &mut Page<'_>) -> io::Result<()> {
    phrases::results(report).iter().try_for_each(|line| page.text(line))?;
    let color = match report.verdict {
        Verdict::Fits => GREEN,
        Verdict::Blocked => RED,
        Verdict::Unknown => YELLOW,
    };
    page.paragraph(&format!("{}: ", report.verdict.name()), color.bold(), &phrases::headline(report), BOLD)
}

/// Writes findings as the table format does.
pub fn render_findings(all: &[Finding], style: &Style, out: &mut dyn Write) -> io::Result<()> {
    findings(all, &mut Page { style, out })
}

fn findings(all: &[Finding], page: &mut Page<'_>) -> io::Result<()> {
    for alike in all.chunk_by(|a, b| (a.severity, a.code) == (b.severity, b.code)) {
        let color = match alike[0].severity {
            Severity::Error => RED,
            Severity::Warning => YELLOW,
            Severity::Note => BLUE,
        };
        // Errors are what the reader came for.
        let most = page.style.most(if alike[0].severity == Severity::Error {
            4 * FINDINGS_PER_CODE
        } else {
            FINDINGS_PER_CODE
        });
        for finding in alike.iter().take(most) {
            page.paragraph(
                &format!("{}[{}]: ", finding.severity.name(), finding.code),
                color.bold(),
                &finding.message,
                BOLD,
            )?;
            let sources = page.style.most(SOURCES);
            for (nth, source) in finding.sources.iter().take(sources).enumerate() {
                let more = finding.sources.len().saturating_sub(sources);
                let rest = if nth + 1 == sources && more > 0 { format!(" and {more} more") } else { String::new() };
                page.unbroken("  --> ", BLUE, &format!("{source}{rest}"))?;
            }
            finding
                .help
                .iter()
                .try_for_each(|help| page.paragraph("   = help: ", BLUE, help, anstyle::Style::new()))?;
            page.gap()?;
        }
        page.rest(alike.len(), most, &format!("{} finding", alike[0].code))?;
        if alike.len() > most {
            page.gap()?;
        }
    }
    Ok(())
}
