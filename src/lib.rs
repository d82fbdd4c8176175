//! Plans around Let's Encrypt's rate limits: will an order be refused, when will it pass, and what
//! should change?
//!
//! Read or build a [`Plan`] and a [`History`], choose [`Settings`], and call a job: [`check`],
//! [`audit`], [`schedule`], [`due`], [`pack`] or [`forecast`]. Each returns a [`Report`], which
//! [`render`] writes in any [`Format`]. The jobs touch no file, clock or network.
//!
//! ```
//! use certbudget::{History, Order, Outcome, Plan, Settings, Source, Verdict, check};
//!
//! let settings = Settings::new("2027-01-04T09:00:00Z".parse()?);
//! let order = |n| Order::new([format!("pr-{n}.example.com").as_str()], Source::new("previews"));
//! let plan = Plan { orders: (1..=51).map(order).collect(), ..Plan::default() };
//!
//! let report = check(plan, &History::default(), &settings)?;
//! assert_eq!(report.verdict, Verdict::Blocked);
//! let (_, last) = report.orders().last().unwrap();
//! let Outcome::Refused { retry_at, .. } = last.outcome else { unreachable!() };
//! assert_eq!(retry_at, Some("2027-01-04T12:21:36Z".parse()?));
//! # Ok::<(), certbudget::Error>(())
//! ```

// In the order in which data flows. `docs/development.md` says what may import what.
mod input;

mod bulk;
mod error;
mod model;
mod name;
mod policy;
mod time;
mod words;

mod engine;

mod diagnose;
mod remedy;
mod report;

mod jobs;

mod output;
mod render;

pub use error::Error;
#[cfg(feature = "network")]
pub use input::{CtClient, CtService};
pub use input::{Reader, Recorded, record};
pub use jobs::{
    AuditOptions, Explanation, ForecastOptions, audit, check, due, explain, forecast, pack, reissue_all, schedule,
};
pub use model::{
    Certificate, Code, Finding, History, Issuer, KeyType, LeftOut, LoggedError, Order, Plan, Serial, Severity, Source,
    Terms, Verdict, WayOut, When,
};
pub use name::{BudgetBy, Host, Lookup, NameSet, Section, Suffix, SuffixList, Suffixes};
pub use policy::{KnownIssuer, Limit, Override, Policy, Settings};
pub use remedy::Wildcards;
pub use render::{Format, Style, render};
pub use report::{Budget, Domain, Outcome, Placement, Report};
pub use time::Time;

/// The parts of a [`Report`] that only some jobs or formats have a use for.
pub mod parts {
    pub use crate::report::{
        Detail, Forecast, HistoryCounts, IssuedCertificate, Job, Packing, Rules, Schedule, Status, Week, Zone,
    };
}

/// What the `certbudget` command needs beyond the jobs, for others who build a front end.
pub mod frontend {
    pub use crate::input::{Progress, read_lines, read_text, read_toml};
    pub use crate::output::replace_file;
    pub use crate::render::{LookupFormat, LookupPrinter, inert, render_explanations, render_findings};
    pub use crate::time::parse_duration;
}
