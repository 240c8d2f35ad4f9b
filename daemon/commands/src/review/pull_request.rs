//! Gets the two sides of a pull request, by way of the `gh` program.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;
use tokio::process::Command;
use vantage_agent::RunContext;
use vantage_protocol::{Comparison, ComparisonTarget, ErrorCode, Pinned, Problem};
use vantage_workspace::git::{ScratchRepository, merge_base};

/// In a git hook, the first five would point git at the user's repository. The last two would colour the JSON.
const REMOVED_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "CLICOLOR_FORCE",
    "GH_FORCE_TTY",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
    number: u64,
    url: String,
    base_ref_name: String,
    base_ref_oid: String,
    head_ref_oid: String,
}

/// Fetches a pull request into a scratch repository in `scratch_folder`. Returns that repository and the two sides.
///
/// `name` is anything that `gh pr view` accepts. An empty name means the pull request of the current branch.
pub async fn fetch(
    run_context: &RunContext,
    scratch_folder: &Path,
    name: &str,
) -> Result<(PathBuf, Comparison), Problem> {
    let root = run_context.workspace.root();
    let mut env = run_context.child_env();
    env.retain(|name, _| !REMOVED_VARIABLES.contains(&name.as_str()));
    let PullRequest { number, url, base_ref_name, base_ref_oid, head_ref_oid } = view(root, name, &env).await?;
    let (remote, _) =
        url.rsplit_once("/pull/").ok_or_else(|| unavailable(format!("{url} is not the URL of a pull request")))?;

    let scratch = ScratchRepository::for_pull_requests(scratch_folder, root).await?;
    scratch
        .fetch(remote, &[&base_ref_oid, &head_ref_oid], &env)
        .await
        .map_err(|error| unavailable(error.to_string()))?;
    let base = merge_base(&scratch.root, Pinned { label: base_ref_name, commit: base_ref_oid }, &head_ref_oid).await?;
    let target = ComparisonTarget::Commit { label: format!("pull request #{number}"), commit: head_ref_oid };
    Ok((scratch.root, Comparison { base, target }))
}

async fn view(root: &Path, name: &str, env: &BTreeMap<String, String>) -> Result<PullRequest, Problem> {
    let mut command = Command::new("gh");
    command.args(["pr", "view", "--json", "number,url,baseRefName,baseRefOid,headRefOid", "--"]);
    command.args((!name.is_empty()).then_some(name));
    command.current_dir(root).env_clear().envs(env).env("GIT_TERMINAL_PROMPT", "0");
    match command.stdin(Stdio::null()).kill_on_drop(true).output().await {
        Ok(output) if output.status.success() => serde_json::from_slice(&output.stdout)
            .map_err(|error| unavailable(format!("`gh pr view` did not give the expected JSON: {error}"))),
        Ok(output) => Err(unavailable(format!("gh says: {}", String::from_utf8_lossy(&output.stderr).trim()))),
        Err(error) => Err(unavailable(format!("`gh` did not start: {error}. Install it, and log in"))),
    }
}

fn unavailable(cause: String) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Cannot get the pull request: {}.", cause.trim_end_matches('.')))
}
