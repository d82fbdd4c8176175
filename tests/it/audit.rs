//! What `audit` makes of certificates.

use serde_json::json;

use crate::support::{Cert, DAY, HOUR, STEP, at, bundle, issued, numbered, sandbox};

#[test]
fn a_budget_shows_its_week_its_tokens_and_its_refill() {
    let history = bundle(&numbered("h{n}.example.com", 12), HOUR) + &bundle("h1.example.com\nh2.example.com", 60 * DAY);
    let run = sandbox().write("issued.pem", history).json("audit issued.pem").exits(0);
    let budget = run.budget("example.com");
    assert_eq!(
        (&budget["issued_7d"], &budget["renewals_7d"], &budget["available"]),
        (&json!(12), &json!(2), &json!(40))
    );
    assert_eq!((&budget["next_token_at"], &budget["full_at"]), (&json!(at(STEP - HOUR)), &json!(at(10 * STEP - HOUR))));
}

#[test]
fn empty_buckets_block_and_give_their_retry_time() {
    let dir = sandbox();
    dir.write("domain.pem", bundle(&numbered("h{n}.example.com", 50), 0));
    assert_eq!(dir.json("audit domain.pem").exits(1).finding("budget-exhausted")["retry_at"], at(STEP));
    dir.write("set.pem", (0..5).map(|n| issued("example.com", n * 600).pem()).collect::<String>());
    let run = dir.json("audit set.pem").exits(1);
    assert!(run.finding("set-exhausted")["retry_at"] == at(120_960 - 2400) && run.has("duplicate-set"));
    dir.write("low.pem", bundle(&numbered("h{n}.example.com", 45), 0)).run("audit low.pem --reserve 5").exits(0);
    assert_eq!(dir.json("audit low.pem --reserve 7").exits(1).finding("budget-exhausted")["retry_at"], at(2 * STEP));
}

#[test]
fn an_rsa_and_ecdsa_pair_is_no_collision_and_two_of_a_kind_are() {
    let pair = |ecdsa: bool| {
        let history = issued("example.com", HOUR).pem() + &Cert { ecdsa, ..issued("example.com", 60) }.pem();
        sandbox().write("issued.pem", history).json("audit issued.pem").has("duplicate-set")
    };
    assert_eq!((pair(true), pair(false)), (false, true));
    let short = |ago: i64| Cert { lifetime: 160 * HOUR, ..issued("example.com", ago) }.pem();
    assert!(
        !sandbox()
            .write("due.pem", [160, 80, 0].map(|hours| short(hours * HOUR)).concat())
            .json("audit due.pem")
            .has("duplicate-set")
    );
}

#[test]
fn staging_and_other_issuers_are_grouped_and_not_charged() {
    let dir = sandbox();
    for (name, issuer) in [
        ("a", ("", "Fake LE Intermediate X1")),
        ("b", ("(STAGING) Let's Encrypt", "(STAGING) R12")),
        ("c", ("DigiCert Inc", "G2")),
    ] {
        dir.write(&format!("certs/{name}.pem"), Cert { issuer, ..issued(&format!("{name}.example.com"), 60) }.pem());
    }
    let run = dir.json("audit certs").exits(0).says("--any-issuer");
    assert_eq!(run.json["history"], json!({ "certificates": 0, "staging": 2, "other_issuers": 1 }));
    assert_eq!(
        (&run.budget("example.com")["available"], run.budget("example.com")["names"].as_array().unwrap().len()),
        (&json!(50), 3)
    );
    assert_eq!(dir.json("audit certs --any-issuer").budget("example.com")["available"], 47);
}

#[test]
fn now_can_look_at_the_past() {
    let dir = sandbox();
    dir.write("issued.pem", bundle("a.example.com", 30 * DAY) + &bundle("b.example.com", DAY));
    let run = dir.json(&format!("audit issued.pem --now {}", at(-30 * DAY))).exits(0);
    assert!(run.certificates() == 1 && run.has("future-certificates") && run.budget("example.com")["available"] == 49);
}

#[test]
fn a_group_counts_a_certificate_once_and_each_budget_pays() {
    let run = sandbox()
        .write("issued.pem", bundle("alice.github.io bob.github.io\n2606:4700::1 2606:4700::2", 60))
        .json("audit issued.pem");
    let group = run.list("domains").iter().find(|domain| domain["domain"] == "github.io").unwrap();
    assert_eq!(group["issued_7d"], 1);
    for key in ["alice.github.io", "bob.github.io", "2606:4700::/64"] {
        assert_eq!(run.budget(key)["available"], 49, "{key}");
    }
}

#[test]
fn weeks_and_sub_zones_tell_new_from_renewed() {
    let dir = sandbox();
    dir.write(
        "issued.pem",
        bundle("a.physics.uni.edu\nlaw.uni.edu", 10 * DAY)
            + &bundle("a.physics.uni.edu\nb.physics.uni.edu\nexample.com", DAY),
    );
    let run = dir.json("audit issued.pem --weeks 2 --domain UNI.edu").exits(0);
    let week = |start: i64, new: u32, renewals: u32| json!({ "start": at(start * DAY), "new": new, "renewals": renewals, "refused": 0 });
    assert_eq!(run.budget("uni.edu")["weeks"], json!([week(-14, 2, 0), week(-7, 1, 1)]));
    assert_eq!(
        run.json["detail"]["zones"][0],
        json!({ "zone": "physics.uni.edu", "new": 2, "renewals": 1, "new_7d": 1, "renewals_7d": 1 })
    );
    assert_eq!(run.json["detail"]["certificates"].as_array().unwrap().len(), 4);
    dir.run("audit issued.pem --domain example.net").exits(2).says("no certificate in the history");
}
