//! Readers of issued certificates.

#[cfg(feature = "network")]
mod ct_client;
mod ct_reply;
mod json;
mod ledger;
mod pem;
mod record;
mod traefik;
mod x509;

use std::path::Path;

#[cfg(feature = "network")]
pub use ct_client::{CtClient, CtService};
use foldhash::HashMap;
pub(super) use ledger::LEDGER_MARK;
pub(super) use pem::has_pem;
pub use record::{Recorded, record};
pub(super) use x509::Decoder;

use super::found::Found;
use super::kubernetes;
use super::reader::{Input, Reader, source_of};
use super::sniff::{Given, Kind, extension, is_certificate_extension, is_named_as_key, sniff};
use crate::model::{Certificate, Code, Finding, History, Source};

impl Reader<'_> {
    /// Certificates, client stores, Secrets, saved Certificate Transparency replies and ledgers.
    pub fn history(&self, paths: &[impl AsRef<Path>]) -> History {
        let sources = paths.iter().map(|path| (source_of(path.as_ref()), self.certificates(path.as_ref()))).collect();
        gather(sources)
    }

    /// The store of the client that will order, which may be empty.
    pub fn held(&self, paths: &[impl AsRef<Path>]) -> History {
        let mut history = self.history(paths);
        history.findings.retain(|finding| finding.code != Code::EmptyHistory);
        History { held: history.issued.take(), ..history }
    }

    fn certificates(&self, root: &Path) -> Found {
        let (files, given, failures) = self.files(root);
        let read = |input: Input<'_>| {
            let kind = sniff(&input.document.head, input.path, given);
            read_certificates(input, kind)
        };
        let mut found = self.read(&files, given, read);
        found.findings.extend(failures);
        found.certificates.append(&mut found.secrets);
        found.has_accessory &= given == Given::Directly;
        mark_superseded(&mut found.certificates);
        found
    }
}

/// A shell pattern brings keys and chains along with certificates, so those alone aren't empty sources.
fn gather(sources: Vec<(Source, Found)>) -> History {
    let (is_given, has_certificates) =
        (!sources.is_empty(), sources.iter().any(|(_, found)| !found.certificates.is_empty()));
    let checked = sources.into_iter().map(|(source, mut found)| {
        if found.certificates.is_empty() && !found.has_failed() && !(found.has_accessory && has_certificates) {
            let help = "check the path or the query; for a first deployment, pass --allow empty-history";
            found.findings.push(
                Finding::new(Code::EmptyHistory, "this source of history holds no certificate", help).at([source]),
            );
        }
        found
    });
    let Found { certificates, ledgers, findings, .. } = checked.collect();
    History { issued: is_given.then_some(certificates), ledgers, findings, ..History::default() }
}

pub(super) fn read_certificates(input: Input<'_>, kind: Kind) -> Result<Found, Finding> {
    let Input { document, path, given, decoder } = input;
    let (source, mut found) = (document.source.clone(), Found::default());
    match kind {
        Kind::Der => decoder.der_file(&document.whole()?, source, path, &mut found),
        Kind::JavaKeystore => x509::keystore(source, x509::JKS, &mut found),
        Kind::Ledger => return ledger::read(document),
        Kind::CtReply => return ct_reply::read(&document.whole()?, &source).map(|page| page.found),
        Kind::ErrorPage => return Err(ct_reply::error_page(source)),
        Kind::Traefik => return traefik::read(&document.whole()?, source),
        Kind::Manifests => return kubernetes::read(document, given, kubernetes::Wanted::Secrets),
        Kind::Pem if !document.has_more() => decoder.pem(&document.head, &source, 1, &mut found),
        // Any long text may have a certificate further down.
        Kind::Pem | Kind::Text if document.has_more() => return pem::read_bundle(document, decoder.wants_requests),
        Kind::Empty => {}
        _ => return unrecognised(&document.head, source, path, given, kind),
    }
    Ok(found)
}

fn unrecognised(head: &[u8], source: Source, path: &Path, given: Given, kind: Kind) -> Result<Found, Finding> {
    let (extension, mut found) = (extension(path), Found::default());
    let is_direct = given == Given::Directly;
    // Prose under a certificate's name may be a note. Anything else was a certificate once.
    let is_wreck = b"-----BEGIN ".starts_with(head)
        || head == b"0"
        || head.starts_with(b"MII")
        || kind == Kind::Binary
        || str::from_utf8(head).is_err();
    let is_named_so = is_certificate_extension(&extension) && !is_named_as_key(path);
    let is_broken_json = || matches!(&*extension, "json" | "jsonl") && json::is_broken(head);
    if is_named_so && is_wreck {
        found.fail(
            source,
            "this certificate is cut off, overwritten, or lacks its BEGIN and END lines",
            "restore it, or move it out of the way",
        );
    } else if is_direct && (extension == "conf" || path.ends_with("README") || is_named_as_key(path)) {
        found.has_accessory = true;
    } else if is_direct {
        let is_broken = kind == Kind::OtherJson && json::is_broken(head);
        let message = if is_broken {
            "this JSON is cut off or damaged"
        } else {
            "this is no certificate, client store, ledger or CT reply"
        };
        found.fail(
            source,
            message,
            "give PEM or DER certificates, a client's folder, acme.json, Secrets, a ledger or a saved reply",
        );
    } else if kind == Kind::OtherJson && head.len() < 256 && is_broken_json() {
        found.fail(
            source,
            "this JSON is cut off before it tells what it is",
            "save it again, or move it out of the way",
        );
    } else if is_named_so {
        found.pass_over(source, "this file is named like a certificate, but holds none", "if it should, restore it");
    }
    Ok(found)
}

/// certbot and dehydrated keep a lineage's old versions beside the new, even when its names change.
fn mark_superseded(certificates: &mut [Certificate]) {
    fn lineage(path: &str) -> Option<&str> {
        let (folder, file) = path.rsplit_once(['/', '\\'])?;
        let version = file.strip_prefix("cert").or(file.strip_prefix("fullchain"))?.strip_suffix(".pem")?;
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let is_certbot = is_number(version) && folder.rsplit(['/', '\\']).nth(1) == Some("archive");
        (is_certbot || version.strip_prefix('-').is_some_and(|time| time.len() > 8 && is_number(time)))
            .then_some(folder)
    }
    let mut newest = HashMap::default();
    for certificate in certificates.iter() {
        if let Some(lineage) = lineage(certificate.source.path()) {
            let time = newest.entry(lineage).or_insert(certificate.not_before);
            *time = certificate.not_before.max(*time);
        }
    }
    let is_older = |certificate: &Certificate| {
        lineage(certificate.source.path()).is_some_and(|lineage| certificate.not_before < newest[lineage])
    };
    let older: Vec<bool> = certificates.iter().take_while(|_| !newest.is_empty()).map(is_older).collect();
    certificates.iter_mut().zip(older).for_each(|(certificate, is_older)| certificate.superseded |= is_older);
}
