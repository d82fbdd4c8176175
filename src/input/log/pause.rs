//! When an account was told of its pause. Clients log no time that can be relied on, but the unpause link
//! holds one. Nothing else is taken from that link.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use memchr::memmem;
use serde::Deserialize;

use crate::time::Time;

/// Boulder's `unpause.GenerateJWT` sets it to the time of the refusal.
#[derive(Deserialize)]
struct Claims {
    iat: u32,
}

/// `text` starts with the message, in the letter case of the log.
pub(super) fn told_at(text: &[u8]) -> Option<Time> {
    let (mark, rest) = (b"unpause?jwt=", text.get(1..)?);
    let start = memmem::find(rest, mark)?;
    // A message that lost its link must not borrow the next one's.
    memmem::find(&rest[..start], b"prevented").is_none().then_some(())?;
    let payload = rest[start + mark.len()..].split(|&byte| byte == b'.').nth(1)?;
    let claims: Claims = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
    Some(Time::from_unix(claims.iat.into()))
}
