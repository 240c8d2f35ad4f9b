//! Finds the compilers, interpreters and downloaded packages that are installed outside the system's folders.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::Layout;
use crate::process::find_program;

/// These paths in the home folder hold only tools and their settings.
const IN_HOME: &str = ".asdf .bun .cache/node/corepack .cache/pypoetry/virtualenvs .cargo .config/git/attributes \
                       .config/git/config .config/git/ignore .config/go/env .config/mise .ghcup .gitconfig .goenv \
                       .juliaup .local/lib .local/pipx .local/share/fnm .local/share/mise .local/share/pipx \
                       .local/share/pnpm .local/share/uv .local/share/virtualenvs .nodenv .nvm .opam .pyenv .rbenv \
                       .rustup .sdkman .tool-versions .virtualenvs .volta";
/// Each of these variables names an installation.
const VARIABLES: &str = "CARGO_HOME CONDA_PREFIX GOROOT JAVA_HOME NVM_DIR PYENV_ROOT RUSTUP_HOME VIRTUAL_ENV";
/// The entry of one of these programs on PATH is often a link into its installation.
const PROGRAMS: &str = "bash cargo cc git go java make node npm pytest python python3 ruby";
const VIRTUAL_ENVIRONMENTS: [&str; 3] = [".venv", "venv", "env"];

pub struct Toolchains {
    pub installations: BTreeSet<PathBuf>,
    /// The packages that package managers have downloaded.
    pub caches: Vec<PathBuf>,
}

impl Toolchains {
    /// `folder` is the folder in the workspace where the command starts.
    pub fn find(env: &BTreeMap<String, String>, root: &Path, folder: &Path) -> Self {
        let variable = |name: &str| env.get(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let home = variable("HOME").unwrap_or_else(|| "/nonexistent".into());
        let real_home = home.canonicalize().unwrap_or_else(|_| home.clone());
        // A path in the workspace may be a link that a command has made, so it must not lead to anything outside.
        let is_tool_folder = |path: &PathBuf| {
            let is_too_wide = |real: PathBuf| real_home.starts_with(&real) || root.starts_with(&real);
            path.is_absolute() && !path.starts_with(root) && path.canonicalize().is_ok_and(|real| !is_too_wide(real))
        };

        let on_path = std::env::split_paths(env.get("PATH").map_or("", String::as_str));
        let programs = PROGRAMS.split(' ').filter_map(|name| find_program(name, env));
        let programs = programs.filter(|program| !program.starts_with(root));
        let linked = programs.filter_map(|program| Some(program.canonicalize().ok()?.parent()?.to_owned()));
        let environments = [root, folder].into_iter().flat_map(|top| VIRTUAL_ENVIRONMENTS.map(|name| top.join(name)));
        let pythons = environments.chain(variable("VIRTUAL_ENV")).filter_map(|it| python_of_environment(&it));
        let program_folders: BTreeSet<_> = on_path.chain(linked).chain(pythons).collect();

        let mut installations = BTreeSet::new();
        for programs in program_folders.into_iter().filter(|it| !Layout::is_system(it) && is_tool_folder(it)) {
            installations.extend(installation_of(&programs).filter(is_tool_folder));
            installations.insert(programs);
        }
        let listed = IN_HOME.split_whitespace().map(|path| home.join(path));
        installations.extend(listed.chain(VARIABLES.split(' ').filter_map(variable)).filter(is_tool_folder));

        let cargo = variable("CARGO_HOME").unwrap_or_else(|| home.join(".cargo"));
        let go = env.get("GOPATH").and_then(|list| std::env::split_paths(list).next());
        let go = variable("GOMODCACHE").unwrap_or_else(|| go.unwrap_or_else(|| home.join("go")).join("pkg/mod"));
        let npm = variable("npm_config_cache").unwrap_or_else(|| home.join(".npm"));
        let caches = [
            cargo.join("registry"),
            cargo.join("git"),
            go,
            npm.join("_cacache/content-v2"),
            npm.join("_cacache/index-v5"),
            home.join(".m2/repository"),
        ];
        Self { installations, caches: caches.into_iter().filter(is_tool_folder).collect() }
    }
}

/// Returns the folder above a `bin` folder, if that looks like an installation and not like a project or a program's data.
fn installation_of(programs: &Path) -> Option<PathBuf> {
    let prefix = programs.parent().filter(|prefix| programs.ends_with("bin") && !prefix.ends_with(".local"))?;
    let has = |name: &str| prefix.join(name).exists();
    (["lib", "libexec", "pkg/tool"].into_iter().any(has) && !has(".git")).then(|| prefix.into())
}

/// Returns the folder of the interpreter that a virtual environment was made from. The project can write any path
/// there, so the folder must really be part of a Python installation.
fn python_of_environment(environment: &Path) -> Option<PathBuf> {
    let file = environment.join("pyvenv.cfg");
    file.metadata().ok().filter(|found| found.is_file() && found.len() < 1 << 16)?;
    let settings = fs::read_to_string(file).ok()?;
    let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
    let programs = PathBuf::from(pairs.find(|(key, _)| key.trim() == "home")?.1.trim());
    let programs = Some(programs).filter(|path| path.ends_with("bin") && !Layout::is_system(path))?;
    let mut libraries = programs.parent()?.join("lib").read_dir().ok()?.flatten();
    let is_standard_library = |entry: fs::DirEntry| {
        entry.file_name().as_encoded_bytes().starts_with(b"py") && entry.path().join("os.py").is_file()
    };
    libraries.any(is_standard_library).then_some(programs)
}
