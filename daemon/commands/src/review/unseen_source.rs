//! Decides whether a file that cannot be shown to the model has source code. If it has, the review is incomplete.

use vantage_agent::RunContext;
use vantage_index::Language;
use vantage_protocol::{ComparisonTarget, Side};
use vantage_workspace::git::{ChangedFile, unusable_name};

use super::versions::Versions;
use crate::location::diff::{HIDDEN, KEY_FILE, is_key_file};

/// How much of a binary file is looked at.
const SAMPLE_BYTES: usize = 1 << 20;
/// A file is mostly text if at least this percentage of its characters is. Random bytes reach about 45.
const TEXT_PERCENT: usize = 70;
/// Random bytes almost never have a line of text of this length.
const TEXT_LINE_BYTES: usize = 16;
/// PNG, JPEG, GIF and PDF files start like this when they are read as UTF-8. Their metadata can be mostly text.
const MEDIA_SIGNATURES: [&str; 4] = ["\u{fffd}PNG", "\u{fffd}\u{fffd}\u{fffd}", "GIF8", "%PDF-"];
/// The byte order mark of UTF-16, when it is read as UTF-8.
const UTF_16_MARK: &str = "\u{fffd}\u{fffd}";
/// Git LFS commits a short text with this start in the place of a large file.
const LFS_POINTER: &str = "version https://git-lfs";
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

/// Whether a file that counts as binary is source code or other text with a few NUL bytes.
pub async fn is_source_with_nul(versions: &Versions, file: &ChangedFile) -> bool {
    let old = versions.diff.text_even_if_excluded(&file.path, Side::Left).await.unwrap_or_default();
    let was_text = !old.contains('\0') && !old.starts_with(LFS_POINTER) && is_mostly_text(&old);
    let mut start = start_of(versions, &file.path).await.unwrap_or_default();
    let is_media = MEDIA_SIGNATURES.iter().any(|signature| start.starts_with(signature));
    if start.starts_with(UTF_16_MARK) {
        start.retain(|c| c != '\0');
    }
    // Source code may have a large block of binary data.
    let has_line_of_text = || start.lines().any(|line| line.len() >= TEXT_LINE_BYTES && line.chars().all(is_text));
    was_text
        || start.starts_with("#!")
        || !is_media && is_mostly_text(&start)
        || has_source_name(file) && has_line_of_text()
}

fn is_mostly_text(text: &str) -> bool {
    !text.is_empty() && text.chars().filter(|c| is_text(*c)).count() * 100 >= text.chars().count() * TEXT_PERCENT
}

fn is_text(c: char) -> bool {
    c.is_ascii_whitespace() || !c.is_control() && c != char::REPLACEMENT_CHARACTER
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
