//! Names that stand in more than one set. They are found through the sorted names of each
//! budget, so no two sets are compared unless they share one.

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::Scene;
use crate::bulk::BATCH;
use crate::engine::{Member, SetId};
use crate::model::{Code, Finding, Source};
use crate::name::parent;
use crate::words::{count, some_of};

/// The most names that may be added and removed for a set to count as changed.
const NEAR: usize = 3;
/// Certificates of about the right size that an order is compared with, for each of its names.
const CANDIDATES: usize = 32;

/// One name, with each set that holds it.
type Holders<'a> = &'a [Member<'a>];

pub(super) fn findings(scene: &Scene<'_>) -> Vec<Finding> {
    let budgets = scene.rows.budgets.par_iter().with_min_len(BATCH).filter(|&&budget| scene.judges(budget));
    let names = budgets.flat_map_iter(|&budget| scene.case.index.members(budget).chunk_by(|a, b| a.name == b.name));
    let shared: Vec<Holders<'_>> = names
        .filter(|holders| holders.len() > 1 && holders.iter().any(|member| scene.judged(member.set).is_some()))
        .collect();
    let mut findings = changed_sets(scene, &shared);
    findings.extend(covered_by_wildcards(scene));
    findings.extend(name_overlaps(scene, &shared));
    findings
}

fn changed_sets(scene: &Scene<'_>, shared: &[Holders<'_>]) -> Vec<Finding> {
    let (case, index) = (scene.case, &scene.case.index);
    if case.requests.is_empty() || scene.valid.is_empty() {
        return Vec::new();
    }
    let sizes: Vec<usize> = (0..scene.valid.len() as SetId).map(|set| index.set(set).len()).collect();
    let by_size = |holders: &Holders<'_>| {
        let valid = holders.iter().filter(|member| scene.valid(member.set).is_some());
        let mut sets: Vec<(usize, SetId)> = valid.map(|member| (sizes[member.set as usize], member.set)).collect();
        sets.sort_unstable();
        sets
    };
    let certificates: HashMap<&str, Vec<(usize, SetId)>> =
        shared.iter().map(|holders| (holders[0].name, by_size(holders))).collect();
    let finding = |set: SetId| {
        let (request, names) = (&case.requests[*scene.requests.of(set).first()? as usize], index.set(set));
        let mut lists: Vec<_> =
            names.iter().filter_map(|name| certificates.get(name)).filter(|list| !list.is_empty()).collect();
        if lists.is_empty()
            || case.past.predecessor(set, request.at, &case.settings.policy).is_some_and(|old| !old.partial)
        {
            return None;
        }
        // A near set lacks at most NEAR of these names, so it is on one of any NEAR + 1 lists: take the shortest.
        lists.sort_by_key(|list| list.len());
        let size = names.len();
        let candidates = lists.into_iter().take(NEAR + 1).flat_map(|list| {
            let middle = list.partition_point(|entry| entry.0 < size);
            list[middle.saturating_sub(CANDIDATES / 2)..].iter().take(CANDIDATES).map(|entry| entry.1)
        });
        let distance =
            |old: SetId| names.without(index.set(old)).chain(index.set(old).without(names)).take(NEAR + 1).count();
        let (_, old) = candidates
            .filter(|&old| old != set)
            .map(|old| (distance(old), old))
            .min()
            .filter(|nearest| nearest.0 <= NEAR)?;
        let changes =
            [("adds", some_of(names.without(index.set(old)))), ("removes", some_of(index.set(old).without(names)))];
        let changes: Vec<String> = changes
            .iter()
            .filter(|change| !change.1.is_empty())
            .map(|(verb, names)| format!("{verb} {names}"))
            .collect();
        let message = format!(
            "this order is no renewal of the valid certificate for {}: it {}",
            index.set(old).brief(),
            changes.join(" and ")
        );
        let help = "a changed set is a new certificate, and needs a token of each domain; the unchanged set renews without one";
        let sources = scene.planned(set).into_iter().chain(scene.valid(old).map(|certificate| &certificate.source));
        Some(Finding::new(Code::ChangedSet, message, help).at(sources.cloned()))
    };
    (0..index.set_count() as SetId).into_par_iter().with_min_len(BATCH).filter_map(finding).collect()
}

fn covered_by_wildcards(scene: &Scene<'_>) -> Vec<Finding> {
    let index = &scene.case.index;
    let mut wildcards: HashMap<&str, &Source> = HashMap::default();
    for set in (0..index.set_count() as SetId).rev().filter(|_| !scene.case.requests.is_empty()) {
        // `*` sorts first.
        let parents = index.set(set).iter().map_while(|name| name.strip_prefix("*."));
        wildcards.extend(parents.filter_map(|under| Some((under, scene.present(set)?))));
    }
    let mut covered: IndexMap<&str, (Vec<&str>, Vec<Source>), RandomState> = IndexMap::default();
    let mut seen = HashSet::default();
    for (_, order) in scene.case.open().take_while(|_| !wildcards.is_empty()) {
        for (nth, name) in order.names.iter().enumerate().filter(|(_, name)| !name.starts_with('*')) {
            if let Some(under) = parent(name).filter(|under| wildcards.contains_key(under) && seen.insert(name)) {
                let (names, sources) = covered.entry(under).or_default();
                names.push(name);
                sources.push(order.source_of_name(nth));
            }
        }
    }
    let finding = |(under, (names, sources)): (&str, (Vec<&str>, Vec<Source>))| {
        let message = format!("*.{under} already serves {}: {}", count(names.len(), "planned name"), some_of(names));
        let finding =
            Finding::new(Code::CoveredByWildcard, message, "serve them with the wildcard and save their tokens");
        finding.at(sources).at([wildcards[under].clone()])
    };
    covered.into_iter().map(finding).collect()
}

fn name_overlaps(scene: &Scene<'_>, shared: &[Holders<'_>]) -> Vec<Finding> {
    let mut by_sets: IndexMap<Vec<SetId>, Vec<&str>, RandomState> = IndexMap::default();
    for holders in shared {
        let sets: Vec<SetId> =
            holders.iter().map(|member| member.set).filter(|&set| scene.present(set).is_some()).collect();
        if sets.len() > 1 {
            by_sets.entry(sets).or_default().push(holders[0].name);
        }
    }
    let finding = |(mut sets, names): (Vec<SetId>, Vec<&str>)| {
        sets.sort_by_key(|&set| scene.judged(set).is_none());
        let verb = if names.len() == 1 { "is" } else { "are" };
        let message = format!("{} {verb} in {} certificates with different sets", some_of(names), sets.len());
        let finding = Finding::new(
            Code::NameOverlap,
            message,
            "each set is ordered and renewed on its own: drop any that nothing serves",
        );
        finding.at(sets.into_iter().filter_map(|set| scene.present(set)).cloned())
    };
    by_sets.into_iter().collect::<Vec<_>>().into_par_iter().map(finding).collect()
}
