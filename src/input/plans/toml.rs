//! TOML plans: `[[certificate]]` tables.

use std::time::Duration;

use memchr::memmem;

use serde::{Deserialize, Deserializer, de};
use toml::Spanned;

use super::typed::{self, Allowance};
use crate::input::document::{Document, newlines, text, toml_fault};
use crate::input::found::Found;
use crate::model::{Finding, Order, Source, Terms, When};
use crate::name::split_names;
use crate::time::{Time, parse_duration};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    certificate: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    names: Spanned<Vec<Spanned<String>>>,
    count: Option<usize>,
    #[serde(default, deserialize_with = "spelled")]
    every: Option<Duration>,
    at: Option<Time>,
    account: Option<String>,
    profile: Option<String>,
    #[serde(default)]
    ari: bool,
}

fn spelled<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    parse_duration(&String::deserialize(deserializer)?).map(Some).map_err(de::Error::custom)
}

/// Tables stand on their own, so a long plan is parsed in pieces.
fn at_table(bytes: &[u8]) -> Option<usize> {
    memmem::rfind(bytes, b"\n[[certificate]]").map(|end| end + 1)
}

pub(super) fn read(document: Document<'_>, allowance: &Allowance) -> Result<Found, Finding> {
    document.found(at_table, |bytes, file, first_line| {
        let mut found = Found::default();
        for entry in parse(&text(bytes), file, first_line, allowance)? {
            if let Err(finding) = entry.and_then(|entry| entry.expand(&mut found.orders)) {
                found.findings.push(finding);
            }
        }
        Ok(found)
    })
}

struct Located {
    entry: Entry,
    source: Source,
    /// The line of each name, as written.
    lines: Vec<usize>,
}

/// Takes the allowance for all entries before any is expanded, so that too much is refused at once.
fn parse(
    text: &str,
    file: &Source,
    first_line: usize,
    allowance: &Allowance,
) -> Result<Vec<Result<Located, Finding>>, Finding> {
    let entries = match toml::from_str::<File>(text) {
        Ok(parsed) => parsed.certificate,
        Err(error) => {
            let (lines, message) = toml_fault(text, &error);
            let help = "a plan has [[certificate]] tables with names = [\"...\"], and perhaps count, every, at, account, profile and ari";
            return Ok(vec![Err(Finding::unreadable(file.at(first_line + lines), message, help))]);
        }
    };
    let (mut line, mut counted) = (first_line, 0);
    let mut line_of = |offset: usize| {
        line += text.as_bytes().get(std::mem::replace(&mut counted, offset)..offset).map_or(0, newlines);
        line
    };
    let locate = |entry: Entry| {
        let source = file.at(line_of(entry.names.span().start));
        let names = entry.names.get_ref();
        let bytes = names.iter().map(|name| name.get_ref().len() + 8).sum::<usize>();
        allowance.take(entry.count.unwrap_or(1), entry.count.unwrap_or(0).saturating_mul(bytes), &source)?;
        let lines = names.iter().map(|name| line_of(name.span().start)).collect();
        Ok(Ok(Located { entry, source, lines }))
    };
    entries.into_iter().map(locate).collect()
}

impl Located {
    fn expand(self, orders: &mut Vec<Order>) -> Result<(), Finding> {
        let Self { entry, source, lines } = self;
        let refuse = |fault: &str, help: &str| Finding::unreadable(source.clone(), fault, help);
        let count = match (entry.count, entry.every) {
            (Some(0), _) => return Err(refuse("a count of 0 orders nothing", "raise it, or remove the table")),
            (None, Some(_)) => {
                return Err(refuse("`every` does nothing without `count`", "add `count`, or remove `every`"));
            }
            (count, _) => count.unwrap_or(1),
        };
        let when = |nth: usize| {
            let delay = entry.every.unwrap_or_default().as_nanos().saturating_mul(nth as u128).div_ceil(1_000_000_000);
            let delay = i64::try_from(delay)
                .ok()
                .filter(|&delay| entry.at.unwrap_or(Time::from_unix(0)) + delay <= Time::LAST)?;
            Some(entry.at.map_or(entry.every.map_or(When::Now, |_| When::After(delay)), |at| When::At(at + delay)))
        };
        when(count - 1).ok_or_else(|| refuse("these orders run past the year 9999", "lower `count` or `every`"))?;

        let patterns = entry.names.get_ref();
        let numbered = |nth: usize| {
            let number = (nth + 1).to_string();
            let names: Vec<String> =
                patterns.iter().map(|name| name.get_ref().replace("{n}", &number).replace("{N}", &number)).collect();
            typed::order(names.iter().flat_map(|name| split_names(name)), source.clone(), &mut Vec::new())
        };
        let first = numbered(0)?;
        let is_spread = entry.count.is_none() && lines.first() != lines.last();
        let name_lines = if is_spread { lines_by_name(&first, patterns, &lines) } else { Vec::new() };
        let first = first.with(Terms {
            account: entry.account.clone(),
            profile: entry.profile.clone(),
            ari: entry.ari,
            name_lines,
            ..Terms::default()
        });
        let is_numbered = patterns.iter().any(|name| name.get_ref().contains('{'));
        orders.reserve(count);
        for nth in 0..count {
            let names = if is_numbered && nth > 0 { numbered(nth)?.names } else { first.names.clone() };
            orders.push(Order {
                names,
                when: when(nth).unwrap_or(When::Now),
                terms: first.terms.clone(),
                source: source.clone(),
            });
        }
        Ok(())
    }
}

fn lines_by_name(order: &Order, written: &[Spanned<String>], lines: &[usize]) -> Vec<usize> {
    let by_name: foldhash::HashMap<_, usize> =
        written.iter().map(|name| crate::name::clean(name.get_ref())).zip(lines.iter().copied()).collect();
    order.names.iter().map(|name| by_name.get(name).copied().unwrap_or(lines[0])).collect()
}
