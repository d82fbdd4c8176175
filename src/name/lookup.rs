//! The budget and the group that a name belongs to.

use std::borrow::Cow;
use std::net::{IpAddr, Ipv6Addr};

use super::{MAX_LABEL_BYTES, MAX_NAME_BYTES, SuffixList, Suffixes, address, clean};

/// Which registered domain is charged for a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BudgetBy {
    /// That of the whole list, as Let's Encrypt does.
    #[default]
    Ca,
    /// That of the ICANN section, which is the stricter reading.
    Icann,
}

/// The key that an identifier is charged to. A name that is itself a suffix is its own key.
pub(crate) fn budget_key<'a>(name: &'a str, list: &SuffixList, by: BudgetBy) -> Cow<'a, str> {
    match address(name) {
        Some(IpAddr::V4(_)) => name.into(),
        Some(IpAddr::V6(address)) => format!("{}/64", Ipv6Addr::from_bits(address.to_bits() >> 64 << 64)).into(),
        None => {
            let found = list.find(name);
            let suffix = if by == BudgetBy::Ca { found.full } else { found.icann };
            suffix.domain().unwrap_or(name).into()
        }
    }
}

/// The report row of a budget key. An IPv6 key has no dot, so it stays whole.
pub(crate) fn group_key<'a>(key: &'a str, list: &SuffixList) -> Cow<'a, str> {
    if key.ends_with("/64") { key.into() } else { budget_key(key, list, BudgetBy::Icann) }
}

/// What a [`Lookup`] found its input to be.
#[derive(Clone, Copy, Debug)]
pub enum Host<'a> {
    /// A host name, with its suffixes.
    Dns(Suffixes<'a>),
    /// An IP address.
    Ip(IpAddr),
}

/// One host name or address, as a person typed it.
pub struct Lookup<'a> {
    identifier: Cow<'a, str>,
    list: &'a SuffixList,
}

impl<'a> Lookup<'a> {
    /// Cleans the input, or says why it is neither a host name nor an address.
    pub fn new(input: &'a str, list: &'a SuffixList) -> Result<Self, &'static str> {
        let lookup = Self { identifier: clean(input), list };
        let name = lookup.name();
        let (mut spelled, mut gaps, mut last) = (true, false, b'.');
        for byte in name.bytes() {
            spelled &= matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-' | b'_');
            gaps |= (byte == b'.') & (last == b'.');
            last = byte;
        }
        if address(&lookup.identifier).is_some() {
            Ok(lookup)
        } else if !spelled {
            Err("not a host name: it has a character that host names can't hold")
        } else if gaps || last == b'.' {
            Err("not a host name: it has an empty label")
        } else if name.len() > MAX_LABEL_BYTES
            && (name.len() > MAX_NAME_BYTES || name.split('.').any(|label| label.len() > MAX_LABEL_BYTES))
        {
            Err("not a host name: it or one of its labels is too long")
        } else if name.bytes().rev().take_while(|&byte| byte != b'.').all(|byte| byte.is_ascii_digit()) {
            Err("not an address, and a host name can't end in a number")
        } else {
            Ok(lookup)
        }
    }

    /// The name in lower case and punycode, less a leading `*.`.
    pub fn name(&self) -> &str {
        self.identifier.strip_prefix("*.").unwrap_or(&self.identifier)
    }

    /// Its suffixes, or the address that it is.
    pub fn host(&self) -> Host<'_> {
        address(self.name()).map_or_else(|| Host::Dns(self.list.find(self.name())), Host::Ip)
    }

    /// The key that `check` would charge. An ICANN suffix has none.
    pub fn budget(&self, by: BudgetBy) -> Option<Cow<'_, str>> {
        match self.host() {
            Host::Dns(found) if found.icann.domain().is_none() => None,
            _ => Some(budget_key(&self.identifier, self.list, by)),
        }
    }
}
