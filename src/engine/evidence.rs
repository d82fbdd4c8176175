//! What logged errors tell about the CA's buckets.

use foldhash::HashMap;

use super::{BudgetId, Index, Past, SetId};
use crate::model::{Code, Finding, LoggedError};
use crate::policy::{Environment, Limit, Policy, Settings};
use crate::time::Time;
use crate::words::span;

/// The CA refused this bucket until `retry_at`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    pub(super) retry_at: Time,
    pub(super) capacity: Option<u32>,
}

/// A name that can't be ordered for now, renewal or not.
#[derive(Clone, Debug)]
pub(super) struct Bar {
    pub(super) limit: Limit,
    pub(super) name: String,
    pub(super) until: Time,
}

/// The latest reading of each bucket.
#[derive(Default)]
pub(super) struct Evidence {
    pub(super) domains: HashMap<BudgetId, Reading>,
    pub(super) sets: HashMap<SetId, Reading>,
    /// An error doesn't name its account, so it holds for all of them.
    pub(super) accounts: Option<Reading>,
    pub(super) bars: Vec<Bar>,
    /// The bar that lasts longest, for each set that has one.
    pub(super) barred: HashMap<SetId, u32>,
    pub(super) unapplied: Vec<Finding>,
}

/// Whether the bucket of an error can still be short of tokens.
pub(crate) fn is_current(error: &LoggedError, policy: &Policy, now: Time) -> bool {
    error.retry_at.zip(policy.quota(error.limit)).is_none_or(|(retry_at, quota)| retry_at + quota.period > now)
}

impl Evidence {
    pub(super) fn new(errors: &[LoggedError], index: &Index<'_>, past: &Past<'_>, settings: &Settings) -> Self {
        let mut evidence = Self::default();
        let staging = settings.policy.environment == Environment::Staging;
        for error in
            errors.iter().filter(|error| error.staging == staging && is_current(error, &settings.policy, settings.now))
        {
            if let Err(why) = evidence.apply(error, index, past, settings) {
                let subject =
                    if error.names.is_empty() { String::new() } else { format!(" for {}", error.names.brief()) };
                let message = format!("the logged {} error{subject} was not applied: {why}", error.limit);
                let help = "the budget may be lower than shown; `certbudget explain` says what the error means";
                evidence.unapplied.push(Finding::new(Code::UnappliedError, message, help).at([error.source.clone()]));
            }
        }
        evidence
    }

    fn apply(
        &mut self,
        error: &LoggedError,
        index: &Index<'_>,
        past: &Past<'_>,
        settings: &Settings,
    ) -> Result<(), String> {
        let names = || if error.names.is_empty() { Err("it names no domain") } else { Ok(error.names.iter()) };
        let retry_at = || error.retry_at.ok_or("it has no retry time");
        let reading = || match error.period.zip(settings.policy.quota(error.limit)) {
            Some((period, quota)) if period != quota.period => {
                Err(format!("its period of {} is not this CA's", span(period)))
            }
            _ => Ok(Reading { retry_at: retry_at()?, capacity: error.capacity }),
        };
        let later =
            |old: Option<&Reading>, new: Reading| old.copied().filter(|old| old.retry_at > new.retry_at).unwrap_or(new);
        match error.limit {
            Limit::CertificatesPerDomain => {
                let (reading, keys) = (reading()?, names()?.map(|name| settings.budget_key(name)).collect::<Vec<_>>());
                if keys.iter().any(|key| *key != keys[0]) {
                    return Err("it doesn't say which of these domains is exhausted".into());
                }
                // A budget that nothing here draws on needs no correction.
                if let Some(budget) = index.budget_id(&keys[0]) {
                    self.domains.insert(budget, later(self.domains.get(&budget), reading));
                }
            }
            Limit::CertificatesPerSet => {
                let reading = reading()?;
                if let Some(set) = names().map_err(String::from).and_then(|_| set_of(error, index, past, settings))? {
                    self.sets.insert(set, later(self.sets.get(&set), reading));
                }
            }
            Limit::OrdersPerAccount => self.accounts = Some(later(self.accounts.as_ref(), reading()?)),
            Limit::FailedAuthorizations | Limit::Paused => {
                let until = if error.limit == Limit::Paused { Time::NEVER } else { retry_at()? };
                let bare = names()?.map(|name| name.trim_start_matches("*."));
                let (lifted, barred): (Vec<&str>, Vec<&str>) = bare.partition(|name| {
                    error.paused_at.is_some_and(|time| is_issued_after(time, name, index, past, settings))
                });
                for name in barred {
                    self.bar(Bar { limit: error.limit, name: name.to_owned(), until }, index, settings);
                }
                if !lifted.is_empty() {
                    return Err(format!(
                        "a later certificate shows that the pause of {} has ended, unless another account got it",
                        lifted.join(", ")
                    ));
                }
            }
            Limit::RegistrationsPerIp | Limit::Other => return Err("the planner doesn't model that limit".into()),
        }
        Ok(())
    }

    fn bar(&mut self, bar: Bar, index: &Index<'_>, settings: &Settings) {
        let (nth, until) = (self.bars.len() as u32, bar.until);
        let sets = validated_by(&bar.name, index, settings);
        self.bars.push(bar);
        for set in sets {
            let longest = self.barred.entry(set).or_insert(nth);
            if self.bars[*longest as usize].until < until {
                *longest = nth;
            }
        }
    }
}

/// The sets that hold a name or its wildcard, which is validated through it.
fn validated_by(name: &str, index: &Index<'_>, settings: &Settings) -> Vec<SetId> {
    let holders = [index.holders(name, settings), index.holders(&format!("*.{name}"), settings)];
    holders.into_iter().flatten().map(|member| member.set).collect()
}

/// Only by this CA: `any_issuer` charges others' certificates too.
fn is_issued_after(time: Time, name: &str, index: &Index<'_>, past: &Past<'_>, settings: &Settings) -> bool {
    let (policy, sets) = (&settings.policy, validated_by(name, index, settings));
    let mut later = sets.into_iter().flat_map(|set| past.of_set(set).rev().take_while(|issuance| issuance.at > time));
    later.any(|issuance| policy.environment_of_issuer(&issuance.certificate.issuer) == Some(policy.environment))
}

/// certbot logs only a certificate's label, which is normally its first name.
fn set_of(
    error: &LoggedError,
    index: &Index<'_>,
    past: &Past<'_>,
    settings: &Settings,
) -> Result<Option<SetId>, String> {
    if !error.labelled {
        return Ok(index.set_id(&error.names));
    }
    let mut sets: Vec<SetId> = error.names.iter().flat_map(|name| validated_by(name, index, settings)).collect();
    sets.sort_unstable();
    sets.dedup();
    if sets.len() > 1 {
        sets.retain(|&set| past.valid(set, settings.now).is_some());
    }
    match sets[..] {
        [set] => Ok(Some(set)),
        _ => Err("it gives the certificate's label, which fits no single set of names".into()),
    }
}
