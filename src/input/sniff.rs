//! Which format a file has: by its content, and by its name where content can't tell.

use std::path::Path;

use super::document::text;
use super::history::{LEDGER_MARK, has_pem};
use super::plans::has_header;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Empty,
    Pem,
    Der,
    JavaKeystore,
    Ledger,
    CtReply,
    ErrorPage,
    Traefik,
    Manifests,
    TomlPlan,
    Table,
    Workbook,
    OtherJson,
    Text,
    Binary,
}

/// Whether the user gave the file itself. One that merely lies in a folder must prove its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Given {
    Directly,
    InFolder,
}

pub(super) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub(super) fn is_certificate_extension(extension: &str) -> bool {
    matches!(extension, "pem" | "crt" | "cer" | "cert" | "der")
}

/// certbot's and dehydrated's `privkey*.pem`, which need not even be opened.
pub(super) fn holds_only_a_key(file_name: &[u8]) -> bool {
    let version = file_name.strip_prefix(b"privkey").and_then(|rest| rest.strip_suffix(b".pem"));
    version.is_some_and(|version| version.iter().all(|byte| byte.is_ascii_digit() || *byte == b'-'))
}

/// Whether a file that can't be opened is, by its name, a private key.
pub(super) fn is_named_as_key(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_filler = |word: &&str| matches!(*word, "" | "pem" | "der" | "json" | "bak" | "old" | "certbot");
    let last = name.rsplit(|c: char| !c.is_ascii_alphabetic()).find(|word| !is_filler(word));
    matches!(last, Some("key" | "privkey" | "privatekey" | "pkcs" | "jwk"))
}

pub(super) fn sniff(head: &[u8], path: &Path, given: Given) -> Kind {
    let is_direct = given == Given::Directly;
    let content = head.trim_ascii_start();
    match head {
        _ if head.starts_with(b"-----BEGIN ") => return Kind::Pem,
        [0x30, 0x80..=0x84, ..] => return Kind::Der,
        [0x30, length, 0x02 | 0x06 | 0x0a | 0x30, ..] if head.len() == usize::from(*length) + 2 => return Kind::Der,
        [0xfe, 0xed, 0xfe, 0xed, ..] | [0xce, 0xce, 0xce, 0xce, ..] => return Kind::JavaKeystore,
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            let is_sheet = matches!(&*extension(path), "xlsx" | "xlsm" | "xls" | "ods" | "numbers" | "csv");
            return if is_sheet || is_direct && extension(path) != "zip" { Kind::Workbook } else { Kind::Binary };
        }
        _ if content.is_empty() => return Kind::Empty,
        _ if head.iter().take(512).any(|&byte| byte == 0) => {
            // Programs hold the markers too, so here the name has to agree.
            return if is_certificate_extension(&extension(path)) && has_pem(head) { Kind::Pem } else { Kind::Binary };
        }
        _ => {}
    }
    let (extension, head_text) = (extension(path), text(content));
    let lines = || head_text.lines().map(|line| line.trim_start_matches([' ', '\t', '-']));
    let may_be = |extensions: &[&str]| is_direct || extensions.contains(&&*extension);
    let is_table = |line: &str| {
        line.strip_prefix("[[").is_some_and(|name| name.trim_start().to_lowercase().starts_with("certificate"))
    };
    let is_type = |line: &str| ["apiVersion:", "\"apiVersion\":", "kind:"].iter().any(|key| line.starts_with(key));
    if lines().take(4).any(|line| line.starts_with('{') && line.contains(LEDGER_MARK)) {
        Kind::Ledger
    } else if let Some(kind) = sniff_json(&head_text, path, given) {
        kind
    } else if may_be(&["json"]) && is_markup(&head_text) {
        Kind::ErrorPage
    } else if may_be(&["toml"]) && (lines().any(is_table) || is_direct && extension == "toml") {
        Kind::TomlPlan
    } else if may_be(&["yaml", "yml", "txt", ""]) && lines().any(is_type) {
        Kind::Manifests
    } else if matches!(&*extension, "csv" | "tsv") {
        Kind::Table
    } else if has_pem(head) {
        Kind::Pem
    } else if matches!(&*extension, "yaml" | "yml") {
        Kind::Manifests
    } else if may_be(&["txt"]) && has_header(&head_text) {
        Kind::Table
    } else {
        Kind::Text
    }
}

fn is_markup(text: &str) -> bool {
    let start: String = text.chars().take(16).flat_map(char::to_lowercase).collect();
    ["<!", "<?xml", "<html", "<head", "<body", "<h1", "<br", "<title"].iter().any(|tag| start.starts_with(tag))
}

fn sniff_json(text: &str, path: &Path, given: Given) -> Option<Kind> {
    let (opening, inside) = text.split_at_checked(1)?;
    let first = inside.trim_start().chars().next();
    let is_array = opening == "[" && matches!(first, None | Some('{' | ']' | '"' | '<'));
    if !(is_array || opening == "{" && matches!(first, None | Some('"' | '}'))) {
        return None;
    }
    let lower = text.to_ascii_lowercase();
    let has = |keys: &[&str]| keys.iter().any(|key| lower.contains(&format!("\"{key}\"")));
    let starts_with = |keys: &[&str]| keys.iter().any(|key| lower[1..].trim_start().starts_with(&format!("\"{key}\"")));
    let is_error_object = !is_array && text.len() < 1024 && starts_with(&["code", "message", "error"]);
    Some(if is_array && has(&["issuer_ca_id", "issuer_name", "tbs_sha256", "dns_names"]) || is_error_object {
        Kind::CtReply
    } else if has(&["apiversion"]) {
        Kind::Manifests
    } else if path.ends_with("acme.json") || has(&["certificates"]) && has(&["account", "registration", "main"]) {
        Kind::Traefik
    } else if !is_array
        && lower.lines().next().is_some_and(|line| line.contains("\"not_before\"") && line.contains("\"names\""))
    {
        Kind::Ledger // One that has lost its header.
    } else if is_array
        && first != Some('"')
        && (given == Given::Directly || first == Some(']') || !text.contains(']') && text.len() < 64)
    {
        Kind::CtReply // Empty, or cut off before its first field.
    } else {
        Kind::OtherJson
    })
}
