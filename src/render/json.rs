//! The JSON report. Its fields are a contract: see `docs/json.md`.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use super::inert::{as_code_point, escaped};
use crate::model::{Finding, LeftOut, Order, Source, Verdict};
use crate::name::NameSet;
use crate::policy::Limit;
use crate::report::{
    Detail, Domain, Forecast, HistoryCounts, Job, Outcome, Packing, Placement, Report, Rules, Schedule, Week,
};
use crate::time::Time;

const SCHEMA: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    job: Job,
    now: Time,
    verdict: Verdict,
    rules: &'a Rules,
    history: HistoryCounts,
    left_out: LeftOut,
    #[serde(skip_serializing_if = "Option::is_none")]
    schedule: &'a Option<Schedule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    forecast: &'a Option<Forecast>,
    #[serde(skip_serializing_if = "Option::is_none")]
    packing: &'a Option<Packing>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    weeks: &'a [Week],
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: &'a Option<Detail>,
    domains: &'a [Domain],
    #[serde(serialize_with = "orders")]
    orders: &'a Report,
    findings: &'a [Finding],
}

#[derive(Serialize)]
struct OrderEntry<'a> {
    names: &'a NameSet,
    source: &'a Source,
    account: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<&'a str>,
    at: Time,
    outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    limit: Option<Limit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<&'a str>,
    /// Null for a refusal that waiting doesn't end.
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_at: Option<Option<Time>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
}

fn orders<'a, S: Serializer>(report: &&'a Report, serializer: S) -> Result<S::Ok, S::Error> {
    let entry = |(order, placement): (&'a Order, Placement<'a>)| {
        let (limit, key, retry_at, reason) = match placement.outcome {
            Outcome::Refused { limit, key, retry_at } => (Some(limit), Some(key), Some(retry_at), None),
            Outcome::Invalid { reason } => (None, None, None, Some(reason)),
            Outcome::New | Outcome::Renewal | Outcome::Held => (None, None, None, None),
        };
        let (names, source, account, profile) =
            (&order.names, &order.source, order.account(), report.profile_of(order));
        OrderEntry {
            names,
            source,
            account,
            profile,
            at: placement.at,
            outcome: placement.outcome.name(),
            limit,
            key,
            retry_at,
            reason,
        }
    };
    serializer.collect_seq(report.orders().map(entry))
}

pub(super) fn report(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let document = Document {
        schema: SCHEMA,
        job: report.job,
        now: report.now,
        verdict: report.verdict,
        rules: &report.rules,
        history: report.history,
        left_out: report.left_out,
        schedule: &report.schedule,
        forecast: &report.forecast,
        packing: &report.packing,
        weeks: &report.weeks,
        detail: &report.detail,
        domains: &report.domains,
        orders: report,
        findings: &report.findings,
    };
    line(&document, out)
}

/// One value on one line.
pub(super) fn line(value: &impl Serialize, out: &mut impl Write) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut *out, Inert))?;
    out.write_all(b"\n")
}

/// JSON ends up in CI logs too. A parser reads these escapes as the characters that they stand for.
struct Inert;

impl Formatter for Inert {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        writer.write_all(escaped(fragment, as_code_point).as_bytes())
    }
}
