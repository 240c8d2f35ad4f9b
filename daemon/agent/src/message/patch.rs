//! Applies the policy on files to git patches, since a patch contains the text of files.

use vantage_protocol::{ErrorCode, Problem};
use vantage_workspace::git;

use crate::RunContext;

pub async fn uncommitted(run_context: &RunContext) -> Result<String, Problem> {
    let diff =
        |base| git(run_context.workspace.root(), ["diff", "--no-ext-diff", "--no-textconv", "--no-color", base, "--"]);
    // Before the first commit there is no `HEAD`, so only the staged changes are shown.
    let patch = match diff("HEAD").await {
        Ok(patch) => patch,
        Err(_) => diff("--cached").await.map_err(|_| {
            ErrorCode::InvalidRequest.because("There is no diff to attach: the workspace is not in git.")
        })?,
    };
    Ok(if patch.is_empty() { "No changes.".into() } else { String::from_utf8_lossy(&patch).into() })
}

/// Removes the patch sections for files that may not be read. Returns the remaining text and the names of those files.
pub fn without_hidden_files(text: &str, run_context: &RunContext) -> (String, Vec<String>) {
    let mut kept = String::with_capacity(text.len());
    let mut withheld = Vec::new();
    let mut hiding = false;
    for line in text.split_inclusive('\n') {
        let plain = without_colour(line);
        if let Some(paths) = ["diff --git ", "diff --cc "].iter().find_map(|header| plain.strip_prefix(header)) {
            let hidden = candidates(paths.trim_end())
                .find(|path| run_context.gate.hides(&run_context.workspace.place(path).real));
            hiding = hidden.is_some();
            withheld.extend(hidden.filter(|path| !withheld.contains(path)));
        } else if plain.starts_with("commit ") || plain.starts_with("From ") {
            hiding = false;
        }
        if !hiding {
            kept.push_str(line);
        }
    }
    (kept, withheld)
}

/// Returns every path that a diff header could name. Git does not quote spaces, and its path prefixes are configurable.
fn candidates(paths: &str) -> impl Iterator<Item = String> {
    let halves = paths.match_indices(' ').take(16).flat_map(|(at, _)| [&paths[..at], &paths[at + 1..]]);
    halves.chain([paths]).map(unquote).flat_map(|path| {
        let bare = path.split_once('/').filter(|(prefix, _)| prefix.len() == 1).map(|(_, rest)| rest.to_owned());
        bare.into_iter().chain([path])
    })
}

/// Decodes a quoted path. Git quotes a name that is not ASCII, and writes its bytes in octal.
fn unquote(path: &str) -> String {
    let mut parts = path.trim_matches('"').split('\\');
    let mut bytes = parts.next().unwrap_or_default().as_bytes().to_vec();
    for part in parts {
        let byte = part.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(byte.iter().chain(&part.as_bytes()[if byte.is_some() { 3 } else { 0 }..]));
    }
    String::from_utf8_lossy(&bytes).into()
}

fn without_colour(line: &str) -> String {
    let mut parts = line.split("\x1b[");
    parts.next().into_iter().chain(parts.map(|part| part.split_once('m').map_or(part, |(_, rest)| rest))).collect()
}
