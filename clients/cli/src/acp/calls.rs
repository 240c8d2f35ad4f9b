//! Converts tool calls to the form in which an ACP editor shows them.

use std::path::Path;

use agent_client_protocol::v1::schema::{self as acp, Diff, ToolCallContent, ToolCallId, ToolCallLocation, ToolKind};
use serde_json::Value;
use vantage_protocol::ToolCall;
use vantage_tools::{PatchPassage, patch_passages};

pub fn kind(tool: &str) -> ToolKind {
    match tool {
        "read" | "ls" => ToolKind::Read,
        "search_code" | "grep" | "find" | "history" | "web_search" => ToolKind::Search,
        "edit" | "apply_patch" | "write" => ToolKind::Edit,
        "rename_file" => ToolKind::Move,
        "remove_file" => ToolKind::Delete,
        "bash" | "job" => ToolKind::Execute,
        "fetch" => ToolKind::Fetch,
        "todos" | "task" => ToolKind::Think,
        _ => ToolKind::Other,
    }
}

pub fn shows_diff(tool: &str) -> bool {
    kind(tool) == ToolKind::Edit
}

/// Describes a call that the model has made but that has not run yet.
pub fn announce(id: ToolCallId, ToolCall { name, arguments, .. }: &ToolCall, root: &Path) -> acp::ToolCall {
    let text = |name| arguments.get(name).and_then(Value::as_str);
    let title = text("path").or(text("command")).map_or_else(|| name.clone(), |subject| format!("{name} {subject}"));
    let path = text("path").filter(|_| kind(name) != ToolKind::Other).map(|path| root.join(path));
    let input = Value::Object(arguments.clone());
    let diffs = if shows_diff(name) { diffs(&input, root) } else { Vec::new() };
    let mut paths: Vec<_> = path.into_iter().chain(diffs.iter().map(|diff| diff.path.clone())).collect();
    paths.dedup();
    let call = acp::ToolCall::new(id, title).kind(kind(name)).raw_input(input);
    call.locations(paths.into_iter().map(ToolCallLocation::new).collect())
        .content(diffs.into_iter().map(Into::into).collect())
}

/// The changes that a call of `edit`, `write` or `apply_patch` asks for.
fn diffs(arguments: &Value, root: &Path) -> Vec<Diff> {
    if let Some(patch) = arguments["input"].as_str() {
        let diff = |PatchPassage { path, old, new }| Diff::new(root.join(path), new).old_text(old);
        return patch_passages(patch).into_iter().map(diff).collect();
    }
    let diff = |change: &Value| {
        let new = change["new_text"].as_str().or(change["content"].as_str())?;
        Some(
            Diff::new(root.join(arguments["path"].as_str()?), new)
                .old_text(change["old_text"].as_str().map(String::from)),
        )
    };
    match arguments["edits"].as_array().filter(|edits| !edits.is_empty()) {
        Some(edits) => edits.iter().filter_map(diff).collect(),
        None => diff(arguments).into_iter().collect(),
    }
}

/// Editors render content as Markdown, so this puts the text in a code fence that the text cannot close.
pub fn code_block(text: &str) -> ToolCallContent {
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).fold(2, usize::max) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n')).into()
}

/// Returns the old and the new text of each hunk of a unified diff.
pub fn hunks(patch: &str, root: &Path) -> Vec<Diff> {
    let mut hunks = Vec::<Diff>::new();
    let mut file = None;
    let mut lines = &patch.split_inclusive('\n').collect::<Vec<_>>()[..];
    while let [line, rest @ ..] = lines {
        // A file header looks like a removed line and an added line. Only the hunk header after it tells them apart.
        if let [new, header, ..] = rest
            && header.starts_with("@@ ")
            && let Some((old, new)) = line.strip_prefix("--- ").zip(new.strip_prefix("+++ "))
        {
            let old = old.strip_prefix("a/");
            file = new.strip_prefix("b/").or(old).map(|name| (root.join(name.trim_end_matches('\n')), old.is_some()));
            lines = &rest[1..];
            continue;
        }
        match (line.split_at_checked(1), hunks.last_mut(), &file) {
            (Some(("@", _)), _, Some((path, existed))) => {
                hunks.push(Diff::new(path, "").old_text(existed.then(String::new)));
            }
            (Some((mark, text)), Some(Diff { old_text, new_text, .. }), _) => {
                old_text.iter_mut().filter(|_| " -".contains(mark)).for_each(|old| old.push_str(text));
                new_text.extend(" +".contains(mark).then_some(text));
            }
            _ => {}
        }
        lines = rest;
    }
    hunks
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use similar::TextDiff;

    use super::*;

    const TEXT: &str = "((-- a/x|\\+\\+ b/x|@@ -1 @@|é| |)\n){0,8}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_patch_gives_back_both_sides_of_each_file(old in TEXT, new in TEXT) {
            prop_assume!(old != new);
            let diff = TextDiff::from_lines(&old, &new);
            let patch = |name| diff.unified_diff().context_radius(8).header(&format!("a/{name}"), &format!("b/{name}")).to_string();
            let sides = |path| Diff::new(path, &new).old_text(old.clone());
            prop_assert_eq!(hunks(&(patch("a b") + &patch("/c")), Path::new("/root")), [sides("/root/a b"), sides("/c")]);
        }
    }
}
