//! The way out: one thin renderer per format, each reading only the report.

mod csv;
mod explain;
mod github;
mod html;
mod inert;
mod json;
mod lookup;
mod markdown;
mod phrases;
mod plan;
mod prometheus;
mod sarif;
mod terminal;

use std::io::{self, Write};
use std::path::PathBuf;
use std::str::FromStr;

pub use explain::render_explanations;
pub use inert::inert;
pub use lookup::{LookupFormat, LookupPrinter};
pub use terminal::render_findings;

use crate::error::Error;
use crate::model::Source;
use crate::report::Report;
use crate::words::excerpt;

/// A way to write a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For a terminal.
    Table,
    /// One document, with nothing cut short.
    Json,
    /// The orders, or for an audit the budgets. A schedule's is a plan.
    Csv,
    /// The orders as a TOML plan.
    Plan,
    /// The orders one a line, or as a TOML plan where they have terms or times.
    Text,
    /// Annotations for GitHub Actions.
    Github,
    /// For a step summary or a comment.
    Markdown,
    /// SARIF 2.1.0.
    Sarif,
    /// For node_exporter's textfile collector.
    Prometheus,
    /// One self-contained page.
    Html,
    /// Only the findings and the verdict, to go beside a format that can't carry them.
    Summary,
}

const FORMATS: [(&str, Format); 11] = [
    ("table", Format::Table),
    ("json", Format::Json),
    ("csv", Format::Csv),
    ("plan", Format::Plan),
    ("text", Format::Text),
    ("github", Format::Github),
    ("markdown", Format::Markdown),
    ("sarif", Format::Sarif),
    ("prometheus", Format::Prometheus),
    ("html", Format::Html),
    ("summary", Format::Summary),
];

impl Format {
    /// The names that parse as a format.
    pub fn names() -> impl Iterator<Item = &'static str> {
        FORMATS.iter().map(|(name, _)| *name)
    }

    /// How many domains it shows at most, unless the style asks for all.
    pub fn most_domains(self) -> Option<usize> {
        (!matches!(self, Self::Json | Self::Csv | Self::Prometheus)).then_some(html::BUDGETS)
    }

    /// Whether it tells why a run is blocked or unknown.
    pub fn shows_findings(self) -> bool {
        !matches!(self, Self::Csv | Self::Plan | Self::Text | Self::Prometheus)
    }
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let known = FORMATS.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|(_, format)| *format);
        let names = || Self::names().collect::<Vec<_>>().join(", ");
        known.ok_or_else(|| Error::Value(format!("`{}` is no format: use one of {}", excerpt(text), names())))
    }
}

/// What a format needs to know of the place where it is shown.
#[derive(Clone, Debug)]
pub struct Style {
    /// Columns of the terminal.
    pub width: usize,
    /// Whether to use colour.
    pub color: bool,
    /// Whether to show long tables and lists whole.
    pub all: bool,
    /// The repository's root, which annotations give their paths from.
    pub root: Option<PathBuf>,
}

impl Default for Style {
    fn default() -> Self {
        Self { width: 80, color: false, all: false, root: None }
    }
}

impl Style {
    /// How many of a long list to show.
    fn most(&self, usual: usize) -> usize {
        if self.all { usize::MAX } else { usual }
    }

    fn repository_path(&self, source: &Source) -> String {
        let path = std::path::Path::new(source.path());
        let inside = self.root.as_ref().and_then(|root| path.strip_prefix(root).ok());
        inside.or(path.strip_prefix(".").ok()).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
    }
}

/// Writes a report. Names and paths are inert in every format.
pub fn render(report: &Report, format: Format, style: &Style, out: &mut dyn Write) -> io::Result<()> {
    // A concrete writer lets the many small writes be inlined.
    let mut buffered = io::BufWriter::with_capacity(1 << 16, out);
    let out = &mut buffered;
    match format {
        Format::Table => terminal::report(report, style, out),
        Format::Summary => terminal::summary(report, style, out),
        Format::Json => json::report(report, out),
        Format::Csv => csv::report(report, out),
        Format::Plan => plan::toml(report, out),
        Format::Text => plan::text(report, out),
        Format::Github => github::report(report, style, out),
        Format::Markdown => markdown::report(report, out),
        Format::Sarif => sarif::report(report, style, out),
        Format::Prometheus => prometheus::report(report, out),
        Format::Html => html::report(report, out),
    }?;
    out.flush()
}
