//! Situations that operators have reported, and the rules of the verdict.

use serde_json::json;

use crate::support::{Cert, DAY, HOUR, Run, STEP, at, bundle, issued, numbered, sandbox};

fn repeated(terms: &str) -> Run {
    sandbox().write("plan.toml", format!("[[certificate]]\nnames = [\"example.com\"]\n{terms}")).json("check plan.toml")
}

#[test]
fn after_a_burst_the_wait_is_hours_and_not_a_week() {
    let run = sandbox().write("plan.txt", numbered("h{n}.example.com", 51)).json("check plan.txt").exits(1);
    assert_eq!(run.first_refused(), Some(51));
    assert_eq!(run.json["orders"][50]["retry_at"], at(3 * HOUR + 21 * 60 + 36));
    assert_eq!(run.finding("refused")["sources"], json!([{ "path": "plan.txt", "line": 51 }]));
}

#[test]
fn eighty_three_in_a_week_were_never_over() {
    let history: String = (0..83).map(|n| issued(&format!("h{n}.example.com"), 168 * HOUR - n * 7286).pem()).collect();
    let run = sandbox().write("issued.pem", history).json("audit issued.pem").exits(0);
    assert_eq!(
        (&run.budget("example.com")["available"], &run.budget("example.com")["issued_7d"]),
        (&json!(17), &json!(82))
    );
    assert!(run.codes().is_empty());
}

#[test]
fn a_forced_renewal_passes_until_the_predecessors_are_120_days_old() {
    let (sets, dir) = (numbered("h{n}.example.com", 500), sandbox());
    dir.write("plan.txt", &sets)
        .write("recent.pem", bundle(&sets, 60 * DAY))
        .write("old.pem", bundle(&sets, 121 * DAY));
    assert_eq!(dir.json("check plan.txt --issued recent.pem").exits(0).count("renewal"), 500);
    let late = dir.json("check plan.txt --issued old.pem").exits(1);
    assert_eq!((late.count("renewal"), late.count("refused")), (0, 450));
}

#[test]
fn dropping_a_name_ends_the_renewal() {
    let dir = sandbox();
    dir.write(
        "issued.pem",
        bundle(&numbered("h{n}.example.com", 50), 60)
            + &issued("example.com www.example.com dead.example.com", 60 * DAY).pem(),
    );
    let run = dir.json("check --cert example.com,www.example.com --issued issued.pem").exits(1);
    assert_eq!(run.json["orders"][0]["limit"], "certificates-per-domain");
    assert!(run.finding("changed-set")["message"].as_str().unwrap().ends_with("removes dead.example.com"));
    run.says("50 certificates behind it had no predecessor");
    assert!(!dir.json("check --cert example.com,a.example.com,b.example.com --issued issued.pem").has("changed-set"));
}

#[test]
fn a_container_that_loses_its_certificate() {
    for (every, first) in [("1h", Some(6)), ("12h", Some(8)), ("24h", Some(16)), ("33.6h", None)] {
        assert_eq!(repeated(&format!("count = 60\nevery = \"{every}\"")).first_refused(), first, "{every}");
    }
}

#[test]
fn an_override_does_not_raise_the_limit_of_a_set() {
    let dir = sandbox();
    dir.write(
        "certbudget.toml",
        "[[override]]\nlimit = \"certificates-per-domain\"\ndomain = \"example.com\"\ncount = 500\n",
    );
    let run = dir.write("plan.txt", numbered("example.com www.example.com", 6)).json("check plan.txt").exits(1);
    assert_eq!((run.first_refused(), &run.budget("example.com")["capacity"]), (Some(6), &json!(500)));
    assert_eq!(
        (&run.json["orders"][5]["limit"], &run.json["orders"][5]["key"]),
        (&json!("certificates-per-set"), &json!("example.com,www.example.com"))
    );
    assert!(run.has("duplicate-set") && !run.finding("refused")["help"].as_str().unwrap().contains("override"));
}

#[test]
fn three_servers_cannot_each_renew_a_six_day_certificate() {
    let fleet = |copies: usize| {
        let server =
            "[[certificate]]\nnames = [\"example.com\"]\nprofile = \"shortlived\"\ncount = 40\nevery = \"80h\"\n";
        let run = sandbox().write("plan.toml", server.repeat(copies)).json("check plan.toml");
        let mut placed: Vec<_> =
            run.list("orders").iter().map(|order| (order["at"].to_string(), order["outcome"] == "refused")).collect();
        placed.sort();
        placed.iter().position(|order| order.1).map(|place| place + 1)
    };
    assert_eq!((fleet(2), fleet(3)), (None, Some(15)));
}

#[test]
fn wildcard_dns_is_one_budget_and_dynamic_dns_is_many() {
    let dir = sandbox();
    dir.write("sslip.txt", numbered("app.10-0-0-{n}.sslip.io", 3))
        .write("duck.txt", numbered("home{n}.duckdns.org", 60));
    let sslip = dir.json("check sslip.txt").exits(0);
    assert!(sslip.has("public-budget") && sslip.budget("sslip.io")["planned"] == 3);
    let duck = dir.json("check duck.txt").exits(0);
    assert_eq!((duck.list("domains").len(), duck.json["domains"][0]["budgets"].as_array().unwrap().len()), (1, 60));
    assert!(duck.has("private-suffix") && duck.json["domains"][0]["domain"] == "duckdns.org");
    assert_eq!(dir.json("check duck.txt --budget-by icann").exits(1).count("refused"), 10);
}

#[test]
fn the_reserve_blocks_but_leaves_the_outcome() {
    let dir = sandbox();
    dir.write("plan.txt", numbered("h{n}.example.com", 41)).run("check plan.txt --reserve 9").exits(0);
    let run = dir.json("check plan.txt --reserve 10").exits(1);
    assert_eq!((run.count("new"), &run.finding("reserve")["sources"][0]["line"]), (41, &json!(41)));
    dir.run("check plan.txt --reserve 50").exits(2).says("leaves nothing");
}

#[test]
fn a_misread_history_gives_no_verdict_on_its_budget() {
    let dir = sandbox();
    dir.write("issued.pem", bundle(&numbered("h{n}.example.com", 60), HOUR));
    let check = |more: &str| dir.json(&format!("check --issued issued.pem {more}"));
    assert_eq!(check("--cert new.example.com").exits(2).finding("history-exceeds-limit")["severity"], "error");
    assert_eq!(check("--cert h1.example.com").exits(0).finding("history-exceeds-limit")["severity"], "warning");
    assert!(!check("--cert example.org").exits(0).has("history-exceeds-limit"));
    check("--cert new.example.com --allow history-exceeds-limit").exits(1);
    check(&format!("--cert new.example.com --renewals-before {}", at(0))).exits(0);
    dir.json("audit issued.pem").exits(2);
    // By then the bucket has been full again, so the refusal doesn't rest on history.
    dir.write(
        "later.toml",
        format!("[[certificate]]\nnames = [\"n{{n}}.example.com\"]\ncount = 51\nat = {}", at(50 * STEP)),
    );
    check("later.toml").exits(1);
}

#[test]
fn history_that_is_empty_or_foreign_is_never_green() {
    let dir = sandbox();
    dir.mkdir("empty").write("ours.pem", issued("example.com", DAY).pem());
    dir.write("other.pem", Cert { issuer: ("ZeroSSL", "ZeroSSL RSA"), ..issued("example.com", DAY) }.pem());
    for sources in ["empty", "other.pem", "ours.pem --issued empty"] {
        assert!(
            dir.json(&format!("check --cert example.com --issued {sources}")).exits(2).has("empty-history"),
            "{sources}"
        );
    }
    assert_eq!(dir.json("check --cert example.com --issued empty --allow empty-history").exits(0).outcomes(), ["new"]);
    assert_eq!(dir.json("check --cert example.com --issued other.pem --any-issuer").exits(0).outcomes(), ["renewal"]);
    assert_eq!(dir.json("check --cert example.com").exits(0).finding("no-history")["severity"], "note");
    assert!(dir.write("plan.txt", "# nothing yet\n").json("check plan.txt").exits(2).has("empty-plan"));
}

#[test]
fn what_could_be_read_is_shown_and_unknown_wins() {
    let run = sandbox().write("plan.txt", numbered("h{n}.example.com", 51)).json("check plan.txt missing.txt").exits(2);
    assert_eq!((run.count("refused"), &run.finding("unreadable")["sources"][0]["path"]), (1, &json!("missing.txt")));
}

#[test]
fn findings_can_be_allowed_and_denied_but_refusals_cannot() {
    let dir = sandbox();
    assert!(!dir.json("check --cert a.sslip.io --allow public-budget --deny warnings").exits(0).has("public-budget"));
    assert_eq!(
        dir.json("check --cert a.sslip.io --deny warnings").exits(1).finding("public-budget")["severity"],
        "error"
    );
    dir.run("check --cert example.com --deny no-history").exits(1);
    for code in ["refused", "invalid", "unreadable"] {
        dir.run(&format!("check --cert example.com --allow {code}")).exits(2).says("can't be allowed");
    }
    dir.run("check --cert example.com --deny nonsense").exits(2).says("no finding's code");
}

#[test]
fn collisions_name_their_places() {
    let dir = sandbox();
    dir.write("a.txt", numbered("a{n}.example.com", 40))
        .write("b.txt", numbered("b{n}.example.com", 15) + "c.example.com example.org\n");
    let run = dir.json("check a.txt b.txt").exits(1).says("a.txt with 40 orders, b.txt with 16 orders");
    assert_eq!(
        (&run.finding("cross-domain")["severity"], &run.budget("example.org")["refused_elsewhere"]),
        (&json!("warning"), &json!(1))
    );
    assert!(!dir.json("check a.txt").has("shared-budget"));

    let run = dir
        .write("c.txt", "*.example.com\nwww.example.com\nx.y.example.com\nx.y.example.com example.org\n")
        .json("check c.txt")
        .exits(0);
    let lines = |code: &str| {
        run.finding(code)["sources"]
            .as_array()
            .unwrap()
            .iter()
            .map(|source| source["line"].as_u64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        (lines("covered-by-wildcard"), lines("name-overlap"), lines("cross-domain")),
        (vec![2, 1], vec![3, 4], vec![4])
    );
}

#[test]
fn renewals_that_are_due_are_no_duplicates() {
    assert!(!repeated("count = 4\nevery = \"60d\"").has("duplicate-set"));
    assert!(repeated("count = 3\nevery = \"2d\"").has("duplicate-set"));
}

#[test]
fn one_cause_of_invalid_orders_is_one_finding() {
    let run = sandbox()
        .write("plan.txt", numbered("h{n}.local", 8) + "10.0.0.0/8\nexample.com\n")
        .json("check plan.txt")
        .exits(1);
    assert_eq!((run.count("invalid"), run.codes()), (9, vec!["invalid", "invalid", "no-history"]));
    assert_eq!(run.list("domains").len(), 1);
}

#[test]
fn staging_has_its_own_rules_and_certificates() {
    let dir = sandbox();
    dir.write(
        "staging.pem",
        Cert { issuer: ("(STAGING) Let's Encrypt", "(STAGING) Riddling Rhubarb R12"), ..issued("h1.example.com", DAY) }
            .pem(),
    );
    let run = dir
        .write("plan.txt", numbered("h{n}.example.com", 1000))
        .json("check plan.txt --issued staging.pem --ca letsencrypt-staging")
        .exits(0);
    assert_eq!((run.count("new"), run.count("renewal")), (999, 1));
    dir.write(
        "small.toml",
        "based-on = \"letsencrypt\"\n[limits]\norders-per-account = { count = 7, period = \"1h\" }\n",
    );
    assert_eq!(dir.json("check plan.txt --ca small.toml").first_refused(), Some(8));
    dir.write("zero.toml", dir.read("small.toml").replace('7', "0"))
        .run("check plan.txt --ca zero.toml")
        .exits(2)
        .says("at least 1");
}
