//! The CA's limits by name, and the overrides that it grants.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::time::{Seconds, spelled_seconds};

/// One of Let's Encrypt's limits. The planner models the first three; logs can name the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// New certificates for one registered domain.
    CertificatesPerDomain,
    /// Certificates for one exact set of names.
    CertificatesPerSet,
    /// New orders of one account.
    OrdersPerAccount,
    /// Failed validations of one name by one account.
    FailedAuthorizations,
    /// An account that may not order some names until its owner unpauses it.
    Paused,
    /// New accounts from one address.
    RegistrationsPerIp,
    /// A rate limit with a wording that we don't know.
    Other,
}

impl Limit {
    /// The kebab-case name.
    pub fn name(self) -> &'static str {
        match self {
            Self::CertificatesPerDomain => "certificates-per-domain",
            Self::CertificatesPerSet => "certificates-per-set",
            Self::OrdersPerAccount => "orders-per-account",
            Self::FailedAuthorizations => "failed-authorizations",
            Self::Paused => "paused",
            Self::RegistrationsPerIp => "registrations-per-ip",
            Self::Other => "other",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// So many tokens per period. The count is also the burst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Quota {
    pub(crate) count: u32,
    #[serde(deserialize_with = "spelled_seconds")]
    pub(crate) period: Seconds,
}

/// A higher limit that the CA has granted to one domain or one account.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Override {
    /// `certificates-per-domain` or `orders-per-account`.
    pub limit: Limit,
    /// The budget key that it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub domain: Option<String>,
    /// The account that it is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Tokens per the limit's usual period; also the burst.
    pub count: u32,
}

impl Override {
    pub(crate) fn holder(&self) -> String {
        match (&self.domain, &self.account) {
            (Some(domain), _) => domain.clone(),
            (_, account) => format!("account {}", account.as_deref().unwrap_or_default()),
        }
    }
}
