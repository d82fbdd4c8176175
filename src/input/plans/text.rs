//! Text plans, and dehydrated's `domains.txt`: one certificate a line.

use super::typed::{self, Allowance};
use super::{PLAN_FORMATS, stray};
use crate::input::document::{Document, at_line, text};
use crate::input::found::Found;
use crate::input::sniff::Given;
use crate::model::{Finding, Source};
use crate::name::{SuffixList, is_plain, looks_like_host, split_names};
use crate::words::lines;

pub(super) fn read(
    document: Document<'_>,
    given: Given,
    allowance: &Allowance,
    suffixes: &SuffixList,
) -> Result<Found, Finding> {
    let head = text(&document.head);
    let mut filled = filled_lines(&head).peekable();
    if filled.peek().is_some() && !filled.any(|mut names| names.all(looks_like_host)) {
        // Settings and encoded keys would be quoted as invalid names.
        let is_secret =
            |word: &str| word.contains('=') && !word.contains("://") || word.len() >= 40 && !word.contains('.');
        if given == Given::InFolder {
            let (fault, help) =
                ("it is not read as a plan: no line is a list of names", "keep only names on each line");
            return Ok(stray::read(&head, document.source, fault, help, suffixes));
        } else if lines(&head).flat_map(names).any(is_secret) {
            return Err(Finding::unreadable(
                document.source,
                "this file is no plan: no line of it is a list of names",
                PLAN_FORMATS,
            ));
        }
    }
    drop(filled);
    let parse = |bytes: &[u8], file: &Source, first_line: usize| parse(&text(bytes), file, first_line, allowance);
    document.found(at_line, parse)
}

pub(super) fn parse(text: &str, file: &Source, first_line: usize, allowance: &Allowance) -> Result<Found, Finding> {
    let (mut found, mut buffer) = (Found::default(), Vec::new());
    for (line, number) in lines(text).zip(first_line..).filter(|(line, _)| !line.is_empty()) {
        let order = match is_plain(line) {
            true => typed::order([line].into_iter(), file.at(number), &mut buffer),
            false => typed::order(names(line), file.at(number), &mut buffer),
        };
        match order {
            Ok(order) if order.names.is_empty() => {}
            Ok(order) => found.orders.push(order),
            Err(finding) => found.findings.push(finding),
        }
    }
    allowance.take(found.orders.len(), 0, file).map(|()| found)
}

/// The words of each line that has any.
pub(super) fn filled_lines(text: &str) -> impl Iterator<Item = impl Iterator<Item = &str> + Clone> {
    lines(text).map(names).filter(|names| names.clone().next().is_some())
}

/// A line less its comment, and less the word after `>`, which is dehydrated's alias.
pub(super) fn names(line: &str) -> impl Iterator<Item = &str> + Clone {
    let line = line.split_once('#').map_or(line, |(names, _)| names);
    let (before, after) = line.split_once('>').filter(|(before, _)| !before.contains('<')).unwrap_or((line, ""));
    split_names(before).chain(split_names(after).skip(1))
}
