//! The orders as a plan that `check` reads.

use std::io::{self, Write};

use rayon::iter::Either;

use super::inert::{as_code_point, escaped};
use crate::model::{Order, Verdict, When};
use crate::name::{clean, is_plain};
use crate::report::{Job, Placement, Report};

/// A schedule lists what is to be ordered, in the order of placing. Other jobs list every order.
pub(super) fn listed(report: &Report) -> impl Iterator<Item = (&Order, Placement<'_>)> + Clone {
    match report.job {
        Job::Schedule | Job::Due => Either::Left(report.passing()),
        _ => Either::Right(report.orders()),
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escaped(&text.replace('\\', "\\\\").replace('"', "\\\""), as_code_point))
}

pub(super) fn toml(report: &Report, out: &mut impl Write) -> io::Result<()> {
    for (nth, (order, placement)) in listed(report).enumerate() {
        out.write_all(if nth == 0 { b"[[certificate]]\nnames = [" } else { b"\n[[certificate]]\nnames = [" })?;
        for (nth, name) in order.names.iter().enumerate() {
            let comma = if nth == 0 { "" } else { ", " };
            if is_plain(name) { write!(out, "{comma}\"{name}\"") } else { write!(out, "{comma}{}", quoted(name)) }?;
        }
        out.write_all(b"]\n")?;
        if order.when != When::Now || report.job != Job::Pack {
            writeln!(out, "at = {}", placement.at)?;
        }
        for (key, value) in [("account", order.terms().account.as_deref()), ("profile", report.profile_of(order))] {
            value.map(|value| writeln!(out, "{key} = {}", quoted(value))).transpose()?;
        }
        if order.terms().ari {
            out.write_all(b"ari = true\n")?;
        }
    }
    Ok(())
}

pub(super) fn text(report: &Report, out: &mut impl Write) -> io::Result<()> {
    if report.job == Job::Due {
        // These lines get acted on, so a doubtful run has none.
        let mut due = report.passing().filter(|_| report.verdict != Verdict::Unknown);
        return due.try_for_each(|(order, _)| writeln!(out, "{}", order.names));
    }
    let fits_a_line = |(order, placement): (&Order, Placement<'_>)| {
        let is_typable = |name: &str| {
            let is_spelled = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_*:".contains(&byte));
            is_spelled && !name.starts_with(['-', ':']) && clean(name) == name
        };
        let has_terms = order.account() != "default" || order.terms().profile.is_some() || order.terms().ari;
        placement.at == report.now && !has_terms && !order.names.is_empty() && order.names.iter().all(is_typable)
    };
    if !listed(report).all(fits_a_line) {
        return toml(report, out);
    }
    listed(report).try_for_each(|(order, _)| writeln!(out, "{}", order.names.join(" ")))
}
