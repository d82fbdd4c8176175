//! Manifests make the orders that cert-manager would.

use serde_json::json;

use crate::support::{Run, sandbox};

const PRODUCTION: &str = "https://acme-v02.api.letsencrypt.org/directory";
const ANNOTATED: &str = "cert-manager.io/cluster-issuer: le";

fn issuer(kind: &str, metadata: &str, spec: &str) -> String {
    format!("apiVersion: cert-manager.io/v1\nkind: {kind}\nmetadata: {{{metadata}}}\nspec: {{{spec}}}\n---\n")
}

fn acme(server: &str) -> String {
    format!("acme: {{server: '{server}', profile: tlsserver, privateKeySecretRef: {{name: key}}}}")
}

pub(crate) fn certificate(name: &str, secret: &str, hosts: &[&str]) -> String {
    let names: String = hosts.iter().map(|host| format!("    - {host}\n")).collect();
    format!(
        "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata:\n  name: {name}\nspec:\n  secretName: {secret}\n  issuerRef: {{name: le, kind: ClusterIssuer}}\n  dnsNames:\n{names}---\n"
    )
}

fn ingress(name: &str, annotations: &str, tls: &str) -> String {
    format!(
        "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {{name: {name}, annotations: {{{annotations}}}}}\nspec:\n  rules: [{{host: rule.example.com}}]\n  tls: [{tls}]\n---\n"
    )
}

fn check(manifests: &[String]) -> Run {
    sandbox().pipe("check - --format json --allow no-history", manifests.concat())
}

#[test]
fn issuers_give_the_server_account_and_profile() {
    let site = certificate("site", "tls", &["WWW.example.com", "example.com"]);
    let run = check(&[site.clone(), issuer("ClusterIssuer", "name: le", &acme(PRODUCTION))]).exits(0);
    let expected = json!({ "names": ["example.com", "www.example.com"], "source": { "path": "<stdin>", "line": 9 }, "account": "key", "profile": "tlsserver", "at": crate::support::at(0), "outcome": "new" });
    assert_eq!((&run.json["orders"][0], run.codes()), (&expected, vec![]));

    let namespaced = site.replace(", kind: ClusterIssuer", "").replace("name: site", "name: site\n  namespace: shop");
    assert_eq!(
        check(&[namespaced.clone(), issuer("Issuer", "name: le, namespace: shop", &acme(PRODUCTION))]).json["orders"]
            [0]["account"],
        "shop/key"
    );
    assert!(
        check(&[namespaced, issuer("Issuer", "name: le, namespace: other", "selfSigned: {}")]).has("assumed-issuer")
    );

    for (spec, staging, others) in [
        (acme("https://acme-staging-v02.api.letsencrypt.org/directory"), 1, 0),
        (acme("https://acme.zerossl.com/v2/DV90"), 0, 1),
        ("selfSigned: {}".into(), 0, 1),
    ] {
        let run = check(&[site.clone(), issuer("ClusterIssuer", "name: le", &spec)]).exits(0);
        assert_eq!(
            (run.sets().len(), &run.json["left_out"]),
            (0, &json!({ "staging": staging, "other_issuers": others }))
        );
    }
}

#[test]
fn an_undefined_issuer_is_production_unless_the_names_or_the_configuration_say_otherwise() {
    assert_eq!(check(&[certificate("a", "a", &["example.com"])]).exits(0).codes(), ["assumed-issuer"]);
    assert_eq!(
        check(&[certificate("a", "a", &["db", "db.shop.svc.cluster.local"])]).exits(0).json["left_out"]["other_issuers"],
        1
    );
    assert_eq!(check(&[certificate("a", "a", &["example.com", "db.local"])]).exits(1).outcomes(), ["invalid"]);
    let dir = sandbox();
    dir.write("site.yaml", certificate("a", "a", &["example.com"]))
        .write("certbudget.toml", "[[issuer]]\nname = \"le\"\naccount = \"platform\"\n");
    assert_eq!(dir.json("check site.yaml").json["orders"][0]["account"], "platform");
    dir.write("certbudget.toml", "[[issuer]]\nname = \"le\"\nca = \"letsencrypt-staging\"\n");
    assert_eq!(dir.json("check site.yaml").exits(0).json["left_out"]["staging"], 1);
}

#[test]
fn an_ingress_orders_each_tls_entry() {
    let tls = "{secretName: a, hosts: [a.com, a.com, www.a.com]}, {secretName: b, hosts: [b.com]}, {hosts: [c.com]}, {secretName: d}";
    assert_eq!(check(&[ingress("web", ANNOTATED, tls)]).sets(), ["a.com www.a.com", "b.com"]);
    assert_eq!(
        check(&[ingress(
            "web",
            "kubernetes.io/tls-acme: 'true', cert-manager.io/alt-names: 'x.com, y.com'",
            "{secretName: a, hosts: [a.com]}"
        )])
        .sets(),
        ["a.com x.com y.com"]
    );
    assert!(check(&[ingress("web", "", tls)]).exits(2).has("empty-plan"));
    for refused in [
        ingress("web", &format!("{ANNOTATED}, cert-manager.io/issuer: le"), tls),
        ingress("web", ANNOTATED, "{secretName: a, hosts: [a.com]}, {secretName: a, hosts: [b.com]}"),
        ingress("web", ANNOTATED, "{hosts: [a.com]}, {hosts: [b.com]}, {secretName: c, hosts: [c.com]}"),
        certificate("a", "a", &["a.com"]).replace("  dnsNames", "  commonName: www.a.com\n  dnsNames"),
    ] {
        let run = check(&[refused]);
        assert!(run.sets().is_empty() && run.has("no-order"), "{run:?}");
    }
}

#[test]
fn an_ingress_and_its_generated_certificate_count_once() {
    let generated = certificate("tls", "tls", &["a.com"])
        .replace("name: tls\n", "name: tls\n  ownerReferences: [{kind: Ingress, name: web}]\n");
    let web = ingress("web", ANNOTATED, "{secretName: tls, hosts: [a.com]}");
    for manifests in [
        vec![web.clone(), generated.clone()],
        vec![generated.clone()],
        vec![web.clone(), certificate("tls", "tls", &["a.com"])],
        vec![web.clone(), web.replace("web", "api")],
    ] {
        let run = check(&manifests);
        assert!(run.sets() == ["a.com"] && !run.has("shared-secret"), "{run:?}");
    }
    assert_eq!(check(&[generated, web.replace("[a.com]", "[a.com, b.com]")]).sets(), ["a.com b.com"]);
}

#[test]
fn a_gateway_merges_the_listeners_of_one_secret() {
    let listener = |name: &str, protocol: &str, tls: &str| {
        format!("  - {{name: {name}, hostname: {name}.com, protocol: {protocol}, tls: {{{tls}}}}}\n")
    };
    let listeners = [
        listener("a", "HTTPS", "certificateRefs: [{name: one}]"),
        listener("b", "TLS", "mode: Terminate, certificateRefs: [{name: one}, {name: two, kind: Secret, group: ''}]"),
        listener("c", "HTTP", "certificateRefs: [{name: one}]"),
        listener("d", "TLS", "mode: Passthrough, certificateRefs: [{name: one}]"),
        listener("e", "HTTPS", "certificateRefs: [{name: one}, {name: far, namespace: other}]"),
        listener("f", "HTTPS", "certificateRefs: [{name: one}]"),
    ];
    let metadata = format!("{{name: edge, annotations: {{{ANNOTATED}, cert-manager.io/ignore-tls-listeners: f}}}}");
    let gateway = format!(
        "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {metadata}\nspec:\n  listeners:\n{}",
        listeners.concat()
    );
    assert_eq!(check(&[gateway]).sets(), ["a.com b.com", "b.com"]);
}

#[test]
fn two_certificates_that_write_one_secret_collide() {
    let (one, another) = (certificate("one", "tls", &["a.com"]), certificate("another", "tls", &["b.com"]));
    let run = check(&[one.clone(), another.clone()]).exits(0);
    assert_eq!((run.sets().len(), run.finding("shared-secret")["sources"].as_array().unwrap().len()), (1, 2));
    assert!(!check(&[one, another.replace("name: another", "name: another\n  namespace: shop")]).has("shared-secret"));
}

#[test]
fn namespaces_that_overdraw_a_budget_together_are_shown_their_shares() {
    let site = |n: usize| {
        certificate(&format!("c{n}"), &format!("s{n}"), &[&format!("h{n}.example.com")])
            .replace("metadata:", &format!("metadata:\n  namespace: team{}", n % 2))
    };
    check(&(0..51).map(site).collect::<Vec<_>>()).exits(1).says("team0 with 26 orders, team1 with 25 orders");
}

#[test]
fn names_reach_the_ca_as_written_and_templates_must_be_rendered() {
    for host in ["example.com.", "https://example.com", "bücher.de", "'a.com,b.com'"] {
        assert_eq!(check(&[certificate("a", "a", &[host])]).exits(1).outcomes(), ["invalid"], "{host}");
    }
    for host in ["app.${DOMAIN}", "'{{ .Values.host }}'", "{{ .Values.host }}", "{{ include \"x\" . }}.example.com"] {
        check(&[certificate("a", "a", &[host])]).exits(2).says("render it first");
    }
}

#[test]
fn lists_json_anchors_and_unrelated_objects() {
    let item = json!({ "apiVersion": "cert-manager.io/v1", "kind": "Certificate", "metadata": { "name": "a" }, "spec": { "secretName": "a", "issuerRef": { "name": "le" }, "dnsNames": ["a.com"] } });
    let foreign = json!({ "apiVersion": "other.example/v1", "kind": "Certificate", "spec": { "dnsNames": 7 } });
    let list =
        serde_json::to_string_pretty(&json!({ "apiVersion": "v1", "items": [item, foreign], "kind": "List" })).unwrap();
    assert_eq!(check(&[list.replace("  ", "\t")]).exits(0).sets(), ["a.com"]);
    let aliased = ingress(
        "web",
        ANNOTATED,
        "{secretName: a, hosts: [&host a.com]}, {<<: {secretName: b}, hosts: [*host, b.com]}",
    );
    assert_eq!(
        check(&[
            "# Source: chart\n---\n".into(),
            "kind: ConfigMap\ndata: {a: .inf, a: !!binary AA==, b: !Ref c}\n---\n".into(),
            aliased
        ])
        .exits(0)
        .sets(),
        ["a.com", "a.com b.com"]
    );
}

#[test]
fn a_long_stream_keeps_its_lines() {
    let run = check(
        &(0..2500)
            .map(|n| certificate(&format!("c{n}"), &format!("s{n}"), &[&format!("example{n}.com")]))
            .collect::<Vec<_>>(),
    );
    assert_eq!((run.sets().len(), &run.json["orders"][2499]["source"]["line"]), (2500, &json!(24_999)));
}

#[test]
fn aliases_and_nesting_have_limits() {
    let levels: String = (1..12).map(|n| format!("l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(9))).collect();
    check(&[format!("kind: ConfigMap\nl0: &l0 [x]\n{levels}")]).exits(2).says("aliases");
    check(&[format!("kind: ConfigMap\ndata: {}", "[".repeat(5000))]).exits(2).says("nested deeper");
    check(&[format!("kind: ConfigMap\ndata:\n{}x", "- ".repeat(5000))]).exits(2).says("nested deeper");
}
