//! What a client writes around the CA's message: the names that it ordered, and the server.

use memchr::memmem;

use super::cursor::Cursor;
use super::message::Message;
use crate::model::{LoggedError, Source};
use crate::name::NameSet;
use crate::policy::Limit;

/// `before` reaches back to the previous message at most, and `after` starts with this one.
pub(super) fn complete(message: Message, before: &[u8], after: &[u8], source: Source) -> LoggedError {
    let line_start = |text: &[u8]| memchr::memrchr(b'\n', text).map_or(0, |end| end + 1);
    let line = &before[line_start(before)..];
    let line_end = memchr::memchr(b'\n', after).unwrap_or(after.len());
    let rest = &after[..memmem::find(&after[1..line_end.max(1)], b"many").unwrap_or(line_end)];
    // Traefik and certbot may break their line before the message.
    let earlier = &before[..before.len() - line.len()];
    let two_lines = &before[line_start(&earlier[..earlier.len().saturating_sub(1)])..];

    let is_named = matches!(
        message.limit,
        Limit::CertificatesPerDomain | Limit::CertificatesPerSet | Limit::FailedAuthorizations | Limit::Paused
    );
    let (names, labelled) = match message.names {
        names if !names.is_empty() || !is_named => (names, false),
        _ => ordered(two_lines, line, rest)
            .map(|names| (names, false))
            .or(label(two_lines).map(|name| (name, true)))
            .unwrap_or_default(),
    };
    // Caddy and Traefik use both servers in one log, and log an error on a line that stands alone.
    let stands_alone = [&b"\"level\""[..], b"acme: error", b"http 429", b"create order"]
        .iter()
        .any(|mark| memmem::find(line, mark).is_some());
    let staging =
        is_staging(line).or(is_staging(rest)).or_else(|| is_staging(before).filter(|_| !stands_alone)).unwrap_or(false);
    let Message { limit, capacity, period, retry_at, .. } = message;
    LoggedError { limit, names, labelled, capacity, period, retry_at, paused_at: None, staging, count: 1, source }
}

fn after<'a>(text: &'a [u8], word: &str) -> Option<Cursor<'a>> {
    memmem::rfind(text, word.as_bytes()).map(|start| Cursor(&text[start + word.len()..]))
}

fn filled(names: NameSet) -> Option<NameSet> {
    (!names.is_empty()).then_some(names)
}

/// Traefik's `domains [A B]`, or Caddy's `"identifier":"NAME"` and `[NAME] Obtain`.
fn ordered(two_lines: &[u8], line: &[u8], rest: &[u8]) -> Option<NameSet> {
    let traefik = || filled(after(two_lines, "for the domains [")?.names(""));
    let identifier = |text: &[u8]| {
        let mut value = after(text, "\"identifier\"").or(after(text, "\\\"identifier\\\""))?;
        filled(value.take(":").then(|| value.names("\0"))?)
    };
    let obtained = || {
        filled(after(&line[..memmem::find(line, b"] obtain").or(memmem::find(line, b"] renew"))?], "[")?.names("\0"))
    };
    identifier(line).or_else(|| identifier(rest)).or_else(obtained).or_else(traefik)
}

/// certbot's `Failed to renew certificate NAME with error:`. On a clash it appends `-0001`.
fn label(two_lines: &[u8]) -> Option<NameSet> {
    filled(after(two_lines, "failed to renew certificate ")?.names("\0"))
}

/// By the last server that the text names.
fn is_staging(text: &[u8]) -> Option<bool> {
    let servers = memmem::rfind_iter(text, b"acme-").map(|start| &text[start + b"acme-".len()..]);
    servers
        .filter(|rest| rest.starts_with(b"staging") || rest.starts_with(b"v0"))
        .map(|rest| rest.starts_with(b"staging"))
        .next()
}
