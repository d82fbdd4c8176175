//! What does this error mean?

use std::collections::BTreeMap;

use serde::Serialize;

use crate::engine::{Rate, is_current};
use crate::model::{LoggedError, Source};
use crate::policy::{Limit, Policy, Quota};
use crate::time::Time;
use crate::words::span;

/// All logged errors of one limit and key.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The limit that was hit.
    pub limit: Limit,
    /// The domain, or the names joined by commas, if the text tells.
    pub key: Option<String>,
    /// The size of the bucket, if the text tells.
    pub capacity: Option<u32>,
    /// The latest retry time, if the text tells one.
    pub retry_at: Option<Time>,
    /// The number of occurrences.
    pub count: usize,
    /// What to do.
    pub advice: String,
    /// What the limit is.
    pub meaning: String,
    /// Whether the order passes later with nothing changed.
    pub waiting_helps: Option<bool>,
    /// Whether every occurrence came from the staging server.
    pub staging: bool,
    /// Where the latest stands.
    pub source: Source,
}

/// Reduces errors to one entry per limit and key.
pub fn explain(errors: &[LoggedError], policy: &Policy, now: Time) -> Vec<Explanation> {
    let mut alike: BTreeMap<_, Vec<&LoggedError>> = BTreeMap::new();
    errors.iter().for_each(|error| alike.entry((error.limit, &error.names)).or_default().push(error));
    let entry = |errors: Vec<&LoggedError>| {
        let latest = *errors.iter().max_by_key(|error| (!error.staging, error.retry_at))?;
        let capacity = latest.capacity.or(errors.iter().find_map(|error| error.capacity));
        let (meaning, waiting_helps, remedy) = describe(latest.limit, capacity, latest, policy);
        let timing = match latest.retry_at {
            _ if latest.staging => "This came from the staging server: production is not affected. ",
            _ if !is_current(latest, policy, now) => "This error is older than its limit's period. ",
            Some(time) if time <= now => "The retry time has passed. ",
            _ => "",
        };
        Some(Explanation {
            limit: latest.limit,
            key: (!latest.names.is_empty()).then(|| latest.names.to_string()),
            capacity,
            retry_at: latest.retry_at,
            count: errors.iter().map(|error| error.count).sum(),
            advice: format!("{timing}{remedy}"),
            meaning,
            waiting_helps,
            staging: latest.staging,
            source: latest.source.clone(),
        })
    };
    alike.into_values().filter_map(entry).collect()
}

/// What the limit is, whether waiting helps, and what to do.
fn describe(
    limit: Limit,
    capacity: Option<u32>,
    error: &LoggedError,
    policy: &Policy,
) -> (String, Option<bool>, String) {
    let usual = policy.quota(limit);
    let quota = usual
        .map(|usual| Quota { count: capacity.unwrap_or(usual.count), period: error.period.unwrap_or(usual.period) });
    let (size, step) = quota.map_or_else(Default::default, |quota| {
        (format!("{} per {}", quota.count, span(quota.period)), span(Rate::new(quota).refill(1)))
    });
    let is_overridable = matches!(limit, Limit::CertificatesPerDomain | Limit::OrdersPerAccount) && !error.staging;
    let size = if is_overridable && quota != usual { format!("{size} (an override)") } else { size };
    match limit {
        Limit::CertificatesPerDomain => (
            format!("New certificates for one registered domain, across all accounts: {size}."),
            Some(true),
            format!(
                "One token returns every {step}, and renewals of unchanged sets still pass. Space new orders with \
                 `certbudget schedule`, merge them with `certbudget pack`, or ask for an override."
            ),
        ),
        Limit::CertificatesPerSet => (
            format!("Certificates for one exact set of names, across all accounts: {size}."),
            Some(true),
            format!(
                "One token returns every {step}, and this limit can't be raised. The client is losing or not sharing its \
                 certificate: keep its storage across restarts, reuse a certificate that you still have, and test against staging."
            ),
        ),
        Limit::OrdersPerAccount => (
            format!("New orders of one account: {size}."),
            Some(true),
            format!(
                "One token returns every {step}, and failed orders cost one too. Space orders with `certbudget schedule`, \
                 or ask for an override."
            ),
        ),
        Limit::FailedAuthorizations => (
            format!("Failed validations of one name by one account: {size}."),
            Some(false),
            format!(
                "Validation is failing: the cause is in the log before this error. One attempt returns every {step}. \
                 Fix the name's DNS or challenge, and test against staging first."
            ),
        ),
        Limit::Paused => (
            "The account is paused for these names, after a long run of failed validations.".into(),
            Some(false),
            "Waiting won't help. Fix validation or stop ordering these names, then open the unpause link in the client's log.".into(),
        ),
        Limit::RegistrationsPerIp => (
            format!("New accounts from one address or subnet: {size}."),
            Some(true),
            format!("One token returns every {step}. The client registers anew each time: keep its account key across restarts."),
        ),
        Limit::Other => (
            "A rate limit with a wording that certbudget doesn't know.".into(),
            None,
            "Read the message itself, and see https://letsencrypt.org/docs/rate-limits/.".into(),
        ),
    }
}
