//! Kubernetes manifests, in YAML or JSON: cert-manager's objects as a plan, TLS Secrets as history.

mod objects;
mod orders;
mod shim;
mod yaml;

pub(super) use objects::Object;
pub(super) use orders::orders;
use yaml::Node;

use super::document::{Document, text};
use super::found::Found;
use super::history::Decoder;
use super::sniff::Given;
use crate::model::{Finding, Source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Secrets,
    All,
}

pub(super) fn read(document: Document<'_>, given: Given, wanted: Wanted) -> Result<Found, Finding> {
    let parse = |bytes: &[u8], file: &Source, first_line: usize| {
        let (text, mut found, mut decoder) = (text(bytes), Found::default(), Decoder::default());
        let mentions = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
        let relevant: &[&str] =
            if wanted == Wanted::All { &["cert-manager.io/", "kubernetes.io/tls-acme"] } else { &["tls.crt"] };
        // A folder holds all sorts of YAML, templates too, and only what concerns us has to parse.
        if given == Given::InFolder && !mentions(&text, relevant) && !text.contains("tls.crt") {
            return Ok(found);
        }
        for parsed in yaml::documents(&text, file, first_line) {
            match parsed {
                Ok(node) => visit(&node, None, &mut Visit { file, wanted, decoder: &mut decoder, found: &mut found }),
                Err(failure) if given == Given::Directly || mentions(&text, relevant) => found.findings.push(failure),
                Err(_) => {}
            }
        }
        Ok(found)
    };
    document.found(yaml::at_document, parse)
}

struct Visit<'a> {
    file: &'a Source,
    wanted: Wanted,
    decoder: &'a mut Decoder,
    found: &'a mut Found,
}

/// `of_list` is the API version and kind that a typed list gives its items.
fn visit(node: &Node, of_list: Option<(&str, &str)>, context: &mut Visit<'_>) {
    let version = node.get("apiVersion").text().or(of_list.map(|list| list.0)).unwrap_or_default();
    let kind = node.get("kind").text().or(of_list.map(|list| list.1)).unwrap_or_default();
    let group = version.split_once('/').map_or("", |(group, _)| group);
    node.items().iter().for_each(|item| visit(item, None, context));
    if let Some(item_kind) = kind.strip_suffix("List") {
        node.get("items").items().iter().for_each(|item| visit(item, Some((version, item_kind)), context));
    } else if kind.is_empty() && !version.is_empty() && node.get("items").is_list() {
        // kubectl writes a list's kind last, and YAML that is cut off still parses.
        context.found.fail(context.file.at(node.line), "this list has no `kind`, so it is cut off", "export it again");
    } else if (group, kind) == ("", "Secret") {
        secret(node, context);
    } else if context.wanted == Wanted::All && !kind.is_empty() {
        objects::read(node, group, kind, context.file, context.found);
    }
}

/// Only `tls.crt` is ever decoded.
fn secret(node: &Node, Visit { file, wanted, decoder, found }: &mut Visit<'_>) {
    let (source, mut inner) = (file.at(node.line), Found::default());
    let value = |section: &str| node.get(section).get("tls.crt").text().filter(|text| !text.trim().is_empty());
    let is_read = match (value("stringData"), value("data")) {
        (Some(pem), _) => {
            decoder.embedded_pem(pem.as_bytes(), &source, &mut inner);
            pem.contains("-----")
        }
        (None, Some(wrapped)) => decoder.wrapped_pem(wrapped, &source, &mut inner),
        (None, None) => true,
    };
    // `LS0t` is how three dashes begin in base64.
    if !is_read && value("data").is_some_and(|wrapped| wrapped.trim_start().starts_with("LS0t")) {
        inner.fail(source, "the tls.crt of this Secret is damaged", "export the Secret again");
    } else if !is_read {
        inner.pass_over(
            source,
            "the tls.crt of this Secret is a placeholder, or encrypted",
            "export the Secret from the cluster",
        );
    }
    found.secrets.append(&mut inner.certificates);
    found.findings.extend(inner.findings.into_iter().filter(|_| *wanted == Wanted::Secrets));
}
