//! PEM files and bundles. This is the only module that uses rustls-pemfile.
//!
//! Blocks are found here and only decoded there: that gives each its line, never decodes a key,
//! and skips the repeats that make up most of a store.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use memchr::memmem::{self, Finder};
use rustls_pemfile::Item;

use super::x509::{Decoder, PKCS7, keystore};
use crate::input::document::{Document, at_line, newlines};
use crate::input::found::Found;
use crate::model::{Finding, Source};

static DASHES: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("-----"));

/// A `-----BEGIN X-----` or `-----END X-----`.
struct Marker<'a> {
    start: usize,
    end: usize,
    opens: bool,
    /// Whether it has its closing dashes.
    is_whole: bool,

    label: &'a [u8],
}

fn markers(bytes: &[u8]) -> impl Iterator<Item = Marker<'_>> {
    let mut from = 0;
    std::iter::from_fn(move || {
        loop {
            let start = from + DASHES.find(&bytes[from..])?;
            let rest = &bytes[start + 5..];
            let Some((opens, rest)) = rest
                .strip_prefix(b"BEGIN ")
                .map(|rest| (true, rest))
                .or(rest.strip_prefix(b"END ").map(|rest| (false, rest)))
            else {
                from = start + 1;
                continue;
            };
            let (label, rest) = rest.split_at(
                rest.iter().take(64).take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b' ').count(),
            );
            from = bytes.len() - rest.strip_prefix(b"-----").unwrap_or(rest).len();
            return Some(Marker { start, end: from, opens, is_whole: rest.starts_with(b"-----"), label });
        }
    })
}

/// A marker in the middle of a line is being talked about, as in source code or JSON.
fn starts_line(bytes: &[u8], start: usize) -> bool {
    let before = &bytes[..start];
    let before = before.strip_suffix("\u{feff}".as_bytes()).unwrap_or(before);
    before
        .iter()
        .rev()
        .find(|byte| !matches!(byte, b' ' | b'\t'))
        .is_none_or(|byte| matches!(byte, b'\n' | b'\r' | b'-' | 0))
}

pub(in crate::input) fn has_pem(bytes: &[u8]) -> bool {
    markers(bytes).any(|marker| starts_line(bytes, marker.start))
}

/// Before a block that hasn't ended, and else at the last line.
fn between_blocks(bytes: &[u8]) -> Option<usize> {
    let end = at_line(bytes).unwrap_or(bytes.len());
    match memmem::rfind(&bytes[..end], b"-----BEGIN ") {
        Some(start) if memmem::find(&bytes[start..end], b"-----END ").is_none() => at_line(&bytes[..start]),
        _ => Some(end),
    }
}

pub(super) fn read_bundle(document: Document<'_>, wants_requests: bool) -> Result<Found, Finding> {
    let parse = |bytes: &[u8], source: &Source, line: usize| {
        let mut found = Found::default();
        let mut decoder = Decoder::default();
        decoder.wants_requests = wants_requests;
        decoder.pem(bytes, source, line, &mut found);
        Ok(found)
    };
    document.found(between_blocks, parse)
}

fn decode(body: &[u8], block: &mut Vec<u8>) -> Option<Item> {
    block.clear();
    for part in [b"-----BEGIN CERTIFICATE-----\n", body, b"\n-----END CERTIFICATE-----\n"] {
        block.extend_from_slice(part);
    }
    Some(rustls_pemfile::read_one_from_slice(block).ok()??.0)
}

impl Decoder {
    pub(in crate::input) fn pem(&mut self, bytes: &[u8], file: &Source, first_line: usize, found: &mut Found) {
        let (mut line, mut counted, mut block) = (first_line, 0, Vec::new());
        let mut markers = markers(bytes).peekable();
        while let Some(marker) = markers.next() {
            let end = markers.next_if(|next| marker.opens && !next.opens && next.is_whole);
            if !starts_line(bytes, marker.start) {
                continue;
            }
            found.has_accessory = true;
            let mut source = || {
                line += newlines(&bytes[std::mem::replace(&mut counted, marker.start)..marker.start]);
                file.at(line)
            };
            // Either marker may be the damaged one.
            let is_for = |labels: &[&[u8]]| {
                [Some(&marker), end.as_ref()].iter().flatten().any(|marker| labels.contains(&marker.label))
            };
            let is_request = is_for(&[b"CERTIFICATE REQUEST", b"NEW CERTIFICATE REQUEST"]);
            let is_certificate = is_for(&[b"CERTIFICATE", b"X509 CERTIFICATE", b"TRUSTED CERTIFICATE"])
                || marker.end == bytes.len() && b"CERTIFICATE".starts_with(marker.label);
            if is_for(&[b"PKCS7", b"CMS"]) {
                keystore(source(), PKCS7, found);
            }
            let body = end.map(|end| &bytes[marker.end..end.start]);
            if !(is_certificate || is_request && self.wants_requests)
                || is_certificate && body.is_some_and(|body| self.has_seen(body))
            {
                continue;
            }
            let read = match body.map(|body| decode(body, &mut block)) {
                Some(Some(Item::X509Certificate(der))) if is_request => self.request(&der, source(), found),
                Some(Some(Item::X509Certificate(der))) => self.certificate(&der, source(), found),
                Some(_) => Err("it is not base64"),
                None if marker.opens => Err("it has no END line"),
                None if marker.is_whole => Err("it has no BEGIN line"),
                None => continue, // Its BEGIN line has been reported.
            };
            if let Err(why) = read {
                found.fail(
                    source(),
                    format!("this PEM block is damaged: {why}"),
                    "restore the file, or remove the block",
                );
            }
        }
    }

    /// PEM that is wrapped in base64 once more. Whether it was that is the result.
    pub(in crate::input) fn wrapped_pem(&mut self, wrapped: &str, source: &Source, found: &mut Found) -> bool {
        let packed: Vec<u8> = wrapped.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let pem = STANDARD_PAD_INDIFFERENT.decode(packed).ok().filter(|pem| has_pem(pem));
        pem.map(|pem| self.embedded_pem(&pem, source, found)).is_some()
    }

    /// PEM inside another format, whose own lines mean nothing to the user.
    pub(in crate::input) fn embedded_pem(&mut self, pem: &[u8], source: &Source, found: &mut Found) {
        let mut inner = Found::default();
        self.pem(pem, source, 1, &mut inner);
        let places = inner.certificates.iter_mut().map(|certificate| &mut certificate.source);
        places
            .chain(inner.findings.iter_mut().flat_map(|finding| &mut finding.sources))
            .for_each(|place| place.line = source.line);
        found.add(Found { has_accessory: false, ..inner });
    }
}
