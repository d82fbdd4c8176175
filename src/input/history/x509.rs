//! Certificates and signing requests in DER. This is the only module that uses x509-parser.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use x509_parser::nom::Parser;
use x509_parser::oid_registry::{
    OID_KEY_TYPE_EC_PUBLIC_KEY, OID_PKCS1_RSAENCRYPTION, OID_X509_EXT_BASIC_CONSTRAINTS, OID_X509_EXT_SUBJECT_ALT_NAME,
    OID_X509_EXT_SUBJECT_KEY_IDENTIFIER,
};
use x509_parser::prelude::*;

use crate::input::found::Found;
use crate::input::sniff::{extension, is_certificate_extension, is_named_as_key};
use crate::model::{Certificate, Issuer, KeyType, Order, Serial, Source, Terms};
use crate::name::{NameSet, address, verbatim};
use crate::time::Time;

/// Blocks and issuers that a decoder remembers. Copies lie close together, and chains are few.
const REMEMBERED: usize = 16;

/// A container that we don't open, and the command that converts it.
type Keystore = (&'static str, &'static str);
pub(super) const PKCS7: Keystore = ("PKCS#7", "openssl pkcs7 -print_certs -in FILE -out FILE.pem");
const PKCS7_DER: Keystore = ("PKCS#7", "openssl pkcs7 -inform DER -print_certs -in FILE -out FILE.pem");
const PKCS12: Keystore = ("PKCS#12", "openssl pkcs12 -nokeys -in FILE -out FILE.pem");
pub(super) const JKS: Keystore = ("JKS", "keytool -list -rfc -keystore FILE > FILE.pem");

pub(super) fn keystore(source: Source, (format, command): Keystore, found: &mut Found) {
    found.has_accessory = true;
    found.pass_over(
        source,
        format!("certificates in this {format} file are not counted"),
        format!("convert it: {command}"),
    );
}

#[derive(Default)]
pub(in crate::input) struct Decoder {
    /// Only a plan wants signing requests, so only there does a damaged one matter.
    pub(in crate::input) wants_requests: bool,
    /// The most recently met first.
    blocks: VecDeque<Vec<u8>>,
    issuers: VecDeque<(Vec<u8>, Arc<Issuer>)>,
}

impl Decoder {
    pub(super) fn has_seen(&mut self, block: &[u8]) -> bool {
        // Certificates begin alike, and end in their signatures.
        let tail = &block[block.len().saturating_sub(24)..];
        let place =
            self.blocks.iter().position(|seen| seen.len() == block.len() && seen.ends_with(tail) && seen == block);
        let mut entry = self.blocks.remove(place.unwrap_or(REMEMBERED - 1)).unwrap_or_default();
        if place.is_none() {
            block.clone_into(&mut entry);
        }
        self.blocks.push_front(entry);
        place.is_some()
    }

    /// Adds it if it is a leaf.
    pub(super) fn certificate(&mut self, der: &[u8], source: Source, found: &mut Found) -> Result<(), &'static str> {
        self.leading_certificate(der, source, found).map(drop)
    }

    /// Gives the bytes after it.
    fn leading_certificate<'a>(
        &mut self,
        der: &'a [u8],
        source: Source,
        found: &mut Found,
    ) -> Result<&'a [u8], &'static str> {
        const DAMAGED: &str = "it is no X.509 certificate";
        let (rest, parsed) =
            X509CertificateParser::new().with_deep_parse_extensions(false).parse(der).map_err(|_| DAMAGED)?;
        let extension =
            |oid| parsed.extensions().iter().find(|extension| extension.oid == oid).map(|extension| extension.value);
        let constraints =
            extension(OID_X509_EXT_BASIC_CONSTRAINTS).and_then(|value| BasicConstraints::from_der(value).ok());
        let Some(alt_names) =
            extension(OID_X509_EXT_SUBJECT_ALT_NAME).filter(|_| !constraints.is_some_and(|(_, basic)| basic.ca))
        else {
            return Ok(rest);
        };
        let (_, alt_names) = SubjectAlternativeName::from_der(alt_names).map_err(|_| "its names can't be parsed")?;
        let mut names: Vec<Cow<'_, str>> = alt_names.general_names.iter().filter_map(identifier).collect();
        if !names.is_empty() {
            found.certificates.push(Certificate {
                names: NameSet::new(&mut names),
                partial: false,
                issuer: self.issuer(parsed.issuer()),
                serial: Serial::from_bytes(parsed.raw_serial()),
                not_before: Time::from_unix(parsed.validity().not_before.timestamp()),
                not_after: Time::from_unix(parsed.validity().not_after.timestamp()),
                key_type: key_type(parsed.public_key()),
                subject_key_id: Some(extension(OID_X509_EXT_SUBJECT_KEY_IDENTIFIER).is_some()),
                superseded: false,
                source,
            });
        }
        Ok(rest)
    }

    fn issuer(&mut self, name: &X509Name<'_>) -> Arc<Issuer> {
        if let Some((_, issuer)) = self.issuers.iter().find(|(raw, _)| raw == name.as_raw()) {
            return issuer.clone();
        }
        let text = |part: Option<&AttributeTypeAndValue<'_>>| part.map(attribute_text).unwrap_or_default();
        let issuer = Arc::new(Issuer {
            organization: text(name.iter_organization().next()),
            common_name: text(name.iter_common_name().next()),
        });
        self.issuers.truncate(REMEMBERED - 1);
        self.issuers.push_front((name.as_raw().to_vec(), issuer.clone()));
        issuer
    }

    /// The CA orders a request's SANs and its common name (Boulder's `identifier.FromCSR`).
    pub(super) fn request(&self, der: &[u8], source: Source, found: &mut Found) -> Result<(), &'static str> {
        let (_, parsed) = X509CertificationRequest::from_der(der).map_err(|_| "it is no signing request")?;
        let info = &parsed.certification_request_info;
        let common_name = info.subject.iter_common_name().next().map(attribute_text).filter(|name| !name.is_empty());
        let mut defect = common_name.as_deref().and_then(address).map(|_| "its common name is an address");
        let mut names: Vec<Cow<'_, str>> = common_name.as_deref().map(verbatim).into_iter().collect();
        for extension in parsed.requested_extensions().into_iter().flatten() {
            match extension {
                ParsedExtension::SubjectAlternativeName(alt_names) => {
                    let is_foreign =
                        |name: &GeneralName<'_>| matches!(name, GeneralName::RFC822Name(_) | GeneralName::URI(_));
                    defect = defect.or(alt_names
                        .general_names
                        .iter()
                        .any(is_foreign)
                        .then_some("it has an e-mail or URI SAN"));
                    names.extend(alt_names.general_names.iter().filter_map(identifier));
                }
                ParsedExtension::ParseError { .. } => return Err("one of its extensions can't be parsed"),
                _ => {}
            }
        }
        let terms = Terms { key_type: key_type(&info.subject_pki), defect, ..Terms::default() };
        found.requests.push(Order::of(NameSet::new(&mut names), source).with(terms));
        Ok(())
    }

    /// Keys, revocation lists and OCSP replies are DER too, so a failure counts only for what starts like a certificate.
    pub(super) fn der_file(&mut self, bytes: &[u8], source: Source, path: &Path, found: &mut Found) {
        found.has_accessory = true;
        let mut rest = bytes;
        while let Ok(after) = self.leading_certificate(rest, source.clone(), found) {
            rest = after;
        }
        let after_header = |der: &'_ [u8]| der.get(1).map_or(0, |&length| 2 + usize::from(length.saturating_sub(0x80)));
        let inside = rest.get(after_header(rest)..).unwrap_or_default();
        let is_whole = x509_parser::der_parser::asn1_rs::Any::from_der(rest).is_ok();
        let first_field = inside.get(after_header(inside)..).unwrap_or_default();
        let is_damaged = match (inside, first_field) {
            _ if rest.first() != Some(&0x30) => false,
            ([0x06, 0x09, 0x2a, 0x86, 0x48, 0x86, 0xf7, 0x0d, 0x01, 0x07, ..], _) => {
                return keystore(source, PKCS7_DER, found);
            }
            ([0x02, 0x01, 0x03, 0x30, ..], _) => return keystore(source, PKCS12, found),
            ([0x30, ..], [0xa0, 0x03, 0x02, 0x01, ..]) => true,
            _ if self.wants_requests && self.request(rest, source.clone(), found).is_ok() => false,
            ([0x30, ..], [0x02, 0x01, 0x00, 0x30, ..]) => self.wants_requests,
            _ => {
                !is_whole
                    && (rest.len() < bytes.len()
                        || is_certificate_extension(&extension(path)) && !is_named_as_key(path))
            }
        };
        if is_damaged {
            found.fail(source, "this DER file is cut off or damaged", "restore it, or move it out of the way");
        }
    }
}

fn attribute_text(attribute: &AttributeTypeAndValue<'_>) -> String {
    String::from_utf8_lossy(attribute.as_slice()).into_owned()
}

fn identifier<'a>(name: &GeneralName<'a>) -> Option<Cow<'a, str>> {
    match *name {
        GeneralName::DNSName(name) if !name.is_empty() => Some(verbatim(name)),
        GeneralName::IPAddress(octets) => {
            let address =
                <[u8; 4]>::try_from(octets).map(IpAddr::from).or(<[u8; 16]>::try_from(octets).map(IpAddr::from));
            Some(address.ok()?.to_string().into())
        }
        _ => None,
    }
}

fn key_type(key: &SubjectPublicKeyInfo<'_>) -> Option<KeyType> {
    let known = [(OID_PKCS1_RSAENCRYPTION, KeyType::Rsa), (OID_KEY_TYPE_EC_PUBLIC_KEY, KeyType::Ecdsa)];
    known.into_iter().find_map(|(oid, key_type)| (key.algorithm.algorithm == oid).then_some(key_type))
}
