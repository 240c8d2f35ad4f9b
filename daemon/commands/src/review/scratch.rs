//! Staged changes and pull requests need git objects that the user's repository lacks. They are made in a repository of
//! Vantage's own, which borrows the user's objects, so that theirs is never written to.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde::Deserialize;
use tokio::process::Command;
use tokio::sync::Mutex;
use vantage_agent::Surroundings;
use vantage_protocol::{Comparison, ComparisonTarget, ErrorCode, Pinned, Problem};
use vantage_workspace::digest;

use super::subject::merge_base;
use crate::git_listing::{ask_git, failed};

/// Two reviews of one workspace would share a repository's index and settings.
static PREPARING: Mutex<()> = Mutex::const_new(());

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PullRequest {
    number: u64,
    url: String,
    base_ref_name: String,
    base_ref_oid: String,
    head_ref_oid: String,
}

/// The index as a tree.
pub async fn staged(around: &Surroundings) -> Result<(PathBuf, ComparisonTarget), Problem> {
    let (root, _alone) = (around.workspace.root(), PREPARING.lock().await);
    let repository = prepare(around, "staged", true).await?;
    let (own, private) = (repository.join(".git"), git_path(root, "").await?);
    // In a hook of `git commit --all`, what is about to be committed is in a temporary index.
    let hooked = around.env.get("GIT_INDEX_FILE").map(|path| root.join(path));
    let index = hooked.filter(|path| path.canonicalize().is_ok_and(|real| real.starts_with(&private)));
    let index = index.unwrap_or_else(|| private.join("index"));
    if index.exists() {
        tokio::fs::copy(index, own.join("index")).await.map_err(failed)?;
        let shared = ask_git(root, &["rev-parse", "--shared-index-path"]).await?;
        if let Some(name) = Path::new(&shared).file_name() {
            tokio::fs::copy(root.join(&shared), own.join(name)).await.map_err(failed)?;
        }
    } else {
        ask_git(&repository, &["read-tree", "--empty"]).await?;
    }
    if !ask_git(&repository, &["ls-files", "--unmerged"]).await?.is_empty() {
        let detail = "Cannot review the staged changes while files are in conflict. Resolve them, and `git add` them.";
        return Err(ErrorCode::Conflict.because(detail));
    }
    let tree = ask_git(&repository, &["write-tree", "--missing-ok"]).await?;
    Ok((repository, ComparisonTarget::Commit { label: "the staged changes".into(), commit: tree }))
}

pub async fn pull_request(around: &Surroundings, name: &str) -> Result<(PathBuf, Comparison), Problem> {
    let root = around.workspace.root();
    let view = ["pr", "view", "--json", "number,url,baseRefName,baseRefOid,headRefOid", "--", name];
    let json = run_as_user(around, root, "gh", &view[..view.len() - usize::from(name.is_empty())]).await?;
    let PullRequest { number, url, base_ref_name, base_ref_oid, head_ref_oid } = serde_json::from_slice(&json)
        .map_err(|error| unavailable(format!("`gh pr view` gave no such JSON: {error}")))?;
    let (remote, _) = url.rsplit_once("/pull/").ok_or_else(|| unavailable(format!("{url} is not the URL of one")))?;

    // A shallow clone's commits would pass for whole histories.
    let is_whole = ask_git(root, &["rev-parse", "--is-shallow-repository"]).await? == "false";
    let repository = {
        let _alone = PREPARING.lock().await;
        prepare(around, if is_whole { "pulls" } else { "pulls-unshared" }, is_whole).await?
    };
    let login = ["-c", "credential.helper=", "-c", "credential.helper=!gh auth git-credential"];
    let fetch = ["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--", remote, &base_ref_oid, &head_ref_oid];
    run_as_user(around, &repository, "git", &[&login[..], &fetch[..]].concat()).await?;
    let base = merge_base(&repository, Pinned { label: base_ref_name, commit: base_ref_oid }, &head_ref_oid).await?;
    let target = ComparisonTarget::Commit { label: format!("pull request #{number}"), commit: head_ref_oid };
    Ok((repository, Comparison { base, target }))
}

async fn prepare(around: &Surroundings, purpose: &str, borrows: bool) -> Result<PathBuf, Problem> {
    let root = around.workspace.root();
    let name = format!("{}-{purpose}", &digest(root.as_os_str().as_encoded_bytes())[..16]);
    let repository = around.paths().database().with_file_name("repositories").join(name);
    tokio::fs::create_dir_all(&repository).await.map_err(failed)?;
    let format = format!("--object-format={}", ask_git(root, &["rev-parse", "--show-object-format"]).await?);
    ask_git(&repository, &["init", "--quiet", "--template=", &format]).await?;
    if borrows {
        let objects = format!("{}\n", git_path(root, "objects").await?.display());
        tokio::fs::write(repository.join(".git/objects/info/alternates"), objects).await.map_err(failed)?;
    }
    repository.canonicalize().map_err(failed)
}

async fn git_path(root: &Path, name: &str) -> Result<PathBuf, Problem> {
    root.join(ask_git(root, &["rev-parse", "--git-path", name]).await?).canonicalize().map_err(failed)
}

/// With the client's environment, which has its logins and proxies.
async fn run_as_user(
    around: &Surroundings,
    folder: &Path,
    program: &str,
    arguments: &[&str],
) -> Result<Vec<u8>, Problem> {
    // A hook's variables would point git at the user's repository, and the others would colour the JSON.
    const WITHHELD: [&str; 7] = [
        "GIT_DIR",
        "GIT_COMMON_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_OBJECT_DIRECTORY",
        "CLICOLOR_FORCE",
        "GH_FORCE_TTY",
    ];
    let mut env = around.child_env();
    env.retain(|name, _| !WITHHELD.contains(&name.as_str()));
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).env_clear().envs(env).env("GIT_TERMINAL_PROMPT", "0");
    match command.stdin(Stdio::null()).kill_on_drop(true).output().await {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(unavailable(format!("{program} says: {}", String::from_utf8_lossy(&output.stderr).trim()))),
        Err(error) => Err(unavailable(format!("`{program}` did not start: {error}. Install it, and log in"))),
    }
}

fn unavailable(cause: String) -> Problem {
    ErrorCode::InvalidRequest.because(format!("Cannot get the pull request: {}.", cause.trim_end_matches('.')))
}
