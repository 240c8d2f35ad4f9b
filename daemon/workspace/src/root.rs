//! Finding the workspace's root folder.

use std::path::{Path, PathBuf};

use vantage_protocol::{ErrorCode, Problem};

/// The canonical top folder of the repository that holds `folder`. Outside a repository, the result is the root of
/// `cwd` if `cwd` is given, and otherwise `folder` itself.
pub fn root_of(folder: &Path, cwd: Option<&Path>) -> Result<PathBuf, Problem> {
    let real = canonical(folder)?;
    match (repository_top(&real), cwd) {
        (Some(top), _) => Ok(top.to_owned()),
        (None, Some(cwd)) => root_of(cwd, None),
        (None, None) => Ok(real),
    }
}

/// The top folder of the repository that holds `path`.
pub(crate) fn repository_top(path: &Path) -> Option<&Path> {
    // In a linked worktree or a submodule, `.git` is a file.
    path.ancestors().find(|top| top.join(".git/HEAD").exists() || top.join(".git").is_file())
}

fn canonical(folder: &Path) -> Result<PathBuf, Problem> {
    let unusable = |cause: &str| {
        let detail =
            format!("The workspace {} {cause}. Give the absolute path of an existing folder.", folder.display());
        ErrorCode::WorkspaceNotFound.because(detail)
    };
    if folder.is_relative() {
        return Err(unusable("is a relative path"));
    }
    match folder.canonicalize() {
        Ok(real) if real.to_str().is_none() => Err(unusable("has a name that is not UTF-8")),
        Ok(real) if real.is_dir() => Ok(real),
        Ok(_) => Err(unusable("is not a folder")),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(unusable("does not exist")),
        Err(error) => Err(unusable(&format!("cannot be opened: {error}"))),
    }
}

/// The root of the repository's main worktree. Trust and saved rules belong to it, so all worktrees share them.
pub fn project_of(root: &Path) -> PathBuf {
    if let Some(origin) = crate::git::worktree::first_origin_of(root) {
        return project_of(&origin);
    }
    let line = |path: PathBuf| Some(std::fs::read_to_string(path).ok()?.trim_end().to_owned());
    let main = || {
        let private = root.join(line(root.join(".git"))?.strip_prefix("gitdir: ")?);
        // Any folder can claim to be a worktree, so the repository has to agree.
        let registered = private.join(line(private.join("gitdir"))?).canonicalize().ok()?;
        let common = private.join(line(private.join("commondir"))?).canonicalize().ok()?;
        let agreed = registered == root.join(".git") && private.canonicalize().ok()?.starts_with(&common);
        agreed.then(|| common.parent().filter(|_| common.ends_with(".git")).unwrap_or(&common).to_owned())
    };
    main().unwrap_or_else(|| root.to_owned())
}
