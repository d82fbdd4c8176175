//! The page's charts. Shapes are SVG that stretches, and labels are HTML, so that they stay legible on a phone.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::{cut, text};
use crate::policy::Limit;
use crate::report::{Report, Timeline, Week};
use crate::time::Time;
use crate::words::count;

const WIDTH: i64 = 1000;
const HEIGHT: i64 = 200;
/// Weeks ahead that the bars show.
const WEEKS: usize = 52;

pub(super) fn timelines(report: &Report) -> Markup {
    let charts = &report.charts;
    html! { @if !charts.timelines.is_empty() {
        section {
            h2 { "Tokens over time" }
            p.legend {
                span.swatch.before {} "history" span.swatch.plan {} "the plan" span.swatch.refill {} "refill" span.swatch.refusal {} "refusals"
            }
            div.charts { @for line in &charts.timelines { (timeline(line, report.now)) } }
            @if charts.has_more { p.cut { "More budgets are under pressure than have a chart: see the table." } }
        }
    } }
}

fn timeline(line: &Timeline, now: Time) -> Markup {
    let (start, end) =
        (line.past.first().map_or(now, |point| point.0), line.future.last().map_or(now, |point| point.0));
    let x = |time: Time| (time - start) * WIDTH / (end - start).max(1);
    let y = |tokens: u32| HEIGHT - i64::from(tokens) * HEIGHT / i64::from(line.capacity);
    let shape = |points: &[(Time, u32)], class: &str| {
        let path: String = points.iter().map(|&(time, tokens)| format!("{},{} ", x(time), y(tokens))).collect();
        let (from, to) = (points.first().map_or(0, |point| x(point.0)), points.last().map_or(0, |point| x(point.0)));
        html! { polygon.(class) points={ (from) "," (HEIGHT) " " (path) (to) "," (HEIGHT) } {} polyline.(class) points=(path) {} }
    };
    let planned = line.future.partition_point(|point| point.0 <= line.last_order_at);
    let refusals: BTreeSet<i64> = line.refusals.iter().map(|&time| x(time)).collect();
    let marks: String = refusals.iter().map(|x| format!("M{x} {HEIGHT}v-30")).collect();
    let subject = match line.limit {
        Limit::OrdersPerAccount => format!("account {}", line.key),
        Limit::CertificatesPerSet => format!("exact set {}", line.key),
        _ => line.key.clone(),
    };
    let (subject, place_of_now) = (text(&subject, 80), x(now) / 10);
    html! {
        figure {
            figcaption { b { (subject) } @if !line.refusals.is_empty() { span.refused { (count(line.refused, "refusal")) } } }
            div.plot {
                div.scale { span { (line.capacity) } span { "0" } }
                div.canvas {
                    svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label={ "Tokens of " (subject) " over time" } {
                        (shape(&line.past, "before"))
                        (shape(&line.future[planned.saturating_sub(1)..], "refill"))
                        path.now d={ "M" (x(now)) " 0V" (HEIGHT) } {}
                        (shape(&line.future[..planned], "plan"))
                        path.refusal d=(marks) {}
                    }
                    span.now style={ "left:" (place_of_now) "%" } { "now" }
                    div.axis { span { (start.short()) } span { "full " (end.short()) } }
                }
            }
        }
    }
}

pub(super) fn weeks(report: &Report) -> Markup {
    let charts = &report.charts;
    let past = if report.weeks.is_empty() || report.forecast.is_some() { &charts.past_weeks } else { &report.weeks };
    let (past, coming) =
        (&past[past.len().saturating_sub(WEEKS)..], &charts.coming_weeks[..charts.coming_weeks.len().min(WEEKS)]);
    let total = |week: &Week| week.new + week.renewals + week.refused;
    let highest = past.iter().chain(coming).map(total).max().unwrap_or(0);
    let height = |number: u32| format!("height:{:.1}%", f64::from(number) * 85.0 / f64::from(highest));
    let columns = past.len() + coming.len();
    html! { @if highest > 0 {
        section {
            h2 { "Use per week" }
            p.legend { span.swatch.plan {} "new" span.swatch.before {} "renewals" span.swatch.refusal {} "refused" }
            div.weeks.dense[columns > 14] {
                @for (nth, week) in past.iter().chain(coming).enumerate() {
                    div.week.next[nth == past.len()] title={ "From " (week.start.date()) ": " (week.new) " new, " (week.renewals) " renewals, " (week.refused) " refused" } {
                        div.stack {
                            @if total(week) > 0 { b { (total(week)) } }
                            i.refusal style=(height(week.refused)) {} i.plan style=(height(week.new)) {} i.before style=(height(week.renewals)) {}
                        }
                        span { @if nth.abs_diff(past.len()) % columns.div_ceil(6) == 0 { (week.start.short().get(..6).unwrap_or_default()) } }
                    }
                }
            }
            (cut(charts.coming_weeks.len(), WEEKS, "weeks ahead"))
        }
    } }
}
