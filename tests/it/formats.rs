//! Every format: its snapshot, its size, and that users' text stays text.

use certbudget::Format;

use crate::support::{Cert, DAY, HOUR, Run, Sandbox, bundle, issued, numbered, sandbox};

/// A run with one of everything, under a policy so small that the snapshots are short.
fn small_world() -> Sandbox {
    let dir = sandbox();
    dir.write(
        "certbudget.toml",
        "[[override]]\nlimit = 'certificates-per-domain'\ndomain = 'example.com'\ncount = 4\n",
    );
    dir.write(
        "issued.pem",
        bundle("example.com www.example.com", 61 * DAY)
            + &bundle("example.com www.example.com\nshop.example.com", 5 * HOUR),
    );
    dir.write(
        "plan.txt",
        numbered("pr-{n}.example.com", 4) + "example.com www.example.com\nalice.github.io\nprinter.local\n",
    );
    dir
}

/// The dates of the embedded data change with every refresh.
fn undated(run: &Run) -> String {
    let (list, rules) = (certbudget::SuffixList::embedded_date().unwrap(), certbudget::Policy::letsencrypt().date());
    run.out.replace(&list, "LIST-DATE").replace(&rules, "RULES-DATE").replace(env!("CARGO_PKG_VERSION"), "VERSION")
}

#[test]
fn snapshots_of_every_format() {
    let dir = small_world();
    for format in Format::names() {
        let out = undated(&dir.run(&format!("check plan.txt --issued issued.pem --format {format}")).exits(1));
        let shown = match format {
            "json" | "sarif" => {
                serde_json::to_string_pretty(&serde_json::from_str::<serde_json::Value>(&out).unwrap()).unwrap()
            }
            "html" => out[out.find("<body>").unwrap()..out.find("<script>").unwrap()].replace("><", ">\n<"),
            _ => out,
        };
        insta::assert_snapshot!(format!("check-{format}"), shown);
    }
    for (name, words) in [
        ("audit-table", "audit issued.pem --weeks 2 --domain example.com"),
        ("audit-csv", "audit issued.pem --format csv"),
        ("schedule-table", "schedule plan.txt --issued issued.pem"),
        ("forecast-table", "forecast issued.pem --days 63"),
    ] {
        insta::assert_snapshot!(name, undated(&dir.run(words)));
    }
}

#[test]
fn no_format_changes_the_status() {
    let dir = small_world();
    for format in Format::names() {
        for (words, status) in [
            ("check --cert example.org", 0),
            ("check plan.txt", 1),
            ("check plan.txt missing.txt", 2),
            ("audit issued.pem", 0),
        ] {
            let run = dir.run(&format!("{words} --format {format}")).exits(status);
            assert!(status != 2 || run.text().contains("missing.txt"), "{format} hides why");
        }
    }
}

#[test]
fn the_table_fits_80_columns_and_says_what_it_cut() {
    let dir = sandbox();
    let plan = numbered("www.a-customer-with-quite-a-long-name-{n}.co.uk", 30) + &numbered("h{n}.example.com", 1200);
    dir.write("plan.txt", &plan).write("issued.pem", bundle(&numbered("site{n}.github.io", 30), HOUR));
    for words in
        ["check plan.txt", "schedule plan.txt", "audit issued.pem --weeks 3 --domain github.io", "forecast issued.pem"]
    {
        let run = dir.run(words);
        assert_eq!(run.out.lines().find(|line| line.chars().count() > 80), None, "{words}");
    }
    let run = dir.run("check plan.txt").says("... and 11 more budgets; --all");
    assert!(run.out.lines().nth(1).unwrap().starts_with("example.com "));
    assert_eq!(dir.run("check plan.txt --all").out.matches("/50").count(), 31);
}

#[test]
fn colour_is_for_terminals_and_honours_no_color() {
    let dir = small_world();
    let is_coloured = |variables: &[&str]| {
        Run::of(dir.command("check plan.txt").envs(variables.iter().map(|name| (name, "1"))), "").out.contains('\x1b')
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(is_coloured), [false, true, false]);
}

#[test]
fn large_reports_stay_within_what_their_readers_take() {
    let dir = sandbox();
    let plan: String = (0..6000).map(|n| format!("{}.a{n}.com b{n}.org\n", "x".repeat(60))).collect();
    dir.write("plan.txt", plan)
        .run("check plan.txt --write html=r.html --write markdown=r.md --write sarif=r.sarif")
        .exits(1)
        .says("Registered domain");
    assert!(dir.read("r.html").len() < 2_000_000 && dir.read("r.html").contains("more are in the JSON report"));
    assert!(dir.read("r.md").len() < 65_536 && dir.read("r.md").contains("more budgets"));
    assert_eq!(dir.read("r.sarif").matches("\"ruleId\"").count(), 5000);
}

const HOSTILE: [&str; 9] = [
    "<script>alert(1)</script>",
    "=cmd()",
    "::error::x",
    "##[error]x",
    "a|b`c",
    "a\n::error::x",
    "\x1b[2J",
    "@team",
    "\u{9b}\u{202e}",
];

#[track_caller]
fn assert_inert(run: &Run, format: &str) {
    for line in run.out.lines().chain(run.err.lines()) {
        let is_ours = format == "github" && line.contains("title=certbudget ");
        assert!(is_ours || !line.trim_start().starts_with("::"), "{format}: {line}");
        assert!(!line.contains("##[") && !line.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']), "{format}: {line}");
    }
    match format {
        "html" => assert_eq!(run.out.matches("<script").count(), 1),
        "markdown" => assert!(!run.out.contains('<') && !run.out.contains("a|b") && !run.out.contains("@team")),
        "csv" => {
            let rows = csv::Reader::from_reader(run.out.as_bytes()).into_records().map(Result::unwrap);
            rows.for_each(|row| assert!(!row.iter().any(|cell| cell.starts_with(['=', '+', '-', '@'])), "{row:?}"));
        }
        "json" | "sarif" => assert!(run.json.is_object()),
        _ => {}
    }
}

#[cfg(unix)]
#[test]
fn hostile_names_accounts_and_paths_stay_text() {
    let dir = sandbox();
    for (nth, text) in HOSTILE.iter().enumerate() {
        let (quoted, file) = (serde_json::to_string(text).unwrap(), text.replace('/', ""));
        let entry = |names: &str| format!("[[certificate]]\nnames = [{names}]\naccount = {quoted}\ncount = 60\n");
        dir.write(&format!("plans/{file}.toml"), entry(&quoted) + &entry("'h{n}.example.com'"));
        dir.write(&format!("plans/{file}.yaml"), crate::kubernetes::certificate(&quoted, &quoted, &[&quoted, "a.com"]));
        let names = vec![text.replace('@', ""), format!("{} x.com", text.replace('@', ""))];
        dir.write(
            &format!("certs/{file}.pem"),
            Cert { names, ..issued("", nth as i64) }.pem().repeat(2) + "-----BEGIN CERTIFICATE-----\n",
        );
        for words in [
            "check",
            "lookup --format tsv --",
            "lookup --format jsonl --",
            "lookup --",
            "check --cert a.com --reserve",
            "check --cert a.com --profile",
            "audit certs --domain",
            "record certs --ledger",
        ] {
            assert_inert(&Run::of(dir.program(crate::support::BINARY).args(words.split(' ')).arg(text), ""), "text");
        }
    }
    for format in Format::names() {
        for words in ["check plans --all", "audit certs --all"] {
            assert_inert(&dir.run(&format!("{words} --format {format}")), format);
        }
    }
    assert!(dir.json("check plans").sets().contains(&"##[error]x a.com".to_owned()));
}
