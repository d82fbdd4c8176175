//! The policy file: every number of the CA.

use std::net::IpAddr;
use std::ops::Range;

use serde::Deserialize;

use super::{Limit, Quota};
use crate::error::Error;
use crate::model::{Certificate, Issuer};
use crate::name::{address, clean};
use crate::time::{DAY, Seconds, Time, spelled_seconds};

const BUILT_IN: [(&str, &str); 2] = [
    ("letsencrypt", include_str!("../../data/letsencrypt.toml")),
    ("letsencrypt-staging", include_str!("../../data/letsencrypt-staging.toml")),
];

/// A period of a century still has a step that fits 64 bits of nanoseconds.
const LONGEST_PERIOD: Seconds = 100 * 366 * DAY;

/// A CA's limits, profiles and rules for names.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    name: String,
    date: Time,
    #[serde(deserialize_with = "spelled_seconds")]
    pub(crate) renewal_period: Seconds,
    #[serde(deserialize_with = "spelled_seconds")]
    pub(crate) backdate: Seconds,
    pub(crate) max_set_bytes: usize,
    pub(crate) default_profile: String,
    pub(crate) environment: Environment,
    production: Production,
    staging: Staging,
    pub(crate) limits: Limits,
    renewal: Renewal,
    #[serde(rename = "profile")]
    pub(crate) profiles: Vec<Profile>,
    pub(crate) names: NameRules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Environment {
    Production,
    Staging,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Production {
    organization: String,
    servers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Staging {
    issuer_contains: Vec<String>,
    issuer_starts: Vec<String>,
    servers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Limits {
    pub(crate) certificates_per_domain: Quota,
    pub(crate) certificates_per_set: Quota,
    pub(crate) orders_per_account: Quota,
    failed_authorizations: Quota,
    registrations_per_ip: Quota,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Renewal {
    due_divisor: Seconds,
    #[serde(deserialize_with = "spelled_seconds")]
    short_lifetime: Seconds,
    short_due_divisor: Seconds,
    window_divisor: Seconds,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Profile {
    pub(crate) name: String,
    pub(crate) max_names: usize,
    pub(crate) addresses: bool,
    subject_key_id: bool,
    #[serde(deserialize_with = "spelled_seconds")]
    lifetime: Seconds,
    #[serde(default)]
    changes: Vec<Change>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    from: Time,
    #[serde(deserialize_with = "spelled_seconds")]
    lifetime: Seconds,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct NameRules {
    pub(crate) max_labels: usize,
    pub(crate) reserved_addresses: Vec<Network>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Network {
    start: IpAddr,
    prefix: u32,
}

impl TryFrom<String> for Network {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(start, prefix)| start.parse().ok().zip(prefix.parse().ok()));
        parts.map(|(start, prefix)| Self { start, prefix }).ok_or(format!("`{text}` is not a range such as 10.0.0.0/8"))
    }
}

impl Network {
    pub(crate) fn contains(self, address: IpAddr) -> bool {
        match (self.start, address) {
            (IpAddr::V4(start), IpAddr::V4(other)) => {
                (start.to_bits() ^ other.to_bits()).leading_zeros() >= self.prefix
            }
            (IpAddr::V6(start), IpAddr::V6(other)) => {
                (start.to_bits() ^ other.to_bits()).leading_zeros() >= self.prefix
            }
            _ => false,
        }
    }
}

impl Profile {
    pub(crate) fn lifetime_at(&self, time: Time) -> Seconds {
        let in_force = self.changes.iter().filter(|change| change.from <= time).max_by_key(|change| change.from);
        in_force.map_or(self.lifetime, |change| change.lifetime)
    }
}

impl Policy {
    /// Let's Encrypt's production rules.
    pub fn letsencrypt() -> Self {
        Self::parse(BUILT_IN[0].1).expect("the tests parse the embedded rules")
    }

    /// `letsencrypt` or `letsencrypt-staging`.
    pub fn named(name: &str) -> Option<Self> {
        Self::parse(built_in(name)?).ok()
    }

    /// Reads a policy file like those in `data/`. With `based-on`, it need only say what differs.
    pub fn parse(text: &str) -> Result<Self, Error> {
        let policy: Self = merged(text)?.try_into().map_err(broken)?;
        let limits = &policy.limits;
        let quotas = [
            limits.certificates_per_domain,
            limits.certificates_per_set,
            limits.orders_per_account,
            limits.failed_authorizations,
            limits.registrations_per_ip,
        ];
        let Renewal { due_divisor, short_due_divisor, window_divisor, .. } = policy.renewal;
        let lifetimes =
            |profile: &Profile| profile.changes.iter().map(|change| change.lifetime).fold(profile.lifetime, i64::min);
        if quotas.iter().any(|quota| quota.count == 0 || !(1..=LONGEST_PERIOD).contains(&quota.period)) {
            Err(broken("every limit needs a count of at least 1, and a period between 1s and 100 years"))
        } else if [due_divisor, short_due_divisor, window_divisor].iter().any(|&divisor| divisor < 1) {
            Err(broken("the divisors under [renewal] must be at least 1"))
        } else if policy.profiles.iter().any(|profile| profile.max_names == 0 || lifetimes(profile) <= policy.backdate)
        {
            Err(broken("every profile needs room for a name, and a lifetime longer than `backdate`"))
        } else if policy.profile(&policy.default_profile).is_none() {
            Err(broken("`default-profile` names no [[profile]]"))
        } else {
            Ok(policy)
        }
    }

    /// The CA's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The day as of which the rules hold, as `YYYY-MM-DD`.
    pub fn date(&self) -> String {
        self.date.date()
    }

    pub(crate) fn quota(&self, limit: Limit) -> Option<Quota> {
        match limit {
            Limit::CertificatesPerDomain => Some(self.limits.certificates_per_domain),
            Limit::CertificatesPerSet => Some(self.limits.certificates_per_set),
            Limit::OrdersPerAccount => Some(self.limits.orders_per_account),
            Limit::FailedAuthorizations => Some(self.limits.failed_authorizations),
            Limit::RegistrationsPerIp => Some(self.limits.registrations_per_ip),
            Limit::Paused | Limit::Other => None,
        }
    }

    pub(crate) fn profile(&self, name: &str) -> Option<usize> {
        self.profiles.iter().position(|profile| profile.name == name)
    }

    pub(crate) fn profile_names(&self) -> String {
        self.profiles.iter().map(|profile| profile.name.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// The profile that a certificate was most likely ordered under. Ties go to the first listed.
    pub(crate) fn profile_of(&self, certificate: &Certificate) -> Option<&Profile> {
        let (names, has_address) =
            (certificate.names.len(), certificate.names.iter().any(|name| address(name).is_some()));
        let fitting =
            self.profiles.iter().filter(|profile| names <= profile.max_names && (profile.addresses || !has_address));
        fitting.min_by_key(|profile| {
            let same_lifetime = profile.lifetime_at(certificate.not_before + self.backdate) == certificate.lifetime();
            let same_shape = certificate.subject_key_id.is_none_or(|has| has == profile.subject_key_id);
            let short = self.is_short(profile.lifetime);
            (short != self.is_short(certificate.lifetime()), !same_shape, !same_lifetime)
        })
    }

    fn is_short(&self, lifetime: Seconds) -> bool {
        lifetime < self.renewal.short_lifetime
    }

    /// When a client renews a certificate.
    pub(crate) fn due(&self, not_after: Time, lifetime: Seconds) -> Time {
        let divisor = if self.is_short(lifetime) { self.renewal.short_due_divisor } else { self.renewal.due_divisor };
        not_after - lifetime / divisor
    }

    /// When an order that replaces a certificate is exempt from the limits.
    pub(crate) fn renewal_window(&self, not_before: Time, lifetime: Seconds) -> Range<Time> {
        let (due, margin) = (self.due(not_before + (lifetime - 1), lifetime), lifetime / self.renewal.window_divisor);
        due - margin..due + margin
    }

    /// `None` for another CA.
    pub(crate) fn environment_of_issuer(&self, issuer: &Issuer) -> Option<Environment> {
        let is_staging = |part: &str| {
            self.staging.issuer_contains.iter().any(|mark| part.contains(mark))
                || self.staging.issuer_starts.iter().any(|mark| part.starts_with(mark))
        };
        if is_staging(&issuer.common_name) || is_staging(&issuer.organization) {
            Some(Environment::Staging)
        } else {
            (issuer.organization == self.production.organization).then_some(Environment::Production)
        }
    }

    /// `None` for another CA.
    pub(crate) fn environment_of_server(&self, url: &str) -> Option<Environment> {
        let host = clean(url);
        [(Environment::Production, &self.production.servers), (Environment::Staging, &self.staging.servers)]
            .into_iter()
            .find_map(|(environment, servers)| servers.iter().any(|server| *server == host).then_some(environment))
    }
}

fn built_in(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, text)| *text)
}

fn broken(fault: impl ToString) -> Error {
    Error::Rules(format!("not a usable policy: {}", fault.to_string().split_whitespace().collect::<Vec<_>>().join(" ")))
}

/// The file's keys over those of its base, table by table.
fn merged(text: &str) -> Result<toml::Table, Error> {
    // The library's own rendering would quote the file, which may be a key given by mistake.
    let mut own: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let before = text.as_bytes().iter().take(error.span().map_or(0, |span| span.start));
        broken(format!("line {}: {}", before.filter(|&&byte| byte == b'\n').count() + 1, error.message()))
    })?;
    let Some(base) = own.remove("based-on") else { return Ok(own) };
    let mut table = merged(base.as_str().and_then(built_in).ok_or(broken("`based-on` must name a built-in policy"))?)?;
    for (key, value) in own {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(changes)) => inner.extend(changes),
            (_, value) => drop(table.insert(key, value)),
        }
    }
    Ok(table)
}
