//! From all objects together to the orders that cert-manager would place.

use std::collections::BTreeMap;

use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::objects::{Acme, Claim, IssuerId, Object};
use super::shim::no_order;
use crate::input::plans::unrendered;
use crate::model::{Code, Finding, Order, Plan, Source, Terms};
use crate::name::{NameSet, is_template, verbatim};
use crate::policy::{Environment, Policy, Settings, is_internal};
use crate::words::{count, some_of};

/// Where a claim's order goes.
#[derive(Clone, Default)]
struct Route {
    /// `None` for any other CA.
    environment: Option<Environment>,
    account: Option<String>,
    profile: Option<String>,
    /// Whether nothing says so, and production is only the safe guess.
    assumed: bool,
}

pub(in crate::input) fn orders(objects: Vec<Object>, settings: &Settings) -> Plan {
    let (mut defined, mut claims) = (HashMap::<IssuerId, Route>::default(), Vec::new());
    for object in objects {
        match object {
            Object::Claim(claim) => claims.push(*claim),
            Object::Issuer(id, acme) => {
                let route = acme.map_or_else(Route::default, |acme| route_of(acme, &settings.policy));
                // Overlays define one issuer for staging and for production: count the one that can be refused.
                let known = defined.entry(id).or_insert_with(|| route.clone());
                if !settings.charges(known.environment) {
                    *known = route;
                }
            }
            Object::Other => {}
        }
    }
    let routes: Vec<Route> = claims.iter().map(|claim| route(claim, &defined, settings)).collect();
    let sets: Vec<NameSet> = claims
        .iter()
        .map(|claim| NameSet::new(&mut claim.names.iter().map(|name| verbatim(&name.text)).collect::<Vec<_>>()))
        .collect();
    let mut plan = Plan::default();
    let mut assumed: BTreeMap<&str, Vec<Source>> = BTreeMap::new();
    for nth in owners(&claims, &sets, &routes, settings, &mut plan.findings) {
        let (claim, route) = (&claims[nth], &routes[nth]);
        match route.environment {
            environment if settings.charges(environment) => match order(claim, sets[nth].clone(), route) {
                Ok(order) => {
                    route.assumed.then(|| assumed.entry(&claim.issuer.name).or_default().push(order.source.clone()));
                    plan.orders.push(order);
                }
                Err(finding) => plan.findings.push(finding),
            },
            Some(Environment::Staging) => plan.left_out.staging += 1,
            _ => plan.left_out.other_issuers += 1,
        }
    }
    plan.findings.extend(assumed.into_iter().map(|(name, sources)| {
        let issuer = if name.is_empty() { "the default issuer".to_owned() } else { format!("issuer `{name}`") };
        let message = format!("the input doesn't tell the server of {issuer}, so it is taken for production");
        Finding::new(Code::AssumedIssuer, message, "add its manifest, or an [[issuer]] to the configuration")
            .at(sources)
    }));
    plan
}

fn route_of(acme: Acme, policy: &Policy) -> Route {
    let assumed = acme.server.is_empty() || is_template(&acme.server);
    let environment = if assumed { Some(Environment::Production) } else { policy.environment_of_server(&acme.server) };
    Route { environment, account: Some(acme.account), profile: acme.profile, assumed }
}

fn route(claim: &Claim, defined: &HashMap<IssuerId, Route>, settings: &Settings) -> Route {
    let (id, policy) = (&claim.issuer, &settings.policy);
    let qualified = format!("{}/{}", id.namespace.as_deref().unwrap_or_default(), id.name);
    let named = |name: &str| settings.issuers.iter().find(|issuer| issuer.name == name);
    match (defined.get(id), named(&qualified).or_else(|| named(&id.name))) {
        (Some(route), known) if !route.assumed || known.is_none() => route.clone(),
        (_, Some(known)) => {
            let environment = match known.ca.as_deref().map(str::to_lowercase).as_deref() {
                None | Some("letsencrypt") => Some(Environment::Production),
                Some("letsencrypt-staging") => Some(Environment::Staging),
                Some(url) => policy.environment_of_server(url),
            };
            Route { environment, account: known.account.clone(), profile: known.profile.clone(), assumed: false }
        }
        (_, None) => {
            let names = claim.names.iter().map(|name| &name.text).chain(&claim.common_name);
            let is_private =
                |name: &String| !is_template(name) && is_internal(&verbatim(name), policy, &settings.suffixes);
            let is_public = !id.external && !{ names }.all(is_private);
            Route { environment: is_public.then_some(Environment::Production), assumed: is_public, ..Route::default() }
        }
    }
}

/// The claims that get their Secret, in input order.
fn owners(
    claims: &[Claim],
    sets: &[NameSet],
    routes: &[Route],
    settings: &Settings,
    findings: &mut Vec<Finding>,
) -> Vec<usize> {
    let is_written = |claim: &Claim| claim.kind == "Certificate";
    let objects: HashSet<_> = claims.iter().map(|claim| (&claim.namespace, &claim.kind, &claim.name)).collect();
    // A generated Certificate follows its Ingress, so where both are given the Ingress speaks.
    let is_generated = |claim: &Claim| {
        claim.owner.as_ref().is_some_and(|(kind, name)| objects.contains(&(&claim.namespace, kind, name)))
    };
    let written: HashSet<_> = claims
        .iter()
        .filter(|claim| is_written(claim) && !is_generated(claim))
        .map(|claim| (&claim.namespace, &claim.name, &claim.secret))
        .collect();
    let taken: HashSet<_> = written.iter().map(|&(namespace, name, _)| (namespace, name)).collect();

    let mut by_secret: IndexMap<_, Vec<usize>, RandomState> = IndexMap::default();
    for (nth, claim) in claims.iter().enumerate().filter(|(_, claim)| !is_generated(claim)) {
        let key = (&claim.namespace, &claim.secret);
        if !is_written(claim) && taken.contains(&key) && !written.contains(&(key.0, key.1, key.1)) {
            findings.push(no_order(claim, "a Certificate for another Secret has the name that its own would get"));
        } else {
            by_secret.entry(key).or_default().push(nth);
        }
    }
    let generated_for: HashSet<_> = claims
        .iter()
        .filter_map(|claim| Some((&claim.namespace, &claim.secret, claim.owner.as_ref()?.clone())))
        .collect();
    let mut owners = Vec::new();
    for ((namespace, secret), mut rivals) in by_secret {
        rivals.sort_by_cached_key(|&nth| {
            let claim = &claims[nth];
            let has_certificate = is_written(claim)
                || generated_for.contains(&(namespace, secret, (claim.kind.clone(), claim.name.clone())));
            (!has_certificate, claim.created.is_none(), &claim.created)
        });
        let first = &claims[rivals[0]];
        // One object that several files define differently is deployed to several clusters.
        let (versions, others): (Vec<usize>, Vec<usize>) =
            rivals.iter().partition(|&&nth| (&claims[nth].kind, &claims[nth].name) == (&first.kind, &first.name));
        let mut distinct = HashSet::default();
        owners.extend(versions.iter().filter(|&&nth| distinct.insert((&sets[nth], &claims[nth].issuer))));
        let owned: HashSet<&NameSet> = versions.iter().map(|&nth| &sets[nth]).collect();
        let losers: Vec<usize> =
            others.into_iter().filter(|&nth| !owned.contains(&sets[nth]) || is_written(&claims[nth])).collect();
        if !losers.is_empty() && rivals.iter().any(|&nth| settings.charges(routes[nth].environment)) {
            let involved = || [rivals[0]].into_iter().chain(losers.iter().copied()).map(|nth| &claims[nth]);
            let titles = some_of(involved().map(Claim::title));
            let message = format!(
                "{} claim Secret {namespace}/{secret} ({titles}), and only the first is counted",
                count(losers.len() + 1, "object")
            );
            let help = "give each its own secretName: the others get no certificate, or they overwrite one another without end";
            findings
                .push(Finding::new(Code::SharedSecret, message, help).at(involved().rev().map(Claim::source_of_names)));
        }
    }
    owners.sort_unstable();
    owners
}

fn order(claim: &Claim, names: NameSet, route: &Route) -> Result<Order, Finding> {
    if let Some(name) = claim.names.iter().find(|name| is_template(&name.text)) {
        return Err(unrendered(&name.text, claim.source.at(name.line)));
    }
    if let Some(value) = claim.common_name.iter().chain(&route.profile).find(|value| is_template(value)) {
        return Err(unrendered(value, claim.source.clone()));
    }
    if claim.common_name.as_ref().is_some_and(|common| !claim.names.iter().any(|name| name.text == *common)) {
        return Err(no_order(claim, "with ACME, its commonName must also be among its dnsNames"));
    }
    let first = claim.names.first().ok_or_else(|| no_order(claim, "it has no dnsNames"))?;
    let lines: HashMap<_, usize> = claim.names.iter().rev().map(|name| (verbatim(&name.text), name.line)).collect();
    let terms = Terms {
        account: route.account.clone(),
        profile: route.profile.clone(),
        ari: false,
        key_type: Some(claim.key_type),
        namespace: Some(claim.namespace.clone()),
        name_lines: names.iter().map(|name| lines.get(name).copied().unwrap_or(first.line)).collect(),
        defect: claim.has_foreign_sans.then_some("it has an e-mail or URI SAN"),
    };
    Ok(Order::of(names, claim.source_of_names()).with(terms))
}
