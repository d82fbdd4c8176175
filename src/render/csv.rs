//! One table for a spreadsheet: the orders, or for an audit the budgets.

use std::io::{self, Write};

use super::inert::cell;
use crate::model::Order;
use crate::report::{Job, Outcome, Placement, Report};

pub(super) fn report(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    // The library's conversion would hide that a pipe was closed.
    let mut row = |cells: &[&str]| {
        cells
            .iter()
            .try_for_each(|text| writer.write_field(cell(text).as_bytes()))
            .and_then(|()| writer.write_record(None::<&[u8]>))
            .map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
    };
    if report.job == Job::Audit {
        row(&[
            "group",
            "budget",
            "name_count",
            "capacity",
            "issued_7d",
            "renewals_7d",
            "available",
            "next_token_at",
            "full_at",
            "status",
        ])?;
        for (domain, budget) in
            report.domains.iter().flat_map(|domain| domain.budgets.iter().map(move |budget| (domain, budget)))
        {
            let [capacity, issued, renewals, available] =
                [budget.capacity, budget.issued_7d, budget.renewals_7d, budget.available]
                    .map(|number| number.to_string());
            let (names, next) =
                (budget.names.len().to_string(), budget.next_token_at.map(|time| time.to_string()).unwrap_or_default());
            row(&[
                &domain.domain,
                &budget.key,
                &names,
                &capacity,
                &issued,
                &renewals,
                &available,
                &next,
                &budget.full_at.to_string(),
                &super::phrases::status(budget),
            ])?;
        }
    } else {
        row(&["names", "account", "profile", "at", "ari", "outcome", "limit", "key", "retry_at", "path", "line"])?;
        let order_row = |(order, placement): (&Order, Placement<'_>)| {
            let (limit, key, retry_at) = match placement.outcome {
                Outcome::Refused { limit, key, retry_at } => {
                    (limit.name(), key, retry_at.map(|time| time.to_string()).unwrap_or_default())
                }
                _ => ("", "", String::new()),
            };
            let (profile, ari) =
                (report.profile_of(order).unwrap_or_default(), if order.terms().ari { "true" } else { "" });
            let (at, line) =
                (placement.at.to_string(), order.source.line.map(|line| line.to_string()).unwrap_or_default());
            row(&[
                &order.names.join(" "),
                order.account(),
                profile,
                &at,
                ari,
                placement.outcome.name(),
                limit,
                key,
                &retry_at,
                order.source.path(),
                &line,
            ])
        };
        super::plan::listed(report).try_for_each(order_row)?;
    }
    writer.flush()
}
