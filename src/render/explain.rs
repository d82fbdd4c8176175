//! Explained errors, for a terminal or as JSON.

use std::io::{self, Write};

use serde::Serialize;

use super::terminal::{BOLD, Page};
use super::{Format, Style, json};
use crate::jobs::Explanation;
use crate::policy::Limit;
use crate::time::Time;
use crate::words::{count, span};

#[derive(Serialize)]
struct Document<'a> {
    errors: &'a [Explanation],
}

/// Writes [`Format::Json`] as such, and any other format as text.
pub fn render_explanations(
    errors: &[Explanation],
    now: Time,
    format: Format,
    style: &Style,
    mut out: &mut dyn Write,
) -> io::Result<()> {
    if format == Format::Json {
        return json::line(&Document { errors }, &mut out);
    }
    let (mut page, plain) = (Page { style, out }, anstyle::Style::new());
    for (nth, error) in errors.iter().enumerate() {
        if nth > 0 {
            page.gap()?;
        }
        let subject = error.key.as_deref().map(|key| format!(": {}", key.replace(',', ", "))).unwrap_or_default();
        page.paragraph("", BOLD, &format!("{}{subject}", error.limit), BOLD)?;
        let retry = match error.retry_at {
            Some(time) if time > now => format!("after {}, in {}", time.spelled(), span(time - now)),
            Some(time) => format!("after {}, which has passed", time.spelled()),
            None if error.limit == Limit::Paused => "not until the account is unpaused".into(),
            None => "the message gives no time".into(),
        };
        let waiting = match error.waiting_helps {
            Some(true) => "helps",
            Some(false) => "won't help by itself",
            None => "may help",
        };
        let seen = format!("{}, at {}", count(error.count, "time"), error.source);
        let lines = [
            ("limit", &*error.meaning),
            ("retry", &retry),
            ("waiting", waiting),
            ("do", &error.advice),
            ("seen", &seen),
        ];
        lines.iter().try_for_each(|(label, text)| page.paragraph(&format!("  {label:9}"), plain, text, plain))?;
    }
    Ok(())
}
