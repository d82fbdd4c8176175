//! `record`, and what it promises about the file.

use serde_json::json;

use crate::ct_replies::{certspotter, crtsh};
use crate::support::{DAY, at, bundle, issued, numbered, sandbox};

const RECORD: &str = "record store --ledger ledger.jsonl";

#[test]
fn a_ledger_keeps_the_predecessor_that_a_client_overwrote() {
    let dir = sandbox();
    dir.write("store/site.crt", issued("example.com", 61 * DAY).pem()).run(RECORD).exits(0).says("1 added, 1 in all");
    dir.write("store/site.crt", issued("example.com", DAY).pem()).run(RECORD).exits(0).says("1 added, 2 in all");
    let recorded = dir.read("ledger.jsonl");
    dir.run(RECORD).exits(0).says("0 added");
    assert_eq!(dir.read("ledger.jsonl"), recorded);
    let run = dir.json("audit ledger.jsonl store").exits(0);
    assert_eq!((run.certificates(), &run.budget("example.com")["renewals_7d"]), (2, &json!(1)));
    assert!(!dir.json(&format!("audit ledger.jsonl --now {}", at(2 * DAY))).has("stale-history"));
    assert!(dir.json(&format!("audit ledger.jsonl --now {}", at(2 * DAY + 1))).has("stale-history"));
}

/// This file is never rewritten: every later release must open it.
#[test]
fn format_1_opens_whole_and_is_written_back_the_same() {
    let (stored, dir) = (include_str!("../data/ledger-v1.jsonl"), sandbox());
    let run = dir.write("old.jsonl", stored).json("audit old.jsonl").exits(0);
    assert_eq!(run.json["history"], json!({ "certificates": 4, "staging": 0, "other_issuers": 1 }));
    dir.run("record old.jsonl --ledger new.jsonl").exits(0);
    assert_eq!(dir.read("new.jsonl"), stored);
    assert_eq!(
        dir.write("old.jsonl", format!("\u{feff}{}", stored.replace('\n', "\r\n\r\n")))
            .json("audit old.jsonl")
            .exits(0)
            .certificates(),
        4
    );
}

#[test]
fn a_partial_row_stays_partial_until_a_full_copy_replaces_it() {
    let (cert, dir) = (issued("example.com example.org", DAY), sandbox());
    dir.write("store/reply.json", json!([crtsh(&cert, "example.com")]).to_string()).run(RECORD).exits(0);
    assert_eq!(dir.json("check --cert example.com --issued ledger.jsonl").outcomes(), ["new"]);
    for fuller in
        [json!([certspotter(&cert, false)]).to_string(), json!([crtsh(&cert, "example.org")]).to_string(), cert.pem()]
    {
        dir.write("store/reply.json", fuller).run(RECORD).exits(0).says("0 added, 1 in all");
        assert_eq!(dir.json("check --cert example.com,example.org --issued ledger.jsonl").outcomes(), ["renewal"]);
    }
}

#[test]
fn what_is_damaged_newer_or_no_ledger_is_left_untouched() {
    let dir = sandbox();
    dir.write("store/all.pem", bundle(&numbered("h{n}.example.com", 3), DAY)).run(RECORD).exits(0);
    let good = dir.read("ledger.jsonl");
    let lines: Vec<&str> = good.split_inclusive('\n').collect();
    for (content, cause) in [
        (good[..good.len() - 20].to_owned(), "ledger.jsonl:4"),
        (lines[..3].concat(), "2 of its 3"),
        (lines[1..].concat(), "no header"),
        (format!("<<<<<<< HEAD\n{good}"), "conflict markers"),
        (good.replace("_ledger\":1", "_ledger\":2"), "upgrade certbudget"),
        ("example.com\n".to_owned(), "no"),
    ] {
        dir.write("ledger.jsonl", &content).run(RECORD).exits(2).says(cause).says("left untouched");
        assert_eq!(dir.read("ledger.jsonl"), content);
        dir.run("audit ledger.jsonl").exits(2).says(cause);
    }
}

#[test]
fn a_store_that_was_only_partly_read_does_not_make_the_ledger_fresh() {
    let dir = sandbox();
    dir.write("store/a.pem", issued("a.com", 9 * DAY).pem()).run(&format!("{RECORD} --now {}", at(-5 * DAY))).exits(0);
    dir.write("store/b.pem", issued("b.com", DAY).pem())
        .write("store/c.pem", &issued("c.com", DAY).pem()[..99])
        .run(RECORD)
        .exits(2);
    let run = dir.json("audit ledger.jsonl");
    assert!(run.certificates() == 2 && run.has("stale-history"));
}

#[test]
fn concurrent_and_killed_runs_lose_nothing() {
    let dir = sandbox();
    dir.write("store/all.pem", bundle(&numbered("example{n}.com", 1000), DAY)).run(RECORD).exits(0);
    let start = |n: u64| {
        dir.write(&format!("{n}.pem"), issued(&format!("h{n}.example.org"), DAY).pem())
            .command(&format!("record {n}.pem --ledger ledger.jsonl"))
            .spawn()
            .unwrap()
    };
    let runs: Vec<_> = (0..8).map(start).collect();
    runs.into_iter().for_each(|mut run| assert!(run.wait().unwrap().success()));
    for milliseconds in (0..120).step_by(15) {
        let mut run = dir.command(RECORD).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(milliseconds));
        run.kill().and_then(|()| run.wait()).unwrap();
        assert_eq!(dir.json("audit ledger.jsonl").exits(0).certificates(), 1008);
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_ledger_and_a_link_stays_a_link() {
    let dir = sandbox();
    dir.link("ledger.jsonl", "real/ledger.jsonl")
        .mkdir("real")
        .write("store/a.pem", issued("a.com", DAY).pem())
        .run(RECORD)
        .exits(0);
    let before = dir.read("real/ledger.jsonl");
    dir.write("store/all.pem", bundle(&numbered("example{n}.com", 100), DAY));
    // A limit on file size fails a write as a full disk does.
    let script = format!("trap '' XFSZ; ulimit -f 4; exec {} {RECORD}", crate::support::BINARY);
    crate::support::Run::of(dir.program("sh").args(["-c", &script]), "").exits(2).says("is unchanged");
    assert_eq!((dir.read("ledger.jsonl"), dir.path("real").read_dir().unwrap().count()), (before, 1));
    assert!(dir.path("ledger.jsonl").is_symlink());
}
