//! Formats a review as a SARIF 2.1.0 log.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use vantage_protocol::{Finding, Fix, Review, Side};

const RULE: &str = "review";
const ROOT: &str = "SRCROOT";
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn log(review: &Review) -> Value {
    let notice = |text: String| json!({ "level": "warning", "message": message(&text) });
    json!({
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "Vantage",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": [{ "id": RULE, "shortDescription": { "text": "A model's finding on a change" } }],
            } },
            "originalUriBaseIds": { ROOT: { "uri": format!("file://{}/", uri(&review.root.to_string_lossy())) } },
            "invocations": [{
                "executionSuccessful": review.complete,
                "toolExecutionNotifications": review.omissions().map(notice).collect::<Vec<_>>(),
            }],
            "results": review.findings.iter().filter(|finding| !finding.outdated).map(result).collect::<Vec<_>>(),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let Finding { id, severity, title, description, file, side, line, anchor, fix, proof, .. } = finding;
    let artifact = json!({ "uri": uri(file), "uriBaseId": ROOT });
    let mut location = json!({ "artifactLocation": artifact });
    let mut text = format!("{title}{}\n\n{description}", finding.label_text());
    text.extend(proof.iter().map(|proof| format!("\n\n{proof}")));
    match side {
        Side::Right => location["region"] = json!({ "startLine": line }),
        // Give no region, because readers would apply it to the new version of the file.
        Side::Left => text += &format!("\n\nThis is about line {line} of the old version: {anchor}"),
    }
    let mut result = json!({
        "ruleId": RULE,
        "level": severity.name(),
        "message": message(&text),
        "locations": [{ "physicalLocation": location }],
        "properties": { "id": id },
    });
    // A tool that applies the fix would write a placeholder over the real value.
    let has_placeholder = |fix: &&Fix| fix.added.iter().any(|line| line.contains("[secret:"));
    if let Some(Fix { line, removed, added }) = fix.as_ref().filter(|fix| !has_placeholder(fix)) {
        let region = json!({ "startLine": line, "startColumn": 1, "endLine": line + removed.len(), "endColumn": 1 });
        let inserted: String = added.iter().flat_map(|line| [line, "\n"]).collect();
        let replacement = json!({ "deletedRegion": region, "insertedContent": { "text": inserted } });
        result["fixes"] =
            json!([{ "artifactChanges": [{ "artifactLocation": artifact, "replacements": [replacement] }] }]);
    }
    result
}

/// Escapes square brackets, which make a link in a SARIF message.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('[', "\\[").replace(']', "\\]") })
}

fn uri(path: &str) -> String {
    utf8_percent_encode(path, ENCODED).to_string()
}
