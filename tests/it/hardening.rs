//! Hostile trees and damaged inputs: no panic, no hang, and no green on a partial read.

use certbudget::{
    AuditOptions, ForecastOptions, Format, Lookup, Reader, Report, Style, SuffixList, Time, Wildcards, audit, check,
    explain, forecast, pack, render, schedule,
};
use proptest::prelude::*;
use serde_json::json;

use crate::ct_replies::{certspotter, crtsh};
use crate::support::der::{pem, private_key, request};
use crate::support::scenario::{seeded, settings};
use crate::support::{Cert, DAY, Run, issued, sandbox};

#[cfg(unix)]
#[test]
fn loops_pipes_huge_files_and_odd_names_do_not_stop_a_walk() {
    use std::os::unix::ffi::OsStrExt;

    let dir = sandbox();
    dir.write("tree/a/site.pem", issued("a.com", DAY).pem()).write("elsewhere/site.pem", issued("b.com", DAY).pem());
    dir.link("tree/a/up", "..")
        .link("tree/self", "self")
        .link("tree/out", "../elsewhere")
        .link("elsewhere/back", "../tree")
        .link("tree/zero", "/dev/zero");
    dir.link("tree/site.key", "gone.key");
    Run::of(dir.program("mkfifo").arg("tree/pipe.pem"), "").exits(0);
    std::fs::File::create(dir.path("tree/disk.img")).unwrap().set_len(8 << 30).unwrap();
    // Some file systems refuse a name that isn't UTF-8.
    let odd =
        std::fs::write(dir.path("tree").join(std::ffi::OsStr::from_bytes(b"caf\xe9.pem")), issued("c.com", DAY).pem());
    assert_eq!(dir.json("audit tree").exits(0).certificates(), 2 + u64::from(odd.is_ok()));
    dir.link("tree/cert.pem", "../archive/cert9.pem").run("audit tree").exits(2).says("tree/cert.pem");
}

#[cfg(unix)]
#[test]
fn an_unreadable_certificate_or_folder_is_unknown_and_an_unreadable_key_is_not() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let dir = sandbox();
    dir.write("store/a.pem", issued("a.com", DAY).pem())
        .write("store/monkey.pem", issued("b.com", DAY).pem())
        .mkdir("store/archive");
    let keys = ["privkey.pem", "site.key", "site-key.pem", "private_key.json"];
    keys.iter().for_each(|key| _ = dir.write(&format!("store/{key}"), private_key(1)));
    let set_mode =
        |name: &str, mode: u32| std::fs::set_permissions(dir.path(name), PermissionsExt::from_mode(mode)).unwrap();
    set_mode("", 0o755);
    // Root reads everything, so root runs a copy as nobody.
    Run::of(dir.program("cp").args([crate::support::BINARY, "certbudget"]), "").exits(0);
    let run = || {
        let mut command = dir.program(dir.path("certbudget").to_str().unwrap());
        if dir.path("").metadata().unwrap().uid() == 0 {
            command.uid(65_534).gid(65_534);
        }
        Run::of(command.args(["audit", "store", "--now", "2027-01-04"]), "")
    };
    keys.iter().for_each(|key| set_mode(&format!("store/{key}"), 0));
    run().exits(0);
    for locked in ["store/monkey.pem", "store/archive"] {
        set_mode(locked, 0);
        run().exits(2).says(locked).says("Permission denied");
        set_mode(locked, 0o755);
    }
}

#[test]
fn dates_and_counts_at_the_ends_of_their_range() {
    let dir = sandbox();
    let (first, last) = (-62_135_596_800, 253_402_300_799);
    let spans = [(first, last - first + 1), (last, 1), (last - DAY, DAY), (0, -5)];
    dir.write(
        "issued.pem",
        spans.map(|(not_before, lifetime)| Cert { not_before, lifetime, ..issued("example.com", 0) }.pem()).concat(),
    );
    dir.write("plan.toml", "[[certificate]]\nnames = ['example.com']\ncount = 9\nari = true\n");
    dir.write(
        "certbudget.toml",
        "[[override]]\nlimit = 'certificates-per-domain'\ndomain = 'example.com'\ncount = 4294967295\n",
    );
    for now in ["0001-01-01T00:00:00Z", "1970-01-01", "9999-12-31T23:59:59Z"] {
        for words in [
            "check plan.toml --issued",
            "schedule plan.toml --issued",
            "audit --weeks 520",
            "forecast --days 3650 --renew-before 9999y",
        ] {
            for format in ["table", "html"] {
                assert!(dir.run(&format!("{words} issued.pem --now {now} --format {format}")).status <= 2);
            }
        }
    }
    for words in [
        "audit issued.pem --weeks 521",
        "audit issued.pem --weeks 0",
        "forecast issued.pem --days 0",
        "forecast issued.pem --days 4000000000",
        "check plan.toml --reserve 4294967295",
    ] {
        dir.run(words).exits(2);
    }
}

/// One small file of each format.
fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let cert = Cert::new("example.com *.example.com 8.8.8.8", crate::support::NOW - DAY, 1);
    let wrapped = base64::Engine::encode(&base64::engine::general_purpose::STANDARD, cert.pem());
    let texts = [
        ("a.txt", "# hosts\nexample.com, \"https://www.bücher.de:443/x\" > alias\nip:[2606:4700::1] *.a.github.io\n".to_owned()),
        ("a.toml", "[[certificate]]\nnames = [\"h{n}.example.com\",\n \"a.org\"]\ncount = 60\nevery = \"4h\"\nat = 2027-01-11T09:00:00Z\nari = true\n".into()),
        ("a.csv", "Title;;\nsubdomain;domain;at\n\"www\napi\";example.com;13.01.2027 9:00\n".into()),
        ("a.yaml", crate::kubernetes::certificate("a", "a", &["&a a.com", "*a"])),
        ("a.log", "error:rateLimited domains [a.com]: too many certificates (50) already issued for \\\"a.com\\\" in the last 168h0m0s, retry after 2027-01-04 10:00:00 UTC\n".into()),
        ("a.csr", pem("CERTIFICATE REQUEST", &request("a.com", &["b.com"]))),
        ("a.pem", cert.pem()),
        ("a.jsonl", include_str!("../data/ledger-v1.jsonl").into()),
        ("crtsh.json", json!([crtsh(&cert, "com")]).to_string()),
        ("spotter.json", json!([certspotter(&cert, false)]).to_string()),
        ("acme.json", json!({ "le": { "Certificates": [{ "domain": {}, "certificate": wrapped }] } }).to_string()),
    ];
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain([("a.der", cert.der())]).collect()
}

#[test]
fn history_that_is_cut_off_anywhere_is_never_read_as_whole() {
    let (settings, dir) = (settings(), sandbox());
    for (name, bytes) in &samples()[6..] {
        for length in 1..bytes.len() - 7 {
            let history = Reader::new(&settings)
                .history(&[dir.write(&format!("{name}.d/{name}"), &bytes[..length]).path(&format!("{name}.d"))]);
            assert!(
                history.findings.iter().any(|finding| finding.code == certbudget::Code::Unreadable),
                "{name} at {length}"
            );
        }
    }
}

fn render_all(report: Result<Report, certbudget::Error>) -> Result<(), TestCaseError> {
    for (report, format) in report.iter().flat_map(|report| Format::names().map(move |format| (report, format))) {
        let mut out = Vec::new();
        render(report, format.parse().unwrap(), &Style::default(), &mut out).unwrap();
        prop_assert!(!String::from_utf8(out).unwrap().contains(|c: char| c.is_control() && c != '\n'), "{}", format);
    }
    Ok(())
}

fn mutated(mut bytes: Vec<u8>, edits: &[(prop::sample::Index, usize, Vec<u8>)]) -> Vec<u8> {
    for (place, removed, inserted) in edits {
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + removed), inserted.iter().copied());
    }
    bytes
}

fn edits() -> impl Strategy<Value = Vec<(prop::sample::Index, usize, Vec<u8>)>> {
    let marks = prop::sample::select(
        &[
            "\n", "\r", ".", "*.", "\"", "[", "{", "-----", "é", "\u{feff}", "\0", "9999", "xn--", ":", ",", " UTC",
            "many ",
        ][..],
    );
    let inserted =
        prop_oneof![prop::collection::vec(any::<u8>(), 0..3), marks.prop_map(|mark| mark.as_bytes().to_vec())];
    prop::collection::vec((any::<prop::sample::Index>(), prop_oneof![0..3usize, 0..40usize], inserted), 1..5)
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_damage_to_any_format_gives_a_report(sample in prop::sample::select(samples()), edits in edits()) {
        let (settings, dir) = (settings(), sandbox());
        let (reader, paths) = (Reader::new(&settings), [dir.write(sample.0, mutated(sample.1, &edits)).path(sample.0)]);
        let (plan, history) = (reader.plan(&paths, &[]), reader.history(&paths).merge(reader.logs(&paths)));
        prop_assert!(explain(&history.errors, &settings.policy, settings.now).len() <= history.errors.len());
        render_all(check(plan.clone(), &history, &settings))?;
        render_all(audit(&history, &settings, &AuditOptions::default()))?;
        let jobs = [schedule(plan.clone(), &history, &settings), pack(plan, &history, &settings, Wildcards::ReplaceSiblings), forecast(&history, &settings, ForecastOptions::default())];
        prop_assert!(jobs.iter().flatten().all(|report| report.passing().len() <= report.orders().len()));
    }

    #[test]
    fn any_text_is_a_clean_name_or_a_refusal(edits in edits()) {
        let (list, text) = (SuffixList::embedded(), String::from_utf8_lossy(&mutated("https://*.www.bücher.co.uk:443/a".into(), &edits)).into_owned());
        prop_assert!(text.ends_with(list.find(&text).full.suffix()) && text.parse::<Time>().is_err());
        if let Ok(lookup) = Lookup::new(&text, &list) {
            let again = Lookup::new(lookup.name(), &list).unwrap();
            prop_assert_eq!(again.name(), lookup.name());
        }
    }

    #[test]
    fn a_damaged_suffix_list_is_refused_or_gives_nested_answers(edits in edits()) {
        let list = "// ===BEGIN ICANN DOMAINS===\nuk\nco.uk\n*.ck\n!www.ck\n中国\n// ===END ICANN DOMAINS===\n// ===BEGIN PRIVATE DOMAINS===\n*.a.co.uk\n// ===END PRIVATE DOMAINS===\n";
        if let Ok(list) = SuffixList::parse(&String::from_utf8_lossy(&mutated(list.into(), &edits))) {
            for found in ["x.y.a.co.uk", "a.www.ck", "ck"].map(|name| list.find(name)) {
                prop_assert!([found.icann, found.full].iter().all(|view| view.domain().is_none_or(|domain| domain.split_once('.').unwrap().1 == view.suffix())));
            }
        }
    }
}
