//! Lists the files of a project that an agent would load, and that can run commands or widen the agent's permissions.
//!
//! An agent asks for trust in a folder only in its own terminal interface. Over ACP it loads these files at once, so Vantage
//! must ask first. Agents read one another's files, and a custom agent may be any of them, so one list serves all.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use vantage_config::Document;
use vantage_workspace::digest;

const SETTINGS_FILES: [&str; 15] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/.env",
    ".gemini/settings.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".github/mcp.json",
    ".mcp.json",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    OPENCODE_PACKAGES,
    "opencode.json",
    "opencode.jsonc",
];
const OPENCODE_PACKAGES: &str = ".opencode/package.json";
/// The folders of hooks, plugins and permission rules.
const CODE_FOLDERS: [&str; 10] = [
    ".codex/rules",
    ".gemini/commands",
    ".gemini/extensions",
    ".gemini/policies",
    ".github/extensions",
    ".github/hooks",
    ".opencode/plugin",
    ".opencode/plugins",
    ".opencode/tool",
    ".opencode/tools",
];
const CODE_EXTENSIONS: [&str; 8] = ["cjs", "js", "json", "mjs", "mts", "rules", "toml", "ts"];
/// The folders of skills, commands and sub-agents. Most of these Markdown files are only prompts, which need no trust.
const PROMPT_FOLDERS: [&str; 9] = [
    ".claude/agents",
    ".claude/commands",
    ".claude/skills",
    ".gemini/agents",
    ".github/agents",
    ".opencode/agent",
    ".opencode/agents",
    ".opencode/command",
    ".opencode/commands",
];
/// Parts of the front matter's keys that give rights. A backslash could spell such a key with an escape.
const KEYS_WITH_RIGHTS: [&str; 5] = ["hooks", "allowed", "permission", "mcp", "\\"];
/// An agent runs the command that follows one of these, and puts its output in the prompt.
const COMMAND_MARKS: [&str; 2] = ["!`", "```!"];
const SIZE_LIMIT: u64 = 64 << 20;

/// Returns one line for each file, with the digest of its content.
pub fn grants(root: &Path) -> Vec<String> {
    let files_in = |folders: &[&str], extensions: &[&str]| -> Vec<PathBuf> {
        folders.iter().flat_map(|folder| Document::find(&root.join(folder), extensions)).map(|(_, path)| path).collect()
    };
    let settings = SETTINGS_FILES.iter().map(|name| root.join(name)).filter(|path| !is_opencodes_own(path));
    let prompts = files_in(&PROMPT_FOLDERS, &["md"]).into_iter().filter(|path| has_rights(path));
    let paths = settings.chain(files_in(&CODE_FOLDERS, &CODE_EXTENSIONS)).chain(prompts);
    paths.filter_map(|path| grant(root, &path)).collect()
}

fn grant(root: &Path, path: &Path) -> Option<String> {
    let size = path.metadata().ok().filter(|found| found.is_file())?.len();
    let content = (size <= SIZE_LIMIT).then(|| std::fs::read(path).ok()).flatten();
    let content = content.map_or_else(|| format!("{size} bytes, not read"), |it| format!("SHA-256 {}", digest(&it)));
    let name = json!(path.strip_prefix(root).ok()?.to_string_lossy());
    Some(format!("External agents load {name}, which can run commands or widen their permissions ({content})"))
}

/// A file that cannot be parsed counts as one with rights, since the agent may parse it in another way.
fn has_rights(path: &Path) -> bool {
    let Ok(document) = Document::read(path) else { return true };
    document.split().map_or(true, |(front_matter, body)| {
        let front_matter = front_matter.to_lowercase();
        KEYS_WITH_RIGHTS.iter().any(|key| front_matter.contains(key))
            || COMMAND_MARKS.iter().any(|mark| body.contains(mark))
    })
}

/// When opencode starts, it writes a list of packages that names only a version of its own library for plugins.
fn is_opencodes_own(path: &Path) -> bool {
    let is_own = |packages: Value| {
        let version = packages["dependencies"]["@opencode-ai/plugin"].as_str().unwrap_or_default();
        let is_version = version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        is_version && packages == json!({ "dependencies": { "@opencode-ai/plugin": version } })
    };
    path.ends_with(OPENCODE_PACKAGES)
        && Document::read(path).is_ok_and(|document| serde_json::from_str(document.text()).is_ok_and(is_own))
}
