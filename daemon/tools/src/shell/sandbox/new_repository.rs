//! Tells a plain new repository, such as `git init` or `cargo new` makes, from one that would make git run a program.

use std::path::Path;

use vantage_workspace::Image;

use super::protected;

/// `git init` and `git clone` write only these sections and keys, and none of them names a program.
const PLAIN_SECTIONS: &str = "core remote branch user extensions submodule";
const PLAIN_KEYS: &str = "repositoryformatversion filemode bare logallrefupdates ignorecase precomposeunicode symlinks \
                          url fetch remote merge name email objectformat refstorage active";

/// `git` is the path of a `.git` entry in the workspace at `root`.
pub fn can_run_code(git: &Path, root: &Path) -> bool {
    let Ok(found) = git.symlink_metadata() else { return false };
    if !found.is_dir() {
        // The file names another git folder. A command cannot write inside the workspace's own git folder.
        let shared_folder = |top: &Path| protected::repository(top)?.shared_folder();
        let own = shared_folder(root).filter(|_| git.parent() != Some(root));
        let named = git.parent().and_then(shared_folder);
        return !own.zip(named).is_some_and(|(own, named)| named.starts_with(own));
    }
    let hooks = git.join("hooks").read_dir().into_iter().flatten().flatten();
    let has_hook = hooks.map(|entry| entry.path()).any(|hook| is_setting_or_hook(&hook, git));
    let has_plain_settings = match Image::read(&git.join("config")) {
        Ok(Some(image)) => !image.mode.is_link() && String::from_utf8_lossy(&image.bytes).lines().all(is_plain_setting),
        Ok(None) => true,
        Err(_) => false,
    };
    has_hook || !has_plain_settings || ["commondir", "modules"].iter().any(|name| git.join(name).exists())
}

pub fn is_setting_or_hook(file: &Path, git: &Path) -> bool {
    let is_hook = file.starts_with(git.join("hooks")) && file.extension().is_none_or(|extension| extension != "sample");
    is_hook || file.ends_with("config") || file.ends_with("commondir")
}

fn is_plain_setting(line: &str) -> bool {
    let line = line.trim();
    let is_in = |list: &str, word: Option<&str>| list.split_whitespace().any(|listed| Some(listed) == word);
    match line.strip_prefix('[') {
        // A key can follow a section's header on the same line.
        Some(header) => {
            header.find(']').is_some_and(|end| end + 1 == header.len())
                && is_in(PLAIN_SECTIONS, header.split([' ', ']']).next())
        }
        None => line.is_empty() || is_in(PLAIN_KEYS, line.split([' ', '=']).next()),
    }
}
