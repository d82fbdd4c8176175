//! The Certificates that cert-manager makes for an annotated Ingress or Gateway, as in its
//! `pkg/controller/certificate-shim/sync.go`.

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::objects::{Claim, IssuerId, Name, Object, key_type, names, namespace, text};
use super::yaml::Node;
use crate::input::found::Found;
use crate::model::{Code, Finding, Source};

/// Each Secret with its hosts, or why the whole object is refused.
type Secrets = Result<IndexMap<String, Vec<Name>, RandomState>, &'static str>;

pub(super) fn no_order(claim: &Claim, why: &str) -> Finding {
    let message = format!("cert-manager would order nothing for {}: {why}", claim.title());
    Finding::new(Code::NoOrder, message, "correct the object, or its hosts get no certificate")
        .at([claim.source.clone()])
}

pub(super) fn read(node: &Node, kind: &str, file: &Source, found: &mut Found) {
    let annotations = node.get("metadata").get("annotations");
    let annotation = |name: &str| annotations.get(&format!("cert-manager.io/{name}"));
    let listed = |name: &str| {
        annotation(name)
            .text()
            .into_iter()
            .flat_map(|list| list.split(','))
            .map(str::trim)
            .filter(|item| !item.is_empty())
    };
    let (issuer_kind, issuer_group) = (annotation("issuer-kind").text(), annotation("issuer-group").text());
    // What Go's `strconv.ParseBool` takes for true.
    let is_true = |flag: &str| matches!(flag, "1" | "t" | "T" | "true" | "True" | "TRUE");
    let wants_default = kind == "Ingress" && annotations.get("kubernetes.io/tls-acme").text().is_some_and(is_true);
    let (issuer, conflict) = match (text(annotation("issuer")), text(annotation("cluster-issuer"))) {
        (Some(name), cluster) => (IssuerId::new(&name, issuer_kind, issuer_group, namespace(node)), cluster.is_some()),
        (None, Some(name)) => {
            (IssuerId::new(&name, Some("ClusterIssuer"), None, ""), issuer_kind.or(issuer_group).is_some())
        }
        (None, None) if wants_default => (IssuerId::new("", Some("ClusterIssuer"), issuer_group, ""), false),
        (None, None) => return,
    };
    let common = Claim {
        common_name: text(annotation("common-name")),
        key_type: key_type(annotation("private-key-algorithm")),
        has_foreign_sans: listed("email-sans").chain(listed("uri-sans")).next().is_some(),
        owner: None,
        ..Claim::new(node, kind, issuer, file)
    };
    let secrets = match kind {
        _ if conflict => Err("`cluster-issuer` can't stand beside `issuer`, `issuer-kind` or `issuer-group`"),
        "Ingress" => of_ingress(node),
        _ => Ok(of_gateway(node, &listed("ignore-tls-listeners").collect())),
    };
    let added =
        || listed("alt-names").chain(listed("ip-sans")).map(|name| Name { text: name.to_owned(), line: node.line });
    match secrets {
        Ok(secrets) => found.objects.extend(secrets.into_iter().map(|(secret, hosts)| {
            Object::Claim(Box::new(Claim {
                secret,
                names: hosts.into_iter().chain(added()).collect(),
                ..common.clone()
            }))
        })),
        Err(why) => found.findings.push(no_order(&common, why)),
    }
}

fn of_ingress(node: &Node) -> Secrets {
    let mut secrets = IndexMap::default();
    for entry in node.get("spec").get("tls").items() {
        if secrets
            .insert(text(entry.get("secretName")).unwrap_or_default(), names(entry.get("hosts"), entry.line))
            .is_some()
        {
            return Err("two of its tls entries have the same secretName, or none");
        }
    }
    secrets.retain(|secret: &String, hosts: &mut Vec<Name>| !secret.is_empty() && !hosts.is_empty());
    Ok(secrets)
}

/// Unlike an Ingress's entries, listeners that share a Secret are merged.
fn of_gateway(node: &Node, ignored: &HashSet<&str>) -> IndexMap<String, Vec<Name>, RandomState> {
    let is_one_of = |field: &Node, values: &[&str]| field.text().is_none_or(|text| values.contains(&text));
    let is_own_secret = |reference: &Node| {
        is_one_of(reference.get("kind"), &["Secret"])
            && is_one_of(reference.get("group"), &["", "core"])
            && is_one_of(reference.get("namespace"), &[namespace(node)])
    };
    let mut secrets: IndexMap<String, Vec<Name>, RandomState> = IndexMap::default();
    for listener in node.get("spec").get("listeners").items() {
        let (tls, references) = (listener.get("tls"), listener.get("tls").get("certificateRefs").items());
        let counts = matches!(listener.get("protocol").text(), Some("HTTPS" | "TLS"))
            && is_one_of(tls.get("mode"), &["Terminate"])
            && references.iter().all(is_own_secret)
            && !listener.get("name").text().is_some_and(|name| ignored.contains(name));
        let Some(host) = text(listener.get("hostname")).filter(|_| counts) else { continue };
        for secret in references.iter().filter_map(|reference| text(reference.get("name"))) {
            secrets.entry(secret).or_default().push(Name { text: host.clone(), line: listener.line });
        }
    }
    secrets
}
