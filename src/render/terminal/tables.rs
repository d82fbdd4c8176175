//! The tables of the terminal report.

use std::io;

use super::page::{BOLD, GREEN, Page, RED, Row, YELLOW};
use crate::render::phrases::{self, Tone};
use crate::report::{Budget, Domain, Job, Report, Week};
use crate::time::{DAY, HOUR, Time};
use crate::words::{count, first_of};

const ROWS: usize = 20;
const BAR: usize = 10;
const NARROW_BAR: usize = 5;

/// With `--domain`, only the group that was asked for.
fn shown_domains(report: &Report) -> impl Iterator<Item = &Domain> + Clone {
    let is_asked = |domain: &Domain, asked: &str| {
        domain.domain == asked || domain.budgets.iter().any(|budget| budget.key == asked)
    };
    report
        .domains
        .iter()
        .filter(move |domain| report.detail.as_ref().is_none_or(|detail| is_asked(domain, &detail.domain)))
}

fn budget_count(report: &Report) -> usize {
    if report.detail.is_some() {
        shown_domains(report).map(|domain| domain.budgets.len()).sum()
    } else {
        report.budget_count
    }
}

pub(super) fn budgets(report: &Report, page: &mut Page<'_>) -> io::Result<()> {
    let header: &[&str] = match report.job {
        Job::Audit => &["Registered domain", ">Names", ">New 7d", ">Renewed", ">Left", "Used", ">Next in", ">Full in"],
        _ => &["Registered domain", ">Names", ">7 days", ">Left", ">Planned", "Budget", "Status"],
    };
    let most = page.style.most(ROWS);
    let rows = |bar: usize| {
        let (mut rows, mut left) = (Vec::new(), most);
        for domain in shown_domains(report).take(most) {
            let is_split = domain.budgets.iter().any(|budget| budget.key != domain.domain);
            rows.extend((is_split && left > 0).then(|| group_row(domain, report.job, header.len())));
            let budgets = &domain.budgets[..domain.budgets.len().min(left)];
            rows.extend(budgets.iter().map(|budget| budget_row(budget, if is_split { "  " } else { "" }, bar, report)));
            left -= budgets.len();
        }
        rows
    };
    let wide = rows(BAR);
    if wide.is_empty() {
        return Ok(());
    }
    let titles: Vec<&str> = header.iter().map(|title| title.trim_start_matches('>')).collect();
    let room = page.room_for_first(&titles, &wide);
    // A narrow bar is worth it only where it keeps a name on its row.
    let gained = room + 1..=room + BAR - NARROW_BAR;
    let fits = room > titles[0].len() && !wide.iter().any(|row| gained.contains(&row.cells[0].len()));
    page.table(header, if fits { wide } else { rows(NARROW_BAR) })?;
    page.rest(budget_count(report), most, "budget")?;
    page.gap()
}

fn group_row(domain: &Domain, job: Job, columns: usize) -> Row {
    let names: usize = domain.budgets.iter().map(|budget| budget.names.len()).sum();
    let totals = match job {
        Job::Audit => {
            [(domain.issued_7d - domain.renewals_7d).to_string(), domain.renewals_7d.to_string(), String::new()]
        }
        _ => [domain.issued_7d.to_string(), String::new(), domain.planned.to_string()],
    };
    let cells =
        [domain.domain.clone(), names.to_string()].into_iter().chain(totals).chain(std::iter::repeat(String::new()));
    Row { cells: cells.take(columns).collect(), ..Row::default() }
}

fn budget_row(budget: &Budget, indent: &str, bar: usize, report: &Report) -> Row {
    let (name, names, bar) =
        (format!("{indent}{}", budget.key), budget.names.len().to_string(), phrases::bar(budget, bar));
    let row: Row = if report.job == Job::Audit {
        let (new, renewed) = ((budget.issued_7d - budget.renewals_7d).to_string(), budget.renewals_7d.to_string());
        let (next, full) = (wait(budget.next_token_at, report.now), wait(Some(budget.full_at), report.now));
        [name, names, new, renewed, format!("{}/{}", budget.available, budget.capacity), bar, next, full].into()
    } else {
        let usage = format!("{bar} {:>2}/{}", phrases::used(budget), budget.capacity);
        let [issued, left, planned] =
            [budget.issued_7d, budget.available, budget.planned].map(|number| number.to_string());
        [name, names, issued, left, planned, usage, phrases::status(budget)].into()
    };
    let look = match phrases::tone(budget) {
        Tone::Good => GREEN,
        Tone::Tight => YELLOW,
        Tone::Bad => RED,
    };
    Row { look, ..row }
}

/// In two units, rounded up, so that it is never too early.
fn wait(time: Option<Time>, now: Time) -> String {
    let (seconds, minutes) = time.map_or((0, 0), |time| (time - now, (time - now + 59) / 60));
    let hours = (minutes + 59) / 60;
    match seconds {
        ..=0 => "-".into(),
        1..HOUR => format!("{minutes}m"),
        HOUR..DAY => format!("{}h {:02}m", minutes / 60, minutes % 60),
        _ => format!("{}d {:02}h", hours / 24, hours % 24),
    }
}

pub(super) fn weeks(report: &Report, page: &mut Page<'_>) -> io::Result<()> {
    let rows = |weeks: &[Week], name: &str| -> Vec<Row> {
        let row = |(nth, week): (usize, &Week)| {
            let name = if nth == 0 { name.to_owned() } else { String::new() };
            [name, week.start.date(), week.new.to_string(), week.renewals.to_string()].into()
        };
        weeks.iter().enumerate().map(row).collect()
    };
    if report.weeks.is_empty() {
        return Ok(());
    } else if report.job == Job::Forecast {
        let row = |week: &Week| {
            [week.start.date(), week.renewals.to_string(), week.new.to_string(), week.refused.to_string()].into()
        };
        page.table(&["Week from", ">Renewals", ">New", ">Refused"], report.weeks.iter().map(row).collect())?;
    } else {
        let (total, most) = (budget_count(report), page.style.most(ROWS / 4));
        let budgets = shown_domains(report).flat_map(|domain| &domain.budgets);
        let mut all: Vec<Row> = budgets.take(most).flat_map(|budget| rows(&budget.weeks, &budget.key)).collect();
        if total != 1 && report.detail.is_none() {
            all.extend(rows(&report.weeks, "all certificates"));
        }
        page.table(&["Budget", "Week from", ">New", ">Renewed"], all)?;
        page.rest(total, most, "budget")?;
    }
    page.gap()
}

pub(super) fn detail(report: &Report, page: &mut Page<'_>) -> io::Result<()> {
    let Some(detail) = report.detail.as_ref().filter(|detail| !detail.certificates.is_empty()) else { return Ok(()) };
    let most = page.style.most(ROWS);
    let zones = detail.zones.iter().take(most).map(|zone| {
        let [new_7d, renewals_7d, new, renewals] =
            [zone.new_7d, zone.renewals_7d, zone.new, zone.renewals].map(|number| number.to_string());
        [zone.zone.clone(), new_7d, renewals_7d, new, renewals].into()
    });
    page.table(&["Sub-zone", ">New 7d", ">Renewed 7d", ">New in all", ">Renewed in all"], zones.collect())?;
    page.rest(detail.zones.len(), most, "sub-zone")?;
    page.gap()?;
    page.paragraph("", BOLD, &format!("Certificates of {}, the newest first", detail.domain), BOLD)?;
    for certificate in detail.certificates.iter().take(most) {
        let label =
            format!("{}  {:7}  ", certificate.issued_at.spelled(), if certificate.renewal { "renewal" } else { "new" });
        let names = if page.style.all { certificate.names.join(", ") } else { certificate.names.brief() };
        page.paragraph(&label, anstyle::Style::new(), &names, anstyle::Style::new())?;
        page.unbroken("  --> ", super::page::BLUE, &certificate.source.to_string())?;
    }
    page.rest(detail.certificates.len(), most, "certificate")?;
    page.gap()
}

/// The times of a schedule, or the certificates of a packed plan.
pub(super) fn orders(report: &Report, page: &mut Page<'_>) -> io::Result<()> {
    if !matches!(report.job, Job::Schedule | Job::Due | Job::Pack) || report.passing().len() == 0 {
        return Ok(());
    }
    let passing: Vec<_> = report.passing().collect();
    let (batches, most) = (
        passing.chunk_by(|a, b| a.1.at == b.1.at && !page.style.all && report.job == Job::Schedule),
        page.style.most(ROWS / 2),
    );
    let rows = batches.clone().take(most).map(|batch| {
        let more =
            if batch.len() > 1 { format!(" and {}", count(batch.len() - 1, "more order")) } else { String::new() };
        [first_of(batch[0].0.names.iter(), 1) + &more, batch[0].1.at.spelled()].into()
    });
    let shown: usize = batches.take(most).map(<[_]>::len).sum();
    page.table(&["Order", "At"], rows.collect())?;
    page.rest(passing.len(), shown, "order")?;
    page.gap()
}
