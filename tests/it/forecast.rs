//! `forecast` rolls renewals forward.

use serde_json::json;

use crate::support::der::BACKDATE;
use crate::support::{Cert, DAY, HOUR, Run, at, bundle, issued, numbered, sandbox};

fn six_day(ago: i64) -> String {
    Cert { lifetime: 160 * HOUR, ..issued("example.com", ago) }.pem()
}

fn forecast(history: String, options: &str) -> Run {
    sandbox().write("issued.pem", history).json(&format!("forecast issued.pem {options}"))
}

fn times(run: &Run) -> Vec<&str> {
    run.list("orders").iter().map(|order| order["at"].as_str().unwrap()).collect()
}

#[test]
fn renewals_follow_the_shortening_lifetimes() {
    let run = forecast(bundle("example.com", 0), "--days 500").exits(0);
    // Two thirds of 90 days, then of 64 from 2027-02-10, then of 45 from 2028-02-16.
    let lifetimes = [90, 64, 64, 64, 64, 64, 64, 64, 64, 64, 45];
    let expected = lifetimes.iter().scan(0, |time, days| {
        *time += days * DAY * 2 / 3 - BACKDATE - 1;
        Some(at(*time))
    });
    assert_eq!(times(&run), expected.collect::<Vec<_>>());
    assert_eq!((run.count("renewal"), run.list("weeks").len(), &run.json["weeks"][8]["renewals"]), (11, 72, &json!(1)));
}

#[test]
fn a_renewed_certificate_is_not_renewed_again_and_an_overdue_one_is_now() {
    let run = forecast(
        bundle("a.com\nb.com", 70 * DAY) + &bundle("a.com", 10 * DAY) + &bundle("expired.com", 95 * DAY),
        "--days 30",
    );
    assert_eq!(
        (run.sets(), times(&run), &run.json["forecast"]["certificates"]),
        (vec!["b.com".to_owned()], vec![&*at(0)], &json!(2))
    );
    assert!(forecast(bundle("expired.com", 95 * DAY), "").exits(2).has("empty-plan"));
}

#[test]
fn thirty_days_left_on_a_six_day_certificate_is_a_loop() {
    // The client runs now and then every 12 h, so the set's eighth order is the first refused.
    let run = forecast(six_day(40 * HOUR), "--renew-before 30d").exits(1).says("is always due");
    assert_eq!((&run.json["forecast"]["first_refusal_at"], run.outcomes().len()), (&json!(at(7 * 12 * HOUR)), 8));
    assert!(run.finding("renewal-loop")["message"].as_str().unwrap().contains("2027-01-07 21:00:00 UTC"));
    assert!(!forecast(six_day(0), "").exits(0).has("renewal-loop"));
}

#[test]
fn three_copies_renew_faster_than_their_set_refills() {
    forecast(six_day(0) + &six_day(60), "").exits(0);
    forecast(six_day(0) + &six_day(60) + &six_day(120), "").exits(1).says("has 3 copies");
}

#[test]
fn the_drill_says_who_passes_at_once_and_when_the_last_does() {
    let run = forecast(
        bundle(&numbered("h{n}.example.com", 400), 30 * DAY) + &bundle(&numbered("fleet.example.org", 7), 30 * DAY),
        "--reissue-all",
    )
    .exits(1);
    assert_eq!((run.count("renewal"), run.count("refused")), (405, 2));
    assert_eq!(
        (&run.json["schedule"]["at_once"], &run.json["schedule"]["finish_at"]),
        (&json!(405), &json!(at(2 * 120_960)))
    );
}
