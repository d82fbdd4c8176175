//! Findings, their stable codes, and the verdict that they add up to.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use super::Source;
use crate::error::Error;
use crate::policy::{Limit, Override};
use crate::time::Time;
use crate::words::excerpt;

/// The answer of a run. Later variants win over earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Everything passes.
    Fits,
    /// Something is refused, invalid or denied.
    Blocked,
    /// The inputs allow no answer.
    Unknown,
}

impl Verdict {
    /// `fits`, `blocked` or `unknown`.
    pub fn name(self) -> &'static str {
        ["fits", "blocked", "unknown"][self as usize]
    }
}

/// How much a finding matters, the worst first. Only errors change the verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Fails the run.
    Error,
    /// Probably a mistake.
    Warning,
    /// Worth knowing.
    Note,
}

impl Severity {
    /// `error`, `warning` or `note`.
    pub fn name(self) -> &'static str {
        ["error", "warning", "note"][self as usize]
    }
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $summary:literal)*) => {
        /// The kind of a finding. It prints and parses as its stable kebab-case name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = $summary] $variant,)*
        }

        const CODES: &[(Code, &str, Severity, &str)] = &[$((Code::$variant, $name, Severity::$severity, $summary),)*];
    };
}

// In the order in which a report lists findings of equal severity.
codes! {
    Unreadable "unreadable" Error "An input could not be read."
    UnreadPlan "unread-plan" Error "A file in a plan's folder lists hosts, in a shape that is not read."
    EmptyPlan "empty-plan" Error "The plan holds no order."
    EmptyHistory "empty-history" Error "A source of history holds no certificate."
    HistoryExceedsLimit "history-exceeds-limit" Warning "The history holds more new certificates than the CA would have issued."
    Refused "refused" Error "The CA would refuse an order."
    Invalid "invalid" Error "The CA would reject an order's names or profile."
    Reserve "reserve" Error "An order leaves fewer tokens than the reserve."
    BudgetExhausted "budget-exhausted" Error "A domain's budget is empty or under the reserve."
    SetExhausted "set-exhausted" Error "An exact set of names has no token left."
    RenewalLoop "renewal-loop" Warning "A set is renewed faster than its limit refills."
    SharedBudget "shared-budget" Warning "Several files, namespaces or accounts together overdraw one budget."
    SharedSecret "shared-secret" Warning "Kubernetes objects with different names claim one Secret."
    NoOrder "no-order" Warning "cert-manager would place no order for an object."
    DuplicateSet "duplicate-set" Warning "One exact set is ordered more than once."
    ChangedSet "changed-set" Warning "An order nearly matches a valid certificate, but is no renewal."
    PublicBudget "public-budget" Warning "A budget is shared with strangers."
    PartialNames "partial-names" Warning "An order may be a renewal, but crt.sh can't prove it."
    StaleHistory "stale-history" Warning "A ledger was last recorded over two days ago."
    PassedOver "passed-over" Warning "A file that may hold certificates or names was not used."
    UnappliedError "unapplied-error" Warning "A logged error could not correct the model."
    NoHistory "no-history" Note "No history was given, so budgets are taken to be full."
    OtherIssuers "other-issuers" Note "Certificates of other issuers are not charged."
    AssumedIssuer "assumed-issuer" Note "An undefined issuer is taken for production."
    FutureCertificates "future-certificates" Note "Certificates that are not yet valid are left out."
    UnusedOverride "unused-override" Note "An override is for an account that places no order."
    OldSuffixList "old-suffix-list" Note "The Public Suffix List is over 180 days old."
    CrossDomain "cross-domain" Note "One certificate spends several budgets."
    CoveredByWildcard "covered-by-wildcard" Note "A planned name is already served by a wildcard."
    NameOverlap "name-overlap" Note "A name is in several certificates with different sets."
    PrivateSuffix "private-suffix" Note "The ICANN group and the CA's budgets differ."
}

impl Code {
    /// Every code.
    pub fn all() -> impl Iterator<Item = Self> {
        CODES.iter().map(|entry| entry.0)
    }

    /// The stable name.
    pub fn name(self) -> &'static str {
        CODES[self as usize].1
    }

    /// What it means, in one sentence.
    pub fn summary(self) -> &'static str {
        CODES[self as usize].3
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl FromStr for Code {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Self::all().find(|code| code.name().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
            let names: Vec<&str> = Self::all().map(Self::name).collect();
            Error::Value(format!("`{}` is no finding's code; the codes are {}", excerpt(text), names.join(", ")))
        })
    }
}

/// One cause, however many orders it hits.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// How much it matters.
    pub severity: Severity,
    /// What is the case.
    pub message: String,
    /// What to do, a remedy a sentence.
    #[serde(serialize_with = "sentences")]
    pub help: Vec<String>,
    /// The places involved, the one to look at first.
    pub sources: Vec<Source>,
    /// The limit that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<Limit>,
    /// The budget, account or set that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// When an exhausted bucket has its next token.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Time>,
    /// The remedies of `help` that were tried on the model, as data.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ways_out: Vec<WayOut>,
    /// What it makes of the run.
    #[serde(skip)]
    pub verdict: Verdict,
}

fn sentences<S: Serializer>(help: &[String], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&help.join("; "))
}

impl Finding {
    pub(crate) fn new(code: Code, message: impl Into<String>, help: impl Into<String>) -> Self {
        let severity = CODES[code as usize].2;
        let verdict = match code {
            Code::Unreadable | Code::UnreadPlan | Code::EmptyPlan | Code::EmptyHistory => Verdict::Unknown,
            _ if severity == Severity::Error => Verdict::Blocked,
            _ => Verdict::Fits,
        };
        let (message, help) = (message.into(), vec![help.into()]);
        let (sources, ways_out) = (Vec::new(), Vec::new());
        Self { code, severity, message, help, sources, limit: None, key: None, retry_at: None, ways_out, verdict }
    }

    pub(crate) fn unreadable(source: Source, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(Code::Unreadable, message, help).at([source])
    }

    pub(crate) fn at(mut self, sources: impl IntoIterator<Item = Source>) -> Self {
        // Collecting reuses a vector that is handed over, which may hold millions.
        if self.sources.is_empty() {
            self.sources = sources.into_iter().collect()
        } else {
            self.sources.extend(sources)
        }
        self.sources.dedup();
        self
    }

    pub(crate) fn about(self, limit: Limit, key: impl Into<String>) -> Self {
        Self { limit: Some(limit), key: Some(key.into()), ..self }
    }

    /// Makes it an error that gives the run at least this verdict.
    pub(crate) fn raise(&mut self, verdict: Verdict) {
        self.severity = Severity::Error;
        self.verdict = self.verdict.max(verdict);
    }

    pub(crate) fn is_read_failure(&self) -> bool {
        self.code == Code::Unreadable
    }
}

/// A change under which a blocked budget refuses nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
#[non_exhaustive]
pub enum WayOut {
    /// Order as `schedule` says.
    Wait {
        /// When the budget's last order passes.
        until: Time,
    },
    /// Order what `pack` prints.
    Pack {
        /// How many new certificates the budget then pays for.
        certificates: usize,
    },
    /// Order one wildcard in place of the orders that it covers.
    Wildcard {
        /// The wildcard.
        name: String,
        /// How many orders it replaces.
        covers: usize,
        /// The names of the budget's other new orders that it doesn't serve.
        misses: Vec<String>,
        /// Whether the other orders then pass.
        enough: bool,
    },
    /// Ask the CA for higher limits.
    Override {
        /// The smallest override for this budget, then those that its orders need elsewhere.
        overrides: Vec<Override>,
        /// The count that would keep up with the plan's pace for good, if that is higher.
        sustains: Option<u32>,
    },
}
