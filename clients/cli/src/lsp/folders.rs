//! The editor's workspace folders, and the paths that its URIs stand for.

use std::path::{Path, PathBuf};

use serde_json::Value;
use url::Url;
use url::form_urlencoded::Serializer;

pub struct Folders(Vec<Folder>);

struct Folder {
    /// The editor's name for the folder, which may contain symbolic links.
    named: PathBuf,
    real: PathBuf,
}

impl Folders {
    /// `params` are those of the `initialize` request.
    pub fn new(params: &Value) -> Self {
        let mut folders = Self(Vec::new());
        let listed = params["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        for uri in listed.chain([&params["rootUri"]]).filter_map(|uri| Url::parse(uri.as_str()?).ok()) {
            folders.add(&uri);
        }
        folders
    }

    pub fn add(&mut self, uri: &Url) {
        if let Some(named) = path_of(uri).filter(|named| self.0.iter().all(|folder| folder.named != *named)) {
            self.0.push(Folder { real: real_path(&named), named });
        }
    }

    pub fn remove(&mut self, uri: &Url) {
        let named = path_of(uri);
        self.0.retain(|folder| Some(&folder.named) != named.as_ref());
    }

    pub fn first(&self) -> Option<PathBuf> {
        self.0.first().map(|folder| folder.real.clone())
    }

    /// Returns the URI by which the editor would open the file, if the file is in a workspace folder.
    pub fn uri_of(&self, real: &Path) -> Option<Url> {
        let folder = self.around(real)?;
        Url::from_file_path(folder.named.join(real.strip_prefix(&folder.real).ok()?)).ok()
    }

    /// Returns the folders from which the daemon finds the workspace of a file or a folder. The second one counts only
    /// outside a git repository.
    pub fn workspace_and_cwd(&self, real: &Path) -> (PathBuf, Option<PathBuf>) {
        let workspace = real.ancestors().find(|folder| folder.is_dir()).unwrap_or(real);
        (workspace.into(), self.around(real).map(|folder| folder.real.clone()))
    }

    /// Returns `route` with a query that names the workspace of a file or a folder.
    pub fn route(&self, route: &str, real: &Path) -> String {
        let (workspace, cwd) = self.workspace_and_cwd(real);
        let route = with_parameter(route, "workspace", &workspace);
        cwd.map_or_else(|| route.clone(), |cwd| with_parameter(&route, "cwd", &cwd))
    }

    fn around(&self, real: &Path) -> Option<&Folder> {
        let containing = self.0.iter().filter(|folder| real.starts_with(&folder.real));
        containing.max_by_key(|folder| folder.real.as_os_str().len())
    }
}

pub fn with_parameter(route: &str, name: &str, path: &Path) -> String {
    let separator = if route.contains('?') { '&' } else { '?' };
    format!("{route}{separator}{}", Serializer::new(String::new()).append_pair(name, &path.to_string_lossy()).finish())
}

/// Returns `None` for a document that is not a file, and for a path that JSON cannot hold.
pub fn path_of(uri: &Url) -> Option<PathBuf> {
    let path = uri.to_file_path().ok().filter(|_| uri.scheme() == "file")?;
    (path.to_str().is_some() && real_path(&path).to_str().is_some()).then_some(path)
}

/// Resolves symbolic links. The end of the path need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => real_path(parent).join(name),
        None => path.into(),
    })
}
