//! Recognizes secret and protected files by their names alone, in any letter case.

use std::path::Path;

const NAMES: &[&str] = &[
    ".dev.vars",
    ".git-credentials",
    ".htpasswd",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".vault-token",
    "_netrc",
    "auth.json",
];
/// These names are secret with no extension or with a data file's extension, but not as source files.
const STEMS: &[&str] = &["credentials", ".credentials", "secrets", ".secrets", "service-account"];
const DATA_EXTENSIONS: &[&str] = &["", "ini", "json", "toml", "txt", "yaml", "yml"];
const EXTENSIONS: &[&str] = &["env", "jks", "kdbx", "key", "keystore", "p12", "p8", "pem", "pfx", "ppk", "tfstate"];
const SSH_KEYS: &[&str] = &["id_dsa", "id_ecdsa", "id_ed25519", "id_rsa"];
const FOLDERS: &[&str] = &[".aws", ".azure", ".gnupg", ".kube", ".ssh"];
/// Files and folders from which an agent, an editor or git reads commands to run or permissions to grant.
pub const EXECUTABLE_CONFIG: &[&str] = &[
    ".claude",
    ".codex",
    ".exrc",
    ".gemini",
    ".githooks",
    ".husky",
    ".lazy.lua",
    ".mcp.json",
    ".nvim.lua",
    ".nvimrc",
    ".opencode",
    ".vscode",
    "opencode.json",
    "opencode.jsonc",
];

pub fn is_secret(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    // An editor's backup of a secret file is secret too.
    let name =
        [".backup", ".bak", ".old", ".orig", "~"].iter().fold(&*name, |name, suffix| name.trim_end_matches(suffix));
    let (stem, extension) = name.rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).unwrap_or((name, ""));
    name.starts_with(".env")
        || name.contains(".tfstate.")
        || is_saved_conversation(path)
        || NAMES.contains(&name)
        || EXTENSIONS.contains(&extension)
        || (STEMS.contains(&stem) && DATA_EXTENSIONS.contains(&extension))
        || (SSH_KEYS.iter().any(|key| name.starts_with(key)) && extension != "pub")
        || path.iter().any(|part| FOLDERS.iter().any(|folder| part.eq_ignore_ascii_case(folder)))
}

/// Whether `path` is in the folder where conversations are saved by default. A conversation can quote any file that its
/// own model was allowed to see.
pub fn is_saved_conversation(path: &Path) -> bool {
    let mut pairs = path.iter().zip(path.iter().skip(1));
    pairs.any(|(parent, name)| parent.eq_ignore_ascii_case(".vantage") && name.eq_ignore_ascii_case("history"))
}

/// Whether `path` is one of git's own files or the project's settings. Changing them can run a command, and they may
/// hold tokens.
pub fn is_protected(path: &Path) -> bool {
    let mut last = path.iter().rev();
    let is_config =
        ["config.json", ".vantage"].iter().all(|name| last.next().is_some_and(|part| part.eq_ignore_ascii_case(name)));
    is_config || path.iter().any(|part| part.eq_ignore_ascii_case(".git"))
}

/// Whether `path` configures a program to run code. Reading it is harmless, but a change takes effect before anyone has
/// reviewed it.
pub fn is_executable_config(path: &Path) -> bool {
    path.iter().any(|part| EXECUTABLE_CONFIG.iter().any(|name| part.eq_ignore_ascii_case(name)))
}
