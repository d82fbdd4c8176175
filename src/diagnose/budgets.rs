//! Findings about whole budgets: empty, misread, shared or split.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use rayon::prelude::*;

use super::Scene;
use super::refusals::provenance;
use crate::engine::{BudgetId, Gate, SetId};
use crate::model::{Code, Finding, Order, Severity, Source, Verdict};
use crate::name::{BudgetBy, budget_key};
use crate::policy::Limit;
use crate::report::Job;
use crate::words::{count, first_of, some_of};

const PUBLIC_BUDGETS: &str = include_str!("../../data/public-budgets.txt");

pub(super) fn findings(scene: &Scene<'_>) -> Vec<Finding> {
    let mut findings = misread(scene);
    if scene.job == Job::Audit {
        findings.extend(scene.rows.budgets.iter().filter_map(|&budget| exhausted_budget(scene, budget)));
        findings.extend(scene.case.gates.sets.iter().filter_map(|&set| exhausted_set(scene, set)));
    }
    findings.extend(shared(scene));
    findings.extend(public(scene));
    findings.extend(cross_domain(scene));
    findings.par_extend(scene.rows.groups().filter_map(|budgets| private_suffix(scene, budgets)));
    findings
}

/// The tokens that an audit wants a budget to have, if it has fewer.
fn shortfall(scene: &Scene<'_>, budget: BudgetId) -> Option<u32> {
    let (case, wanted) = (scene.case, scene.case.settings.reserve.max(1));
    (scene.job == Job::Audit && case.gates.available(Gate::Domain(budget), case.settings.now) < wanted)
        .then_some(wanted)
}

/// The newest first.
fn sources_behind(scene: &Scene<'_>, gate: Gate, budget: BudgetId) -> impl Iterator<Item = Source> {
    let new = scene.case.past.of_budget(budget).rev().filter(|issuance| !issuance.renewal);
    new.take(scene.case.gates.level(gate).behind as usize).map(|issuance| issuance.certificate.source.clone())
}

fn misread(scene: &Scene<'_>) -> Vec<Finding> {
    let gates = &scene.case.gates;
    let finding = |gate: Gate| {
        let (level, budget) = (gates.level(gate), gates.budget(gate)?);
        if level.overdrawn == 0 || !scene.judges(budget) {
            return None;
        }
        let key = scene.case.index.key(budget);
        let message = format!(
            "{} for {key} look new, {} more than the CA would have issued: some must be renewals whose predecessors are \
             gone, so the tokens left are only a lower bound",
            count(level.behind as usize, "certificate"),
            level.overdrawn
        );
        let help = format!(
            "add the predecessors with --ct {key} or a ledger (`certbudget record`), or pass --renewals-before TIME"
        );
        let mut finding =
            Finding::new(Code::HistoryExceedsLimit, message, help).about(Limit::CertificatesPerDomain, key);
        finding.help.push("if the domain has an override, add it to the configuration".into());
        finding.help.push("--allow history-exceeds-limit takes the history at its word".into());
        if scene.run.doubted.contains(&gate) || shortfall(scene, budget).is_some() {
            finding.raise(Verdict::Unknown);
        }
        Some(finding.at(sources_behind(scene, gate, budget).take(1)))
    };
    gates.overridable().filter_map(finding).collect()
}

fn exhausted_budget(scene: &Scene<'_>, budget: BudgetId) -> Option<Finding> {
    let (case, gate, now) = (scene.case, Gate::Domain(budget), scene.case.settings.now);
    let (bucket, rate, key) = (case.gates.level(gate).bucket, case.gates.rate(gate), case.index.key(budget));
    let retry_at = bucket.wait_for(shortfall(scene, budget)?, rate, now)?;
    let state = match case.settings.reserve {
        0 => "the next comes".to_owned(),
        reserve => format!("it is back at its reserve of {reserve}"),
    };
    let left = format!("{key} has {} of its {} certificates left", bucket.available(rate, now), rate.capacity);
    let message = format!("{left}; {state} at {}{}", retry_at.spelled(), provenance(scene, gate));
    let help = format!("renewals of unchanged sets still pass; `--domain {key}` shows what spent it");
    let finding = Finding::new(Code::BudgetExhausted, message, help).about(Limit::CertificatesPerDomain, key);
    Some(Finding { retry_at: Some(retry_at), ..finding.at(sources_behind(scene, gate, budget)) })
}

fn exhausted_set(scene: &Scene<'_>, set: SetId) -> Option<Finding> {
    let (case, gate) = (scene.case, scene.case.gates.set_gate(set)?);
    let (level, rate, names) = (case.gates.level(gate), case.gates.rate(gate), case.index.set(set));
    let retry_at = level.bucket.wait_for(1, rate, case.settings.now)?;
    let used = format!("the exact set {} has used all {} of its certificates", names.brief(), rate.capacity);
    let message = format!("{used}; the next comes at {}", retry_at.spelled());
    let help = "keep the certificate across restarts and deploys, and test against staging: this limit can't be raised";
    let sources =
        case.past.of_set(set).rev().take(level.behind as usize).map(|issuance| issuance.certificate.source.clone());
    let finding = Finding::new(Code::SetExhausted, message, help).about(Limit::CertificatesPerSet, names.to_string());
    Some(Finding { retry_at: Some(retry_at), ..finding.at(sources) })
}

fn shared(scene: &Scene<'_>) -> Vec<Finding> {
    let case = scene.case;
    let overdrawn = scene.tally.gates().filter_map(|gate| case.gates.budget(gate));
    let mut drawing: IndexMap<BudgetId, Vec<&Order>, RandomState> =
        overdrawn.map(|budget| (budget, Vec::new())).collect();
    if drawing.is_empty() {
        return Vec::new();
    }
    for decision in &scene.run.decisions {
        let request = &case.requests[decision.request as usize];
        let draws =
            decision.answer.map_or_else(|refusal| !matches!(refusal.gate, Gate::Set(_)), |grant| grant.pays_domains());
        for budget in case.index.budgets(request.set).iter().filter(|_| draws) {
            drawing
                .get_mut(budget)
                .into_iter()
                .for_each(|orders| orders.extend(request.order().map(|nth| case.order(nth))));
        }
    }
    type Party = fn(&Order) -> &str;
    let parties: [(&str, Party); 3] = [
        ("namespace", |order| order.terms().namespace.as_deref().unwrap_or("(none)")),
        ("account", Order::account),
        ("file", |order| order.source.path()),
    ];
    let finding = |(budget, orders): (BudgetId, Vec<&Order>)| {
        let differs = |party: &Party| orders.iter().any(|order| party(order) != party(orders[0]));
        let (kind, party) = parties.iter().find(|(_, party)| differs(party))?;
        let mut shares: BTreeMap<&str, (usize, &Source)> = BTreeMap::new();
        orders.iter().for_each(|order| shares.entry(party(order)).or_insert((0, &order.source)).0 += 1);
        let mut shares: Vec<_> = shares.into_iter().collect();
        shares.sort_by_key(|(_, (orders, _))| Reverse(*orders));
        let listed =
            first_of(shares.iter().map(|(party, (orders, _))| format!("{party} with {}", count(*orders, "order"))), 10);
        let key = case.index.key(budget);
        let message = format!("{} together overdraw {key}: {listed}", count(shares.len(), kind));
        let finding = Finding::new(
            Code::SharedBudget,
            message,
            "a domain has one budget whoever orders: schedule these together",
        );
        Some(
            finding
                .about(Limit::CertificatesPerDomain, key)
                .at(shares.iter().map(|(_, (_, source))| (*source).clone())),
        )
    };
    drawing.into_iter().filter_map(finding).collect()
}

fn public(scene: &Scene<'_>) -> impl Iterator<Item = Finding> {
    let budgets = PUBLIC_BUDGETS.lines().filter_map(|key| Some((key, scene.case.index.budget_id(key)?)));
    budgets.filter(|&(_, budget)| scene.judges(budget)).map(|(key, budget)| {
        let message = format!("all users of {key} share one budget, so no local history can vouch for it");
        let finding =
            Finding::new(Code::PublicBudget, message, "use a domain of your own for anything that must stay online");
        finding.about(Limit::CertificatesPerDomain, key).at(scene.first_source(budget))
    })
}

fn cross_domain(scene: &Scene<'_>) -> Vec<Finding> {
    let (case, index) = (scene.case, &scene.case.index);
    let mut spans: IndexMap<&[BudgetId], Vec<Source>, RandomState> = IndexMap::default();
    for set in (0..index.set_count() as SetId).filter(|&set| index.budgets(set).len() > 1) {
        scene
            .judged(set)
            .into_iter()
            .for_each(|source| spans.entry(index.budgets(set)).or_default().push(source.clone()));
    }
    let mut blockers: HashMap<&[BudgetId], BudgetId> = HashMap::default();
    for &(gate, ref blocked) in scene.tally.blocked.iter().filter(|_| !spans.is_empty()) {
        let sets =
            blocked.refused.iter().map(|&nth| case.requests[scene.run.decisions[nth as usize].request as usize].set);
        blockers.extend(sets.filter_map(|set| Some((index.budgets(set), case.gates.budget(gate)?))));
    }
    let finding = |(budgets, sources): (&[BudgetId], Vec<Source>)| {
        let keys = some_of(budgets.iter().map(|&budget| index.key(budget)));
        let message = format!("{} in {}: {keys}", count(budgets.len(), "budget"), count(sources.len(), "certificate"));
        let help = "a new certificate takes a token from each; one per domain keeps them independent";
        let mut finding = Finding::new(Code::CrossDomain, message, help).at(sources);
        if let Some(&blocker) = blockers.get(budgets) {
            finding.severity = Severity::Warning;
            finding.message += &format!("; {} blocks the rest", index.key(blocker));
        }
        finding
    };
    spans.into_iter().collect::<Vec<_>>().into_par_iter().map(finding).collect()
}

fn private_suffix(scene: &Scene<'_>, budgets: &[BudgetId]) -> Option<Finding> {
    let (index, settings, group) = (&scene.case.index, scene.case.settings, &*scene.rows.name(budgets[0]));
    let judged = budgets.iter().copied().filter(|&budget| scene.judges(budget));
    let mut keys: Vec<Cow<'_, str>> = match settings.budget_by {
        BudgetBy::Ca if judged.clone().all(|budget| index.key(budget) == group) => return None,
        BudgetBy::Ca => judged.clone().map(|budget| index.key(budget).into()).collect(),
        BudgetBy::Icann => {
            let names = judged.clone().flat_map(|budget| index.members(budget));
            names
                .map(|member| budget_key(member.name, &settings.suffixes, BudgetBy::Ca))
                .collect::<HashSet<_>>()
                .into_iter()
                .collect()
        }
    };
    keys.sort_unstable();
    let message = format!(
        "under {group} the CA charges {} of the list's PRIVATE section: {}",
        count(keys.len(), "budget"),
        some_of(&keys)
    );
    let help = match settings.budget_by {
        BudgetBy::Ca => "verdicts follow the CA; --budget-by icann charges the group as one",
        BudgetBy::Icann => "this run charges the group as one, which is stricter than the CA",
    };
    let source = judged.filter_map(|budget| scene.first_source(budget)).min();
    keys.iter().any(|key| key != group).then(|| Finding::new(Code::PrivateSuffix, message, help).at(source))
}
