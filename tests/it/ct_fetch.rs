//! `--ct` against a mock on loopback that pages, throttles, stalls and fails.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::ct_replies::{certspotter, crtsh};
use crate::support::{DAY, Run, issued, sandbox};

const TOKEN: &str = "k9_not-a-real-token";
/// A reply that never comes.
const STALL: &str = "";

fn reply(status: u16, headers: &str, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n{body}", body.len())
}

fn page(names: &str) -> String {
    reply(200, "", &json!([certspotter(&issued(names, DAY), true)]).to_string())
}

/// Runs the command against a server that gives these replies in turn, and returns its requests too.
fn fetch(words: &str, replies: &[String]) -> (Run, Vec<(Instant, String)>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (url, replies, (sender, requests)) =
        (format!("http://{}", listener.local_addr().unwrap()), replies.to_vec(), mpsc::channel());
    std::thread::spawn(move || {
        let mut open = Vec::new();
        for reply in replies {
            let mut stream = listener.accept().unwrap().0;
            let head: Vec<String> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            sender.send((Instant::now(), head.join("\n"))).unwrap();
            stream.write_all(reply.as_bytes()).unwrap();
            open.extend((reply == STALL).then_some(stream));
        }
        std::thread::sleep(Duration::from_secs(5 * open.len() as u64));
    });
    let dir = sandbox();
    let run = Run::of(
        dir.command(&format!("{words} --format json")).env("CERTBUDGET_CT_URL", url).env("CERTBUDGET_CT_TOKEN", TOKEN),
        "",
    );
    assert!(!run.text().contains(TOKEN));
    (run, requests.try_iter().collect())
}

#[test]
fn cert_spotter_is_paged_to_the_end_for_the_whole_budget() {
    let (run, requests) = fetch(
        "check --cert a.example.com --ct WWW.example.com",
        &[page("a.example.com"), page("b.example.com"), reply(200, "", "[]")],
    );
    assert_eq!((run.status, run.certificates(), run.outcomes()), (0, 2, vec!["renewal"]));
    let query =
        "GET /v1/issuances?domain=example.com&include_subdomains=true&expand=dns_names&expand=issuer&expand=cert_der";
    for ((_, request), after) in requests.iter().zip([" ", "&after=100 ", "&after=101 "]) {
        assert!(
            request.starts_with(&format!("{query}{after}")) && request.contains(&format!("Bearer {TOKEN}")),
            "{request}"
        );
    }
}

#[test]
fn throttling_is_waited_out() {
    let throttled = reply(429, "Retry-After: 2\r\n", r#"{"code":"rate_limited","message":"slow down"}"#);
    let (run, requests) = fetch("audit --ct example.com", &[page("a.example.com"), throttled, reply(200, "", "[]")]);
    assert_eq!((run.status, run.certificates()), (0, 1));
    assert!(requests[2].0 - requests[1].0 >= Duration::from_secs(2));
}

#[test]
fn a_fetch_that_cannot_finish_is_unknown() {
    let (failing, repeated) = (reply(503, "Retry-After: 0\r\n", "<html>"), page("a.example.com"));
    let scripts = [
        (vec![page("a.example.com"), failing.clone(), failing.clone(), failing.clone(), failing], "HTTP 503"),
        (vec![reply(401, "", &format!("{{\"message\":\"bad token {TOKEN}\"}}"))], "HTTP 401"),
        (vec![reply(302, "Location: /elsewhere\r\n", "")], "HTTP 302"),
        (vec![reply(429, "Retry-After: 3000\r\n", "")], "wait 3000 s"),
        (vec![reply(429, "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n", "")], "a request to wait"),
        (vec![repeated.clone(), repeated], "same page again"),
        (vec![STALL.into(), STALL.into()], "timed out"),
    ];
    for (replies, cause) in scripts {
        let (run, requests) =
            fetch("check --cert example.com --ct example.com --ct-timeout 1s --allow empty-history", &replies);
        assert_eq!(requests.len(), replies.len(), "{cause}");
        run.exits(2).says(cause);
    }
}

#[test]
fn crt_sh_is_asked_again_after_a_broken_reply_and_gets_no_token() {
    let rows = json!([crtsh(&issued("a.example.com", DAY), "example.com")]).to_string();
    let (run, requests) =
        fetch("audit --ct example.com --ct-service crtsh", &[reply(200, "", &rows[..40]), reply(200, "", &rows)]);
    assert_eq!((run.status, run.certificates()), (0, 1));
    assert!(requests[1].1.starts_with("GET /?q=example.com&output=json ") && !requests[1].1.contains(TOKEN));
}

#[test]
fn no_certificates_is_empty_history_and_no_domain_is_bad_usage() {
    assert!(fetch("audit --ct example.com", &[reply(200, "", "[]")]).0.exits(2).has("empty-history"));
    for words in ["audit --ct example.com&x=1", "audit --ct co.uk", "audit --ct 8.8.8.8"] {
        let (run, requests) = fetch(words, &[reply(200, "", "[]")]);
        assert!(run.status == 2 && requests.is_empty(), "{words}");
    }
}
