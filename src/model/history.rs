//! What is known of the past.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::{Certificate, Finding, Source};
use crate::bulk::{Numbered, Numbering};
use crate::name::NameSet;
use crate::policy::Limit;
use crate::time::{Seconds, Time};

/// Certificates that were issued and refusals that were logged. Copies are counted once.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// Certificates from any source, or `None` if no source was given.
    pub issued: Option<Vec<Certificate>>,
    /// The store of the client that will order, if one was given. It is history too.
    pub held: Option<Vec<Certificate>>,
    /// Rate-limit errors from clients' logs.
    pub errors: Vec<LoggedError>,
    /// Each ledger that was read, and when it was last recorded in full.
    pub ledgers: Vec<(Source, Option<Time>)>,
    /// Trouble in reading all this.
    pub findings: Vec<Finding>,
}

/// One refusal by the CA, as a client logged it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedError {
    /// The limit that was hit.
    pub limit: Limit,
    /// The domain or names that it concerns. Empty if the text doesn't tell.
    pub names: NameSet,
    /// Whether `names` is only the client's label for a certificate, which may have more.
    pub labelled: bool,
    /// The size of the bucket.
    pub capacity: Option<u32>,
    /// The period that the message names, in seconds.
    pub period: Option<Seconds>,
    /// When the CA said to try again.
    pub retry_at: Option<Time>,
    /// For a pause: when the CA last told of it, if the log shows that.
    pub paused_at: Option<Time>,
    /// Whether it came from the staging server.
    pub staging: bool,
    /// How often it was logged.
    pub count: usize,
    /// Where the latest stands.
    pub source: Source,
}

impl History {
    /// The union of both.
    pub fn merge(mut self, other: Self) -> Self {
        for (own, more) in [(&mut self.issued, other.issued), (&mut self.held, other.held)] {
            match (own.as_mut(), more) {
                (Some(own), Some(more)) => own.extend(more),
                (None, more) => *own = more,
                (Some(_), None) => {}
            }
        }
        self.errors.extend(other.errors);
        self.ledgers.extend(other.ledgers);
        self.findings.extend(other.findings);
        self
    }

    /// Each issuance once, by its fullest copy.
    pub fn certificates(&self) -> Vec<&Certificate> {
        distinct(self.issued.iter().chain(&self.held).flatten().collect())
    }
}

/// Keeps the order of first appearance.
pub(crate) fn distinct(copies: Vec<&Certificate>) -> Vec<&Certificate> {
    let Numbered { numbers, firsts, .. } =
        Numbering::of(copies.len(), |place| (&copies[place].serial, &copies[place].issuer));
    let mut kept: Vec<&Certificate> = firsts.iter().map(|&first| copies[first as usize]).collect();
    for (copy, number) in copies.into_iter().zip(numbers) {
        let fullest = &mut kept[number as usize];
        if !std::ptr::eq(copy, *fullest) && fullness(copy) > fullness(fullest) {
            *fullest = copy;
        }
    }
    merge_unnumbered(kept)
}

fn fullness(certificate: &Certificate) -> (bool, usize, bool, bool) {
    (!certificate.partial, certificate.names.len(), certificate.subject_key_id.is_some(), certificate.superseded)
}

/// A row without a serial number pairs off with one numbered copy of the same issuer, second and names.
fn merge_unnumbered(certificates: Vec<&Certificate>) -> Vec<&Certificate> {
    let is_numbered = |certificate: &Certificate| certificate.serial.log_entry().is_none();
    let mut unnumbered: HashMap<_, Vec<usize>> = HashMap::new();
    for (place, certificate) in certificates.iter().enumerate().filter(|(_, certificate)| !is_numbered(certificate)) {
        for name in certificate.names.iter() {
            unnumbered.entry((&certificate.issuer, certificate.not_before, name)).or_default().push(place);
        }
    }
    if unnumbered.is_empty() {
        return certificates;
    }
    let (mut paired, mut dropped) = (HashSet::default(), HashSet::default());
    for (place, copy) in certificates.iter().enumerate().filter(|(_, certificate)| is_numbered(certificate)) {
        let rows_of = |name| unnumbered.get(&(&copy.issuer, copy.not_before, name)).map_or(&[][..], Vec::as_slice);
        let is_same = |row: &Certificate| {
            if copy.partial { copy.names.without(&row.names).next().is_none() } else { copy.names == row.names }
        };
        let rows = copy.names.iter().map(rows_of).min_by_key(|rows| rows.len()).unwrap_or_default();
        if let Some(&row) = rows.iter().find(|&&row| !paired.contains(&row) && is_same(certificates[row])) {
            paired.insert(row);
            dropped.insert(if copy.partial { place } else { row });
        }
    }
    certificates.into_iter().enumerate().filter(|(place, _)| !dropped.contains(place)).map(|(_, kept)| kept).collect()
}
