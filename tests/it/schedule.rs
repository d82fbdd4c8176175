//! `schedule`, and a cron job that works a migration off with `--due`.

use std::collections::BTreeSet;

use certbudget::{History, Limit, Order, Outcome, Override, Time, Verdict, When, check, due, schedule};
use proptest::prelude::*;
use serde_json::json;

use crate::support::scenario::{certificate, order, plan, scenario, seeded, settings};
use crate::support::{Cert, DAY, HOUR, NOW, STEP, at, bundle, issued, numbered, sandbox};

#[test]
fn one_domain_is_bound_by_its_budget_and_many_by_the_account() {
    let dir = sandbox();
    dir.write("one.txt", numbered("h{n}.example.com", 120)).write("many.txt", numbered("customer{n}.com", 9000));
    let expected = |after: i64, limit: &str, key: &str, at_once: u32| json!({ "finish_at": at(after), "lower_bound": at(after), "limit": limit, "key": key, "at_once": at_once });
    assert_eq!(
        dir.json("schedule one.txt").exits(0).json["schedule"],
        expected(846_720, "certificates-per-domain", "example.com", 50)
    );
    assert_eq!(
        dir.json("schedule many.txt").exits(0).json["schedule"],
        expected(313_200, "orders-per-account", "default", 300)
    );
    assert_eq!(dir.json("schedule one.txt --reserve 10").json["schedule"]["finish_at"], at(80 * STEP));
}

#[test]
fn an_exhausted_domain_holds_up_no_other() {
    let dir = sandbox();
    dir.write("issued.pem", bundle(&numbered("h{n}.example.com", 50), 0));
    let run = dir
        .json("schedule --cert new.example.com --cert example.org --cert h1.example.com --issued issued.pem")
        .exits(0);
    assert_eq!([0, 1, 2].map(|nth| run.json["orders"][nth]["at"].clone()), [at(STEP), at(0), at(0)]);
}

#[test]
fn its_plan_and_its_csv_pass_check() {
    let dir = sandbox();
    let entry = |names: &str, more: &str| format!("[[certificate]]\nnames = [{names}]\n{more}\n");
    let entries = [
        entry("'h{n}.example.com'", "count = 70\naccount = '-odd \"one\"'"),
        entry("'8.8.8.8'", "count = 8\nari = true"),
        entry("'a.org', '*.b.org'", "at = 2027-03-01"),
    ];
    dir.write("plan.toml", entries.concat());
    let scheduled = dir.json("schedule plan.toml --profile shortlived").exits(0);
    for (format, file) in [("plan", "out.toml"), ("csv", "out.csv")] {
        dir.run(&format!("schedule plan.toml --profile shortlived --format {format} --output {file}")).exits(0);
        let terms = |run: &crate::support::Run| {
            run.list("orders")
                .iter()
                .map(|order| json!([order["names"], order["at"], order["account"], order["profile"]]).to_string())
                .collect::<BTreeSet<_>>()
        };
        assert_eq!(terms(&dir.json(&format!("check {file}")).exits(0)), terms(&scheduled));
    }
}

#[test]
fn a_schedule_past_the_calendar_is_refused() {
    let dir = sandbox();
    dir.write("plan.txt", numbered("example.com", 10))
        .run("schedule plan.txt --now 9999-12-28")
        .exits(2)
        .says("past the year 9999");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_schedule_passes_check(scenario in scenario()) {
        let (history, settings) = (scenario.history(), scenario.settings());
        let report = schedule(scenario.plan(), &history, &settings).unwrap();
        for (order, placement) in report.orders() {
            prop_assert!(matches!(order.when, When::At(own) if own <= placement.at));
            prop_assert!(!matches!(placement.outcome, Outcome::Refused { .. }), "{:?}", placement);
        }
        let timed = plan(report.passing().map(|(order, placement)| Order { when: When::At(placement.at), ..order.clone() }));
        prop_assume!(!timed.orders.is_empty());
        prop_assert_eq!(check(timed, &history, &settings).unwrap().verdict, Verdict::Fits);
    }
}

proptest! {
    #![proptest_config(seeded(25))]

    #[test]
    fn the_finish_is_within_a_percent_of_the_slowest_bucket(
        sizes in prop::collection::vec(prop_oneof![1..5usize, 45..60usize, 60..90usize], 1..40),
        singles in 0..3000usize,
        orders_per_account in prop_oneof![Just(300), 20..300u32],
        stride in prop::sample::select(&[1, 7919, 104_729][..]),
    ) {
        let hosts = sizes.iter().enumerate().flat_map(|(domain, &size)| (0..size).map(move |n| format!("h{n}.example{domain}.com")));
        let names: Vec<String> = (0..singles).map(|n| format!("single{n}.com")).chain(hosts).collect();
        let mut settings = settings();
        settings.overrides = vec![Override { limit: Limit::OrdersPerAccount, domain: None, account: Some("default".into()), count: orders_per_account }];
        let report = schedule(plan((0..names.len()).map(|nth| order(&names[nth * stride % names.len()]))), &History::default(), &settings).unwrap();

        let by_domain = (*sizes.iter().max().unwrap() as i64 - 50) * STEP;
        let by_account = (names.len() as i64 - i64::from(orders_per_account)) * 3 * HOUR / i64::from(orders_per_account);
        let (bound, schedule) = (by_domain.max(by_account).max(0), report.schedule.unwrap());
        prop_assert!((schedule.lower_bound.unix() - NOW - bound).abs() <= 1);
        prop_assert!(schedule.finish_at.unix() - NOW <= bound + bound / 100 + 1, "{:?} against {}", schedule, bound);
    }
}

#[test]
fn due_prints_each_set_once_and_leaves_out_what_is_held_or_waiting() {
    let dir = sandbox();
    let staging = Cert { issuer: ("(STAGING) Let's Encrypt", "(STAGING) R12"), ..issued("staged.com", DAY) };
    dir.write("new/all.pem", bundle("held.com", DAY) + &bundle("expired.com", 91 * DAY) + &staging.pem());
    dir.write("plan.txt", "a.com www.a.com\nwww.a.com a.com\nheld.com\nexpired.com\nstaged.com\n")
        .write("later.csv", "host,at\nlater.com,2027-06-01\n");
    let run = dir.run("schedule plan.txt later.csv --due --held new").exits(0);
    assert_eq!(
        (run.out.lines().collect::<BTreeSet<_>>(), &*run.err),
        (["a.com,www.a.com", "expired.com", "staged.com"].into(), "")
    );
    assert_eq!(dir.run("schedule later.csv --due --held new").exits(0).out, "");
}

#[test]
fn due_prints_nothing_when_in_doubt() {
    let dir = sandbox();
    dir.mkdir("new").write("plan.txt", "a.com\n").write("old/cut.pem", &issued("a.com", DAY).pem()[..99]);
    dir.write("accounts.csv", "host,account\nb.com,other\n").write("profiles.csv", "host,profile\nb.com,tlsserver\n");
    dir.write("every.toml", "[[certificate]]\nnames = ['h{n}.com']\ncount = 2\nevery = '1h'\n");
    for (more, cause) in [
        ("", "needs --held"),
        ("--held missing", "can't be read"),
        ("--held new --issued old", "damaged"),
        ("--held new accounts.csv", "mixes accounts"),
        ("--held new profiles.csv", "mixes profiles"),
        ("--held new every.toml", "`every` without `at`"),
    ] {
        assert_eq!(dir.run(&format!("schedule --due plan.txt {more}")).exits(2).says(cause).out, "");
    }
}

/// The CA here is a bucket written from its published numbers, apart from the engine.
#[test]
fn an_hourly_cron_job_finishes_a_migration_though_some_names_never_validate() {
    let kind = |kind: &str, count: usize| numbered(&format!("{kind}{{n}}.example.com"), count);
    let names = kind("dead", 60) + &kind("old", 30) + &kind("new", 130);
    let old =
        kind("old", 30).lines().zip(1..).map(|(name, serial)| certificate(name, NOW - 40 * DAY, serial)).collect();
    let mut history = History { issued: Some(old), held: Some(Vec::new()), ..History::default() };
    let (mut settings, mut full_at, mut done) = (settings(), NOW, BTreeSet::new());
    for now in (NOW..NOW + 21 * DAY).step_by(HOUR as usize) {
        settings.now = Time::from_unix(now);
        let report = due(plan(names.lines().map(order)), &history, &settings).unwrap();
        assert_eq!(report.verdict, Verdict::Fits);
        for name in report.passing().map(|(order, _)| order.names.to_string()).filter(|name| !name.starts_with("dead"))
        {
            if name.starts_with("new") {
                full_at = full_at.max(now) + STEP;
                assert!(full_at - now <= 50 * STEP, "the CA refuses {name}");
            } else {
                assert_eq!(now, NOW, "a renewal waits for nothing");
            }
            history.held.as_mut().unwrap().push(certificate(&name, now, 1000 + done.len() as u64));
            assert!(done.insert(name), "ordered twice");
        }
    }
    assert_eq!(done.len(), 160);
}
