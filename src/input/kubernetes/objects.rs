//! cert-manager's Certificates and issuers, reduced to what decides an order.

use super::shim;
use super::yaml::Node;
use crate::input::found::Found;
use crate::model::{KeyType, Source};

pub(super) const CERT_MANAGER: &str = "cert-manager.io";

pub(in crate::input) enum Object {
    Issuer(IssuerId, Option<Acme>),
    Claim(Box<Claim>),
    /// Anything else. That there is one tells a deployment from an export of Secrets.
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(in crate::input) struct IssuerId {
    /// `None` for a ClusterIssuer.
    pub(super) namespace: Option<String>,
    /// Empty for the controller's default issuer.
    pub(super) name: String,
    /// Whether another controller than cert-manager's own serves it.
    pub(super) external: bool,
}

pub(in crate::input) struct Acme {
    pub(super) server: String,
    pub(super) account: String,
    pub(super) profile: Option<String>,
}

/// A Certificate, as written or as cert-manager would make it for an Ingress or a Gateway.
#[derive(Clone)]
pub(in crate::input) struct Claim {
    pub(super) kind: String,
    pub(super) namespace: String,
    pub(super) name: String,
    pub(super) secret: String,
    pub(super) issuer: IssuerId,
    pub(super) names: Vec<Name>,
    pub(super) common_name: Option<String>,
    pub(super) key_type: KeyType,
    pub(super) has_foreign_sans: bool,
    /// The kind and name of the object that it was generated for.
    pub(super) owner: Option<(String, String)>,
    pub(super) created: Option<String>,
    pub(super) source: Source,
}

#[derive(Clone)]
pub(super) struct Name {
    pub(super) text: String,
    pub(super) line: usize,
}

impl IssuerId {
    pub(super) fn new(name: &str, kind: Option<&str>, group: Option<&str>, namespace: &str) -> Self {
        Self {
            namespace: (kind != Some("ClusterIssuer")).then(|| namespace.to_owned()),
            name: name.to_owned(),
            external: group.is_some_and(|group| !group.is_empty() && group != CERT_MANAGER),
        }
    }
}

impl Claim {
    /// A claim with no names yet.
    pub(super) fn new(node: &Node, kind: &str, issuer: IssuerId, file: &Source) -> Self {
        let metadata = node.get("metadata");
        let owner = metadata.get("ownerReferences").items().first();
        Self {
            kind: kind.to_owned(),
            namespace: namespace(node).to_owned(),
            name: text(metadata.get("name")).unwrap_or_default(),
            secret: String::new(),
            issuer,
            names: Vec::new(),
            common_name: None,
            key_type: KeyType::Rsa,
            has_foreign_sans: false,
            owner: owner.and_then(|owner| text(owner.get("kind")).zip(text(owner.get("name")))),
            created: text(metadata.get("creationTimestamp")),
            source: file.at(node.line),
        }
    }

    /// Where its order stands: at its first name.
    pub(super) fn source_of_names(&self) -> Source {
        self.names.first().map_or_else(|| self.source.clone(), |name| self.source.at(name.line))
    }

    pub(super) fn title(&self) -> String {
        format!("{} {}/{}", self.kind, self.namespace, self.name)
    }
}

pub(super) fn namespace(node: &Node) -> &str {
    node.get("metadata").get("namespace").text().filter(|name| !name.is_empty()).unwrap_or("default")
}

/// A value that should be text. An unquoted template isn't, and stays recognisable as one.
pub(super) fn text(node: &Node) -> Option<String> {
    (!node.is_null()).then(|| node.text().unwrap_or("{{ ... }}").to_owned()).filter(|text| !text.is_empty())
}

/// `line` stands in for that of a value that should be a list and isn't.
pub(super) fn names(list: &Node, line: usize) -> Vec<Name> {
    let single = (!list.is_list()).then(|| text(list)).flatten().map(|text| Name { text, line });
    list.items().iter().filter_map(|item| Some(Name { text: text(item)?, line: item.line })).chain(single).collect()
}

pub(super) fn key_type(algorithm: &Node) -> KeyType {
    if algorithm.text().is_some_and(|name| name.eq_ignore_ascii_case("ecdsa")) { KeyType::Ecdsa } else { KeyType::Rsa }
}

pub(super) fn read(node: &Node, group: &str, kind: &str, file: &Source, found: &mut Found) {
    match (group, kind) {
        (CERT_MANAGER, "Certificate") => found.objects.push(Object::Claim(Box::new(certificate(node, file)))),
        (CERT_MANAGER, "Issuer" | "ClusterIssuer") => found.objects.push(issuer(node, kind)),
        ("networking.k8s.io" | "extensions", "Ingress")
        | ("gateway.networking.k8s.io" | "gateway.networking.x-k8s.io", "Gateway" | "ListenerSet" | "XListenerSet") => {
            shim::read(node, kind, file, found);
        }
        _ => {}
    }
    if found.objects.is_empty() {
        found.objects.push(Object::Other);
    }
}

fn certificate(node: &Node, file: &Source) -> Claim {
    let spec = node.get("spec");
    let reference = |field: &str| spec.get("issuerRef").get(field).text();
    let issuer =
        IssuerId::new(reference("name").unwrap_or_default(), reference("kind"), reference("group"), namespace(node));
    let literal = spec
        .get("literalSubject")
        .text()
        .and_then(|subject| subject.split(',').find_map(|part| part.trim().strip_prefix("CN=")));
    let claim = Claim::new(node, "Certificate", issuer, file);
    Claim {
        secret: text(spec.get("secretName")).unwrap_or_else(|| claim.name.clone()),
        names: ["dnsNames", "ipAddresses"].iter().flat_map(|field| names(spec.get(field), node.line)).collect(),
        common_name: text(spec.get("commonName")).or(literal.map(str::to_owned)),
        key_type: key_type(spec.get("privateKey").get("algorithm")),
        has_foreign_sans: ["emailAddresses", "uris"].iter().any(|field| !spec.get(field).items().is_empty()),
        ..claim
    }
}

fn issuer(node: &Node, kind: &str) -> Object {
    let id =
        IssuerId::new(node.get("metadata").get("name").text().unwrap_or_default(), Some(kind), None, namespace(node));
    let acme = Some(node.get("spec").get("acme")).filter(|acme| !acme.is_null()).map(|acme| {
        // The account is its key's Secret, which for a ClusterIssuer is in cert-manager's own namespace.
        let key = acme.get("privateKeySecretRef").get("name").text().unwrap_or(&id.name);
        let account = match id.namespace.as_deref() {
            None | Some("cert-manager") => key.to_owned(),
            Some(namespace) => format!("{namespace}/{key}"),
        };
        Acme { server: text(acme.get("server")).unwrap_or_default(), account, profile: text(acme.get("profile")) }
    });
    Object::Issuer(id, acme)
}
