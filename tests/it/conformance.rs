//! Decisions recorded from Boulder's `ratelimits` and `policy` packages (commit 2d00c8e), replayed through the command.

use certbudget::Time;
use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{Cert, sandbox};

fn tables(name: &str, rows: &Value) -> String {
    toml::to_string(&json!({ name: rows })).unwrap()
}

fn replay(case: &Value) {
    let (name, expect, dir) = (&case["name"], &case["expect"], sandbox());
    let certificate = |(issued, serial): (&Value, u64)| {
        let time = |field: &str| issued[field].as_str().unwrap().parse::<Time>().unwrap().unix();
        let (names, not_before) = (serde_json::from_value(issued["names"].clone()).unwrap(), time("not_before"));
        Cert { names, not_before, lifetime: time("not_after") - not_before + 1, ..Cert::new("", 0, serial) }.pem()
    };
    let history: String = case["issued"].as_array().unwrap().iter().zip(1..).map(certificate).collect();
    dir.write("issued.pem", &history).write("plan.toml", tables("certificate", &case["orders"]));
    dir.write("certbudget.toml", tables("override", &case["overrides"]));
    let options = format!("--allow history-exceeds-limit,empty-history --now {}", case["now"].as_str().unwrap());

    let audit = dir.json(&format!("audit issued.pem {options}"));
    for (key, expected) in expect["budgets"].as_object().unwrap() {
        let budget = audit.budget(key);
        assert_eq!(
            &json!({ "available": budget["available"], "full_at": budget["full_at"] }),
            expected,
            "{name}: {key}"
        );
    }
    let (check, expected) =
        (dir.json(&format!("check plan.toml --issued issued.pem {options}")), expect["orders"].as_array().unwrap());
    assert_eq!(check.list("orders").len(), expected.len(), "{name}");
    for (order, expected) in check.list("orders").iter().zip(expected) {
        assert_eq!(
            (&order["outcome"], &order["retry_at"]),
            (&expected["outcome"], &expected["retry_at"]),
            "{name}: {order}"
        );
        if let Some(ties) = expected["any_of"].as_array() {
            let key = if order["limit"] == "certificates-per-set" { &json!("") } else { &order["key"] };
            assert!(ties.contains(&json!([order["limit"], key])), "{name}: {order}");
        }
    }
    for (key, group) in expect["groups"].as_object().into_iter().flatten() {
        let row = check.list("domains").iter().find(|row| row["domain"] == *group).unwrap();
        assert!(row["budgets"].as_array().unwrap().iter().any(|budget| budget["key"] == *key), "{name}: {key}");
    }
    let is_blocked = expected.iter().any(|order| order["outcome"] == "refused" || order["outcome"] == "invalid");
    assert_eq!(check.status, i32::from(is_blocked), "{name}");
}

#[test]
fn every_recorded_case_gets_the_servers_answer() {
    let cases: Vec<Value> =
        include_str!("../data/conformance.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(cases.len(), 83);
    cases.par_iter().for_each(replay);
}
