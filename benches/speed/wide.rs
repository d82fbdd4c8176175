//! Every command and format at three sizes, in shapes that stress different parts.

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use certbudget::Time;

use crate::der::{pem, private_key, request};
use crate::generate::{cached, certificate, domain, file, fullchains, mixed_name, random, site};
use crate::measure::Job;

const SIZES: [usize; 3] = [1000, 100_000, 1_000_000];

/// The names of the nth of so many certificates.
type Shape = fn(usize, usize) -> String;

/// Each with the names that one certificate counts for.
const SHAPES: [(&str, usize, Shape); 8] = [
    ("mixed", 1, mixed_name),
    ("one-domain", 1, |nth, _| format!("host-{nth}.example.com")),
    ("all-different", 1, |nth, _| domain(nth)),
    ("one-set", 1, |_, _| "example.com www.example.com".into()),
    ("100-names", 100, |nth, _| {
        (0..100).map(|name| format!("h{name}.c{nth}.{}", domain(nth / 8))).collect::<Vec<_>>().join(" ")
    }),
    ("one-name-in-all", 1, |nth, _| format!("shared.example.com {}", domain(nth))),
    ("international", 1, |nth, _| format!("{}{nth}.bücher-{}.de", ["münchen", "пример", "例え"][nth % 3], nth / 4)),
    ("domain-pairs", 1, |nth, total| {
        [30, 31].map(|stream| format!("h{nth}.{}", domain(random(nth, stream) % (total / 200)))).join(" ")
    }),
];

fn row(what: &str, filter: &str, job: impl Fn(usize) -> Option<Job>) {
    if what.contains(filter) {
        let cell = |job: Job| {
            job.cost()
                .map_or("failed".into(), |(seconds, megabytes)| format!("{:.0} ms, {megabytes:.0} MB", seconds * 1e3))
        };
        println!("| {what} | {} |", SIZES.map(|size| job(size).map_or("-".into(), cell)).join(" | "));
    }
}

fn plan((name, weight, shape): (&str, usize, Shape), size: usize) -> PathBuf {
    file(&format!("{name}-{size}.txt"), (0..size / weight).map(|nth| shape(nth, size) + "\n"))
}

fn ledger_of(name: &str, total: usize, names: impl Fn(usize) -> String) -> PathBuf {
    let line = |nth: usize| {
        let cert = certificate(&names(nth), nth);
        let ascii: Vec<String> = cert.names.iter().map(|name| idna::domain_to_ascii(name).unwrap()).collect();
        let (from, to) = (Time::from_unix(cert.not_before), Time::from_unix(cert.not_before + cert.lifetime - 1));
        let issuer = r#""issuer_o":"Let's Encrypt","issuer_cn":"R13""#;
        format!(
            r#"{{"not_before":"{from}","not_after":"{to}","names":{ascii:?},{issuer},"serial":"{}","key_type":"rsa","ski":true}}"#,
            cert.serial_hex()
        ) + "\n"
    };
    let header =
        format!("{{\"certbudget_ledger\":1,\"recorded_at\":\"{}\",\"certificates\":{total}}}\n", crate::measure::NOW);
    file(&format!("{name}-{total}.jsonl"), [header].into_iter().chain((0..total).map(line)))
}

fn ledger((name, weight, shape): (&str, usize, Shape), size: usize) -> PathBuf {
    ledger_of(name, size / weight, |nth| shape(nth, size))
}

fn trusting(words: &str, path: &Path) -> Option<Job> {
    Some(Job::ours(words, path).with(&["--allow", "history-exceeds-limit"]))
}

pub(crate) fn run(filter: &str) {
    println!("| Run | 1,000 | 100,000 | 1M |\n|---|--:|--:|--:|");
    for shape in SHAPES {
        for command in ["check", "schedule", "pack", "pack --wildcards"] {
            row(&format!("{command}, {}", shape.0), filter, |size| {
                trusting(&format!("{command} PATH"), &plan(shape, size))
            });
        }
        for command in ["audit", "forecast", "forecast --reissue-all"] {
            row(&format!("{command}, {}", shape.0), filter, |size| {
                trusting(&format!("{command} PATH"), &ledger(shape, size))
            });
        }
        row(&format!("check --issued, {}", shape.0), filter, |size| {
            Some(
                trusting("check PATH", &plan(shape, size))?
                    .with(&["--issued", &ledger(SHAPES[5], size).to_string_lossy()]),
            )
        });
    }
    outputs(filter);
    inputs(filter);
}

fn outputs(filter: &str) {
    let names = |size: usize| plan(SHAPES[0], size);
    for format in certbudget::Format::names() {
        row(&format!("check --format {format}"), filter, |size| {
            trusting(&format!("check PATH --format {format}"), &names(size))
        });
    }
    for words in
        ["check PATH --all", "check PATH --baseline PATH", "check PATH --one-per-name", "schedule PATH --format plan"]
    {
        row(words, filter, |size| trusting(words, &names(size)));
    }
    let empty = cached("empty", |path| std::fs::create_dir(path).unwrap());
    row("schedule --due", filter, |size| {
        Some(trusting("schedule PATH --due", &names(size))?.with(&["--held", &empty.to_string_lossy()]))
    });
    for (format, shape) in [("tsv", 0), ("tsv", 6), ("jsonl", 0), ("table", 0)] {
        let words = format!("lookup --format {format} <");
        row(&format!("lookup --format {format}, {}", SHAPES[shape].0), filter, |size| {
            Some(Job::ours(&words, &plan(SHAPES[shape], size)))
        });
    }
    row("record", filter, |size| {
        let target = empty.with_file_name("recorded.jsonl");
        let _ = std::fs::remove_file(&target);
        Some(Job::ours("record PATH", &ledger(SHAPES[0], size)).with(&["--ledger", &target.to_string_lossy()]))
    });
}

/// An input format: the command, the file's name, the most items that one file may hold, and its text around and for each item.
type Input = (&'static str, &'static str, usize, [&'static str; 3], fn(usize) -> String);

const INPUTS: [Input; 12] = [
    ("check", "plan.toml", usize::MAX, ["", "", ""], |nth| {
        format!("[[certificate]]\nnames = [\"{}\"]\naccount = \"a{}\"\n\n", domain(nth), nth % 7)
    }),
    ("check", "plan.csv", usize::MAX, ["customer,domain,at\n", "", ""], |nth| {
        format!("c{nth},{},2027-01-{:02}\n", domain(nth), 5 + nth % 20)
    }),
    ("check", "manifests.yaml", usize::MAX, ["", "---\n", ""], |nth| {
        let spec = format!(
            "  secretName: s{nth}\n  issuerRef:\n    name: le\n    kind: ClusterIssuer\n  dnsNames:\n    - {}\n",
            domain(nth)
        );
        format!(
            "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata:\n  name: c{nth}\n  namespace: n{}\nspec:\n{spec}",
            nth % 50
        )
    }),
    ("check", "list.json", 100_000, [r#"{"apiVersion":"v1","items":["#, ",\n", r#"],"kind":"List"}"#], |nth| {
        let metadata = format!(r#"{{"name":"i{nth}","annotations":{{"cert-manager.io/cluster-issuer":"le"}}}}"#);
        let spec = format!(r#"{{"tls":[{{"secretName":"s{nth}","hosts":["{}"]}}]}}"#, domain(nth));
        format!(r#"{{"apiVersion":"networking.k8s.io/v1","kind":"Ingress","metadata":{metadata},"spec":{spec}}}"#)
    }),
    ("check", "requests.pem", usize::MAX, ["", "", ""], |nth| {
        pem("CERTIFICATE REQUEST", &request(&domain(nth), &[&domain(nth)]))
    }),
    ("audit", "bundle.pem", usize::MAX, ["", "", ""], |nth| site(nth).pem()),
    ("audit", "secrets.yaml", 100_000, ["", "---\n", ""], |nth| {
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s{nth}\ndata:\n  tls.crt: {}\n",
            STANDARD.encode(site(nth).pem())
        )
    }),
    ("audit", "acme.json", 1000, [r#"{"le":{"Account":null,"Certificates":["#, ",", "]}}"], |nth| {
        let [certificate, key] = [site(nth).pem(), private_key(1)].map(|pem| STANDARD.encode(pem));
        format!(r#"{{"domain":{{"main":"{}"}},"certificate":"{certificate}","key":"{key}"}}"#, domain(nth))
    }),
    ("audit", "crtsh.json", usize::MAX, ["[", ",", "]"], |nth| {
        let times = r#""not_before":"2026-12-01T00:00:00","not_after":"2027-02-28T23:59:59""#;
        format!(
            r#"{{"issuer_name":"C=US, O=Let's Encrypt, CN=R13","name_value":"{}","id":{nth},{times},"serial_number":"05{nth:032x}"}}"#,
            domain(nth)
        )
    }),
    ("audit", "certspotter.json", 100_000, ["[", ",", "]"], |nth| {
        format!(r#"{{"id":"{nth}","tbs_sha256":"","cert_der":"{}"}}"#, STANDARD.encode(site(nth).der()))
    }),
    ("explain", "sparse.log", usize::MAX, ["", "", ""], |nth| match nth % 1000 {
        0 => refusal(nth),
        _ => format!(
            "2027-01-04 08:00:00,123:DEBUG:urllib3.connectionpool:https://ca.example:443 \"POST /acme/authz/{nth} HTTP/1.1\" 200 797, too soon for many\n"
        ),
    }),
    ("explain", "dense.log", usize::MAX, ["", "", ""], |nth| refusal(nth % 5000)),
];

fn refusal(nth: usize) -> String {
    format!(
        "too many certificates (50) already issued for \"{}\" in the last 168h0m0s, retry after 2027-01-04 10:00:00 UTC\n",
        domain(nth)
    )
}

fn inputs(filter: &str) {
    for (command, name, most, [opening, separator, closing], item) in INPUTS {
        row(&format!("{command} {name}"), filter, |size| {
            let items = (0..size).map(|nth| format!("{}{}", if nth == 0 { opening } else { separator }, item(nth)));
            (size <= most).then(|| {
                Job::ours(&format!("{command} PATH"), &file(&format!("{size}-{name}"), items.chain([closing.into()])))
            })
        });
    }
    row("audit deep folders", filter, |size| {
        let place =
            |nth: usize| format!("{:b}", nth / 8 + (1 << 19)).replace("", "/")[1..].to_owned() + &format!("{nth}.pem");
        (size <= 100_000).then(|| Job::ours("audit PATH", &fullchains(&format!("deep-{size}"), size, place)))
    });
}

pub(crate) fn huge() {
    let path = ledger_of("huge", 10_000_000, |nth| format!("{0} www.{0}", domain(nth)));
    let (seconds, megabytes) = Job::ours("audit PATH", &path).cost().expect("needs GNU time");
    println!("audit, a ledger of 10M certificates in 10M domains: {seconds:.1} s, {megabytes:.0} MB");
}
