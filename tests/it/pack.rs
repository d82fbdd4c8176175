//! `pack` covers the same names with fewer certificates.

use std::collections::BTreeSet;

use certbudget::{Outcome, Wildcards, pack};
use proptest::prelude::*;

use crate::support::scenario::{scenario, seeded};
use crate::support::{DAY, bundle, numbered, sandbox};

fn packed(plan: &str, options: &str) -> Vec<String> {
    sandbox()
        .write("plan.txt", plan)
        .run(&format!("pack plan.txt {options}"))
        .exits(0)
        .out
        .lines()
        .map(str::to_owned)
        .collect()
}

fn sizes(plan: &str, options: &str) -> Vec<usize> {
    packed(plan, options).iter().map(|line| line.split(' ').count()).collect()
}

#[test]
fn certificates_fill_up_to_the_profiles_cap_and_the_byte_cap() {
    assert_eq!(sizes(&numbered("h{n}.example.com", 230), ""), [100, 100, 30]);
    assert_eq!(sizes(&numbered("h{n}.example.com", 60), "--profile tlsserver"), [25, 25, 10]);
    let long = packed(&numbered(&format!("h{{n}}.{0}.{0}.{0}.example.com", "x".repeat(60)), 100), "");
    assert!(long.len() == 2 && long.iter().all(|line| line.replace(' ', "").len() < 10_000));
    let set =
        |prefix: &str, size: usize| numbered(&format!("{prefix}{{n}}.example.com"), size).replace('\n', " ") + "\n";
    assert_eq!(sizes(&[set("a", 40), set("b", 40), set("c", 60), set("d", 60)].concat(), ""), [100, 100]);
}

#[test]
fn budgets_wildcard_conflicts_and_renewals_keep_sets_apart() {
    let plan =
        "a.example.com\nalice.github.io\nbob.github.io\nb.example.com example.org\n*.example.com\nc.example.com\n";
    assert_eq!(
        packed(plan, ""),
        [
            "a.example.com c.example.com",
            "alice.github.io",
            "bob.github.io",
            "b.example.com example.org",
            "*.example.com"
        ]
    );
    let dir = sandbox();
    dir.write("issued.pem", bundle("b.example.com", 60 * DAY))
        .write("plan.txt", "a.example.com\nb.example.com\nc.example.com\n");
    assert_eq!(
        dir.run("pack plan.txt --issued issued.pem").exits(0).says("saves 1").says("shared key").out,
        "a.example.com c.example.com\nb.example.com\n"
    );
}

#[test]
fn wildcards_stay_where_the_ca_accepts_them_and_inside_their_budget() {
    let plan = "a.example.com\nb.example.com\nexample.com\nx.eu.example.com\nalice.github.io\nbob.github.io\na.co.uk\nb.co.uk\n";
    for options in ["--wildcards", "--wildcards --budget-by icann"] {
        let names: BTreeSet<String> = packed(plan, options).join(" ").split(' ').map(str::to_owned).collect();
        assert_eq!(
            Vec::from_iter(names),
            [
                "*.example.com",
                "a.co.uk",
                "alice.github.io",
                "b.co.uk",
                "bob.github.io",
                "example.com",
                "x.eu.example.com"
            ]
        );
    }
    sandbox().write("plan.txt", plan).run("pack plan.txt --wildcards").says("DNS-01 validation for *.example.com");
}

#[test]
fn accounts_and_times_need_toml_and_the_status_is_that_of_the_result() {
    let dir = sandbox();
    dir.write(
        "plan.csv",
        "host,account,at\na.example.com,one,2027-02-02\nb.example.com,two,\nc.example.com,one,2027-02-01\n",
    );
    let expected = "[[certificate]]\nnames = [\"b.example.com\"]\naccount = \"two\"\n\n\
                    [[certificate]]\nnames = [\"a.example.com\", \"c.example.com\"]\nat = 2027-02-01T00:00:00Z\naccount = \"one\"\n";
    assert_eq!(dir.run("pack plan.csv").exits(0).says("sooner").out, expected);
    dir.write("many.txt", numbered("customer{n}.com", 301)).run("pack many.txt").exits(1).says("1 refused");
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_set_stays_whole_in_a_certificate_of_its_account_and_no_later(scenario in scenario(), wildcards: bool) {
        let wildcards = if wildcards { Wildcards::ReplaceSiblings } else { Wildcards::Keep };
        let (history, settings) = (scenario.history(), scenario.settings());
        let before = certbudget::check(scenario.plan(), &history, &settings).unwrap();
        let after = pack(scenario.plan(), &history, &settings, wildcards).unwrap();
        let invalid = |report: &certbudget::Report| report.orders().filter(|(_, placement)| matches!(placement.outcome, Outcome::Invalid { .. })).count();
        prop_assert!(after.orders().len() <= before.orders().len() && invalid(&after) == invalid(&before));
        for (order, placement) in before.orders() {
            let covered = after.orders().any(|(packed, own)| {
                let serves = |name: &str| packed.names.iter().any(|san| san == name || wildcards != Wildcards::Keep && san.strip_prefix("*.") == name.split_once('.').map(|parts| parts.1));
                order.names.iter().all(serves) && packed.account() == order.account() && own.at <= placement.at
            });
            prop_assert!(covered, "{:?}", order);
        }
    }
}
