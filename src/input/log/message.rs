//! The CA's own wordings, old and new.

use memchr::memmem;

use super::cursor::Cursor;
use crate::name::NameSet;
use crate::policy::Limit;
use crate::time::{Seconds, Time};

/// Single words, since a line may break between any two.
pub(super) const CUES: [&str; 3] = ["many", "prevented", "ratelimited"];

/// How far the problem's type stands from its message at most.
const TYPE_TO_DETAIL: usize = 200;

pub(super) struct Message {
    pub(super) limit: Limit,
    pub(super) names: NameSet,
    pub(super) capacity: Option<u32>,
    pub(super) period: Option<Seconds>,
    pub(super) retry_at: Option<Time>,
}

impl Message {
    fn new(limit: Limit) -> Self {
        Self { limit, names: NameSet::default(), capacity: None, period: None, retry_at: None }
    }
}

/// The message whose cue is at `hit`.
pub(super) fn parse(log: &[u8], hit: usize) -> Option<Message> {
    known(Cursor(&log[hit..])).or_else(|| unknown(log, hit))
}

fn known(mut text: Cursor<'_>) -> Option<Message> {
    if text.take("prevented from requesting certificates for") {
        return Some(Message { names: text.names(","), ..Message::new(Limit::Paused) });
    }
    text.take("many").then_some(())?;
    let subjects = [
        ("certificates", Limit::CertificatesPerDomain),
        ("new orders", Limit::OrdersPerAccount),
        ("failed authorizations", Limit::FailedAuthorizations),
        ("new registrations", Limit::RegistrationsPerIp),
        ("registrations", Limit::RegistrationsPerIp),
    ];
    let (_, limit) = subjects.into_iter().find(|(words, _)| text.take(words))?;
    let mut message = Message { capacity: text.size(), ..Message::new(limit) };
    match limit {
        Limit::CertificatesPerDomain if !text.take("already issued for") => return None,
        Limit::CertificatesPerDomain if text.take_any(&["this exact set of", "exact set of"]) => {
            text.take_any(&["identifiers", "domains"]);
            (message.limit, message.period) = (Limit::CertificatesPerSet, text.period());
            message.names = if text.take(":") { text.names(",") } else { NameSet::default() };
        }
        Limit::CertificatesPerDomain => {
            text.take_any(&["multiple names (", ":", "/64"]);
            message.names = text.names("\0");
            if text.take("and") {
                text.number();
                text.take_any(&["others )", "other )"]);
            }
        }
        Limit::FailedAuthorizations if text.take("for") => message.names = text.names("\0"),
        _ => {
            let origins = [
                "from this account",
                "from this ip address",
                "from this /48 subnet of ipv6 addresses",
                "for this ip range",
                "for this ip",
            ];
            (text.take_any(&origins) || text.take("recently")).then_some(())?;
        }
    }
    message.period = message.period.or_else(|| text.period());
    Some(Message { retry_at: text.retry_at(), ..message })
}

/// The problem type `rateLimited`, with no known message beside it.
fn unknown(log: &[u8], hit: usize) -> Option<Message> {
    let after = log[hit..].strip_prefix(b"ratelimited").filter(|_| log[..hit].ends_with(b"error:"))?;
    let next_problem = memmem::find(&after[..after.len().min(TYPE_TO_DETAIL)], b"urn:");
    let ahead = log.len() - after.len() + next_problem.unwrap_or(TYPE_TO_DETAIL.min(after.len()));
    // A problem document may give its `detail` first.
    let near = &log[hit.saturating_sub(4 * TYPE_TO_DETAIL)..hit];
    let opening = memchr::memrchr(b'{', near).filter(|&opening| memmem::find(&near[opening..], b"detail").is_some());
    let start = opening.map_or(hit, |opening| hit - near.len() + opening);
    let mut cues = CUES.iter().flat_map(|cue| memmem::find_iter(&log[start..ahead], cue));
    if cues.any(|cue| known(Cursor(&log[start + cue..])).is_some()) {
        return None;
    }
    let retry = memmem::find(&log[hit..ahead], b"retry after");
    Some(Message {
        retry_at: retry.and_then(|retry| Cursor(&log[hit + retry..]).retry_at()),
        ..Message::new(Limit::Other)
    })
}
