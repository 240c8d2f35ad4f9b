//! Runs a command on a scratch copy of the project. The copy appears at the workspace's own path.
//!
//! The command has no network, and can change nothing but the copy. The settings that widen the sandbox do not apply.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_agent::{RunContext, ToolContext, ToolError};
use vantage_workspace::blocking;
use vantage_workspace::process::{Launch, Process, find_program};
use vantage_workspace::sandbox::{FolderSearch, Layout, Mount, Toolchains};

use super::hidden::{CERTIFICATE_LISTS, SECRET_DEPTH, is_hidden};
use super::{Variables, configured_paths, for_sandbox};
use crate::shell::command::UNATTENDED;
use crate::shell::excerpt::excerpt;
use crate::shell::supervise::supervise;

/// Tests need the packages in these folders of the workspace, which no commit has.
const PACKAGE_FOLDERS: [&str; 3] = ["node_modules", ".venv", "venv"];

/// Returns the exit code, or the reason why the command was killed, and the output. `scratch` is an empty folder for the
/// sandbox's own files. The caller must have passed the gate.
pub async fn run_in_copy(
    context: &ToolContext,
    copy: &Path,
    scratch: &Path,
    line: &str,
    seconds: Option<f64>,
) -> Result<(Result<i32, String>, String), ToolError> {
    let run_context = context.run_context.clone();
    let mut env = run_context.child_env();
    env.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
    // The code comes from somebody else, so it gets no credential that `shell.pass_env` lets through.
    env.retain(|name, _| !run_context.settings.shell.pass_env.contains(name) && !name.starts_with("GIT_"));
    for_sandbox(&mut env, &run_context, false);
    let bash = find_program("bash", &env).ok_or_else(|| ToolError("there is no bash on PATH".into()))?;
    let build = {
        let env = env.clone();
        let copy = copy.to_owned();
        let scratch = scratch.to_owned();
        move || wrapper(&run_context, &env, copy, &scratch)
    };
    let mut arguments = blocking(build).await?;
    arguments.push(bash.into());
    arguments.extend(["--norc", "-c", line].map(OsString::from));
    let process =
        Arc::new(Process::start(Launch { arguments, folder: scratch, env: &env, input: "", side_channel: None })?);
    let ending = supervise(&process, seconds, context).await;
    Ok((ending, excerpt(&process, 0, None, context).await))
}

/// The words to put before the command's program.
fn wrapper(
    run_context: &RunContext,
    env: &Variables,
    copy: PathBuf,
    scratch: &Path,
) -> Result<Vec<OsString>, ToolError> {
    let bubblewrap = run_context.bubblewrap().unwrap_or(Err("the sandbox is off".into())).map_err(ToolError)?;
    let RunContext { workspace, gate, settings, .. } = run_context;
    let root = workspace.root();
    let mut layout = Layout::new(scratch, false);
    if let Some(home) = env.get("HOME").map(Path::new).filter(|home| home.parent().is_some() && *home != root) {
        layout.show(home, Mount::Private(scratch.join("home")));
    }
    let Toolchains { installations, caches } = Toolchains::find(env, root, root);
    let outside = installations.into_iter().chain(configured_paths(run_context, &settings.shell.readable));
    let outside = outside.filter(|path| path.canonicalize().is_ok_and(|real| !real.starts_with(root)));
    let packages = PACKAGE_FOLDERS.iter().filter(|name| copy.join(name).symlink_metadata().is_err());
    let packages = packages.map(|name| root.join(name)).filter(|path| !path.is_symlink());
    let mut search = FolderSearch::default();
    for folder in outside.chain(packages) {
        layout.show(&folder, Mount::Readable);
        let Ok(real) = folder.canonicalize() else { continue };
        let secrets = search.find(&real, SECRET_DEPTH, &|path| is_hidden(run_context, path));
        for path in secrets.into_iter().filter(|path| !CERTIFICATE_LISTS.iter().any(|name| path.ends_with(name))) {
            layout.set(path, Mount::Covered);
        }
    }
    caches.iter().for_each(|path| layout.show(path, Mount::Cache));
    let closed_folders = gate.privacy.folders().filter(|folder| gate.privacy.denial(folder).is_some());
    let covered = run_context.paths().folders().into_iter().chain(closed_folders);
    for real in covered.filter_map(|path| path.canonicalize().ok()).filter(|real| !root.starts_with(real)) {
        layout.set(real, Mount::Covered);
    }
    layout.set(root.into(), Mount::Private(copy));

    let mut wrapper = vec![bubblewrap.program.clone().into()];
    wrapper.extend(layout.arguments(&bubblewrap, root)?);
    wrapper.push("--".into());
    Ok(wrapper)
}
