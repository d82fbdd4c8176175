//! Replies of crt.sh and Cert Spotter. Only an array that parses whole can mean "no certificates".

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::json;
use super::x509::Decoder;
use crate::input::document::newlines;
use crate::input::found::Found;
use crate::model::{Certificate, Finding, Issuer, Serial, Source};
use crate::name::{NameSet, looks_like_host, verbatim};
use crate::time::Time;

/// crt.sh stops at this many matching names, keeps an arbitrary part, and doesn't say so.
const CRTSH_CAP: u64 = 10_000;
const FETCH_AGAIN: &str = "fetch it again: a failed query says nothing about what was issued";

/// The fields of either service.
#[derive(Deserialize)]
struct Row {
    not_before: Option<Time>,
    not_after: Option<Time>,
    // crt.sh
    issuer_name: Option<String>,
    common_name: Option<String>,
    name_value: Option<String>,
    serial_number: Option<String>,
    result_count: Option<u32>,
    // Cert Spotter
    id: Option<serde_json::Value>,
    tbs_sha256: Option<String>,
    dns_names: Option<Vec<String>>,
    issuer: Option<Named>,
    cert_der: Option<String>,
    cert: Option<Wrapped>,
}

#[derive(Deserialize)]
struct Named {
    name: Option<String>,
}

#[derive(Deserialize)]
struct Wrapped {
    data: Option<String>,
}

#[derive(Default)]
pub(super) struct Page {
    pub(super) found: Found,
    /// What Cert Spotter's next page starts after.
    pub(super) last_id: Option<String>,
}

pub(super) fn error_page(source: Source) -> Finding {
    Finding::unreadable(
        source,
        "this is an HTML page, as a service sends for an error, and no list of certificates",
        FETCH_AGAIN,
    )
}

/// Pages that a script appended to one another are one reply.
pub(super) fn read(bytes: &[u8], file: &Source) -> Result<Page, Finding> {
    let (mut page, mut decoder, mut issuers) = (Page::default(), Decoder::default(), HashMap::default());
    let (mut line, mut counted) = (1, 0);
    let mut arrays = serde_json::Deserializer::from_slice(bytes).into_iter::<Vec<&RawValue>>();
    loop {
        let rows = match (bytes[arrays.byte_offset()..].trim_ascii_start().first(), arrays.next()) {
            (Some(b'<'), _) => return Err(error_page(file.clone())),
            (Some(b'{'), _) => {
                return Err(Finding::unreadable(
                    file.clone(),
                    "this is an error object, and no list of certificates",
                    FETCH_AGAIN,
                ));
            }
            (_, Some(rows)) => rows.map_err(|error| json::fault(&error, file, "reply", FETCH_AGAIN))?,
            (_, None) if arrays.byte_offset() == 0 => {
                return Err(Finding::unreadable(file.clone(), "this reply is empty", FETCH_AGAIN));
            }
            (_, None) => return Ok(page),
        };
        let mut matches = 0;
        for raw in rows {
            let offset = raw.get().as_ptr().addr() - bytes.as_ptr().addr();
            line += newlines(&bytes[std::mem::replace(&mut counted, offset)..offset]);
            let row = serde_json::from_str::<Row>(raw.get()).map_err(|_| "has a field of the wrong kind");
            let added = row.and_then(|row| {
                matches += u64::from(row.result_count.unwrap_or(0));
                page.last_id = row.id.as_ref().map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
                add(row, file.at(line), &mut decoder, &mut issuers, &mut page.found)
            });
            if let Err(why) = added {
                let help = "save crt.sh's reply with output=json, or Cert Spotter's with expand=cert_der";
                page.found.fail(file.at(line), format!("a row of this reply {why}"), help);
            }
        }
        if matches >= CRTSH_CAP {
            let message =
                format!("crt.sh truncated this reply at {CRTSH_CAP} names, so the newest certificates may be missing");
            page.found.fail(file.clone(), message, "query each sub-zone on its own, or use Cert Spotter");
        }
    }
}

fn add(
    row: Row,
    source: Source,
    decoder: &mut Decoder,
    issuers: &mut HashMap<String, Arc<Issuer>>,
    found: &mut Found,
) -> Result<(), &'static str> {
    if let Some(wrapped) = row.cert_der.or(row.cert.and_then(|cert| cert.data)) {
        let der = STANDARD_PAD_INDIFFERENT.decode(wrapped).ok();
        return der.and_then(|der| decoder.certificate(&der, source, found).ok()).ok_or("holds a damaged certificate");
    }
    let partial = row.dns_names.is_none();
    let listed = row.dns_names.as_deref().unwrap_or_default().iter().map(String::as_str);
    // crt.sh mixes e-mail addresses and names of organisations in with the hosts.
    let matched = row
        .name_value
        .iter()
        .chain(&row.common_name)
        .flat_map(|names| names.lines())
        .filter(|name| looks_like_host(name));
    let mut names: Vec<_> = listed.chain(matched).map(|name| verbatim(name.trim())).collect();
    if partial && row.name_value.is_none() {
        return Err("has no names");
    }
    let issuer = row.issuer_name.or(row.issuer.and_then(|issuer| issuer.name)).ok_or("has no issuer")?;
    let logged = row.tbs_sha256.or(row.id.as_ref().and_then(|id| id.as_str()).map(str::to_owned));
    let serial =
        row.serial_number.as_deref().and_then(Serial::from_hex).or(logged.map(|id| Serial::from_log_entry(&id)));
    let certificate = Certificate {
        names: NameSet::new(&mut names),
        partial,
        issuer: issuers.entry(issuer).or_insert_with_key(|name| Arc::new(parse_issuer(name))).clone(),
        serial: serial.ok_or("has no serial number")?,
        not_before: row.not_before.ok_or("has no not_before")?,
        not_after: row.not_after.ok_or("has no not_after")?,
        key_type: None,
        subject_key_id: None,
        superseded: false,
        source,
    };
    found.certificates.extend(Some(certificate).filter(|certificate| !certificate.names.is_empty()));
    Ok(())
}

/// `C=US, O="cPanel, Inc.", CN=R3`. Commas may also be escaped with a backslash.
fn parse_issuer(name: &str) -> Issuer {
    let (mut quoted, mut escaped) = (false, false);
    let parts: Vec<&str> = name
        .split(|c: char| {
            let is_literal = std::mem::replace(&mut escaped, c == '\\');
            quoted ^= c == '"' && !is_literal;
            c == ',' && !quoted && !is_literal
        })
        .collect();
    let value = |key: &str| {
        parts.iter().find_map(|part| part.trim().strip_prefix(key)).unwrap_or_default().replace(['"', '\\'], "")
    };
    Issuer { organization: value("O="), common_name: value("CN=") }
}
