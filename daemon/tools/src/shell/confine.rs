//! Builds the sandbox for a command, from the user's settings and the rules on files.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use parking_lot::Mutex;
use vantage_agent::{ToolContext, ToolError};
use vantage_config::ShellSettings;
use vantage_protocol::Env;
use vantage_workspace::git;
use vantage_workspace::process::{Sandbox, find_program};

type Variables = BTreeMap<String, String>;

/// A variable counts as secret if a word of its name has one of these endings.
const SECRET_ENDINGS: [&str; 8] = ["KEY", "TOKEN", "SECRET", "PASS", "PASSWORD", "CREDENTIALS", "AUTH", "DSN"];

/// Returns the reason why commands cannot be confined in this environment, or `None` if they can.
pub fn sandbox_obstacle(env: &Env) -> Option<String> {
    static WORKING: Mutex<Option<PathBuf>> = Mutex::new(None);
    let Some(program) = find_program("bwrap", &env.0) else {
        return Some("bubblewrap (`bwrap`) is not on PATH. It exists for Linux only".into());
    };
    if WORKING.lock().as_ref() == Some(&program) {
        return None;
    }
    let trial = ["--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "/bin/sh", "-c", ":"];
    match Command::new(&program).args(trial).stdin(Stdio::null()).output() {
        Ok(output) if output.status.success() => {
            *WORKING.lock() = Some(program);
            None
        }
        Ok(output) => {
            Some(format!("bubblewrap does not work here: {}", String::from_utf8_lossy(&output.stderr).trim()))
        }
        Err(error) => Some(format!("bubblewrap cannot be run: {error}")),
    }
}

/// Removes the variables that look as if they hold credentials.
pub fn strip(env: &mut Variables, settings: &ShellSettings) {
    let is_secret = |name: &str, value: &str| {
        let has_login = value
            .split_once("://")
            .and_then(|(_, rest)| rest.split_once('@'))
            .is_some_and(|(login, _)| login.contains(':'));
        let has_secret_name = name.split('_').any(|word| SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending)));
        has_login || has_secret_name || name.ends_with("_PAT") || name.ends_with("_PWD")
    };
    env.retain(|name, value| settings.pass_env.contains(name) || !is_secret(&name.to_uppercase(), value));
    env.insert("TMPDIR".into(), "/tmp".into());
}

/// Returns the bubblewrap arguments to put before a command. Bubblewrap gets the `outer` variables, and the command
/// `inner`.
pub async fn wrap(
    context: &ToolContext,
    folder: PathBuf,
    scratch: PathBuf,
    outer: Variables,
    inner: &Variables,
) -> Result<Vec<OsString>, ToolError> {
    let run_context = context.run_context.clone();
    let program = find_program("bwrap", &outer).filter(|program| !program.starts_with(run_context.workspace.root()));
    let mut arguments =
        vec![program.ok_or_else(|| ToolError("the only bubblewrap on PATH is the workspace's own".into()))?.into()];
    for (name, value) in inner.iter().filter(|(name, value)| outer.get(*name) != Some(value)) {
        arguments.extend(["--setenv", name, value].map(OsString::from));
    }
    arguments.extend(
        outer
            .keys()
            .filter(|name| !inner.contains_key(*name))
            .flat_map(|name| ["--unsetenv", name].map(OsString::from)),
    );

    let root = run_context.workspace.root();
    let (repository, hooks) = tokio::join!(
        git(root, ["rev-parse", "--git-common-dir"]),
        git(root, ["config", "--path", "--get-all", "core.hooksPath"])
    );
    let repository = repository.unwrap_or_default();
    let hooks = hooks.unwrap_or_default();
    let confining = tokio::task::spawn_blocking(move || {
        let settings = &run_context.settings.shell;
        let workspace = &run_context.workspace;
        let resolve = |path: &PathBuf| workspace.place(vantage_config::expand_home(path, outer.get("HOME"))).real;
        let places = |listing: &[u8]| {
            String::from_utf8_lossy(listing).lines().map(|line| workspace.place(line).real).collect::<Vec<_>>()
        };
        // Husky's hooks are in `.husky/_`, and call those in `.husky`.
        let hooks = places(&hooks)
            .into_iter()
            .map(|path| path.parent().filter(|_| path.ends_with("_")).unwrap_or(&path).to_owned());
        let executable_config = vantage_policy::EXECUTABLE_CONFIG
            .iter()
            .map(|name| workspace.place(name).real)
            .filter(|path| path.exists());
        let frozen = hooks.chain(executable_config).filter(|path| path.starts_with(workspace.root())).collect();
        let sandbox = Sandbox {
            root: workspace.root(),
            scratch: &scratch,
            env: &outer,
            readable: settings
                .readable
                .iter()
                .map(resolve)
                .chain(places(&repository).into_iter().filter(|path| path.join("HEAD").is_file()))
                .collect(),
            frozen,
            writable: settings.writable.iter().map(resolve).collect(),
            hidden: run_context.paths().folders().map(|folder| workspace.place(folder).real).into(),
            network: settings.network,
            is_secret: &|path| {
                (!is_template(path) && vantage_policy::is_secret(path.strip_prefix(workspace.root()).unwrap_or(path)))
                    || run_context.gate.hides_by_rule(path)
            },
        };
        sandbox.arguments(&folder)
    });
    arguments.extend(confining.await??);
    Ok(arguments)
}

/// A template such as `.env.example` is not hidden. It is in git, which would report it as changed.
fn is_template(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| ["example", "sample", "template", "dist"].iter().any(|own| extension == *own))
}
