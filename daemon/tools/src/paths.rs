//! Resolves the paths that a model gives to the file tools.

use std::path::{Component, Path, PathBuf};

use icu_normalizer::DecomposingNormalizerBorrowed;
use vantage_agent::{ToolContext, ToolError};
use vantage_workspace::{Error, Place};

/// A folder with more entries than this is not searched for a similar name.
const ENTRIES_COMPARED: usize = 5000;

/// Returns the file or folder at `path`, with links followed.
pub fn place(path: &str, context: &ToolContext) -> Result<Place, ToolError> {
    Ok(context.workspace().place(real_spelling(path, context)?))
}

/// Like `place`, for a path that must name a file.
pub fn file(path: &str, context: &ToolContext) -> Result<Place, ToolError> {
    refuse_folder(path).and_then(|()| place(path, context))
}

/// Like `file`, but if `path` is a link, the result is the link itself.
pub fn entry(path: &str, context: &ToolContext) -> Result<Place, ToolError> {
    refuse_folder(path)?;
    Ok(context.workspace().entry(real_spelling(path, context)?))
}

/// Like `entry`, for the new name of a file. A rename may change only the spelling, so the name is taken as it is.
pub fn destination(path: &str, context: &ToolContext) -> Result<Place, ToolError> {
    refuse_folder(path).and_then(|()| refuse_unexpanded(path, context))?;
    Ok(context.workspace().entry(path))
}

/// Returns the error for a file that does not exist. It offers a name that differs only in letter case.
pub fn missing(place: &Place, context: &ToolContext) -> ToolError {
    let similar = respell(&place.real, |name| normalize(name).to_lowercase());
    let similar = similar.filter(|path| path.exists() && !context.run_context.gate.hides(path));
    let offer = similar.map(|path| format!(". Did you mean {}?", context.workspace().show(&path)));
    ToolError(format!("{}{}", Error::Missing(place.to_string()), offer.unwrap_or_default()))
}

/// Models cannot see or type the difference between a space and a no-break space, or between two encodings of `é`.
/// If `path` does not exist and exactly one name looks the same, this returns the path with that name.
fn real_spelling(path: &str, context: &ToolContext) -> Result<PathBuf, ToolError> {
    refuse_unexpanded(path, context)?;
    let given = context.workspace().root().join(path);
    let may_look_alike = path.contains([' ', '\'', '"', '-']) || !path.is_ascii();
    Ok(may_look_alike.then(|| respell(&given, normalize)).flatten().unwrap_or(given))
}

/// Replaces each name in `path` that does not exist with the only name in its folder that has the same key.
/// Returns `None` if it replaced no name.
fn respell(path: &Path, key: impl Fn(&str) -> String) -> Option<PathBuf> {
    let mut respelled = PathBuf::new();
    for component in path.components() {
        let twin = match component {
            Component::Normal(name) if respelled.join(name).symlink_metadata().is_err() => {
                name.to_str().and_then(|name| only_name_like(name, &respelled, &key))
            }
            _ => None,
        };
        respelled.push(twin.as_ref().map_or(component.as_os_str(), AsRef::as_ref));
    }
    (respelled != path).then_some(respelled)
}

fn only_name_like(name: &str, folder: &Path, key: &impl Fn(&str) -> String) -> Option<String> {
    let wanted = key(name);
    let entries = folder.read_dir().ok()?.take(ENTRIES_COMPARED);
    let mut twins =
        entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).filter(|it| key(it) == wanted);
    twins.next().filter(|_| twins.next().is_none())
}

/// Gives names that look the same the same spelling.
fn normalize(name: &str) -> String {
    let plain = |c| match c {
        '‘' | '’' => '\'',
        '“' | '”' => '"',
        '‐'..='―' => '-',
        _ if c.is_whitespace() => ' ',
        _ => c,
    };
    DecomposingNormalizerBorrowed::new_nfd().normalize(name).chars().map(plain).collect()
}

fn refuse_folder(path: &str) -> Result<(), ToolError> {
    if path.is_empty() || path.ends_with('/') {
        return Err(ToolError(format!("The path `{path}` must name a file.")));
    }
    Ok(())
}

/// Only a shell expands these names. Taken literally, they would create a folder such as `~` or `$PWD` in the workspace.
pub fn refuse_unexpanded(path: &str, context: &ToolContext) -> Result<(), ToolError> {
    let (first, is_folder) = path.split_once('/').map_or((path, false), |(first, _)| (first, true));
    let names_home = ["~", "$HOME", "${HOME}"].contains(&first) || (is_folder && first.starts_with('~'));
    let is_unexpanded = names_home || (is_folder && (is_variable(first) || first == "file:"));
    if is_unexpanded && !context.workspace().root().join(first).exists() {
        let home = context
            .run_context
            .home()
            .filter(|_| names_home)
            .map(|home| format!(" The user's home is {}.", home.display()));
        return Err(ToolError(format!(
            "`{first}` is not expanded. Give a path from the workspace, or an absolute path.{}",
            home.unwrap_or_default()
        )));
    }
    Ok(())
}

/// Only a name in capitals counts, since some web frameworks have folders such as `$id`.
fn is_variable(name: &str) -> bool {
    let inner = name.strip_prefix(['$', '%']).unwrap_or_default().trim_matches(['{', '}', '%']);
    inner.starts_with(|c: char| c.is_ascii_uppercase()) && !inner.contains(char::is_lowercase)
}
