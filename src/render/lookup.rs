//! The answers of `lookup`, a line at a time.

use std::borrow::Cow;
use std::io::{self, Write};

use rayon::prelude::*;
use serde::Serialize;

use super::inert::cell;
use super::terminal::{Page, Row};
use super::{Style, json};
use crate::name::{BudgetBy, Host, Lookup, Section, Suffix, SuffixList};
use crate::words::{excerpt, lines};

/// A way to write lookups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupFormat {
    /// For a terminal. It waits for more rows, to line them up.
    Table,
    /// One object a line.
    Jsonl,
    /// The input, the ICANN domain and the whole list's domain.
    Tsv,
}

/// Looks hosts up and writes the answers as they come.
pub struct LookupPrinter<'a> {
    list: &'a SuffixList,
    budget_by: BudgetBy,
    format: LookupFormat,
    style: &'a Style,
    rows: Vec<Row>,
    failures: usize,
}

/// Rows that a table gathers to settle its widths. A longer input gets several tables.
const TABLE_ROWS: usize = 10_000;

#[derive(Serialize)]
#[serde(untagged)]
enum Answer<'a> {
    Dns {
        input: &'a str,
        name: &'a str,
        kind: &'static str,
        icann: View<'a>,
        full: FullView<'a>,
        budget: Option<Cow<'a, str>>,
    },
    Ip {
        input: &'a str,
        name: &'a str,
        kind: &'static str,
        budget: Option<Cow<'a, str>>,
    },
    Failure {
        input: &'a str,
        error: &'static str,
    },
}

#[derive(Serialize)]
struct View<'a> {
    suffix: &'a str,
    domain: Option<&'a str>,
    rule: Cow<'a, str>,
}

#[derive(Serialize)]
struct FullView<'a> {
    suffix: &'a str,
    domain: Option<&'a str>,
    rule: Cow<'a, str>,
    section: Option<Section>,
}

/// What one thread made of its share of the input.
#[derive(Default)]
struct Part {
    bytes: Vec<u8>,
    rows: Vec<Row>,
    failures: usize,
}

impl<'a> LookupPrinter<'a> {
    /// A printer that has seen no input.
    pub fn new(list: &'a SuffixList, budget_by: BudgetBy, format: LookupFormat, style: &'a Style) -> Self {
        Self { list, budget_by, format, style, rows: Vec::new(), failures: 0 }
    }

    /// How many inputs were no host name or address.
    pub fn failures(&self) -> usize {
        self.failures
    }

    /// Answers one input.
    pub fn host(&mut self, input: &str, out: &mut dyn Write) -> io::Result<()> {
        let part = self.answer_all([input].into_iter())?;
        self.take(part, out)
    }

    /// Answers each line that isn't blank.
    pub fn lines(&mut self, mut text: &str, out: &mut dyn Write) -> io::Result<()> {
        let shares = std::iter::from_fn(|| {
            let end = text
                .as_bytes()
                .get(32 << 10..)
                .and_then(|rest| memchr::memchr(b'\n', rest))
                .map_or(text.len(), |end| end + (32 << 10));
            let share;
            (share, text) = text.split_at(end);
            (!share.is_empty()).then_some(share)
        });
        let parts: io::Result<Vec<Part>> =
            shares.collect::<Vec<_>>().into_par_iter().map(|share| self.answer_all(lines(share))).collect();
        parts?.into_iter().try_for_each(|part| self.take(part, out))?;
        out.flush()
    }

    /// Writes what a table still holds.
    pub fn finish(&mut self, out: &mut dyn Write) -> io::Result<()> {
        match std::mem::take(&mut self.rows) {
            rows if rows.is_empty() => Ok(()),
            rows => Page { style: self.style, out }.table(&["Host", "Registered domain", "Suffix", "Rule"], rows),
        }
    }

    fn take(&mut self, part: Part, out: &mut dyn Write) -> io::Result<()> {
        self.failures += part.failures;
        self.rows.extend(part.rows);
        if self.rows.len() >= TABLE_ROWS { self.finish(out) } else { out.write_all(&part.bytes) }
    }

    fn answer_all<'b>(&self, inputs: impl Iterator<Item = &'b str>) -> io::Result<Part> {
        let mut part = Part { bytes: Vec::with_capacity(96 << 10), ..Part::default() };
        for input in inputs.map(str::trim).filter(|input| !input.is_empty()) {
            let lookup = Lookup::new(input, self.list);
            part.failures += usize::from(lookup.is_err());
            match self.format {
                LookupFormat::Tsv => self.tsv(input, lookup.as_ref().ok(), &mut part.bytes),
                LookupFormat::Jsonl => json::line(&self.answer(input, lookup.as_ref()), &mut part.bytes)?,
                LookupFormat::Table => self.rows(input, lookup.as_ref(), &mut part.rows),
            }
        }
        Ok(part)
    }

    fn tsv(&self, input: &str, lookup: Option<&Lookup<'_>>, out: &mut Vec<u8>) {
        let key;
        let (icann, full) = match lookup.map(Lookup::host) {
            Some(Host::Dns(found)) => (found.icann.domain(), found.full.domain()),
            Some(Host::Ip(_)) => {
                key = lookup.and_then(|lookup| lookup.budget(self.budget_by));
                (key.as_deref(), key.as_deref())
            }
            None => (None, None),
        };
        // An input that is its own name holds only letters, digits and punctuation that does nothing.
        let is_name = lookup.is_some_and(|lookup| lookup.name() == input);
        let input = if is_name { Cow::Borrowed(input) } else { cell(input) };
        for (field, end) in [(&*input, b'\t'), (icann.unwrap_or_default(), b'\t'), (full.unwrap_or_default(), b'\n')] {
            out.extend_from_slice(field.as_bytes());
            out.push(end);
        }
    }

    fn answer<'b>(&self, input: &'b str, lookup: Result<&'b Lookup<'_>, &&'static str>) -> Answer<'b> {
        let lookup = match lookup {
            Ok(lookup) => lookup,
            Err(&error) => return Answer::Failure { input, error },
        };
        let (name, budget) = (lookup.name(), lookup.budget(self.budget_by));
        match lookup.host() {
            Host::Ip(_) => Answer::Ip { input, name, kind: "ip", budget },
            Host::Dns(found) => {
                let icann =
                    View { suffix: found.icann.suffix(), domain: found.icann.domain(), rule: found.icann.rule() };
                let full = FullView {
                    suffix: found.full.suffix(),
                    domain: found.full.domain(),
                    rule: found.full.rule(),
                    section: found.full.section(),
                };
                Answer::Dns { input, name, kind: "dns", icann, full, budget }
            }
        }
    }

    fn rows(&self, input: &str, lookup: Result<&Lookup<'_>, &&'static str>, rows: &mut Vec<Row>) {
        let view = |host: &str, suffix: Suffix<'_>| -> Row {
            let section = match suffix.section() {
                Some(Section::Icann) => "ICANN",
                Some(Section::Private) => "PRIVATE",
                None => "default",
            };
            [
                host.to_owned(),
                suffix.domain().unwrap_or("(none)").to_owned(),
                suffix.suffix().to_owned(),
                format!("{} ({section})", suffix.rule()),
            ]
            .into()
        };
        match lookup.map(|lookup| (lookup, lookup.host())) {
            Ok((lookup, Host::Dns(found))) => {
                rows.push(view(lookup.name(), found.icann));
                rows.extend((found.full.section() == Some(Section::Private)).then(|| view("  whole list", found.full)));
            }
            Ok((lookup, Host::Ip(_))) => {
                let key = lookup.budget(self.budget_by).unwrap_or_default().into_owned();
                rows.push([lookup.name().to_owned(), key, String::new(), "IP address".to_owned()].into());
            }
            Err(error) => {
                let (kind, _) = error.split_once([':', ',']).unwrap_or_default();
                rows.push([excerpt(input), "(none)".to_owned(), String::new(), kind.to_owned()].into());
            }
        }
    }
}
