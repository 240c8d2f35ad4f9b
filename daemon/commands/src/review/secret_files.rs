//! Reports the secret files and private keys that a change would commit. No model is involved, and no value is quoted.

use std::path::Path;

use vantage_protocol::{Severity, Side};
use vantage_secrets::Filter;
use vantage_workspace::git::ChangedFile;

use super::finding::LocatedFinding;
use super::versions::Versions;
use crate::location::diff::is_key_file;

const TEMPLATE_ENDINGS: [&str; 4] = [".example", ".sample", ".template", ".dist"];
const KEY_STORES: [&str; 6] = [".jks", ".kdbx", ".keystore", ".p12", ".pfx", ".key"];
const KEY_TITLE: &str = "A private key is being committed";
const FILE_TITLE: &str = "A secret file is being committed";

pub async fn findings(versions: &Versions) -> Vec<LocatedFinding> {
    // An untracked file is not on its way into a commit yet.
    let files = versions.diff.files.iter().filter(|file| !matches!(file.status, 'D' | ChangedFile::UNTRACKED));
    let files: Vec<_> = files.filter(|file| file.is_new() || file.added > 0 || file.excluded.is_some()).collect();
    let paths: Vec<_> = files.iter().map(|file| &*file.path).collect();
    let with_markers = versions.diff.paths_with_key_markers(Side::Right, &paths).await.unwrap_or_default();
    let mut found = Vec::new();
    for file in files {
        let has_secret_name = vantage_policy::is_secret(Path::new(&file.path));
        if !has_secret_name && !with_markers.contains(&file.path) {
            continue;
        }
        let text = async |side| versions.diff.text_even_if_excluded(&file.path, side).await.unwrap_or_default();
        let (old, new) = tokio::join!(text(Side::Left), text(Side::Right));
        let path = file.path.clone();
        let is_new = file.is_new() || file.old_path != file.path;
        let check = move || check(&path, has_secret_name, is_new, &old, &new);
        if let Some((title, line)) = vantage_workspace::blocking(check).await {
            let description = "Everybody who gets this commit can read the secret, even after a later commit removes it. \
                               Take the secret out of the change, and have git ignore its file. If the secret has been \
                               pushed already, replace it.";
            found.push(LocatedFinding::without_code(&file.path, line, Severity::Error, title, description));
        }
    }
    found
}

/// Returns the finding's title and line.
fn check(path: &str, has_secret_name: bool, is_new: bool, old: &str, new: &str) -> Option<(&'static str, usize)> {
    if is_key_file(new) {
        return (old != new).then_some((KEY_TITLE, 1));
    }
    // The daemon's own filter would also find the values that it knows from other files.
    let filter = Filter::new([0; 32]);
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_secret_file = has_secret_name && !TEMPLATE_ENDINGS.iter().any(|ending| name.ends_with(ending));
    if is_secret_file {
        filter.learn_file(path, new);
    }
    let old_lines: std::collections::HashSet<_> = old.lines().collect();
    let masked = filter.mask(new);
    for ((line, masked), number) in new.lines().zip(masked.lines()).zip(1..) {
        if line != masked && !old_lines.contains(line) {
            if filter.masked_in(masked).iter().any(|secret| secret.source.starts_with("a private key")) {
                return Some((KEY_TITLE, number));
            } else if is_secret_file {
                return Some((FILE_TITLE, number));
            }
        }
    }
    let sets_value = |line: &str| {
        !line.trim_start().starts_with('#') && line.split_once('=').is_some_and(|(_, value)| !value.trim().is_empty())
    };
    let is_env_file = name == ".env" || name.starts_with(".env.") || name.ends_with(".env");
    let is_key_store = KEY_STORES.iter().any(|ending| name.ends_with(ending)) && !new.contains("PUBLIC KEY");
    (is_secret_file && is_new && (is_key_store || is_env_file && new.lines().any(sets_value)))
        .then_some((FILE_TITLE, 1))
}
