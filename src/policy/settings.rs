//! Everything that a job takes besides its plan and history.

use std::borrow::Cow;
use std::net::Ipv6Addr;

use foldhash::HashSet;
use serde::Deserialize;

use super::{Environment, Limit, Override, Policy};
use crate::error::Error;
use crate::model::{Code, Finding, Issuer, Severity, Verdict};
use crate::name::{BudgetBy, Lookup, SuffixList, budget_key};
use crate::time::Time;
use crate::words::excerpt;

/// The rules and assumptions of a run. Start from [`Settings::new`] and set what differs.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The present.
    pub now: Time,
    /// The CA's rules.
    pub policy: Policy,
    /// The Public Suffix List.
    pub suffixes: SuffixList,
    /// Which registered domain is charged.
    pub budget_by: BudgetBy,
    /// Overrides that the CA has granted.
    pub overrides: Vec<Override>,
    /// Kubernetes issuers that are defined outside the plan.
    pub issuers: Vec<KnownIssuer>,
    /// The profile of orders that name none.
    pub profile: Option<String>,
    /// Tokens that must stay in each domain budget.
    pub reserve: u32,
    /// Count every certificate as this CA's.
    pub any_issuer: bool,
    /// Certificates issued earlier were renewals, though their predecessors are gone.
    pub renewals_before: Option<Time>,
    /// Findings to silence.
    pub allow: Vec<Code>,
    /// Findings that fail the run.
    pub deny: Vec<Code>,
    /// Let every warning fail the run.
    pub deny_warnings: bool,
    /// Keep only so many domains in the report, the worst. Findings and the verdict still cover all.
    pub most_domains: Option<usize>,
}

/// A cert-manager Issuer or ClusterIssuer that the plan refers to but doesn't hold.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownIssuer {
    /// Its name, or `namespace/name`.
    pub name: String,
    /// `letsencrypt` (the default), `letsencrypt-staging`, a directory URL, or any other CA's name.
    pub ca: Option<String>,
    /// The account that it orders with.
    pub account: Option<String>,
    /// The profile that it asks for.
    pub profile: Option<String>,
}

impl Settings {
    /// Let's Encrypt's production rules and the embedded list, at the given present.
    pub fn new(now: Time) -> Self {
        Self::with_rules(now, Policy::letsencrypt(), SuffixList::embedded())
    }

    /// The same with other rules.
    pub fn with_rules(now: Time, policy: Policy, suffixes: SuffixList) -> Self {
        Self {
            now,
            policy,
            suffixes,
            budget_by: BudgetBy::Ca,
            overrides: Vec::new(),
            issuers: Vec::new(),
            profile: None,
            reserve: 0,
            any_issuer: false,
            renewals_before: None,
            allow: Vec::new(),
            deny: Vec::new(),
            deny_warnings: false,
            most_domains: None,
        }
    }

    /// Refuses settings that can do nothing. Every job does this first.
    pub fn validate(&self) -> Result<(), Error> {
        let refuse = |message: String| Err(Error::Setting(message));
        let mut seen = HashSet::default();
        for granted in &self.overrides {
            let holder = (self.override_key(granted)?, granted.account.as_deref().map(str::to_lowercase));
            if !seen.insert((granted.limit, holder)) {
                return refuse(format!("{} has two overrides of {}: keep one", granted.holder(), granted.limit));
            }
        }
        let mut profiles = self.profile.iter().chain(self.issuers.iter().flat_map(|issuer| &issuer.profile));
        if let Some(name) = profiles.find(|name| self.policy.profile(name).is_none()) {
            return refuse(format!(
                "there is no profile `{}`: use one of {}",
                excerpt(name),
                self.policy.profile_names()
            ));
        }
        let for_domains = self.overrides.iter().filter(|granted| granted.limit == Limit::CertificatesPerDomain);
        let usual = self.policy.limits.certificates_per_domain.count;
        self.check_reserve("a domain", for_domains.map(|granted| granted.count).fold(usual, u32::max))?;
        for code in &self.allow {
            if matches!(code, Code::Refused | Code::Invalid | Code::Unreadable) {
                return refuse(format!(
                    "`{code}` can't be allowed: refusals, invalid orders and read failures always count"
                ));
            } else if self.deny.contains(code) {
                return refuse(format!("`{code}` is both allowed and denied: choose one"));
            }
        }
        Ok(())
    }

    pub(crate) fn check_reserve(&self, holder: &str, capacity: u32) -> Result<(), Error> {
        if self.reserve < capacity {
            return Ok(());
        }
        let reserve = self.reserve;
        Err(Error::Setting(format!(
            "a reserve of {reserve} leaves nothing of the {capacity} tokens of {holder}: lower it"
        )))
    }

    /// The budget key of a domain override, or `None` for an account's.
    pub(crate) fn override_key(&self, granted: &Override) -> Result<Option<String>, Error> {
        let refuse = |why: &str| {
            Err(Error::Setting(format!("the override of {} for {} {why}", granted.limit, excerpt(&granted.holder()))))
        };
        let domain = match (granted.limit, &granted.domain, &granted.account) {
            _ if granted.count == 0 => return refuse("has a count of 0: give the count that was granted"),
            (Limit::CertificatesPerDomain, Some(domain), None) => domain,
            (Limit::CertificatesPerDomain | Limit::OrdersPerAccount, None, Some(_)) => return Ok(None),
            (Limit::CertificatesPerDomain, ..) => return refuse("needs either `domain` or `account`"),
            (Limit::OrdersPerAccount, ..) => return refuse("needs `account`, and no `domain`"),
            _ => return refuse("can't exist: the CA overrides only certificates-per-domain and orders-per-account"),
        };
        match self.budget_of(domain) {
            Some(key) if key == crate::name::clean(domain) || key.ends_with("/64") => Ok(Some(key)),
            Some(key) => refuse(&format!("is not for a budget key: write domain = \"{key}\"")),
            None => refuse("is not for a budget key: name a registered domain"),
        }
    }

    /// The counts of the domain limit that accounts have been granted.
    pub(crate) fn account_overrides(&self) -> impl Iterator<Item = u32> {
        let for_domains = self.overrides.iter().filter(|granted| granted.limit == Limit::CertificatesPerDomain);
        for_domains.filter(|granted| granted.account.is_some()).map(|granted| granted.count)
    }

    /// The budget of a typed host, address or IPv6 `/64`.
    pub(crate) fn budget_of(&self, typed: &str) -> Option<String> {
        let network = typed.strip_suffix("/64").filter(|start| start.parse::<Ipv6Addr>().is_ok());
        Some(Lookup::new(network.unwrap_or(typed), &self.suffixes).ok()?.budget(self.budget_by)?.into_owned())
    }

    pub(crate) fn budget_key<'a>(&self, name: &'a str) -> Cow<'a, str> {
        budget_key(name, &self.suffixes, self.budget_by)
    }

    /// Whether this CA's limits apply to an environment, where `None` is another CA.
    pub(crate) fn charges(&self, environment: Option<Environment>) -> bool {
        self.any_issuer || environment == Some(self.policy.environment)
    }

    pub(crate) fn charges_issuer(&self, issuer: &Issuer) -> bool {
        self.charges(self.policy.environment_of_issuer(issuer))
    }

    pub(crate) fn wants(&self, code: Code) -> bool {
        !self.allow.contains(&code)
    }

    /// Applies `allow` and `deny`, puts the worst first, and gives the verdict.
    pub fn judge(&self, findings: &mut Vec<Finding>) -> Verdict {
        findings.retain(|finding| self.wants(finding.code));
        for finding in findings.iter_mut() {
            if self.deny.contains(&finding.code) || self.deny_warnings && finding.severity == Severity::Warning {
                finding.raise(Verdict::Blocked);
            }
        }
        findings.sort_by_cached_key(|finding| (finding.severity, finding.code));
        findings.iter().map(|finding| finding.verdict).max().unwrap_or(Verdict::Fits)
    }
}
