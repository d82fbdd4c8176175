//! The ledger's format: JSON Lines, a header and then one certificate a line. See `docs/ledger.md`.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::input::document::{Document, at_line};
use crate::input::found::Found;
use crate::model::{Certificate, Finding, Issuer, KeyType, Serial, Source};
use crate::name::{NameSet, verbatim};
use crate::time::Time;

pub(in crate::input) const LEDGER_MARK: &str = "\"certbudget_ledger\"";
const VERSION: u64 = 1;
const RESTORE: &str =
    "restore it from version control; after a merge, keep the lines of both sides and drop the conflict markers";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    certbudget_ledger: u64,
    recorded_at: Option<Time>,
    /// Shows a file that was cut off at the end of a line.
    certificates: usize,
}

#[derive(Deserialize)]
struct Versioned {
    certbudget_ledger: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line<'a, Names> {
    not_before: Time,
    not_after: Time,
    names: Names,
    #[serde(borrow)]
    issuer_o: Cow<'a, str>,
    #[serde(borrow)]
    issuer_cn: Cow<'a, str>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    serial: Option<Text<'a>>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    log_entry: Option<Text<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key_type: Option<KeyType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ski: Option<bool>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    partial: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    superseded: bool,
}

/// serde borrows a `Cow` only when it is a field itself.
#[derive(Serialize, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub(super) fn read(document: Document<'_>) -> Result<Found, Finding> {
    let file = document.source.clone();
    let (mut headers, mut found) = (Vec::new(), Found::default());
    let take = |(more, part): (Vec<Header>, Found)| {
        headers.extend(more);
        found.add(part);
    };
    document.pieces(at_line, |bytes, file, line| Ok(read_piece(bytes, file, line)), take)?;
    // A newer format fails on every line, and its header says why.
    found.findings.truncate(1);
    let lines = found.certificates.len();
    match headers.iter().map(|header| header.certificates).max() {
        _ if found.has_failed() => {}
        None => found.fail(file.at(1), "this ledger has no header", RESTORE),
        Some(promised) if lines < promised => {
            found.fail(
                file.clone(),
                format!("this ledger is cut off: it has {lines} of its {promised} certificates"),
                RESTORE,
            );
        }
        Some(_) => found.ledgers.push((file, headers.iter().filter_map(|header| header.recorded_at).max())),
    }
    Ok(found)
}

fn read_piece(bytes: &[u8], file: &Source, first_line: usize) -> (Vec<Header>, Found) {
    let (mut headers, mut found, mut issuers) = (Vec::new(), Found::default(), Vec::new());
    let text = crate::input::document::text(bytes);
    for (line, number) in text.lines().map(str::trim_ascii).zip(first_line..).filter(|(line, _)| !line.is_empty()) {
        let parsed = serde_json::from_str(line).ok().and_then(|line| certificate(line, file.at(number), &mut issuers));
        if let Some(certificate) = parsed {
            found.certificates.push(certificate);
        } else if let Some(header) =
            serde_json::from_str::<Header>(line).ok().filter(|header| header.certbudget_ledger == VERSION)
        {
            headers.push(header);
        } else if let Ok(Versioned { certbudget_ledger: version @ 2.. }) = serde_json::from_str(line) {
            let message =
                format!("this ledger has the newer format {version}, and this release reads format {VERSION}");
            found.fail(file.at(number), message, "upgrade certbudget");
        } else if found.findings.is_empty() {
            found.fail(file.at(number), "this line of the ledger is damaged", RESTORE);
        }
    }
    (headers, found)
}

fn certificate(line: Line<'_, Vec<Text<'_>>>, source: Source, issuers: &mut Vec<Arc<Issuer>>) -> Option<Certificate> {
    let is_same = |issuer: &&Arc<Issuer>| issuer.common_name == line.issuer_cn && issuer.organization == line.issuer_o;
    let issuer = issuers.iter().rev().take(16).find(is_same).cloned().unwrap_or_else(|| {
        let issuer =
            Arc::new(Issuer { organization: line.issuer_o.to_string(), common_name: line.issuer_cn.to_string() });
        issuers.push(issuer.clone());
        issuer
    });
    let serial = match (line.serial, line.log_entry) {
        (Some(hex), None) => Serial::from_hex(&hex.0)?,
        (None, Some(id)) => Serial::from_log_entry(&id.0),
        _ => return None,
    };
    let names = NameSet::new(&mut line.names.iter().map(|name| verbatim(&name.0)).collect::<Vec<_>>());
    let Line { not_before, not_after, key_type, ski: subject_key_id, partial, superseded, .. } = line;
    (!names.is_empty()).then_some(Certificate {
        names,
        partial,
        issuer,
        serial,
        not_before,
        not_after,
        key_type,
        subject_key_id,
        superseded,
        source,
    })
}

/// The certificates are distinct and sorted.
pub(super) fn write(certificates: &[&Certificate], recorded_at: Option<Time>, out: &mut dyn Write) -> io::Result<()> {
    let mut buffer =
        serde_json::to_vec(&Header { certbudget_ledger: VERSION, recorded_at, certificates: certificates.len() })?;
    for certificate in certificates {
        let line = Line {
            not_before: certificate.not_before,
            not_after: certificate.not_after,
            names: &certificate.names,
            issuer_o: certificate.issuer.organization.as_str().into(),
            issuer_cn: certificate.issuer.common_name.as_str().into(),
            serial: certificate.serial.hex().map(|hex| Text(hex.into())),
            log_entry: certificate.serial.log_entry().map(|id| Text(id.into())),
            key_type: certificate.key_type,
            ski: certificate.subject_key_id,
            partial: certificate.partial,
            superseded: certificate.superseded,
        };
        buffer.push(b'\n');
        out.write_all(&buffer)?;
        buffer.clear();
        serde_json::to_writer(&mut buffer, &line)?;
    }
    buffer.push(b'\n');
    out.write_all(&buffer)
}
