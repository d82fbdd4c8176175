//! Every way out that `check` offers is true: apply it, and check again.

use certbudget::{
    Code, Finding, Order, Outcome, Override, Report, Settings, WayOut, When, Wildcards, check, pack, schedule,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::scenario::{order, plan, scenario, seeded};
use crate::support::{Run, STEP, at, numbered, sandbox};

fn way(run: &Run, kind: &str) -> Value {
    run.finding("refused")["ways_out"]
        .as_array()
        .unwrap()
        .iter()
        .find(|way| way["kind"] == kind)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn two_certificates_for_each_pull_request() {
    let entry = |name: &str| format!("[[certificate]]\nnames = [\"{name}\"]\ncount = 100\nevery = \"4h\"\n");
    let run = sandbox()
        .write("plan.toml", entry("pr-{n}.example.com") + &entry("api.pr-{n}.example.com"))
        .json("check plan.toml")
        .exits(1);
    // The 122nd order that is placed is the second of the 61st pull request.
    assert_eq!(
        (run.first_refused(), &run.json["orders"][160]["names"][0]),
        (Some(161), &json!("api.pr-61.example.com"))
    );
    let wildcard = way(&run, "wildcard");
    assert_eq!(
        (&wildcard["name"], &wildcard["covers"], &wildcard["enough"]),
        (&json!("*.example.com"), &json!(100), &json!(true))
    );
    assert!(
        wildcard["misses"].as_array().unwrap().iter().filter(|name| name.as_str().unwrap().starts_with("api.")).count()
            == 100
    );
    assert_eq!(way(&run, "pack")["certificates"], 2);
}

#[test]
fn a_subdomain_for_each_of_200_customers_a_day() {
    let run = sandbox()
        .write("plan.toml", "[[certificate]]\nnames = [\"c{n}.example.com\"]\ncount = 400\nevery = \"432s\"\n")
        .json("check plan.toml");
    assert_eq!((run.first_refused(), &way(&run, "wait")["until"]), (Some(52), &json!(at(350 * STEP))));
    let granted = json!([{ "limit": "certificates-per-domain", "domain": "example.com", "count": 312 }]);
    assert_eq!(way(&run, "override"), json!({ "kind": "override", "overrides": granted, "sustains": 1400 }));
}

#[test]
fn many_domains_are_held_up_by_the_account_alone() {
    let run = sandbox().write("plan.txt", numbered("customer{n}.com", 9000)).json("check plan.txt").exits(1);
    assert_eq!(
        (run.count("new"), run.codes(), &run.finding("refused")["limit"]),
        (300, vec!["refused", "no-history"], &json!("orders-per-account"))
    );
    assert_eq!((&way(&run, "wait")["until"], way(&run, "pack")), (&json!(at(87 * 3600)), Value::Null));
}

#[test]
fn an_override_names_the_other_that_it_needs() {
    let run = sandbox().write("plan.txt", numbered("h{n}.example.com", 400)).json("check plan.txt");
    run.says(
        "certificates-per-domain = 400 for example.com, together with orders-per-account = 400 for account default",
    );
}

fn blocking(report: &Report) -> impl Iterator<Item = &Finding> {
    report.findings.iter().filter(|finding| matches!(finding.code, Code::Refused | Code::Reserve))
}

fn still_blocks(report: &Report, finding: &Finding) -> bool {
    blocking(report).any(|other| (other.limit, &other.key) == (finding.limit, &finding.key))
}

/// Where two overrides have one holder, the larger stands.
fn granting<'a>(settings: &Settings, more: impl IntoIterator<Item = &'a Override>) -> Settings {
    let mut settings = settings.clone();
    for granted in more {
        let holder = |other: &Override| (other.limit, other.domain.clone(), other.account.clone());
        match settings.overrides.iter_mut().find(|other| holder(other) == holder(granted)) {
            Some(other) => other.count = other.count.max(granted.count),
            None => settings.overrides.push(granted.clone()),
        }
    }
    settings
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn each_way_out_works(mut scenario in scenario()) {
        // With these a budget is two buckets, and a finding's key doesn't tell which of them blocks.
        scenario.overrides.retain(|granted| granted.account.as_deref() != Some("two"));
        let (history, settings) = (scenario.history(), scenario.settings());
        let again = |plan, settings: &Settings| check(plan, &history, settings).unwrap();
        let report = again(scenario.plan(), &settings);
        let mut staging = Settings::with_rules(settings.now, certbudget::Policy::named("letsencrypt-staging").unwrap(), settings.suffixes.clone());
        staging.any_issuer = true;
        let unlimited = again(scenario.plan(), &staging);
        for finding in blocking(&report) {
            let waits = |way: &WayOut| matches!(way, WayOut::Wait { .. });
            prop_assert!(finding.ways_out.iter().any(waits), "{:?}", finding);
            for way in &finding.ways_out {
                let applied = match way {
                    WayOut::Wait { until } => {
                        let spread = schedule(scenario.plan(), &history, &settings).unwrap();
                        for ((_, before), (_, after)) in report.orders().zip(spread.orders()) {
                            let is_its = matches!(before.outcome, Outcome::Refused { limit, key, .. } if Some(limit) == finding.limit && Some(key) == finding.key.as_deref());
                            prop_assert!(!is_its || after.at <= *until);
                        }
                        again(plan(spread.passing().map(|(order, placement)| Order { when: When::At(placement.at), ..order.clone() })), &settings)
                    }
                    WayOut::Pack { .. } => pack(scenario.plan(), &history, &settings, Wildcards::Keep).unwrap(),
                    WayOut::Wildcard { name, enough: true, .. } => {
                        // It takes the place of the first new order that it serves, and ends the other orders of those sets.
                        let is_served = |order: &Order| order.names.iter().all(|host| host.split_once('.').unwrap().1 == &name[2..]);
                        let new: Vec<&Order> = unlimited.passing().filter(|(order, placement)| is_served(order) && placement.outcome == Outcome::New).map(|placed| placed.0).collect();
                        let rewritten = unlimited.orders().filter_map(|(old, _)| match new.iter().any(|served| served.names == old.names) {
                            true => std::ptr::eq(old, new[0]).then(|| Order { names: order(name).names, ..old.clone() }),
                            false => Some(old.clone()),
                        });
                        again(plan(rewritten), &settings)
                    }
                    WayOut::Override { overrides, .. } => {
                        prop_assert!(overrides.iter().all(|granted| granted.limit.name() != "certificates-per-set"));
                        again(scenario.plan(), &granting(&settings, overrides))
                    }
                    _ => continue,
                };
                prop_assert!(!still_blocks(&applied, finding), "{:?} of {:?}", way, finding.message);
            }
        }
    }

    #[test]
    fn no_smaller_override_passes(gaps in prop::collection::vec(prop_oneof![Just(0), 0..9000i64], 51..200)) {
        let times = gaps.iter().scan(crate::support::NOW, |time, gap| {
            *time += gap;
            Some(When::At(certbudget::Time::from_unix(*time)))
        });
        let orders: Vec<Order> = times.enumerate().map(|(n, when)| Order { when, ..order(&format!("h{n}.example.com")) }).collect();
        let settings = crate::support::scenario::settings();
        let checked = |settings: &Settings| check(plan(orders.clone()), &certbudget::History::default(), settings).unwrap();
        for way in blocking(&checked(&settings)).flat_map(|finding| &finding.ways_out) {
            if let WayOut::Override { overrides, .. } = way {
                let smaller = Override { count: overrides[0].count - 1, ..overrides[0].clone() };
                prop_assert_eq!(blocking(&checked(&granting(&settings, overrides))).count(), 0);
                prop_assert_eq!(blocking(&checked(&granting(&settings, [&smaller]))).count(), 1);
            }
        }
    }
}
