//! The one report that every job returns and every format renders.

mod charts;
mod detail;
mod domains;
mod rows;
mod tally;

use serde::Serialize;

pub(crate) use charts::{Charts, Timeline, past_weeks};
pub use detail::{Detail, IssuedCertificate, Zone};
pub(crate) use domains::Table;
pub use domains::{Budget, Domain, Status};
pub(crate) use rows::Rows;
pub(crate) use tally::{Blocked, Tally};

use crate::model::{Finding, LeftOut, Order, Verdict};
use crate::policy::{Limit, Reason};
use crate::time::Time;

/// The job that made a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Job {
    /// [`check`](crate::check)
    Check,
    /// [`audit`](crate::audit)
    Audit,
    /// [`schedule`](crate::schedule)
    Schedule,
    /// [`due`](crate::due)
    Due,
    /// [`pack`](crate::pack)
    Pack,
    /// [`forecast`](crate::forecast)
    Forecast,
    /// [`reissue_all`](crate::reissue_all)
    Reissue,
}

/// What a job found.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// The job that made it.
    pub job: Job,
    /// The present.
    pub now: Time,
    /// What the findings add up to.
    pub verdict: Verdict,
    /// The rules and the list that were applied.
    pub rules: Rules,
    /// Distinct leaf certificates in the history.
    pub history: HistoryCounts,
    /// Planned certificates that are for other issuers.
    pub left_out: LeftOut,
    /// The worst first.
    pub domains: Vec<Domain>,
    /// How many budgets there are, those that [`most_domains`](crate::Settings::most_domains) left out included.
    pub budget_count: usize,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// When the last order passes, for the jobs that wait.
    pub schedule: Option<Schedule>,
    /// The horizon and first refusal of a forecast.
    pub forecast: Option<Forecast>,
    /// What `pack` saved.
    pub packing: Option<Packing>,
    /// Use week by week, the earliest first: the past for an audit that asks, the future for a forecast.
    pub weeks: Vec<Week>,
    /// The certificates behind the row that an audit asked about.
    pub detail: Option<Detail>,
    pub(crate) orders: Vec<Order>,
    pub(crate) placements: Vec<(Time, Fate)>,
    /// The limit and key of each gate that refuses orders.
    pub(crate) refusers: Vec<(Limit, String)>,
    /// The orders that pass, in the order in which they must be placed.
    pub(crate) sequence: Vec<u32>,
    /// The profile that the run gave to orders that name none.
    pub(crate) profile: Option<String>,
    pub(crate) charts: Charts,
}

impl Report {
    /// Each order with what became of it, in input order.
    pub fn orders(&self) -> impl ExactSizeIterator<Item = (&Order, Placement<'_>)> + Clone {
        (0..self.orders.len()).map(|nth| self.placed(nth))
    }

    /// The orders that pass, in the order in which they are placed.
    pub fn passing(&self) -> impl ExactSizeIterator<Item = (&Order, Placement<'_>)> + Clone {
        self.sequence.iter().map(|&nth| self.placed(nth as usize))
    }

    #[inline]
    fn placed(&self, nth: usize) -> (&Order, Placement<'_>) {
        let (at, fate) = self.placements[nth];
        let outcome = match fate {
            Fate::New => Outcome::New,
            Fate::Renewal => Outcome::Renewal,
            Fate::Held => Outcome::Held,
            Fate::Invalid(reason) => Outcome::Invalid { reason: reason.wording().0 },
            Fate::Refused { by, retry_at } => {
                let (limit, key) = &self.refusers[by as usize];
                Outcome::Refused { limit: *limit, key, retry_at: retry_at.unless_never() }
            }
        };
        (&self.orders[nth], Placement { at, outcome })
    }

    pub(crate) fn profile_of<'a>(&'a self, order: &'a Order) -> Option<&'a str> {
        order.terms().profile.as_deref().or(self.profile.as_deref())
    }

    /// Every budget, in the order of its domain.
    pub fn budgets(&self) -> impl Iterator<Item = &Budget> + Clone {
        self.domains.iter().flat_map(|domain| &domain.budgets)
    }
}

/// The rules and the list behind a report.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Rules {
    /// The CA's name.
    pub ca: String,
    /// The date of its rules.
    pub date: String,
    /// The date of the Public Suffix List, if it tells one.
    pub suffix_list_date: Option<String>,
}

/// Distinct leaf certificates in the history.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct HistoryCounts {
    /// This CA's, which are charged.
    pub certificates: usize,
    /// The staging server's, which are not.
    pub staging: usize,
    /// Anyone else's.
    pub other_issuers: usize,
}

/// When an order is placed, and what the CA says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement<'a> {
    /// Its own time, or the one that `schedule` chose.
    pub at: Time,
    /// What becomes of it.
    pub outcome: Outcome<'a>,
}

/// An [`Outcome`] as the report keeps it, in less space.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    New,
    Renewal,
    Held,
    Refused { by: u32, retry_at: Time },
    Invalid(Reason),
}

/// What becomes of an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome<'a> {
    /// Issued, at a token of each of its domains.
    New,
    /// Issued, at no cost to its domains.
    Renewal,
    /// Deployed already.
    Held,
    /// Over a limit.
    Refused {
        /// The limit with the longest wait.
        limit: Limit,
        /// The budget, the account, or the set's names joined by commas.
        key: &'a str,
        /// `None` if waiting doesn't help.
        retry_at: Option<Time>,
    },
    /// Not acceptable to the CA.
    Invalid {
        /// What is wrong with one of its names.
        reason: &'static str,
    },
}

impl Outcome<'_> {
    /// `new`, `renewal`, `held`, `refused` or `invalid`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Renewal => "renewal",
            Self::Held => "held",
            Self::Refused { .. } => "refused",
            Self::Invalid { .. } => "invalid",
        }
    }
}

/// How long a plan takes when each order waits for its tokens.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Schedule {
    /// When the last order is placed.
    pub finish_at: Time,
    /// When the slowest bucket, taken alone, could finish. No schedule is sooner.
    pub lower_bound: Time,
    /// The limit of that bucket, unless nothing has to wait.
    pub limit: Option<Limit>,
    /// Its key.
    pub key: Option<String>,
    /// How many orders pass now.
    pub at_once: usize,
}

/// What a forecast covers.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Forecast {
    /// Its horizon.
    pub until: Time,
    /// How many current certificates it renews.
    pub certificates: usize,
    /// When the first renewal is refused.
    pub first_refusal_at: Option<Time>,
}

/// What packing saved, and what that costs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Packing {
    /// Orders in the plan.
    pub before: usize,
    /// Orders in the packed plan.
    pub after: usize,
    /// Certificates that join several sets under one key.
    pub merged: usize,
    /// Those of them that are ordered sooner than one of their sets was planned.
    pub brought_forward: usize,
    /// Wildcards that replace siblings.
    pub wildcards: Vec<String>,
}

/// The use of 168 hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Week {
    /// When they start.
    pub start: Time,
    /// Certificates that cost their domains a token.
    pub new: u32,
    /// Certificates that didn't.
    pub renewals: u32,
    /// Orders that are refused.
    pub refused: u32,
}
