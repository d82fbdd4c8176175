//! Adding to a ledger so that no kill, full disk or concurrent run loses anything.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;

use rayon::prelude::*;

use super::ledger;
use crate::error::Error;
use crate::input::document::Document;
use crate::input::found::Found;
use crate::input::reader::source_of;
use crate::input::sniff::{Given, Kind, sniff};
use crate::model::{Finding, History, Verdict, distinct};
use crate::output::{folder_of, replace_file, resolve};
use crate::policy::Settings;

/// What [`record`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recorded {
    /// Certificates that the ledger didn't have.
    pub added: usize,
    /// Certificates that it has now.
    pub total: usize,
    /// Trouble with the sources.
    pub findings: Vec<Finding>,
    /// What the findings add up to.
    pub verdict: Verdict,
}

/// Merges history into a ledger, which is made if there is none.
///
/// What could be read is always kept, but the ledger counts as recorded now only if all could.
pub fn record(history: &History, path: &Path, settings: &Settings) -> Result<Recorded, Error> {
    let mut findings = history.findings.clone();
    let verdict = settings.judge(&mut findings);
    let unwritten =
        |error: io::Error| Error::Ledger(format!("{} can't be written, and is unchanged: {error}", path.display()));
    let _lock = lock(&resolve(path)).map_err(unwritten)?;
    let old = read_existing(path).map_err(|fault| {
        let place = fault.sources.first().map_or_else(|| path.display().to_string(), ToString::to_string);
        Error::Ledger(format!("{place}: {}; it is left untouched: {}", fault.message, fault.help.join("; ")))
    })?;
    let before = distinct(old.certificates.iter().collect()).len();
    let mut all =
        distinct(old.certificates.iter().chain(history.issued.iter().chain(&history.held).flatten()).collect());
    all.par_sort_unstable_by_key(|certificate| (certificate.not_before, &certificate.issuer, &certificate.serial));

    let (last, is_whole) = (old.ledgers.first().and_then(|ledger| ledger.1), verdict != Verdict::Unknown);
    if is_whole || all.len() > before {
        let recorded_at = if is_whole { Some(settings.now) } else { last };
        replace_file(path, |out| ledger::write(&all, recorded_at, out)).map_err(unwritten)?;
    }
    Ok(Recorded { added: all.len().saturating_sub(before), total: all.len(), findings, verdict })
}

fn read_existing(path: &Path) -> Result<Found, Finding> {
    let no_ledger =
        || Finding::unreadable(source_of(path), "this is no ledger", "give --ledger a new file, or a ledger");
    match std::fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && path.as_os_str() != "-" => return Ok(Found::default()),
        Ok(metadata) if metadata.is_file() => {}
        _ => return Err(no_ledger()),
    }
    let bytes_read = AtomicU64::new(0);
    let document = Document::open(path, source_of(path), &bytes_read)?;
    let mut found = match sniff(&document.head, path, Given::Directly) {
        Kind::Empty if !document.has_more() => Found::default(),
        Kind::Ledger => ledger::read(document)?,
        _ => return Err(no_ledger()),
    };
    found.findings.pop().map_or(Ok(found), Err)
}

/// The ledger itself is replaced, so a lock on it would not hold. The system frees this one if we die.
fn lock(ledger: &Path) -> io::Result<File> {
    let file = if cfg!(unix) {
        File::open(folder_of(ledger))?
    } else {
        File::options().create(true).append(true).read(true).open(ledger.with_extension("lock"))?
    };
    file.lock().map(|()| file)
}
