//! Decides whether a file that cannot be shown to the model has source code. If it has, the review is incomplete.

use vantage_agent::RunContext;
use vantage_index::Language;
use vantage_protocol::{ComparisonTarget, Side};
use vantage_workspace::git::{ChangedFile, unusable_name};

use super::versions::Versions;
use crate::location::diff::{HIDDEN, KEY_FILE, is_key_file};

/// How much of a binary file is looked at.
const SAMPLE_BYTES: usize = 8000;
/// The names of the header lines in the key files of OpenSSL, PGP and PuTTY start with one of these.
const KEY_HEADERS: [&str; 11] = [
    "Proc-Type",
    "DEK-Info",
    "Version",
    "Comment",
    "PuTTY-User-Key-File-",
    "Encryption",
    "Public-Lines",
    "Private-Lines",
    "Private-MAC",
    "Key-Derivation",
    "Argon2-",
];

/// Whether an excluded file may have source code that the user expects to be reviewed.
pub async fn hides_source(versions: &Versions, file: &ChangedFile) -> bool {
    match file.excluded {
        Some(ChangedFile::BINARY) => is_source_with_nul(versions, file).await,
        Some(KEY_FILE) => {
            let text = versions.diff.text_even_if_excluded(&file.path, Side::Right).await;
            !text.is_ok_and(|text| text.trim().is_empty() || !has_source_name(file) && has_only_keys(&text))
        }
        // A project's restrictions apply without trust, so a change could add a rule that hides its own files.
        Some(HIDDEN) => {
            let RunContext { gate, workspace, .. } = &*versions.run_context;
            versions.changed(".vantage/config.json").is_some() && gate.hides_by_rule(&workspace.entry(&file.path).real)
        }
        reason => reason == unusable_name(&file.path),
    }
}

/// Whether a file that counts as binary is source code, a script, or text with a few NUL bytes.
pub async fn is_source_with_nul(versions: &Versions, file: &ChangedFile) -> bool {
    if has_source_name(file) {
        return true;
    }
    let start = start_of(versions, &file.path).await.unwrap_or_default();
    // The sample may end in the middle of a character.
    let start = start.trim_end_matches(char::REPLACEMENT_CHARACTER);
    let is_text = |c: char| c == '\0' || c.is_whitespace() || !c.is_control() && c != char::REPLACEMENT_CHARACTER;
    start.starts_with("#!") || start.chars().all(is_text) && start.matches('\0').count() * 10 < start.len()
}

async fn start_of(versions: &Versions, path: &str) -> Option<String> {
    if let ComparisonTarget::Commit { .. } = versions.diff.comparison.target {
        let mut text = versions.diff.text_even_if_excluded(path, Side::Right).await.ok()?;
        text.truncate(text.floor_char_boundary(SAMPLE_BYTES));
        return Some(text);
    }
    let workspace = &versions.run_context.workspace;
    let bytes = workspace.first_bytes(&workspace.place_inside(path).ok()?, SAMPLE_BYTES as u64).await.ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn has_source_name(file: &ChangedFile) -> bool {
    Language::of(&file.path, "").is_some()
}

/// Whether the text is a key file in which every line is a marker, a header or Base64.
fn has_only_keys(text: &str) -> bool {
    let is_marker = |line: &str| {
        let label = line.strip_prefix("-----").and_then(|rest| rest.strip_suffix("-----"));
        label.is_some_and(|label| label.chars().all(|c| c.is_ascii_alphanumeric() || c == ' '))
    };
    let is_header = |line: &str| line.contains(':') && KEY_HEADERS.iter().any(|name| line.starts_with(name));
    let is_base64 = |line: &str| line.chars().all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c));
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    is_key_file(text) && lines.all(|line| is_marker(line) || is_header(line) || is_base64(line))
}
