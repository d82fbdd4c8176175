//! `--baseline`: a change is judged only on what it adds.

use crate::kubernetes::certificate;
use crate::support::{DAY, bundle, numbered, sandbox};

fn annotations(out: &str) -> Vec<&str> {
    out.lines().filter(|line| line.starts_with("::")).collect()
}

#[test]
fn five_hundred_deployed_certificates_raise_nothing() {
    let deployed = numbered("h{n}.example.com", 500)
        + "old.local\na.sslip.io\nh1.example.com example.org\n"
        + &numbered("h2.example.com", 3);
    let dir = sandbox();
    dir.write("main.txt", &deployed)
        .write("change.txt", format!("{deployed}new.example.com\n"))
        .write("issued.pem", bundle(&deployed, 30 * DAY));
    let run = dir.json("check change.txt --baseline main.txt --issued issued.pem --deny warnings").exits(0);
    assert_eq!((run.count("held"), run.count("new"), run.codes()), (506, 1, vec![]));
    assert_eq!(dir.json("check change.txt --baseline main.txt").exits(0).finding("no-history")["severity"], "warning");
    dir.run("check main.txt --baseline main.txt --deny warnings").exits(0);

    let run = dir
        .write("change.txt", format!("bad_name.example.com\n{deployed}"))
        .run("check change.txt --baseline main.txt --issued issued.pem --format github")
        .exits(1);
    assert!(
        matches!(annotations(&run.out)[..], [line] if line.starts_with("::error file=change.txt,line=1,")),
        "{}",
        run.out
    );
}

#[test]
fn the_baseline_matches_copy_for_copy_and_may_be_empty() {
    let dir = sandbox();
    dir.write("main.txt", "a.com\n").write("change.txt", "A.com\na.com\n").write("empty.txt", "").mkdir("none");
    assert_eq!(dir.json("check change.txt --baseline main.txt").outcomes(), ["held", "new"]);
    for empty in ["empty.txt", "none"] {
        assert_eq!(dir.json(&format!("check change.txt --baseline {empty}")).exits(0).outcomes(), ["new", "renewal"]);
    }
    dir.run("check change.txt --baseline missing.txt").exits(2);
}

#[test]
fn baseline_orders_that_history_lacks_spend_first() {
    let (deployed, dir) = (numbered("h{n}.example.com", 60), sandbox());
    dir.write("main.txt", &deployed).write("issued.pem", bundle(&numbered("h{n}.example.com", 11), 30 * DAY));
    let run = dir
        .write("change.txt", format!("a.example.com\nb.example.com\n{deployed}"))
        .json("check change.txt --baseline main.txt --issued issued.pem")
        .exits(1);
    assert_eq!((&run.outcomes()[..3], run.count("refused")), (&["new", "refused", "held"][..], 1));
}

#[test]
fn a_changed_manifest_is_annotated_on_the_added_name() {
    let dir = sandbox();
    let collision = certificate("x", "shared", &["x.org"]) + &certificate("y", "shared", &["y.org"]);
    dir.write("main/site.yaml", certificate("site", "tls", &["a.example.com", "b.example.com"]) + &collision);
    dir.write(
        "change/site.yaml",
        certificate("site", "tls", &["a.example.com", "b.example.com", "c.example.com"]) + &collision,
    );
    dir.write("issued.pem", bundle("a.example.com b.example.com\nx.org", DAY));
    let run = dir.run("check change --baseline main --issued issued.pem --format github --allow name-overlap").exits(0);
    assert!(
        matches!(annotations(&run.out)[..], [line] if line.starts_with("::warning file=change/site.yaml,line=11,title=certbudget changed-set")),
        "{}",
        run.out
    );
}

#[test]
fn annotations_keep_within_githubs_caps_and_the_worst_is_first() {
    let plan: String = (1..=13).map(|domain| numbered(&format!("example{domain}.com"), 5 + domain)).collect();
    let run = sandbox()
        .write("plan.txt", plan)
        .run("check plan.txt --format github")
        .exits(1)
        .says("6 more findings left out");
    let errors: Vec<&str> = annotations(&run.out).into_iter().filter(|line| line.starts_with("::error")).collect();
    assert!(errors.len() == 10 && errors[0].contains("13 orders would be refused"));
}

#[test]
fn a_new_claim_on_a_deployed_secret_is_annotated_wherever_it_stands() {
    let (old, new, dir) = (certificate("old", "tls", &["a.com"]), certificate("new", "tls", &["b.com"]), sandbox());
    dir.write("main.yaml", &old);
    for (change, line) in [(old.clone() + &new, 19), (new + &old, 9)] {
        let run = dir.write("change.yaml", change).json("check change.yaml --baseline main.yaml");
        assert_eq!(run.finding("shared-secret")["sources"][0]["line"], line);
    }
}
