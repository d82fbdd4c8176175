//! The suffix matcher, and the command that shows it.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};

use certbudget::SuffixList;
use publicsuffix::{IcannList, List, Psl};
use serde_json::{Value, json};

use crate::support::{Run, sandbox};

const LIST: &str = include_str!("../../data/public_suffix_list.dat");

fn answer(host: &str) -> Value {
    Run::of(sandbox().command("lookup --format jsonl").arg(host), "").json
}

/// The list's algorithm, word for word: an exception prevails, then the longest rule, then `*`.
fn by_the_book<'a>(name: &'a str, rules: &HashSet<String>) -> Option<&'a str> {
    let tails: Vec<&str> = std::iter::successors(Some(name), |tail| Some(tail.split_once('.')?.1)).collect();
    let matches = |tail: &&str| {
        rules.contains(*tail) || tail.split_once('.').is_some_and(|(_, under)| rules.contains(&format!("*.{under}")))
    };
    let exception = tails.iter().position(|tail| rules.contains(&format!("!{tail}")));
    exception
        .or_else(|| tails.iter().position(matches).unwrap_or(tails.len() - 1).checked_sub(1))
        .map(|place| tails[place])
}

#[test]
fn names_made_from_every_rule_agree_with_the_algorithm_and_the_publicsuffix_crate() {
    let rules = |text: &str| -> HashSet<String> {
        text.lines()
            .filter(|line| !line.is_empty() && !line.starts_with("//"))
            .map(|rule| idna::domain_to_ascii(rule).unwrap())
            .collect()
    };
    let (all, of_icann) = (rules(LIST), rules(LIST.split("===BEGIN PRIVATE").next().unwrap()));
    let (ours, full, icann) =
        (SuffixList::embedded(), LIST.parse::<List>().unwrap(), LIST.parse::<IcannList>().unwrap());
    assert!(all.len() > 10_000);
    // That crate doesn't go back to a wildcard once it has entered a longer rule that then fails to match.
    let inner_nodes: HashSet<&str> =
        all.iter().flat_map(|rule| rule.match_indices('.').map(|(dot, _)| &rule[dot + 1..])).collect();
    let misleads_it = |suffix: &str| inner_nodes.contains(suffix) && !all.contains(suffix);
    for base in all.iter().map(|rule| rule.trim_start_matches(['!', '*', '.'])) {
        for front in [
            "",
            "x",
            "a.",
            "b.a.",
            "www.c.b.a.",
            "*.",
            "sixteen-bytes-ab.",
            "a.a-label-that-is-longer-than-both-windows.",
        ] {
            let name = format!("{front}{base}");
            let found = ours.find(&name);
            for (ours, rules, theirs) in [
                (found.full, &all, full.domain(name.as_bytes())),
                (found.icann, &of_icann, icann.domain(name.as_bytes())),
            ] {
                assert_eq!(ours.domain(), by_the_book(&name, rules), "{name}");
                let agrees = ours.domain().map(str::as_bytes) == theirs.as_ref().map(|domain| domain.as_bytes());
                assert!(agrees || ours.rule().starts_with("*.") && misleads_it(ours.suffix()), "{name}");
            }
        }
    }
}

#[test]
fn each_kind_of_rule_is_named() {
    for (host, suffix, domain, rule) in [
        ("www.example.co.uk", "co.uk", json!("example.co.uk"), "co.uk"),
        ("a.b.ck", "b.ck", json!("a.b.ck"), "*.ck"),
        ("a.www.ck", "ck", json!("www.ck"), "!www.ck"),
        ("co.uk", "co.uk", json!(null), "co.uk"),
        ("_dmarc.printer.local", "local", json!("printer.local"), "*"),
        ("HTTPS://*.Bücher.中国:8443/x", "xn--fiqs8s", json!("xn--bcher-kva.xn--fiqs8s"), "xn--fiqs8s"),
    ] {
        assert_eq!(answer(host)["icann"], json!({ "suffix": suffix, "domain": domain, "rule": rule }), "{host}");
    }
    assert_eq!(answer("printer.local")["full"]["section"], Value::Null);
}

#[test]
fn a_private_rule_gives_two_views_and_the_budget_follows_the_whole_list() {
    let found = answer("www.alice.github.io");
    assert_eq!((&found["icann"]["domain"], &found["full"]["section"]), (&json!("github.io"), &json!("private")));
    assert_eq!(found["budget"], "alice.github.io");
    assert_eq!(answer("*.github.io")["budget"], "*.github.io");
    assert_eq!(sandbox().run("lookup --format jsonl --budget-by icann alice.github.io").json["budget"], "github.io");
    sandbox()
        .run("lookup alice.github.io")
        .exits(0)
        .says("github.io io io (ICANN)")
        .says("alice.github.io github.io github.io (PRIVATE)");
}

#[test]
fn addresses_are_addresses() {
    let expected =
        json!({ "input": "[2606:4700::AB]:443", "name": "2606:4700::ab", "kind": "ip", "budget": "2606:4700::/64" });
    assert_eq!(answer("[2606:4700::AB]:443"), expected);
    assert_eq!(answer("8.8.8.8")["budget"], "8.8.8.8");
}

#[test]
fn what_is_no_host_gives_status_1_and_the_rest_is_still_answered() {
    let run = sandbox()
        .pipe("lookup --format tsv", "\u{feff}a.example.com\r\n\r\n.com\n10.0.0.0/8\n1.2.3.999\nalice.github.io")
        .exits(1);
    let expected = "a.example.com\texample.com\texample.com\n.com\t\t\n10.0.0.0/8\t\t\n1.2.3.999\t\t\nalice.github.io\tgithub.io\talice.github.io\n";
    assert_eq!(run.out, expected);
}

#[test]
fn each_line_is_answered_before_the_next_arrives() {
    let dir = sandbox();
    let mut child = dir.command("lookup --format tsv").spawn().unwrap();
    let (mut input, mut answers) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for domain in ["example.com", "example.org"] {
        writeln!(input, "www.{domain}").unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), format!("www.{domain}\t{domain}\t{domain}"));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn another_list_replaces_ours_and_needs_its_markers() {
    let list = "// VERSION: 2020-01-02_00-00-00_UTC\n// ===BEGIN ICANN DOMAINS===\ncom\n// ===END ICANN DOMAINS===\n\
                // ===BEGIN PRIVATE DOMAINS===\nexample.com\n// ===END PRIVATE DOMAINS===\n";
    let dir = sandbox();
    dir.write("list.dat", list.replace('\n', "\r\n"))
        .write("bare.dat", "com\n")
        .write("cut.dat", &list[..list.len() - 20]);
    let run = dir.json("check --cert a.example.com --psl list.dat").exits(0);
    assert_eq!(
        (&run.budget("a.example.com")["planned"], &run.json["rules"]["suffix_list_date"]),
        (&json!(1), &json!("2020-01-02"))
    );
    assert!(run.has("old-suffix-list") && !dir.json("check --cert a.example.com").has("old-suffix-list"));
    dir.run("lookup a.com --psl bare.dat").exits(2).says("section markers");
    dir.run("lookup a.com --psl cut.dat").exits(2).says("END PRIVATE DOMAINS");
}
