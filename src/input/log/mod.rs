//! Rate-limit errors in a client's log. Only host names, numbers and times are ever taken from it,
//! so no token in it can be printed.

mod cursor;
mod message;
mod pause;
mod wrapper;

use std::path::Path;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use memchr::memmem;

use super::document::{Document, PIECE, newlines};
use super::reader::{Reader, source_of};
use super::sniff::Given;
use crate::model::{Code, Finding, History, LoggedError, Source};
use crate::name::NameSet;
use crate::policy::Limit;
use crate::time::Seconds;

/// How far a message and its wrapper may reach to either side: a hundred names of full length.
const REACH: usize = 32 << 10;

type Alike = (Limit, NameSet, bool, Option<u32>, Option<Seconds>, bool);

/// Errors that differ only in their time are one entry, so memory doesn't grow with the log.
#[derive(Default)]
struct Errors(IndexMap<Alike, LoggedError, RandomState>);

impl Errors {
    fn add(&mut self, error: LoggedError) {
        let alike = (error.limit, error.names.clone(), error.labelled, error.capacity, error.period, error.staging);
        let kept = self.0.entry(alike).or_insert_with(|| LoggedError { count: 0, ..error.clone() });
        kept.count += 1;
        // One without a time may be the latest.
        kept.paused_at = kept.paused_at.zip(error.paused_at).map(|(one, other)| one.max(other));
        if error.retry_at > kept.retry_at {
            (kept.retry_at, kept.source) = (error.retry_at, error.source);
        }
    }
}

impl Reader<'_> {
    /// The rate-limit errors in logs, or in folders of them.
    pub fn logs(&self, paths: &[impl AsRef<Path>]) -> History {
        let (mut errors, mut findings) = (Errors::default(), Vec::new());
        for root in paths {
            let (files, given, failures) = self.files(root.as_ref());
            findings.extend(failures);
            for file in files {
                let opened = Document::open(&file.path, source_of(&file.path), &self.bytes_read);
                findings.extend(opened.and_then(|document| scan(document, given, &mut errors)).err());
            }
        }
        History { errors: errors.0.into_values().collect(), findings, ..History::default() }
    }

    /// The rate-limit errors in pasted text.
    pub fn pasted(&self, text: &str) -> History {
        let mut errors = Errors::default();
        let document =
            Document::new(std::io::Cursor::new(text.to_owned()), Source::new("<command line>"), &self.bytes_read);
        let findings =
            document.and_then(|document| scan(document, Given::Directly, &mut errors)).err().into_iter().collect();
        History { errors: errors.0.into_values().collect(), findings, ..History::default() }
    }
}

/// Slides a window over the log, and looks closely only where one of three words stands.
fn scan(mut document: Document<'_>, given: Given, errors: &mut Errors) -> Result<(), Finding> {
    if document.head.starts_with(&[0x1f, 0x8b]) {
        let code = if given == Given::Directly { Code::Unreadable } else { Code::PassedOver };
        return Err(Finding::new(code, "this log is compressed", "pipe it in through `zcat`").at([document.source]));
    }
    // Everything before `done` has been looked at. The line is that of `counted`.
    let (mut done, mut line, mut counted, mut previous) = (0, 1, 0, 0);
    loop {
        let log = &document.head.to_ascii_lowercase();
        let end = if document.has_more() { log.len().saturating_sub(REACH).max(done) } else { log.len() };
        let mut hits: Vec<usize> =
            message::CUES.iter().flat_map(|cue| memmem::find_iter(&log[done..], cue)).map(|hit| done + hit).collect();
        hits.sort_unstable();
        for hit in hits.into_iter().take_while(|&hit| hit < end) {
            let Some(message) = message::parse(log, hit) else { continue };
            line += newlines(&log[std::mem::replace(&mut counted, hit)..hit]);
            let before = &log[std::mem::replace(&mut previous, hit).max(hit.saturating_sub(REACH))..hit];
            let after = hit..log.len().min(hit + REACH);
            let paused_at =
                (message.limit == Limit::Paused).then(|| pause::told_at(&document.head[after.clone()])).flatten();
            errors.add(LoggedError {
                paused_at,
                ..wrapper::complete(message, before, &log[after], document.source.at(line))
            });
        }
        if !document.has_more() {
            return Ok(());
        }
        let dropped = end.saturating_sub(REACH);
        line += newlines(&log[counted..end]);
        document.head.drain(..dropped);
        (done, counted, previous) = (end - dropped, end - dropped, previous.saturating_sub(dropped));
        document.read_on(PIECE)?;
    }
}
