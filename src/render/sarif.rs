//! SARIF 2.1.0, with the fields that GitHub's code scanning requires.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::inert::visible;
use super::{Style, json, phrases};
use crate::model::{Code, Finding, Source, Verdict};
use crate::report::{Outcome, Report};
use crate::words::shortened;

/// GitHub keeps this many results of a run, and rejects a file with five times as many.
const RESULTS: usize = 5000;
const RELATED_LOCATIONS: usize = 9;

pub(super) fn report(report: &Report, style: &Style, out: &mut impl Write) -> io::Result<()> {
    let shown = &report.findings[..report.findings.len().min(RESULTS)];
    let rule = |code: Code| {
        let summary = json!({ "text": code.summary() });
        let help = json!({ "text": format!("{} The result's message says what to do.", code.summary()) });
        json!({ "id": code, "shortDescription": summary, "fullDescription": summary, "help": help })
    };
    // A result without a place isn't shown, so one about the whole run stands at the first order that is judged.
    let judged =
        report.orders().filter(|(_, placement)| placement.outcome != Outcome::Held).map(|(order, _)| &order.source);
    let fallback = judged.chain(report.findings.iter().flat_map(|finding| &finding.sources)).next();
    let run = json!({
        "tool": { "driver": {
            "name": "certbudget",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": shown.iter().map(|finding| finding.code).collect::<BTreeSet<_>>().into_iter().map(rule).collect::<Value>(),
        } },
        "invocations": [{ "executionSuccessful": report.verdict != Verdict::Unknown }],
        "results": shown.iter().map(|finding| result(finding, fallback, style)).collect::<Value>(),
        "properties": {
            "verdict": report.verdict,
            "summary": phrases::headline(report),
            "rules": report.rules,
            "resultsLeftOut": report.findings.len() - shown.len(),
        },
    });
    json::line(
        &json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] }),
        out,
    )
}

fn result(finding: &Finding, fallback: Option<&Source>, style: &Style) -> Value {
    let lines =
        [&finding.message].into_iter().chain(&finding.help).map(|line| visible(&shortened(line, 1000)).into_owned());
    // In a SARIF message, brackets make a link and braces a placeholder.
    let text = lines
        .collect::<Vec<_>>()
        .join("\n")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    let related = finding.sources.iter().skip(1).take(RELATED_LOCATIONS).zip(1..).map(|(source, id)| {
        let mut location = location(source, style);
        location["id"] = json!(id);
        location
    });
    json!({
        "ruleId": finding.code,
        "level": finding.severity,
        "message": { "text": text },
        "locations": finding.sources.first().or(fallback).map(|source| location(source, style)).into_iter().collect::<Value>(),
        "relatedLocations": related.collect::<Value>(),
    })
}

fn location(source: &Source, style: &Style) -> Value {
    let path = style.repository_path(source);
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    let uri = format!(
        "{}{}",
        if path.starts_with('/') { "file://" } else { "" },
        path.bytes().map(encode).collect::<String>()
    );
    // GitHub lists the columns as required, and a source has none, so the region is the line's first character.
    let line = source.line.map_or(1, std::num::NonZeroU32::get);
    json!({ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2 } } })
}
