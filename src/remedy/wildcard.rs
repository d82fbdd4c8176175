//! Where a wildcard can stand in for names.

use crate::name::{BudgetBy, NameSet, address, budget_key, parent};
use crate::policy::{Settings, rejection};

/// The name under the wildcard that serves this one. A wildcard serves itself.
pub(super) fn served_under(name: &str) -> Option<&str> {
    parent(name).filter(|_| address(name).is_none())
}

/// The wildcard over `sibling`, if the CA accepts it and charges it to the same budget.
pub(super) fn wildcard_over(sibling: &str, profile: u16, settings: &Settings) -> Option<String> {
    let wildcard = format!("*.{}", served_under(sibling)?);
    let (policy, list) = (&settings.policy, &settings.suffixes);
    let is_acceptable =
        rejection(&NameSet::new(&mut [&wildcard]), &policy.profiles[usize::from(profile)], policy, list).is_none();
    (is_acceptable && budget_key(&wildcard, list, BudgetBy::Ca) == budget_key(sibling, list, BudgetBy::Ca))
        .then_some(wildcard)
}
