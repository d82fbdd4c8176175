//! `explain` reads the CA's errors, and `--log` lets them correct the model.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use crate::support::{Cert, DAY, HOUR, NOW, Run, STEP, at, bundle, issued, numbered, sandbox};

const TYPE: &str = "urn:ietf:params:acme:error:rateLimited";
const PAUSED: &str = "Your account is temporarily prevented from requesting certificates for a.example.com, b.example.com and possibly others. Please visit: https://portal.letsencrypt.org/sfe/v1/unpause?jwt=eyJSECRET.abc.def";

fn spelled(offset: i64) -> String {
    at(offset).replace('T', " ").replace('Z', " UTC")
}

fn domain_error(size: &str, retry: i64) -> String {
    format!(
        "too many certificates ({size}) already issued for \"example.com\" in the last 168h0m0s, retry after {}: see https://letsencrypt.org/docs/rate-limits/",
        spelled(retry)
    )
}

fn set_error() -> String {
    format!(
        "too many certificates (5) already issued for this exact set of identifiers in the last 168h0m0s, retry after {}",
        spelled(HOUR)
    )
}

fn failure(retry: i64) -> String {
    format!(
        "too many failed authorizations (5) for \"a.example.com\" in the last 1h0m0s, retry after {}",
        spelled(retry)
    )
}

/// The limit, key, capacity and retry time of each entry.
fn entries(log: &str) -> Value {
    let run = sandbox().pipe("explain --format json", log).exits(0);
    run.list("errors")
        .iter()
        .map(|error| json!([error["limit"], error["key"], error["capacity"], error["retry_at"]]))
        .collect()
}

/// The message as each client logs it, with the names that its wrapper tells.
fn wrapped(message: &str) -> [(String, Value); 8] {
    let (escaped, url) = (message.replace('"', "\\\""), "https://acme-v02.api.letsencrypt.org/acme/new-order");
    [
        (
            format!("An unexpected error occurred:\n{message}\nAsk for help at https://community.letsencrypt.org\n"),
            json!(null),
        ),
        (
            format!(
                "Failed to renew certificate a.com with error: {TYPE} :: There were too many requests of a given type :: {message}\n"
            ),
            json!("a.com"),
        ),
        (format!("acme: error: 429 :: POST :: {url} :: {TYPE} :: {message}\n"), json!(null)),
        (
            format!(
                "level=error error=\"unable to generate a certificate for the domains [b.com a.com]: acme: error: 429 :: POST :: {url} :: {TYPE} :: {escaped}\"\n"
            ),
            json!("a.com,b.com"),
        ),
        (
            format!("{{\"level\":\"error\",\"identifier\":\"a.com\",\"error\":\"HTTP 429 {TYPE} - {escaped}\"}}\n"),
            json!("a.com"),
        ),
        (
            format!("  Message: Failed to create Order: 429 {TYPE}: {}\n", message.replace(' ', "\r\n      ")),
            json!(null),
        ),
        (
            format!(
                "Create new order error. {{\n  \"type\": \"{TYPE}\",\n  \"detail\": \"{escaped}\",\n  \"status\": 429\n}}\n"
            ),
            json!(null),
        ),
        (message.to_uppercase(), json!(null)),
    ]
}

#[test]
fn every_wording_in_every_wrapper() {
    let (time, rfc) = (spelled(HOUR), at(HOUR));
    let (domain, set) = ("certificates-per-domain", "certificates-per-set");
    let wordings = [
        (domain_error("1,500", HOUR), json!([domain, "example.com", 1500, rfc])),
        (
            format!("too many certificates already issued for \"example.com\". Retry after {rfc}"),
            json!([domain, "example.com", null, rfc]),
        ),
        (
            format!(
                "too many certificates already issued for multiple names (\"example.com\" and 2 others). Retry after {rfc}"
            ),
            json!([domain, "example.com", null, rfc]),
        ),
        (
            "too many certificates already issued for: example.com: see https://letsencrypt.org/".into(),
            json!([domain, "example.com", null, null]),
        ),
        (domain_error("50", HOUR).replace("example.com", "/64"), json!([domain, "WRAPPER", 50, rfc])),
        (set_error(), json!([set, "WRAPPER", 5, rfc])),
        (set_error().replace("identifiers", "domains"), json!([set, "WRAPPER", 5, rfc])),
        (
            format!(
                "too many certificates (5) already issued for this exact set of domains in the last 168 hours: y.org,*.x.org, retry after {rfc}: see"
            ),
            json!([set, "*.x.org,y.org", 5, rfc]),
        ),
        (
            "too many certificates already issued for exact set of domains: x.org,y.org".into(),
            json!([set, "x.org,y.org", null, null]),
        ),
        (
            format!("too many new orders (300) from this account in the last 3h0m0s, retry after {time}"),
            json!(["orders-per-account", null, 300, rfc]),
        ),
        ("too many new orders recently".into(), json!(["orders-per-account", null, null, null])),
        (failure(HOUR), json!(["failed-authorizations", "a.example.com", 5, rfc])),
        ("too many failed authorizations recently".into(), json!(["failed-authorizations", "WRAPPER", null, null])),
        (PAUSED.into(), json!(["paused", "a.example.com,b.example.com", null, null])),
        (
            format!("too many new registrations (10) from this IP address in the last 3h0m0s, retry after {time}"),
            json!(["registrations-per-ip", null, 10, rfc]),
        ),
        (
            format!(
                "too many new registrations (500) from this /48 subnet of IPv6 addresses in the last 3h0m0s, retry after {time}"
            ),
            json!(["registrations-per-ip", null, 500, rfc]),
        ),
        ("too many registrations for this IP".into(), json!(["registrations-per-ip", null, null, null])),
    ];
    for (message, entry) in wordings {
        for (log, names) in wrapped(&message) {
            let expected: Value = entry
                .as_array()
                .unwrap()
                .iter()
                .map(|field| if field == "WRAPPER" { names.clone() } else { field.clone() })
                .collect();
            assert_eq!(entries(&log), json!([expected]), "{log}");
        }
    }
    assert_eq!(entries(&format!("429 {TYPE}: Service busy; retry later")), json!([["other", null, null, null]]));
    sandbox()
        .pipe("explain", "too many open files, too many certificates in the chain\n")
        .exits(2)
        .says("no rate-limit error");
}

#[test]
fn a_long_log_is_one_entry_per_limit_and_key() {
    let line =
        |n: i64| format!("{}\n{}\n", "an ordinary line ".repeat(5 + n as usize % 7), domain_error("50", n % 4000));
    let run =
        sandbox().write("client.log", (0..6000).map(line).collect::<String>()).json("explain client.log").exits(0);
    let error = &run.json["errors"][0];
    assert_eq!(
        (run.list("errors").len(), &error["count"], &error["retry_at"], &error["source"]["line"]),
        (1, &json!(6000), &json!(at(3999)), &json!(8000))
    );
}

#[test]
fn failing_validation_and_a_pause_are_told_from_a_wait() {
    let dir = sandbox();
    dir.pipe("explain", failure(300)).exits(0).says("Validation is failing").says("every 12 min");
    dir.write("client.log", PAUSED);
    let pasted = Run::of(dir.command("explain").arg(PAUSED), "").exits(0).says("Waiting won't help");
    for run in [
        pasted,
        dir.json("explain client.log"),
        dir.json("check --cert a.example.com --log client.log"),
        dir.run("check client.log"),
    ] {
        assert!(!run.text().to_lowercase().contains("secret"), "{run:?}");
    }
}

fn check_with(log: &str, options: &str) -> Run {
    let dir = sandbox();
    dir.write("client.log", log)
        .write("later.pem", bundle(&numbered("h{n}.example.com", 2), 0))
        .write("site.pem", bundle("a.com www.a.com", 30 * DAY));
    dir.write("granted.toml", "[[override]]\nlimit = 'certificates-per-domain'\ndomain = 'example.com'\ncount = 100\n");
    dir.json(&format!("check --log client.log {options}"))
}

#[test]
fn an_error_sets_the_level_and_the_size() {
    let run = check_with(&domain_error("50", HOUR), "--cert new.example.com").exits(1);
    assert_eq!(
        (&run.json["orders"][0]["retry_at"], &run.budget("example.com")["available"]),
        (&json!(at(HOUR)), &json!(0))
    );
    // One token at the retry time, four since, and two spent on top.
    assert_eq!(
        check_with(&domain_error("50", -4 * STEP), "--cert new.example.com --issued later.pem").budget("example.com")["available"],
        3
    );
    assert_eq!(check_with(&domain_error("500", HOUR), "--cert example.com").budget("example.com")["capacity"], 500);
    assert_eq!(
        check_with(&domain_error("500", HOUR), "--cert example.com --config granted.toml").budget("example.com")["capacity"],
        100
    );
    let orders = format!("too many new orders (300) from this account in the last 3h0m0s, retry after {}", spelled(20));
    assert_eq!(check_with(&orders, "--cert example.org").exits(1).json["orders"][0]["limit"], "orders-per-account");
}

#[test]
fn a_set_error_reaches_its_set_through_the_wrapper() {
    assert_eq!(
        check_with(&wrapped(&set_error())[3].0, "--cert a.com,b.com --cert a.com").outcomes(),
        ["refused", "new"]
    );
    assert_eq!(
        check_with(&wrapped(&set_error())[1].0, "--cert a.com,www.a.com --issued site.pem").outcomes(),
        ["refused"]
    );
    assert!(check_with(&set_error(), "--cert a.com").exits(0).has("unapplied-error"));
}

#[test]
fn a_pause_or_a_current_failure_blocks_its_names() {
    let run =
        check_with(PAUSED, "--cert b.example.com,example.org --cert *.a.example.com --cert c.example.com").exits(1);
    assert_eq!(
        (run.outcomes(), &run.json["orders"][0]["limit"]),
        (vec!["refused", "refused", "new"], &json!("paused"))
    );
    assert_eq!(check_with(&failure(300), "--cert a.example.com").exits(1).json["orders"][0]["retry_at"], at(300));
    check_with(&failure(-1), "--cert a.example.com").exits(0);
    let dir = sandbox();
    dir.write("client.log", failure(300) + "\n" + &PAUSED.replace("a.example.com, ", ""));
    let run =
        dir.json("schedule --cert a.example.com --cert b.example.com --cert c.example.com --log client.log").exits(1);
    assert_eq!((run.outcomes(), &run.json["orders"][0]["at"]), (vec!["new", "refused", "new"], &json!(at(300))));
}

/// A pause whose link was made so many seconds ago.
fn paused(ago: i64) -> String {
    let claims = json!({"iss": "WFE", "sub": "7", "aud": "SFE Unpause", "iat": NOW - ago, "exp": NOW - ago + 14 * DAY});
    PAUSED.replace(".abc.", &format!(".{}.", URL_SAFE_NO_PAD.encode(claims.to_string()))) + "\n"
}

#[test]
fn a_later_certificate_ends_the_pause_of_its_name() {
    let outcomes = |log: &str, certificate: Cert, options: &str| {
        let dir = sandbox();
        dir.write("client.log", log).write("new.pem", certificate.pem());
        let plan = "--cert a.example.com --cert b.example.com";
        dir.json(&format!("check {plan} --log client.log --issued new.pem {options}")).outcomes().join(" ")
    };
    let yesterday = || issued("a.example.com", DAY);
    for (log, _) in wrapped(paused(DAY + 60).trim_end()) {
        // In capitals, the link no longer tells its time.
        let expected = if log.contains("JWT=") { "refused refused" } else { "renewal refused" };
        assert_eq!(outcomes(&log, yesterday(), ""), expected, "{log}");
    }
    let without_link = PAUSED.split(" Please").next().unwrap().to_owned() + "\n";
    for log in [paused(DAY - 60), paused(HOUR) + &paused(9 * DAY), without_link + &paused(9 * DAY), PAUSED.into()] {
        assert_eq!(outcomes(&log, yesterday(), ""), "refused refused", "{log}");
    }
    let foreign = Cert { issuer: ("Example Trust", "X1"), ..yesterday() };
    assert_eq!(outcomes(&paused(9 * DAY), foreign, "--any-issuer"), "refused refused");
}

#[test]
fn errors_from_staging_or_long_ago_are_ignored() {
    let staging = wrapped(&domain_error("50", HOUR))[2].0.replace("acme-v02", "acme-staging-v02");
    let certbot = format!(
        "Sending POST request to https://acme-staging-v02.api.letsencrypt.org/acme/new-order\n{}",
        domain_error("50", HOUR)
    );
    for log in [&staging, &certbot, &domain_error("500", -8 * DAY)] {
        let run = check_with(log, "--cert example.com").exits(0);
        assert!(run.budget("example.com")["available"] == 50 && !run.has("unapplied-error"));
    }
    check_with(&(staging + &wrapped(&domain_error("50", HOUR))[4].0), "--cert example.com").exits(1);
}
