//! Traefik's `acme.json`. Keys lie beside the certificates, so only `certificate` fields are decoded.

use serde_json::Value;

use super::json;
use super::x509::Decoder;
use crate::input::found::Found;
use crate::model::{Finding, Source};

const HELP: &str = "copy the file again while Traefik isn't writing it";

pub(super) fn read(bytes: &[u8], source: Source) -> Result<Found, Finding> {
    let store: Value =
        serde_json::from_slice(bytes).map_err(|error| json::fault(&error, &source, "acme.json", HELP))?;
    // Version 1 has no resolvers, and its one list stands at the top.
    let resolvers = store.as_object().into_iter().flat_map(|resolvers| resolvers.values()).chain([&store]);
    let entries = resolvers.filter_map(|resolver| field(resolver, "certificates")?.as_array()).flatten();
    let (mut decoder, mut found) = (Decoder::default(), Found::default());
    for (entry, nth) in entries.zip(1..).filter(|(entry, _)| field(entry, "domain").is_some()) {
        let wrapped = field(entry, "certificate").and_then(Value::as_str).unwrap_or_default();
        if !wrapped.is_empty() && !decoder.wrapped_pem(wrapped, &source, &mut found) {
            found.fail(source.clone(), format!("certificate {nth} of this acme.json is not PEM in base64"), HELP);
        }
    }
    Ok(found)
}

/// Go matches keys without regard to case.
fn field<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    object.as_object()?.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}
