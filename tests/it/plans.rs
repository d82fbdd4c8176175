//! Text, TOML, CSV and signing requests, as people save them.

use serde_json::json;

use crate::support::der::{pem, request};
use crate::support::{Cert, DAY, HOUR, at, issued, numbered, sandbox};

const SETS: [&str; 2] = ["example.com www.example.com", "xn--bcher-kva.de"];

fn sets_of(name: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    sandbox().write(name, content).json(&format!("check {name}")).exits(0).sets()
}

/// The same text as Unix, Windows, PowerShell and an old Mac program save it.
fn saved(text: &str) -> [Vec<u8>; 4] {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [text.into(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into(), text.trim_end().into()]
}

#[test]
fn text_plans() {
    for text in [
        "example.com www.example.com\nbücher.de\n",
        "# sites\n\n  WWW.Example.com.,\texample.com ; example.com # both\n\"https://Bücher.de:443/shop\"\n",
        "example.com>main www.example.com\nbücher.de > books\n",
        "example.com www.example.com\rbücher.de\r",
        "Hostname\nexample.com www.example.com\nbücher.de\n",
    ] {
        saved(text).into_iter().for_each(|bytes| assert_eq!(sets_of("plan.txt", bytes), SETS, "{text}"));
    }
    assert_eq!(sandbox().pipe("check - --profile shortlived --format json", "ip:8.8.8.8").exits(0).sets(), ["8.8.8.8"]);
    sandbox().write("plan.txt", b"b\xfccher.de\n").run("check plan.txt").exits(1).says("save the file as UTF-8");
    sandbox()
        .write("plan.txt", "a.com\napp.${DOMAIN}\n")
        .run("check plan.txt")
        .exits(2)
        .says("plan.txt:2")
        .says("render it first");
}

#[test]
fn tables() {
    for text in [
        "names\n\"example.com, www.example.com\"\nbücher.de\n",
        "names\nexample.com,www.example.com\nbücher.de\n",
        "Owner;FQDN;Note\nweb;example.com www.example.com;a, b\n;;\nshop;BÜCHER.DE ;\n",
        "sep=;\nDomains;;\nExported 2027-01-02;;\n\nId; Host name ;Profile\n1;\"example.com\nwww.example.com\";Classic\n2;bücher.de;\n",
        "name\tdomain\nMain site\texample.com www.example.com\nname\tdomain\nShop\tbücher.de\n",
        "Common Name,SANs\nexample.com,www.example.com\nbücher.de,\n",
        "subdomain,domain\n@ www,example.com\n,bücher.de\n",
        "example.com,www.example.com\nbücher.de\n",
    ] {
        saved(text).into_iter().for_each(|bytes| assert_eq!(sets_of("plan.csv", bytes), SETS, "{text}"));
        assert_eq!(sandbox().pipe("check - --format json", text).sets(), SETS, "{text}");
    }
    let run = sandbox()
        .write("plan.csv", "host,At,ACCOUNT,profile\r\n\r\na.com,14.01.2027 09:00,shop,tlsserver\r\n")
        .json("check plan.csv");
    let expected = json!({ "names": ["a.com"], "source": { "path": "plan.csv", "line": 3 }, "account": "shop", "profile": "tlsserver", "at": at(10 * DAY), "outcome": "new" });
    assert_eq!(run.json["orders"][0], expected);
}

#[test]
fn doubtful_tables_name_the_cause() {
    for (text, cause) in [
        ("host,at\na.com,01/02/2027\n", "ambiguous"),
        ("customer,web\nAcme,a.com\n", "no column is headed as names"),
        ("host,domain\nshop.example.org,example.com\n", "may be a full name"),
        ("host,hostname\na.com,b.com\n", "could be the column of names"),
        ("names,account\na.com,b.com,c.com\n", "more cells than the header"),
        ("host,note\na.com,\"open\nb.com,x\nc.com,y\n", "never closed"),
    ] {
        sandbox().write("plan.csv", text).run("check plan.csv").exits(2).says(cause);
    }
    sandbox().write("plan.xlsx", b"PK\x03\x04\0\0").run("check plan.xlsx").exits(2).says("save the sheet as CSV");
}

#[test]
fn toml_plans() {
    let text = format!(
        "[[certificate]]\nnames = [\"PR-{{n}}.example.com\"]\ncount = 3\nevery = \"4h\"\nat = {}\n",
        at(-5 * HOUR)
    );
    for bytes in saved(&text) {
        let run = sandbox().write("plan.toml", bytes).json("check plan.toml").exits(0);
        assert_eq!(run.sets(), ["pr-1.example.com", "pr-2.example.com", "pr-3.example.com"]);
        assert_eq!([0, 1, 2].map(|nth| run.json["orders"][nth]["at"].clone()), [at(0), at(0), at(3 * HOUR)]);
    }
    for (line, cause) in [
        ("acount = \"a\"", "plan.toml:3"),
        ("count = 0", "orders nothing"),
        ("count = -1", "plan.toml:3"),
        ("every = \"4h\"", "without `count`"),
        ("count = 2\nevery = \"soon\"", "not a duration"),
        ("count = 99999999999", "over the limit"),
        ("count = 9000\nevery = \"1y\"", "past the year 9999"),
    ] {
        sandbox()
            .write("plan.toml", format!("[[certificate]]\nnames = [\"a.com\"]\n{line}\n"))
            .run("check plan.toml")
            .exits(2)
            .says(cause);
    }
}

#[test]
fn long_plans_keep_their_order_and_lines() {
    let dir = sandbox();
    dir.write("plan.toml", numbered("[[certificate]]\nnames = [\"example{n}.com\"]", 8000))
        .write("plan.txt", numbered("example{n}.com", 20_000));
    for (file, count, line) in [("plan.toml", 8000, 16_000), ("plan.txt", 20_000, 20_000)] {
        let run = dir.json(&format!("check {file}"));
        assert_eq!(run.sets(), numbered("example{n}.com", count).lines().collect::<Vec<_>>());
        assert_eq!(run.json["orders"][count - 1]["source"]["line"], line);
    }
}

#[test]
fn a_signing_request_orders_its_common_name_too() {
    let der = request("WWW.example.com", &["example.com"]);
    for bytes in
        [pem("CERTIFICATE REQUEST", &der).into_bytes(), pem("NEW CERTIFICATE REQUEST", &der).into_bytes(), der.clone()]
    {
        assert_eq!(sets_of("site.csr", bytes), SETS[..1]);
    }
    for (request, cause) in [
        (request("example.com.", &[]), "empty label"),
        (request("example.com", &["me@example.com"]), "e-mail or URI"),
        (request("8.8.8.8", &["8.8.8.8"]), "common name is an address"),
    ] {
        sandbox().write("site.csr", request).run("check site.csr --profile shortlived").exits(1).says(cause);
    }
    assert_eq!(
        sandbox().write("all.pem", pem("CERTIFICATE REQUEST", &der).repeat(400)).json("check all.pem").sets().len(),
        400
    );
    let mixed = sandbox().write("z.csr", &der).write("a.txt", "bücher.de").json("check z.csr a.txt");
    assert_eq!(mixed.sets(), SETS);
    sandbox().write("site.csr", &der[..200]).run("check site.csr").exits(2).says("cut off");
}

#[test]
fn certificates_as_a_plan_order_each_valid_set_once() {
    let foreign = Cert { issuer: ("DigiCert Inc", "G2"), ..issued("b.com", DAY) };
    let certificates = [issued("a.com", DAY), issued("a.com", 50 * DAY), foreign, issued("expired.com", 100 * DAY)];
    assert_eq!(sets_of("old.pem", certificates.map(|certificate| certificate.pem()).concat()), ["a.com", "b.com"]);
}

#[test]
fn a_folder_gives_its_plans_and_nothing_else() {
    let dir = sandbox();
    dir.write("repo/hosts.txt", "a.com\n")
        .write("repo/more/plan.toml", "[[certificate]]\nnames = [\"b.com\"]\n")
        .write("repo/sites.csv", "domain\nc.com\n");
    dir.write("repo/hosts.list", "d.com\n")
        .write("repo/README.md", "[[certificate]]\nnames = [\"e.com\"]\n")
        .write("repo/Cargo.toml", "[package]\n");
    dir.write("repo/requirements.txt", "flask==3.0\n")
        .write("repo/people.csv", "name,age\nAda,36\n")
        .write("repo/package.json", "{\"name\": \"x\"}");
    dir.write("repo/chart/deployment.yaml", "kind: Deployment\n{{- if x }}\n").write("repo/list.json", "[]");
    dir.write("repo/ledger.jsonl", include_str!("../data/ledger-v1.jsonl"));
    let run = dir.json("check repo repo/hosts.txt").exits(0);
    assert_eq!((run.sets(), run.codes()), (["a.com", "b.com", "c.com"].map(String::from).to_vec(), vec!["no-history"]));
}

#[test]
fn a_list_of_hosts_that_a_folder_hides_allows_no_answer() {
    for (file, content) in [
        ("more.csv", format!("Server,Owner\n{}", numbered("h{n}.example.com,ops", 60))),
        ("more.csv", format!("Name,Server\n{}", numbered("shop{n},h{n}.example.com", 60))),
        ("more.tsv", numbered("{n}\th{n}.example.com", 60)),
        ("more.txt", numbered("h{n}.example.com production", 60)),
    ] {
        let dir = sandbox();
        dir.write("repo/hosts.txt", "a.com\n").write(&format!("repo/{file}"), content);
        let run = dir.json("check repo").exits(2);
        assert!(run.finding("unread-plan")["sources"][0]["path"].as_str().unwrap().ends_with(file));
        dir.json("check repo --allow unread-plan").exits(0);
        dir.json("check repo --baseline repo").exits(2);
        assert_eq!(dir.mkdir("held").run("schedule repo --due --held held").exits(2).out, "");
    }
}

#[test]
fn files_that_only_mention_hosts_leave_the_verdict_alone() {
    let dir = sandbox();
    dir.write("repo/hosts.txt", "a.com\n")
        .write("repo/images.csv", format!("id,file\n{}", numbered("{n},photo{n}.png", 9)))
        .write("repo/people.csv", format!("name,mail\n{}", numbered("User {n},u{n}@example.com", 9)))
        .write("repo/visits.csv", format!("client,hits\n{}", numbered("192.0.2.{n},4", 9)))
        .write("repo/links.txt", numbered("see https://example.com/{n}", 9))
        .write("repo/NOTICE.txt", "Made for example.com\nAll rights reserved\n");
    assert_eq!(dir.json("check repo").exits(0).sets(), ["a.com"]);
}

#[test]
fn one_per_name_orders_each_name_once() {
    let run = sandbox().json("check --cert a.com,b.com --cert b.com,c.com --one-per-name").exits(0);
    assert_eq!(run.sets(), ["a.com", "b.com", "c.com"]);
}
