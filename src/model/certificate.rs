//! An issued certificate, reduced to what the rate limits depend on.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Source;
use crate::name::NameSet;
use crate::time::{Seconds, Time};

/// A leaf certificate.
#[derive(Clone, Debug)]
pub struct Certificate {
    /// Its DNS and IP SANs.
    pub names: NameSet,
    /// Whether it may have more names than these, as a row from crt.sh may.
    pub partial: bool,
    /// Who signed it.
    pub issuer: Arc<Issuer>,
    /// With the issuer, what tells one issuance from another.
    pub serial: Serial,
    /// The first second of its validity.
    pub not_before: Time,
    /// The last second of its validity.
    pub not_after: Time,
    /// Its key's algorithm, where known.
    pub key_type: Option<KeyType>,
    /// Whether it has a Subject Key Identifier, where known. That tells profiles apart.
    pub subject_key_id: Option<bool>,
    /// Whether its client's store holds a later version, so that it won't be renewed.
    pub superseded: bool,
    /// Where it was read.
    pub source: Source,
}

impl Certificate {
    pub(crate) fn lifetime(&self) -> Seconds {
        self.not_after - self.not_before + 1
    }

    pub(crate) fn is_valid_at(&self, time: Time) -> bool {
        (self.not_before..=self.not_after).contains(&time)
    }
}

/// The two parts of an issuer's name that every source tells alike.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Issuer {
    /// `O`
    pub organization: String,
    /// `CN`
    pub common_name: String,
}

/// What identifies a certificate among its issuer's.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Serial {
    /// The serial number in lower-case hex, without leading zeros.
    Number(Box<str>),
    /// Cert Spotter's own identifier, where a reply doesn't tell the serial number.
    LogEntry(Box<str>),
}

impl Serial {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Self {
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).skip_while(|&digit| digit == 0);
        let mut hex = String::with_capacity(digits.clone().count());
        hex.extend(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])));
        Self::Number(hex.into())
    }

    pub(crate) fn from_hex(hex: &str) -> Option<Self> {
        let is_hex = !hex.is_empty() && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hex.then(|| Self::Number(hex.trim_start_matches('0').to_ascii_lowercase().into()))
    }

    pub(crate) fn number(&self) -> Option<&str> {
        match self {
            Self::Number(hex) => Some(if hex.is_empty() { "0" } else { hex }),
            Self::LogEntry(_) => None,
        }
    }
}

/// The algorithm of a certificate's key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyType {
    /// RSA.
    Rsa,
    /// ECDSA.
    Ecdsa,
}
