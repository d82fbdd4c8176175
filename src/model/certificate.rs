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
pub struct Serial(Identity);

/// RFC 5280, section 4.1.2.2.
const SERIAL_BYTES: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Identity {
    /// Big-endian, with leading zeros.
    Number([u8; SERIAL_BYTES]),
    /// Some private CAs pay no heed to the RFC.
    LongNumber(Box<[u8]>),
    /// Cert Spotter's own identifier, where a reply doesn't tell the serial number.
    LogEntry(Box<str>),
}

impl Serial {
    /// A serial number, given its big-endian bytes.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let bytes = &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..];
        let Some(padding) = SERIAL_BYTES.checked_sub(bytes.len()) else {
            return Self(Identity::LongNumber(bytes.into()));
        };
        let mut number = [0; SERIAL_BYTES];
        number[padding..].copy_from_slice(bytes);
        Self(Identity::Number(number))
    }

    pub(crate) fn from_hex(hex: &str) -> Option<Self> {
        let byte = |digits: &[u8]| {
            digits.iter().try_fold(0, |byte, &digit| Some(byte << 4 | char::from(digit).to_digit(16)? as u8))
        };
        let bytes: Option<Vec<u8>> = hex.as_bytes().rchunks(2).rev().map(byte).collect();
        bytes.filter(|bytes| !bytes.is_empty()).map(|bytes| Self::from_bytes(&bytes))
    }

    pub(crate) fn from_log_entry(id: &str) -> Self {
        Self(Identity::LogEntry(id.into()))
    }

    /// The serial number in lower-case hex, where it is known.
    pub fn hex(&self) -> Option<String> {
        let bytes = match &self.0 {
            Identity::Number(number) => {
                &number[number.iter().take(SERIAL_BYTES - 1).take_while(|&&byte| byte == 0).count()..]
            }
            Identity::LongNumber(number) => number,
            Identity::LogEntry(_) => return None,
        };
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
        Some(digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect())
    }

    pub(crate) fn log_entry(&self) -> Option<&str> {
        if let Identity::LogEntry(id) = &self.0 { Some(id) } else { None }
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
