//! Saved replies of crt.sh and Cert Spotter.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use certbudget::Time;
use serde_json::{Value, json};

use crate::support::{Cert, DAY, issued, sandbox};

fn times(cert: &Cert) -> [String; 2] {
    [cert.not_before, cert.not_before + cert.lifetime - 1].map(|time| Time::from_unix(time).to_string())
}

/// Only the names under `query` are listed.
pub(crate) fn crtsh(cert: &Cert, query: &str) -> Value {
    let names: Vec<&str> = cert.names.iter().map(String::as_str).filter(|name| name.ends_with(query)).collect();
    let [not_before, not_after] = times(cert).map(|time| time.replace('Z', ""));
    json!({
        "issuer_ca_id": 1, "issuer_name": format!("C=US, O={}, CN={}", cert.issuer.0, cert.issuer.1), "common_name": null, "id": 12_000_000_000u64,
        "name_value": names.join("\n"), "not_before": not_before, "not_after": not_after, "serial_number": format!("00{}", cert.serial_hex()), "result_count": names.len(),
    })
}

pub(crate) fn certspotter(cert: &Cert, with_der: bool) -> Value {
    let [not_before, not_after] = times(cert);
    json!({
        "id": cert.serial.to_string(), "tbs_sha256": format!("{:064x}", cert.serial), "dns_names": cert.names, "not_before": not_before, "not_after": not_after,
        "issuer": { "name": "C=US, O=Let's Encrypt, CN=R13" }, "cert_der": with_der.then(|| STANDARD.encode(cert.der())),
    })
}

#[test]
fn a_failed_query_is_never_no_certificates() {
    let dir = sandbox();
    assert!(
        dir.write("reply.json", "[]")
            .json("check --cert example.com --issued reply.json")
            .exits(2)
            .has("empty-history")
    );
    let row = crtsh(&issued("example.com", DAY), "example.com");
    let mut capped = row.clone();
    capped["result_count"] = json!(10_000);
    let replies = [
        "<!DOCTYPE html><title>502 Bad Gateway</title>".to_owned(),
        r#"{"code":"rate_limited","message":"You have exceeded the rate limit"}"#.to_owned(),
        "[".to_owned(),
        "[{\"issu".to_owned(),
        format!("[{row},"),
        format!("[{row}<BR><BR>Sorry, something went wrong"),
        format!("[{row}]\n{{\"code\":\"timeout\"}}"),
        r#"[{"id":"1","tbs_sha256":"aa","not_before":"2027-01-01T00:00:00Z"}]"#.to_owned(),
        format!("[{capped}]"),
    ];
    dir.write("history/good.pem", issued("example.org", DAY).pem());
    for reply in replies {
        dir.write("history/reply.json", &reply);
        for path in ["history", "history/reply.json"] {
            let run = dir.json(&format!("check --cert example.com --issued {path} --allow empty-history"));
            assert!(run.status == 2 && run.has("unreadable"), "{reply}");
        }
    }
}

#[test]
fn departments_see_each_others_use() {
    let certificates = [
        issued("law.uni.edu www.law.uni.edu", 62 * DAY),
        issued("law.uni.edu www.law.uni.edu", 2 * DAY),
        issued("lab.physics.uni.edu", DAY),
        Cert { issuer: ("\"cPanel, Inc.\"", "cPanel CA"), ..issued("mail.uni.edu", DAY) },
    ];
    // A precertificate and its final certificate are two rows.
    let rows: Value = certificates.iter().flat_map(|cert| [crtsh(cert, "uni.edu"), crtsh(cert, "uni.edu")]).collect();
    let run = sandbox().write("reply.json", rows.to_string()).json("audit reply.json --domain uni.edu").exits(0);
    assert_eq!(run.json["history"], json!({ "certificates": 3, "staging": 0, "other_issuers": 1 }));
    let recent = |zone: &Value| json!([zone["zone"], zone["new_7d"], zone["renewals_7d"]]);
    let zones: Value = run.json["detail"]["zones"].as_array().unwrap().iter().map(recent).collect();
    assert_eq!(zones, json!([["physics.uni.edu", 1, 0], ["law.uni.edu", 0, 1]]));
}

#[test]
fn a_partial_row_earns_no_exemption_and_a_full_copy_wins() {
    let (cert, dir) = (issued("example.com example.org", DAY), sandbox());
    dir.write("reply.json", json!([crtsh(&cert, "example.com")]).to_string()).write("cert.pem", cert.pem());
    let run = dir.json("check --cert example.com --issued reply.json").exits(0);
    assert!(run.outcomes() == ["new"] && run.has("partial-names"));
    for sources in ["reply.json --issued cert.pem", "cert.pem --issued reply.json"] {
        let run = dir.json(&format!("check --cert example.com,example.org --issued {sources}"));
        assert!(run.outcomes() == ["renewal"] && run.certificates() == 1 && !run.has("partial-names"));
    }
}

#[test]
fn every_source_of_one_issuance_counts_once() {
    let (rsa, dir) = (issued("example.com example.org", DAY), sandbox());
    let ecdsa = Cert { ecdsa: true, serial: 7, ..rsa.clone() };
    // Pages that a script appended, without serial numbers.
    dir.write("bare.json", format!("[{}]\n[{}]\n[]\n", certspotter(&rsa, false), certspotter(&ecdsa, false)));
    dir.write("whole.json", json!([certspotter(&rsa, true)]).to_string())
        .write("crtsh.json", json!([crtsh(&ecdsa, "example.com")]).to_string());
    for sources in [
        "bare.json",
        "bare.json bare.json",
        "bare.json whole.json",
        "crtsh.json bare.json whole.json",
        "whole.json crtsh.json",
    ] {
        assert_eq!(dir.json(&format!("audit {sources}")).exits(0).certificates(), 2, "{sources}");
    }
    assert_eq!(dir.json("check --cert example.org,example.com --issued bare.json").outcomes(), ["renewal"]);
}
