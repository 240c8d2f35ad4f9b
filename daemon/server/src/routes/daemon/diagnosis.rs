//! Checks of what the daemon needs from its machine.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::pin::pin;
use std::time::Duration;

use futures::{FutureExt, StreamExt};
use vantage_agent::Agent;
use vantage_config::{Host, Paths};
use vantage_protocol::{Checkup, CheckupState as State, MonitorEvent};
use vantage_workspace::watch::Watchers;

const LOW_SPACE_MB: u64 = 100;

pub async fn diagnose(agent: &Agent, root: Option<&Path>) -> Vec<Checkup> {
    let paths = agent.paths();
    let database =
        [Some(integrity(agent).await), usage_of_space(agent).await, file_system(paths), space(paths), host(paths)];
    let watches = [watch_limits(), watching(root).await];
    let worktrees = vantage_agent::worktrees::checkups(agent).await;
    let worktrees = worktrees.unwrap_or_else(|problem| vec![State::Error.of("worktree", problem.detail)]);
    login_permissions(paths).into_iter().chain(database.into_iter().chain(watches).flatten()).chain(worktrees).collect()
}

fn login_permissions(paths: &Paths) -> Option<Checkup> {
    let file = paths.data.join("credentials.json");
    let remedy = format!("Others may read your stored logins. Run `chmod 600 {}`.", file.display());
    (file.metadata().ok()?.mode() & 0o077 != 0).then(|| State::Warning.of("keys", remedy))
}

async fn integrity(agent: &Agent) -> Checkup {
    let database = agent.paths().database();
    match agent.store().check().await {
        Ok(()) => State::Ok.of("database", format!("{} is intact.", database.display())),
        Err(error) => State::Error.of("database", format!("{}: {error}", database.display())),
    }
}

async fn usage_of_space(agent: &Agent) -> Option<Checkup> {
    let space = agent.store().space().await.ok()?;
    let trash = agent.paths().trash();
    let trees = agent.paths().trees();
    let detail = vantage_workspace::blocking(move || {
        let megabytes = |bytes: i64| format!("{:.1} MB", bytes as f64 / 1e6);
        format!(
            "Conversations take {}, their search index {}, and the versions of files for undo {}. Deleting a conversation \
             frees its part. Copies for running commands take {}. The trash takes {}, and you can empty {} yourself.",
            megabytes(space.conversations),
            megabytes(space.search_index),
            megabytes(space.file_versions),
            megabytes(bytes_under(&trees)),
            megabytes(bytes_under(&trash)),
            trash.display()
        )
    });
    Some(State::Ok.of("storage", detail.await))
}

/// The bytes of all files at or under `path`.
fn bytes_under(path: &Path) -> i64 {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => {
            fs::read_dir(path).into_iter().flatten().flatten().map(|child| bytes_under(&child.path())).sum()
        }
        found => found.map_or(0, |found| found.len() as i64),
    }
}

fn file_system(paths: &Paths) -> Option<Checkup> {
    let kind = vantage_store::network_file_system(&paths.data)?;
    let detail = format!(
        "It is on a network file system ({kind}), so it keeps no write-ahead log and is slower. For full speed, set \
         XDG_DATA_HOME or VANTAGE_HOME to a folder on a local disk."
    );
    Some(State::Warning.of("database", detail))
}

fn space(paths: &Paths) -> Option<Checkup> {
    let disk = rustix::fs::statvfs(&paths.data).ok()?;
    let free = disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000;
    let detail = format!("Its disk has {free} MB left. Free some space, or prompts will soon be refused.");
    (free < LOW_SPACE_MB).then(|| State::Warning.of("database", detail))
}

fn host(paths: &Paths) -> Option<Checkup> {
    let file = paths.first_host_file()?;
    let first = Host::owner_of(file.parent()?)?.name;
    let this = Host::this().name;
    let detail = format!(
        "This home is shared with {first}, so {this} has conversations and logins of its own. If {first} is only its \
         old name, run `vantage stop` and remove {} to get them back.",
        file.display()
    );
    Some(State::Ok.of("database", detail))
}

/// Checks the limits on file watches. Only Linux has such limits.
fn watch_limits() -> Option<Checkup> {
    let limit = |name| fs::read_to_string(format!("/proc/sys/fs/inotify/{name}")).ok()?.trim().parse::<u64>().ok();
    let folders = limit("max_user_watches")?;
    let watchers = limit("max_user_instances")?;
    let limits = format!("Your programs together may watch {folders} folders, in {watchers} groups.");
    Some(if folders < 16_384 || watchers < 128 {
        let raise = "sudo sysctl fs.inotify.max_user_watches=524288 fs.inotify.max_user_instances=512";
        State::Warning.of("watching", format!("{limits} Large projects will be polled. Run `{raise}`."))
    } else {
        State::Ok.of("watching", limits)
    })
}

/// Tries to watch the workspace, because the system does not report how many watches other programs use.
async fn watching(root: Option<&Path>) -> Option<Checkup> {
    // Outside a repository the root may be the whole home folder, which is too large to try.
    let root = root.filter(|root| root.join(".git").exists())?;
    let events = match Watchers::default().listen(root, Duration::MAX).await {
        Ok(events) => events,
        Err(problem) => return Some(State::Error.of("watching", problem.detail)),
    };
    // If the watcher has fallen back to polling, the event after `monitor.ready` is already there and says so.
    Some(match pin!(events.skip(1)).next().now_or_never() {
        Some(Some(MonitorEvent::Polling { detail })) => State::Warning.of("watching", detail),
        _ => State::Ok.of("watching", format!("{} can be watched.", root.display())),
    })
}
