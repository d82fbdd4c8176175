//! Small things done to text: counting, listing, shortening, splitting into lines.

use std::fmt::Display;

/// How many items a sentence lists before it counts the rest.
const LISTED: usize = 3;

/// "1 order", "2 orders".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b, c and 4 more".
pub(crate) fn some_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    first_of(items, LISTED)
}

pub(crate) fn first_of<T: Display>(items: impl IntoIterator<Item = T>, listed: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(listed).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        rest => format!("{shown} and {rest} more"),
    }
}

/// The start of a user's text, short enough to quote.
pub(crate) fn excerpt(text: &str) -> String {
    shortened(text, 80)
}

pub(crate) fn shortened(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// "3 h 21 min 36 s", without the units that are zero.
pub(crate) fn span(seconds: i64) -> String {
    let units = [(seconds / 86_400, "d"), (seconds / 3600 % 24, "h"), (seconds / 60 % 60, "min"), (seconds % 60, "s")];
    let parts: Vec<String> = units.iter().filter(|(n, _)| *n != 0).map(|(n, unit)| format!("{n} {unit}")).collect();
    if parts.is_empty() { "0 s".to_owned() } else { parts.join(" ") }
}

/// A lone CR ends a line too, or a whole file from an old Mac program would be one line.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = text;
    std::iter::from_fn(move || {
        let end = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).or((!rest.is_empty()).then_some(rest.len()))?;
        let (line, after) = rest.split_at(end);
        rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
        Some(line)
    })
}
