//! Annotations for GitHub Actions. Escapes and caps are those of actions/toolkit and actions/runner.

use std::io::{self, Write};

use super::inert::{inert, visible};
use super::{Style, phrases};
use crate::model::{Code, Finding, Severity, Source};
use crate::report::Report;
use crate::words::{count, shortened};

/// A step shows this many annotations of each level.
const PER_LEVEL: usize = 10;
const MESSAGE_CHARS: usize = 4000;

pub(super) fn report(report: &Report, style: &Style, out: &mut impl Write) -> io::Result<()> {
    let mut left_out = 0;
    for level in report.findings.chunk_by(|a, b| a.severity == b.severity) {
        // Every finding gets its first line before any gets a second.
        let firsts = level.iter().map(|finding| (finding, finding.sources.first()));
        let on_each_line = level.iter().filter(|finding| finding.code == Code::Invalid);
        let further =
            on_each_line.flat_map(|finding| finding.sources.iter().skip(1).map(move |source| (finding, Some(source))));
        firsts
            .chain(further)
            .take(PER_LEVEL)
            .try_for_each(|(finding, source)| annotate(finding, source, style, out))?;
        left_out += level.len().saturating_sub(PER_LEVEL);
    }
    if left_out > 0 {
        writeln!(
            out,
            "{} left out: GitHub shows {PER_LEVEL} annotations of each level",
            count(left_out, "more finding")
        )?;
    }
    phrases::basis(report)
        .into_iter()
        .chain(phrases::results(report))
        .try_for_each(|line| writeln!(out, "{}", inert(&line)))?;
    writeln!(out, "{}: {}", report.verdict.name(), phrases::headline(report))
}

fn annotate(finding: &Finding, source: Option<&Source>, style: &Style, out: &mut impl Write) -> io::Result<()> {
    let level = if finding.severity == Severity::Note { "notice" } else { finding.severity.name() };
    write!(out, "::{level} ")?;
    if let Some(source) = source.filter(|source| source.is_file()) {
        let path = data(&style.repository_path(source)).replace(':', "%3A").replace(',', "%2C");
        write!(out, "file={path},")?;
        source.line.map(|line| write!(out, "line={line},")).transpose()?;
    }
    let place = source.filter(|source| !source.is_file()).map(|source| format!(" ({source})")).unwrap_or_default();
    let lines = [format!("{}{place}", finding.message)].into_iter().chain(finding.help.iter().cloned());
    let message = lines.map(|line| visible(&line).into_owned()).collect::<Vec<_>>().join("\n");
    writeln!(out, "title=certbudget {}::{}", finding.code, data(&shortened(&message, MESSAGE_CHARS)))
}

fn data(text: &str) -> String {
    visible(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
}
