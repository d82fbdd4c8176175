//! Options, the configuration file, and where output goes.

use serde_json::json;

use crate::support::{BINARY, DAY, Run, bundle, numbered, sandbox};

#[test]
fn the_version_and_every_report_name_the_dates() {
    let (list, rules) = (certbudget::SuffixList::embedded_date().unwrap(), certbudget::Policy::letsencrypt().date());
    Run::of(sandbox().program(BINARY).arg("--version"), "").exits(0).says(&list).says(&rules);
    for format in ["table", "json", "github", "markdown", "sarif", "prometheus", "html"] {
        sandbox().run(&format!("check --cert a.com --format {format}")).says(&list).says(&rules);
    }
}

#[test]
fn the_configuration_holds_long_options_and_flags_replace_them() {
    let dir = sandbox();
    dir.write("ci/issued.pem", bundle("a.com", DAY)).write("other.pem", bundle("b.com", DAY));
    dir.write("ci/gate.toml", "issued = ['issued.pem']\nformat = 'json'\none_per_name = true\nreserve = 49\ndays = 30\nallow = ['reserve']\nwrite = 'csv=out.csv'\n");
    assert_eq!(dir.run("check --config ci/gate.toml --cert a.com,b.com").exits(0).outcomes(), ["renewal", "new"]);
    assert!(dir.read("ci/out.csv").starts_with("names,"));
    assert_eq!(
        dir.run("check --config ci/gate.toml --cert a.com,b.com --issued other.pem").outcomes(),
        ["new", "renewal"]
    );
    assert_eq!(dir.run("audit --config ci/gate.toml").json["domains"][0]["domain"], "a.com");
    assert_eq!(dir.run("audit other.pem --config ci/gate.toml").json["domains"].as_array().unwrap().len(), 1);
    dir.run("lookup a.com --config ci/gate.toml").exits(0).says("Registered domain");
    dir.write("certbudget.toml", "").run("check --cert a.com").exits(0);
}

#[test]
fn settings_that_can_do_nothing_are_bad_usage() {
    let granted = |rest: &str| format!("[[override]]\nlimit = 'certificates-per-domain'\n{rest}");
    for (config, cause) in [
        ("\nreserv = 5".into(), "certbudget.toml:2: unknown key `reserv`"),
        ("reserve = -1".into(), "certbudget.toml:1"),
        ("any-issuer = 'yes'".into(), "true or false"),
        ("profile = 'long'".into(), "no profile `long`"),
        (granted("domain = 'www.example.com'\ncount = 99"), "write domain = \"example.com\""),
        (granted("domain = 'co.uk'\ncount = 99"), "not for a budget key"),
        (granted("domain = 'example.com'\ncount = 0"), "count of 0"),
        (granted("count = 99"), "either `domain` or `account`"),
        (granted("domain = 'a.com'\ncount = 99\n").repeat(2), "two overrides"),
        (granted("account = 'a'\ncount = 9").replace("per-domain", "per-set"), "can't exist"),
    ] {
        sandbox().write("certbudget.toml", config).run("check --cert a.com").exits(2).says(cause);
    }
    let dir = sandbox();
    for (words, cause) in [
        ("check", "no plan"),
        ("audit", "no history"),
        ("check - --issued -", "only once"),
        ("check --cert a.com --ca zerossl", "policy file"),
        ("check --cert a.com --config none.toml", "can't be read"),
    ] {
        dir.run(words).exits(2).says(cause);
    }
    assert!(
        dir.write("certbudget.toml", granted("account = 'typo'\ncount = 99"))
            .json("check --cert a.com")
            .exits(0)
            .has("unused-override")
    );
}

#[test]
fn an_input_is_never_overwritten() {
    let dir = sandbox();
    dir.write("plans/hosts.txt", "a.com\n").write("certbudget.toml", "");
    for words in [
        "check plans/hosts.txt --output ./plans/hosts.txt",
        "pack plans --output plans/hosts.txt",
        "check plans --write csv=certbudget.toml",
    ] {
        dir.run(words).exits(2).says("would be overwritten");
    }
    assert_eq!(dir.read("plans/hosts.txt"), "a.com\n");
    for _ in 0..2 {
        assert_eq!(dir.run("check plans --format json --output plans/report.json").exits(0).out, "");
    }
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&dir.read("plans/report.json")).unwrap()["verdict"],
        json!("fits")
    );
}

#[cfg(unix)]
#[test]
fn output_replaces_its_file_whole_and_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;

    let dir = sandbox();
    dir.write("metrics.prom", "old");
    std::fs::set_permissions(dir.path("metrics.prom"), PermissionsExt::from_mode(0o640)).unwrap();
    let reader = std::fs::File::open(dir.path("metrics.prom")).unwrap();
    dir.run("check --cert a.com --format prometheus --output metrics.prom").exits(0);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert!(dir.read("metrics.prom").contains("certbudget_tokens_available{budget=\"a.com\",domain=\"a.com\"} 50"));
    assert_eq!(dir.path("metrics.prom").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_closed_pipe_keeps_the_verdict() {
    let dir = sandbox();
    dir.write("plan.txt", numbered("h{n}.example.com", 3000));
    for format in ["table", "json", "csv", "html"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(dir.command(&format!("check plan.txt --format {format}")).stdout(writer), "").exits(1);
        assert!(!run.err.contains("pipe"), "{}", run.err);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_unknown() {
    let dir = sandbox();
    Run::of(dir.command("check --cert a.com").stdout(std::fs::File::create("/dev/full").unwrap()), "")
        .exits(2)
        .says("No space left");
}

#[test]
fn completions_and_man_pages_come_from_the_definitions() {
    for words in ["completions bash", "completions zsh", "completions fish", "man check"] {
        assert!(
            Run::of(sandbox().program(BINARY).args(words.split(' ')), "").exits(0).out.contains("baseline"),
            "{words}"
        );
    }
    Run::of(sandbox().program(BINARY).arg("man"), "").exits(0).says(".TH certbudget 1");
}
