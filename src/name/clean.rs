//! From what people type to the identifier that a client would send.

use std::borrow::Cow;
use std::net::IpAddr;

use idna::AsciiDenyList;

use super::MAX_NAME_BYTES;

const QUOTES: [char; 7] = ['"', '\'', '`', '\u{2018}', '\u{2019}', '\u{201c}', '\u{201d}'];

/// Drops quotes, scheme, port, path and trailing dot, lower-cases, and converts to punycode.
/// What is no name stays as it was, so that the reason for rejecting it can be told.
pub(crate) fn clean(typed: &str) -> Cow<'_, str> {
    if is_plain(typed) && !typed.ends_with('.') {
        return Cow::Borrowed(typed);
    }
    let typed = typed.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || QUOTES.contains(&c));
    let host = host_part(typed);
    // Punycode takes quadratic time, and text of this length is no name anyway.
    let converted = (!host.is_ascii() && host.len() <= 4 * MAX_NAME_BYTES)
        .then(|| idna::domain_to_ascii_cow(host.as_bytes(), AsciiDenyList::EMPTY).ok())
        .flatten();
    let name = converted.as_deref().unwrap_or(host);
    let name = name.strip_suffix('.').filter(|bare| !bare.is_empty()).unwrap_or(name);
    Cow::Owned(verbatim(if name.is_empty() { typed } else { name }).into_owned())
}

/// A name from a manifest, request or certificate, which reaches the CA as it is.
pub(crate) fn verbatim(name: &str) -> Cow<'_, str> {
    if is_plain(name) {
        return Cow::Borrowed(name);
    }
    Cow::Owned(address(name).map_or_else(|| name.to_ascii_lowercase(), |address| address.to_string()))
}

pub(crate) fn is_plain(name: &str) -> bool {
    // No early exit: this way it is vectorised.
    name.bytes().fold(true, |plain, byte| plain & matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'*'))
}

fn host_part(typed: &str) -> &str {
    let typed = typed.get(..3).filter(|start| start.eq_ignore_ascii_case("ip:")).map_or(typed, |_| &typed[3..]);
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    if typed.split_once('/').is_some_and(|(network, length)| is_number(length) && address(network).is_some()) {
        return typed; // A CIDR range, which dropping "the path" would turn into one address.
    }
    let is_scheme = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+');
    let url = typed.split_once("://").filter(|(scheme, _)| is_scheme(scheme)).map(|(_, rest)| rest);
    let authority = url.unwrap_or(typed).split(['/', '?', '#']).next().unwrap_or_default();
    // Outside a URL, `@` marks an e-mail address, which is no host.
    let host = if url.is_some() { authority.rsplit('@').next().unwrap_or_default() } else { authority };
    if let Some((inner, _)) = host.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        && address(inner).is_some()
    {
        return inner;
    }
    host.split_once(':').filter(|(_, port)| is_number(port)).map_or(host, |(host, _)| host)
}

pub(crate) fn address(name: &str) -> Option<IpAddr> {
    let likely = name.ends_with(|c: char| c.is_ascii_digit()) || name.bytes().take(5).any(|byte| byte == b':');
    if likely { name.parse().ok() } else { None }
}

/// The name less its first label.
pub(crate) fn parent(name: &str) -> Option<&str> {
    name.bytes().position(|byte| byte == b'.').map(|dot| &name[dot + 1..])
}

/// The names in a line or a cell.
pub(crate) fn split_names(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';' | '|'))
        .filter(|word| !word.trim_matches(QUOTES).is_empty())
}

/// Whether a variable or template in it has yet to be filled in.
pub(crate) fn is_template(text: &str) -> bool {
    memchr::memchr3(b'$', b'{', b'%', text.as_bytes()).is_some()
        && (text.contains('$') || ["{{", "{%", "<%", "%("].iter().any(|mark| text.contains(mark)))
}

/// Whether a word was meant as a host, valid or not. Tells lists of names from other text.
pub(crate) fn looks_like_host(word: &str) -> bool {
    let name = clean(word);
    let is_tld = |label: &str| label.len() > 1 && label.starts_with(|c: char| c.is_ascii_alphabetic());
    let spelled = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_*${}".contains(&byte));
    address(&name).is_some()
        || spelled && name.rsplit_once('.').is_some_and(|(_, last)| is_tld(last) || is_template(last))
}

#[cfg(test)]
mod tests {
    use super::clean;

    #[test]
    fn typed_names_become_identifiers() {
        for (typed, name) in [
            (" \"WWW.Example.COM.\" ", "www.example.com"),
            ("https://me:pw@shop.example.com:8443/a?b#c", "shop.example.com"),
            ("example.com/?next=https://other.org", "example.com"),
            ("*.Bücher.de", "*.xn--bcher-kva.de"),
            ("IP:8.8.8.8", "8.8.8.8"),
            ("8.8.8.8:443", "8.8.8.8"),
            ("https://[2606:4700:0::A]:443/", "2606:4700::a"),
            ("2606:4700::1:443", "2606:4700::1:443"),
            ("2606:4700::0./0", "2606:4700::"),
            ("8.8.8.0/24", "8.8.8.0/24"),
            ("me@example.com", "me@example.com"),
            ("/etc/hosts", "/etc/hosts"),
        ] {
            assert_eq!(clean(typed), name);
        }
    }
}
