//! What is to be ordered.

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;

use super::{Finding, KeyType, Source, Verdict};
use crate::name::{NameSet, clean};
use crate::time::{Seconds, Time};

/// Orders, and what their readers had to say.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In input order.
    pub orders: Vec<Order>,
    /// The plan as already deployed, if one was given.
    pub baseline: Option<Vec<Order>>,
    /// Certificates in the input that this CA will never see.
    pub left_out: LeftOut,
    /// Trouble in reading all this.
    pub findings: Vec<Finding>,
}

/// Planned certificates for other issuers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct LeftOut {
    /// For the staging server.
    pub staging: usize,
    /// For any other issuer.
    pub other_issuers: usize,
}

/// One planned certificate.
#[derive(Clone, Debug)]
pub struct Order {
    /// Its exact set.
    pub names: NameSet,
    /// When it is placed.
    pub when: When,
    /// `None` stands for the default terms.
    pub terms: Option<Arc<Terms>>,
    /// Where it was read.
    pub source: Source,
}

/// When an order is placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum When {
    /// At once.
    Now,
    /// At this time, or at once if it is past.
    At(Time),
    /// So many seconds from now.
    After(Seconds),
}

impl When {
    pub(crate) fn resolve(self, now: Time) -> Time {
        match self {
            Self::Now => now,
            Self::At(time) => time.max(now),
            Self::After(delay) => now + delay.max(0),
        }
    }
}

/// What an order says beyond its names and time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Terms {
    /// The ACME account; by default `default`.
    pub account: Option<String>,
    /// The certificate profile.
    pub profile: Option<String>,
    /// Whether the client sends ARI's `replaces`.
    pub ari: bool,
    /// The key's algorithm, where the input tells.
    pub key_type: Option<KeyType>,
    /// The Kubernetes namespace that asks for it.
    pub namespace: Option<String>,
    /// The line of each name, in the set's order, where names have lines of their own.
    pub name_lines: Vec<usize>,
    /// Why the CA would reject the request whatever its names.
    pub defect: Option<&'static str>,
}

const DEFAULT_ACCOUNT: &str = "default";

/// The most orders in a plan or a forecast.
pub(crate) const MAX_ORDERS: usize = 10_000_000;

static DEFAULT_TERMS: Terms = Terms {
    account: None,
    profile: None,
    ari: false,
    key_type: None,
    namespace: None,
    name_lines: Vec::new(),
    defect: None,
};

impl Order {
    /// An order to place at once, for names as a person typed them.
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>, source: Source) -> Self {
        let names = NameSet::new(&mut names.into_iter().map(clean).collect::<Vec<_>>());
        Self::of(names, source)
    }

    pub(crate) fn of(names: NameSet, source: Source) -> Self {
        Self { names, when: When::Now, terms: None, source }
    }

    /// The same order on other terms.
    pub fn with(self, terms: Terms) -> Self {
        Self { terms: (terms != DEFAULT_TERMS).then(|| Arc::new(terms)), ..self }
    }

    /// Its terms, or the default ones.
    pub fn terms(&self) -> &Terms {
        self.terms.as_deref().unwrap_or(&DEFAULT_TERMS)
    }

    /// The account that places it.
    pub fn account(&self) -> &str {
        self.terms().account.as_deref().unwrap_or(DEFAULT_ACCOUNT)
    }

    /// Where the set's nth name stands.
    pub(crate) fn source_of_name(&self, nth: usize) -> Source {
        self.terms().name_lines.get(nth).map_or_else(|| self.source.clone(), |&line| self.source.at(line))
    }
}

impl Plan {
    /// Takes `deployed` as the baseline. Of its findings, those that the plan repeats are dropped.
    pub fn with_baseline(mut self, deployed: Plan) -> Self {
        let known: foldhash::HashSet<_> = deployed.findings.iter().map(|old| (old.code, &old.message)).collect();
        self.findings.retain(|finding| {
            finding.verdict == Verdict::Unknown || !known.contains(&(finding.code, &finding.message))
        });
        self.findings.extend(deployed.findings.iter().filter(|finding| finding.is_read_failure()).cloned());
        // A review shows a remark only on a line of the change, so point at an order, and a name, that is new.
        if !self.findings.is_empty() {
            let old: foldhash::HashSet<&NameSet> = deployed.orders.iter().map(|order| &order.names).collect();
            let added: foldhash::HashSet<&Source> =
                self.orders.iter().filter(|order| !old.contains(&order.names)).map(|order| &order.source).collect();
            self.findings.iter_mut().for_each(|finding| finding.sources.sort_by_key(|source| !added.contains(source)));
        }
        if self.orders.iter().any(|order| order.terms().name_lines.len() > 1) {
            let old: foldhash::HashSet<&str> = deployed.orders.iter().flat_map(|order| order.names.iter()).collect();
            for order in &mut self.orders {
                let added = order.names.iter().position(|name| !old.contains(name));
                order.source = added.map_or_else(|| order.source.clone(), |nth| order.source_of_name(nth));
            }
        }
        Self { baseline: Some(deployed.orders), ..self }
    }

    /// Makes every name its own certificate, as Caddy orders them.
    pub fn one_per_name(self) -> Self {
        Self { orders: split(&self.orders), baseline: self.baseline.as_deref().map(split), ..self }
    }
}

/// A name in several sets is ordered once. Copies of one set stay copies.
fn split(orders: &[Order]) -> Vec<Order> {
    let mut first_sets: HashMap<_, &NameSet> = HashMap::default();
    let mut singles = Vec::with_capacity(orders.len());
    for order in orders {
        for (nth, name) in order.names.iter().enumerate() {
            if **first_sets.entry((name, order.when, order.account())).or_insert(&order.names) == order.names {
                let single =
                    Order { when: order.when, ..Order::of(NameSet::new(&mut [name]), order.source_of_name(nth)) };
                singles.push(single.with(Terms { name_lines: Vec::new(), ..order.terms().clone() }));
            }
        }
    }
    singles
}
