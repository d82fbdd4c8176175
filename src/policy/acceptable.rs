//! Which sets the CA accepts. The rules are those of Boulder's `policy/pa.go` and `ra/ra.go`.

use super::{Policy, Profile};
use crate::name::{MAX_LABEL_BYTES, MAX_NAME_BYTES, NameSet, SuffixList, address, parent};

/// Why the CA rejects an order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Reason {
    NoName,
    Range,
    Undecodable,
    Character,
    Wildcard,
    EmptyLabel,
    TooLong,
    TooManyLabels,
    Hyphen,
    Punycode,
    SingleLabel,
    UnlistedSuffix,
    PublicSuffix,
    ReservedAddress,
    AddressProfile,
    UnderWildcard,
    TooManyNames,
    UnknownProfile,
    Request,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rejection {
    pub(crate) reason: Reason,
    /// The place in the set of the name at fault.
    pub(crate) name: u16,
}

pub(crate) fn rejection(names: &NameSet, profile: &Profile, policy: &Policy, list: &SuffixList) -> Option<Rejection> {
    // `*` sorts before letters and digits, so wildcards are met before the names under them.
    let mut wildcard_parents: Vec<&str> = Vec::new();
    for (name, place) in names.iter().zip(0usize..) {
        let reason = match (address(name), name.strip_prefix("*.")) {
            _ if place >= profile.max_names => Some(Reason::TooManyNames),
            (Some(_), _) if is_internal(name, policy, list) => Some(Reason::ReservedAddress),
            (Some(_), _) => (!profile.addresses).then_some(Reason::AddressProfile),
            (None, Some(under)) => {
                wildcard_parents.push(under);
                host_fault(under, policy, list)
            }
            (None, None) => host_fault(name, policy, list).or_else(|| {
                let covered = !wildcard_parents.is_empty() && wildcard_parents.binary_search(&parent(name)?).is_ok();
                covered.then_some(Reason::UnderWildcard)
            }),
        };
        if let Some(reason) = reason {
            return Some(Rejection { reason, name: u16::try_from(place).unwrap_or(0) });
        }
    }
    names.is_empty().then_some(Rejection { reason: Reason::NoName, name: 0 })
}

/// Whether no public CA could certify it: a reserved address, or a name under no ICANN suffix.
pub(crate) fn is_internal(name: &str, policy: &Policy, list: &SuffixList) -> bool {
    match address(name) {
        Some(address) => policy.names.reserved_addresses.iter().any(|network| network.contains(address)),
        None => !name.contains('.') || list.find(name.trim_end_matches('.')).icann.section().is_none(),
    }
}

fn host_fault(name: &str, policy: &Policy, list: &SuffixList) -> Option<Reason> {
    // One pass without branches clears nearly every name. The rest are examined label by label.
    let (mut odd, mut dots, mut after_mark) = (name.len() > MAX_LABEL_BYTES, 0, true);
    for byte in name.bytes() {
        let is_mark = (byte == b'.') | (byte == b'-');
        odd |= (is_mark & after_mark) | !(is_mark | byte.is_ascii_lowercase() | byte.is_ascii_digit());
        dots += usize::from(byte == b'.');
        after_mark = is_mark;
    }
    if let Some(reason) = (odd || after_mark).then(|| spelling_fault(name)).flatten() {
        return Some(reason);
    }
    let icann = list.find(name).icann;
    match dots {
        0 => Some(Reason::SingleLabel),
        _ if dots >= policy.names.max_labels => Some(Reason::TooManyLabels),
        _ if icann.section().is_none() => Some(Reason::UnlistedSuffix),
        _ => icann.domain().is_none().then_some(Reason::PublicSuffix),
    }
}

fn spelling_fault(name: &str) -> Option<Reason> {
    if let Some(odd) = name.chars().find(|c| !matches!(c, 'a'..='z' | '0'..='9' | '-' | '.')) {
        return Some(match odd {
            _ if name.split_once('/').is_some_and(|(network, _)| address(network).is_some()) => Reason::Range,
            '*' => Reason::Wildcard,
            char::REPLACEMENT_CHARACTER => Reason::Undecodable,
            _ => Reason::Character,
        });
    }
    let label_fault = |label: &str| match label.as_bytes() {
        [] => Some(Reason::EmptyLabel),
        bytes if bytes.len() > MAX_LABEL_BYTES || name.len() > MAX_NAME_BYTES => Some(Reason::TooLong),
        [b'-', ..] | [.., b'-'] => Some(Reason::Hyphen),
        [b'x', b'n', b'-', b'-', ..] => (!decodes_to_nfc(label)).then_some(Reason::Punycode),
        [_, _, b'-', b'-', ..] => Some(Reason::Hyphen),
        _ => None,
    };
    name.split('.').find_map(label_fault)
}

fn decodes_to_nfc(label: &str) -> bool {
    let decoded = idna::punycode::decode_to_string(&label["xn--".len()..]);
    decoded.is_some_and(|text| icu_normalizer::ComposingNormalizerBorrowed::new_nfc().is_normalized(&text))
}

impl Reason {
    /// What is wrong, to follow the name at fault, and the remedy.
    pub(crate) fn wording(self) -> (&'static str, &'static str) {
        match self {
            Self::NoName => ("has no name", "give the certificate at least one name"),
            Self::Range => ("is a range of addresses", "list each address; a certificate can't cover a range"),
            Self::Undecodable => {
                ("has bytes that are not UTF-8", "save the file as UTF-8, or write the name in punycode")
            }
            Self::Character => (
                "has a character other than a-z, 0-9, `-` and `.`",
                "correct the name; manifests and requests need international names in punycode",
            ),
            Self::Wildcard => ("has a `*` that is not the whole first label", "write a wildcard as *.example.com"),
            Self::EmptyLabel => ("has an empty label", "remove the stray dot"),
            Self::TooLong => ("is too long", "keep a label to 63 bytes and a name to 253"),
            Self::TooManyLabels => ("has too many labels", "use a name with fewer dots"),
            Self::Hyphen => ("has a label with `-` at an end, or `--` in third place", "move the hyphen"),
            Self::Punycode => ("is not valid punycode", "type the name in Unicode, or convert it again"),
            Self::SingleLabel => {
                ("is a single label", "write the full name; if the line is a heading, start it with #")
            }
            Self::UnlistedSuffix => (
                "doesn't end in a public top-level domain",
                "use a public name, or a private CA for internal ones; for a new top-level domain, pass --psl",
            ),
            Self::PublicSuffix => ("is a public suffix, or a wildcard for one", "use a name in a domain that you hold"),
            Self::ReservedAddress => ("is a private or reserved address", "use a public address, or a private CA"),
            Self::AddressProfile => ("is an address, which its profile doesn't allow", "use the profile `shortlived`"),
            Self::UnderWildcard => ("stands beside a wildcard that covers it", "drop the name: the wildcard serves it"),
            Self::TooManyNames => {
                ("is one name more than its profile allows", "split the certificate, or pass --one-per-name")
            }
            Self::UnknownProfile => {
                ("is ordered under a profile that the CA doesn't have", "correct the profile's name")
            }
            Self::Request => ("is in a request that the CA rejects", "request DNS names and addresses only, as SANs"),
        }
    }
}
