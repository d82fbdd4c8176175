//! Which orders can share a certificate.

use foldhash::HashMap;
use rayon::prelude::*;

use super::bins::{Room, fill};
use super::wildcard::{served_under, wildcard_over};
use crate::bulk::Groups;
use crate::engine::{Case, Grant, Request};
use crate::name::NameSet;

/// Whether packing may introduce wildcards, which need DNS-01.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wildcards {
    /// Keep every name as it is.
    Keep,
    /// Replace siblings by a wildcard.
    ReplaceSiblings,
}

/// One certificate in place of one or more sets.
pub(crate) struct Packed {
    /// The earliest request among them, whose time and terms it takes.
    pub(crate) first: u32,
    pub(crate) last: u32,
    pub(crate) names: NameSet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Unseen,
    Packed { first: u32 },
    LeftAlone,
}

/// The packed certificates and, by set, whether they replace its orders.
pub(crate) fn pack_sets(case: &Case<'_>, grants: &[Grant], wildcards: Wildcards) -> (Vec<Packed>, Vec<bool>) {
    let terms = |request: &Request| (request.account, request.profile, request.ari);
    let mut fates = vec![Fate::Unseen; case.index.set_count()];
    for ((request, &grant), nth) in case.requests.iter().zip(grants).zip(0..) {
        let fate = &mut fates[request.set as usize];
        // Copies collapse, but a set that comes back later or elsewhere is being renewed.
        let is_copy = |first: &Request| first.at == request.at && terms(first) == terms(request);
        *fate = match *fate {
            _ if request.order().is_none() || case.gates.bar(request.set).is_some() => Fate::LeftAlone,
            Fate::Unseen if grant == Grant::New && case.index.budgets(request.set).len() == 1 => {
                Fate::Packed { first: nth }
            }
            Fate::Packed { first } if is_copy(&case.requests[first as usize]) => *fate,
            _ => Fate::LeftAlone,
        };
    }
    let firsts =
        case.requests.iter().zip(0..).filter(|&(request, first)| fates[request.set as usize] == Fate::Packed { first });
    let by_budget =
        Groups::sort(case.index.budget_count(), firsts.map(|(request, nth)| (case.index.budgets(request.set)[0], nth)));
    let pack_budget = |budget: u32| {
        let terms_of = |nth: &u32| terms(&case.requests[*nth as usize]);
        let mut members = by_budget.of(budget).to_vec();
        members.sort_by_key(terms_of);
        members
            .chunk_by(|a, b| terms_of(a) == terms_of(b))
            .flat_map(|alike| pack_alike(case, alike, wildcards))
            .collect::<Vec<_>>()
    };
    let packed = (0..case.index.budget_count() as u32).into_par_iter().flat_map_iter(pack_budget).collect();
    (packed, fates.into_iter().map(|fate| matches!(fate, Fate::Packed { .. })).collect())
}

/// Packs requests of one budget, account and profile.
fn pack_alike(case: &Case<'_>, members: &[u32], wildcards: Wildcards) -> Vec<Packed> {
    let (policy, profile) = (&case.settings.policy, case.requests[members[0] as usize].profile);
    let sets = members.iter().map(|&nth| case.index.set(case.requests[nth as usize].set));
    let stand_ins = match wildcards {
        Wildcards::Keep => HashMap::default(),
        Wildcards::ReplaceSiblings => stand_ins(case, sets.clone().flat_map(NameSet::iter), profile),
    };
    let (mut names, mut set) = (Groups::new(), Vec::new());
    for original in sets {
        set.clear();
        set.extend(original.iter().map(|name| stand_ins.get(name).map_or(name, String::as_str)));
        set.sort_unstable();
        set.dedup();
        names.push(&set);
    }
    let sets: Vec<&[&str]> = (0..members.len() as u32).map(|nth| names.of(nth)).collect();
    let room = Room { names: policy.profiles[usize::from(profile)].max_names, bytes: policy.max_set_bytes };
    let packed = fill(&sets, room).into_iter().map(|bin| {
        let requests = bin.members.iter().map(|&member| members[member]);
        let (first, last) = requests.fold((u32::MAX, 0), |(first, last), nth| (first.min(nth), last.max(nth)));
        Packed { first, last, names: NameSet::from_sorted(bin.names.iter().copied()) }
    });
    packed.collect()
}

/// The wildcard for each name that has a sibling.
fn stand_ins<'a>(case: &Case<'_>, names: impl Iterator<Item = &'a str>, profile: u16) -> HashMap<&'a str, String> {
    let mut by_parent: Vec<(&str, &str)> = names.filter_map(|name| Some((served_under(name)?, name))).collect();
    by_parent.par_sort_unstable();
    by_parent.dedup();
    let families = by_parent.chunk_by(|a, b| a.0 == b.0).filter(|siblings| siblings.len() > 1);
    families.flatten().filter_map(|&(_, name)| Some((name, wildcard_over(name, profile, case.settings)?))).collect()
}
