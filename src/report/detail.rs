//! The certificates behind one row of an audit, and their use by sub-zone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use serde::Serialize;

use crate::engine::{BudgetId, Case};
use crate::error::Error;
use crate::model::Source;
use crate::name::{NameSet, group_key};
use crate::time::{Time, WEEK};
use crate::words::excerpt;

/// The certificates behind one row.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Detail {
    /// The group or budget.
    pub domain: String,
    /// The busiest first. A certificate counts once in each zone that it names.
    pub zones: Vec<Zone>,
    /// The newest first.
    pub certificates: Vec<IssuedCertificate>,
}

/// The use of the names one label under a domain, and of all below them.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Zone {
    /// Its name. The domain itself stands for its apex and its wildcard.
    pub zone: String,
    /// New certificates in all of the history.
    pub new: u32,
    /// Renewals in all of the history.
    pub renewals: u32,
    /// New certificates of the last 168 hours.
    pub new_7d: u32,
    /// Renewals of the last 168 hours.
    pub renewals_7d: u32,
}

/// A charged certificate.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct IssuedCertificate {
    /// Its set.
    pub names: NameSet,
    /// When it was issued.
    pub issued_at: Time,
    /// When it expires.
    pub not_after: Time,
    /// Whether it cost its domains nothing.
    pub renewal: bool,
    /// Its serial number in hex, where known.
    pub serial: Option<String>,
    /// Where it was read.
    pub source: Source,
}

impl Detail {
    /// `typed` is a group, a budget, or any host in a budget.
    pub(crate) fn new(case: &Case<'_>, typed: &str) -> Result<Self, Error> {
        let (index, settings) = (&case.index, case.settings);
        let domain = settings.budget_of(typed).unwrap_or_default();
        let is_behind =
            |&id: &BudgetId| index.key(id) == domain || group_key(index.key(id), &settings.suffixes) == domain;
        let budgets: HashSet<BudgetId> = (0..index.budget_count() as BudgetId).filter(is_behind).collect();
        if budgets.is_empty() && index.budget_count() > 0 {
            let fault = format!("no certificate in the history has a name under `{}`", excerpt(typed));
            return Err(Error::Setting(format!("{fault}: give --domain one of the audit's rows")));
        }
        let all = case.past.issuances.iter().rev();
        let behind = all.filter(|issuance| index.budgets(issuance.set).iter().any(|budget| budgets.contains(budget)));
        let mut zones: BTreeMap<&str, Zone> = BTreeMap::new();
        let mut certificates = Vec::new();
        for issuance in behind {
            let certificate = issuance.certificate;
            let own = certificate
                .names
                .iter()
                .filter(|name| index.budget_id(&settings.budget_key(name)).is_some_and(|id| budgets.contains(&id)));
            for name in own.map(|name| zone_of(name, &domain)).collect::<BTreeSet<_>>() {
                let zone = zones.entry(name).or_insert_with(|| Zone { zone: name.to_owned(), ..Zone::default() });
                let (all, recent) = if issuance.renewal {
                    (&mut zone.renewals, &mut zone.renewals_7d)
                } else {
                    (&mut zone.new, &mut zone.new_7d)
                };
                *all += 1;
                *recent += u32::from(issuance.at > settings.now - WEEK);
            }
            certificates.push(IssuedCertificate {
                names: certificate.names.clone(),
                issued_at: issuance.at,
                not_after: certificate.not_after,
                renewal: issuance.renewal,
                serial: certificate.serial.hex(),
                source: certificate.source.clone(),
            });
        }
        let mut zones: Vec<Zone> = zones.into_values().collect();
        zones.sort_by_key(|zone| Reverse((zone.new_7d, zone.renewals_7d, zone.new + zone.renewals)));
        Ok(Self { domain, zones, certificates })
    }
}

fn zone_of<'a>(name: &'a str, domain: &str) -> &'a str {
    let name = name.strip_prefix("*.").unwrap_or(name);
    let front = name.strip_suffix(domain).and_then(|front| front.strip_suffix('.'));
    &name[front.and_then(|front| front.rfind('.')).map_or(0, |dot| dot + 1)..]
}
