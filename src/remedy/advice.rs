//! The ways out of each blocked bucket. Every one is tried on the model before it is offered.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::overrides::{Need, needs};
use super::wildcard::{served_under, wildcard_over};
use super::{Wildcards, pack_sets};
use crate::bulk::Groups;
use crate::engine::{Case, Demand, Gate, Grant, Limiter, Request, Run, SetId, timetable};
use crate::model::WayOut;
use crate::name::NameSet;
use crate::report::Tally;
use crate::time::Time;

struct Adviser<'a> {
    case: &'a Case<'a>,
    demand: Demand,
    gates: Vec<Gate>,
    /// For each of `gates`, the judged requests that need its token.
    members: Groups<u32>,
}

/// A list for each of the tally's blocked gates.
pub(crate) fn advise(case: &Case<'_>, run: &Run, tally: &Tally) -> Vec<Vec<WayOut>> {
    if tally.blocked.is_empty() {
        return Vec::new();
    }
    let demand = Demand::new(case);
    let mut pairs: Vec<(u32, u32)> = Vec::with_capacity(case.requests.len());
    for (decision, &grant) in run.decisions.iter().zip(&demand.grants) {
        let (request, first) = (&case.requests[decision.request as usize], pairs.len());
        let mut add = |gate: Gate| {
            let pair = tally.place_of(case, gate).map(|nth| (nth, decision.request));
            pairs.extend(pair.filter(|pair| request.order().is_some() && !pairs[first..].contains(pair)));
        };
        Limiter::checked(case, request, grant, &mut add);
        // The copy of a refused order is no renewal, though it would be if all went well.
        decision.answer.err().into_iter().for_each(|refusal| add(refusal.gate));
    }
    let members = Groups::sort(tally.blocked.len(), pairs.iter().copied());
    drop(pairs);
    let adviser = Adviser { case, demand, gates: tally.gates().collect(), members };
    let ((waits, wildcards), (packs, overrides)) =
        rayon::join(|| (adviser.waits(), adviser.wildcards()), || (adviser.packs(), adviser.overrides()));
    let ways = waits.into_iter().zip(packs).zip(wildcards).zip(overrides);
    ways.map(|(((wait, pack), wildcard), granted)| [wait, pack, wildcard, granted].into_iter().flatten().collect())
        .collect()
}

impl Adviser<'_> {
    fn each<T>(&self, way: impl FnMut((Gate, &[u32])) -> Option<T>) -> Vec<Option<T>> {
        self.gates.iter().zip(0..).map(|(&gate, nth)| (gate, self.members.of(nth))).map(way).collect()
    }

    fn request(&self, nth: u32) -> &Request {
        &self.case.requests[nth as usize]
    }

    /// By request: whether it is blocked when `rewrite` drops orders or gives them other sets.
    fn what_if(&self, rewrite: impl Fn(&Request, u32) -> Option<SetId>) -> Vec<bool> {
        let (mut limiter, reserve) = (Limiter::new(self.case), self.case.settings.reserve);
        let mut is_blocked = |request: Request| {
            let breaks_reserve = reserve > 0 && limiter.ask(&request, request.at, reserve).is_err();
            limiter.order(&request, request.at, 0).is_err() || breaks_reserve
        };
        let requests = self.case.requests.iter().zip(0..);
        requests
            .map(|(request, nth)| rewrite(request, nth).is_some_and(|set| is_blocked(request.for_set(set))))
            .collect()
    }

    /// A set that the index doesn't know fares as the unissued one that it replaces.
    fn set_or(&self, names: &NameSet, replaced: u32) -> SetId {
        self.case.index.set_id(names).unwrap_or(self.request(replaced).set)
    }

    fn waits(&self) -> Vec<Option<WayOut>> {
        let mut passes_at = vec![Time::NEVER; self.case.requests.len()];
        // Orders that would run past the calendar have no time to wait for.
        let _ = timetable(self.case, &self.demand, |decision| {
            passes_at[decision.request as usize] = if decision.answer.is_ok() { decision.at } else { Time::NEVER };
        });
        self.each(|(_, members)| {
            let until = members.iter().map(|&nth| passes_at[nth as usize]).max()?;
            (until < Time::NEVER).then_some(WayOut::Wait { until })
        })
    }

    fn packs(&self) -> Vec<Option<WayOut>> {
        let is_helped = |gate: Gate| !matches!(gate, Gate::Set(_) | Gate::Bar(_));
        if self
            .each(|(gate, members)| (is_helped(gate) && !self.has_too_many_domains(gate, members)).then_some(()))
            .iter()
            .all(Option::is_none)
        {
            return self.each(|_| None);
        }
        let (packed, replaced) = pack_sets(self.case, &self.demand.grants, Wildcards::Keep);
        let mut stand_ins = vec![None; self.case.requests.len()];
        for certificate in packed {
            stand_ins[certificate.first as usize] = Some(self.set_or(&certificate.names, certificate.first));
        }
        let rewrite = |request: &Request, nth: u32| {
            if replaced[request.set as usize] { stand_ins[nth as usize] } else { Some(request.set) }
        };
        let blocked = self.what_if(rewrite);
        self.each(|(gate, members)| {
            let kept = members.iter().filter(|&&nth| rewrite(self.request(nth), nth).is_some());
            let certificates = kept.filter(|&&nth| self.demand.grants[nth as usize] == Grant::New).count();
            let passes = is_helped(gate) && certificates > 0 && !members.iter().any(|&nth| blocked[nth as usize]);
            passes.then_some(WayOut::Pack { certificates })
        })
    }

    /// Whether an account lacks the tokens for even one certificate a domain, so that packing need not be tried.
    fn has_too_many_domains(&self, gate: Gate, members: &[u32]) -> bool {
        let (Gate::Account(_), Some(&last)) = (gate, members.last()) else { return false };
        let tokens = self.case.gates.rate(gate).most_in(self.request(last).at - self.case.settings.now);
        let new = members.iter().filter(|&&nth| self.demand.grants[nth as usize] == Grant::New);
        let mut seen = HashSet::default();
        new.filter(|&&nth| seen.insert(self.case.index.budgets(self.request(nth).set)[0])).nth(tokens).is_some()
    }

    fn wildcards(&self) -> Vec<Option<WayOut>> {
        let best = self.each(|(gate, members)| self.case.gates.budget(gate).and_then(|_| self.best_wildcard(members)));
        // For each covered set: the request that stands for the wildcard, and the wildcard's set.
        let mut stand_ins: HashMap<SetId, (u32, SetId)> = HashMap::default();
        for (name, covered) in best.iter().flatten() {
            let stand_in = (covered[0], self.set_or(&NameSet::new(&mut [name]), covered[0]));
            stand_ins.extend(covered.iter().map(|&nth| (self.request(nth).set, stand_in)));
        }
        if stand_ins.is_empty() {
            return self.each(|_| None);
        }
        let blocked = self.what_if(|request, nth| match stand_ins.get(&request.set) {
            Some(&(kept, set)) => (kept == nth).then_some(set),
            None => Some(request.set),
        });
        let mut best = best.into_iter();
        self.each(|(gate, members)| {
            let ((name, covered), key) = (best.next()??, self.case.index.key(self.case.gates.budget(gate)?));
            let names = members.iter().flat_map(|&nth| self.case.index.set(self.request(nth).set).iter());
            let missed = names.filter(|other| {
                served_under(other) != served_under(&name) && self.case.settings.budget_key(other) == key
            });
            let misses = missed.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect();
            let enough = !members.iter().any(|&nth| blocked[nth as usize]);
            Some(WayOut::Wildcard { name, covers: covered.len(), misses, enough })
        })
    }

    /// The wildcard that serves all names of the most new orders, and those orders.
    fn best_wildcard(&self, members: &[u32]) -> Option<(String, Vec<u32>)> {
        let mut families: HashMap<&str, Vec<u32>> = HashMap::default();
        for &nth in members.iter().filter(|&&nth| self.demand.grants[nth as usize] == Grant::New) {
            let mut parents = self.case.index.set(self.request(nth).set).iter().map(served_under);
            if let Some(under) = parents.next().flatten().filter(|&under| parents.all(|other| other == Some(under))) {
                families.entry(under).or_default().push(nth);
            }
        }
        let mut families: Vec<_> = families.into_iter().filter(|(_, covered)| covered.len() > 1).collect();
        families.sort_unstable_by_key(|(under, covered)| (Reverse(covered.len()), *under));
        families.into_iter().find_map(|(_, covered)| {
            let first = self.request(covered[0]);
            Some((
                wildcard_over(self.case.index.set(first.set).iter().next()?, first.profile, self.case.settings)?,
                covered,
            ))
        })
    }

    fn overrides(&self) -> Vec<Option<WayOut>> {
        let needs = needs(self.case, &self.demand, self.gates.iter().copied());
        self.each(|(gate, members)| {
            let Need { smallest, sustains } = needs.get(&gate)?;
            let mut others = BTreeSet::new();
            for &nth in members.iter().take_while(|_| needs.len() > 1) {
                Limiter::checked(self.case, self.request(nth), self.demand.grants[nth as usize], |other| {
                    others.extend((other != gate && needs.contains_key(&other)).then_some(other));
                });
            }
            let others = others.iter().map(|other| &needs[other].smallest);
            Some(WayOut::Override {
                overrides: [smallest].into_iter().chain(others).cloned().collect(),
                sustains: *sustains,
            })
        })
    }
}
