//! Finding certificates where clients keep them, and never showing a key.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::support::der::{pem, private_key, request};
use crate::support::{Cert, DAY, Run, bundle, issued, numbered, sandbox};

fn chain() -> String {
    Cert::intermediate().pem()
}

#[track_caller]
fn assert_no_key(run: &Run) {
    let (key, said) = (private_key(1), run.text().to_lowercase());
    for secret in [key.lines().nth(2).unwrap(), &STANDARD.encode(&key)[120..160]] {
        assert!(!said.contains(&secret[..20].to_lowercase()), "{said}");
    }
}

#[cfg(unix)]
#[test]
fn certbot_shows_an_issuance_four_times_and_it_counts_once() {
    let dir = sandbox();
    for (version, leaf) in [(1, issued("example.com old.example.com", 61 * DAY)), (2, issued("example.com", DAY))] {
        for (kind, content) in [
            ("cert", leaf.pem()),
            ("chain", chain()),
            ("fullchain", leaf.pem() + &chain()),
            ("privkey", private_key(1)),
        ] {
            dir.write(&format!("le/archive/example.com/{kind}{version}.pem"), content);
        }
    }
    for kind in ["cert", "chain", "fullchain", "privkey"] {
        dir.link(&format!("le/live/example.com/{kind}.pem"), &format!("../../archive/example.com/{kind}2.pem"));
    }
    dir.write("le/live/README", "Do not move these files.\n")
        .write("le/renewal/example.com.conf", "[renewalparams]\naccount = 0a\n");
    dir.write("le/csr/0000_csr-certbot.pem", pem("CERTIFICATE REQUEST", &request("gone.example.com", &[])));
    let run = dir.json("audit le").exits(0);
    assert_eq!((run.certificates(), &run.budget("example.com")["issued_7d"]), (2, &json!(1)));
    assert_eq!(dir.json("audit le/live").exits(0).certificates(), 1);
    // As a shell expands le/live/example.com/*.
    let expanded =
        ["cert", "chain", "fullchain", "privkey"].map(|kind| format!("le/live/example.com/{kind}.pem")).join(" ");
    assert_eq!(dir.json(&format!("audit {expanded} le/live/README")).exits(0).certificates(), 1);
    // The older version is still valid, but certbot won't renew it.
    assert_eq!(dir.json("forecast le").json["forecast"]["certificates"], 1);
    assert_eq!(dir.json("check le").sets(), ["example.com old.example.com", "example.com"]);
}

#[test]
fn the_other_clients_stores_are_read_by_content() {
    let (dir, full) = (sandbox(), |name: &str| issued(name, DAY).pem() + &chain());
    dir.write("home/.acme.sh/a.example.com_ecc/fullchain.cer", full("a.example.com"))
        .write("home/.acme.sh/a.example.com_ecc/ca.cer", chain());
    dir.write("home/.acme.sh/a.example.com_ecc/backup/cert.bak", full("a.example.com"))
        .write("home/.acme.sh/account.conf", "SAVED_CF_Token='hunter2'\n");
    dir.write("home/.lego/certificates/b.example.com.pem", full("b.example.com") + &private_key(1));
    dir.write(
        "home/.lego/certificates/b.example.com.json",
        r#"{"domain":"b.example.com","certUrl":"https://ca.example/1"}"#,
    );
    dir.write("home/.local/share/caddy/certificates/acme/c.example.com/c.example.com.crt", full("c.example.com"));
    dir.write("home/.local/share/caddy/ocsp/c.example.com-1a2b", [0x30, 0x81, 0x03, 0x0a, 0x01, 0x00]);
    dir.write("home/dehydrated/certs/d/cert-1798000000.pem", full("d.example.com"))
        .write("home/dehydrated/certs/d/cert-1798900000.pem", "");
    dir.write("home/export/no-extension", issued("e.example.com", DAY).der())
        .write("home/photo.png", b"\x89PNG\r\n\x1a\n\0\0");
    dir.write("home/export/ec.der", [0x30, 0x06, 0x02, 0x01, 0x01, 0x04, 0x01, 0xff]);
    dir.write("home/bin/client", b"\x7fELF\0\0-----BEGIN CERTIFICATE-----\0");
    let run = dir.json("audit home").exits(0);
    assert_eq!((run.certificates(), run.codes()), (6, vec!["duplicate-set"]));
}

#[test]
fn pem_reads_however_it_was_saved() {
    let (leaf, dir) = (issued("example.com", DAY).pem(), sandbox());
    let utf16: Vec<u8> = format!("\u{feff}{leaf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        leaf.replace('\n', "\r\n"),
        format!("\u{feff}{leaf}"),
        format!("subject=CN = example.com\n{leaf}"),
        leaf.replace('\n', "  \n\n    "),
        leaf.replace('\n', " "),
        chain().trim_end().to_owned() + &leaf,
        private_key(1)[..300].to_owned() + "\n" + &leaf,
        "filler\n".repeat(100_000) + &leaf,
    ];
    for (nth, bytes) in texts.into_iter().map(String::into_bytes).chain([utf16]).enumerate() {
        assert_eq!(dir.write("certs/site.pem", bytes).json("audit certs").exits(0).certificates(), 1, "{nth}");
    }
}

#[test]
fn a_long_bundle_keeps_its_lines_and_reads_the_same_on_any_number_of_cores() {
    let (good, dir) = (bundle(&numbered("example{n}.com", 700), DAY), sandbox());
    dir.write("all.pem", format!("{good}-----BEGIN CERTIFICATE-----\n!!\n-----END CERTIFICATE-----\n"));
    let on =
        |cores: &str| Run::of(dir.command("audit all.pem --format json").env("RAYON_NUM_THREADS", cores), "").exits(2);
    let run = on("1");
    assert_eq!(
        (run.certificates(), &run.finding("unreadable")["sources"][0]["line"]),
        (700, &json!(good.lines().count() + 1))
    );
    assert_eq!(run.out, on("7").out);
}

#[test]
fn a_damaged_certificate_is_named_and_the_rest_is_shown() {
    let (leaf, der) = (issued("b.example.com", DAY).pem(), issued("b.example.com", DAY).der());
    let damaged = [
        leaf.as_bytes()[..500].to_vec(),
        leaf.as_bytes()[..18].to_vec(),
        leaf.as_bytes()[..7].to_vec(),
        leaf.as_bytes()[93..].to_vec(),
        leaf.replacen("MII", "M*I", 1).into_bytes(),
        (leaf[..500].to_owned() + "\n" + &chain()).into_bytes(),
        pem("CERTIFICATE", &der[..600]).into_bytes(),
        der[..600].to_vec(),
        vec![0; 1500],
        [&[0x31], &der[1..]].concat(),
        STANDARD.encode(&der).into_bytes(),
    ];
    for (nth, bytes) in damaged.into_iter().enumerate() {
        let run = sandbox()
            .write("certs/good.pem", issued("a.example.com", DAY).pem())
            .write("certs/bad.crt", bytes)
            .json("audit certs");
        assert_eq!((run.status, run.certificates()), (2, 1), "{nth}");
        assert!(run.finding("unreadable")["sources"][0]["path"].as_str().unwrap().ends_with("bad.crt"));
    }
}

#[test]
fn containers_that_we_do_not_open_get_their_conversion_command() {
    let dir = sandbox();
    dir.write("certs/good.pem", issued("example.com", DAY).pem()).write("certs/a.p7b", pem("PKCS7", b"x"));
    dir.write("certs/b.pfx", b"\x30\x82\x00\x06\x02\x01\x03\x30\x01\x00")
        .write("certs/c.jks", b"\xfe\xed\xfe\xed\0\0\0\x02");
    let run = dir.json("audit certs").exits(0).says("openssl pkcs7").says("openssl pkcs12 -nokeys").says("keytool");
    assert_eq!(run.codes(), ["passed-over"; 3]);
}

#[test]
fn traefiks_store() {
    let entry = |name: &str| json!({ "domain": { "main": name }, "certificate": STANDARD.encode(issued(name, DAY).pem() + &chain()), "key": STANDARD.encode(private_key(1)) });
    let account = json!({ "PrivateKey": STANDARD.encode(private_key(1)) });
    let store = json!({
        "web": { "Account": account, "Certificates": [entry("a.example.com"), entry("b.example.com")] },
        "dns": { "account": null, "certificates": [entry("c.example.com")] },
        "unused": { "Account": null, "Certificates": null },
    });
    let (text, dir) = (serde_json::to_string_pretty(&store).unwrap(), sandbox());
    assert_eq!(dir.write("data/store.json", &text).json("audit data").exits(0).certificates(), 3);
    for broken in [
        &text[..text.len() / 2],
        &text.replace("\"key\":", "\"key\""),
        &text.replacen("\"certificate\": \"LS0t", "\"certificate\": \"*", 1),
    ] {
        assert_no_key(&dir.write("data/store.json", broken).run("audit data").exits(2).says("unreadable"));
    }
    assert!(dir.write("acme.json", "").json("audit acme.json").exits(2).has("empty-history"));
}

#[test]
fn kubernetes_secrets() {
    let (leaf, key, dir) =
        (STANDARD.encode(issued("a.example.com", DAY).pem()), STANDARD.encode(private_key(1)), sandbox());
    let secret = |crt: &str| format!("apiVersion: v1\nkind: Secret\ndata:\n  tls.key: {key}\n  tls.crt: {crt}\n---\n");
    let plain = format!(
        "apiVersion: v1\nkind: Secret\nstringData:\n  tls.crt: |\n    {}",
        issued("b.example.com", DAY).pem().replace('\n', "\n    ")
    );
    let run = dir
        .write("secrets.yaml", secret(&leaf) + &secret(&leaf) + &secret("''") + &secret("REPLACE_ME") + &plain)
        .json("audit secrets.yaml")
        .exits(0);
    assert_eq!((run.certificates(), run.codes()), (2, vec!["passed-over"]));
    let list =
        json!({ "apiVersion": "v1", "items": [{ "data": { "tls.crt": leaf, "tls.key": key } }], "kind": "SecretList" });
    assert_eq!(dir.pipe("audit - --format json", list.to_string()).exits(0).certificates(), 1);
    let cut_off = format!("apiVersion: v1\nitems:\n- {{apiVersion: v1, kind: Secret, data: {{tls.crt: {leaf}}}}}\n");
    dir.write("cluster/good.pem", issued("c.example.com", DAY).pem())
        .write("cluster/dump.yaml", cut_off)
        .run("audit cluster")
        .exits(2)
        .says("cut off");
    for broken in [
        secret(&leaf[..801]),
        secret(&leaf).replace("  tls.crt", " \ttls.crt"),
        secret(&leaf).replace("tls.key: ", "tls.key: *"),
    ] {
        assert_no_key(&dir.write("broken.yaml", broken).run("audit broken.yaml").exits(2));
    }
}

#[test]
fn a_key_given_by_mistake_is_never_printed() {
    let (key, dir) = (private_key(1), sandbox());
    dir.write("site.key", &key)
        .write("bare.txt", key.lines().filter(|line| !line.starts_with('-')).collect::<Vec<_>>().join("\n"));
    dir.write("cell.csv", format!("names\n\"{key}\"\n"))
        .write("value.toml", format!("[[certificate]]\nnames = \"\"\"{key}\"\"\"\n"));
    for file in ["site.key", "bare.txt", "cell.csv", "value.toml"] {
        for words in [
            "check FILE",
            "audit FILE",
            "explain FILE",
            "check --cert a.com --config FILE",
            "check --cert a.com --ca FILE",
            "lookup a.com --psl FILE",
        ] {
            assert_no_key(&dir.run(&words.replace("FILE", file)).exits(2));
        }
    }
}
