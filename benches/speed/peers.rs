//! certbudget and its peers, on the same inputs in the same run.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::BufReader;
use std::path::Path;
use std::time::Instant;

use certbudget::SuffixList;

use crate::generate::{LIST, certbot, file, fullchains, mixed_name, site};
use crate::measure::{Job, side_by_side};

const MILLION: usize = 1_000_000;

const PYTHON: &str = "
import pathlib, sys
from cryptography import x509
for path in pathlib.Path(sys.argv[1]).iterdir():
    leaf = x509.load_pem_x509_certificate(path.read_bytes())
    leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value.get_values_for_type(x509.DNSName)
";

/// What anyone would write with the two libraries: parse every certificate, and count the names.
pub(crate) fn plain_loop(path: &Path) {
    let mut pending = vec![(path.to_owned(), path.is_dir())];
    while let Some((path, is_folder)) = pending.pop() {
        if is_folder {
            let entries = fs::read_dir(path).unwrap().map(Result::unwrap);
            pending.extend(entries.map(|entry| (entry.path(), entry.file_type().unwrap().is_dir())));
            continue;
        }
        for der in rustls_pemfile::certs(&mut BufReader::new(File::open(path).unwrap())) {
            let der = der.unwrap();
            let (_, certificate) = x509_parser::parse_x509_certificate(&der).unwrap();
            black_box(certificate.subject_alternative_name().unwrap().map(|names| names.value.general_names.len()));
        }
    }
}

fn row(what: &str, peer: &str, [ours, theirs]: [Option<f64>; 2], megabytes: Option<f64>) {
    let shown = |value: Option<f64>, unit: &str| value.map_or("-".to_owned(), |value| format!("{value:.1}{unit}"));
    let [ours_ms, theirs_ms] = [ours, theirs].map(|seconds| shown(seconds.map(|seconds| seconds * 1e3), " ms"));
    let ratio = shown(ours.zip(theirs).map(|(ours, theirs)| theirs / ours), "x");
    println!("| {what} | {ours_ms} | {} | {peer} | {theirs_ms} | {ratio} |", shown(megabytes, " MB"));
}

fn matcher(what: &str, names: &Path) {
    let (text, list) = (fs::read_to_string(names).unwrap(), SuffixList::embedded());
    let names: Vec<&str> = text.lines().collect();
    fn timed(names: &[&str], find: impl Fn(&str) -> usize) -> Option<f64> {
        let start = Instant::now();
        black_box(black_box(names).iter().map(|name| find(name)).sum::<usize>());
        Some(start.elapsed().as_secs_f64())
    }
    let both = |name: &str| {
        let found = list.find(name);
        found.icann.domain().map_or(0, str::len) + found.full.domain().map_or(0, str::len)
    };
    let one = |name: &str| psl::domain(name.as_bytes()).map_or(0, |domain| domain.as_bytes().len());
    row(what, "the `psl` crate, one answer", side_by_side(15, || timed(&names, both), || timed(&names, one)), None);
}

pub(crate) fn run(filter: &str) {
    let names = |total: usize| file(&format!("names-{total}.txt"), (0..total).map(|nth| mixed_name(nth, total) + "\n"));
    let flat = || fullchains("fullchains-20000", 20_000, |nth| format!("{nth}.pem"));
    let bundle = || file("bundle-1000000.pem", (0..MILLION).map(|nth| site(nth).pem()));
    let psl = |path: &Path| Job::new("psl", "--print-reg-domain <", path).with(&["--load-psl-file", LIST]);
    let plain = |path: &Path| Job::new(std::env::current_exe().unwrap(), "plain-loop PATH", path);
    let python = |path: &Path| Job::new("python3", "-c", path).with(&[PYTHON, &path.to_string_lossy()]);
    let compare = |what: &str,
                   words: &str,
                   input: &dyn Fn() -> std::path::PathBuf,
                   peer: &str,
                   job: &dyn Fn(&Path) -> Job| {
        if what.contains(filter) {
            let path = input();
            let (ours, theirs) = (Job::ours(words, &path), job(&path));
            row(what, peer, side_by_side(7, || ours.seconds(), || theirs.seconds()), ours.cost().map(|cost| cost.1));
        }
    };
    println!("| Path | certbudget | Memory | Peer | Its time | Ratio |\n|---|--:|--:|---|--:|--:|");
    Some("matcher, both answers, 1M names")
        .filter(|what| what.contains(filter))
        .inspect(|what| matcher(what, &names(MILLION)));
    compare("`lookup --format tsv`, 1M names", "lookup --format tsv <", &|| names(MILLION), "libpsl's `psl`", &psl);
    compare("`check`, 1M names in 250,000 domains", "check PATH", &|| names(MILLION), "libpsl's `psl`", &psl);
    compare("`audit`, 20,000 certbot lineages", "audit PATH", &|| certbot(20_000), "plain Rust loop", &plain);
    compare("`audit`, 20,000 fullchain files", "audit PATH", &flat, "Python's cryptography", &python);
    compare("`audit`, one bundle of 1M certificates", "audit PATH", &bundle, "plain Rust loop", &plain);
    compare("`check`, 10 names", "check PATH", &|| names(10), "libpsl's `psl`", &psl);
}
