//! What the readers yield.

use super::kubernetes::Object;
use crate::model::{Certificate, Code, Finding, Order, Source};
use crate::time::Time;

/// Faults that one file reports before the rest are only counted.
const FAULTS_PER_FILE: usize = 20;

#[derive(Default)]
pub(super) struct Found {
    pub(super) certificates: Vec<Certificate>,
    /// Certificates in Kubernetes Secrets.
    pub(super) secrets: Vec<Certificate>,
    pub(super) orders: Vec<Order>,
    /// Orders from signing requests.
    pub(super) requests: Vec<Order>,
    /// They refer to one another, so they become orders only when all are read.
    pub(super) objects: Vec<Object>,
    pub(super) ledgers: Vec<(Source, Option<Time>)>,
    pub(super) findings: Vec<Finding>,
    /// Whether it met a file that lies beside certificates, such as a key or a chain.
    pub(super) has_accessory: bool,
}

fn append<T>(own: &mut Vec<T>, more: Vec<T>) {
    if own.capacity() == 0 { *own = more } else { own.extend(more) }
}

impl Found {
    pub(super) fn add(&mut self, other: Self) {
        append(&mut self.certificates, other.certificates);
        append(&mut self.secrets, other.secrets);
        append(&mut self.orders, other.orders);
        append(&mut self.requests, other.requests);
        append(&mut self.objects, other.objects);
        append(&mut self.ledgers, other.ledgers);
        append(&mut self.findings, other.findings);
        self.has_accessory |= other.has_accessory;
    }

    pub(super) fn fail(&mut self, source: Source, message: impl Into<String>, help: impl Into<String>) {
        self.findings.push(Finding::unreadable(source, message, help));
    }

    pub(super) fn pass_over(&mut self, source: Source, message: impl Into<String>, help: impl Into<String>) {
        self.findings.push(Finding::new(Code::PassedOver, message, help).at([source]));
    }

    pub(super) fn has_failed(&self) -> bool {
        self.findings.iter().any(Finding::is_read_failure)
    }

    /// Keeps the first faults of one file.
    pub(super) fn abridge(&mut self) {
        if self.findings.len() > FAULTS_PER_FILE {
            self.findings.sort_by_key(|finding| finding.severity);
            let more = self.findings.len() - FAULTS_PER_FILE;
            self.findings.truncate(FAULTS_PER_FILE);
            self.findings[FAULTS_PER_FILE - 1].message += &format!(" (and {more} more faults in this file)");
        }
    }
}

impl From<Finding> for Found {
    fn from(finding: Finding) -> Self {
        Self { findings: vec![finding], ..Self::default() }
    }
}

impl FromIterator<Found> for Found {
    fn from_iter<I: IntoIterator<Item = Found>>(parts: I) -> Self {
        let mut whole = Self::default();
        parts.into_iter().for_each(|part| whole.add(part));
        whole
    }
}
